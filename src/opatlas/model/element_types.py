"""One spelling of element types across frameworks."""

import math
import re
import struct
from collections.abc import Iterable
from functools import cache

# Aliases by canonical name, in display order. Frameworks agree that a bare "float" has 32 bits.
_ALIASES = {
    "float32": "float fp32 f32",
    "float16": "half fp16 f16",
    "bfloat16": "bf16",
    "float64": "double fp64 f64",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "bool": "boolean",
    "string": "pstring",
    "complex64": "cfloat",
    "complex128": "cdouble",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e4m3b11fnuz": "float8_e4m3b11fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float4e2m1": "float4_e2m1fn",
    "int4": "",
    "uint4": "",
    "int2": "",
    "uint2": "",
}
_CANONICAL = {alias: name for name, text in _ALIASES.items() for alias in (name, *text.split())}
_ORDER = {name: position for position, name in enumerate(_ALIASES)}
ELEMENT_TYPES = tuple(_ALIASES)


@cache
def canonical_type(spelling: str) -> str:
    """Use our type names: `seq(tensor(half))` becomes `seq(float16)`. Unknown names are kept."""
    bare = re.sub(r"\btensor\((\w+)\)", r"\1", spelling)
    return re.sub(r"\w+", lambda word: _CANONICAL.get(word[0].lower(), word[0]), bare)


@cache
def type_order(name: str) -> tuple[str, int, str]:
    """Sort key: common element types first, then containers of them in the same order."""
    container, _, element = name.rstrip(")").rpartition("(")
    return container, _ORDER.get(element, len(_ORDER)), name


def canonical_types(spellings: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({canonical_type(spelling) for spelling in spellings}, key=type_order))


def float32_text(number: float) -> str:
    """The shortest decimal that gives the same 32 bits: 0.1, not 0.10000000149."""
    if not math.isfinite(number):
        return str(number)
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return str(next(c for c in candidates if struct.unpack("f", struct.pack("f", c))[0] == number))
