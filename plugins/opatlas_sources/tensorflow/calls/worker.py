"""Calls operators eagerly on a device. See `opatlas.collect.Measurement`."""

from __future__ import annotations

import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from opatlas.collect.measuring.comparing import Consumer
from opatlas.collect.measuring.script_library import (
    MakeAttempt,
    SampleTensor,
    adds_one_type,
    equals,
    invalid,
)

from .results import ComparedOperator
from .samples import LIST_LENGTH, TensorFlowSample, candidates

_MOST_COMBINATIONS = 100
_IN_A_GRAPH = ("AccumulateNV2", "ParallelConcat")  # these work only in a graph, which rewrites them
# The node's description is dropped from errors, since its attributes come in random order.
_NODE = re.compile(
    r"\{\{function_node \S+\}\} ?|(?: used by|: |; NodeDef:| ?\[\[)? ?\{\{node.*| ?\[Op:.*", re.S
)
_GARBAGE = re.compile(r"-?\b\d{5,}")  # long numbers come from reading past the end of an input

tf: Any = None
_device = "CPU"


def load(*libraries: str) -> None:
    global tf
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # the workers share the GPU
    import tensorflow
    from tensorflow.python.client import pywrap_tf_session

    tf = tensorflow
    for library in libraries:
        pywrap_tf_session.TF_LoadLibrary(library)


def start(device: str) -> dict[str, str]:
    global _device
    name = re.sub(r"^/?(DEVICE:)?", "", device.upper()).replace("CUDA", "GPU")
    asked, _, index = name.partition(":")
    if asked == "CPU":
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    present = tf.config.list_physical_devices()
    found = [item for item in present if item.name.endswith(f":{asked}:{index or 0}")]
    if not found:
        names = ", ".join(sorted({item.device_type for item in present}))
        sys.exit(
            f"TensorFlow finds no such device here. Choose from {names}, "
            "or check the device's driver and that this build supports it."
        )
    _device = asked if asked == "CPU" else f"/device:{asked}:{index or 0}"
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.set_soft_device_placement(False)
    healthy()  # this raises if calls do not reach the device
    hardware = tf.config.experimental.get_device_details(found[0]).get("device_name")
    return {"device": asked, "hardware": hardware or ""}


def healthy() -> bool:
    """Check that the device still works. After a GPU fault, every later call fails."""
    if _device != "CPU":
        with tf.device(_device):
            (tf.ones([2]) + tf.ones([2])).numpy()
    return True


def measure(task: dict[str, Any], attempt: MakeAttempt) -> None:
    """Find a sample that runs on the CPU in common types, then try it in every type."""
    attempt = partial(attempt, operator=task["operator"])
    number, sample = valid_sample(task, attempt)
    if not sample:
        return
    for types in combinations(task):
        this = partial(attempt, types=types)
        result = this(partial(call_on, _device, task, sample, types), sample=number)
        if result["outcome"] == "ran" and not task["claims_only"]:
            code = f"with tf.device({_device!r}):\n    result = call(*map(tf.constant, inputs))\n"
            consumer = Consumer(partial(_results, _device, task), code, {}, _device)
            compared(task, consumer).compare(sample, types, attempt)
        if result["outcome"] in ("ran", "fallback"):
            for other, fields in other_modes(task, sample):
                this(partial(call_on, _device, task, other, types), **fields)


def compared(task: dict[str, Any], consumer: Consumer) -> ComparedOperator:
    return ComparedOperator(task, consumer, partial(_results, "CPU", task))


def _results(
    device: str, task: dict[str, Any], sample: TensorFlowSample, types: dict[str, str]
) -> Any:
    run = _prepared(task, sample, types)
    with tf.device(device):
        return run()


def valid_sample(task: dict[str, Any], attempt: MakeAttempt) -> tuple[int, TensorFlowSample | None]:
    """The first guess that runs on the CPU, with its number."""
    _tensor.cache_clear()  # operators such as InplaceAdd overwrite the cached inputs
    if (first := next(combinations(task), None)) is not None:
        usual = _usual(task) or first
        for number, sample in enumerate(candidates(task)):
            call = partial(call_on, "CPU", task, sample, usual)
            if attempt(call, types=usual, sample=number, device="CPU")["outcome"] == "ran":
                return number, sample
    return 0, None


