"""Edge cases, such as a scalar input, that a compiling provider may decline in any type."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from opatlas.collect.measuring.script_library import Condition, SampleTensor, equals

from .one_node_models import NodeCall

ALONE, SURROUNDED = Condition("alone"), Condition("surrounded")
_SCALAR, _EMPTY = (Condition("scalar"),), (Condition("empty"),)


class EdgeCase(NamedTuple):
    """A change to a call. Of those with equal conditions, only the first valid one is used."""

    conditions: tuple[Condition, ...]
    change: Callable[[NodeCall], NodeCall]
    is_unusual: bool = False

    def by_place(self) -> list[EdgeCase]:
        """Split this into two edge cases: the node alone, and the node in a larger model."""
        surrounded = self._replace(
            conditions=(*self.conditions, SURROUNDED),
            change=lambda call: self.change(call)._replace(has_neighbours=True),
        )
        return [self._replace(conditions=(*self.conditions, ALONE)), surrounded]


def edge_cases(call: NodeCall) -> Iterator[EdgeCase]:
    if names := call.shape_names():
        yield EdgeCase((Condition("computed", names),), lambda c: c._replace(computes_shapes=True))
        yield EdgeCase(
            (Condition("named", names),), lambda c: c._replace(has_schema_names=True), True
        )
    if call.sample.scalar:
        yield EdgeCase(_SCALAR, lambda c: c.changed(c.sample.scalar), True)
    yield EdgeCase(_SCALAR, partial(_with_inputs, _fed_if_scalar), True)
    yield EdgeCase(_SCALAR, partial(_with_inputs, _scalar), True)
    yield EdgeCase(_SCALAR, _ending_in_scalar, True)
    if not call.has_neighbours:  # the neighbouring nodes would have to accept empty tensors too
        yield from (EdgeCase(_EMPTY, partial(_emptied, axis), True) for axis in (0, 1))
    yield from other_modes(call)


def other_modes(call: NodeCall) -> Iterator[EdgeCase]:
    """The values of attributes that neither the sample nor its variants have."""
    for name, value in call.task["choices"]:
        stated = (call.sample.attributes, *call.sample.variants)
        if all(settings.get(name) != value for settings in stated):
            yield EdgeCase((equals(name, value),), partial(NodeCall.changed, changes={name: value}))


def _with_inputs(change: Callable[[SampleTensor], SampleTensor], call: NodeCall) -> NodeCall:
    return call.changed({"inputs": [tensor and change(tensor) for tensor in call.sample.inputs]})


def _fed_if_scalar(tensor: SampleTensor) -> SampleTensor:
    return tensor if tensor.shape else tensor._replace(is_constant=False)


def _scalar(tensor: SampleTensor) -> SampleTensor:
    return tensor if tensor.is_constant else tensor._replace(shape=())


def _ending_in_scalar(call: NodeCall) -> NodeCall:
    """Make the last input a scalar. That input is often a bias or a limit."""
    inputs = call.sample.inputs
    last = [x and x._replace(shape=(), is_constant=False) for x in inputs[-1:]]
    return call.changed({"inputs": [*inputs[:-1], *last]})


def _emptied(axis: int, call: NodeCall) -> NodeCall:
    """Set an axis to length 0, in each data input that has the first input's length there."""
    length = next((x.shape[axis : axis + 1] for x in call.sample.inputs if x), None)

    def empty(x: SampleTensor) -> SampleTensor:
        is_alike = length and x.shape[axis : axis + 1] == length and not x.is_constant
        return x._replace(shape=(*x.shape[:axis], 0, *x.shape[axis + 1 :])) if is_alike else x

    return _with_inputs(empty, call)
