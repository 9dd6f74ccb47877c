"""A PyTorch schema string as an operator.

Arguments that hold tensors are inputs, and the rest are attributes. The dispatcher prints some
types and defaults differently from how they were declared, so both get one spelling here.
"""

import re

from opatlas.model import Attribute, Operator, Parameter, Schema
from opatlas_sources.torch.syntax import NUMBER, STRING, VARARGS, SchemaArgument, parse

# The dispatcher prints an enumeration's default as its number.
_ENUMERATIONS = {
    "ScalarType": (
        "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool "
        "qint8 quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16 "
        "float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64"
    ),
    "MemoryFormat": "contiguous_format preserve_format channels_last channels_last_3d",
    "Layout": "strided sparse_coo sparse_csr",
}
_CONSTANTS = {
    **{
        (kind, str(number)): name
        for kind, names in _ENUMERATIONS.items()
        for number, name in enumerate(names.split())
    },
    ("ScalarType", "short"): "int16",
    ("ScalarType", "int"): "int32",
    ("ScalarType", "long"): "int64",
    ("ScalarType", "half"): "float16",
    ("ScalarType", "float"): "float32",
    ("ScalarType", "double"): "float64",
    ("ScalarType", "complex"): "complex64",
    ("int", "Mean"): "1",
}
_SYNONYMS = {"DeviceIndex": "int", "Dimname": "str"}
_GAP = re.compile(rf"({STRING})|\s{{2,}}|[^\S ]", re.DOTALL)
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def parse_schema(text: str, namespace: str = "") -> Operator:
    """An operator with one schema. `namespace` is its domain unless the text names one.

    Raises `ValueError` with the cause.
    """
    function = parse(text)
    domain = function.namespace or namespace
    signature = _GAP.sub(lambda match: match[1] or " ", text.strip())
    arguments = function.arguments
    owners = {alias: argument.name for argument in arguments for alias in argument.aliases}
    schema = Schema(
        overload=function.overload,
        doc_syntax="rst",
        signature=f"{domain}::{signature}" if domain and not function.namespace else signature,
        inputs=tuple(_input(argument) for argument in arguments if _is_input(argument)),
        attributes=tuple(_attribute(argument) for argument in arguments if not _is_input(argument)),
        outputs=tuple(_output(value, owners) for value in function.returns),
    )
    return Operator(function.name, domain, schemas=(schema,))


def _is_input(argument: SchemaArgument) -> bool:
    return argument.holds_tensors or argument.name == VARARGS


def _input(argument: SchemaArgument) -> Parameter:
    return Parameter(
        argument.name,
        _type(argument),
        optional=argument.default is not None,  # a `Tensor?` without a default must be passed
        default=_default(argument),
        variadic="mixed" if argument.name == VARARGS else "",
        traits=_traits(argument),
    )


def _attribute(argument: SchemaArgument) -> Attribute:
    return Attribute(
        argument.name,
        _type(argument),
        _default(argument),
        required=argument.default is None,
        traits=_traits(argument),
    )


def _output(value: SchemaArgument, owners: dict[str, str]) -> Parameter:
    sources = dict.fromkeys(owners[alias] for alias in value.aliases if alias in owners)
    return Parameter(
        value.name,
        _type(value),
        variadic="mixed" if value.name == VARARGS else "",
        traits=tuple(f"alias of {name}" for name in sources),
    )


def _traits(argument: SchemaArgument) -> tuple[str, ...]:
    traits = ("keyword-only",) if argument.keyword_only else ()
    return (*traits, "mutated") if argument.mutated else traits


def _element(kind: str) -> str:
    """The `int` of `int[2]?`."""
    return kind.partition("[")[0].removesuffix("?")


def _type(argument: SchemaArgument) -> str:
    element = _element(argument.type)
    return _SYNONYMS.get(element, element) + argument.type[len(element) :]


def _default(argument: SchemaArgument) -> str | None:
    written, element = argument.default, _element(argument.type)
    if written is None:
        return None
    if isinstance(written, str):
        return _literal(written, element)
    values = [_literal(value, element) for value in written]
    # One number stands for all elements of a list of fixed length.
    if len(set(values)) == 1 and f"[{len(values)}]" in argument.type:
        return values[0]
    return f"[{', '.join(values)}]"


def _literal(written: str, element: str) -> str:
    if written.startswith(("'", '"')):
        return re.sub(r"\\([0-3][0-7]{2}|.)", _unescape, written[1:-1])
    if NUMBER.fullmatch(written) and (element == "float" or not written.lstrip("-").isdecimal()):
        return repr(float(written))
    return _CONSTANTS.get((element, written), written)


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if len(code) == 3 else _ESCAPES.get(code, code)