def other_modes(
    task: dict[str, Any], sample: TensorFlowSample
) -> Iterator[tuple[TensorFlowSample, dict[str, Any]]]:
    """The sample with each other mode, such as a layout, and the fields of its attempt."""
    for name, value in task["choices"]:
        if sample.attributes.get(name) != value:
            other = sample._replace(attributes={**sample.attributes, name: value})
            yield other, {"sample": f"{name} {value}", "conditions": [equals(name, value)]}


def _usual(task: dict[str, Any]) -> dict[str, str] | None:
    kernels = (_choices(task, kernel) for kernel in task["cpu_kernels"])
    order = {kind: rank for rank, kind in enumerate(("float32", "int32", "int64", "complex64"))}
    found = [
        {name: min(kinds, key=lambda kind: order.get(kind, 9)) for name, kinds in choices.items()}
        for choices in kernels
        if all(choices.values())
    ]
    return min(found, key=lambda t: [order.get(kind, 9) for kind in t.values()], default=None)


def _choices(task: dict[str, Any], kernel: dict[str, list[str]]) -> dict[str, list[str]]:
    return {
        name: [kind for kind in allowed if kind in kernel.get(name, allowed)]
        for name, allowed in task["allowed"].items()
    }


def combinations(task: dict[str, Any]) -> Iterator[dict[str, str]]:
    found: dict[tuple[str, ...], None] = {}
    for kernel in task["cpu_kernels"] if task["claims_only"] else [{}]:
        found.update(dict.fromkeys(itertools.product(*_choices(task, kernel).values())))
    usual = tuple((_usual(task) or {}).values()) or next(iter(found), ())
    # A kernel without constraints, such as Cast's, lists no types, so every pair must be tried.
    tries_all = len(found) <= _MOST_COMBINATIONS or ({} in task["cpu_kernels"] and len(usual) == 2)
    for kinds in found:
        if tries_all or adds_one_type(kinds, usual):
            yield {name: kinds[number] for number, name in enumerate(task["allowed"])}


def inputs_of(task: dict[str, Any], sample: TensorFlowSample, types: dict[str, str]) -> list[Any]:
    return [_tensor(x, task["numbers"][types.get(kind, kind)]) for kind, x in sample.inputs]


def _prepared(
    task: dict[str, Any], sample: TensorFlowSample, types: dict[str, str]
) -> Callable[[], Any]:
    numbers = {name: task["numbers"][kind] for name, kind in types.items()}
    attributes = tuple(itertools.chain(*{**sample.attributes, **numbers}.items()))
    return partial(_execute, task, inputs_of(task, sample, types), attributes)


def call_on(
    device: str, task: dict[str, Any], sample: TensorFlowSample, types: dict[str, str]
) -> Any:
    try:
        run = _prepared(task, sample, types)
    except Exception as error:
        return invalid(error)
    try:
        with tf.device(device):
            run()
    except tf.errors.OpError as error:
        if device != "CPU" and _has_no_kernel(error) and _runs_on_the_cpu(run):
            return {"outcome": "fallback"}  # by default TensorFlow would run it on the CPU
        raise RuntimeError(_GARBAGE.sub("…", _NODE.sub("", error.message))) from None
    return None


def _has_no_kernel(error: Any) -> bool:
    return bool(re.search(r"Could not (satisfy|find)|No (registered|OpKernel)", error.message))


def _runs_on_the_cpu(run: Callable[[], None]) -> bool:
    try:
        with tf.device("CPU"):
            run()
    except tf.errors.OpError:
        return False
    return True


def _execute(task: dict[str, Any], inputs: list[Any], attributes: tuple[Any, ...]) -> Any:
    from tensorflow.python.eager import context, execute

    if task["name"] in _IN_A_GRAPH:
        shape = attributes[attributes.index("shape") + 1]
        operator, name = getattr(tf.raw_ops, task["name"]), task["inputs"][0]["name"]
        call = tf.function(lambda parts: [operator(**{name: parts}, shape=shape)], autograph=False)
        results = call(inputs)
    else:
        count = sum(LIST_LENGTH if length else 1 for length in task["outputs"])
        results = execute.execute(
            task["name"].encode(), count, inputs, attributes, context.context()
        )
    if _device != "CPU" and hasattr(tf.test, "experimental"):  # new in TensorFlow 2.12
        tf.test.experimental.sync_devices()
    return results


@lru_cache(maxsize=4096)
def _tensor(tensor: SampleTensor, number: int) -> Any:
    import numpy

    kind = tf.as_dtype(number)
    values: Any = numpy.resize(numpy.array(tensor.values), tensor.shape)
    with tf.device("CPU"):
        return tf.constant(values.astype(str if kind == tf.string else kind.as_numpy_dtype), kind)
