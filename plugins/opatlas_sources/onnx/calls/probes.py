"""Changes to a call that a provider which compiles graphs may decline, whatever the types."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from opatlas.collect.measuring.script_library import Condition, equals

from .models import Call
from .tensors import Tensor

ALONE, SURROUNDED = Condition("alone"), Condition("surrounded")
_SCALAR, _EMPTY = (Condition("scalar"),), (Condition("empty"),)


class Probe(NamedTuple):
    """Of several with the same conditions, only the first that gives a valid call is used."""

    conditions: tuple[Condition, ...]
    change: Callable[[Call], Call]
    is_unusual: bool = False

    def by_place(self) -> list[Probe]:
        """The change in a lone node, and the same change in a larger model."""
        surrounded = self._replace(
            conditions=(*self.conditions, SURROUNDED),
            change=lambda call: self.change(call)._replace(has_neighbours=True),
        )
        return [self._replace(conditions=(*self.conditions, ALONE)), surrounded]


def probes(call: Call) -> Iterator[Probe]:
    if names := call.shape_names():
        yield Probe((Condition("computed", names),), lambda c: c._replace(computes_shapes=True))
        yield Probe((Condition("named", names),), lambda c: c._replace(has_schema_names=True), True)
    if call.sample.scalar:
        yield Probe(_SCALAR, lambda c: c.changed(c.sample.scalar), True)
    yield Probe(_SCALAR, partial(_with_inputs, _fed_if_scalar), True)
    yield Probe(_SCALAR, partial(_with_inputs, _scalar), True)
    yield Probe(_SCALAR, _ending_in_scalar, True)
    if not call.has_neighbours:  # they would have to take it too
        yield from (Probe(_EMPTY, partial(_emptied, axis), True) for axis in (0, 1))
    for name, value in call.task["choices"]:
        stated = (call.sample.attributes, *call.sample.variants)
        if all(settings.get(name) != value for settings in stated):
            yield Probe((equals(name, value),), partial(Call.changed, changes={name: value}))


def _with_inputs(change: Callable[[Tensor], Tensor], call: Call) -> Call:
    return call.changed({"inputs": [tensor and change(tensor) for tensor in call.sample.inputs]})


def _fed_if_scalar(tensor: Tensor) -> Tensor:
    return tensor if tensor.shape else tensor._replace(setting=False)


def _scalar(tensor: Tensor) -> Tensor:
    return tensor if tensor.setting else tensor._replace(shape=())


def _ending_in_scalar(call: Call) -> Call:
    """A bias or a limit comes last, and may be one number."""
    inputs = call.sample.inputs
    last = [x and x._replace(shape=(), setting=False) for x in inputs[-1:]]
    return call.changed({"inputs": [*inputs[:-1], *last]})


def _emptied(axis: int, call: Call) -> Call:
    """Data loses its elements along an axis, if it is as long there as the first input."""
    length = next((x.shape[axis : axis + 1] for x in call.sample.inputs if x), None)

    def empty(x: Tensor) -> Tensor:
        is_alike = length and x.shape[axis : axis + 1] == length and not x.setting
        return x._replace(shape=(*x.shape[:axis], 0, *x.shape[axis + 1 :])) if is_alike else x

    return _with_inputs(empty, call)
