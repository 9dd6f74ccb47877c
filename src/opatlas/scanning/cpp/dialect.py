"""The base class of a dialect, and the calls and arguments that the scanner hands to it."""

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
from opatlas.scanning.cpp.interpreter import Interpreter
from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.tokens import Token, Tokens, arguments, as_written, spell, split, texts
from opatlas.scanning.cpp.value_scopes import RecordedObject, ValueScope


class CppArgument(NamedTuple):
    """An expression. Asking for its value raises `Unresolved` if the source does not give it."""

    nodes: Tokens
    branch: Branch
    scope: ValueScope = ValueScope()  # the local names; by default there are none

    @property
    def code(self) -> str:
        return spell(self.nodes)

    def name(self) -> str:
        if len(self.nodes) != 1 or not re.fullmatch(r"\w+", self.nodes[0].text):
            raise not_constant(self.nodes)
        return self.nodes[0].text

    def text(self) -> str:
        if not isinstance(value := Interpreter(self.branch).evaluate(self.nodes, self.scope), str):
            raise not_constant(self.nodes)
        return value

    def description(self, errors: list[str]) -> str:
        """Return the text. If it is not known, add the reason to `errors`; the text is empty."""
        try:
            return self.text()
        except Unresolved as error:
            errors.append(str(error))
            return ""

    def items(self) -> list["CppArgument"]:
        """Return the items of a list in braces, such as `{a, b}` or `std::vector<int>{1, 2}`."""
        if texts(self.nodes[-1:]) != ["{"]:
            raise Unresolved(f"`{self.code:.80}` is not a list in braces")
        inner = Token("(", inner=self.branch.expand(self.nodes[-1].inner))
        return [self._replace(nodes=item) for item in arguments(inner) if item]

    def passed_to(self, function: str) -> list["CppArgument"]:
        """Return the arguments if this is a call of `function`, in any namespace; else none."""
        if texts(self.nodes[-2:]) != [function, "("]:
            return []
        return [self._replace(nodes=nodes) for nodes in arguments(self.nodes[-1])]

    def chain(self, first: str) -> list["CppCall"]:
        """Read the argument as a chain of calls from `first`, such as `Name("a").Device(b)`."""
        words = texts(self.nodes)
        start = words.index(first) if first in words else len(words)
        calls, end = call_chain(self.nodes, start, self.branch, self.scope)
        if not calls or end < len(words):
            raise not_constant(self.nodes)
        return calls

    def integer(self) -> int:
        if not isinstance(value := Interpreter(self.branch).evaluate(self.nodes, self.scope), int):
            raise not_constant(self.nodes)
        return int(value)

    def function(self) -> Binding:
        """Return the function or lambda that the argument names, ignoring casts and wrappers."""
        nodes, count = self.nodes, None
        words = texts(nodes)
        if "{" in words and "[" in words[:2]:
            body = as_written(nodes[words.index("{")].inner)
            head = spell(nodes[words.index("[") + 1 : words.index("{")])
            head = head if head.startswith("(") else f"(){head}"
            return Binding(inline=f"{head}{{{body}}}")
        if words[-1:] == ["("] and (inner := arguments(nodes[-1])):
            if "overload_cast" in words and words[-2] == "<":
                count = len(split(nodes[-2].inner, ","))
            found = self._replace(nodes=inner[0]).function()
            return replace(found, count=count) if count else found
        return Binding(spell(nodes[words[:1] == ["("] :]).removeprefix("&"))

    def build(self, hear: Callable[["CppCall"], None]) -> None:
        """Run the argument, a function that configures an object. `hear` gets each method call."""

        def relay(method: str, given: list[Tokens], scope: ValueScope) -> None:
            hear(CppCall(Token(method), [CppArgument(part, self.branch, scope) for part in given]))

        interpreter = Interpreter(self.branch)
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
    """Read a chain like `a(...).b<T>(...)` from `nodes[at]`. Return its calls and its end."""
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
    """One call of a dialect's registering macro or class, after the tree's macros are expanded."""

    call: CppCall
    methods: list[CppCall]
    following: Token  # the token after the call, such as `;` or a block in braces
    written: str  # the name written in the source, which may be a wrapper macro
    branch: Branch

    def chain(self) -> list[CppCall]:
        """Return the chained methods. Raise if an unknown macro may have cut the chain short."""
        if self.following.text != ";":
            raise Unresolved("its chain of calls does not end in `;`, so a part may be missing")
        return self.methods


