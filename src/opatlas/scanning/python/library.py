"""A tree as its users see it: public names, and classes that are called like functions."""

import os
from collections.abc import Iterator

from opatlas.model import replace
from opatlas.scanning.python.call_graph import CallGraph
from opatlas.scanning.python.interface import CALL_METHODS
from opatlas.scanning.python.outline import CallSite, PyNode
from opatlas.scanning.python.values import Value

_APPLY = "apply"  # as with an autograd function, it runs the class's static `forward`
_STAR_DEPTH = 8
_WIDELY_USED = 4  # files; what more of them name is public, and has no wrapper elsewhere


class Library(CallGraph):
    def _attribute(self, owner: Value, name: str) -> Value:
        found = super()._attribute(owner, name)
        is_inherited = name == _APPLY and owner.definition and not found.definition
        return replace(found, owner=owner) if is_inherited else found

    def applied_class(self, value: Value) -> Value | None:
        """The class of `Class.apply`."""
        owner = value.owner
        is_applied = value.attribute == _APPLY and not value.definition and owner
        return owner if is_applied and owner and self.body(owner).definition else None

    def body(self, value: Value) -> Value:
        """The function that runs when a value, or an object of a class, is called."""
        value = self.applied_class(value) or value
        if not value.definition or value.definition.function:
            return value
        methods = (self.member(value, name) for name in CALL_METHODS)
        return next((method[0] for method in methods if method), Value())

    def entered_through(self, function: Value) -> Value:
        """What users call to run a function: itself, or its class. No other method counts."""
        around = self.around(function)
        if not around.definition or around.definition.function:
            return function
        return around if self.body(around).node is function.node else Value()

    def uses(
        self, function: Value, owner: Value, *, is_near: bool
    ) -> Iterator[tuple[str, CallSite]]:
        """The calls of a function whose `entered_through` is `owner`: all, or those in its file."""
        is_applied = owner.node is not function.node
        if is_applied and not (function.definition and function.definition.static):
            return  # an object of the class is called, under any name
        names = [owner.short_name, *(self.short_cuts(owner) if is_applied else ())]
        paths = [function.path] if is_near else self.files.mentioning(names)
        if len(paths) > _WIDELY_USED:
            paths = [function.path]
        for path in paths:
            outline = self.outline(path)
            for site in outline.sites:
                is_call = not site.subject and outline.nodes[site.node].kind == "call"
                if is_call and outline.spelling(site.node).endswith((_APPLY, *names)):
                    called = self.callee(path, site)
                    found = self.applied_class(called) if is_applied else called
                    yield from [(path, site)] * bool(found and found.node is owner.node)

    def short_cuts(self, cls: Value) -> list[str]:
        """The names of `name = Class.apply`, in the class's own file."""
        outline = self.outline(cls.path)
        spelled = f"{cls.short_name}.{_APPLY}"
        return [name for name, at in outline.names.items() if outline.spelling(at) == spelled]

    def doc(self, value: Value) -> str:
        """A class that is applied is often described in two halves."""
        if not (definition := value.definition):
            return ""
        body = self.body(value).definition
        called = body.function.doc if body and body.function else ""
        if body is definition or (body and body.static):
            return "\n\n".join(filter(None, (definition.doc, called)))
        return definition.doc or called

    def public_name(self, value: Value) -> str:
        """The shortest dotted name under which a definition can be imported and called."""
        body = self.body(value).definition
        is_applied = bool(body and body.static and body is not value.definition)
        short_cut = next(iter(self.short_cuts(value)), "") if is_applied else ""
        name, parts = short_cut or value.short_name, self.files.module(value.path).split(".")
        suffix = f".{_APPLY}" * (is_applied and not short_cut)
        for length in range(1, len(parts)):
            found = self._attribute(self._module(".".join(parts[:length]), value.path), name)
            if (self.applied_class(found) or found).node is value.node:
                parts = parts[:length]
                break
        return ".".join(filter(None, (*parts, name))) + suffix

    def exported(self, path: str) -> Iterator[tuple[str, Value]]:
        """`__all__`, or else what a module defines, and what a package imports besides."""
        module = Value(PyNode("module"), path, (self.files.module(path),))
        return (
            (name, self._attribute(module, name)) for name in dict.fromkeys(self._exports(path))
        )

    def _exports(self, path: str, depth: int = 0) -> list[str]:
        outline = self.outline(path)
        listed = self.at(path, outline.names.get("__all__", 0))
        if listed.node.kind == "list" and (names := self.texts(listed)) is not None:
            return names
        is_package = os.path.basename(path) == "__init__.py"
        names = [
            name
            for name, at in outline.names.items()
            if not name.startswith("_") and (is_package or outline.nodes[at].kind != "attribute")
        ]
        for origin in outline.stars if is_package and depth < _STAR_DEPTH else ():
            names += self._exports(self.files.find(origin, path) or "", depth + 1)
        return names
