"""Calling a sample again in another element type, or on another device."""

from __future__ import annotations

import re
from contextlib import nullcontext
from typing import Any, Iterator

import torch

from opatlas.collect.measuring.script_library import Result, invalid

from .cast_arguments import Caster, is_integral
from .devices import dispatch_key, synchronize
from .out_tensors import OutTensors
from .results import ComparedCall
from .samples import Overload, TorchSample, data_type, leaves, type_name
from .side_effect_guard import Touched, guarded
from .tracing import Tracer

_NO_KERNEL = re.compile(
    r"not implemented for|Could not run|is not currently (implemented|supported)"
)
# These errors blame the sample's values, so they say nothing about its type.
_BAD_VALUES = re.compile(
    r"overflow|out of (bounds|range)|ZeroDivision|singular|positive.definite|converge"
    r"|negative (limits|integer powers)|upper bound and|expects (to return a|'from')"
    r"|numel\(\)|TensorAccessor|allocated size|strides should|required rank|to be a dense"
)
_TYPE_MISMATCH = re.compile(r"[Ff]loat|dtype|[Ss]calar ?[Tt]ype")
_NORMALIZATION = re.compile(r"aten::\w*(batch|layer|group|instance|rms)_norm")
_PARAMETER = re.compile(r"weight|bias|mean|var|std")
_MOST_MIXTURES = 12


