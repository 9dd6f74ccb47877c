"""What a framework tells the scanner, and what it is given in return."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from msgspec import Struct

from opatlas.model import Location, Operator
from opatlas.scanning.cpp.conditions import Condition
from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.operators import not_constant
from opatlas.scanning.cpp.scopes import Builder, Scope
from opatlas.scanning.cpp.tokens import Token, Tokens, arguments, spell, texts

if TYPE_CHECKING:
    from opatlas.scanning.cpp.branch import Branch


class Finding(Struct, frozen=True, gc=False):
    """A part of an operator, or why a registration is not known. Paths start at the tree's root."""

    path: str
    line: int
    operator: Operator | None = None
    problem: str = ""  # a clause
    remedy: str = ""
    dialect: str = ""


Findings = Iterable[tuple[Finding, Condition]]


def found(at: Token, operator: Operator) -> tuple[Finding, Condition]:
    return Finding(at.region.path, at.line, operator), True


def unresolved(at: Token, why: Exception | str, remedy: str = "") -> tuple[Finding, Condition]:
    remedy = why.remedy if isinstance(why, Unresolved) else remedy
    return Finding(at.region.path, at.line, None, str(why), remedy), True


def location(at: Token) -> Location:
    return Location(at.region.path, at.line)


class Argument(NamedTuple):
    """An expression. Asking for its value raises `Unresolved` if the source does not give it."""

    nodes: Tokens
    branch: "Branch"
    scope: Scope

    @property
    def code(self) -> str:
        return spell(self.nodes)

    def name(self) -> str:
        if len(self.nodes) != 1 or not re.fullmatch(r"\w+", self.nodes[0].text):
            raise not_constant(self.nodes)
        return self.nodes[0].text

    def text(self) -> str:
        if not isinstance(value := self.branch.interpreter.evaluate(self.nodes, self.scope), str):
            raise not_constant(self.nodes)
        return value

    def integer(self) -> int:
        if not isinstance(value := self.branch.interpreter.evaluate(self.nodes, self.scope), int):
            raise not_constant(self.nodes)
        return int(value)

    def build(self, hear: Callable[["Call"], None]) -> None:
        """Call it as a function of one object, and hear the methods that it calls on that."""

        def relay(method: str, given: list[Tokens], scope: Scope) -> None:
            hear(Call(Token(method), [Argument(part, self.branch, scope) for part in given]))

        interpreter = self.branch.interpreter
        interpreter.call(interpreter.evaluate(self.nodes, self.scope), [Builder(relay)], self.nodes)


class Call(NamedTuple):
    name: Token
    arguments: list[Argument]
    template: Tokens = ()

    def argument(self, position: int) -> Argument:
        if position >= len(self.arguments):
            raise Unresolved(f"`{self.name.text}` lacks an argument", "Correct the call.")
        return self.arguments[position]


def call_chain(nodes: Tokens, at: int, branch: "Branch", scope: Scope) -> tuple[list[Call], int]:
    """The calls of `a(...).b<T>(...).c(...)` from `nodes[at]` on, and where they end."""
    calls: list[Call] = []
    while True:
        start = at + bool(calls)
        if calls and texts(nodes[at:start]) != ["."]:
            return calls, at
        templated = texts(nodes[start + 1 : start + 2]) == ["<"]
        group = start + 1 + templated
        if texts(nodes[group : group + 1]) != ["("]:
            return calls, at
        given = [Argument(part, branch, scope) for part in arguments(nodes[group])]
        calls.append(Call(nodes[start], given, nodes[start + 1].inner if templated else ()))
        at = group + 1


class Registration(NamedTuple):
    """One use of a dialect's word, after the tree's macros are expanded."""

    call: Call
    methods: list[Call]
    following: Token  # such as `;`, or a block
    written: str  # the word in the source that led to it
    branch: "Branch"

    def chain(self) -> list[Call]:
        """Its methods, where an unknown macro among them would hide the rest."""
        if self.following.text != ";":
            raise Unresolved("its chain of calls does not end in `;`, so a part may be missing")
        return self.methods


class Dialect(ABC):
    """How one framework registers operators."""

    name: ClassVar[str]
    words: ClassVar[frozenset[str]]
    """The macros and classes that register."""
    classes: ClassVar[frozenset[str]] = frozenset()
    """Those of `words` that are classes, and so also stand in declarations."""
    inert: ClassVar[frozenset[str]] = frozenset()
    """Macros of the framework whose definition is passed over, even where the tree has it."""
    methods: ClassVar[frozenset[str]] = frozenset()
    """Methods that register. They mark a macro as the tree's own, even if it is one of `words`."""
    lookalikes: ClassVar[re.Pattern[str]] = re.compile("(?!)")
    """Names that are reported if nothing defines them."""
    rewriters: ClassVar[Mapping[str, Callable[..., str]]] = {}
    """Functions that change a string in place, as `f(budget, text, *strings) -> text`."""

    def macro(self, name: str) -> str | None:
        """What follows the name in the `#define` of a framework's macro that a tree may lack."""
        return None

    @abstractmethod
    def read(self, registration: Registration) -> Findings:
        """May raise `Unresolved`, and is run again for each build that makes a difference."""
