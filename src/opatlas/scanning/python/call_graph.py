"""A tree with the bodies of its functions: what they call, and who calls them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from opatlas.scanning.python.files import Files
from opatlas.scanning.python.outline import UNKNOWN, CallSite, FileOutline, PyNode
from opatlas.scanning.python.values import Value, Values

_EMPTY = FileOutline([PyNode("unknown")], {}, [], [])
_MANY_FILES = 12


class Caller(Struct, frozen=True):
    path: str
    site: CallSite
    node: int  # the call: that of the site, or `f(a)` of `f(a)(b)`


class Objects(Values):
    """Values whose methods are known on an instance as well as on its class."""

    def outline(self, path: str) -> FileOutline:
        return (self.files.outline(path) if path.endswith(".py") else None) or _EMPTY

    def class_of(self, instance: Value) -> Value | None:
        if instance.node.kind not in ("self", "call"):
            return None
        cls = self.at(instance.path, instance.node.parts[0])
        return cls if cls.definition and not cls.definition.function else None

    def _attribute(self, owner: Value, name: str) -> Value:
        plain = super()._attribute(owner, name)
        cls = self.class_of(owner)
        if not (member := cls and self.member(cls, name)):
            return plain
        found = member[0]
        return Value(found.node, found.path, (*plain.names, *found.names), owner, name)


class CallGraph(Objects):
    """`files` read their outlines whole, which is slow: only what a question leads to is read."""

    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self._callers: dict[int, list[Caller | None]] = {}
        self.indexes: dict[int, Any] = {}  # of dicts, for `Way`
        self._calls: dict[str, dict[int, Caller]] = {}
        self._filled: dict[int, list[tuple[str, int]]] = {}
        self._bodies: dict[str, dict[int, list[CallSite]]] = {}

    def definitions(self, path: str) -> Iterator[Value]:
        nodes = enumerate(self.outline(path).nodes)
        return (self.at(path, position) for position, node in nodes if node.definition)

    def defined_at(self, path: str, line: int | None) -> Value | None:
        found = self.definitions(path)
        return next(
            (each for each in found if each.definition and each.definition.line == line), None
        )

    def around(self, value: Value) -> Value:
        """The function or class in whose body a definition stands."""
        return self.at(value.path, value.definition.owner if value.definition else UNKNOWN)

    def sites_in(self, function: Value) -> list[CallSite]:
        """The calls in a function's own body."""
        if function.path not in self._bodies:
            outline = self.outline(function.path)
            bodies = self._bodies[function.path] = {}
            for site in outline.sites:
                if not site.subject and outline.nodes[site.node].kind == "call":
                    bodies.setdefault(id(outline.nodes[site.owner]), []).append(site)
        return self._bodies[function.path].get(id(function.node), [])

    def callee(self, path: str, site: CallSite) -> Value:
        """What a call runs. For `kernel[grid](...)`, that is `kernel`."""
        called = self.at(path, self.outline(path).nodes[site.node].parts[0])
        return self.at(called.path, called.node.parts[0]) if called.node.kind == "item" else called

    def given(self, path: str, site: CallSite) -> Iterator[Value]:
        """The functions that a call is passed."""
        outline = self.outline(path)
        call = outline.nodes[site.node]
        parts = (*call.parts[1:], *call.keywords.values())
        return (self.at(path, at) for at in parts if outline.plain(at).definition)

    def decorators(self, value: Value) -> list[Value]:
        """What decorates a definition, without the arguments."""
        given = value.definition.decorators if value.definition else ()
        return [self.decoration(self.at(value.path, at)).callee for at in given]

    def callers(self, function: Value) -> list[Caller | None]:
        """The calls of a function, or for a constructor those of its class and its subclasses.

        `None` stands for a call from outside the tree, or one that was not found.
        """
        if id(function.node) not in self._callers:
            paths, is_all = self._where_called(function)
            found = list(self._callers_in(paths, function))
            self._callers[id(function.node)] = [*found] if found and is_all else [*found, None]
        return self._callers[id(function.node)]

    def _where_called(self, function: Value) -> tuple[list[str], bool]:
        """The files that may call a function, and whether no other does."""
        around, name = self.around(function), function.short_name
        if "<locals>" in function.name:
            return [function.path], True
        if name.startswith("__") and name != "__init__":
            return [], False
        paths = self.files.mentioning([around.short_name if name == "__init__" else name])
        if len(paths) <= _MANY_FILES or name == "__init__":
            return paths, True
        if not around.definition:
            called = [rf"{re.escape(name)}(\(|\r?\n| as )"]
            return [path for path in paths if self.files.matches(path, called)], True
        # A method with a common name is sought where its class or an object of it is named.
        outline = self.outline(function.path)
        holders = [
            n for n, at in outline.names.items() if outline.spelling(at) == around.short_name
        ]
        return self.files.mentioning([around.short_name, *holders], paths), False

    def _callers_in(self, paths: Iterable[str], function: Value) -> Iterator[Caller]:
        for path in paths:
            outline = self.outline(path)
            for site in outline.sites:
                at = outline.origin(site.node)
                while outline.nodes[at].kind == "call":
                    inner = outline.origin(outline.nodes[at].parts[0])
                    if self._runs(path, inner, function) or self._inherits(
                        path, site, inner, function
                    ):
                        yield Caller(path, site, at)
                    at = inner
                if site.subject and at == outline.origin(site.node):
                    yield from [Caller(path, site, UNKNOWN)] * self._runs(path, at, function)

    def _inherits(self, path: str, site: CallSite, position: int, method: Value) -> bool:
        """Whether a callee is `super().method`."""
        if self.outline(path).spelling(position) != f"super.{method.short_name}":
            return False
        ancestors = self.lineage(self.around(self.at(path, site.owner)))[1:]
        members = (self.member(ancestor, method.short_name) for ancestor in ancestors)
        return next((member[0].node for member in members if member), None) is method.node

    def _runs(self, path: str, position: int, function: Value) -> bool:
        outline = self.outline(path)
        if outline.nodes[position].kind == "parameter":
            position = outline.nodes[position].parts[0]  # its default
        if function.short_name != "__init__":
            is_named = outline.spelling(position).endswith(function.short_name)
            return is_named and self.at(path, position).node is function.node
        # Looking up a name reads the file that defines it, so only likely names are.
        cls = self.around(function).short_name
        if not (outline.spelling(position).endswith(cls) or outline.plain(position).definition):
            return False
        member = self.member(self.at(path, position), "__init__")
        return bool(member and member[0].node is function.node)

    def caller_at(self, call: Value) -> Caller | None:
        """A call as one of the callers of its function."""
        if call.path not in self._calls:
            outline = self.outline(call.path)
            sites = {site.node: site for site in outline.sites}
            self._calls[call.path] = {
                id(node): Caller(call.path, sites.get(at) or CallSite(at, node.line), at)
                for at, node in enumerate(outline.nodes)
                if node.kind == "call"
            }
        return self._calls[call.path].get(id(call.node))

    def filled(self, table: Value) -> list[tuple[str, int]]:
        """The rows that other files put in a table."""
        if id(table.node) not in self._filled and table.names and "<locals>" not in table.name:
            change = (
                rf"{re.escape(table.short_name)}(\.(append|add|ext|upd|ins|setd)|\[.*\] *=| \+=)"
            )
            paths = (
                p
                for p in self.files.mentioning([table.short_name])
                if p != table.path and self.files.matches(p, [change])
            )
            self._filled[id(table.node)] = [
                (path, row)
                for path in paths
                for at, rows in self.outline(path).added.items()
                if self.outline(path).spelling(at).endswith(table.short_name)
                and self.at(path, at).node is table.node
                for row in rows
            ]
        return self._filled.get(id(table.node), [])
