"""Making the `out` tensors of a call, whose type may differ from that of the inputs."""

from __future__ import annotations

from typing import Any, Callable

import torch

from .samples import Overload, is_quantized, overload_named

_OPTIONS = ("dtype", "layout", "pin_memory")  # an `out` overload lacks these arguments


class OutTensors:
    """Copies the shapes and types of the results of the matching overload without `out`."""

    def __init__(self, overload: Overload, base: Any, has_data: bool) -> None:
        self.refusal: Any = None  # the error of the overload without `out`, if its last call failed
        self._names = [argument.name for argument in overload.arguments if argument.is_out]
        self._twin = _functional_twin(overload) if self._names else None
        self._base = base
        self._has_data = has_data

    def tensors(
        self, inputs: Callable[[Any, str], dict[str, Any]], dtype: Any, device: str
    ) -> dict[str, Any]:
        """Make the `out` tensors. `inputs` makes the other arguments for a type and a device."""
        self.refusal = None
        for tried, place in ((dtype, device), (self._base, "cpu")):
            if not self._twin:
                break
            options = {} if self._has_data else {"dtype": tried}
            try:
                arguments = {**inputs(tried, place), **options, "device": torch.device(place)}
                results = self._twin.call(arguments)
            except Exception as error:
                self.refusal = self.refusal or error
                continue
            results = results if isinstance(results, tuple) else [results]
            return {k: _like(v, tried, dtype, device) for k, v in zip(self._names, results)}
        return {name: torch.empty(0, dtype=dtype, device=device) for name in self._names}


def _like(result: Any, old: Any, new: Any, device: str) -> Any:
    if isinstance(result, list):
        return [_like(item, old, new, device) for item in result]
    if result is None:
        return torch.empty(0, dtype=new, device=device)
    if result.layout != torch.strided or is_quantized(result.dtype):
        return result
    dtype = new if result.dtype == old else result.dtype
    return torch.empty(result.shape, dtype=dtype, device=device)


def _functional_twin(overload: Overload) -> Overload | None:
    """Find the overload with the same inputs and no `out`, also in the in-place operator."""
    namespace, _, operator = overload.name.partition(".")[0].partition("::")
    wanted = [(argument.name, argument.kind) for argument in overload.inputs]
    for name in (operator, f"{operator}_"):
        packet = getattr(getattr(torch.ops, namespace), name, None)
        for variant in packet.overloads() if packet else ():
            suffix = "" if variant == "default" else f".{variant}"
            other = overload_named(f"{namespace}::{name}{suffix}")
            inputs = [(argument.name, argument.kind) for argument in other.inputs]
            inputs = [pair for pair in inputs if pair in wanted or pair[0] not in _OPTIONS]
            if inputs == wanted and not any(argument.is_out for argument in other.arguments):
                return other
    return None
