"""Evaluates constants: named strings and numbers, their sums, and small functions that make them.

An expression that is not understood raises `Unresolved`. A statement that is not understood makes
every variable in it unknown. If it could return, or uses a `RecordedObject`, the whole call fails.
"""

from collections.abc import Sequence
from typing import Any

from opatlas.scanning.cpp.arithmetic import calculate, integer, not_constant, truth
from opatlas.scanning.cpp.build_branch import Branch
from opatlas.scanning.cpp.declarations import Declaration
from opatlas.scanning.cpp.limits import Unresolved, check_depth
from opatlas.scanning.cpp.literals import is_string, string_value
from opatlas.scanning.cpp.tokens import (
    CONTROL,
    Token,
    Tokens,
    arguments,
    flatten,
    nest_templates,
    spell,
    split,
    texts,
)
from opatlas.scanning.cpp.value_scopes import (
    Closure,
    Deferred,
    RecordedObject,
    ValueScope,
    parameter_name,
)

INT_MAX = (1 << 31) - 1
_LIMITS = ("INT_MAX", "INT32_MAX", "std::numeric_limits<int>::max()")
_NOISE = ("typename", "template", "public", "protected", "private", "&")
_UNCHANGED = ("string", "string_view", "function", "static_cast", "move")
_JOINING = ("StrCat", "str", "to_string")

Part = tuple[Token, list[Tokens]]
"""One name of `a::b<c>::d`, with its template arguments."""


