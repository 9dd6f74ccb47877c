"""Lists the constants, functions, classes and aliases in some tokens, for the interpreter."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from opatlas.scanning.cpp.literals import is_string
from opatlas.scanning.cpp.tokens import CLOSERS, Token, Tokens, nest_templates, texts, unnest


@dataclass
class Declaration:
    kind: Literal["value", "function", "class", "opaque"]  # a type alias counts as a value
    name: Token
    body: Tokens = ()  # these tokens, and those below, are not nested by their brackets
    parameters: Tokens = ()  # a function's parameters, or a class's base classes
    template: Tokens = ()
    namespace: tuple[str, ...] = ()
    pattern: Tokens = ()  # the template arguments, if the class is a specialization

    @cached_property
    def members(self) -> "DeclarationTable":
        return DeclarationTable(self.body)


class DeclarationTable:
    """The top-level declarations of a file, a class or a block, including those in namespaces."""

    def __init__(self, tokens: Tokens) -> None:
        self.declared: dict[str, list[Declaration]] = {}
        self._lines = [0]
        self._namespaces: list[tuple[str, ...]] = [()]
        for statement in self._statements(tokens):
            if found := _declaration(nest_templates(statement)):
                found.namespace = self._namespaces[-1] + found.namespace
                self.declared.setdefault(found.name.text, []).append(found)

    def namespace_at(self, line: int) -> tuple[str, ...]:
        return self._namespaces[bisect_right(self._lines, line) - 1]

    def _statements(self, tokens: Tokens) -> Iterator[list[Token]]:
        outer: list[tuple[str, ...]] = []
        head: list[Token] = []
        depth = start = 0
        for index, token in enumerate(tokens):
            text = token.text
            if depth:
                depth += (text in CLOSERS) - (text in (")", "]", "}"))
                if not depth:
                    head.append(Token(tokens[start].text, inner=tokens[start + 1 : index]))
                    if text == "}" and not _is_assignment(head):
                        yield head
                        head = []
            elif text == "{" and (opened := _opened_namespace(texts(head))) is not None:
                outer.append(self._namespaces[-1])
                self._enter((outer[-1] + opened)[-16:], token.line)
                head = []
            elif text in CLOSERS:
                depth, start = 1, index
            elif text in (";", "}"):
                yield head
                head = []
                if text == "}" and outer:
                    self._enter(outer.pop(), token.line)
            else:
                head.append(token)

    def _enter(self, namespace: tuple[str, ...], line: int) -> None:
        self._lines.append(line)
        self._namespaces.append(namespace)


def _opened_namespace(words: list[str]) -> tuple[str, ...] | None:
    if "namespace" in words:
        return tuple(word for word in words[words.index("namespace") + 1 :] if word != "::")
    return () if words[-2:-1] == ["extern"] else None


def _is_assignment(head: Tokens) -> bool:
    words = texts(nest_templates(head))
    return "=" in words and "operator" not in words and words.count("{") < 8


def _declaration(nodes: Tokens) -> Declaration | None:
    words = texts(nodes)
    template: Tokens = ()
    if "template" in words[:-1] and "=" not in words[: (at := words.index("template"))]:
        template, nodes, words = nodes[at + 1].inner, nodes[at + 2 :], words[at + 2 :]
    if len(words) < 2:
        return None
    found = _value(nodes, words) or (_definition(nodes, words) if words[-1] == "{" else None)
    if found:
        found.template = unnest(template)
    return found


def _value(nodes: Tokens, words: list[str]) -> Declaration | None:
    if "typedef" in words:
        return Declaration("value", nodes[-1], unnest(nodes[words.index("typedef") + 1 : -1]))
    if sign := next((at for at, word in enumerate(words) if word in ("=", "+=")), 0):
        end, value = sign, unnest(nodes[sign + 1 :])
    elif words[-1] in ("(", "{") and (value := list(nodes[-1].inner)) and is_string(value[0].text):
        end = len(nodes) - 1
    else:
        return None
    at = end - 1 - (end > 1 and words[end - 1] == "[")
    if at == 0 or words[sign] == "+=" or words[at - 1] in (".", "->"):
        return Declaration("opaque", nodes[at]) if sign else None  # a reassigned variable
    return Declaration("value", nodes[at], value, namespace=_owner(words, at))


def _definition(nodes: Tokens, words: list[str]) -> Declaration | None:
    body = nodes[-1].inner
    keyword = next((at for at, word in enumerate(words) if word in ("struct", "class")), None)
    if keyword is not None and "(" not in words[keyword:]:
        end = words.index(":", keyword) if ":" in words[keyword:] else len(words) - 1
        at = end - 1 - (words[end - 1] == "final")
        bases = unnest(nodes[end + 1 : -1])
        if words[at] == "<":
            return Declaration("class", nodes[at - 1], body, bases, pattern=unnest(nodes[at].inner))
        return Declaration("class", nodes[at], body, bases)
    calls = [at for at, word in enumerate(words) if word == "(" and at]
    if not calls:
        return None
    at = calls[-1] - 1
    if words[at] == "<":
        return Declaration("opaque", nodes[at - 1])
    return Declaration("function", nodes[at], body, nodes[at + 1].inner, (), _owner(words, at))


def _owner(words: list[str], at: int) -> tuple[str, ...]:
    return (words[at - 2],) if at > 1 and words[at - 1] == "::" else ()
