"""What a framework tells the scanner, and what it is given in return."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from opatlas.model import Inspection
from opatlas.scanning.cpp.arithmetic import not_constant
from opatlas.scanning.cpp.build_branch import Branch
from opatlas.scanning.cpp.findings import Binding, Finding, Findings
from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.tokens import Token, Tokens, arguments, spell, split, texts
from opatlas.scanning.cpp.value_scopes import RecordedObject, ValueScope


class CppArgument(NamedTuple):
    """An expression. Asking for its value raises `Unresolved` if the source does not give it."""

    nodes: Tokens
    branch: Branch
    scope: ValueScope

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

    def function(self) -> Binding:
        """The function or lambda that it names, through any cast or wrapper."""
        nodes, count = self.nodes, None
        words = texts(nodes)
        if "{" in words and "[" in words[:2]:
            body = "".join(" " * bool(t.gap) + t.text for t in nodes[words.index("{")].inner)
            head = spell(nodes[words.index("[") + 1 : words.index("{")])
            return Binding(inline=f"{'()' * (not head.startswith('('))}{head}{{{body}}}")
        if words[-1:] == ["("] and (inner := arguments(nodes[-1])):
            if "overload_cast" in words and words[-2] == "<":
                count = len(split(nodes[-2].inner, ","))
            found = self._replace(nodes=inner[0]).function()
            return replace(found, count=count) if count else found
        return Binding(spell(nodes[words[:1] == ["("] :]).removeprefix("&"))

    def build(self, hear: Callable[["CppCall"], None]) -> None:
        """Call it as a function of one object, and hear the methods that it calls on that."""

        def relay(method: str, given: list[Tokens], scope: ValueScope) -> None:
            hear(CppCall(Token(method), [CppArgument(part, self.branch, scope) for part in given]))

        interpreter = self.branch.interpreter
        interpreter.call(
            interpreter.evaluate(self.nodes, self.scope), [RecordedObject(relay)], self.nodes
        )


class CppCall(NamedTuple):
    name: Token
    arguments: list[CppArgument]
    template: Tokens = ()

    def argument(self, position: int) -> CppArgument:
        if position >= len(self.arguments):
            raise Unresolved(f"`{self.name.text}` lacks an argument", "Correct the call.")
        return self.arguments[position]


def call_chain(
    nodes: Tokens, at: int, branch: Branch, scope: ValueScope
) -> tuple[list[CppCall], int]:
    """The calls of `a(...).b<T>(...).c(...)` from `nodes[at]` on, and where they end."""
    calls: list[CppCall] = []
    while True:
        start = at + bool(calls)
        if calls and texts(nodes[at:start]) != ["."]:
            return calls, at
        templated = texts(nodes[start + 1 : start + 2]) == ["<"]
        group = start + 1 + templated
        if texts(nodes[group : group + 1]) != ["("]:
            return calls, at
        given = [CppArgument(part, branch, scope) for part in arguments(nodes[group])]
        calls.append(CppCall(nodes[start], given, nodes[start + 1].inner if templated else ()))
        at = group + 1


class Registration(NamedTuple):
    """One use of a dialect's word, after the tree's macros are expanded."""

    call: CppCall
    methods: list[CppCall]
    following: Token  # such as `;`, or a block
    written: str  # the word in the source that led to it
    branch: Branch

    def chain(self) -> list[CppCall]:
        """Its methods, where an unknown macro among them would hide the rest."""
        if self.following.text != ";":
            raise Unresolved("its chain of calls does not end in `;`, so a part may be missing")
        return self.methods


class Dialect(ABC):
    """How one framework registers operators."""

    name: str
    """The framework's name, as the catalogue shows it."""
    words: frozenset[str]
    """The macros and classes that register."""
    classes: ClassVar[frozenset[str]] = frozenset()
    """Those of `words` that are classes, and so also stand in declarations."""
    inert: frozenset[str] = frozenset()
    """Macros of the framework whose definition is passed over, even where the tree has it."""
    methods: ClassVar[frozenset[str]] = frozenset()
    """Methods that register. They mark a macro as the tree's own, even if it is one of `words`."""
    lookalikes: ClassVar[re.Pattern[str] | None] = None
    """Names that are reported if nothing defines them."""
    shapes: ClassVar[Sequence[re.Pattern[str]]] = ()
    """Patterns for a file's text, whose first group is a further word, whatever it is named."""
    harmless: ClassVar[re.Pattern[str]] = re.compile("(?!)")
    """Macros of the framework that are given an operator's name, and register no kernel."""
    partial_devices: ClassVar[frozenset[str]] = frozenset()
    """Devices for which a tree never shows all kernels, because builds generate more."""
    methods_that_compute: ClassVar[Sequence[str]] = ()
    """Where a kernel is a class, the methods that may be its body."""
    finds_bodies: ClassVar[bool] = False
    """It gives each kernel's `body` itself, so none is sought by the kernel's `symbol`."""
    forwarded: ClassVar[Mapping[str, str]] = {}
    """Static methods of the framework, each with the method of a subclass that it calls."""
    is_binding: ClassVar[bool] = False
    """It finds any function that Python can call, and not only operators."""
    rewriters: ClassVar[Mapping[str, Callable[..., str]]] = {}
    """Functions that change a string in place, as `f(budget, text, *strings) -> text`."""
    undefined: ClassVar[frozenset[str]] = frozenset()
    """Macros that only a cut-down build of the framework defines, unless `defines` names them."""

    def macro(self, name: str) -> str | None:
        """What follows the name in the `#define` of a framework's macro that a tree may lack."""
        return None

    def types_named(self, words: set[str]) -> Iterable[str]:
        """The element types that the words of a dispatch macro stand for."""
        return ()

    def device_names(self, findings: list[Finding]) -> Mapping[str, str]:
        """Better names for devices, from what `read` found."""
        return {}

    @abstractmethod
    def read(self, registration: Registration) -> Findings:
        """May raise `Unresolved`, and is run again for each build that makes a difference."""

    def wants(self, words: set[str], text: str) -> bool:
        """Whether a file is to be surveyed. It is asked of every file, so look at `words` first."""
        return False

    def survey(self, path: str, branch: Branch) -> Findings:
        """Note what a file holds besides registrations, such as tables that other files need."""
        return ()

    def finish(self, findings: list[Finding], root: Path) -> Iterable[Finding]:
        """Given all that `read` found in the tree, join what belongs together. It is not cached."""
        return findings

    def inspect(self, findings: list[Finding], root: Path) -> Inspection | None:
        """What the finished findings show in full, where the dialect can tell.

        One with a `version` says that the tree is the framework's own, so that what other dialects
        find there (its Python bindings, say) is no operator.
        """
        return None
