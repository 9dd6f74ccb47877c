"""The nodes that an optimizer drops before any kernel is looked up."""

from itertools import compress

import onnx

from opatlas.catalog.support import Node, Support, Use, schema_at
from opatlas.model import Condition, replace
from opatlas_sources.onnx.graph_checks import Layer
from opatlas_sources.onnx.no_ops import NoOps
from opatlas_sources.onnx.shapes import Shapes

# Random results must not be fixed, and a DequantizeLinear is kept for a device to fuse.
_NEVER_FOLDED = (
    *("Bernoulli", "DequantizeLinear", "Dropout", "If", "Loop", "Multinomial", "RandomNormal"),
    *("RandomNormalLike", "RandomUniform", "RandomUniformLike", "Scan", "SequenceMap"),
)
_SHAPED_BY_DATA = ("Compress", "If", "Loop", "NonMaxSuppression", "NonZero", "Unique")


class Folder:
    def __init__(self, layer: Layer, shapes: Shapes, support: Support) -> None:
        self._layer, self._shapes, self._support = layer, shapes, support
        self._no_ops = NoOps(layer, shapes)
        self._has_backend = any(build.is_backend for build in support.catalog.inspected)
        # A backend works out every shape of a model whose inputs have fixed shapes.
        self._knows_shapes = (
            self._has_backend
            and all(None not in shapes.get(name, [None]) for name in layer.inputs)
            and not any(step.op_type in _SHAPED_BY_DATA for step, _ in layer.steps)
        )

    def mark(self, nodes: list[Node]) -> None:
        """Sets `spare`, `constants` and `traits`. Outer layers go first: they fold into weights."""
        for step, place in self._layer.steps:
            node = nodes[place]
            constant = [self._is_constant(value) for value in step.input]
            is_idle = self._no_ops.judge(step, node.use.call, constant)
            is_folded = self._is_folded(step, node.use, all(constant), is_idle)
            if is_folded:
                self._layer.weights.update(step.output)
            use = self._with_values(step, node.use, constant)
            is_result = step.op_type == "Constant" and not self._layer.outputs.isdisjoint(
                step.output
            )
            nodes[place] = replace(node, use=use, spare=(is_idle or is_folded) and not is_result)

    def _is_constant(self, value: str) -> bool:
        layer: Layer | None = self._layer
        while layer and value not in layer.weights and value not in layer.inputs:
            layer = layer.outer
        return not value or bool(layer and value in layer.weights)

    def _is_folded(self, step: onnx.NodeProto, use: Use, is_constant: bool, is_idle: bool) -> bool:
        """The optimizer computes a constant with the CPU's kernel, whichever device is used."""
        name = use.call.name
        if name == "Constant" or (is_constant and is_idle):
            return True
        if name in ("Shape", "Size") and self._knows_shapes:
            return True
        if name == "Shape" and step.input and None not in self._shapes.get(step.input[0], [None]):
            return True
        if not is_constant or name in _NEVER_FOLDED or any("(" in k for k in use.call.outputs):
            return False
        verdict = self._support.judge(use, "CPU")
        return verdict.status == "native" or (self._has_backend and verdict.status == "unknown")

    def _with_values(self, step: onnx.NodeProto, use: Use, constant: list[bool]) -> Use:
        """Add the node's constant inputs and shapes, since a measured result may depend on them."""
        operator = self._support.operators.get((use.call.domain, use.call.name))
        schema = schema_at(operator, use.version) if operator and operator.observations else None
        if not schema:
            return use
        names = [formal.name for formal in schema.inputs]
        constants = compress(names, [*constant, *[True] * len(names)])
        computed = (value for value, holds in zip(step.input, constant, strict=True) if not holds)
        shapes = [self._shapes.get(value, (None,)) for value in (*computed, *step.output)]
        traits = [Condition("named", (name,)) for name in names if name in step.input]
        if () in shapes:
            traits.append(Condition("scalar"))
        if any(0 in shape for shape in shapes):
            traits.append(Condition("empty"))
        return replace(use, constants=tuple(constants), traits=tuple(traits))
