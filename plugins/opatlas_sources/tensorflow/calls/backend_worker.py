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
from .results import Consumer
from .samples import LIST_LENGTH, TensorFlowSample, is_index

_WEIGHT = re.compile(r"^(filter|bias|scale|offset|mean|variance)$")
_FED_INDICES = ("indices", "segment_ids", "labels", "targets")
_CODE = """
fed = {fed}
data = [tf.constant(inputs[n]) for n in fed]

def model(*data):
    given = dict(zip(fed, data))
    return tf.nest.flatten(call(*(given.get(n, tf.constant(x)) for n, x in enumerate(inputs))))

result = prepare(tf.function(model, autograph=False).get_concrete_function(*data))(*data)
"""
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
        result = this(partial(_outcome, task, sample, types), sample=number)
        if result["outcome"] != "ran":
            continue
        if result.get("stage") != "convert":
            worker.compared(task, _consumer(task, len(sample.inputs))).compare(
                sample, types, attempt
            )
        for other, fields in worker.other_modes(task, sample):
            if this(partial(_outcome, task, other, types), **fields)["outcome"] == "refused":
                # The failure counts only if the mode suits the sample.
                this(partial(worker.call_on, "CPU", task, other, types), **fields, device="CPU")


def _consumer(task: dict[str, Any], count: int) -> Consumer:
    fed, prepared = _fed(task), {}
    constants = [number for number in range(count) if number not in fed]

    def run(sample: TensorFlowSample, types: dict[str, str]) -> Any:
        key = repr(
            (
                [x.shape for _, x in sample.inputs],
                [sample.inputs[n] for n in constants],
                sample.attributes,
            )
        )
        if key not in prepared:
            prepared[key] = _backend.prepared(_function(task, sample, types)[0])
        tensors = worker.inputs_of(task, sample, types)
        return prepared[key](*(tensors[number] for number in fed))

    code = _backend.code and _backend.code + _CODE.format(fed=fed)
    return Consumer(run, code, task["computes_in"], constants=constants)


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
    fed = _fed(task)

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


def _fed(task: dict[str, Any]) -> list[int]:
    """The positions of the inputs that are data. A function has at least one."""
    owners = [f for f in task["inputs"] for _ in range(LIST_LENGTH if f["length"] else 1)]
    fed = [number for number, formal in enumerate(owners) if _is_data(task, formal)]
    return fed or list(range(len(owners)))[:1]


def _is_data(task: dict[str, Any], formal: dict[str, str]) -> bool:
    name = formal["name"]
    return name in _FED_INDICES or not (_WEIGHT.search(name) or is_index(task, formal))
