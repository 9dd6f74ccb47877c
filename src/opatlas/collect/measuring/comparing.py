"""Comparing a call's results with a reference. It needs only the standard library of Python 3.8.

A difference is reported only if no honest cause explains it: rounding, a tie, an overflow, or
references that disagree with each other.
"""

from __future__ import annotations

import cmath
import contextlib
import math
import re
import statistics
from functools import partial
from typing import Any, Callable, Dict, Iterable, Iterator, List, NamedTuple, Sequence, cast

from opatlas.collect.measuring.script_library import MakeAttempt, Result, SampleTensor
from opatlas.collect.measuring.trial_inputs import Inputs, Trial, is_float, nudged, special_trials

Wider = Dict[str, str]  # the types in which a reference computes, in place of the call's
Outputs = List[SampleTensor]

# For each precision: the tolerance, and the amount by which inputs are nudged.
_PRECISIONS = {"bfloat16": (8e-2, 2**-7), "float16": (2e-2, 2**-10), "float32": (1e-3, 2**-16)}
_SMALL_INTEGERS = ("int8", "int16", "int32", "uint8", "uint16", "uint32")
_TO_DOUBLE = {**dict.fromkeys(_PRECISIONS, "float64"), "complex64": "complex128"}
_TO_SINGLE = {"bfloat16": "float32", "float16": "float32"}
_TO_LONG = dict.fromkeys(_SMALL_INTEGERS, "int64")
_KNOWN = {*_TO_DOUBLE, *_TO_DOUBLE.values(), *_SMALL_INTEGERS, "int64", "uint64", "bool", "string"}
_SHOWN = 12
_LONGEST_SCRIPT = 20_000
_MISSING = SampleTensor((0,), (), type="missing")


class Consumer(NamedTuple):
    """The device or the backend whose results are compared."""

    run: Callable[..., Any]  # each framework's `results.py` says what it takes
    code: str  # the part of a script that makes the call there, and sets `result`
    computes_in: Wider
    device: str = ""  # empty for a backend

    @property
    def is_reference(self) -> bool:
        return self.device.upper() == "CPU"

    def with_narrowed(self, types: list[str]) -> list[str]:
        return types + [self.computes_in.get(kind, kind) for kind in types]


class Reference(NamedTuple):
    name: str
    compute: Callable[[Inputs, Wider], Any]
    is_trusted: bool = True  # one that is not can confirm a result, but not accuse it
    is_measured: bool = False  # it is the device itself, so only a wider type tells anything


class Subject(NamedTuple):
    """One call, as functions of its inputs."""

    run: Callable[[Inputs], Any]
    references: Sequence[Reference]  # the best comes first
    script: Callable[[Inputs], str]  # Python that sets `result`; empty if there is none
    types: Sequence[str]  # its element types, and those that the device computes them in
    slack: int = 0  # how far an integer may be off, as a quantizer's rounding may be
    needs_all: bool = False  # the call may be invalid, so every reference must accept it
    may_omit: bool = False  # it may leave out some results, such as gradients nobody asked for
    operator: str = ""


def compare(attempt: MakeAttempt, subject: Subject, groups: Iterable[list[Trial]]) -> None:
    """Compare on the first group of trials that can be judged.

    This is an attempt of its own, so a failure on these inputs does not change the call's status.
    """
    if _KNOWN.issuperset(subject.types):
        attempt(partial(_compared, subject, groups), device="comparison")


def _compared(subject: Subject, groups: Iterable[list[Trial]]) -> Result:
    judge = _Judge(subject)
    for first, *others in groups:
        found = judge.comparison(first)
        for trial in (*special_trials(subject.operator, first.inputs), *others):
            if found and found["result"] == "differs":
                break
            # Extreme inputs tell something only if ordinary ones of their group were judged.
            if found or not trial.is_extreme:
                found = judge.comparison(trial) or found
        if found:
            return {"outcome": "invalid", "comparison": found}
    return {"outcome": "invalid"}


