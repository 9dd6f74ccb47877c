"""A node's attributes: their values, and whether its schema allows them."""

from collections.abc import Mapping
from typing import Any

import onnx

from opatlas.model import Schema, float32_text

GRAPH, _TENSOR = onnx.AttributeProto.GRAPH, onnx.AttributeProto.TENSOR
_TYPES = {
    code: f"list({name[:-1].lower()})" if name.endswith("S") else name.lower()
    for name, code in onnx.AttributeProto.AttributeType.items()
}
_PLAIN_FIELDS = {"int": "i", "float": "f", "string": "s"}
_PLAIN_FIELDS |= {f"list({kind})": f"{kind}s" for kind in _PLAIN_FIELDS}
_LONGEST_LIST = 16
# These operators accept any attribute, which no registry shows.
_LENIENT = (
    *("Affine", "BiasDropout", "BitmaskBiasDropout", "BitmaskDropout", "Constant", "Crop"),
    *("DynamicSlice", "EPContext", "GivenTensorFill", "GRUUnit", "ImageScaler"),
    *("LayerNormalization", "ParametricSoftplus", "QOrderedLayerNormalization", "Scale"),
    *("ScaledTanh", "SimplifiedLayerNormalization", "Snpe"),
)


def attributes_key(node: onnx.NodeProto) -> tuple[object, ...]:
    return tuple(
        (item.name, item.t.data_type) if item.type == _TENSOR else item.SerializeToString()
        for item in node.attribute
    )


def with_attributes(
    node: onnx.NodeProto, given: Mapping[str, onnx.AttributeProto]
) -> onnx.NodeProto:
    """A function's node, with its references to the caller's attributes filled in."""
    if not any(attribute.ref_attr_name for attribute in node.attribute):
        return node
    bound = onnx.NodeProto()
    bound.CopyFrom(node)
    del bound.attribute[:]
    for attribute in node.attribute:
        if value := given.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
            bound.attribute.append(value)
            bound.attribute[-1].name = attribute.name
    return bound


def attribute_values(node: onnx.NodeProto) -> tuple[tuple[str, str], ...]:
    """Return each attribute's name and text. The text is empty for a tensor, graph or long list."""
    return tuple((str(item.name), _value(item)) for item in node.attribute)


def attribute_problem(node: onnx.NodeProto, schema: Schema, is_complete: bool) -> str:
    """A schema that is not `is_complete` may leave out attributes, or word their types freely."""
    given = {item.name: _TYPES.get(item.type, "undefined") for item in node.attribute}
    if len(given) < len(node.attribute):
        return "it sets an attribute twice"
    if missing := [a.name for a in schema.attributes if a.required and a.name not in given]:
        return f"its attribute {missing[0]} is missing"
    expected = {attribute.name: attribute.type for attribute in schema.attributes}
    for name, kind in given.items() if is_complete else ():
        if name not in expected and not (str(name).startswith("__") or node.op_type in _LENIENT):
            return f"it has no attribute {name}"
        if expected.get(name, kind) != kind and expected[name] in _TYPES.values():
            return f"its attribute {name} must be {expected[name]}, not {kind}"
    return ""


def _value(attribute: onnx.AttributeProto) -> str:
    if not (field := _PLAIN_FIELDS.get(_TYPES.get(attribute.type, ""))):
        return ""
    value = getattr(attribute, field)
    if len(field) == 1:
        return _text(value)
    return f"[{', '.join(map(_text, value))}]" if len(value) <= _LONGEST_LIST else ""


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return float32_text(value) if isinstance(value, float) else str(value)