class Interpreter:
    def __init__(self, branch: Branch) -> None:
        self._branch, self._budget = branch, branch.budget

    def evaluate(self, nodes: Tokens, scope: ValueScope) -> object:
        if len(nodes) == 1 and is_string(nodes[0].text):
            self._budget.spend_text(len(nodes[0].text))
            return string_value(nodes[0].text)
        if len(nodes) == 1 and (number := integer(nodes[0].text)) is not None:
            return number
        with self._budget.deeper(len(nodes)):
            return calculate(
                nest_templates(nodes),
                lambda part: self.evaluate(part, scope),
                lambda part: self._operand(part, scope),
                self._budget,
            )

    def attempt(self, nodes: Tokens, scope: ValueScope) -> object:
        """Evaluate, but return any error. It is raised only if the value is used later."""
        try:
            return self.evaluate(nodes, scope)
        except Unresolved as error:
            return error

    def call(self, function: object, values: Sequence[object], nodes: Tokens) -> object:
        if not isinstance(function, Closure) or len(values) > len(function.parameters):
            raise not_constant(nodes)
        scope = ValueScope(function.scope)
        for position, parameter in enumerate(function.parameters):
            name, default = parameter_name(parameter)
            given = position < len(values)
            value = values[position] if given else self.attempt(default, function.scope)
            words = texts(parameter)
            if isinstance(value, str | int) and "&" in words and "const" not in words:
                raise not_constant(nodes)  # a reference may change the caller's variable
            scope.variables[name] = value
        return self.run(function.body, scope)

    def _operand(self, nodes: Tokens, scope: ValueScope) -> object:
        nodes = [node for node in nodes if node.text not in _NOISE] or nodes
        value, rest = self._primary(nodes, scope)
        at = 0
        while at < len(rest):
            words = texts(rest[at : at + 3])
            if words[0] == "(":
                values = [self.attempt(given, scope) for given in arguments(rest[at])]
                value, at = self.call(value, values, nodes), at + 1
                continue
            if words[0] not in (".", "->") or words[2:] != ["("]:
                raise not_constant(nodes)
            if isinstance(value, RecordedObject):
                value.hear(words[1], arguments(rest[at + 2]), scope)
            elif not (isinstance(value, str) and words[1] in ("c_str", "data")):
                raise not_constant(nodes)
            at += 3
        return value

    def _primary(self, nodes: Tokens, scope: ValueScope) -> tuple[object, Tokens]:
        first, words = nodes[0], texts(nodes)
        if is_string(first.text):
            end = next((at for at, word in enumerate(words) if not is_string(word)), len(words))
            self._budget.spend_text(sum(map(len, words[:end])))
            return "".join(map(string_value, words[:end])), nodes[end:]
        if (number := integer(first.text)) is not None:
            return number, nodes[1:]
        if first.text == "(" and nodes[1:] and texts(first.inner[-1:]) in (["string"], ["*"]):
            return self._primary(nodes[1:], scope)  # skip a C-style cast
        if first.text == "(":
            return self.evaluate(first.inner, scope), nodes[1:]
        if first.text == "[" and "{" in words:
            body = words.index("{")
            parameters = arguments(nodes[1]) if words[1] == "(" else []
            return Closure(parameters, nodes[body].inner, scope), nodes[body + 1 :]
        if first.text in ("std", *_LIMITS) and spell(nodes) in _LIMITS:
            return INT_MAX, ()
        path, rest = _path(nodes)
        if not path:
            raise not_constant(nodes)
        name = path[-1][0].text
        if texts(rest[:1]) in (["("], ["{"]) and name in (*_UNCHANGED, *_JOINING, "strcmp"):
            given = rest[0].inner if rest[0].text == "(" else self._branch.expand(rest[0].inner)
            values = [self.evaluate(part, scope) for part in split(nest_templates(given), ",")]
            return self._library(name, values, nodes), rest[1:]
        if (value := self._resolve(path, scope)) is None:
            raise not_constant(nodes)
        return value, rest

    def _library(self, name: str, values: list[Any], nodes: Tokens) -> object:
        if name in _UNCHANGED and len(values) == 1:
            return values[0]
        if name == "strcmp" and list(map(type, values)) == [str, str]:
            return int(values[0] > values[1]) - int(values[0] < values[1])
        if name in _JOINING and all(type(value) in (str, int) for value in values):
            self._budget.spend_text(sum(len(str(value)) for value in values))
            return "".join(map(str, values))
        raise not_constant(nodes)

    def _resolve(self, path: list[Part], scope: ValueScope) -> object:
        """The value of a qualified name; `None` if the code does not declare it."""
        members = (self._member(outer, path[0], scope) for outer in scope.chain())
        value = next((member for member in members if member is not None), None)
        owner: tuple[str, ...] = ()
        for position, part in enumerate(path):
            if position and isinstance(value, ValueScope):
                value = self._member(value, part, scope)
            elif position and value is not None:
                return None
            # A member may be defined outside its class, so also look it up as `Class::member`.
            if value is None and (declared := self._branch.declaration(part[0], owner)):
                value = self._value(declared, None, part, scope)
            owner = (part[0].text,)
        return value

    def _member(self, holder: ValueScope, part: Part, caller: ValueScope) -> object:
        name = part[0].text
        if (value := holder.variables.get(name)) is not None:
            if isinstance(value, Unresolved):
                raise value
            return self.evaluate(value.nodes, value.scope) if isinstance(value, Deferred) else value
        if holder.outline and name in holder.outline.declared:
            if not (declared := self._branch.choose(holder.outline.declared[name])):
                raise not_constant([part[0]])
            return self._value(declared, holder, part, caller)
        for base in holder.bases:
            with self._budget.deeper(1):
                inherited = self.attempt(base, holder.parent or ValueScope())
                value = (
                    self._member(inherited, part, caller)
                    if isinstance(inherited, ValueScope)
                    else None
                )
            if value is not None:
                return value
        return None

    def _value(
        self, found: Declaration, home: ValueScope | None, part: Part, caller: ValueScope
    ) -> object:
        scope = ValueScope(home)
        template = self._list(found.template)
        for name, default in map(parameter_name, template):
            scope.variables[name] = Deferred(default, scope)
        for parameter, given in zip(self._list(found.pattern) or template, part[1], strict=False):
            if (name := parameter_name(parameter)[0]) in scope.variables:
                scope.variables[name] = Deferred(given, caller)
        if found.kind == "value":
            return self.evaluate(self._branch.expand(found.body), scope)
        if found.kind == "function":
            return Closure(self._list(found.parameters), found.body, scope)
        if found.kind == "class":
            return ValueScope(scope, found.members, bases=self._list(found.parameters))
        raise not_constant([part[0]])

    def _list(self, tokens: Tokens) -> list[Tokens]:
        return split(nest_templates(self._branch.expand(tokens)), ",") if tokens else []

    def run(self, body: Tokens, scope: ValueScope) -> object:
        """Run a function body. Return its result, or `None` if it reaches no `return`."""
        with self._budget.deeper(len(body)):
            nodes = self._branch.expand(body)
            words, start = [*texts(nodes), ";"], 0
            while start < len(nodes):
                end = _end(words, start)
                if (result := self._statement(nodes[start:end], scope)) is not None:
                    return result
                start = end
        return None

    def _statement(self, nodes: Tokens, scope: ValueScope) -> object:
        try:
            with self._budget.deeper(len(nodes)):
                return self._follow(nodes, scope)
        except Unresolved as error:
            for word in texts(flatten(nodes)):
                owner = scope.owner(word)
                if word == "return" or (
                    owner and isinstance(owner.variables[word], RecordedObject)
                ):
                    raise
                if owner:
                    owner.variables[word] = error
            return None

    def _follow(self, nodes: Tokens, scope: ValueScope) -> object:
        words = texts(nodes)
        if words in ([], [";"]):
            return None
        if words[0] == "{":
            return self.run(nodes[0].inner, ValueScope(scope))
        if words[0] == "if" and "(" in words[1:3]:
            test = words.index("(")
            end = _end([*words, ";"], test + 1)
            holds = truth(self.evaluate(nodes[test].inner, scope), nodes[test].inner)
            return self._statement(nodes[test + 1 : end] if holds else nodes[end + 1 :], scope)
        if words[0] in CONTROL or words[-1] != ";":
            raise not_constant(nodes)
        if words[0] == "return":
            return self.evaluate(nodes[1:-1], scope) if len(nodes) > 2 else ()
        self._assign(nest_templates(nodes[:-1]), scope)
        return None

    def _assign(self, nodes: Tokens, scope: ValueScope) -> None:
        words = texts(nodes)
        if words[1:2] in (["="], ["+="]) and (owner := scope.owner(words[0])):
            whole = [nodes[0], Token("+"), Token("(", inner=nodes[2:])]
            owner.variables[words[0]] = self._effect(nodes[2:] if words[1] == "=" else whole, scope)
        elif "=" in words[2:]:
            declared = words[: words.index("=")]
            if {".", "->"} & set(declared) or ("&" in declared and "const" not in declared):
                raise not_constant(nodes)
            if len(declared) == 2 and declared[1] == "[":
                raise not_constant(nodes)
            name, value = parameter_name(nodes)
            scope.variables[name] = ""  # declare it first, so that a failure marks it unknown
            scope.variables[name] = self._effect(value, scope)
        elif words[-3:-2] in (["string"], ["auto"]) and words[-1] in ("(", "{"):
            scope.variables[words[-2]] = ""
            scope.variables[words[-2]] = self._effect([Token("string"), nodes[-1]], scope)
        elif words[-2:-1] == ["string"] and words[-1].isidentifier():
            scope.variables[words[-1]] = ""
        else:
            self._effect(nodes, scope)

    def _effect(self, nodes: Tokens, scope: ValueScope) -> object:
        words = texts(nodes)
        rewrite = (
            self._branch.vocabulary.rewriters.get(words[-2])
            if words[1:] and words[-1] == "("
            else None
        )
        if not rewrite:
            return self.evaluate(nodes, scope)
        given = arguments(nodes[-1])
        values = [self.evaluate(argument, scope) for argument in given]
        owner = scope.owner(given[0][0].text) if given and len(given[0]) == 1 else None
        if not owner or not all(isinstance(value, str) for value in values):
            raise not_constant(nodes)
        owner.variables[given[0][0].text] = rewrite(self._budget, *values)
        return not_constant(nodes)


def _end(words: list[str], start: int, depth: int = 0) -> int:
    """Find the end of the statement at `start`. The caller must append a `;` to `words`."""
    check_depth(depth)
    if start >= len(words) or words[start] == "{":
        return start + 1
    if words[start] in CONTROL and "(" in words[start : start + 3]:
        end = _end(words, words.index("(", start) + 1, depth + 1)
        return _end(words, end + 1, depth + 1) if words[end : end + 1] == ["else"] else end
    return words.index(";", start) + 1


def _path(nodes: Tokens) -> tuple[list[Part], Tokens]:
    path: list[Part] = []
    words = [*texts(nodes), ""]
    at = int(words[0] == "::")
    while words[at].isidentifier():
        templated = words[at + 1] == "<"
        path.append((nodes[at], split(nodes[at + 1].inner, ",") if templated else []))
        at += 1 + templated
        if words[at] != "::":
            break
        at += 1
    return path, nodes[at:]
