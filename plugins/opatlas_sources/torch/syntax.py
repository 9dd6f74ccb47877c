"""The grammar of PyTorch's schema strings: `ns::name.overload(arguments) -> returns`."""

import re
from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

T = TypeVar("T")
NESTING_LIMIT = 32
LENGTH_LIMIT = 100_000
VARARGS = "..."

NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_HEX = r"-?0[xX][0-9a-fA-F]+"
STRING = r""""(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'"""
_TOKEN = re.compile(
    rf"""[^\W\d]\w*|->|::|\.\.\.|{_HEX}|{NUMBER.pattern}|{STRING}|["'].*|\S""", re.DOTALL
)
_CONTAINERS = frozenset(("Dict", "Union", "Future", "Await", "RRef"))


class SchemaArgument(Struct, frozen=True, gc=False):
    """An argument or a return value."""

    name: str
    type: str  # without alias annotations
    aliases: tuple[str, ...] = ()  # the `a` of `Tensor(a!)`
    mutated: bool = False
    keyword_only: bool = False
    default: str | tuple[str, ...] | None = None  # a literal as written, or a list of them

    @property
    def holds_tensors(self) -> bool:
        return "Tensor" in self.type and not self.type.startswith("__torch__")


class FunctionSchema(Struct, frozen=True, gc=False):
    namespace: str
    name: str
    overload: str
    arguments: tuple[SchemaArgument, ...]
    returns: tuple[SchemaArgument, ...]


def parse(text: str) -> FunctionSchema:
    """Raises `ValueError` with the cause."""
    if len(text) > LENGTH_LIMIT:
        raise ValueError(f"it is longer than the limit of {LENGTH_LIMIT} characters")
    return _Parser(text).function()


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]  # the next one is last
        self._keyword_only = False
        self._aliases: list[str] = []
        self._mutated = False

    def function(self) -> FunctionSchema:
        namespace, name = "", self._name("the operator's name")
        if self._take("::"):
            namespace, name = name, self._name("the operator's name")
        overload = self._name("an overload's name") if self._take(".") else ""
        arguments = self._list("(", self._argument, ")")
        self._expect("->")
        self._keyword_only = False
        several = self._tokens[-1] == "("
        returns = self._list("(", self._value, ")") if several else (self._value(),)
        if self._tokens[-1]:
            raise self._unexpected("the end of the schema")
        return FunctionSchema(namespace, name, overload, arguments, returns)

    def _argument(self) -> SchemaArgument:
        if self._take("*"):
            self._keyword_only = True
            self._expect(",")
        argument = self._value()
        if not argument.name:
            raise self._unexpected(f"the name of the {argument.type} argument")
        return argument

    def _value(self) -> SchemaArgument:
        if self._take(VARARGS):
            return SchemaArgument(VARARGS, "Any")
        self._aliases, self._mutated = [], False
        kind = self._type(0)
        name = self._tokens.pop() if self._tokens[-1].isidentifier() else ""
        default: str | tuple[str, ...] | None = None
        if name and self._take("="):
            is_list = self._tokens[-1] == "["
            default = self._list("[", self._literal, "]") if is_list else self._literal()
        aliases = tuple(self._aliases)
        return SchemaArgument(name, kind, aliases, self._mutated, self._keyword_only, default)

    def _type(self, depth: int) -> str:
        if depth > NESTING_LIMIT:
            raise ValueError(f"a type is nested deeper than the limit of {NESTING_LIMIT}")
        kind = "" if self._tokens[-1] == "(" else self._name("a type")
        while self._take("."):
            kind += "." + self._name("a class name")
        if not kind or kind in _CONTAINERS:
            kind += f"({', '.join(self._list('(', lambda: self._type(depth + 1), ')'))})"
        while True:
            if self._take("["):
                size = self._tokens.pop() if self._tokens[-1].isdecimal() else ""
                self._expect("]")
                kind += f"[{size}]"
            elif self._take("?"):
                kind += "?"
            elif self._take("!"):
                self._mutated = True
            elif self._take("("):
                self._annotation()
            else:
                return kind

    def _annotation(self) -> None:
        """`(a)`, `(a! -> a|b)` or, as PyTorch prints a bare `!`, `($0! -> )`."""
        while not self._take(")"):
            token = self._tokens[-1]
            if token == "!":
                self._mutated = True
            elif token.isidentifier():
                self._aliases.append(token)
            elif token not in ("|", "->", "*", "$") and not token.isdecimal():
                raise self._unexpected("`)` after the alias annotation")
            self._tokens.pop()

    def _literal(self) -> str:
        token = self._tokens[-1]
        if NUMBER.fullmatch(token):
            # PyTorch prints an imaginary number as `1.j`.
            return self._tokens.pop() + ("j" if self._take("j") else "")
        # An unclosed string runs to the end of the text, and then the `)` is found missing.
        if token.startswith(("'", '"')) or re.fullmatch(_HEX, token):
            return self._tokens.pop()
        return ("-" if self._take("-") else "") + self._name("a default value")

    def _list(self, opening: str, item: Callable[[], T], closing: str) -> tuple[T, ...]:
        self._expect(opening)
        items: list[T] = []
        while not self._take(closing):
            if items and not self._take(","):
                raise self._unexpected(f"`,` or `{closing}`")
            items.append(item())
        return tuple(items)

    def _name(self, what: str) -> str:
        if not self._tokens[-1].isidentifier():
            raise self._unexpected(what)
        return self._tokens.pop()

    def _take(self, token: str) -> bool:
        if self._tokens[-1] != token:
            return False
        self._tokens.pop()
        return True

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected(f"`{token}`")

    def _unexpected(self, wanted: str) -> ValueError:
        found = f"`{self._tokens[-1][:40]}`" if self._tokens[-1] else "the end"
        return ValueError(f"expected {wanted}, but found {found}")
