"""The nodes that ONNX Runtime removes because they change nothing.

The rules are those of `GenerateRewriteRules` in its optimizer, and of its `TransposeOptimizer`.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy
import onnx

from opatlas.model import Call
from opatlas_sources.onnx.convert import DEFAULT_DOMAIN
from opatlas_sources.onnx.graph_checks import Layer, reads
from opatlas_sources.onnx.shapes import Shapes

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
_NEUTRAL_TYPES = {"float16", "float32", "float64", "int32", "int64"}
_WHOLE_SLICE = {"starts": 0, "ends": 2**63 - 1, "steps": 1}


class NoOps:
    """Judges the nodes of one graph, which must be shown to it in order."""

    def __init__(self, layer: Layer, shapes: Shapes) -> None:
        self._outputs, self._stored, self._shapes = layer.outputs, layer.tensors, shapes
        self._producers = {value: step for step, _ in layer.steps for value in step.output if value}
        self._readers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        for step, _ in layer.steps:
            for value in reads(step):
                self._readers[value].append(step)
        self._computed: set[str] = set()  # the outputs of the nodes that are kept
        self._from_node: set[str] = set()  # those outputs, also after a removed node passes them on

    def judge(self, step: onnx.NodeProto, call: Call, constant: list[bool]) -> bool:
        """Whether it is removed. `constant` tells for each input whether its value is fixed."""
        is_standard = call.domain == DEFAULT_DOMAIN and bool(step.input and step.output)
        is_removed = is_standard and self._is_removed(step, call, constant)
        stays = not (is_removed or all(constant))
        if stays:
            self._computed.update(step.output)
        if stays or not self._from_node.isdisjoint(step.input):
            self._from_node.update(step.output)
        return is_removed

    def _is_removed(self, step: onnx.NodeProto, call: Call, constant: list[bool]) -> bool:
        name, source, result = call.name, step.input[0], step.output[0]
        if any(v and (self._readers[v] or v in self._outputs) for v in step.output[1:]):
            return False
        if result in self._outputs:
            # The node before it can give the graph's output, if nothing else reads its result.
            is_alone = source in self._computed and bool(self._only_reader(source))
            return name == "Identity" and is_alone
        if name in ("Identity", "Dropout") or (name == "Cast" and call.inputs == call.outputs):
            return True
        if name == "Transpose":
            return self._cancels(step)
        reader = self._only_reader(result)
        if name == "Relu" and reader and reader.op_type == "Clip":
            return all(self._numbers(least) is not None for least in reader.input[1:2] if least)
        if name == "Not" and reader and reader.op_type == "Where":
            return bool(reader.input[0] == result)
        # A node with several inputs is removed only if exactly one comes from another node.
        data = [value for value, fixed in zip(step.input, constant, strict=True) if not fixed]
        if len(data) != 1 or not (data[0] in self._from_node or len(step.input) == 1):
            return False
        if name == "Cast":
            return {each.op_type for each in self._readers[result]} == {"Shape"}
        if name in _NEUTRAL:
            return not _NEUTRAL_TYPES.isdisjoint(call.inputs) and self._is_neutral(step, data[0])
        if name == "Slice":
            return data == [source] and self._takes_all(step)
        return name == "Expand" and data == [source] and self._keeps_shape(step)

    def _only_reader(self, value: str) -> onnx.NodeProto | None:
        readers = self._readers[value]
        return readers[0] if len(readers) == 1 and value not in self._outputs else None

    def _is_neutral(self, step: onnx.NodeProto, data: str) -> bool:
        if step.input[0] != data and step.op_type in ("Sub", "Div"):
            return False
        other = self._numbers(step.input[-1] if step.input[0] == data else step.input[0])
        if other is None or data not in self._shapes or other.ndim > len(self._shapes[data]):
            return False
        return bool(other.ravel().tolist() == [_NEUTRAL[step.op_type]])

    def _takes_all(self, step: onnx.NodeProto) -> bool:
        given: dict[str, Any] = {item.name: numpy.array(item.ints) for item in step.attribute}
        inputs = zip(("starts", "ends", "axes", "steps"), step.input[1:], strict=False)
        given |= {name: self._numbers(value) for name, value in inputs if value}
        return all(
            numpy.all(given.get(name, whole) == whole) for name, whole in _WHOLE_SLICE.items()
        )

    def _keeps_shape(self, step: onnx.NodeProto) -> bool:
        shape, target = self._shapes.get(step.input[0], ()), self._numbers(step.input[-1])
        if target is None or not 0 < target.size <= len(shape):
            return False
        sizes = zip(target.flat, shape[-target.size :], strict=True)
        return all(new in (1, old) for new, old in sizes)

    def _cancels(self, step: onnx.NodeProto) -> bool:
        """Whether a Transpose changes nothing, or is undone by the Transpose next to it."""
        order, source = _permutation(step), step.input[0]
        before = self._producers.get(source) if self._only_reader(source) else None
        neighbours = map(_permutation, (before, self._only_reader(step.output[0])))
        is_undone = numpy.argsort(order).tolist() in neighbours
        return bool(order) and (order == sorted(order) or is_undone)

    def _numbers(self, value: str, depth: int = 8) -> Any:
        """A constant as an array, where that takes no arithmetic. Otherwise None."""
        step = self._producers.get(value, onnx.NodeProto())
        with suppress(ValueError, TypeError, LookupError, AttributeError):  # its data is not known
            given: Any = self._stored.get(value)
            if step.op_type == "Constant":
                given = onnx.helper.get_attribute_value(step.attribute[0])
            if isinstance(given, onnx.TensorProto):
                is_outside = onnx.external_data_helper.uses_external_data(given)
                return None if is_outside else onnx.numpy_helper.to_array(given)
            if isinstance(given, int | float | list):
                return numpy.array(given)
            if step.op_type == "Shape" and not step.attribute:
                return numpy.array(self._shapes[step.input[0]], "int64")
            if depth and step.op_type in ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze"):
                return self._numbers(step.input[0], depth - 1).reshape(self._shapes[value])
        return None


def _permutation(step: onnx.NodeProto | None) -> list[int]:
    if step and step.op_type == "Transpose" and step.attribute:
        return list(step.attribute[0].ints)
    return []
