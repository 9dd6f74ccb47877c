"""Finding a call's modes: the argument values that may select a kernel, or skip it."""

from __future__ import annotations

import re
from typing import Any

import torch

from opatlas.collect.measuring.script_library import Condition, equals

from .samples import FrozenTensor, Overload, SchemaArgument, leaves

# Numeric arguments with these names select a kernel, and are not data.
_CHOICE = re.compile(r"reduction|mode$|normalization|^(p|ord|n|exponent)$")
_REDUCTIONS = {0: "none", 1: "mean", 2: "sum"}
_PLAIN_KINDS = ("Tensor", "int", "float", "number", "List[int]")


def modes(overload: Overload, arguments: dict[str, Any]) -> tuple[Condition, ...]:
    """The call's conditions, such as `mode=reflect`. Those likeliest to matter come first."""
    found = filter(None, (_mode(a, arguments.get(a.name)) for a in overload.inputs))
    conditions = tuple(condition for _, condition in sorted(found, key=lambda mode: mode[0]))
    for name, value in arguments.items():
        if isinstance(value, (torch.Tensor, FrozenTensor)):
            return (*conditions, Condition("rank", (name,), str(len(value.shape))))
    return conditions


def default_modes(overload: Overload) -> list[Condition]:
    """The conditions of a call that leaves every argument with a default at that default."""
    found = (_mode(a, a.default) for a in overload.inputs if a.has_default)
    return [mode[1] for mode in found if mode]


def _mode(argument: SchemaArgument, value: Any) -> tuple[int, Condition] | None:
    """An argument's priority (0 is likeliest to matter) and condition; `None` if it is no mode."""
    name, kind = argument.name, argument.kind
    if kind == "str":
        return 0, equals(name, value)
    if kind == "bool":
        return None if name == "pin_memory" else (2, equals(name, value))
    if kind not in _PLAIN_KINDS:
        return None
    if value is None:
        return 3, Condition("omitted", (name,))
    if name in ("groups", "dilation"):
        is_one = all(number == 1 for number in leaves(value, int))
        return 1, Condition("equals" if is_one else "above", (name,), "1")
    if isinstance(value, (int, float, complex)) and _CHOICE.search(name):
        is_coded = name == "reduction" and isinstance(value, int)
        return 1, equals(
            name, _REDUCTIONS.get(int(value.real), value) if is_coded else f"{value:g}"
        )
    return (3, Condition("given", (name,))) if argument.is_optional else None


def shortcut_risk(overload: Overload, arguments: dict[str, Any]) -> int:
    """How likely the arguments are to let the operator skip its kernel, from 0 to 2."""
    shapes = [
        value.shape for value in leaves(list(arguments.values()), (torch.Tensor, FrozenTensor))
    ]
    if any(0 in shape for shape in shapes) or (shapes and all(size == 1 for size in shapes[0])):
        return 2
    for argument in overload.inputs:
        value = arguments.get(argument.name)
        is_amount = argument.kind in ("number", "float") or argument.name in ("n", "k")
        is_idle = (isinstance(value, list) and not value) or (is_amount and value == 0)
        if is_idle and value != argument.default:
            return 2
    return int(any(1 in shape or not shape for shape in shapes))
