"""Attribute values, for a reader and as Python."""

import json
import math
from collections.abc import Iterator
from typing import Any

from opatlas.model import float32_text
from opatlas_sources.tensorflow.data_types import python_type, type_name

VALUE_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"} | {
    kind: kind for kind in ("type", "shape", "tensor", "func")
}
"""The field that holds a value of each attribute type."""

_SHOWN_ELEMENTS = 16


def shown(value: Any) -> str:
    """A value for a table: a lone string has no quotes, and a type has its shared name."""
    items = list(_items(value))
    if value.WhichOneof("value") in ("list", None):
        texts = (type_name(item) if kind == "type" else _python(kind, item) for kind, item in items)
        return f"[{', '.join(texts)}]"
    return _shown(*items[0])


def choices(value: Any) -> tuple[str, ...]:
    """The members of a list of allowed values."""
    return tuple(dict.fromkeys(_shown(kind, item) for kind, item in _items(value)))


def holds_types(value: Any) -> bool:
    return any(kind == "type" for kind, _ in _items(value))


def has_type(value: Any, attr_type: str) -> bool:
    """Whether a value has an attribute's type. A placeholder or an unknown type counts as yes."""
    element = attr_type.removeprefix("list(").removesuffix(")")
    held = value.WhichOneof("value")
    if element not in VALUE_FIELDS or held == "placeholder":
        return True
    if element == attr_type:
        return bool(held == VALUE_FIELDS[element])
    return held in ("list", None) and all(k == VALUE_FIELDS[element] for k, _ in _items(value))


def as_python(value: Any) -> str:
    text = ", ".join(_python(kind, item) for kind, item in _items(value))
    return f"[{text}]" if value.WhichOneof("value") in ("list", None) else text


def _items(value: Any) -> Iterator[tuple[str, Any]]:
    kind = value.WhichOneof("value")
    if kind == "list":
        for field, items in value.list.ListFields():
            for item in items[:]:
                yield field.name, item
    elif kind:
        yield kind, getattr(value, kind)


def _shown(kind: str, item: Any) -> str:
    if kind == "s":
        return _text(item)
    if kind == "f":
        return float32_text(item)
    if kind == "type":
        return type_name(item)
    if kind == "shape" and item.unknown_rank:
        return "unknown rank"
    return _python(kind, item)


def _python(kind: str, item: Any) -> str:
    match kind:
        case "s" | "string_val":
            return json.dumps(_text(item), ensure_ascii=False)
        case "f" | "float_val":
            return float32_text(item) if math.isfinite(item) else f'float("{item}")'
        case "type":
            return python_type(item)
        case "shape":
            sizes = [None if dimension.size < 0 else dimension.size for dimension in item.dim]
            return "None" if item.unknown_rank else str(sizes)
        case "tensor":
            return _tensor(item)
        case "func":
            return str(item.name or None)
    return str(item)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _tensor(tensor: Any) -> str:
    elements = "..."  # packed bytes, halves and complex numbers are not decoded
    for field, items in tensor.ListFields():
        encoded = field.name in ("half_val", "scomplex_val", "dcomplex_val", "float8_val")
        if field.name.endswith("_val") and not encoded and len(items) <= _SHOWN_ELEMENTS:
            elements = ", ".join(_python(field.name, item) for item in items)
    shape = _python("shape", tensor.tensor_shape)
    return f"tf.constant([{elements}], {python_type(tensor.dtype)}, shape={shape})"
