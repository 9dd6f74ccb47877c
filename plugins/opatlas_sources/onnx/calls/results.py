"""Comparing a one-node model's results with those of ONNX Runtime's CPU and of `onnx.reference`."""

from __future__ import annotations

import importlib.util
import re
import warnings
from functools import lru_cache, partial
from typing import Any, Callable

from opatlas.collect.measuring.comparing import Consumer, Reference, Subject, Wider, compare
from opatlas.collect.measuring.script_library import Condition, MakeAttempt, SampleTensor, equals
from opatlas.collect.measuring.trial_inputs import Inputs, array_code, is_float, seeded_trials

from .one_node_models import NodeCall
from .telling_settings import telling_settings
from .tensors import element_type

# The specification allows these operators several results.
_UNSPECIFIED = re.compile(r"Random|Bernoulli|Multinomial|Dropout|TreeEnsembleClassifier")
_UNSPECIFIED_IN_INTEGERS = re.compile(r"Mean|Reduce(L2|Log)|Resize|Upsample|Shrink|Erf|Gemm")
_DISPUTED = "RoiAlign", equals("mode", "max")
_CPU = "ONNX Runtime's CPU"
_HAS_ONNX = bool(importlib.util.find_spec("onnx"))
_ROUNDING = re.compile(r"(?<!De)Quantize|^Q[A-Z]|^Pow$")  # these may round a float either way
_USUAL_TYPES = {"float32", "float16", "int64", "bool"}
_INDICES = {"int32", "int64"}
_SCRIPT = """\
import numpy as np
import onnx
from onnx import helper, numpy_helper

inputs = {{{inputs}}}
constants = {{{constants}}}
nodes = [{nodes}]
graph = helper.make_graph(
    nodes,
    "repeat",
    [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
     for name, x in inputs.items()],
    [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output],
    [numpy_helper.from_array(x, name) for name, x in constants.items()],
)
opsets = [helper.make_opsetid(*pair) for pair in {opsets}]
model = helper.make_model(graph, opset_imports=opsets, ir_version={ir_version})
model = onnx.shape_inference.infer_shapes(model)
del model.graph.value_info[:]  # it repeats the outputs
onnx.save(model, "model.onnx")

"""


def compare_results(call: NodeCall, consumer: Consumer, attempt: MakeAttempt) -> None:
    """Compare a call that ran. In the usual types, other settings are compared too.

    The consumer's `run` takes a model, and gives a function from inputs by name to results.
    """
    name, types = call.task["name"], [element_type(kind) for kind in call.types.values()]
    is_integral = bool(types) and "int" in types[0]
    if _UNSPECIFIED.search(name) or (is_integral and _UNSPECIFIED_IN_INTEGERS.search(name)):
        return
    if name.endswith(("Window", "WeightMatrix")) and "int" in types[-1]:  # it truncates 0.99999
        return
    calls: dict[tuple[Condition, ...], NodeCall] = {(): call}
    if _USUAL_TYPES.issuperset(types):
        calls.update(telling_settings(call))  # a later one replaces one with equal conditions
    for conditions, each in calls.items():
        if (name, *conditions) != _DISPUTED:
            this = partial(attempt, types=call.types, conditions=conditions)
            _compare(each, consumer, this, is_changed=bool(conditions))


def _compare(call: NodeCall, consumer: Consumer, attempt: MakeAttempt, is_changed: bool) -> None:
    inputs = {n: x._replace(type=element_type(kind)) for n, (x, kind) in call.inputs().items()}
    types = [*map(element_type, call.types.values()), *(x.type for x in inputs.values())]
    name, prepare = call.task["name"], lru_cache(maxsize=None)(consumer.run)
    subject = Subject(
        partial(_run, prepare, call, wider={}),
        [
            Reference(_CPU, partial(_run, _on_cpu, call), is_measured=consumer.is_reference),
            Reference("onnx.reference", partial(_run, _by_reference, call), is_trusted=False),
        ],
        partial(_script, call, consumer.code),
        consumer.with_narrowed(types),
        slack=1 if _ROUNDING.search(name) and any(map(is_float, types)) else 0,
        needs_all=is_changed and _HAS_ONNX,
        operator=name,
    )
    is_small = name in ("BitShift", "Pow") and "int" in types[0]
    compare(attempt, subject, seeded_trials(inputs, _data_names(call), types, is_small))


def _data_names(call: NodeCall) -> list[str]:
    """The inputs that the sample fills with ones, apart from indices, lengths and scales."""
    names = []
    for name, (tensor, kind) in call.inputs().items():
        formals = call.task["inputs"]
        formal = formals[min(int(name[1:]), len(formals) - 1)][0] if name != "outer" else kind
        is_index = _INDICES.issuperset(call.task["constraints"].get(formal, [formal]))
        is_ones = tensor.values == (1,) and len(tensor.elements()) > 1
        if is_ones and not is_index and "string" not in kind:
            names.append(name)
    return names


def _with_inputs(call: NodeCall, inputs: Inputs, wider: Wider) -> NodeCall:
    def widened(kind: str) -> str:
        return kind.replace(element_type(kind), wider.get(element_type(kind), element_type(kind)))

    def filled(tensor: SampleTensor | None, name: str) -> SampleTensor | None:
        return tensor._replace(values=inputs[name].values) if tensor and name in inputs else tensor

    changed = call.changed(
        {
            "inputs": [filled(x, f"x{number}") for number, x in enumerate(call.sample.inputs)],
            "captured": filled(call.sample.captured, "outer"),
        }
    )
    return changed._replace(types={name: widened(kind) for name, kind in call.types.items()})


def _run(prepare: Callable[[bytes], Any], call: NodeCall, inputs: Inputs, wider: Wider) -> Any:
    if wider and wider.keys().isdisjoint(map(element_type, call.types.values())):
        raise TypeError("its types are fixed")
    call = _with_inputs(call, inputs, wider)
    return prepare(call.model())(call.feeds())


@lru_cache(maxsize=32)
def _on_cpu(model: bytes) -> Any:
    from .providers import CPU

    return partial(CPU.open(model).run, None)


@lru_cache(maxsize=32)
def _by_reference(model: bytes) -> Any:
    from onnx.reference import ReferenceEvaluator

    warnings.simplefilter("ignore")
    return partial(ReferenceEvaluator(model).run, None)


def _script(call: NodeCall, code: str, inputs: Inputs) -> str:
    attributes = call.nodes()[-1][-1]
    has_container = any("(" in kind for _, kind in call.inputs().values())
    if not code or has_container or any(isinstance(value, bytes) for value in attributes.values()):
        return ""

    def listed(names: Any) -> str:
        lines = [f"\n    {name!r}: {array_code(inputs[name])}," for name in names]
        return "".join(lines) + ("\n" if lines else "")

    model = _SCRIPT.format(
        inputs=listed(call.fed()),
        constants=listed(name for name in inputs if name not in call.fed()),
        nodes=", ".join(_node_code(*node) for node in call.nodes()),
        opsets=list(call.opsets().items()),
        ir_version=call.task["ir_version"],
    )
    return model + code


def _node_code(name: str, domain: str, inputs: Any, outputs: Any, attributes: Any) -> str:
    settings = {"domain": domain, **attributes} if domain else attributes
    words = [*map(repr, (name, inputs, outputs)), *(f"{k}={v!r}" for k, v in settings.items())]
    return f"helper.make_node({', '.join(words)})"