class Replay:
    def __init__(self, overload: Overload, sample: TorchSample) -> None:
        self.base = data_type(overload, sample)
        self._overload = overload
        self._caster = Caster(overload, sample, self.base)
        self._outs = OutTensors(overload, self.base, bool(self._caster.data))

    @property
    def roles(self) -> dict[str, Any]:
        """The fixed type of each tensor argument, or `None` for data, whose type is varied."""
        return {**dict.fromkeys(self._caster.data), **self._caster.others}

    @property
    def parameters(self) -> list[str]:
        """A normalization's weights and statistics, which mixed precision keeps in float32."""
        is_mixable = self.base == torch.float32 and _NORMALIZATION.match(self._overload.name)
        return list(filter(_PARAMETER.search, self._caster.data)) if is_mixable else []

    def types(
        self, dtype: Any, roles: dict[str, Any], kept: tuple[str, ...] = ()
    ) -> dict[str, str]:
        """The type of each argument. `roles` covers all samples, so an omitted bias has one too."""
        found = {
            name: role or (self.base if name in kept else dtype) for name, role in roles.items()
        }
        arguments = self._overload.arguments
        if dtype and not self._caster.data:
            found[next(a.name for a in arguments if a.name == "dtype" or a.is_out)] = dtype
        return {a.name: type_name(found[a.name]) for a in arguments if found.get(a.name)}

    def run(self, dtype: Any, device: str, roles: dict[str, Any] | None = None) -> Result:
        """Make the call, and raise if it is refused. Without `roles`, skip the tracing."""
        try:
            # Only library operators are guarded: a backend may compile and cache aten kernels.
            with nullcontext() if self._overload.name.startswith("aten::") else guarded():
                form = self._form_that_runs(dtype, device)
                fields = {} if roles is None else self._trace(dtype, device, form)
        except Touched as touched:
            return invalid(touches=str(touched))
        except Exception as error:
            if not _BAD_VALUES.search(str(error)[:300]):
                raise
            synchronize(device)  # this raises if the call broke the device
            return invalid()
        if roles and "kept" in form:
            fields["types"] = self.types(dtype, roles, form["kept"])
        return {**fields, "value": {"form": form}} if form else fields

    def compared(self, dtype: Any, form: dict[str, Any]) -> ComparedCall:
        """The call in the form in which it ran, to compare its results."""
        arguments = self._caster.arguments(dtype, "cpu", **form)
        return ComparedCall(self._overload, arguments, self._outs, dtype, form.get("on_host", ()))

    def run_mixed(self, dtype: Any, device: str, roles: dict[str, Any]) -> Result:
        """Call with float32 weights. A failure is ignored, since the plain call already ran."""
        form = {"kept": tuple(filter(_PARAMETER.search, roles))}
        try:
            self._call(dtype, device, form)
        except Exception:
            synchronize(device)
            return invalid()
        return {**self._trace(dtype, device, form), "types": self.types(dtype, roles, form["kept"])}

    def valid_arguments(self, dtype: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return arguments in `dtype` that run on the CPU, and how they were cast, or raise."""
        form = self._form_that_runs(dtype, "cpu")
        if "kept" in form:
            raise TypeError("some of its data has another type")
        return self._arguments(dtype, "cpu", form), form

    def _form_that_runs(self, dtype: Any, device: str) -> dict[str, Any]:
        """Find an adjustment with which the sample runs. Raises the first error if none does."""
        try:
            self._call(dtype, device, {})
        except Exception as error:
            first = error
        else:
            return {}
        for form in self._other_forms(dtype, device, str(first)[:300]):
            try:
                result = self._call(dtype, device, form)
            except Exception as error:
                first = error if _BAD_VALUES.search(str(first)[:300]) else first
                continue
            # A float32 result means that the call was promoted, and did not run in `dtype`.
            if "kept" not in form or all(t.dtype == dtype for t in _first_tensor(result)):
                return form
        raise first

    def _other_forms(self, dtype: Any, device: str, message: str) -> Iterator[dict[str, Any]]:
        """Adjustments to retry with, in case the sample caused the error and the type did not."""
        if _NO_KERNEL.search(message):
            return
        if device != "cpu" and re.search("cpu|device", message, re.IGNORECASE):
            yield from ({"on_host": [name]} for name in list(self.roles)[1:])
            yield {"on_host": list(self._caster.others)}
        if dtype == self.base:
            return
        if any("number" in argument.kind for argument in self._overload.arguments):
            yield {"numbers": "small"}
            if dtype == torch.bool:
                yield {"numbers": "bool"}
        # Statistics and scales often stay float32 beside data of another type.
        if self.base == torch.float32 and _TYPE_MISMATCH.search(message) and not is_integral(dtype):
            rest = tuple(self._caster.data[1:])
            spans = [(i, j) for j in range(len(rest), 0, -1) for i in range(j - 1, -1, -1)]
            spans.sort(key=lambda span: (span[1] < len(rest), span[1] - span[0]))
            yield from ({"kept": rest[i:j]} for i, j in spans[:_MOST_MIXTURES])

    def _arguments(self, dtype: Any, device: str, form: dict[str, Any]) -> dict[str, Any]:
        def inputs(dtype: Any, device: str) -> dict[str, Any]:
            return self._caster.arguments(dtype, device, **form)

        return {**inputs(dtype, device), **self._outs.tensors(inputs, dtype, device)}

    def _call(self, dtype: Any, device: str, form: dict[str, Any]) -> Any:
        arguments = self._arguments(dtype, device, form)
        torch.default_generator.manual_seed(0)
        try:
            result = self._overload.call(arguments)
        except Exception as error:
            # If the type of `out` was guessed, the guess may be at fault: prefer the earlier error.
            is_telling = not self._outs.refusal or _NO_KERNEL.search(str(error)[:300])
            raise error if is_telling else self._outs.refusal from None
        synchronize(device, leaves([result, *arguments.values()], torch.Tensor))
        return result

    def _trace(self, dtype: Any, device: str, form: dict[str, Any]) -> Result:
        """Repeat a call that ran under a tracer, to find its inner calls and any CPU fallback."""
        is_composite = self._overload.is_composite_on(dispatch_key(device))
        if device == "cpu" and not is_composite:
            return {}
        tracer = Tracer(dtype, device != "cpu")
        try:
            arguments = self._arguments(dtype, device, form)
            with torch._C._AutoDispatchBelowAutograd(), tracer:
                self._overload.call(arguments)
        except Exception:
            synchronize(device)
            if device != "cpu" and is_composite and not tracer.used_host:
                return invalid()  # tracing failed, so a CPU fallback cannot be ruled out
        calls = sorted(tracer.calls) if is_composite else []
        return {"outcome": "fallback" if tracer.used_host else "ran", "calls": calls}


def _first_tensor(result: Any) -> list[Any]:
    return list(leaves(result, torch.Tensor))[:1]
