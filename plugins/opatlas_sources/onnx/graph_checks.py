"""How a graph's nodes are joined: their order, and what a runtime would refuse of it."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import onnx
from msgspec import Struct

from opatlas.model import UNKNOWN_TYPE
from opatlas_sources.onnx.attributes import GRAPH
from opatlas_sources.onnx.inference import declared_type, element_name


class Layer(Struct, frozen=True):
    """One graph or function."""

    outputs: set[str]
    weights: set[str]  # the weights that a caller cannot replace
    inputs: set[str]
    outer: "Layer | None" = None  # the graph whose values it sees
    tensors: dict[str, onnx.TensorProto] = {}  # the stored ones among `weights`
    steps: list[tuple[onnx.NodeProto, int]] = []  # each node, and its place among the model's


def in_order(nodes: Sequence[onnx.NodeProto]) -> Sequence[int]:
    """Producers first. The format asks for that, but runtimes do not, and some tools neglect it."""
    producers = {value: position for position, node in enumerate(nodes) for value in node.output}
    producers.pop("", None)
    needs = [{producers[value] for value in reads(node) if value in producers} for node in nodes]
    if all(earlier < position for position, need in enumerate(needs) for earlier in need):
        return range(len(nodes))
    sorter, order = TopologicalSorter(dict(enumerate(needs))), list[int]()
    with suppress(CycleError):  # the sorter still returns the nodes before a cycle
        sorter.prepare()
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    return [*order, *sorted(set(range(len(nodes))).difference(order))]


def reads(node: onnx.NodeProto) -> Iterator[str]:
    """Yield a node's inputs, and the outer values that its subgraphs read."""
    yield from node.input
    for graph in (attribute.g for attribute in node.attribute if attribute.type == GRAPH):
        own = {value.name for value in graph.input} | {tensor.name for tensor in weights(graph)}
        own.update(*(inner.output for inner in graph.node))
        yield from (value for inner in graph.node for value in reads(inner) if value not in own)


def weights(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    return [*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)]


class Wiring:
    """Checks the nodes of one graph or function, which must be shown to it `in_order`."""

    def __init__(
        self, nodes: Sequence[onnx.NodeProto], visible: Container[str], taken: Container[str]
    ) -> None:
        """A node may read the `visible` values, and may not define a `taken` one again."""
        self._nodes, self._visible, self._taken = nodes, visible, taken
        self._computed: set[str] = set()
        self._outputs: set[str] | None = None

    def problem(self, node: onnx.NodeProto) -> str:
        outputs = [value for value in node.output if value]
        # A Constant is loaded as a weight, and one weight may replace another.
        is_weight = node.op_type == "Constant"
        taken = self._computed if is_weight else self._taken
        again = [value for value in outputs if value in taken] or _repeated(outputs)
        self._computed.update(() if is_weight else outputs)
        for value in node.input:
            if value not in self._visible:
                if self._outputs is None:
                    self._outputs = {name for other in self._nodes for name in other.output}
                cause = "depends on a cycle" if value in self._outputs else "comes from nowhere"
                return f"its input {value} {cause}"
        return f"its output {again[0]} is already defined" if again else ""


def graph_problems(graph: onnx.GraphProto, is_main: bool) -> Iterator[str]:
    """Find the faults of a graph as a whole, such as a repeated name."""
    inputs = [value.name for value in graph.input]
    stored = {tensor.name: element_name(tensor.data_type) for tensor in weights(graph)}
    names = [node.name for node in graph.node if node.name and node.op_type != "Constant"]
    yield from (f"two nodes are named {name}" for name in _repeated(names))
    yield from (f"two inputs are named {name}" for name in _repeated(inputs))
    for value in graph.input:
        kind = declared_type(value.type)
        if is_main and value.name not in stored and not value.type.WhichOneof("value"):
            yield f"the input {value.name} has no type"
        elif kind != UNKNOWN_TYPE and stored.get(value.name, kind) != kind:
            yield f"the input {value.name} is declared as {kind}, but holds {stored[value.name]}"
    defined = set(inputs).union(stored, *(node.output for node in graph.node))
    absent = (value.name for value in graph.output if value.name not in defined)
    yield from (f"no node of the graph gives its output {name}" for name in absent)


def _repeated(names: list[str]) -> list[str]:
    is_distinct = len(names) < 2 or len(set(names)) == len(names)
    return [] if is_distinct else [name for name, count in Counter(names).items() if count > 1]
