"""The call that TensorFlow's Python wrapper of an operator takes."""

import builtins
import keyword
from collections.abc import Iterable

# TensorFlow's list dates from Python 2: keywords, and the built-ins that start with a capital.
_RESERVED = {
    *keyword.kwlist,
    *("exec", "print", "StandardError"),
    *(name for name in vars(builtins) if name[0].isupper()),
}


def legal_name(name: str) -> str:
    return f"{name}_" if name in _RESERVED else name


def signature(name: str, parameters: Iterable[tuple[str, str | None]]) -> str:
    """`parameters` are names with their defaults. Those without one come first."""
    ordered = sorted(parameters, key=lambda parameter: parameter[1] is not None)
    texts = (
        legal_name(parameter) + ("" if default is None else f"={default}")
        for parameter, default in ordered
    )
    return f"{name}({', '.join(texts)})"
