"""The values that a manifest may spell in several ways, or must spell in one."""

import re
from collections.abc import Callable
from typing import Any

from opatlas.model import canonical_type, version_key
from opatlas.model.facts import as_version
from opatlas.model.migrations import versions_by_name
from opatlas.plumbing.documents import DEPTH_LIMIT, KeyPath

WEB = r"^([Hh][Tt][Tt][Pp][Ss]?://[^\s/?#@]+([/?#][^\x00-\x1f]*)?)?$"
ABSOLUTE = r"^([/\\~]|[A-Za-z]:[/\\]|[A-Za-z]+://)"
YES_OR_NO = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_RANGE = r"([0-9][0-9.]*)(?: ?(\+)| ?- ?([0-9][0-9.]*))?"


class Misfit(Exception):
    """A bad value, and its remedy. Each enclosing record adds its key to `keys`."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys: KeyPath = keys

    def under(self, key: str | int) -> "Misfit":
        self.keys = (key, *self.keys)
        return self


def text(value: Any) -> Any:
    """Turn a boolean or a number back into text, since YAML converts `true` and `13`."""
    return str(value).lower() if isinstance(value, int) else value


def _version(value: Any) -> Any:
    if type(value) is int and not 0 <= value < 2**63:
        raise Misfit(f"expected a version such as 13 or 1.10, found `{value}`. Correct it.")
    return text(value) if type(value) is bool else value


def _versions(value: Any) -> Any:
    if type(value) is list:
        if len(value) != 2:
            raise Misfit("expected a list of exactly 2 values. Give the first and the last.")
        first, last = map(_version, value)
    elif span := re.fullmatch(_RANGE, str(value)):
        first, last = as_version(span[1]), None if span[2] else as_version(span[3] or span[1])
    else:
        raise Misfit("expected versions such as 13, `13+`, `11-12` or [11, 12]. Correct the value.")
    if {type(first), type(last)} <= {int, str} and version_key(last) < version_key(first):
        raise Misfit(f"the last version, {last}, comes before the first, {first}. Swap them.")
    return first, last


def _default(value: Any, depth: int = 0) -> Any:
    if depth > DEPTH_LIMIT:
        raise Misfit(f"lists are nested deeper than the limit of {DEPTH_LIMIT}. Flatten them.")
    if type(value) is not list:
        return text(value)
    items = ["null" if each is None else _default(each, depth + 1) for each in value]
    return f"[{', '.join(items)}]" if all(type(item) is str for item in items) else value


def _types(value: Any) -> Any:
    names = map(text, value if type(value) is list else [value])
    return [canonical_type(name) if type(name) is str else name for name in names]


def _types_by_name(value: Any) -> Any:
    return {name: _types(of) for name, of in value.items()} if type(value) is dict else value


def _matching(pattern: str, complaint: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if type(value := text(value)) is str and not re.fullmatch(pattern, value):
            raise Misfit(complaint)  # the value is not echoed, since it may hold a password
        return value

    return check


def _line(value: Any) -> Any:
    if type(value) is int and not 0 <= value < 2**31:
        raise Misfit(f"expected a line number, found `{value}`. Correct the value.")
    return value


_url = _matching(WEB, "expected an http or https address with no user name or password. Fix it.")

BY_KEY: dict[str, Callable[[Any], Any]] = {
    "version": _version,
    "versions": _versions,
    "default": _default,
    "line": _line,
    "path": _matching(
        rf"(?!{ABSOLUTE})[^\0]+", "expected a relative path. Write it from the repository's root."
    ),
    **dict.fromkeys(("url", "repository", "doc_base"), _url),
    "Listed.name": _matching(r"(?s)\s*\S.*", "the name is empty. Give one."),
    "Inspection.version": text,
    "Opset.schemas": lambda value: versions_by_name(
        map(str, value if type(value) is list else [value])
    ),
    "TypeConstraint.types": _types,
    "Implementation.types": _types_by_name,
    "Implementation.hints": _types_by_name,
}
"""What to do with a value, by `Record.key`, or else by its key in any record."""
