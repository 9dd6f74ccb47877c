"""Runs one-node models on an execution provider. See `opatlas.collect.Measurement`."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from functools import partial
from typing import Any

import onnxruntime

from opatlas.collect.measuring.comparing import Consumer
from opatlas.collect.measuring.script_library import (
    Condition,
    MakeAttempt,
    Refusal,
    Result,
    SampleTensor,
    invalid,
    says_unsupported,
)

from . import wire_format
from .edge_cases import ALONE, SURROUNDED, EdgeCase, edge_cases, other_modes
from .one_node_models import MOST_COMBINATIONS, NodeCall, calls
from .providers import CPU, Provider, find_provider
from .results import compare_results
from .tensors import feed

_RUNS = ("ran", "fallback")
_USUAL_TYPES = {"float32", "float16", "int64", "int32", "uint8", "bool"}
_FALLBACK_REFUSED = "fallback to CPU EP has been explicitly disabled"
_NO_KERNEL = re.compile(r"NOT_IMPLEMENTED|Failed to find kernel|MLDataType")
# These errors arise when results are converted for Python, so the model itself has run.
_NOT_FOR_PYTHON = re.compile(
    r"No corresponding Numpy type|Unsupported type|to_py|Invalid data type"
)
# The parts of an error to drop: prefixes before the cause, and names that vary between sessions.
_NOISE = re.compile(
    r"^.*(?:Status Message:|Exception during \w+:|Loading Network for graph \S+)"
    r"|\[ONNXRuntimeError\] : \d+ : \w+ :| node with name ''|(?<=[A-Za-z])(?:_\d+)+\b"
    r"|FrontEnd API failed with \w+:|Errors during ONNX translation:"
    r"|While validating ONNX node \S+ \S+"
    r"|(?:Exception from|Check '[^']*' failed at) \S+:\d+:"
    r"|\S+\.(?:cc|h|cu):\d+ [^(]*::[^ (]*\([^()]*\)(?: const)?(?: \[with [^]]*\])?"
)

_provider = CPU
_proof: Any = None
_have_run: set[tuple[bytes, str]] = set()  # remembered because compiling a model is slow


def start(device: str, options: dict[str, str]) -> dict[str, object]:
    global _provider, _proof
    onnxruntime.set_default_logger_severity(4)
    if hasattr(onnxruntime, "disable_telemetry_events"):  # on Windows, the variable is not enough
        onnxruntime.disable_telemetry_events()
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # as nvidia-smi numbers the GPUs
    _provider = find_provider(device, options)
    try:
        _proof, is_proven = _simplest_session()
        healthy()
    except Exception as error:
        sys.exit(
            f"the provider does not start on this machine ({_words(error)}). Check that the "
            "device, its driver and its libraries are there, and whether it needs --option."
        )
    return {"device": _provider.name, "hardware": _provider.hardware(), "is_proven": is_proven}


def healthy() -> bool:
    """Check that the device still works. After a GPU fault, every later call fails."""
    if _is_accelerator():
        _proof.run(None, {"x": feed(SampleTensor((2, 2)), "float32", onnxruntime)})
    return True


def _is_accelerator() -> bool:
    return _provider.name != "CPU"


def _simplest_session() -> tuple[Any, bool]:
    """A session that is known to be good, and whether the provider takes its node."""
    inputs = [wire_format.value_info("x", "float32", (2, 2))]
    for name, count in (("Add", 2), ("Softmax", 1), ("MatMul", 2), ("Relu", 1)):
        node = wire_format.node(name, "", ["x"] * count, ["y"], {})
        graph = wire_format.graph([node], inputs, [wire_format.value_info("y")])
        model = wire_format.model(graph, {"": 13}, 7)
        with contextlib.suppress(Exception):
            return _provider.open(model), True
    return _provider.open(model, may_fall_back=True), False


def measure(task: dict[str, Any], attempt: MakeAttempt) -> None:
    """Measure the first opset in full. Measure a later one only if a few probe calls differ."""
    attempt = partial(attempt, operator=task["operator"])
    first, *later = task["opsets"]
    outcomes = _measure_opset(calls(task, first), partial(attempt, version=first))
    if _is_accelerator() and not later and task["last_opset"] > first and "ran" in outcomes:
        # A provider may decline the newest opsets, although the operator has not changed.
        call = calls(task, task["last_opset"])[outcomes.index("ran")]
        if attempt(partial(_outcome, call, _provider), operator="")["outcome"] != "ran":
            later = range(first + 1, task["last_opset"] + 1)
    for opset in later:
        found = calls(task, opset)
        checks = [n for n, call in enumerate(found) if _is_accelerator() or not call.has_kernel()]
        if _is_accelerator():  # compiling is slow, so repeat only one call that ran
            ran = [number for number in checks if outcomes[number] == "ran"]
            checks = sorted(set(checks) - set(ran[1:]))
        tried = (
            attempt(partial(_outcome, found[n], _provider), version=opset, operator="")
            for n in checks
        )
        if any(result["outcome"] != outcomes[n] for n, result in zip(checks, tried)):
            outcomes = _measure_opset(found, partial(attempt, version=opset))


def _measure_opset(found: list[NodeCall], attempt: MakeAttempt) -> list[str]:
    proven = set()
    has_neighbours, declined = _declined_edge_cases(found, attempt)

    def try_call(
        call: NodeCall, *common: Condition, variant: tuple[Condition, ...] = (), **fields: Any
    ) -> Any:
        fields.update(sample=call.sample_name(variant), conditions=(*common, *variant))
        this = partial(attempt, types=call.types, **fields)
        result = this(partial(_outcome, call, _provider))
        if result["outcome"] in _RUNS or (
            _is_accelerator()
            and variant not in proven
            and this(partial(_outcome, call, CPU), device="CPU")["outcome"] == "ran"
        ):
            proven.add(variant)
        return result

    def try_with_variants(call: NodeCall, *place: Condition) -> str:
        names, defaults = call.shape_names(), call.defaults()
        constant = [Condition("constant", names)] if names else []
        conditions = [*place, *constant, *defaults]
        is_default = ALONE in place or (defaults and not place)
        result = try_call(call, *conditions, defaults=conditions if is_default else None)
        outcome = str(result["outcome"])
        if outcome == "ran" and call.task["compares"]:
            compare_results(call, _consumer(), attempt)
        is_misread = "ShapeInferenceError" in result["message"]  # inference needs constant inputs
        if names and outcome != "ran" and (is_misread or _is_accelerator()):
            try_call(call._replace(computes_shapes=True), *place, Condition("computed", names))
        for edge_case in declined if outcome == "ran" else ():
            try_call(
                edge_case.change(call),
                *place,
                variant=edge_case.conditions,
                unusual=edge_case.is_unusual,
            )
        for variant, other in call.variants().items() if outcome in _RUNS or defaults else ():
            try_call(other, *place, variant=variant)
        return outcome

    outcomes = [
        try_with_variants(call, ALONE) if has_neighbours else try_with_variants(call)
        for call in found
    ]
    for call, outcome in zip(found, outcomes):
        is_affordable = len(found) <= MOST_COMBINATIONS or {*call.types.values()} <= _USUAL_TYPES
        if has_neighbours and (outcome == "fallback" or (outcome != "ran" and is_affordable)):
            try_with_variants(call._replace(has_neighbours=True), SURROUNDED)
    return outcomes


def _consumer() -> Consumer:
    def prepare(model: bytes) -> Any:
        return partial(_provider.open(model).run, None)

    return Consumer(prepare, _provider.code(), {}, _provider.name)


def _declined_edge_cases(
    found: list[NodeCall], attempt: MakeAttempt
) -> tuple[bool, list[EdgeCase]]:
    """Find whether the provider needs neighbouring nodes, and which edge cases it declines.

    Compiling is slow, so only one combination of types is tried.
    """

    def outcome(call: NodeCall) -> object:
        return attempt(partial(_outcome, call, _provider), operator="")["outcome"]

    if not (_is_accelerator() or any(call.task["choices"] for call in found[:1])):
        return False, []
    usual = {"float32", "int64"}, _USUAL_TYPES
    plain = (c for kinds in usual for c in found if c.inputs() and {*c.types.values()} <= kinds)
    if not (call := next(plain, None)):
        return False, []
    if (alone := outcome(call)) == "fallback":
        call = call._replace(has_neighbours=True)
    if (outcome(call) if call.has_neighbours else alone) != "ran":
        return False, []
    declined: list[EdgeCase] = []
    settled = set()
    for edge_case in edge_cases(call) if _is_accelerator() else other_modes(call):
        other = edge_case.change(call)
        if edge_case.conditions in settled or other.model() == call.model():
            continue
        control = attempt(partial(_outcome, other, CPU), operator="")
        is_mode = edge_case.conditions[0].kind == "equals"
        if control["outcome"] != "ran" and not (is_mode and says_unsupported(control["message"])):
            continue  # the change may have made the sample invalid
        settled.add(edge_case.conditions)
        is_control = _provider == CPU
        result = control["outcome"] if is_control else outcome(other)
        may_be_lone = result == "fallback" and not call.has_neighbours
        if may_be_lone and outcome(other._replace(has_neighbours=True)) == "ran":
            declined += edge_case.by_place()
        elif result != "ran":
            declined.append(edge_case)
    return call.has_neighbours, declined


def _outcome(call: NodeCall, provider: Provider) -> Result:
    try:
        return _try(call, provider, optimize=False)
    except Exception as error:
        # Some function bodies are valid only once the optimizer has folded their constants.
        if provider.name == "CPU" and not _NO_KERNEL.search(str(error)):
            with contextlib.suppress(Exception):
                return _try(call, provider, optimize=True)
        has_subgraph = any(
            isinstance(v, wire_format.GraphProto) for v in call.sample.attributes.values()
        )
        if (has_subgraph or call.has_neighbours) and "Identity" in str(error):
            return invalid(error)
        if call.task["is_guessed"] and f"implementation for {call.task['name']}(" in str(error):
            refused = {"outcome": "refused", "message": _words(error), "stage": "load"}
            return {**refused, "is_valid": True}
        raise Refusal(_words(error), getattr(error, "stage", "load")) from None


def _try(call: NodeCall, provider: Provider, optimize: bool) -> Result:
    model, outcome = call.model(), "ran"
    if (model, provider.name) in _have_run:
        return {"outcome": outcome}
    try:
        session = provider.open(model, optimize)
    except Exception as error:
        if _FALLBACK_REFUSED not in str(error):
            raise
        session, outcome = provider.open(model, may_fall_back=True), "fallback"
    try:
        feeds = call.feeds(onnxruntime)
    except Exception as error:
        return invalid(error)
    try:
        session.run(None, feeds)
    except Exception as error:
        in_node = "while running" in str(error)
        has_container = any("(" in kind for _, kind in call.fed().values())  # a map or a sequence
        if has_container and not in_node:
            return invalid(f"Python cannot feed it: {error}")
        if in_node or "[ONNXRuntimeError]" in str(error) or not _NOT_FOR_PYTHON.search(str(error)):
            raise Refusal(str(error), "run") from None
    if outcome == "ran" and provider.name != "CPU":
        _have_run.add((model, provider.name))
    return {"outcome": outcome}


def _words(error: Exception) -> str:
    return " ".join(_NOISE.sub("", " ".join(str(error).split())).split()) or str(error)
