"""A tree as its users see it: public names, and classes that are called like functions."""

import os
from collections.abc import Iterator
from itertools import chain

from opatlas.model import replace
from opatlas.scanning.python.call_graph import CallGraph
from opatlas.scanning.python.outline import CallSite, PyNode
from opatlas.scanning.python.values import Value

_STAR_DEPTH = 8
_WIDELY_USED = 4  # a function that more files mention is public, so other files do not wrap it


class Library(CallGraph):
    def _attribute(self, owner: Value, name: str) -> Value:
        found = super()._attribute(owner, name)
        is_inherited = owner.definition and not found.definition
        is_applied = is_inherited and name in self.conventions.apply_methods
        return replace(found, owner=owner) if is_applied else found

    def applied_class(self, value: Value) -> Value | None:
        """Return the class if the value is `Class.apply`, as autograd functions are called."""
        owner = value.owner
        is_applied = value.attribute in self.conventions.apply_methods and not value.definition
        return owner if is_applied and owner and self.body(owner).definition else None

    def body(self, value: Value) -> Value:
        """The function that runs when a value, or an object of a class, is called."""
        value = self.applied_class(value) or value
        if not value.is_class:
            return value
        methods = (self.member(value, name) for name in self.conventions.call_methods)
        own = (self.member(value, name) for name in self.conventions.apply_methods)
        static = (m for m in own if m and m[0].definition and m[0].definition.static)
        return next((method[0] for method in chain(methods, static) if method), Value())

    def is_applied(self, cls: Value) -> bool:
        """Whether a class has a static call method, and so is called as `Class.apply(...)`."""
        body = self.body(cls).definition
        return bool(cls.is_class and body and body.static)

    def applied_name(self, name: str) -> str:
        return ".".join((name, *self.conventions.apply_methods[:1]))

    def entered_through(self, function: Value) -> Value:
        """What users call to run a function: itself, or its class if it is the call method."""
        around = self.around(function)
        if not around.is_class:
            return function
        return around if self.body(around).node is function.node else Value()

    def uses(self, owner: Value, *, is_near: bool) -> Iterator[tuple[str, CallSite]]:
        """The calls of a function or of `Class.apply`. With `is_near`, only those in its file."""
        if owner.is_class and not self.is_applied(owner):
            return  # its instances are called, and they may have any name
        names = [owner.short_name, *(self.short_cuts(owner) if owner.is_class else ())]
        paths = [owner.path] if is_near else self.files.mentioning(names)
        endings = (*self.conventions.apply_methods, *names)
        for path in paths if len(paths) <= _WIDELY_USED else [owner.path]:
            for site in self.outline(path).calls():
                if self.outline(path).spelling(site.node).endswith(endings):
                    called = self.callee(path, site)
                    found = self.applied_class(called) if owner.is_class else called
                    if found and found.node is owner.node:
                        yield path, site

    def short_cuts(self, cls: Value) -> list[str]:
        """The aliases that a class's file defines with `name = Class.apply`."""
        outline, spelled = self.outline(cls.path), self.applied_name(cls.short_name)
        return [name for name, at in outline.names.items() if outline.spelling(at) == spelled]

    def doc(self, value: Value) -> str:
        """A definition's doc. For `Class.apply`, join the docs of the class and its method."""
        own, body = value.definition.doc if value.definition else "", self.body(value).function
        docs = [doc for doc in (own, body.doc if body and value.definition else "") if doc]
        return "\n\n".join(docs if self.is_applied(value) else docs[:1])

    def public_name(self, value: Value) -> str:
        """The shortest dotted name under which a definition can be imported and called."""
        is_applied = self.is_applied(value)
        short_cut = next(iter(self.short_cuts(value)), "") if is_applied else ""
        name, parts = short_cut or value.short_name, self.files.module(value.path).split(".")
        for length in range(1, len(parts)):
            found = self._attribute(self._module(".".join(parts[:length]), value.path), name)
            if (self.applied_class(found) or found).node is value.node:
                parts = parts[:length]
                break
        dotted = ".".join(filter(None, (*parts, name)))
        return self.applied_name(dotted) if is_applied and not short_cut else dotted

    def exported(self, path: str) -> Iterator[tuple[str, Value]]:
        """The names in `__all__`, or else a module's public definitions and a package's imports."""
        module = Value(PyNode("module"), path, (self.files.module(path),))
        for name in dict.fromkeys(self._exports(path)):
            yield name, self._attribute(module, name)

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
