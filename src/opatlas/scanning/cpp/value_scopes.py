"""The scopes and values that the interpreter uses while it evaluates a constant."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from opatlas.scanning.cpp.declarations import DeclarationTable
from opatlas.scanning.cpp.tokens import Tokens


@dataclass(eq=False)
class ValueScope:
    """The variables of a block, a function call or a class. A class name evaluates to its scope."""

    parent: "ValueScope | None" = None
    outline: DeclarationTable | None = None
    variables: dict[str, object] = field(default_factory=dict)
    bases: list[Tokens] = field(default_factory=list)

    def chain(self) -> Iterator["ValueScope"]:
        scope: ValueScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def owner(self, name: str) -> "ValueScope | None":
        return next((scope for scope in self.chain() if name in scope.variables), None)


@dataclass
class Closure:
    parameters: list[Tokens]
    body: Tokens
    scope: ValueScope


@dataclass
class Deferred:
    """A template argument, evaluated only when used, because most are types with no value."""

    nodes: Tokens
    scope: ValueScope


@dataclass
class RecordedObject:
    """An object that passes each method call, with its arguments, to a dialect's callback."""

    hear: Callable[[str, list[Tokens], ValueScope], None]


def parameter_name(nodes: Tokens) -> tuple[str, Tokens]:
    """Return the name of a parameter or variable, and the tokens after its `=`."""
    sign = next((at for at, node in enumerate(nodes) if node.text == "="), len(nodes))
    names = [node.text for node in nodes[:sign] if node.text.isidentifier()]
    return names[-1] if names else "", nodes[sign + 1 :]
