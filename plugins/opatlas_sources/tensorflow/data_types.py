"""TensorFlow's DataType, by number and by name."""

from itertools import count

from opatlas.model import canonical_type

_IN_NUMBER_ORDER = """
    invalid float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32
    bfloat16 qint16 quint16 uint16 complex128 half resource variant uint32 uint64 float8_e5m2
    float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2
    float4_e2m1fn
"""
_REFERENCE = 100  # DT_FLOAT_REF is DT_FLOAT plus this

_names = dict(enumerate(_IN_NUMBER_ORDER.split()))
NUMBERS = {name: number for number, name in _names.items() if number}
"""The known types, as a spec string spells them."""
RESOURCE = NUMBERS["resource"]

_constants = {"DT_INVALID": 0} | {
    f"DT_{name.upper()}{suffix}": number + offset
    for name, number in NUMBERS.items()
    for suffix, offset in (("", 0), ("_REF", _REFERENCE))
}
_spare_numbers = count(1 << 30)


def constant_number(constant: str) -> int:
    """The number of `DT_FLOAT`. An unknown constant gets one that leads back to its spelling."""
    if constant not in _constants:
        _constants[constant] = next(_spare_numbers)
        _names[_constants[constant]] = constant
    return _constants[constant]


def is_reference(number: int) -> bool:
    return _REFERENCE < number < 2 * _REFERENCE


def type_name(number: int) -> str:
    """The spelling that all frameworks share."""
    return canonical_type(_spelling(number))


def python_type(number: int) -> str:
    name = _spelling(number)
    if name not in NUMBERS:
        return name
    if NUMBERS[name] > NUMBERS["uint64"]:  # the newer types have no `tf.NAME`
        return f'tf.as_dtype("{name}")'
    return f"tf.{canonical_type(name)}"


def _spelling(number: int) -> str:
    return _names.get(
        number - _REFERENCE if is_reference(number) else number, f"DataType({number})"
    )
