"""Hands one-node models to a backend. See `opatlas.collect.BackendMeasurement`."""

from __future__ import annotations

import importlib.util
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import onnx

from opatlas.collect.measuring.backend_library import (
    COMMON_TYPES,
    BackendFunction,
    in_round,
    outcome_of,
)
from opatlas.collect.measuring.comparing import Consumer
from opatlas.collect.measuring.script_library import (
    Condition,
    MakeAttempt,
    Result,
    adds_one_type,
    data,
    invalid,
)

from . import wire_format
from .edge_cases import other_modes
from .one_node_models import MOST_COMBINATIONS, NodeCall, calls
from .results import compare_results
from .tensors import feed

_OLDEST_FORMAT = 7
# The first input of these operators is a size or a limit, which most models hold as a constant.
_FROM_SIZES = (
    *("ConstantOfShape", "Range", "MelWeightMatrix"),
    *("BlackmanWindow", "HammingWindow", "HannWindow"),
)


def _from_onnx_backend(prepare: Any, model: str, device: str = "CPU", **options: str) -> Any:
    """A backend's function, given the `prepare` of a module in the style of `onnx.backend`."""
    prepared = prepare(onnx.load(model), device, **options)
    return prepared and (lambda inputs: prepared.run(list(inputs.values())))


_backend = BackendFunction("load", _from_onnx_backend)
load, start = _backend.load, _backend.start


def measure(task: dict[str, Any], attempt: MakeAttempt) -> None:
    if "survey" in task:
        _backend.survey(attempt, _add)
        attempt(lambda: invalid(lacks_reference=not importlib.util.find_spec("onnxruntime")))
        for opset in task["opsets"]:
            attempt(partial(_add, "float32", [1, 2], opset), version=opset)
        return
    for opset in task["opsets"]:
        found = _affordable(calls(task, opset))
        for call in in_round(task["round"], found, lambda call: call.types.values()):
            this = partial(attempt, operator=task["operator"], version=opset)
            _measure_call(call, this, task["round"] < 2)


def _affordable(found: list[NodeCall]) -> list[NodeCall]:
    """Of very many combinations, keep the common ones, and those with one uncommon type."""
    if len(found) <= MOST_COMBINATIONS or len(found[0].types) < 3:
        return found
    usual = in_round(0, found, lambda call: call.types.values())[0].types
    return [
        call
        for call in found
        if {*call.types.values()} <= COMMON_TYPES
        or adds_one_type(call.types.values(), (usual.get(name, "") for name in call.types))
    ]


def _add(kind: str, numbers: list[float], opset: int = 13) -> Any:
    x, y, z = (wire_format.value_info(name, kind, (len(numbers),)) for name in "xyz")
    graph = wire_format.graph([wire_format.node("Add", "", ["x", "y"], ["z"], {})], [x, y], [z])
    run = _prepared(_completed(wire_format.model(graph, {"": opset}, _OLDEST_FORMAT)))
    return run and run({"x": feed(data(numbers), kind), "y": feed(data(1, len(numbers)), kind)})


def _measure_call(call: NodeCall, attempt: MakeAttempt, is_common: bool) -> None:
    """Find a form of the sample that the backend takes. Then try its other settings."""
    results: dict[bytes, Result] = {}

    def result_of(call: NodeCall) -> Result:
        if (written := call.model()) not in results:
            results[written] = attempt(partial(_outcome, call, written), operator="")
        return results[written]

    def record(call: NodeCall, *conditions: Condition, is_variant: bool = True) -> None:
        sample = call.sample_name(conditions if is_variant else ())
        usual = None if is_variant or not call.defaults() else conditions
        fields = {"types": call.types, "sample": sample, "conditions": conditions}
        attempt(result_of(call).copy, **fields, defaults=usual, is_valid=True)

    sample = call
    lacked: list[Condition] = []
    if is_common and result_of(call)["outcome"] == "refused":
        easier = (form for form in _easier_forms(call) if result_of(form[0])["outcome"] == "ran")
        call, lacked = next(easier, (call, []))
    names, runs = sample.shape_names(), result_of(call)["outcome"] == "ran"
    constant = [Condition("constant", names)] if names and runs else []
    record(call, *constant, *sample.defaults(), is_variant=False)
    for condition in lacked:
        record(sample, condition)
    if constant:
        record(call._replace(computes_shapes=True), Condition("computed", names))
    if runs or sample.defaults():
        modes = {mode.conditions: mode.change(call) for mode in other_modes(call)}
        for variant, other in {**call.variants(), **modes}.items():
            record(other, *variant)
    if runs and result_of(call).get("stage") != "convert":
        consumer = Consumer(lambda x: _prepared(_completed(x)), _code(), call.task["computes_in"])
        compare_results(call, consumer, attempt)


def _code() -> str:
    call = 'prepare("model.onnx")(inputs)'
    if _backend.is_adapted:
        call = 'prepare(onnx.load("model.onnx")).run(list(inputs.values()))'
    return f"{_backend.code}result = {call}\n" if _backend.code else ""


def _prepared(model: Any) -> Any:
    """Each model gets a path of its own, as some backends cache by path."""
    folder = tempfile.TemporaryDirectory()
    onnx.save(model, path := os.path.join(folder.name, "model.onnx"))
    run = _backend.prepared(path)
    return run and (lambda inputs, folder=folder: run(inputs))  # this keeps the file


def _easier_forms(call: NodeCall) -> Iterator[tuple[NodeCall, list[Condition]]]:
    """The call as exporters write it, with constant weights and with its defaults spelled out.

    Each form comes with the conditions in which the original call differs from it.
    """
    task, inputs, weights = call.task, list(call.sample.inputs), []
    for number, name in enumerate(task["input_names"][: len(inputs)]):
        tensor, is_list = inputs[number], task["inputs"][number][2]
        is_weight = number or task["name"] in _FROM_SIZES
        if tensor and is_weight and not (tensor.is_constant or is_list):
            inputs[number] = tensor._replace(is_constant=True)
            weights.append(name)
    unset = {k: v for k, v in task["defaults"].items() if k not in call.sample.attributes}
    computed, omitted = Condition("computed", tuple(weights)), Condition("omitted", tuple(unset))
    kept = {"variants": call.sample.variants}
    yield call.changed({**kept, "inputs": inputs}), [computed]
    yield call.changed({**kept, **unset}), [omitted]
    yield call.changed({**kept, **unset, "inputs": inputs}), [computed, omitted]


def _completed(written: bytes) -> Any:
    """A model with typed outputs, in the oldest format that holds it. Raises if it is invalid."""
    model = onnx.shape_inference.infer_shapes(written, check_type=True, strict_mode=True)
    needed = onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    model.ir_version = max(needed, _OLDEST_FORMAT)
    # The checker demands a rank for each output, which inference cannot always find.
    outputs = list(model.graph.output)
    del model.graph.output[:]
    onnx.checker.check_model(model)
    model.graph.output.extend(outputs)
    return model


def _outcome(call: NodeCall, written: bytes) -> Result:
    try:
        model, inputs = _completed(written), call.feeds()
    except Exception as error:
        return invalid(error)
    run = _prepared(model)
    return outcome_of(run(inputs) if run else None)
