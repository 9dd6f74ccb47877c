"""Following a file's statements in order, to make its outline."""

import ast
import re
from bisect import bisect_left
from collections import ChainMap
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from opatlas.scanning.python import syntax
from opatlas.scanning.python.expressions import Comprehension, Expressions, PyScope
from opatlas.scanning.python.outline import (
    TABLES,
    UNKNOWN,
    CallSite,
    Definition,
    FileOutline,
    PyNode,
)
from opatlas.scanning.python.syntax import FunctionNode, UnreadableError

_NEVER = re.compile(r"(\w+\.)?TYPE_CHECKING|False|0|__name__ == '__main__'")
_LEAVES = (ast.Name, ast.Constant, ast.expr_context, ast.operator)
_IMPORTS = ("module", "attribute")
_EXITS = (ast.Continue, ast.Return, ast.Raise)


def read_outline(content: bytes, package: str, wanted: Sequence[str], whole: bool) -> FileOutline:
    """Outline a file. Relative imports start from `package`.

    To save time, function bodies and nested calls are skipped unless `whole` is set, or they
    mention something that matches a pattern in `wanted`.
    """
    text, tree = syntax.parse(content)
    try:
        return _Reader(text, package, wanted, whole).read(tree)
    except (RecursionError, ValueError):
        problem = " has an expression or a chain of branches that is too long. Split it."
        raise UnreadableError(problem) from None


def _lines_with(patterns: Iterable[str], text: str) -> list[int]:
    """The lines that match. Separate searches are faster than one combined pattern."""
    lines, line, counted = [], 1, 0
    for at in sorted(found.start() for each in patterns for found in re.finditer(each, text)):
        lines.append(line := line + text.count("\n", counted, at))
        counted = at
    return lines


