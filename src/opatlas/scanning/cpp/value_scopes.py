"""The values that names stand for while a constant is worked out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from opatlas.scanning.cpp.declarations import DeclarationTable
from opatlas.scanning.cpp.tokens import Tokens


@dataclass(eq=False)
class ValueScope:
    """A block, a call, or a class with its template arguments. A class is a value, too."""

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
    """A template argument. Most are types that nobody asks about."""

    nodes: Tokens
    scope: ValueScope


@dataclass
class RecordedObject:
    """An object whose method calls are heard, with their arguments, by a dialect."""

    hear: Callable[[str, list[Tokens], ValueScope], None]


def parameter_name(nodes: Tokens) -> tuple[str, Tokens]:
    """The name that a parameter or a variable declares, and what follows its `=`."""
    sign = next((at for at, node in enumerate(nodes) if node.text == "="), len(nodes))
    names = [node.text for node in nodes[:sign] if node.text.isidentifier()]
    return names[-1] if names else "", nodes[sign + 1 :]
