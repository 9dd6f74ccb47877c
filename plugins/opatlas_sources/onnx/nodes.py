"""A graph's nodes as they are stored: their order and their attributes."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import onnx

GRAPH, _TENSOR = onnx.AttributeProto.GRAPH, onnx.AttributeProto.TENSOR


def attributes_key(node: onnx.NodeProto) -> tuple[object, ...]:
    return tuple(
        (item.name, item.t.data_type) if item.type == _TENSOR else item.SerializeToString()
        for item in node.attribute
    )


def with_attributes(
    node: onnx.NodeProto, given: Mapping[str, onnx.AttributeProto]
) -> onnx.NodeProto:
    """A function's node, with its references to the caller's attributes filled in."""
    if not any(attribute.ref_attr_name for attribute in node.attribute):
        return node
    bound = onnx.NodeProto()
    bound.CopyFrom(node)
    del bound.attribute[:]
    for attribute in node.attribute:
        if value := given.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
            bound.attribute.append(value)
            bound.attribute[-1].name = attribute.name
    return bound


def in_order(nodes: Sequence[onnx.NodeProto]) -> Sequence[int]:
    """Producers first. The format asks for that, but runtimes do not, and some tools neglect it."""
    producers = {value: position for position, node in enumerate(nodes) for value in node.output}
    producers.pop("", None)
    needs = [{producers[value] for value in _reads(node) if value in producers} for node in nodes]
    if all(earlier < position for position, need in enumerate(needs) for earlier in need):
        return range(len(nodes))
    try:
        return list(TopologicalSorter(dict(enumerate(needs))).static_order())
    except CycleError:
        return range(len(nodes))


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        if attribute.type == GRAPH:
            for inner in attribute.g.node:
                yield from _reads(inner)
