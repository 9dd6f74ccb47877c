"""Runs one-node models on an execution provider. See `opatlas.collect.Measurement`."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
import sys
from functools import lru_cache, partial
from typing import Any

import onnxruntime

from opatlas.collect.measuring.script_library import (
    Condition,
    MakeAttempt,
    Refusal,
    Result,
    SampleTensor,
    invalid,
)

from . import wire_format
from .edge_cases import ALONE, SURROUNDED, EdgeCase, edge_cases
from .one_node_models import MOST_COMBINATIONS, NodeCall, calls
from .tensors import feed

_CPU = "CPUExecutionProvider"
_RUNS = ("ran", "fallback")
_USUAL_TYPES = {"float32", "float16", "int64", "int32", "uint8", "bool"}
_NVIDIA = ("CUDA", "Tensorrt", "NvTensorRTRTX")
_OTHER_NAMES = {"directml": "dml", "onednn": "dnnl", "trt": "tensorrt", "gpu": "cuda"}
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

_provider = _CPU
_have_run: set[tuple[bytes, str]] = set()  # remembered because compiling a model is slow


def start(device: str) -> dict[str, str]:
    global _provider
    onnxruntime.set_default_logger_severity(4)
    if hasattr(onnxruntime, "disable_telemetry_events"):
        onnxruntime.disable_telemetry_events()
    names = [name[: -len("ExecutionProvider")] for name in onnxruntime.get_available_providers()]
    names = [name for name in names if name != "Azure"]  # Azure calls a remote service
    asked = re.sub(r"(executionprovider)?(:0)?$", "", device.lower())
    name = next((n for n in names if n.lower() == _OTHER_NAMES.get(asked, asked)), "")
    if not name:
        sys.exit(
            f"this build has no such provider. Choose from {', '.join(names)}, or name an "
            "interpreter that has another wheel with --python."
        )
    _provider = f"{name}ExecutionProvider"
    try:
        healthy()
    except Exception as error:
        sys.exit(
            f"the provider does not start on this machine ({_words(error)}). "
            "Check that the device, its driver and its libraries are there."
        )
    return {"device": name, "hardware": _nvidia_gpu() if name in _NVIDIA else ""}


def _nvidia_gpu() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    return subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0].strip()


def healthy() -> bool:
    """Check that the device still works. After a GPU fault, every later call fails."""
    if _provider != _CPU:
        _simplest_session().run(None, {"x": feed(SampleTensor((2, 2)), "float32", onnxruntime)})
    return True


@lru_cache(maxsize=1)
def _simplest_session() -> Any:
    inputs, outputs = (
        [wire_format.value_info("x", "float32", (2, 2))],
        [wire_format.value_info("y")],
    )
    graph = wire_format.graph([wire_format.node("Add", "", ["x", "x"], ["y"], {})], inputs, outputs)
    return _open(wire_format.model(graph, {"": 13}, 7), [_provider, _CPU])


def measure(task: dict[str, Any], attempt: MakeAttempt) -> None:
    """Measure the first opset, and each later one in which a few calls behave differently."""
    attempt = partial(attempt, operator=task["operator"])
    first, *later = task["opsets"]
    outcomes = _measure_opset(calls(task, first), partial(attempt, version=first))
    for opset in later:
        found = calls(task, opset)
        checks = [n for n, call in enumerate(found) if not call.has_kernel()]
        if _provider != _CPU:  # compiling is slow, so repeat only one call that ran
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
    has_neighbours, declined = (
        _declined_edge_cases(found, attempt) if _provider != _CPU else (False, [])
    )

    def try_call(
        call: NodeCall, *common: Condition, variant: tuple[Condition, ...] = (), **fields: Any
    ) -> Any:
        words = (word for kind, names, value in variant for word in (kind, *names, value) if word)
        sample = " ".join((str(call.task["since"]), *words))
        this = partial(
            attempt, types=call.types, sample=sample, conditions=(*common, *variant), **fields
        )
        result = this(partial(_outcome, call, _provider))
        if result["outcome"] in _RUNS or (
            _provider != _CPU
            and variant not in proven
            and this(partial(_outcome, call, _CPU), device="CPU")["outcome"] == "ran"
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
        is_misread = "ShapeInferenceError" in result["message"]  # inference needs constant inputs
        if names and outcome != "ran" and (is_misread or _provider != _CPU):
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


def _declined_edge_cases(
    found: list[NodeCall], attempt: MakeAttempt
) -> tuple[bool, list[EdgeCase]]:
    """Find whether the provider needs neighbouring nodes, and which edge cases it declines.

    Compiling is slow, so only one combination of types is tried.
    """

    def outcome(call: NodeCall, provider: str = _provider) -> object:
        return attempt(partial(_outcome, call, provider), operator="")["outcome"]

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
    for edge_case in edge_cases(call):
        other = edge_case.change(call)
        if edge_case.conditions in settled or other.model() == call.model():
            continue
        if outcome(other, _CPU) != "ran":
            continue
        settled.add(edge_case.conditions)
        result = outcome(other)
        may_be_lone = result == "fallback" and not call.has_neighbours
        if may_be_lone and outcome(other._replace(has_neighbours=True)) == "ran":
            declined += edge_case.by_place()
        elif result != "ran":
            declined.append(edge_case)
    return call.has_neighbours, declined


def _outcome(call: NodeCall, provider: str) -> Result:
    try:
        return _try(call, provider, optimize=False)
    except Exception as error:
        # Some function bodies are valid only once the optimizer has folded their constants.
        if provider == _CPU and not _NO_KERNEL.search(str(error)):
            with contextlib.suppress(Exception):
                return _try(call, provider, optimize=True)
        has_subgraph = any(
            isinstance(v, wire_format.GraphProto) for v in call.sample.attributes.values()
        )
        if (has_subgraph or call.has_neighbours) and "Identity" in str(error):
            return invalid(error)
        raise Refusal(
            _words(error), error.stage if isinstance(error, Refusal) else "load"
        ) from None


def _try(call: NodeCall, provider: str, optimize: bool) -> Result:
    model, outcome = call.model(), "ran"
    if (model, provider) in _have_run:
        return {"outcome": outcome}
    try:
        session = _open(model, [provider], optimize)
    except Exception as error:
        if _FALLBACK_REFUSED not in str(error):
            raise
        session, outcome = _open(model, [provider, _CPU]), "fallback"
    try:
        feeds = {name: feed(*typed, onnxruntime) for name, typed in call.fed().items()}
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
    if outcome == "ran" and provider != _CPU:
        _have_run.add((model, provider))
    return {"outcome": outcome}


def _open(model: bytes, providers: list[str], optimize: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    if not optimize:  # the optimizer could fold the node away, and no kernel would run
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if _CPU not in providers:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    session.disable_fallback()
    if providers[0] not in session.get_providers():  # a provider that fails is silently dropped
        raise RuntimeError(f"{providers[0]} could not be used")
    return session


def _words(error: Exception) -> str:
    return " ".join(_NOISE.sub("", " ".join(str(error).split())).split()) or str(error)
