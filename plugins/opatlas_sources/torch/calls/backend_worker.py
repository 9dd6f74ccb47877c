"""Hands programs of one operator to a backend. See `opatlas.collect.BackendMeasurement`."""

from __future__ import annotations

import gc
import math
from functools import partial
from typing import Any

import torch

from opatlas.collect.measuring.backend_library import BackendFunction, in_round, outcome_of
from opatlas.collect.measuring.comparing import Consumer
from opatlas.collect.measuring.script_library import (
    Condition,
    MakeAttempt,
    Refusal,
    Result,
    invalid,
)
from opatlas.collect.measuring.trial_inputs import Inputs

from . import worker
from .measure_overload import Measurer
from .one_operator_programs import OneOperator
from .replay import Replay
from .results import ComparedCall
from .samples import Overload, TorchSample, overload_named, type_name

_CODE = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        for number, tensor in enumerate(constants):
            self.register_buffer(f"weight{number}", tensor)

    def forward(self, *x):
        result = call(list(self.buffers()), *x)
        return tuple(result) if isinstance(result, (list, tuple)) else (result,)

result = prepare(torch.export.export(Model(), tuple(inputs)))(*inputs)
"""
_backend = BackendFunction()
_latest: dict[str, Any] = {}  # by the key of its module: a prepared program, and its result count


def load(described: str, stage: str, *arguments: str) -> None:
    worker.load(stage, *arguments)
    if stage == "replay":  # the other stages only record samples
        gc.disable()
        _backend.load(described)


def start(device: str, options: dict[str, str]) -> dict[str, str]:
    _backend.start(device, options)
    worker.start("cpu")
    return {}


def measure(task: dict[str, Any], attempt: MakeAttempt) -> None:
    if "survey" in task:
        _backend.survey(attempt, _add)
    else:
        worker.measure(task, attempt, partial(_Exporter, task))
        # Converters load modules late, and Core ML collects all garbage many times for each model.
        gc.collect()
        gc.freeze()


def _add(kind: str, numbers: list[float]) -> Any:
    values = torch.tensor(numbers, dtype=getattr(torch, kind))
    arguments = {"self": values, "other": torch.ones_like(values)}
    module = OneOperator(overload_named("aten::add.Tensor"), arguments, False)
    return _backend.outputs(torch.export.export(module, module.inputs()), *module.inputs())


class _Exporter(Measurer):
    """Converting is slow, so only the first sample is tried in every type.

    The others are tried in their own type, and in more only if that went differently.
    """

    def __init__(self, task: dict[str, Any], overload: Overload, *others: Any) -> None:
        super().__init__(overload, *others)
        self._task = task
        self._usual = ""  # the outcome of the first sample in its own type

    def measure(self, recorded: list[TorchSample], donors: list[TorchSample]) -> None:
        if not any(argument.is_out for argument in self._overload.arguments):
            super().measure(recorded, donors)

    def _numbers(self, sample: TorchSample) -> dict[str, float]:
        """The scalars that a caller passes. A converter may take `0.0` and refuse `0`."""
        scalars = (a for a in self._overload.inputs if a.kind == "number")
        given = sample.arguments
        values = {a.name: given[a.name] for a in scalars if a.default is None and a.name in given}
        return {k: x for k, x in values.items() if type(x) in (int, float) and math.isfinite(x)}

    def _conditions(self, sample: TorchSample) -> tuple[Condition, ...]:
        kinds = (
            Condition("integer" if isinstance(value, int) else "floating", (name,))
            for name, value in self._numbers(sample).items()
        )
        return *kinds, *super()._conditions(sample)

    def _call_in_each_type(self, number: int, sample: TorchSample, replay: Replay) -> None:
        if number == 0 and (numbers := self._numbers(sample)):
            other = {k: float(x) if type(x) is int else math.ceil(x) for k, x in numbers.items()}
            self._accept(sample._replace(arguments={**sample.arguments, **other}))
        self._describe(number, sample)
        roles, round_number = {**self._roles, **replay.roles}, self._task["round"]
        others = self._types(replay.base)[1:]
        # An operator's own type stands for float32 in the first round.
        names = ["float32", *map(type_name, others)]
        chosen = [n for n in in_round(round_number, range(len(names)), lambda n: [names[n]]) if n]
        is_first = not number

        def outcome(dtype: Any, **fields: Any) -> str:
            call = partial(_outcome, self._overload, replay, dtype)
            types = replay.types(dtype, roles)
            result = self._result(call, sample=number, types=types, **fields)
            if "form" in (result["value"] or ()) and not fields:
                code = _backend.code and _backend.code + _CODE
                consumer = Consumer(self._run, code, self._task["computes_in"])
                self._compare(number, dtype, {**result, "types": types}, consumer)
            return str(result["outcome"])

        if not round_number:
            outcome(replay.base)
        elif len(self._accepted) > 1 and chosen:
            own = outcome(replay.base, device="trial")
            self._usual = self._usual or own
            chosen = chosen if is_first or own != self._usual else []
        for position in chosen:
            outcome(others[position - 1])

    def _run(self, call: ComparedCall, inputs: Inputs) -> Any:
        module = OneOperator(self._overload, call.arguments(inputs, {}), False)
        if (key := module.key()) not in _latest:
            _remember(key, torch.export.export(module, module.inputs()))
        run, count = _latest[key]
        results = run(*module.inputs())
        if len(results) not in (0, count):
            raise ValueError("nothing says which result is which")
        return call.judged(results)


def _remember(key: str, program: Any) -> Any:
    """Prepare a program, and keep it, so that comparing its results needs no second conversion."""
    count, run = len(program.graph_signature.user_outputs), _backend.prepared(program)
    _latest.clear()
    _latest[key] = run, count
    return run


def _outcome(overload: Overload, replay: Replay, dtype: Any) -> Result:
    try:
        return _handed_over(overload, replay, dtype, is_followed=False)
    except Refusal as refusal:
        # Some converters refuse a model whose result is a constant, or is its input.
        name = overload.name.partition("::")[2].partition(".")[0].strip("_")
        if name in str(refusal) or not _is_trivial(overload):
            raise
    return _handed_over(overload, replay, dtype, is_followed=True)


def _is_trivial(overload: Overload) -> bool:
    """Whether a call makes its result from nothing but shapes, or may return its input."""
    schema, name = overload.function._schema, overload.name
    is_factory = any(argument.name == "layout" for argument in overload.arguments)
    is_alias = all(result.alias_info for result in schema.returns)
    return is_factory or is_alias or any(word in name for word in ("dropout", "clone", "copy"))


def _handed_over(overload: Overload, replay: Replay, dtype: Any, is_followed: bool) -> Result:
    try:
        arguments, form = replay.valid_arguments(dtype)
        module = OneOperator(overload, arguments, is_followed)
        key = "" if is_followed else module.key()
        program = torch.export.export(module, module.inputs())
    except Exception:  # no exported program holds this call
        return invalid()
    run = _remember(key, program)
    outcome = outcome_of(run(*module.inputs()) if run else None)
    return {**outcome, "value": {"form": form}} if run and key else outcome
