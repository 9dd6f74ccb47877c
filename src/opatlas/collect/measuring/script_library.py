"""What measuring scripts share. It needs only the standard library of Python 3.8.

A script runs in the framework's interpreter, where `host.py` makes this module importable.
"""

from __future__ import annotations

import math
import re
from typing import Any, Callable, Dict, Iterable, NamedTuple, TypeVar

T = TypeVar("T")
Result = Dict[str, Any]  # the fields of an `Attempt` that are known only after the call
MakeAttempt = Callable[..., Result]  # the function `attempt` that a script's `measure` is given


class Refusal(Exception):
    """Raise this to say at which stage a call failed: "convert", "load" or "run"."""

    def __init__(self, message: str, stage: str) -> None:
        super().__init__(message)
        self.stage = stage


def invalid(message: object = "", **value: Any) -> Result:
    """The result of a call that proves nothing about its types. `value` reaches the source."""
    return {"outcome": "invalid", "message": str(message), "value": value or None}


def says_unsupported(message: str) -> bool:
    """Whether an error blames a limit of the kernel, and not the sample."""
    return bool(re.search(r"(?i)(?<!_)support(?!_)|implemented|Could not find device", message))


class Condition(NamedTuple):
    """A property of a call, with the fields of `opatlas.model.Condition`."""

    kind: str
    names: tuple[str, ...] = ()
    value: str = ""


def equals(name: str, value: object) -> Condition:
    return Condition("equals", (name,), str(value))


class SampleTensor(NamedTuple):
    """A tensor's shape and values, which can be made in any element type."""

    shape: tuple[int, ...]
    values: tuple[float, ...] = (1,)  # repeated to fill the shape
    is_constant: bool = False  # most models hold it as a constant, like a weight or a shape
    type: str = ""  # a type or type parameter to use in place of the one in the schema

    def elements(self) -> list[float]:
        return [self.values[n % len(self.values)] for n in range(math.prod(self.shape))]


def data(values: Any, *shape: int, type: str = "") -> SampleTensor:
    """A tensor from a number or a list, which is repeated to fill the shape if one is given."""
    if isinstance(values, list):
        return SampleTensor(shape or (len(values),), tuple(values), type=type)
    return SampleTensor(shape, (values,), type=type)


def table(entries: dict[str, T]) -> dict[str, T]:
    """Expand keys that list several names, such as "Add Mul", into one key for each name."""
    return {name: entry for names, entry in entries.items() for name in names.split()}


def adds_one_type(types: Iterable[str], usual: Iterable[str]) -> bool:
    """Whether a combination of types is the usual one, with one other type in some places.

    Scripts try only these combinations when there are too many to try them all.
    """
    return len({kind for kind, plain in zip(types, usual) if kind != plain}) <= 1
