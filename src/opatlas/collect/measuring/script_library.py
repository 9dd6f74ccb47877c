"""What measuring scripts share. It needs only the standard library of Python 3.8.

A script runs in the framework's interpreter, where `host.py` makes this module importable.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

Result = dict[str, Any]  # the fields of an `Attempt` that are known only after the call
MakeAttempt = Callable[..., Result]  # the `attempt` that `measure` is given


class Condition(NamedTuple):
    """An `opatlas.model.Condition`, as a script states it."""

    kind: str
    names: tuple[str, ...] = ()
    value: str = ""


def equals(name: str, value: object) -> Condition:
    return Condition("equals", (name,), str(value))
