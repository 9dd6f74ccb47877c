"""The lists of types that ONNX's `OpSchema` offers. The runtime's tree does not contain ONNX."""

import re

_FLOATS = ["float16", "float", "double"]
_WIDE_INTEGERS = ["uint32", "uint64", "int32", "int64"]
_NUMBERS = [*_FLOATS, *_WIDE_INTEGERS, "uint8", "uint16", "int8", "int16"]
_OTHERS = ["string", "bool", "complex64", "complex128"]
_ADDED_BY_IR_VERSION = {
    4: ["bfloat16"],
    9: ["float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz"],
    10: ["uint4", "int4"],
    11: ["float4e2m1"],
    12: ["float8e8m0"],
    13: ["uint2", "int2"],
}
_BASES = {
    "all_float_types": _FLOATS,
    "all_numeric_types": _NUMBERS,
    "all_tensor_types": _NUMBERS + _OTHERS,
    "all_tensor_sequence_types": _NUMBERS + _OTHERS,
    "numeric_types_for_math_reduction": _FLOATS + _WIDE_INTEGERS,
}


def standard_list(function: str) -> list[str]:
    """Return the types of a function such as `all_tensor_types_ir4`; none if it is unknown."""
    name, _, version = re.sub("_with_bfloat$", "_ir4", function).partition("_ir")
    if name not in _BASES or version not in ("", *map(str, _ADDED_BY_IR_VERSION)):
        return []
    added = (of for since, of in _ADDED_BY_IR_VERSION.items() if since <= int(version or 0))
    types = sum(added, _BASES[name])
    if name == "all_float_types":
        return [kind for kind in types if "int" not in kind]
    return [f"seq({kind})" for kind in types] if "sequence" in name else types