class _Judge:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        narrowest = next((kind for kind in _PRECISIONS if kind in subject.types), "float32")
        self._tolerance, self._nudge = _PRECISIONS[narrowest]
        self._largest = 65504 if "float16" in subject.types else 3e38
        if subject.references[0].is_measured:  # no second result shows what its rounding adds up to
            self._tolerance *= 4

    def comparison(self, trial: Trial) -> dict[str, Any] | None:
        """The fields of a `Comparison`. `None` if this trial cannot be judged."""
        inputs = trial.inputs
        answers = filter(None, (self._widest(each, inputs) for each in self._subject.references))
        if not (answer := next(answers, None)):
            return None
        reference, wider, expected = answer
        numbers = [v for x in expected for v in x.values]
        if not numbers or any(v != v for v in numbers):  # NaN: the inputs are outside its domain
            return None
        results = tensors(self._subject.run(inputs))
        missing = len(expected) - len(results)
        if missing < 0 or (missing and results and self._subject.may_omit):
            return None  # nothing says which result is which
        if any(
            "complex" in want.type and "complex" not in got.type
            for got, want in zip(results, expected)
        ):
            return None  # it holds a complex number as a pair of real ones
        results += [_MISSING] * missing
        if not self._first_difference(results, expected, []):
            return {"result": "agrees"}
        seconds = [outputs for *_, outputs in answers]
        is_unconfirmed = (
            self._subject.needs_all and len(seconds) < len(self._subject.references) - 1
        )
        if not reference.is_trusted or is_unconfirmed:
            return None
        if any(self._first_difference(outputs, expected, []) for outputs in seconds):
            return None
        doubts = list(self._doubts(reference, wider, trial))
        if any([x.shape for x in other] != [x.shape for x in expected] for other in doubts):
            return None
        if not (place := self._first_difference(results, expected, doubts)):
            return None
        return {
            "result": "differs",
            "reference": f"{reference.name} in {max(wider.values())}" if wider else reference.name,
            "only_extreme_inputs": trial.is_extreme,
            **self._worst_case(inputs, results, expected, *place),
        }

    def _widest(
        self, reference: Reference, inputs: Inputs
    ) -> tuple[Reference, Wider, Outputs] | None:
        choices = [self._own(_TO_DOUBLE), self._own(_TO_SINGLE), {}, self._own(_TO_LONG)]
        if reference.is_measured:
            choices = [wider for wider in choices[:2] if wider]
        for number, wider in enumerate(choices):
            if wider not in choices[:number]:
                with contextlib.suppress(Exception):
                    return reference, wider, tensors(reference.compute(inputs, wider))
        return None

    def _own(self, wider: Wider) -> Wider:
        return {kind: wider[kind] for kind in self._subject.types if kind in wider}

    def _doubts(self, reference: Reference, wider: Wider, trial: Trial) -> Iterator[Outputs]:
        """Other honest results: for nearly the same inputs, without overflow, and with rounding."""
        inputs, amounts = trial.inputs, () if trial.is_exact else (self._nudge, -self._nudge)
        others = [(nudged(inputs, amount, seed), wider) for amount in amounts for seed in (0, 1)]
        others.append((inputs, {**wider, **self._own(_TO_LONG)}))
        if not reference.is_measured:
            others.append((inputs, {}))
        for other in others:
            with contextlib.suppress(Exception):
                yield tensors(reference.compute(*other))

    def _first_difference(
        self, results: Outputs, expected: Outputs, doubts: list[Outputs]
    ) -> tuple[int, int] | None:
        """The number of the first result that differs, and the position in it."""
        for number, (got, want) in enumerate(zip(results, expected)):
            is_tiny = len(got.values) == len(want.values) <= 1  # some backends have no scalars
            if got.shape != want.shape and not is_tiny:
                return number, 0
            if got.values != want.values:
                others = [other[number].values for other in doubts]
                for position in self._wrong_positions(got, want, others):
                    return number, position
        return None

    def _wrong_positions(
        self, got: SampleTensor, want: SampleTensor, doubts: list[tuple[Any, ...]]
    ) -> Iterator[int]:
        is_inexact = is_float(want.type)
        floor = max(statistics.median(map(abs, want.values)), 0.1) if is_inexact else 0
        for position, (value, right, *others) in enumerate(zip(got.values, want.values, *doubts)):
            if value == right:
                continue
            if isinstance(right, str) or isinstance(value, str):
                yield position
            elif not is_inexact:
                is_sure = _fits(right, got.type) and all(other == right for other in others)
                if is_sure and not abs(value - right) <= self._subject.slack:
                    yield position
            elif abs(right) < self._largest and all(map(cmath.isfinite, others)):
                spread = max((abs(other - right) for other in others), default=0)
                if not abs(value - right) <= self._tolerance * (abs(right) + floor) + 3 * spread:
                    yield position

    def _worst_case(
        self, inputs: Inputs, results: Outputs, expected: Outputs, number: int, position: int
    ) -> dict[str, str]:
        got, want = results[number], expected[number]
        start = position - position % _SHOWN
        label = f"result {number + 1} of {len(expected)}: " if len(expected) > 1 else ""
        shown = _text(got, start)
        # Unwritten memory holds zeros in some runs only, and a snapshot must be the same in all.
        is_blank = len(got.values) > 1 and got.shape == want.shape and not any(got.values)
        if got is _MISSING:
            shown = "nothing"
        elif is_blank or self._is_garbage(inputs, results):
            shown, start = "zeros or arbitrary values, as from memory that was never written", 0
        script = self._subject.script(inputs)
        ending = f'print("result:  ", result)\nprint("expected:", {label + _text(want, start)!r})\n'
        return {
            "worst_input": "; ".join(f"{name} = {_text(x)}" for name, x in inputs.items()),
            "worst_result": label + shown,
            "worst_expected": label + _text(want, start),
            "script": script + ending if 0 < len(script) < _LONGEST_SCRIPT else "",
        }

    def _is_garbage(self, inputs: Inputs, results: Outputs) -> bool:
        """Whether results hold absurd numbers, ignore the inputs, or change from call to call."""
        floats = [abs(v) for x in results if is_float(x.type) for v in x.values]
        if any(0 < size < 1e-30 or 1e30 < size < math.inf for size in floats):
            return True
        with contextlib.suppress(Exception):
            others = nudged(inputs, 3, 0)
            is_unmoved = repr(tensors(self._subject.run(others))) == repr(results)
            if is_unmoved and others != inputs and len(floats) > 2 and math.inf not in floats:
                return True
        again = tensors(self._subject.run(inputs))
        return repr(again) != repr(results) and bool(self._first_difference(again, results, []))


