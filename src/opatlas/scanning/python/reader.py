"""Following a file's statements in order, to make its outline."""

import ast
import re
from bisect import bisect_left
from collections import ChainMap
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from opatlas.scanning.python import syntax
from opatlas.scanning.python.outline import UNKNOWN, Definition, Node, Outline, Site
from opatlas.scanning.python.syntax import FunctionNode, UnreadableError

_NEVER = re.compile(r"(\w+\.)?TYPE_CHECKING|False|0|__name__ == '__main__'")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DEPTH = 60  # expressions are unknown below it


class _Scope(Struct, frozen=True):
    names: ChainMap[str, int]
    path: str = ""
    outer: ChainMap[str, int] | None = None  # in a class: what its methods see
    conditions: tuple[str, ...] = ()
    looped: bool = False
    runs: bool = True

    def under(self, condition: str) -> "_Scope":
        return replace(self, conditions=(*self.conditions, condition))


def read_outline(content: bytes, package: str, wanted: re.Pattern[str]) -> Outline:
    """`package` is where relative imports start.

    Most of a file is function bodies and nested calls. Those are followed only where their text
    matches `wanted`, or holds another name for something that does.
    """
    text, tree = syntax.parse(content)
    try:
        return _Reader(text, package, wanted).read(tree)
    except (RecursionError, ValueError):
        raise UnreadableError(
            " has an expression or a chain of branches that is too long. Split it."
        ) from None


