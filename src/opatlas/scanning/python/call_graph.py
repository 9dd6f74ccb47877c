"""The calls in a tree: what each function calls, and who calls it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from opatlas.scanning.python.files import Files
from opatlas.scanning.python.interface import Conventions
from opatlas.scanning.python.outline import UNKNOWN, CallSite
from opatlas.scanning.python.values import Value, Values

_MANY_FILES = 12


class Caller(Struct, frozen=True):
    path: str
    site: CallSite
    node: int  # the node of the call; for the site `f(a)(b)`, it may be the inner `f(a)`


class Objects(Values):
    """Evaluates code inside function bodies too, and finds the methods of an instance."""

    def __init__(self, files: Files, conventions: Conventions) -> None:
        super().__init__(files, conventions)
        self.outline = files.whole_outline

    def class_of(self, instance: Value) -> Value | None:
        if instance.node.kind not in ("self", "call"):
            return None
        cls = self.at(instance.path, instance.node.parts[0])
        return cls if cls.is_class else None

    def _attribute(self, owner: Value, name: str) -> Value:
        plain = super()._attribute(owner, name)
        cls = self.class_of(owner)
        if not (member := cls and self.member(cls, name)):
            return plain
        found = member[0]
        return Value(found.node, found.path, (*plain.names, *found.names), owner, name)


class CallGraph(Objects):
    """Finds callers and callees. Parsing is slow, so it reads only the files that it needs."""

    def __init__(self, files: Files, conventions: Conventions) -> None:
        super().__init__(files, conventions)
        self.indexes: dict[int, Any] = {}  # each dict's values by key, shared by all evaluators
        self._callers: dict[int, list[Caller | None]] = {}
        self._filled: dict[int, list[tuple[str, int]]] = {}
        self._bodies, self._calls = cache(self._calls_by_function), cache(self._calls_by_node)

    def definitions(self, path: str) -> Iterator[Value]:
        nodes = enumerate(self.outline(path).nodes)
        return (self.at(path, position) for position, node in nodes if node.definition)

    def defined_at(self, path: str, line: int | None) -> Value:
        found = (v for v in self.definitions(path) if v.definition and v.definition.line == line)
        return next(found, Value())

    def around(self, value: Value) -> Value:
        """The function or class that encloses a definition."""
        return self.at(value.path, value.definition.owner if value.definition else UNKNOWN)

    def sites_in(self, function: Value) -> list[CallSite]:
        """The calls in a function's own body."""
        return self._bodies(function.path).get(id(function.node), [])

    def _calls_by_function(self, path: str) -> dict[int, list[CallSite]]:
        bodies: dict[int, list[CallSite]] = {}
        for site in self.outline(path).calls():
            bodies.setdefault(id(self.outline(path).nodes[site.owner]), []).append(site)
        return bodies

    def callee(self, path: str, site: CallSite) -> Value:
        """What a call runs. For `kernel[grid](...)`, that is `kernel`."""
        called = self.at(path, self.outline(path).nodes[site.node].parts[0])
        return self.at(called.path, called.node.parts[0]) if called.node.kind == "item" else called

    def callers(self, function: Value) -> list[Caller | None]:
        """The calls of a function, or for a constructor those of its class and its subclasses.

        The list ends with `None` if there may be other calls, such as from outside the tree.
        """
        if id(function.node) not in self._callers:
            paths, is_all = self._where_called(function)
            found = list(self._callers_in(paths, function))
            self._callers[id(function.node)] = [*found] if found and is_all else [*found, None]
        return self._callers[id(function.node)]

    def _where_called(self, function: Value) -> tuple[list[str], bool]:
        """The files that may call a function, and whether that list is complete."""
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
        # For a common method name, search only files that mention its class or an instance of it.
        outline, cls = self.outline(function.path), around.short_name
        holders = [name for name, at in outline.names.items() if outline.spelling(at) == cls]
        return self.files.mentioning([cls, *holders], paths), False

    def _callers_in(self, paths: Iterable[str], function: Value) -> Iterator[Caller]:
        for path in paths:
            outline = self.outline(path)
            for site in outline.sites:
                at = outline.origin(site.node)
                while outline.nodes[at].kind == "call":
                    inner = outline.origin(outline.nodes[at].parts[0])
                    is_call = self._runs(path, inner, function)
                    if is_call or self._inherits(path, site, inner, function):
                        yield Caller(path, site, at)
                    at = inner
                if (
                    site.subject
                    and at == outline.origin(site.node)
                    and self._runs(path, at, function)
                ):
                    yield Caller(path, site, UNKNOWN)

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
            position = outline.nodes[position].parts[0]  # use the parameter's default
        if function.short_name != "__init__":
            is_named = outline.spelling(position).endswith(function.short_name)
            return is_named and self.at(path, position).node is function.node
        # Evaluating a name reads the file that defines it, so skip unlikely names.
        cls = self.around(function).short_name
        if not (outline.spelling(position).endswith(cls) or outline.plain(position).definition):
            return False
        member = self.member(self.at(path, position), "__init__")
        return bool(member and member[0].node is function.node)

    def caller_at(self, call: Value) -> Caller | None:
        """The `Caller` for the call that produced a value."""
        return self._calls(call.path).get(id(call.node))

    def _calls_by_node(self, path: str) -> dict[int, Caller]:
        sites = {site.node: site for site in self.outline(path).sites}
        return {
            id(node): Caller(path, sites.get(at) or CallSite(at, node.line), at)
            for at, node in enumerate(self.outline(path).nodes)
            if node.kind == "call"
        }

    def filled(self, table: Value) -> list[tuple[str, int]]:
        """The entries that other files add to a list or a dict."""
        if id(table.node) not in self._filled and table.names and "<locals>" not in table.name:
            name = table.short_name
            change = [rf"{re.escape(name)}(\.(append|add|ext|upd|ins|setd)|\[.*\] *=| \+=)"]
            self._filled[id(table.node)] = [
                (path, row)
                for path in self.files.mentioning([name])
                if path != table.path and self.files.matches(path, change)
                for at, rows in self.outline(path).added.items()
                if self.outline(path).spelling(at).endswith(name)
                and self.at(path, at).node is table.node
                for row in rows
            ]
        return self._filled.get(id(table.node), [])
