"""Exporting one call as a program, in the way that a real model would hold it."""

from __future__ import annotations

import re
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .samples import Overload, frozen, leaves

_WEIGHT = re.compile(r"weight|bias|running_|^params$|^[wb]_[ih]h$")


def constant_names(arguments: dict[str, Any]) -> list[str]:
    """The tensor arguments that a model holds as weights. It is fed at least one."""
    held = [name for name, value in arguments.items() if list(leaves(value, torch.Tensor))]
    weights = list(filter(_WEIGHT.search, held))
    return weights[1:] if weights == held else weights


class OneOperator(torch.nn.Module):  # type: ignore[misc]
    """Its inputs are the call's data. Weights are constants, as converters expect."""

    def __init__(self, overload: Overload, arguments: dict[str, Any], is_followed: bool) -> None:
        """With `is_followed`, one more input is added to the result."""
        super().__init__()
        self._overload, self._arguments, self._is_followed = overload, arguments, is_followed
        constants = constant_names(arguments)
        fed = [value for name, value in arguments.items() if name not in constants]
        self._fed = list(leaves(fed, torch.Tensor))
        self._weights = list(leaves([arguments[name] for name in constants], torch.Tensor))
        for number, tensor in enumerate(self._weights):
            self.register_buffer(f"weight{number}", tensor)

    def inputs(self) -> tuple[Any, ...]:
        extra = [torch.ones(1)] if self._is_followed else []
        return (*(tensor.clone() for tensor in self._fed), *extra)

    def key(self) -> str:
        """Modules with one key differ only in the values of their inputs."""
        shaped = tree_map_only(torch.Tensor, lambda x: (x.dtype, x.shape), self._arguments)
        return repr((self._overload.name, shaped, [frozen(x) for x in self._weights]))

    def forward(self, *inputs: Any) -> Any:
        weights = [getattr(self, f"weight{number}") for number in range(len(self._weights))]
        stand_ins = dict(zip(map(id, [*self._weights, *self._fed]), [*weights, *inputs]))
        schema, written = self._overload.function._schema, self._overload.written

        def traced(value: Any, is_written: bool) -> Any:
            if isinstance(value, list):
                return [traced(item, is_written) for item in value]
            if not isinstance(value, torch.Tensor):
                return value
            # A model changes its intermediate results in place, and not its inputs.
            return stand_ins[id(value)].clone() if is_written else stand_ins[id(value)]

        arguments = {k: traced(value, k in written) for k, value in self._arguments.items()}
        result = self._overload.call(arguments)
        if isinstance(result, (torch.SymInt, torch.SymFloat, torch.SymBool)):
            result = torch.scalar_tensor(result)  # it depends on the data, as `item` does
        if not schema.returns:
            result = [arguments[name] for name in written or list(arguments)[:1]]
        first, *others = leaves(result, torch.Tensor)
        return (first + inputs[-1] if self._is_followed else first, *others)
