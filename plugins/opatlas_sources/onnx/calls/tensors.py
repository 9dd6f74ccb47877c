"""Values of every ONNX type, as bytes for a model and as inputs for a session."""

from __future__ import annotations

import ctypes
import math
import struct
from typing import Any

import numpy

from opatlas.collect.measuring.script_library import SampleTensor

# The types are in the order of their numbers in TensorProto.DataType, which start at 1.
_NAMES = """float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4
float4e2m1 float8e8m0 uint2 int2"""
NUMBERS = {name: number for number, name in enumerate(_NAMES.split(), 1)}

# For types of at most 8 bits: the width in bits, and the byte in which every element is 1.
_NARROW = {
    "float8e4m3fn": (8, 0x38),
    "float8e4m3fnuz": (8, 0x40),
    "float8e5m2": (8, 0x3C),
    "float8e5m2fnuz": (8, 0x40),
    "float8e8m0": (8, 0x7F),
    "float4e2m1": (4, 0x22),
    "int4": (4, 0x11),
    "uint4": (4, 0x11),
    "int2": (2, 0x55),
    "uint2": (2, 0x55),
}


def element_type(kind: str) -> str:
    """The type inside any containers: `float32` for `optional(seq(float32))`."""
    return kind.rstrip(")").rpartition("(")[2]


def raw_bytes(tensor: SampleTensor, kind: str) -> bytes:
    if kind in _NARROW:
        width, ones = _NARROW[kind]
        size = math.ceil(math.prod(tensor.shape) * width / 8)
        return bytes([ones if any(tensor.values) else 0]) * size
    if kind == "bfloat16":
        return b"".join(struct.pack("<f", number)[2:] for number in tensor.elements())
    return bytes(_array(tensor, kind).tobytes())


def _array(tensor: SampleTensor, kind: str) -> Any:
    if kind == "string":
        return numpy.array([str(n) for n in tensor.elements()], object).reshape(tensor.shape)
    return numpy.array(tensor.elements()).astype(kind).reshape(tensor.shape)


def feed(tensor: SampleTensor, kind: str, runtime: Any = None) -> Any:
    """Make an input for a backend, or for ONNX Runtime. Raises if Python cannot pass this type."""
    container, _, inner = kind[:-1].partition("(")
    if container == "optional":
        return feed(tensor, inner, runtime)
    if container == "seq":
        return [_array(tensor, inner) for _ in range(2)]
    if container == "map":
        key, value = (_array(SampleTensor(()), part).item() for part in inner.split(","))
        return {key: value}
    if kind != "bfloat16" and kind not in _NARROW:
        return _array(tensor, kind)
    data = raw_bytes(tensor, kind)
    if runtime is None:
        import onnx  # it has arrays for the types that NumPy lacks

        proto = onnx.TensorProto(dims=tensor.shape, data_type=NUMBERS[kind], raw_data=data)
        return onnx.numpy_helper.to_array(proto).copy()
    value = runtime.OrtValue.ortvalue_from_shape_and_type(list(tensor.shape), NUMBERS[kind])
    ctypes.memmove(value.data_ptr(), data, len(data))
    return value
