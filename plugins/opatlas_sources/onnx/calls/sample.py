"""A sample: valid inputs and attributes for an operator, which can be made in any types."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opatlas.collect.measuring.script_library import SampleTensor, data

if TYPE_CHECKING:
    from typing import TypeAlias


class OnnxSample:
    """Each input is a tensor, a shape (for a tensor of ones), or `None` if it is left out.

    One sample serves all versions: inputs and attributes that a schema lacks are dropped.
    """

    def __init__(self, *inputs: SampleTensor | tuple[int, ...] | None, **attributes: Any) -> None:
        self.inputs = [
            x if x is None or isinstance(x, SampleTensor) else SampleTensor(x) for x in inputs
        ]
        self.outputs: int = attributes.pop("outputs", 1)
        # A subgraph reads this tensor from the outer graph, by the name "outer".
        self.captured: SampleTensor | None = attributes.pop("captured", None)
        # Variants are other settings, which a kernel may support in fewer types. If the sample
        # sets the same attributes itself, they are tried even after the sample has failed.
        self.variants: list[Changes] = attributes.pop("variants", [])
        self.scalar: Changes = attributes.pop("scalar", {})  # changes that give a scalar result
        self.attributes = attributes


Changes: TypeAlias = "dict[str, Any]"  # new attributes, `inputs` or `outputs` for a sample
Types: TypeAlias = "dict[str, str]"
Entry: TypeAlias = "OnnxSample | Callable[[Types], OnnxSample | None]"
"""A sample, or a function from all type parameters to a sample (`None` skips those types)."""


def given(values: Any, *shape: int, type: str = "") -> SampleTensor:
    """Make a tensor from values, for an input that the model holds as a constant."""
    return data(values, *shape, type=type)._replace(is_constant=True)


def weight(*shape: int) -> SampleTensor:
    return given(1, *shape)


MATRIX, IMAGE, SEQUENCE = (2, 4), (1, 2, 4, 4), (1, 2, 4)
SCALE, ZERO = given(1), given(0)
