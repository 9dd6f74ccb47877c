"""The sites of a Python file: decorators, calls, functions, methods, branches, rows and enums."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from opatlas.model import Schema, replace
from opatlas.scanning.declaration import SUBJECT, Arguments, Word
from opatlas.scanning.declared.sites import Form, Site, Wanted
from opatlas.scanning.python.interface import Interface, schema_of, unbound
from opatlas.scanning.python.syntax import callee, doc_of, encodable, function_of, spell

_Definition = ast.FunctionDef | ast.ClassDef
_Sequence = ast.List | ast.Tuple | ast.Set
_PREFIXED = re.compile(r"(_?[a-z]+_|(?=[A-Z]))(\w+)")  # as in `convert_relu`, or `Relu`
_BLOCKS = ("body", "orelse", "finalbody", "handlers")


class PythonSites:
    def __init__(self, path: str, module: ast.Module, wanted: Wanted) -> None:
        self._path, self._module, self._wanted = path, module, wanted
        self._constants = _assignments(module.body)

    def __iter__(self) -> Iterator[Site]:
        found = self._in_block(self._module.body, "")
        return (site for site in found if self._wanted(site.head))

    def _in_block(self, block: Sequence[Any], function: str) -> Iterator[Site]:
        for node in block:
            match node:
                case ast.FunctionDef() | ast.ClassDef():
                    yield from self._of_definition(node)
                case ast.Assign([ast.Subscript(table, key), *_], value):
                    yield self._site("table", _head(table), node, [key, value])
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    yield from self._of_value(_head(target), value)
                case ast.Expr(ast.Call(ast.Attribute(table, "update" | "extend"), [value])):
                    yield from self._of_value(_head(table), value)
                case ast.Expr(value) | ast.Return(ast.expr() as value):
                    yield from self._of_value(function, value)
                case ast.If(ast.Compare(left, [ast.Eq() | ast.In()], [names])):
                    yield self._site("branch", callee(left), node, [names])
            inner = node.name if isinstance(node, _Definition) else function
            for field in _BLOCKS:
                yield from self._in_block(getattr(node, field, ()), inner)

    def _of_definition(self, node: _Definition) -> Iterator[Site]:
        subject: Arguments = {SUBJECT: (Word(node.name, "name"),)}
        schema = partial(_schema, node)
        for decorator in node.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            # A class's attributes count as keywords, as in `target = "add"`.
            keywords = _assignments(node.body) if isinstance(node, ast.ClassDef) else {}
            keywords |= {word.arg: word.value for word in call.keywords if word.arg}
            site = self._site("decorator", _head(call.func), decorator, call.args, keywords)
            yield replace(site, arguments={**site.arguments, **subject}, schema=schema)
        if isinstance(node, ast.ClassDef):
            yield from self._of_members(node)
        elif not node.decorator_list and (name := _PREFIXED.fullmatch(node.name)):
            given: Arguments = {0: (Word(name[2], "text"),), **subject}
            yield Site("function", f"def {name[1]}".strip(), self._path, node.lineno, given, schema)

    def _of_members(self, owner: ast.ClassDef) -> Iterator[Site]:
        is_enum = any(callee(base).endswith("Enum") for base in owner.bases)
        for member in owner.body:
            match member:
                case ast.FunctionDef(name, _, body):
                    given: Arguments = {0: (Word(owner.name, "name"),)}
                    site = Site("method", name, self._path, member.lineno, given)
                    raises = isinstance(body[-1], ast.Raise) and len(body) < 3
                    yield replace(site, schema=partial(_schema, owner), raises=raises)
                case ast.Assign([ast.Name(name)]) if is_enum:
                    given = {0: (Word(name, "name"),)}
                    yield Site("enum", owner.name, self._path, member.lineno, given)

    def _of_value(self, table: str, value: ast.expr) -> Iterator[Site]:
        match value:
            case ast.Dict(keys, values) if self._wanted(table):
                for key, item in zip(keys, values, strict=True):
                    yield self._site("table", table, key or item, [key or ast.Starred(item), item])
            case ast.List(rows) | ast.Tuple(rows) | ast.Set(rows) if self._wanted(table):
                for row in rows:
                    cells = row.elts if isinstance(row, _Sequence) else [row]
                    cells = row.args if isinstance(row, ast.Call) else cells
                    yield self._site("table", table, row, cells)
            case ast.Call(_, [ast.Dict() | ast.List() | ast.Set() as rows]):  # as in `set([...])`
                yield from self._of_value(table, rows)
            case ast.Call(ast.Call(function, given), [subject]):  # as in `register("add")(f)`
                site = self._site("decorator", _head(function), value, given)
                yield replace(site, arguments={**site.arguments, SUBJECT: self._words(subject)})
            case ast.Call(function, given, keywords) if self._wanted(_head(function)):
                named = {word.arg: word.value for word in keywords if word.arg}
                yield self._site("call", _head(function), value, given, named)

    def _site(
        self,
        form: Form,
        head: str,
        node: ast.expr | ast.stmt,
        given: Sequence[ast.expr],
        keywords: dict[str, ast.expr] | None = None,
    ) -> Site:
        pairs: list[tuple[int | str, ast.expr]] = [*enumerate(given), *(keywords or {}).items()]
        arguments = {place: self._words(value) for place, value in pairs if self._wanted(head)}
        return Site(form, head, self._path, node.lineno, arguments)

    def _words(self, node: ast.expr) -> tuple[Word, ...]:
        node = node.value if isinstance(node, ast.Starred) else node
        node = self._constants.get(node.id, node) if isinstance(node, ast.Name) else node
        return tuple(map(_word, node.elts if isinstance(node, _Sequence) else [node]))


def _word(node: ast.expr) -> Word:
    match node:
        case ast.Constant(str(text)):
            return Word(encodable(text), "text")
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return Word(str(number), "number")
        case ast.Name(name):
            return Word(name, "name" if re.match("[A-Z].*[a-z]", name) else "variable")
        case ast.Attribute() if re.fullmatch(r"[\w.]+", text := spell(node)):
            return Word(text, "variable" if re.match(r"(self|cls)\.", text) else "name")
    return Word("", "code")


def _head(node: ast.expr) -> str:
    """A dotted name, without `self`."""
    is_dotted = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute)
    return spell(node).removeprefix("self.") if is_dotted else callee(node)


def _assignments(block: list[ast.stmt]) -> dict[str, ast.expr]:
    """The strings, dotted names and lists that a block assigns to names."""
    found: dict[str, ast.expr] = {}
    for node in block:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if isinstance(value, ast.Constant | ast.Attribute | _Sequence):
                    found[name] = value
    return found


def _schema(node: _Definition) -> Schema:
    if isinstance(node, ast.FunctionDef):
        return schema_of(Interface(node.name, doc_of(node), function_of(node)), None)
    methods = (each for each in node.body if isinstance(each, ast.FunctionDef))
    own = (unbound(function_of(each)) for each in methods if each.name == "__init__")
    return schema_of(Interface(node.name, doc_of(node), next(own, None), is_class=True), None)
