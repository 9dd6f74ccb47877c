"""The strings that `REGISTER_OP` takes, parsed into an OpDef. Bad ones raise `ValueError`."""

import re
import textwrap
from typing import Any

from opatlas_sources.tensorflow.data_types import NUMBERS, RESOURCE
from opatlas_sources.tensorflow.messages import QUOTED, message_class, parse_text, standard_text
from opatlas_sources.tensorflow.values import VALUE_FIELDS

_REAL = "float double int32 uint8 int16 int8 int64 bfloat16 uint16 half uint32 uint64"
_QUANTIZED = "qint8 quint8 qint32 qint16 quint16"
_NUMERIC = f"{_REAL} {_QUANTIZED} complex64 complex128"
_TYPE_SETS = {
    "numbertype": _NUMERIC,
    "numerictype": _NUMERIC,
    "realnumbertype": _REAL,
    "realnumerictype": _REAL,
    "quantizedtype": _QUANTIZED,
}
_TYPES = NUMBERS | {
    "float16": NUMBERS["half"],
    "float32": NUMBERS["float"],
    "float64": NUMBERS["double"],
}

_NAME = r"[A-Za-z]\w*+"
_ATTR = re.compile(
    rf"""(?P<name>{_NAME}) \s*+:\s*+ (?P<list>list\s*+\(\s*+)?
    (?: (?P<kind>\w++) | \{{ (?P<choices>(?>{QUOTED}|[^"'}}])*+) \}} ) \s*+ (?(list)\)\s*+)
    (?: >=\s*+ (?P<minimum>-?\d{{1,18}}) \s*+ )? (?: =(?P<default>(?s:.*)) )?""",
    re.VERBOSE | re.ASCII,
)
_ARGUMENT = re.compile(
    rf"""(?P<name>[a-z][a-z0-9_]*+) \s*+:\s*+ (?P<ref>Ref\s*+\(\s*+)?
    (?: (?P<length>{_NAME}) \s*+\*\s*+ )? (?P<type>{_NAME}) \s*+ (?(ref)\)\s*+)""",
    re.VERBOSE | re.ASCII,
)
_DOC_ENTRY = re.compile(rf"^({_NAME})[ \t]*+:[ \t]*+", re.MULTILINE | re.ASCII)


def add_attr(op: Any, spec: str) -> Any:
    """`T: {float, half} = DT_FLOAT`"""
    match = _ATTR.fullmatch(spec)
    if not match:
        raise ValueError("expected `NAME: TYPE [>= MINIMUM] [= DEFAULT]`")
    attr = op.attr.add(name=match["name"])
    kind, choices = match["kind"], match["choices"]
    if kind in _TYPE_SETS:
        choices = kind
    if choices is not None:
        kind = _add_choices(attr, choices.strip().removesuffix(","))
    attr.type = f"list({kind})" if match["list"] else kind
    if match["minimum"]:
        if not (match["list"] or kind == "int"):
            raise ValueError("only an int or a list can have a minimum")
        attr.has_minimum, attr.minimum = True, int(match["minimum"])
    if match["default"] is not None:
        attr.default_value.CopyFrom(_value(kind, match["default"].strip(), bool(match["list"])))
    return attr


def add_argument(op: Any, arguments: Any, spec: str, attrs: dict[str, Any]) -> None:
    """`values: Ref(N * T)`, into `op.input_arg` or `op.output_arg`."""
    match = _ARGUMENT.fullmatch(spec)
    if not match:
        raise ValueError("expected `name: TYPE`, `name: N * TYPE` or `name: Ref(TYPE)`")
    arg = arguments.add(name=match["name"], is_ref=bool(match["ref"]), number_attr=match["length"])
    spelling = match["type"]
    if spelling in _TYPES:
        arg.type = _TYPES[spelling]
    elif spelling not in attrs:
        raise ValueError(f"`{spelling}` is neither an element type nor an attr")
    elif attrs[spelling].type == "list(type)":
        arg.type_list_attr = spelling
    else:
        arg.type_attr = spelling
    # As in TensorFlow's builder, a list's minimum length is 1, and a resource implies state.
    length = attrs.get(arg.number_attr or arg.type_list_attr)
    if length is not None and not length.has_minimum:
        length.has_minimum, length.minimum = True, 1
    if arg.type == RESOURCE:
        op.is_stateful = True


def add_doc(op: Any, text: str) -> None:
    """A line of summary, then the description, then `name: text` for the members."""
    lines = "\n".join(line.rstrip() for line in text.split("\n")).lstrip("\n")
    op.summary, _, rest = lines.partition("\n")
    description, *entries = _DOC_ENTRY.split(rest)
    op.description = description.strip("\n")
    members = {m.name: m for group in (op.attr, op.output_arg, op.input_arg) for m in group}
    for name, entry in zip(entries[::2], entries[1::2], strict=True):
        if name not in members:
            raise ValueError(f"it describes `{name}`, which is no input, output or attr")
        first, _, others = entry.partition("\n")
        members[name].description = f"{first}\n{textwrap.dedent(others)}".rstrip("\n")


def _add_choices(attr: Any, choices: str) -> str:
    if choices.startswith(("'", '"')):
        attr.allowed_values.CopyFrom(_value("string", f"[{choices}]", is_list=True))
        return "string"
    for choice in map(str.strip, choices.split(",")):
        for name in _TYPE_SETS.get(choice, choice).split(" "):
            if name not in _TYPES:
                raise ValueError(f"`{choice}` is no element type")
            attr.allowed_values.list.type.append(_TYPES[name])
    return "type"


def _value(kind: str, text: str, is_list: bool) -> Any:
    if kind not in VALUE_FIELDS:
        return message_class("Value")(placeholder=text)  # the page shows it as written
    if is_list and not (text.startswith("[") and text.endswith("]")):
        raise ValueError("the default of a list goes in square brackets")
    field = f"{VALUE_FIELDS[kind]}: {text}\n"
    try:
        return parse_text(standard_text(f"list {{ {field} }}" if is_list else field)[0], "Value")
    except ValueError:
        expected = f"list of {kind}" if is_list else kind
        raise ValueError(f"`{text[:80]}` is no valid {expected}") from None
