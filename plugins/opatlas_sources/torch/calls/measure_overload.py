"""Measuring one overload: which of its samples are called, and in which types."""

from __future__ import annotations

import functools
from typing import Any, Callable, Iterable

import torch

from opatlas.collect.measuring.comparing import Consumer
from opatlas.collect.measuring.script_library import Condition, MakeAttempt, Result, invalid

from .guessed_samples import adapted_from, guesses, ordinary_calls, with_flags_on
from .kernel_modes import default_modes, modes
from .replay import Replay
from .results import on_device
from .samples import FrozenTensor, Overload, TorchSample, data_type, is_quantized, leaves

_TYPES = (
    "float32 float16 bfloat16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool "
    "complex32 complex64 complex128 float8_e4m3fn float8_e5m2"
)
# The CPU is its own reference, and only these types have a wider one to compare with.
_WIDENED = (torch.float32, torch.float16, torch.bfloat16, torch.complex64)
_MOST_SAMPLES = 12
_MOST_FAILURES = 12
_MOST_CRASHES = 3


class Measurer:
    def __init__(self, overload: Overload, device: str, attempt: MakeAttempt) -> None:
        operator, _, variant = overload.name.partition(".")
        self._overload = overload
        self._device = device
        self._attempt = functools.partial(
            attempt, operator=operator.replace("::", ":"), overload=variant
        )
        self._accepted: list[tuple[TorchSample, Replay]] = []
        self._covered: set[Condition] = set()  # the modes of the accepted samples
        self._roles: dict[str, Any] = {}
        self._crashes = 0  # counted because each crash costs a new process, or a timeout
        self._is_guessing = False
        self._is_stopped = False  # the operator tried a side effect, such as opening a file

    def measure(self, recorded: list[TorchSample], donors: list[TorchSample]) -> None:
        adapted = [sample for donor in donors for sample in adapted_from(self._overload, donor)]
        own = [*recorded, *adapted] if self._writes_to_an_argument() or not recorded else recorded
        self._accept_some([*own, *ordinary_calls(self._overload)])
        if not self._accepted and own is recorded:
            self._accept_some(adapted)
        for sample, _ in self._accepted[:1]:
            self._accept_some(with_flags_on(self._overload, sample))
        if not self._accepted:
            self._is_guessing = True
            for sample in guesses(self._overload, self._device != "cpu"):
                if self._accept(sample):
                    break
        for number, (sample, replay) in enumerate(self._accepted):
            self._call_in_each_type(number, sample, replay)

    def _writes_to_an_argument(self) -> bool:
        """Whether it is an in-place or `out` overload. Those borrow other overloads' samples."""
        name = self._overload.name.partition(".")[0]
        return name.endswith("_") or any(argument.is_out for argument in self._overload.arguments)

    def _accept_some(self, samples: Iterable[TorchSample]) -> None:
        """Accept the simplest sample that runs, and then each that adds a new mode."""
        failures = 0
        plain = [self._plain(sample) for sample in samples]
        for sample in sorted([*plain, *self._without_strings(plain)], key=self._rank):
            new = set(modes(self._overload, sample.arguments)) - self._covered
            is_worse = any(
                self._tier(sample) > self._tier(first) for first, _ in self._accepted[:1]
            )
            if self._accepted and (is_worse or not new):
                continue
            if self._accept(sample):
                self._covered |= new
            else:
                failures += 1
            if len(self._accepted) >= _MOST_SAMPLES or failures >= _MOST_FAILURES:
                return

    def _plain(self, sample: TorchSample) -> TorchSample:
        """Clear an optional `dtype`: with one, `sum` casts its input, and any type would pass."""
        if not next(leaves(list(sample.arguments.values()), FrozenTensor), None):
            return sample
        if not any(a.name == "dtype" and a.is_optional for a in self._overload.inputs):
            return sample
        is_factory = "layout" in sample.arguments  # a factory's `dtype` is the type being measured
        dtype = data_type(self._overload, sample) if is_factory else None
        return sample._replace(arguments={**sample.arguments, "dtype": dtype})

    def _without_strings(self, samples: list[TorchSample]) -> list[TorchSample]:
        """Copies with optional strings unset: programs rarely pass `rounding_mode=None`."""
        unset = {a.name: None for a in self._overload.inputs if a.kind == "str" and a.is_optional}
        return [s._replace(arguments={**s.arguments, **unset}) for s in samples if unset]

    def _tier(self, sample: TorchSample) -> tuple[int, int]:
        """Rank sparse, quantized and trivial samples last. They are used only if no other runs."""
        tensors = list(leaves(list(sample.arguments.values()), FrozenTensor))
        is_special = any(t.layout != torch.strided or is_quantized(t.dtype) for t in tensors)
        return is_special, sample.shortcut_risk == 2

    def _rank(self, sample: TorchSample) -> tuple[object, ...]:
        tensors = list(leaves(list(sample.arguments.values()), FrozenTensor))
        inputs = self._overload.inputs
        unusual = sum(a.has_default and sample.arguments[a.name] != a.default for a in inputs)
        dtypes = {tensor.dtype for tensor in tensors}
        is_large = sum(len(tensor.data) for tensor in tensors) > 2**14
        kinds = (
            torch.float32 not in dtypes,
            dtypes == {torch.bool},
            len(dtypes - {torch.int64, torch.bool}) > 1,
        )
        return self._tier(sample), kinds, is_large, sample.depth > 0, unusual, sample.shortcut_risk

    def _accept(self, sample: TorchSample) -> bool:
        """Keep a sample if it runs in its own type, on the CPU or else on the device."""
        if self._is_stopped or self._crashes >= _MOST_CRASHES:
            return False
        replay = Replay(self._overload, sample)
        # Reject a sample that uses an argument as an index where another used it as data.
        # The exception is a loss's target, which may be class numbers or probabilities.
        roles = (pair for pair in replay.roles.items() if pair[0] != "target")
        if any(self._roles.get(name, role) != role for name, role in roles):
            return False
        # Try the CPU first: a bad index raises there, but crashes the process on a GPU.
        for device in dict.fromkeys(("cpu", self._device)):
            # With `device="trial"`, the call validates the sample and makes no observation.
            trial = functools.partial(replay.run, replay.base, device)
            outcome = self._result(trial, sample=len(self._accepted), device="trial")["outcome"]
            if outcome == "ran":
                self._accepted.append((sample, replay))
                self._roles.update(replay.roles)
            elif outcome == "crashed":
                self._crashes += 1
            if outcome != "refused":
                break
        return bool(outcome == "ran")

    def _result(self, call: Callable[[], Any], **fields: Any) -> Result:
        if self._is_stopped:
            return invalid()
        result = self._attempt(call, **fields)
        self._is_stopped = "touches" in (result["value"] or ())
        return result

    def _describe(self, number: int, sample: TorchSample) -> None:
        """Send the conditions once for the sample, and not with the call in each type."""
        self._attempt(
            lambda: invalid(is_guess=self._is_guessing),
            sample=number,
            conditions=self._conditions(sample),
            defaults=default_modes(self._overload),
            fully_described=True,
        )

    def _conditions(self, sample: TorchSample) -> tuple[Condition, ...]:
        return modes(self._overload, sample.arguments)

    def _call_in_each_type(self, number: int, sample: TorchSample, replay: Replay) -> None:
        self._describe(number, sample)
        roles = {**self._roles, **replay.roles}
        for dtype in self._types(replay.base):
            call = functools.partial(replay.run, dtype, self._device, roles)
            types = replay.types(dtype, roles)
            result = self._result(call, sample=number, types=types)
            if result["outcome"] != "ran":
                continue
            if self._device != "cpu" or dtype in _WIDENED:
                self._compare(number, dtype, {"types": types, **result}, on_device(self._device))
            if dtype in (torch.float16, torch.bfloat16) and replay.parameters:
                call = functools.partial(replay.run_mixed, dtype, self._device, roles)
                self._result(call, sample=number, types=types)

    def _compare(self, number: int, dtype: Any, result: Result, consumer: Consumer) -> None:
        """Compare a call that ran, and for the first sample also with other numbers."""
        sample, replay = self._accepted[number]
        attempt = functools.partial(self._attempt, types=result["types"])
        call = replay.compared(dtype, (result["value"] or {}).get("form", {}))
        call.compare(consumer, functools.partial(attempt, sample=number))
        for condition, other in call.with_other_numbers() if number == 0 else ():
            conditions = *modes(self._overload, sample.arguments), condition
            other.compare(consumer, functools.partial(attempt, conditions=conditions))

    def _types(self, base: Any) -> list[Any]:
        if base is None:
            return [None]
        names = _TYPES.split()
        if torch.version.hip:
            names += ["float8_e4m3fnuz", "float8_e5m2fnuz"]
        if is_quantized(base) or self._overload.has_kernel("QuantizedCPU"):
            names += ["quint8", "qint8", "qint32"]
        return list(dict.fromkeys([base, *(getattr(torch, n) for n in names if hasattr(torch, n))]))
