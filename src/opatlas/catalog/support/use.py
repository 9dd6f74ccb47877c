"""One call of an operator, as a model or a function's body makes it."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from opatlas.model import Call, Condition, Version

Pairs = tuple[tuple[str, str], ...]
Body = Callable[[], "Sequence[Use] | None"]
"""Gives a call's function body: empty if it has none, `None` if that cannot be told."""


class Use(Struct, frozen=True):
    """A call at a version. Equal uses get one verdict."""

    call: Call
    version: Version | None = None
    body: Body | None = None  # gives the calls that its function body makes
    problem: str = ""  # why the model's reader found it invalid, if it did
    attributes: Pairs = ()  # those that it sets, spelled like `Attribute.default`
    overload: str = ""
    engine: str = ""  # the special engine that it asks for
    # By type parameter or argument, in place of the call's. A list of types repeats its name.
    types: Pairs | None = None
    constants: tuple[str, ...] = ()  # the inputs whose values are part of the model
    traits: tuple[Condition, ...] = ()  # facts about its inputs, such as their rank
    graph_size: int = 0  # how many nodes its model has after optimizing; 0 outside a model
