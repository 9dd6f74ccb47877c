"""Works out constants: named strings, their sums, and the small functions that assemble them.

Whatever it does not understand is `Unresolved`, never skipped: see `statements`.
"""

from collections.abc import Sequence
from typing import Any

from opatlas.scanning.cpp.arithmetic import calculate, integer, not_constant
from opatlas.scanning.cpp.declarations import Declaration
from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.literals import is_string, string_value
from opatlas.scanning.cpp.run_statements import StatementRunner
from opatlas.scanning.cpp.tokens import (
    Token,
    Tokens,
    arguments,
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


class Interpreter(StatementRunner):
    def evaluate(self, nodes: Tokens, scope: ValueScope) -> object:
        if len(nodes) == 1 and is_string(nodes[0].text):
            self.code.budget.spend_text(len(nodes[0].text))
            return string_value(nodes[0].text)
        if len(nodes) == 1 and (number := integer(nodes[0].text)) is not None:
            return number
        with self.deeper(len(nodes)):
            return calculate(
                nest_templates(nodes),
                lambda part: self.evaluate(part, scope),
                lambda part: self._operand(part, scope),
                self.code.budget,
            )

    def attempt(self, nodes: Tokens, scope: ValueScope) -> object:
        """A value, or the error that is raised if it is ever used."""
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
                raise not_constant(nodes)  # it may change its caller's variable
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
            self.code.budget.spend_text(sum(map(len, words[:end])))
            return "".join(map(string_value, words[:end])), nodes[end:]
        if (number := integer(first.text)) is not None:
            return number, nodes[1:]
        if first.text == "(" and nodes[1:] and texts(first.inner[-1:]) in (["string"], ["*"]):
            return self._primary(nodes[1:], scope)  # a cast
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
            given = rest[0].inner if rest[0].text == "(" else self.code.expand(rest[0].inner)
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
            self.code.budget.spend_text(sum(len(str(value)) for value in values))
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
            # A class may only declare a member, which is then defined as in a namespace.
            if value is None and (declared := self.code.declaration(part[0], owner)):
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
            if not (declared := self.code.choose(holder.outline.declared[name])):
                raise not_constant([part[0]])
            return self._value(declared, holder, part, caller)
        for base in holder.bases:
            with self.deeper(1):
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
            return self.evaluate(self.code.expand(found.body), scope)
        if found.kind == "function":
            return Closure(self._list(found.parameters), found.body, scope)
        if found.kind == "class":
            return ValueScope(scope, found.members, bases=self._list(found.parameters))
        raise not_constant([part[0]])

    def _list(self, tokens: Tokens) -> list[Tokens]:
        return split(nest_templates(self.code.expand(tokens)), ",") if tokens else []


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
