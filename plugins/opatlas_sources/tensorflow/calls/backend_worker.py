"""Hands functions of one operator to a backend. See `opatlas.collect.BackendMeasurement`."""

from __future__ import annotations

from functools import partial
from typing import Any

from opatlas.collect.measuring.backend_library import BackendFunction, in_round, outcome_of
from opatlas.collect.measuring.comparing import Consumer
from opatlas.collect.measuring.script_library import MakeAttempt, Result, invalid

from . import worker
from .samples import TensorFlowSample, fed_positions, keywords

_CODE = """
fed = {fed}
data = [tf.constant(inputs[n]) for n in fed]

def model(*data):
    given = dict(zip(fed, data))
    return tf.nest.flatten(call(*(given.get(n, tf.constant(x)) for n, x in enumerate(inputs))))

result = prepare(tf.function(model, autograph=False).get_concrete_function(*data))(*data)
"""
_backend = BackendFunction()


def load(described: str) -> None:
    worker.load()
    _backend.load(described)


def start(device: str, options: dict[str, str]) -> dict[str, str]:
    worker.start("CPU")
    return _backend.start(device, options)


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
            worker.compared(task, _consumer(task)).compare(sample, types, attempt)
        for other, fields in worker.other_modes(task, sample):
            if this(partial(_outcome, task, other, types), **fields)["outcome"] == "refused":
                # The failure counts only if the mode suits the sample.
                this(partial(worker.call_on, "CPU", task, other, types), **fields, device="CPU")


def _consumer(task: dict[str, Any]) -> Consumer:
    fed = fed_positions(task)
    prepared: dict[str, Any] = {}

    def run(sample: TensorFlowSample, types: dict[str, str]) -> Any:
        held = [x.shape if n in fed else x for n, (_, x) in enumerate(sample.inputs)]
        key = repr((held, sample.attributes))
        if key not in prepared:
            prepared[key] = _backend.prepared(_function(task, sample, types)[0])
        tensors = worker.inputs_of(task, sample, types)
        return prepared[key](*(tensors[number] for number in fed))

    code = _backend.code and _backend.code + _CODE.format(fed=fed)
    return Consumer(run, code, task["computes_in"])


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
    """A function of the call's data, and that data."""
    tf, fed, tensors = worker.tf, fed_positions(task), worker.inputs_of(task, sample, types)
    operator = getattr(tf.raw_ops, task["name"])
    settings = {**sample.attributes, **{name: task["numbers"][k] for name, k in types.items()}}

    def body(*data: Any) -> Any:
        given = dict(zip(fed, data))
        inputs = [
            given[n] if n in fed else tf.constant(x.numpy(), x.dtype) for n, x in enumerate(tensors)
        ]
        return tf.nest.flatten(operator(**keywords(task, operator, inputs, settings)))

    data = [tensors[n] for n in fed]
    return tf.function(body, autograph=False).get_concrete_function(*data), data
