"""The output types and the function body of one node, as far as the onnx package knows them."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import onnx

from opatlas.model import UNKNOWN_TYPE, canonical_type
from opatlas_sources.onnx.convert import DEFAULT_DOMAIN
from opatlas_sources.onnx.function_probe import function_body, type_name

_ELEMENTS = {canonical_type(name.lower()): code for name, code in onnx.TensorProto.DataType.items()}
_NAMES = {code: name for name, code in _ELEMENTS.items() if code}
NATIVE_ERRORS = (ValueError, RuntimeError, IndexError, TypeError)
# Inputs are given without shapes or values, so a complaint about those is not the model's fault.
_ABOUT_SHAPES = re.compile(r"(?i)shape|rank|dim|scalar|constant|initializer")
_CONTAINERS = {"seq": "sequence_type", "optional": "optional_type"}


def element_name(code: int) -> str:
    return _NAMES.get(code, UNKNOWN_TYPE)


def declared_type(kind: onnx.TypeProto) -> str:
    return _NAMES.get(kind.tensor_type.elem_type) or canonical_type(type_name(kind))


@cache
def type_proto(name: str) -> onnx.TypeProto:
    """Make a TypeProto without a shape. It is empty if the type is not known."""
    kind = onnx.TypeProto()
    container, _, inner = name.removesuffix(")").partition("(")
    if container in _CONTAINERS:
        getattr(kind, _CONTAINERS[container]).elem_type.CopyFrom(type_proto(inner))
    elif container == "map":
        key, _, value = inner.partition(",")
        kind.map_type.key_type = _ELEMENTS[key]
        kind.map_type.value_type.CopyFrom(type_proto(value))
    elif container == "sparse_tensor":
        kind.sparse_tensor_type.elem_type = _ELEMENTS[inner]
    elif name in _ELEMENTS:
        kind.tensor_type.elem_type = _ELEMENTS[name]
    return kind


@cache
def standard_schema(domain: str, name: str, opset: int) -> Any:
    try:
        return onnx.defs.get_schema(name, opset, "" if domain == DEFAULT_DOMAIN else domain)
    except (onnx.defs.SchemaError, TypeError):  # a number out of range gives a TypeError
        return None


def infer(schema: Any, node: onnx.NodeProto, inputs: Sequence[str]) -> tuple[list[str], str]:
    """The type of each output, and what the specification has against the node."""
    types = {name: type_proto(kind) for name, kind in zip(node.input, inputs, strict=True) if name}
    found, problem = {}, ""
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, node, types)
    except onnx.checker.ValidationError as error:
        problem = re.sub(r"^Node ?\(.*?\)", "it", str(error).partition("\n")[0]).rstrip(". ")
    except onnx.shape_inference.InferenceError as error:
        cause = str(error).partition("] ")[2].partition("\n")[0].rstrip(". ")
        problem = "" if types and _ABOUT_SHAPES.search(cause) else cause
    except NATIVE_ERRORS:
        pass  # the caller then uses the catalogue's schema
    names = [declared_type(found[name]) if name in found else UNKNOWN_TYPE for name in node.output]
    return names, problem


def standard_body(
    schema: Any, opset: int, node: onnx.NodeProto, inputs: Sequence[onnx.TypeProto]
) -> tuple[onnx.FunctionProto | None, Mapping[str, onnx.AttributeProto]]:
    """A node's function body, and the attributes that the body refers to."""
    defaults = [attribute.default_value for attribute in schema.attributes.values()]
    attributes = {item.name: item for item in (*defaults, *node.attribute) if item.name}
    try:
        return function_body(schema, opset, node, list(inputs)), attributes
    except (onnx.shape_inference.InferenceError, *NATIVE_ERRORS):
        return None, attributes


def first_known(*types: str | None) -> str:
    return next((kind for kind in types if kind and kind != UNKNOWN_TYPE), UNKNOWN_TYPE)
