"""Evaluating a statement for one row of each loop and one caller of each function.

When an `Evaluator` meets a loop variable, a parameter or a field for which it has no choice, it
raises `UndecidedError` with the options. Its caller then tries again with each option in turn.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from opatlas.model import Location
from opatlas.scanning.python import string_methods
from opatlas.scanning.python.call_graph import Caller, CallGraph
from opatlas.scanning.python.outline import TABLES, UNKNOWN, Guard, PyNode
from opatlas.scanning.python.tables import Row, Tables
from opatlas.scanning.python.values import NONE, Value

Key = tuple[str, int]  # "row", "caller" or "field", and the id of the node that needs the choice
Choices = dict[Key, Row | Caller | None]
_CHOICE_LIMIT = 40


class UndecidedError(Exception):
    def __init__(self, key: Key, options: Sequence[Row | Caller | None]) -> None:
        self.key, self.options = key, options


class ImpossibleError(Exception):
    """The table rows and callers chosen for one evaluation make a value depend on itself."""


class Evaluator(Tables):
    def __init__(self, program: CallGraph, choices: Choices) -> None:
        super().__init__(program)
        self.choices = choices
        self._open: set[tuple[str, int]] = set()

    def at(self, path: str, position: int) -> Value:
        key = path, position
        if key not in self._values:
            if key in self._open:
                raise ImpossibleError
            self._open.add(key)
            try:
                self._values[key] = self._evaluate(path, self.outline(path).nodes[position])
            finally:
                self._open.discard(key)
        return self._values[key]

    def branch(self, key: Key, option: Row | Caller | None) -> "Evaluator":
        way = Evaluator(self.program, self.choices | {key: option})
        way._values, way._tuples = self._values.copy(), self._tuples
        return way

    @property
    def rows_taken(self) -> list[Row]:
        return [r for (kind, _), r in self.choices.items() if kind == "row" and isinstance(r, Row)]

    @property
    def origin(self) -> Location | None:
        """The place to link to: the chosen table row, or else the call that gave the arguments."""
        if written := [row for row in self.rows_taken if row.line]:
            return Location(written[-1].path, written[-1].line)
        for caller in reversed(self.choices.values()):
            if isinstance(caller, Caller):
                outline = self.outline(caller.path)
                given = map(outline.plain, outline.nodes[caller.node].arguments)
                if caller.site.subject or any(n.kind == "text" or n.definition for n in given):
                    return Location(caller.path, caller.site.line)
        return None

    def guards(self) -> Iterator[tuple[str, Guard]]:
        for choice in list(self.choices.values()):
            if isinstance(choice, Caller):
                yield from ((choice.path, guard) for guard in choice.site.guards)
            elif choice:
                yield from choice.guards
        for row in self.rows_taken:
            # A row may carry its own condition: `("name", kernel, lambda: version >= "2.4")`.
            nodes = self.outline(row.path).nodes
            rest = nodes[row.position].parts[2:] if nodes[row.position].kind == "list" else ()
            yield from ((row.path, Guard(nodes[p].text)) for p in rest if nodes[p].kind == "lambda")

    def holds(self, path: str, guard: Guard) -> bool | None:
        """Whether a guard is true. `None` if unknown, as for an unknown caller's argument."""
        nodes, pending, seen = self.outline(path).nodes, [guard.test], set()
        while pending:
            node = nodes[at := pending.pop()]
            if node.kind == "parameter":
                if not self.choices.get(("caller", id(nodes[node.parts[1]]))):
                    return None
            elif at not in seen and node.kind != "element":
                seen.add(at)
                pending += node.parts
        try:
            return self.truth(self.at(path, guard.test))
        except (UndecidedError, ImpossibleError, RecursionError):
            return None

    def keyed(self, table: Value) -> dict[str, Row] | None:
        """A dict's values by key. They are cached if they are equal for every row and caller."""
        if not table.path or table.node.kind not in ("dict", "call"):
            return super().keyed(table)
        known = self.program.indexes
        if id(table.node) not in known:
            try:
                known[id(table.node)] = Tables.keyed(Evaluator(self.program, {}), table)
            except (UndecidedError, ImpossibleError):
                known[id(table.node)] = None
        return known[id(table.node)] or super().keyed(table)

    def decorated(self, function: Value) -> Value | None:
        """The definition that the chosen caller decorates: `g` in `@function(...) def g`."""
        caller = self._caller(function)
        if not caller:
            return None
        if caller.site.subject:
            return self.program.at(caller.path, caller.site.subject)
        outer = self.outline(caller.path).nodes[caller.site.node]
        is_applied = caller.site.node != caller.node and len(outer.parts) == 2
        return self.at(caller.path, outer.parts[1]) if is_applied else None

    def _choose(self, key: Key, options: Callable[[], Sequence[Any]]) -> Any:
        if key not in self.choices:
            raise UndecidedError(key, options() if len(self.choices) < _CHOICE_LIMIT else [None])
        return self.choices[key]

    def _caller(self, function: Value) -> Caller | None:
        key = "caller", id(function.node)
        found: Caller | None = self._choose(key, lambda: self.program.callers(function))
        return found

    def _evaluate(self, path: str, node: PyNode) -> Value:
        match node.kind:
            case "element":
                row = self._choose(("row", id(node)), lambda: self.rows(self.at(path, *node.parts)))
                return self.of_row(row or Row())
            case "parameter" | "self":
                return self._argument(path, node)
            case "attribute" if field := self._field(self.at(path, *node.parts), node):
                return field
            case "either":
                holds = self.truth(self.at(path, node.parts[0]))
                return Value() if holds is None else self.at(path, node.parts[2 - holds])
            case "item":
                table, index = (self.at(path, part) for part in node.parts)
                made = self.call(table)
                if made and made.callee.name == "globals" and index.text:
                    return self._global(path, index.text) or Value()
                if index.node.kind == "constant" and index.node.text.lstrip("-").isdecimal():
                    return self.item(table, int(index.node.text))
                return self.item(table, index.text) if index.text else Value()
            case "call":
                return self._result(Value(node, path)) or Value(node, path)
        return super()._evaluate(path, node)

    def _argument(self, path: str, node: PyNode) -> Value:
        function = self.program.at(path, node.parts[1])
        definition, outer = function.definition, self.program.around(function)
        assert definition and definition.function
        arguments = definition.function.arguments
        at = [argument.name for argument in arguments].index(node.text)
        kind = arguments[at].kind
        if at == 0 and self._returns(outer, function):
            return self.decorated(outer) or Value()
        if "*" in kind or not (caller := self._caller(function)):
            return Value(node, path) if node.kind == "self" else self.at(path, node.parts[0])
        if node.kind == "self":
            return self._receiver(function, caller)
        if outer.is_class and not definition.static:
            at -= 1  # the caller does not pass `self`
        call = self.outline(caller.path).nodes[caller.node]
        parts = call.parts[1:] if caller.node else [caller.site.subject or UNKNOWN]
        given = self.positional(caller.path, () if kind == "keyword-only" else parts)
        if node.text in call.keywords:
            return self.at(caller.path, call.keywords[node.text])
        if given is None or at < len(given):
            return self.of_row(given[at]) if given else Value()
        if named := call.keywords.get("**"):
            return self.item(self.at(caller.path, named), node.text)
        return self.at(path, node.parts[0])

    def _receiver(self, method: Value, caller: Caller) -> Value:
        """The object that a method is called on."""
        outline = self.outline(caller.path)
        call = outline.nodes[caller.node]
        called = outline.plain(call.parts[0] if call.parts else caller.site.node)
        if called.kind == "attribute" and outline.spelling(called.parts[0]) == "super":
            own = (n for n in outline.nodes if n.kind == "self" and n.parts[1] == caller.site.owner)
            return next((self._argument(caller.path, node) for node in own), Value())
        if method.short_name == "__init__":
            return Value(call, caller.path)
        return self.at(caller.path, called.parts[0]) if called.kind == "attribute" else Value()

    def _returns(self, outer: Value, function: Value) -> bool:
        returned = outer.definition.returns if outer.definition else ()
        return any(self.outline(outer.path).plain(at) is function.node for at in returned)

    def _result(self, value: Value) -> Value | None:
        """The result of a call of a simple helper, a string method, `get`, `getattr` or `len`."""
        callee = self.at(value.path, value.node.parts[0])
        if callee.definition and len(callee.definition.returns) == 1:
            return self._returned(callee, value)
        owner, method = callee.owner, callee.attribute
        is_known = callee.name in ("getattr", "len") or method in (
            *string_methods.TEXT_METHODS,
            "get",
        )
        if not (call := self.call(value) if is_known else None):
            return None
        first, second = call.get(0) or Value(), call.get(1) or Value()
        if callee.name == "getattr":
            return self._attribute(first, second.text) if second.text else None
        if callee.name == "len":
            items = self.items(first)
            return None if items is None else Value(PyNode("constant", str(len(items))))
        if owner and method == "get":
            default = call.arguments[1] if call.arguments[1:] else Value(NONE)
            return self.item(owner, first.text, default) if first.text else None
        made = (
            string_methods.applied(owner.text, method, call)
            if owner and owner.text is not None
            else None
        )
        return self.of_row(Row(items=tuple(made))) if isinstance(made, list) else made

    def _returned(self, function: Value, call: Value) -> Value | None:
        assert function.definition
        key = "caller", id(function.node)
        caller = self.program.caller_at(call)
        if not caller or len(self.choices) >= _CHOICE_LIMIT:
            return None
        inner = Evaluator(self.program, self.choices | {key: caller})
        inner._open, inner._tuples = self._open, self._tuples
        result = inner.at(function.path, function.definition.returns[0])
        if result.node.kind == "text":
            return result
        # A table's items are evaluated later, so keep the function bound to this call.
        is_made = result.node.kind in (*TABLES, "call", "join")
        return result if is_made and self._bind(function, caller) else None

    def _field(self, owner: Value, mention: PyNode) -> Value | None:
        """The value of `object.field`: one of those that the class's methods assign to it."""
        cls, name = self.class_of(owner), mention.text
        assigned = [
            Row(each.path, at)
            for each in (self.lineage(cls) if cls else ())
            for at in (each.definition.assigned.get(name, ()) if each.definition else ())
        ]
        if not (cls and assigned):
            return self.fields(owner).get(name)
        constructor, caller = self.member(cls, "__init__"), self.program.caller_at(owner)
        if constructor and caller and not self._bind(constructor[0], caller):
            return Value()  # the constructor is already bound to another instance
        # Choose for each use of the field, because `self.rows = f(self.rows)` uses an older value.
        value = self.of_row(self._choose(("field", id(mention)), lambda: assigned) or Row())
        return replace(value, names=(f"{cls.name}.{name}", *value.names))

    def _bind(self, function: Value, caller: Caller) -> bool:
        """Bind the function to this call; false if it is bound to another."""
        bound = self.choices.setdefault(("caller", id(function.node)), caller)
        return isinstance(bound, Caller) and bound.path == caller.path and bound.node == caller.node

    def _global(self, path: str, name: str) -> Value | None:
        return self.program._global(path, name)

    def _starred(self, path: str, name: str) -> Value | None:
        return self.program._starred(path, name)