class _Reader(Expressions):
    def __init__(self, text: str, package: str, patterns: Sequence[str], whole: bool) -> None:
        super().__init__(re.compile("|".join(patterns)))
        self.text, self.package, self.whole = "" if whole else text, package, whole
        self.marked = _lines_with(patterns, self.text)
        self.generators: dict[int, int] = {}  # for each generator, the list of what it yields
        self.bodies: list[tuple[FunctionNode, PyScope]] = []

    def read(self, tree: ast.Module) -> FileOutline:
        self.block(tree.body, PyScope(ChainMap(self.outline.names)))
        aliases = {
            name
            for name, node in self.outline.names.items()
            if self.text and self.wanted.search(self.outline.spelling(node))
        }
        calls = [rf"{name}\((?<!\w{name}\()" for name in aliases if not self.wanted.search(name)]
        self.marked = sorted({*self.marked, *_lines_with(calls, self.text)})
        for function, scope in self.bodies:  # bodies run later, so they see the final names
            if self.is_marked(function.body[0], function):
                self.body(function, scope)
        return self.outline

    def body(self, function: FunctionNode, scope: PyScope) -> None:
        local = replace(scope, names=scope.names.new_child())
        definition = self.outline.nodes[scope.owner].definition
        assert definition
        around = self.outline.nodes[definition.owner].definition
        is_method = around and not around.function and not definition.static
        for at, (name, _, default) in enumerate(syntax.parameters(function)):
            parts = self.value(default, scope) if default else UNKNOWN, scope.owner
            node = PyNode("parameter", name.arg, parts)
            if is_method and at == 0:
                node = PyNode("self", name.arg, (definition.owner, scope.owner))
            self.bind(ast.Name(name.arg), self.add(node), local)
        self.block(function.body, local)

    def is_marked(self, first: ast.stmt, last: ast.stmt) -> bool:
        if self.whole:
            return True
        at = bisect_left(self.marked, syntax.first_line(first))
        return at < len(self.marked) and self.marked[at] <= (last.end_lineno or 0)

    def block(self, statements: Iterable[ast.stmt], scope: PyScope) -> None:
        for statement in statements:
            self.statement(statement, scope)
            if isinstance(statement, ast.If) and isinstance(statement.body[-1], _EXITS):
                scope = scope.under("", self.negation(self.value(statement.test, scope)))

    def statement(self, node: ast.stmt, scope: PyScope) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.define(node, scope)
            case ast.Import() | ast.ImportFrom():
                self.imports(node, scope)
            case ast.If():
                self.choice(node, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                if not isinstance(node, ast.While):
                    element = PyNode("element", "", (self.value(node.iter, scope),))
                    self.bind(node.target, self.add(element), scope)
                body = replace(scope, looped=True)
                self.branches(scope, [(node.body, body), (node.orelse, scope)])
            case ast.Try() | ast.TryStar():
                handlers = [
                    (each.body, scope.under(f"on {syntax.callee(each.type) or 'an error'}"))
                    for each in node.handlers
                ]
                self.branches(scope, [(node.body + node.orelse, scope), *handlers])
                self.block(node.finalbody, scope)
            case ast.Match():
                cases = [
                    (case.body, f"{syntax.spell(node.subject)} matches {ast.unparse(case.pattern)}")
                    for case in node.cases
                ]
                self.branches(scope, [(body, scope.under(test)) for body, test in cases])
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self.bind(item.optional_vars, self.value(item.context_expr, scope), scope)
                self.block(node.body, scope)
            case ast.AugAssign(target, operation, more):
                kinds = (self.outline.plain(self.value(e, scope)).kind for e in (target, more))
                if set(kinds) & set(TABLES) and isinstance(operation, ast.Add | ast.BitOr):
                    self.grow(target, self.spread(self.value(more, scope)), scope)
                else:
                    self.bind(target, UNKNOWN, scope)
            case ast.Expr(ast.Yield(row)) if row:
                self.yielded(row, scope)
            case ast.Expr(ast.YieldFrom(rows)):
                self.yielded(ast.Starred(rows), scope)
            case ast.Delete([ast.Subscript(table)]):
                self.forget(table, scope)
            case ast.Assign() | ast.AnnAssign() | ast.Expr() | ast.Return() if node.value:
                value = self.value(node.value, scope)
                if scope.runs:
                    self.calls(node, node.value, value, scope)
                owner = self.outline.nodes[scope.owner].definition
                if owner and isinstance(node, ast.Return):
                    owner.returns.append(value)
                for target in getattr(node, "targets", None) or [getattr(node, "target", None)]:
                    self.bind(target, value, scope)

    def yielded(self, row: ast.expr, scope: PyScope) -> None:
        """A generator is read as if it returned a list."""
        if not (function := self.outline.nodes[scope.owner].definition):
            return
        if scope.owner not in self.generators:
            self.generators[scope.owner] = self.add(PyNode("list"))
            function.returns.append(self.generators[scope.owner])
        made = self.add(PyNode("row", "", (self.value(row, scope),), guards=scope.guards))
        self.outline.added.setdefault(self.generators[scope.owner], []).append(made)

    def imports(self, node: ast.Import | ast.ImportFrom, scope: PyScope) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.names[alias.asname or name] = self.add(PyNode("module", name))
            return
        start = self.package.rsplit(".", node.level - 1)[0] if node.level else ""
        origin = ".".join(filter(None, (start, node.module)))
        module = self.add(PyNode("module", origin))
        for alias in node.names:
            if alias.name == "*":
                self.outline.stars.append(origin)
            else:
                imported = PyNode("attribute", alias.name, (module,))
                scope.names[alias.asname or alias.name] = self.add(imported)

    def choice(self, node: ast.If, scope: PyScope) -> None:
        test = syntax.spell(node.test)
        if _NEVER.fullmatch(test):
            self.branches(scope, [(node.orelse, scope), (node.body, replace(scope, runs=False))])
            return
        plain = isinstance(node.test, ast.Name | ast.Attribute | ast.Call)
        holds = f"({test})" if isinstance(node.test, ast.BoolOp) else test
        fails = f"not {test}" if plain else f"not ({test})"
        if isinstance(node.test, ast.UnaryOp) and isinstance(node.test.op, ast.Not):
            fails = test.removeprefix("not ")
        value = self.value(node.test, scope)
        otherwise = scope.under(fails, self.negation(value))
        ways = [(node.body, scope.under(holds, value)), (node.orelse, otherwise)]
        self.outline.conditional.extend(self.branches(scope, ways))

    def branches(self, scope: PyScope, ways: list[tuple[list[ast.stmt], PyScope]]) -> list[int]:
        """Read alternative blocks. If they bind one name differently, the first binding wins.

        Returns the imports that won over other imports.
        """
        chosen = []
        bound: list[dict[str, int]] = [{} for _ in ways]
        for (body, way), names in zip(ways, bound, strict=True):
            self.block(body, replace(way, names=scope.names.new_child(names)))
        for name in dict.fromkeys(name for names in bound for name in names):
            found = (names.get(name, scope.names.get(name)) for names in bound)
            options = [option for option in found if option is not None]
            values = [self.outline.plain(option) for option in options]
            real = [at for at, value in enumerate(values) if value != PyNode("constant", "None")]
            literal = any(values[at].kind in ("text", "join", "constant", *TABLES) for at in real)
            if literal and any(value != values[0] for value in values):
                scope.names[name] = UNKNOWN  # a literal may be a name or a device: never guess it
            else:
                scope.names[name] = self.sought(options) or options[real[0] if real else 0]
                imports = [at for at in options if self.outline.plain(at).kind in _IMPORTS]
                if len(set(map(self.outline.spelling, imports))) > 1:
                    chosen.append(scope.names[name])
        for names in bound:
            names.clear()  # so that a function defined in a branch sees the merged bindings
        return chosen

    def define(self, node: FunctionNode | ast.ClassDef, scope: PyScope) -> None:
        path, line = scope.path + node.name, syntax.first_line(node)
        decorators = tuple(self.value(decorator, scope) for decorator in node.decorator_list)
        outer = scope.names if scope.outer is None else scope.outer
        subject = self.add(PyNode("unknown"))  # reserved now, because the members refer to it
        inner = replace(scope, owner=subject)
        if isinstance(node, ast.ClassDef):
            members: dict[str, int] = {}
            inner = replace(inner, names=outer.new_child(members), path=f"{path}.", outer=outer)
            self.block(node.body, inner)
            definition = Definition(
                *(node.name, path, line, syntax.doc_of(node), decorators),
                bases=tuple(self.value(base, scope) for base in node.bases),
                members=members,
                fields=syntax.fields_of(node),
            )
        else:
            inner = replace(inner, names=outer, path=f"{path}.<locals>.", outer=None)
            self.bodies.append((node, inner))
            *before, last = node.body
            refuses = isinstance(last, ast.Raise) and syntax.callee(last.exc)
            definition = Definition(
                *(node.name, path, line, "", decorators),
                function=syntax.function_of(node, lambda default: self.default(default, scope)),
                stub=refuses == "NotImplementedError"
                and all(isinstance(other, ast.Expr) for other in before),
                static="staticmethod" in map(syntax.callee, node.decorator_list),
            )
        definition = replace(definition, owner=scope.owner)
        self.outline.nodes[subject] = PyNode("definition", definition=definition)
        scope.names[node.name] = subject
        for decorator, written in zip(decorators, node.decorator_list, strict=True):
            if scope.runs:
                self.site(decorator, written, scope, subject=subject)

    def default(self, node: ast.expr, scope: PyScope) -> str:
        """Spell a default. The name of a constant becomes its value, as in `inspect.signature`."""
        value = self.outline.plain(scope.names.get(spelled := syntax.spell(node), UNKNOWN))
        return {"text": repr(value.text), "constant": value.text}.get(value.kind, spelled)

    def calls(self, statement: ast.stmt, root: ast.expr, value: int, scope: PyScope) -> None:
        if isinstance(root, ast.Call):
            returned, discarded = (isinstance(statement, kind) for kind in (ast.Return, ast.Expr))
            self.site(value, root, scope, returned=returned, discarded=discarded)
            self.change(root, scope)
        pending: list[tuple[ast.AST, PyScope]] = [(root, scope)]
        if not self.is_marked(statement, statement):
            return
        while pending:
            node, scope = pending.pop()
            if isinstance(node, Comprehension):
                self.value(node, scope)
                scope = self.inner.get(node, replace(scope, looped=True))
            elif isinstance(node, ast.Lambda):
                hidden = {argument.arg: UNKNOWN for argument in node.args.args}
                scope = replace(scope, names=scope.names.new_child(hidden), looped=True)
            elif isinstance(node, ast.Call) and node is not root:
                self.site(self.value(node, scope), node, scope)
            children = [c for c in ast.iter_child_nodes(node) if not isinstance(c, _LEAVES)]
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Call):
                del children[0]  # record `f(a)(b)` as one call site, not two
            pending += [(child, scope) for child in reversed(children)]

    def site(self, node: int, written: ast.expr, scope: PyScope, **fields: Any) -> None:
        fields.update(guards=scope.guards, looped=scope.looped, owner=scope.owner)
        around = scope.path.partition(".<locals>")[0].rstrip(".")
        end = written.end_lineno, written.end_col_offset
        self.outline.sites.append(CallSite(node, written.lineno, scope=around, end=end, **fields))
