"""A file's expressions and assignments as the nodes of its outline."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opatlas.scanning.python import syntax
from opatlas.scanning.python.outline import TABLES, UNKNOWN, FileOutline, Guard, PyNode

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Table = Literal["list", "dict"]
_PERCENT = re.compile(r"([^%{}]|%[sd])*")
_DEPTH = 60  # more deeply nested expressions count as unknown


class PyScope(Struct, frozen=True):
    names: ChainMap[str, int]
    path: str = ""
    outer: ChainMap[str, int] | None = None  # in a class body, the names that its methods can see
    guards: tuple[Guard, ...] = ()
    looped: bool = False
    runs: bool = True
    owner: int = UNKNOWN  # the enclosing function or class

    def under(self, condition: str, test: int = UNKNOWN) -> "PyScope":
        return replace(self, guards=(*self.guards, Guard(condition, test, "<locals>" in self.path)))


class Expressions:
    def __init__(self, wanted: re.Pattern[str]) -> None:
        self.wanted = wanted
        self.outline = FileOutline([PyNode("unknown")], {}, [], [])
        self.inner: dict[ast.AST, PyScope] = {}  # the scope inside each comprehension
        self._made: dict[ast.AST, int] = {}

    def add(self, node: PyNode) -> int:
        self.outline.nodes.append(node)
        return len(self.outline.nodes) - 1

    def negation(self, test: int) -> int:
        return self.add(PyNode("test", "Not", (test,)))

    def sought(self, options: Iterable[int]) -> int:
        """Of a name's possible values, pick an imported function that registers operators."""
        imported = (at for at in options if self.outline.plain(at).kind == "attribute")
        wanted = (at for at in imported if self.wanted.search(self.outline.spelling(at)))
        return next(wanted, UNKNOWN)

    def bind(self, target: ast.expr | None, value: int, scope: PyScope) -> None:
        match target:
            case ast.Name(name):
                scope.names[name] = self.add(PyNode("variable", scope.path + name, (value,)))
            case ast.Tuple(parts) | ast.List(parts):
                stars = [at for at, part in enumerate(parts) if isinstance(part, ast.Starred)]
                for at, part in enumerate(parts):
                    index = at - len(parts) if stars and at > stars[0] else at
                    self.bind(part, self._item(value, index), scope)
            case ast.Starred(part) | ast.Attribute(part, "__name__"):
                self.bind(part, UNKNOWN, scope)
            case ast.Attribute() if (assigned := self._field(target, scope)) is not None:
                assigned.append(value)
            case ast.Subscript(table, key):
                pair = PyNode("list", "", (self.value(key, scope), value), line=target.lineno)
                self.grow(table, self.add(pair), scope, "dict")

    def change(self, call: ast.Call, scope: PyScope) -> None:
        """Record a call that changes a table, such as `table.append(row)`."""
        match call:
            case ast.Call(ast.Attribute(table, "append" | "add" | "insert"), [*_, row]):
                self.grow(table, self.value(row, scope), scope)
            case ast.Call(ast.Attribute(table, "extend"), [rows]):
                self.grow(table, self.spread(self.value(rows, scope)), scope)
            case ast.Call(ast.Attribute(table, "update"), given, named):
                rows = ast.Call(ast.Name("dict"), given, named, lineno=call.lineno)
                made = self.value(rows if named or len(given) != 1 else given[0], scope)
                self.grow(table, self.spread(made), scope, "dict")
            case ast.Call(ast.Attribute(table, "setdefault"), [key, value]):
                target = ast.Subscript(table, key, lineno=call.lineno)
                self.bind(target, self.value(value, scope), scope)
            case ast.Call(ast.Attribute(table, "pop" | "remove" | "discard" | "clear")):
                self.forget(table, scope)

    def grow(self, table: ast.expr, row: int, scope: PyScope, kind: _Table = "list") -> None:
        row = self.add(PyNode("row", "", (row,), line=table.lineno, guards=scope.guards))
        if (assigned := self._field(table, scope)) is not None:
            assigned.append(self.add(PyNode(kind, "", (row,))))
            return
        position = self.outline.origin(self.value(table, scope))
        if self.outline.nodes[position].kind in (*TABLES, "attribute", "call", "free", "join"):
            self.outline.added.setdefault(position, []).append(row)

    def forget(self, table: ast.expr, scope: PyScope) -> None:
        """Mark a table's rows as unknown, because one was removed."""
        position = self.outline.origin(self.value(table, scope))
        if self.outline.nodes[position].kind in TABLES:
            self.outline.nodes[position] = PyNode("unknown")
        else:
            self.grow(table, self.spread(UNKNOWN), scope)

    def spread(self, table: int) -> int:
        return self.add(PyNode("spread", "", (table,)))

    def value(self, node: ast.expr, scope: PyScope, depth: int = 0) -> int:
        if (made := self._made.get(node)) is None:
            if depth > _DEPTH:
                made = UNKNOWN
            elif isinstance(
                node, ast.Name
            ):  # half of all nodes are names, so they skip the `match`
                made = self._name(node.id, scope)
            else:
                made = self._value(node, scope, depth)
            self._made[node] = made
        return made

    def _name(self, name: str, scope: PyScope) -> int:
        for names in scope.names.maps:
            if name in names:
                return names[name]
        return self.add(PyNode("free", name))

    def _value(self, node: ast.expr, scope: PyScope, depth: int) -> int:
        def values(*parts: ast.expr) -> tuple[int, ...]:
            return tuple([self.value(part, scope, depth + 1) for part in parts])

        match node:
            case ast.Attribute(owner, name):
                return self.add(PyNode("attribute", name, values(owner)))
            case ast.Constant(str(text)):
                return self.add(PyNode("text", syntax.encodable(text)))
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return self.add(PyNode("constant", syntax.spell(node)))
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
                return self.add(PyNode("attribute", syntax.encodable(name), values(owner)))
            case ast.Call(function, arguments, keywords):
                named = {word.arg or "**": values(word.value)[0] for word in keywords}
                if any(isinstance(argument, ast.Starred) for argument in arguments):
                    named.setdefault("**", UNKNOWN)
                parts = values(function, *arguments)
                return self.add(PyNode("call", "", parts, named, line=node.lineno))
            case ast.IfExp(_, first, second) | ast.BoolOp(ast.Or(), [first, second]) if (
                found := self.sought(values(first, second))
            ):
                return found
            case ast.IfExp(test, first, second):
                return self.add(PyNode("either", "", values(test, first, second)))
            case ast.BinOp(ast.Constant(str(form)), ast.Mod(), given) if _PERCENT.fullmatch(form):
                fields = form.replace("%s", "{}").replace("%d", "{}")
                template = self.add(PyNode("text", syntax.encodable(fields)))
                method = self.add(PyNode("attribute", "format", (template,)))
                fillers = given.elts if isinstance(given, ast.Tuple) else [given]
                return self.add(PyNode("call", "", (method, *values(*fillers))))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return self.add(PyNode("list", "", values(*items), line=node.lineno))
            case ast.Starred(table):
                return self.spread(*values(table))
            case ast.Dict(keys, items):
                pairs = (
                    self.add(PyNode("list", "", values(key, item), line=key.lineno))
                    if key
                    else self.spread(*values(item))
                    for key, item in zip(keys, items, strict=True)
                )
                return self.add(PyNode("dict", "", tuple(pairs)))
            case ast.JoinedStr(items):
                return self.add(PyNode("join", "", values(*items)))
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
                return self.add(PyNode("join", "", values(left, right)))
            case ast.FormattedValue(inner, -1, None):
                return values(inner)[0]
            case ast.Subscript(generic) if re.match("[A-Z]+[a-z]", syntax.callee(generic)):
                return values(generic)[0]  # `Class[T]` is treated as `Class`
            case ast.Subscript(owner, index):
                return self.add(PyNode("item", "", values(owner, index)))
            case ast.Compare(left, [operation], [right]):
                return self.add(PyNode("test", type(operation).__name__, values(left, right)))
            case ast.BoolOp(logic, items):
                return self.add(PyNode("test", type(logic).__name__, values(*items)))
            case ast.UnaryOp(ast.Not(), operand):
                return self.negation(*values(operand))
            case ast.Lambda(ast.arguments([], [], None, [], _, None), body):
                return self.add(PyNode("lambda", syntax.spell(body)))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node, scope, depth + 1)
        return UNKNOWN

    def _comprehension(self, node: Comprehension, scope: PyScope, depth: int) -> int:
        scope = replace(scope, names=scope.names.new_child(), looped=True)
        for loop in node.generators:
            element = PyNode("element", "", (self.value(loop.iter, scope, depth),))
            self.bind(loop.target, self.add(element), scope)
            for test in loop.ifs:
                scope = scope.under("", self.value(test, scope, depth))
        self.inner[node] = scope
        if isinstance(node, ast.DictComp):
            pair = self.value(node.key, scope, depth), self.value(node.value, scope, depth)
            made = self.add(PyNode("list", "", pair))
        else:
            made = self.value(node.elt, scope, depth)
        row = self.add(PyNode("row", "", (made,), guards=scope.guards))
        return self.add(PyNode("dict" if isinstance(node, ast.DictComp) else "list", "", (row,)))

    def _item(self, table: int, index: int) -> int:
        given = self.outline.nodes[table]
        if self.outline.is_fixed(given) and -len(given.parts) <= index < len(given.parts):
            return given.parts[index]
        return self.add(PyNode("item", "", (table, self.add(PyNode("constant", str(index))))))

    def _field(self, target: ast.expr, scope: PyScope) -> list[int] | None:
        """For `self.name`, the values that its class assigns to it."""
        if not (isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name)):
            return None
        owner = self.outline.plain(scope.names.get(target.value.id, UNKNOWN))
        cls = self.outline.nodes[owner.parts[0]].definition if owner.kind == "self" else None
        return cls.assigned.setdefault(target.attr, []) if cls else None
