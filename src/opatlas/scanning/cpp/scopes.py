"""The values that names stand for while a constant is worked out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from opatlas.scanning.cpp.declarations import Outline
from opatlas.scanning.cpp.tokens import Tokens


@dataclass(eq=False)
class Scope:
    """A block, a call, or a class with its template arguments. A class is a value, too."""

    parent: "Scope | None" = None
    outline: Outline | None = None
    variables: dict[str, object] = field(default_factory=dict)
    bases: list[Tokens] = field(default_factory=list)

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def owner(self, name: str) -> "Scope | None":
        return next((scope for scope in self.chain() if name in scope.variables), None)


@dataclass
class Function:
    parameters: list[Tokens]
    body: Tokens
    scope: Scope


@dataclass
class Deferred:
    """A template argument. Most are types that nobody asks about."""

    nodes: Tokens
    scope: Scope


@dataclass
class Builder:
    """An object whose method calls are heard, with their arguments, by a dialect."""

    hear: Callable[[str, list[Tokens], Scope], None]


def parameter_name(nodes: Tokens) -> tuple[str, Tokens]:
    """The name that a parameter or a variable declares, and what follows its `=`."""
    sign = next((at for at, node in enumerate(nodes) if node.text == "="), len(nodes))
    names = [node.text for node in nodes[:sign] if node.text.isidentifier()]
    return names[-1] if names else "", nodes[sign + 1 :]
