"""The layout of a manifest: the model's own, with short forms for those who write by hand.

The short forms are written out here. Checking the result is left to msgspec.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import fields

from opatlas.manifest.forms import BY_KEY, YES_OR_NO, Misfit, text
from opatlas.model import (
    Example,
    Implementation,
    Inspection,
    Location,
    Observation,
    Operator,
    Schema,
    replace,
)
from opatlas.model.cases import describe_cases
from opatlas.plumbing.errors import suggest

Expander = Callable[[Any], Any]


class Earlier(Struct, frozen=True, forbid_unknown_fields=True):
    """An exported operator's facts from releases older than the one that is shown by default."""

    schemas: tuple[Schema, ...] = ()
    implementations: tuple[Implementation, ...] = ()
    observations: tuple[Observation, ...] = ()
    examples: tuple[Example, ...] = ()


Listed: Any = msgspec.defstruct(
    "Listed",
    [
        *((field.name, field.type | UnsetType, UNSET) for field in fields(Schema)),
        ("rank", int | None, None),
        ("page", str, ""),
        ("since", str | None, None),  # an export writes this key, and reading ignores it
        ("earlier", Earlier | None, None),
    ],
    bases=(Operator,),
    frozen=True,
)
"""An operator as a manifest lists it, perhaps with the keys of its only schema."""


class Manifest(Struct, forbid_unknown_fields=True, rename={"schema": "$schema"}):
    schema: str = ""
    format: int | None = None
    operators: tuple[Listed, ...] = ()
    inspected: tuple[Inspection, ...] = ()
    tiers: tuple[str, ...] | None = None


_WORDS = {"str": "text", "bool": "true or false", "int": "a whole number", "null": "nothing"}
_WORDS |= {"object": "a mapping", "array": "a list"}


def read_manifest(data: object) -> Manifest:
    try:
        return msgspec.convert(_expander(Manifest)(data), Manifest)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
    # msgspec does not name the key within a mapping, so the place ends there.
    steps = re.findall(r"\.(\w+)|\[(\d+)]", place.partition("[...]")[0])
    keys = (name or int(position) for name, position in steps)
    if missing := re.fullmatch(r"Object missing required field (.*)", problem):
        raise Misfit(f"the key {missing[1]} is missing. Add it.", *keys)
    if wrong := re.fullmatch(r"Expected `(\w+).*`, got `(\w+)`", problem):
        problem = "expected {}, found {}".format(*(_WORDS.get(n, n) for n in wrong.groups()))
    remedy = "Put the text in quotes" if "expected text" in problem else "Correct the value"
    raise Misfit(f"{problem}. {remedy}.", *keys)


def operator_of(listed: Listed) -> Operator:
    given = {
        key: value
        for key in Schema.__struct_fields__
        if (value := getattr(listed, key)) is not UNSET
    }
    own = {key: getattr(listed, key) for key in Operator.__struct_fields__}
    if given and listed.schemas:
        key = min(given)
        raise Misfit(f"`{key}` stands beside `schemas`. Move it into one of the schemas.", key)
    if given:
        own["schemas"] = (Schema(**given),)
    # An export repeats the cases in `detail`, for its readers.
    own["observations"] = tuple(
        replace(call, detail="")
        if call.cases and call.detail == describe_cases(call.cases)
        else call
        for call in listed.observations
    )
    for field in Earlier.__struct_fields__ if listed.earlier else ():
        own[field] += getattr(listed.earlier, field)
    return Operator(**own)


def short_key(kind: type[Struct]) -> str:
    """The key whose value may stand for the whole record; empty if there is none."""
    required = [field.name for field in fields(kind) if field.required]
    keys = required or [key for key in ("name", "device") if key in kind.__struct_fields__]
    return keys[0] if len(keys) == 1 else ""


@cache
def _expander(kind: Any) -> Expander:
    """Writes out the short forms in a value of this type. What does not fit is left as it is."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return lambda value: _choice(value, arguments)
    if origin is dict:
        item = _expander(arguments[1])
        return lambda v: {k: _at(k, item, each) for k, each in v.items()} if type(v) is dict else v
    if origin is tuple:
        item = _expander(arguments[0])
        return lambda v: (
            [_at(n, item, each) for n, each in enumerate(v)] if type(v) is list else [item(v)]
        )
    if arguments:  # an optional type, such as `X | None`
        return _expander(arguments[0])
    if kind is bool:
        return lambda value: YES_OR_NO.get(value.lower(), value) if type(value) is str else value
    return _integer if kind is int else text if kind is str else _record(kind)


def _record(kind: type[Struct]) -> Expander:
    short, required = short_key(kind), {field.name for field in fields(kind) if field.required}
    members = {
        field.encode_name: BY_KEY.get(f"{kind.__name__}.{field.name}")
        or BY_KEY.get(field.name)
        or _expander(field.type)
        for field in fields(kind)
    }

    # Most values need nothing done, and an export has millions of them.
    ready: dict[str, type] = {key: str for key, member in members.items() if member is text}
    ready |= {field.name: bool for field in fields(kind) if field.type is bool}
    lists = {field.name for field in fields(kind) if field.default == ()}

    def expand(value: Any) -> Any:
        if short and isinstance(value, str | int):
            value = {short: value}
        if type(value) is not dict:
            return value
        expanded: dict[str, Any] = {}
        for key, each in value.items():
            if type(each) is ready.get(key):
                expanded[key] = each
            elif (member := members.get(key)) is None:
                remedy = suggest(key[:100], members) or f" The keys here are {', '.join(members)}."
                raise Misfit(f"unknown key `{key[:100]}`.{remedy}", key)
            elif key in required or not (each is None or (each == [] and key in lists)):
                expanded[key] = _at(key, member, each)  # null and [] are as good as absent
        has_no_line = kind is Location and "line" not in expanded
        if has_no_line and (place := re.fullmatch(r"(.+):([0-9]{1,9})", str(expanded.get("path")))):
            expanded |= {"path": place[1], "line": int(place[2])}
        return expanded

    return expand


def _at(key: str | int, expand: Expander, value: object) -> Any:
    try:
        return expand(value)
    except Misfit as misfit:
        raise misfit.under(key) from None


def _choice(value: object, words: tuple[str, ...]) -> str:
    if (word := str(value).lower()) not in words:
        choices = " or ".join(f"`{word}`" for word in words if word)
        raise Misfit(f"expected {choices}, found `{value!s:.60}`. Correct the value.")
    return word


def _integer(value: object) -> object:
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise Misfit("expected a whole number of at most 64 bits. Correct the value.")
    return value