def tensors(value: Any) -> Outputs:
    """The numbers and the arrays of any framework that a value holds, in order."""
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors(item)]
    if isinstance(value, (bool, int, float, complex)) and not hasattr(value, "shape"):
        return [SampleTensor((), (cast(float, value),), type=type(value).__name__)]
    if value is None:
        return []
    array = value if hasattr(value, "tolist") else value.numpy()
    kind = str(array.dtype).rpartition(".")[2]
    values = array.reshape(-1).tolist()
    if values and isinstance(values[0], bytes):
        values = [text.decode("utf-8", "replace") for text in values]
    return [SampleTensor(tuple(array.shape), tuple(values), type=kind)]


def _fits(number: int, kind: str) -> bool:
    if not (match := re.fullmatch(r"(u?)int(\d+)", kind)):
        return True
    low = 0 if match[1] else -(2 ** (int(match[2]) - 1))
    return bool(low <= number < low + 2 ** int(match[2]))


def _text(tensor: SampleTensor, start: int = 0) -> str:
    """A few values, from a position on. Rounding hides the last digits, in which runs may vary."""
    elements = tensor.elements()
    window = elements[start : start + _SHOWN]
    words = [f"{v:.5g}" if isinstance(v, (float, complex)) else repr(v) for v in window]
    before = [f"… (from position {start})"] if start else []
    after = ["…"] if start + _SHOWN < len(elements) else []
    return f"[{', '.join([*before, *words, *after])}] of shape {list(tensor.shape)}"
