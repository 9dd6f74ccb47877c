"""Operator schemas, as ONNX and ONNX Runtime both keep them."""

import struct
from collections.abc import Iterable
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from opatlas.model import (
    CONTRIB,
    CORE,
    EXPERIMENTAL,
    EXTENDED,
    INTERNAL,
    Attribute,
    Operator,
    Opset,
    Parameter,
    Schema,
    TypeConstraint,
    canonical_type,
    canonical_types,
    float32_text,
)

DEFAULT_DOMAIN = "ai.onnx"
STANDARD_TIERS = {
    DEFAULT_DOMAIN: CORE,
    "ai.onnx.ml": EXTENDED,
    "ai.onnx.preview": EXPERIMENTAL,
    "ai.onnx.preview.training": EXPERIMENTAL,
}
# The docs of the other deprecated operators name their successors.
_UNSTATED_ADVICE = {"Upsample": "Since version 10, use Resize instead."}
# The numbers of the fields of AttributeProto that hold a default.
_FLOAT, _INT, _STRING, _FLOATS, _INTS, _STRINGS = 2, 3, 4, 7, 8, 9


def domain_name(domain: str) -> str:
    return domain or DEFAULT_DOMAIN


def domain_tier(domain: str) -> str:
    if "nchwc" in domain or "internal" in domain:
        return INTERNAL
    if "experimental" in domain or "training" in domain:
        return EXPERIMENTAL
    return STANDARD_TIERS.get(domain, CONTRIB)


def type_names(spellings: Iterable[str]) -> tuple[str, ...]:
    return canonical_types(spelling.replace(" ", "") for spelling in spellings)


def newest_opsets(schemas: list[dict[str, Any]]) -> tuple[Opset, ...]:
    versions = sorted((domain_name(raw["domain"]), raw["version"]) for raw in schemas)
    return tuple(Opset(domain, newest) for domain, newest in dict(versions).items())


def devices_in_full(operators: list[Operator]) -> tuple[str, ...]:
    """A provider that compiles whole graphs (TensorRT) or first rewrites them (XNNPACK) runs more
    than its kernels show. One that works kernel by kernel cannot do without Add."""
    add = (op for op in operators if op.key == ("ai.onnx", "Add"))
    return tuple(sorted({kernel.device for op in add for kernel in op.implementations}))


def schema_of(raw: dict[str, Any]) -> Schema:
    names = {name for name, _, _ in raw["type_constraints"]}
    return Schema(
        version=raw["version"],
        doc=raw["doc"],
        deprecated=raw["deprecated"],
        deprecation=_UNSTATED_ADVICE.get(raw["name"], "") if raw["deprecated"] else "",
        inputs=_parameters(raw["inputs"], raw["min_inputs"], names),
        outputs=_parameters(raw["outputs"], raw["min_outputs"], names),
        attributes=tuple(map(_attribute, raw["attributes"])),
        type_constraints=tuple(
            TypeConstraint(name, type_names(types), description)
            for name, types, description in raw["type_constraints"]
        ),
        tags=("experimental",) if raw["experimental"] else (),
    )


def _parameters(formals: list[Any], least: int, constraints: set[str]) -> tuple[Parameter, ...]:
    parameters = []
    for position, raw in enumerate(formals):
        kind, variadic = raw["type"], raw["option"] == "Variadic"
        parameters.append(
            Parameter(
                raw["name"],
                kind if kind in constraints else canonical_type(kind.replace(" ", "")),
                raw["description"],
                optional=raw["option"] == "Optional",
                variadic=("uniform" if raw["homogeneous"] else "mixed") if variadic else "",
                min_length=max(least - position, 0) if variadic else None,
            )
        )
    return tuple(parameters)


def _attribute(raw: dict[str, Any]) -> Attribute:
    kind = raw["type"].lower()
    is_list = kind.endswith("s")
    return Attribute(
        raw["name"],
        f"list({kind[:-1]})" if is_list else kind,
        _default(bytes.fromhex(raw["default"]), is_list),
        raw["required"],
        description=raw["description"],
    )


def _default(serialized: bytes, is_list: bool) -> str | None:
    """Reads an AttributeProto by its field numbers, as ONNX may be in another interpreter."""
    values = []
    fields: Any = UnknownFieldSet(Empty.FromString(serialized))
    for field in fields:
        if field.field_number in (_FLOAT, _FLOATS):
            values.append(float32_text(*struct.unpack("<f", struct.pack("<I", field.data))))
        elif field.field_number in (_INT, _INTS):
            values.append(str(struct.unpack("<q", struct.pack("<Q", field.data))[0]))
        elif field.field_number in (_STRING, _STRINGS):
            values.append(field.data.decode(errors="replace"))
    if is_list and serialized:
        return f"[{', '.join(values)}]"
    return values[0] if values else None