class Dialect(ABC):
    """How one framework registers operators."""

    name: str
    """The framework's name, as the catalogue shows it."""
    words: frozenset[str]
    """The names of the macros and classes that register an operator or a kernel."""
    classes: ClassVar[frozenset[str]] = frozenset()
    """Those of `words` that are classes. They count only where an object is constructed."""
    inert: frozenset[str] = frozenset()
    """Macros of the framework that are never expanded, even if the tree defines them."""
    methods: ClassVar[frozenset[str]] = frozenset()
    """Methods that register. A macro that calls one is expanded, even if it is among `words`."""
    lookalikes: ClassVar[re.Pattern[str] | None] = None
    """A pattern for macros that probably register. Calling an undefined one gives a warning."""
    shapes: ClassVar[Sequence[re.Pattern[str]]] = ()
    """Patterns that find more `words` by how they are used. The first group is the word."""
    harmless: ClassVar[re.Pattern[str]] = re.compile("(?!)")
    """Macros of the framework that are given an operator's name, and register no kernel."""
    partial_devices: ClassVar[frozenset[str]] = frozenset()
    """Devices for which a tree never shows all kernels, because builds generate more."""
    methods_that_compute: ClassVar[Sequence[str]] = ()
    """Where a kernel is a class, the methods that may be its body."""
    finds_bodies: ClassVar[bool] = False
    """True if the dialect sets each kernel's `body`, so the scanner need not search for it."""
    forwarded: ClassVar[Mapping[str, str]] = {}
    """Static methods of the framework, each with the method of a subclass that it calls."""
    is_binding: ClassVar[bool] = False
    """True if the dialect finds all functions that Python can call, not only operators."""
    rewriters: ClassVar[Mapping[str, Callable[..., str]]] = {}
    """Functions that change a string in place, as `f(budget, text, *strings) -> text`."""
    undefined: ClassVar[frozenset[str]] = frozenset()
    """Macros that an ordinary build does not define. The `defines` option overrides this."""

    def macro(self, name: str) -> str | None:
        """Define a framework macro that the tree may lack: return the text after its name."""
        return None

    def types_named(self, words: set[str]) -> Iterable[str]:
        """Return the element types that the identifiers in a dispatch macro call name."""
        return ()

    def device_names(self, findings: list[Finding]) -> Mapping[str, str]:
        """Map device names to better ones, such as `PrivateUse1` to a vendor's name for it."""
        return {}

    @abstractmethod
    def read(self, registration: Registration) -> Findings:
        """Read one registration, once for each kind of build. It may raise `Unresolved`."""

    def wants(self, words: set[str], text: str) -> bool:
        """Whether to call `survey` on a file. This runs for every file, so test `words` first."""
        return False

    def survey(self, path: str, branch: Branch) -> Findings:
        """Note what a file holds besides registrations, such as tables that other files need."""
        return ()

    def finish(self, findings: list[Finding], root: Path) -> Iterable[Finding]:
        """Given all that `read` found in the tree, join what belongs together. It is not cached."""
        return findings

    def inspect(self, findings: list[Finding], root: Path) -> Inspection | None:
        """Say for which devices the tree has all kernels. `None` leaves that to the scanner.

        A result with a `version` marks the tree as the framework's own. The findings of other
        dialects, such as the framework's Python bindings, are then dropped.
        """
        return None
