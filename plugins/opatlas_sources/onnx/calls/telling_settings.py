"""Settings that often show a wrong result. They are used only to compare results."""

from __future__ import annotations

from typing import Any, Iterator

from opatlas.collect.measuring.script_library import Condition, data, equals, table
from opatlas.collect.measuring.trial_inputs import LONG

from .one_node_models import NodeCall
from .sample import IMAGE, MATRIX, Changes, given, weight

_REPEATED = Condition("other", value="repeated indices")
_NEGATIVE = Condition("other", value="negative indices")
_MANY = Condition("other", value="thousands of values")
_WINDOWS: list[Changes] = [{"pads": [1, 0, 1, 0]}, {"strides": [2, 2]}]
_CEILING = {"ceil_mode": 1, "kernel_shape": [3, 3], "strides": [2, 2]}
_SCALES = [IMAGE, given([0, 0, 0, 0, 1, 1, 1, 1]), given([1, 1, 0.75, 1.5])]

# The key "when" gives the condition for a change of inputs.
_SETTINGS: dict[str, list[Changes]] = table(
    {
        "Max Min Sum Mean": [{"inputs": [MATRIX], "when": Condition("single")}],
        "Conv ConvTranspose": [*_WINDOWS, {"group": 2, "inputs": [IMAGE, weight(2, 1, 3, 3)]}],
        "MaxPool LpPool": [*_WINDOWS, _CEILING, {"dilations": [2, 2]}],
        "AveragePool": [*_WINDOWS, _CEILING, {"count_include_pad": 1, "pads": [1, 0, 1, 0]}],
        "Gemm": [{"transB": 1, "inputs": [MATRIX, weight(3, 4), weight(3)]}],
        "DepthToSpace": [{"mode": "CRD", "inputs": [(1, 8, 1, 2)]}],
        "Mod": [{"fmod": 1}],
        "Gather": [{"inputs": [MATRIX, data([-1, 0, -1])], "when": _NEGATIVE}],
        "ScatterElements": [
            {"reduction": name, "inputs": [MATRIX, data([1], 2, 4), MATRIX], "when": _REPEATED}
            for name in ("add", "max")
        ],
        "ScatterND": [
            {"reduction": name, "inputs": [MATRIX, data([1], 2, 1), MATRIX], "when": _REPEATED}
            for name in ("add", "max")
        ],
        "GridSample": [{"inputs": [IMAGE, data([-0.9, 0.3, 0.6, 1.2, -0.2], 1, 2, 2, 2)]}],
        "Resize": [{"inputs": _SCALES, "mode": "linear"}],
    }
)
_REDUCING = ("ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare", "Softmax")


def telling_settings(call: NodeCall) -> Iterator[tuple[tuple[Condition, ...], NodeCall]]:
    """Each changed call with its conditions. The references reject those that are not valid."""
    task = call.task
    yield from call.variants().items()
    singles = [{name: value} for name, value in (*task["choices"], *task["other_values"])]
    for changes in (*singles, *_SETTINGS.get(task["name"], ())):
        settings: dict[str, Any] = dict(changes)
        conditions = [settings.pop("when")] if "when" in settings else []
        attributes = {name: value for name, value in settings.items() if name != "inputs"}
        is_new = any(call.sample.attributes.get(k) != v for k, v in settings.items())
        if is_new and set(attributes) <= set(task["attributes"]):
            conditions += [
                Condition("given", (name,)) if isinstance(value, list) else equals(name, value)
                for name, value in attributes.items()
            ]
            yield tuple(conditions), call.changed(settings)
    if task["name"] in _REDUCING and "float16" in call.types.values():
        yield (_MANY,), call.changed({"inputs": [(2, LONG), *call.sample.inputs[1:]]})
