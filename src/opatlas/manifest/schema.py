"""The JSON Schema of a manifest: the one that msgspec derives, widened by the short forms."""

from collections.abc import Iterable
from typing import Any

import msgspec

from opatlas import model
from opatlas.manifest import layout
from opatlas.manifest.forms import ABSOLUTE, WEB, YES_OR_NO
from opatlas.manifest.layout import Manifest, short_key

JsonSchema = dict[str, Any]

_TEXT = ["string", "number", "boolean"]
_VERSION = {"type": [*_TEXT, "null"], "minimum": 0}
_BY_KEY: dict[str, JsonSchema] = {
    "default": {"type": [*_TEXT, "array"]},
    "versions": {
        **_VERSION,
        "type": [*_TEXT, "array"],
        "items": _VERSION,
        "minItems": 2,
        "maxItems": 2,
    },
    "Opset.schemas": {"type": [*_TEXT, "array"], "items": {"type": _TEXT}},
    "path": {"type": _TEXT, "not": {"type": "string", "pattern": ABSOLUTE}},
    **{key: {"type": "string", "pattern": WEB} for key in ("url", "repository", "doc_base")},
}


def json_schema() -> JsonSchema:
    records = msgspec.json.schema(Manifest)["$defs"]
    for name, record in records.items():
        for key, derived in record["properties"].items():
            shape = _BY_KEY.get(f"{name}.{key}") or _BY_KEY.get(key) or _widened(derived)
            is_required = key in record["required"]
            record["properties"][key] = shape if is_required else _either(shape, {"type": "null"})
        kind = getattr(model, name, None) or getattr(layout, name)
        if short := short_key(kind):
            records[name] = _either(record, record["properties"][short])
    top = records.pop("Manifest") | {"title": "opatlas manifest"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": records}


def _widened(shape: JsonSchema) -> JsonSchema:
    kind = shape.get("type")
    if "anyOf" in shape:
        return _either(*map(_widened, shape["anyOf"]))
    if "enum" in shape:
        return {"type": "string", "pattern": _in_any_case(shape["enum"])}
    if kind == "boolean":
        return {"type": ["boolean", "string"], "pattern": _in_any_case(YES_OR_NO)}
    if kind == "array":
        item = _widened(shape["items"])
        return _either({"type": kind, "items": item}, item)
    if kind == "object":
        return {"type": kind, "additionalProperties": _widened(shape["additionalProperties"])}
    return {"type": _TEXT} if kind == "string" else shape


def _either(*shapes: JsonSchema) -> JsonSchema:
    return {"anyOf": list(shapes)}


def _in_any_case(words: Iterable[str]) -> str:
    spelled = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in words)
    return f"^({'|'.join(spelled)})$"