class _Reader:
    def __init__(self, text: str, package: str, wanted: re.Pattern[str]) -> None:
        self.lines, self.package, self.wanted = text.split("\n"), package, wanted
        self.outline = Outline([Node("unknown")], {}, [], [])
        self.marked = [n for n, line in enumerate(self.lines, 1) if wanted.search(line)]
        self.bodies: list[tuple[FunctionNode, _Scope]] = []

    def read(self, tree: ast.Module) -> Outline:
        self.block(tree.body, _Scope(ChainMap(self.outline.names)))
        aliases = {
            name
            for name, node in self.outline.names.items()
            if self.wanted.search(self.outline.spelling(node)) and not self.wanted.search(name)
        }
        if aliases:
            calls = re.compile(r"\b(\w+)\(")
            lines = enumerate(self.lines, 1)
            more = (n for n, line in lines if not aliases.isdisjoint(calls.findall(line)))
            self.marked = sorted({*self.marked, *more})
        for function, scope in self.bodies:  # a body runs later, and sees the final bindings
            if self.is_marked(function.body[0], function):
                local = replace(scope, names=scope.names.new_child())
                for argument in syntax.function_of(function).arguments:
                    self.bind(ast.Name(argument.name), UNKNOWN, local)
                self.block(function.body, local)
        return self.outline

    def is_marked(self, first: ast.stmt, last: ast.stmt) -> bool:
        at = bisect_left(self.marked, syntax.first_line(first))
        return at < len(self.marked) and self.marked[at] <= (last.end_lineno or 0)

    def block(self, statements: Iterable[ast.stmt], scope: _Scope) -> None:
        for statement in statements:
            self.statement(statement, scope)

    def statement(self, node: ast.stmt, scope: _Scope) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.define(node, scope)
            case ast.Import() | ast.ImportFrom():
                self.imports(node, scope)
            case ast.If():
                self.choice(node, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                self.bind(getattr(node, "target", None), UNKNOWN, scope)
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
            case ast.AugAssign():
                self.bind(node.target, UNKNOWN, scope)
            case ast.Assign() | ast.AnnAssign() | ast.Expr() | ast.Return() if node.value:
                value = self.value(node.value, scope)
                if scope.runs:
                    self.calls(node, node.value, value, scope)
                for target in getattr(node, "targets", None) or [getattr(node, "target", None)]:
                    self.bind(target, value, scope)

    def imports(self, node: ast.Import | ast.ImportFrom, scope: _Scope) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.names[alias.asname or name] = self.add(Node("module", name))
            return
        start = self.package.rsplit(".", node.level - 1)[0] if node.level else ""
        origin = ".".join(filter(None, (start, node.module)))
        module = self.add(Node("module", origin))
        for alias in node.names:
            if alias.name == "*":
                self.outline.stars.append(origin)
            else:
                imported = Node("attribute", alias.name, (module,))
                scope.names[alias.asname or alias.name] = self.add(imported)

    def choice(self, node: ast.If, scope: _Scope) -> None:
        test = syntax.spell(node.test)
        if _NEVER.fullmatch(test):
            ways = [(node.orelse, scope), (node.body, replace(scope, runs=False))]
        else:
            plain = isinstance(node.test, ast.Name | ast.Attribute | ast.Call)
            holds = f"({test})" if isinstance(node.test, ast.BoolOp) else test
            fails = f"not {test}" if plain else f"not ({test})"
            ways = [(node.body, scope.under(holds)), (node.orelse, scope.under(fails))]
        self.branches(scope, ways)

    def branches(self, scope: _Scope, ways: list[tuple[list[ast.stmt], _Scope]]) -> None:
        """Where branches bind a name differently, the later ones are taken to be fallbacks."""
        bound: list[dict[str, int]] = [{} for _ in ways]
        for (body, way), names in zip(ways, bound, strict=True):
            self.block(body, replace(way, names=scope.names.new_child(names)))
        for name in dict.fromkeys(name for names in bound for name in names):
            found = (names.get(name, scope.names.get(name)) for names in bound)
            options = [option for option in found if option is not None]
            values = [self.outline.plain(option) for option in options]
            real = [at for at, value in enumerate(values) if value != Node("constant", "None")]
            literal = any(values[at].kind in ("text", "join", "list", "constant") for at in real)
            if literal and any(value != values[0] for value in values):
                scope.names[name] = UNKNOWN  # but a name or a device is never guessed
            else:
                scope.names[name] = self.sought(options) or options[real[0] if real else 0]
        for names in bound:
            names.clear()  # functions defined in a branch see the outcome

    def sought(self, options: Iterable[int]) -> int:
        """Among alternatives, a function that registers: the others stand in if it is missing."""
        imported = (at for at in options if self.outline.plain(at).kind == "attribute")
        wanted = (at for at in imported if self.wanted.search(self.outline.spelling(at)))
        return next(wanted, UNKNOWN)

    def define(self, node: FunctionNode | ast.ClassDef, scope: _Scope) -> None:
        path, line = scope.path + node.name, syntax.first_line(node)
        decorators = tuple(self.value(decorator, scope) for decorator in node.decorator_list)
        outer = scope.names if scope.outer is None else scope.outer
        if isinstance(node, ast.ClassDef):
            members: dict[str, int] = {}
            inner = replace(scope, names=outer.new_child(members), path=f"{path}.", outer=outer)
            self.block(node.body, inner)
            definition = Definition(
                *(node.name, path, line, syntax.doc_of(node), decorators),
                bases=tuple(self.value(base, scope) for base in node.bases),
                members=members,
                fields=syntax.fields_of(node),
            )
        else:
            inner = replace(scope, names=outer, path=f"{path}.<locals>.", outer=None)
            self.bodies.append((node, inner))
            *before, last = node.body
            refuses = isinstance(last, ast.Raise) and syntax.callee(last.exc)
            definition = Definition(
                *(node.name, path, line, "", decorators),
                function=self.function(node, scope),
                stub=refuses == "NotImplementedError"
                and all(isinstance(other, ast.Expr) for other in before),
                static="staticmethod" in map(syntax.callee, node.decorator_list),
            )
        scope.names[node.name] = subject = self.add(Node("definition", definition=definition))
        for decorator, written in zip(decorators, node.decorator_list, strict=True):
            if scope.runs:
                self.site(Site(decorator, written.lineno, subject), scope)

    def function(self, node: FunctionNode, scope: _Scope) -> syntax.Function:
        """A default that names a constant is given by its value, as `inspect` gives it."""
        function = syntax.function_of(node)
        arguments = []
        for argument in function.arguments:
            value = self.outline.plain(
                scope.names.get(argument.default, 0) if argument.default else 0
            )
            default = {"text": repr(value.text), "constant": value.text}.get(value.kind)
            arguments.append(replace(argument, default=default) if default else argument)
        return replace(function, arguments=tuple(arguments))

    def bind(self, target: ast.expr | None, value: int, scope: _Scope) -> None:
        match target:
            case ast.Name(name):
                scope.names[name] = self.add(Node("variable", scope.path + name, (value,)))
            case ast.Tuple(parts) | ast.List(parts):
                given = self.outline.nodes[value]
                paired = given.kind == "list" and len(given.parts) == len(parts)
                for position, part in enumerate(parts):
                    self.bind(part, given.parts[position] if paired else UNKNOWN, scope)
            case ast.Starred(part) | ast.Attribute(part, "__name__"):
                self.bind(part, UNKNOWN, scope)

    def calls(self, statement: ast.stmt, root: ast.expr, value: int, scope: _Scope) -> None:
        if isinstance(root, ast.Call):
            self.site(Site(value, root.lineno, returned=isinstance(statement, ast.Return)), scope)
            match root.func:
                case ast.Attribute(ast.Name() as changed, "append" | "extend" | "insert"):
                    self.bind(changed, UNKNOWN, scope)
        pending: list[tuple[ast.AST, _Scope]] = [(root, scope)] * self.is_marked(
            statement, statement
        )
        while pending:
            node, scope = pending.pop()
            if isinstance(node, (*_COMPREHENSIONS, ast.Lambda)):
                scope = replace(scope, looped=True)
            elif isinstance(node, ast.Call) and node is not root:
                self.site(Site(self.value(node, scope), node.lineno), scope)
            children = list(ast.iter_child_nodes(node))
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Call):
                del children[0]  # `f(a)(b)` is one site
            pending += [(child, scope) for child in reversed(children)]

    def site(self, site: Site, scope: _Scope) -> None:
        around = scope.path.partition(".<locals>")[0].rstrip(".")
        self.outline.sites.append(
            replace(site, conditions=scope.conditions, looped=scope.looped, scope=around)
        )

    def value(self, node: ast.expr, scope: _Scope, depth: int = 0) -> int:
        def values(*parts: ast.expr) -> tuple[int, ...]:
            return tuple(self.value(part, scope, depth + 1) for part in parts)

        if depth > _DEPTH:
            return UNKNOWN
        match node:
            case ast.Name(name):
                return scope.names[name] if name in scope.names else self.add(Node("free", name))
            case ast.Constant(str(text)):
                return self.add(Node("text", syntax.encodable(text)))
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return self.add(Node("constant", syntax.spell(node)))
            case ast.Attribute(owner, name):
                return self.add(Node("attribute", name, values(owner)))
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
                return self.add(Node("attribute", syntax.encodable(name), values(owner)))
            case ast.IfExp(_, first, second) | ast.BoolOp(ast.Or(), [first, second]):
                return self.sought(values(first, second))
            case ast.Dict([]):
                return self.add(Node("list"))
            case ast.Call(function, arguments, keywords):
                named = {word.arg or "**": values(word.value)[0] for word in keywords}
                if any(isinstance(argument, ast.Starred) for argument in arguments):
                    named["**"] = UNKNOWN
                return self.add(Node("call", "", values(function, *arguments), named))
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return self.add(Node("list", "", values(*parts)))
            case ast.JoinedStr(parts):
                return self.add(Node("join", "", values(*parts)))
            case ast.BinOp(left, ast.Add(), right):
                return self.add(Node("join", "", values(left, right)))
            case ast.FormattedValue(inner, -1, None):
                return values(inner)[0]
            case ast.Subscript(generic) if re.match("[A-Z]+[a-z]", syntax.callee(generic)):
                return values(generic)[0]  # a class with type arguments
        return UNKNOWN

    def add(self, node: Node) -> int:
        self.outline.nodes.append(node)
        return len(self.outline.nodes) - 1
