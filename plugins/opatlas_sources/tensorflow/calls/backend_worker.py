"""Hands functions of one operator to a backend. See `opatlas.collect.BackendMeasurement`."""

from __future__ import annotations

import inspect
import os
import re
from functools import partial
from typing import Any

from opatlas.collect.measuring.backend_library import BackendFunction, in_round, outcome_of
from opatlas.collect.measuring.script_library import MakeAttempt, Result, invalid

from . import worker
from .samples import LIST_LENGTH, TensorFlowSample, is_index

_WEIGHT = re.compile(r"^(filter|bias|scale|offset|mean|variance)$")
_FED_INDICES = ("indices", "segment_ids", "labels", "targets")
_backend: Any = None


def load(described: str) -> None:
    global _backend
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    worker.load()
    _backend = BackendFunction(described)


def start(device: str, options: dict[str, str]) -> dict[str, str]:
    worker.start("CPU")
    _backend.start(options)
    return {}


def measure(task: dict[str, Any], attempt: MakeAttempt) -> None:
    """Find a sample that runs on the CPU in common types, then hand it over in every type."""
    if "survey" in task:
        _backend.survey(attempt, _add)
        return
    attempt = partial(attempt, operator=task["operator"])
    number, sample = worker.valid_sample(task, attempt)
    if not sample:
        return
    for types in in_round(task["round"], list(worker.combinations(task)), dict.values):
        this = partial(attempt, types=types)
        if this(partial(_outcome, task, sample, types), sample=number)["outcome"] != "ran":
            continue
        for other, fields in worker.other_modes(task, sample):
            if this(partial(_outcome, task, other, types), **fields)["outcome"] == "refused":
                # The failure counts only if the mode suits the sample.
                this(partial(worker.call_on, "CPU", task, other, types), **fields, device="CPU")


def _add(kind: str, numbers: list[float]) -> Any:
    tf = worker.tf
    x, y = tf.constant(numbers, kind), tf.ones(len(numbers), kind)
    function = tf.function(lambda x, y: [x + y], autograph=False).get_concrete_function(x, y)
    return _backend.outputs(function, x, y)


def _outcome(task: dict[str, Any], sample: TensorFlowSample, types: dict[str, str]) -> Result:
    try:
        function, inputs = _function(task, sample, types)
    except Exception as error:  # no graph holds this call
        return invalid(error)
    return outcome_of(_backend.outputs(function, *inputs))


def _function(
    task: dict[str, Any], sample: TensorFlowSample, types: dict[str, str]
) -> tuple[Any, list[Any]]:
    """A function of the call's data, and that data. Weights, axes and shapes are constants."""
    tf, formals = worker.tf, task["inputs"]
    operator = getattr(tf.raw_ops, task["name"])
    parameters = list(inspect.signature(operator).parameters)
    settings = {**sample.attributes, **{name: task["numbers"][k] for name, k in types.items()}}
    settings = {name: value for name, value in settings.items() if name in parameters}
    tensors = worker.inputs_of(task, sample, types)
    owners = [formal for formal in formals for _ in range(LIST_LENGTH if formal["length"] else 1)]
    fed = [n for n, formal in enumerate(owners) if _is_data(task, formal)] or [*range(len(owners))][
        :1
    ]

    def body(*given: Any) -> Any:
        arguments = dict(zip(fed, given))
        values = (
            arguments[n] if n in arguments else tf.constant(x.numpy(), x.dtype)
            for n, x in enumerate(tensors)
        )
        inputs = [
            [next(values) for _ in range(LIST_LENGTH)] if f["length"] else next(values)
            for f in formals
        ]
        return tf.nest.flatten(operator(**dict(zip(parameters, inputs)), **settings))

    data = [tensors[n] for n in fed]
    return tf.function(body, autograph=False).get_concrete_function(*data), data


def _is_data(task: dict[str, Any], formal: dict[str, str]) -> bool:
    name = formal["name"]
    return name in _FED_INDICES or not (_WEIGHT.search(name) or is_index(task, formal))
