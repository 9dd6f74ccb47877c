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
    body: Body | None = None  # its expansion under its own attributes, if that can be had
    problem: str = ""  # why it is invalid, if whoever read it found more than types can show
    attributes: Pairs = ()  # those that it sets, spelled like `Attribute.default`
    overload: str = ""
    engine: str = ""  # the special engine that it asks for
    # By type parameter or argument, in place of the call's. A list of types repeats its name.
    types: Pairs | None = None
    constants: tuple[str, ...] = ()  # the inputs whose values are part of the model
    traits: tuple[Condition, ...] = ()  # what its values are like, for `RuntimeRules.meets`
    graph_size: int = 0  # the nodes of its model that no optimizer drops, if it is in one
