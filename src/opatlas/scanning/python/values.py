"""Evaluating expressions by following assignments and imports across a tree."""

import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from opatlas.scanning.python.files import Files
from opatlas.scanning.python.interface import PYTHON, Conventions
from opatlas.scanning.python.outline import TABLES, Definition, PyNode
from opatlas.scanning.python.syntax import PyFunction

_TEXT_LIMIT = 100_000
_PARTIAL = "functools.partial"
NONE = PyNode("constant", "None")
_EXTERNAL, _UNKNOWN = PyNode("free"), PyNode("unknown")


class Value(Struct, frozen=True, eq=False):
    node: PyNode = _UNKNOWN
    path: str = ""  # the file that contains `node`; for a module, the module's file
    names: tuple[str, ...] = ()  # the dotted names that led to it, the original one last
    owner: "Value | None" = None  # for an attribute, what it was looked up on
    attribute: str = ""

    @property
    def name(self) -> str:
        return self.names[-1] if self.names else ""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def text(self) -> str | None:
        return self.node.text if self.node.kind == "text" else None

    @property
    def definition(self) -> Definition | None:
        return self.node.definition

    @property
    def function(self) -> PyFunction | None:
        return self.node.definition.function if self.node.definition else None

    @property
    def is_class(self) -> bool:
        return bool(self.node.definition and not self.function)

    @property
    def is_external(self) -> bool:
        """Whether it is imported from outside the tree, so that only its name is known."""
        return self.node is _EXTERNAL

    def is_named(self, *endings: str) -> bool:
        dotted = tuple(f".{ending}" for ending in endings)
        return any(f".{name}".endswith(dotted) for name in self.names)


class PyCall(Struct, frozen=True):
    callee: Value
    arguments: tuple[Value, ...] = ()
    keywords: dict[str, Value] = {}

    @property
    def all_arguments(self) -> tuple[Value, ...]:
        return (*self.arguments, *self.keywords.values())

    def get(self, *places: int | str | None) -> Value | None:
        """The argument at the first of these positions and keywords, unless it is `None`."""
        for place in places:
            if isinstance(place, int) and 0 <= place < len(self.arguments):
                found = self.arguments[place]
            elif isinstance(place, str) and place in self.keywords:
                found = self.keywords[place]
            else:
                continue
            return None if found.node == NONE else found
        return self.keywords.get("**") and Value()  # `**kwargs` may hold it, so it is unknown


class Values:
    """Evaluates the nodes of outlines. A file is read only when an expression refers to it."""

    def __init__(self, files: Files, conventions: Conventions = PYTHON) -> None:
        self.files, self.conventions, self.outline = files, conventions, files.outline
        self._values: dict[tuple[str, int | str], Value] = {}
        self._lineages: dict[int, list[Value]] = {}

    def at(self, path: str, position: int) -> Value:
        if (path, position) not in self._values:
            self._values[path, position] = Value()  # this placeholder stops circular imports
            self._values[path, position] = self._evaluate(path, self.outline(path).nodes[position])
        return self._values[path, position]

    def written(self, path: str, position: int) -> Value:
        """The value of an expression. A call is returned as it is written, and not evaluated."""
        node = self.outline(path).nodes[position]
        return Value(node, path) if node.kind == "call" else self.at(path, position)

    def call(self, value: Value) -> PyCall | None:
        """The call that produced a value, if a call did."""
        if value.node.kind != "call":
            return None
        callee, *arguments = (self.at(value.path, part) for part in value.node.parts)
        keywords = {word: self.at(value.path, part) for word, part in value.node.keywords.items()}
        return self._applied(PyCall(callee, tuple(arguments), keywords))

    def decoration(self, decorator: Value) -> PyCall:
        """The function that a decorator calls, and its arguments other than the decorated one."""
        call = self.call(decorator)
        return call if call and call.callee.name != _PARTIAL else self._applied(PyCall(decorator))

    def _applied(self, call: PyCall) -> PyCall:
        """Turn a call of a `functools.partial` into a call of the function that it wraps."""
        made = self.call(call.callee)
        if not (made and made.callee.name == _PARTIAL and made.arguments):
            return call
        function, *bound = made.arguments
        return PyCall(function, (*bound, *call.arguments), made.keywords | call.keywords)

    def texts(self, value: Value) -> list[str] | None:
        """A string or a list of strings, as a list. `None` if any of them is unknown."""
        items = [value]
        if value.node.kind in TABLES and not self.added(value):
            items = [self.at(value.path, part) for part in value.node.parts]
        texts = [item.text for item in items if item.text is not None]
        return texts if len(texts) == len(items) else None

    def added(self, table: Value) -> list[int]:
        """The rows that later statements in the same file add to a table."""
        outline = self.outline(table.path)
        return next(
            (rows for at, rows in outline.added.items() if outline.nodes[at] is table.node), []
        )

    def lineage(self, cls: Value) -> list[Value]:
        """A class and its ancestors, in Python's order of look-up."""
        if not cls.definition:
            return [cls]
        if id(cls.node) not in self._lineages:
            self._lineages[id(cls.node)] = [cls]
            bases = [self.at(cls.path, base) for base in cls.definition.bases]
            lists = [self.lineage(base) for base in bases]
            self._lineages[id(cls.node)] = [cls, *_linearize([*lists, bases])]
        return self._lineages[id(cls.node)]

    def member(self, cls: Value, name: str) -> tuple[Value, Value] | None:
        """Look up a class attribute. Returns its value and the class that defines it."""
        for ancestor in self.lineage(cls):
            if ancestor.definition and name in ancestor.definition.members:
                return self.at(ancestor.path, ancestor.definition.members[name]), ancestor
        return None

    def _evaluate(self, path: str, node: PyNode) -> Value:
        match node.kind:
            case "module":
                return self._module(node.text, path)
            case "free" if node.text == "__name__":
                return Value(PyNode("text", self.files.module(path)))
            case "free" if node.text == "__package__":
                return Value(PyNode("text", self.files.module(os.path.dirname(path))))
            case "free":
                return self._starred(path, node.text) or Value(_EXTERNAL, names=(node.text,))
            case "variable":
                value = self.at(path, node.parts[0])
                return replace(value, names=(self._qualify(path, node.text), *value.names))
            case "attribute":
                return self._attribute(self.at(path, node.parts[0]), node.text)
            case "join":
                parts = [self.at(path, part).node for part in node.parts]
                texts = [part.text for part in parts if part.kind == "text" or _is_count(part)]
                is_text = len(texts) == len(parts) and not all(map(_is_count, parts))
                if (is_text or not parts) and sum(map(len, texts)) <= _TEXT_LIMIT:
                    return Value(PyNode("text", "".join(texts)))
        if node.definition:
            return Value(node, path, (self._qualify(path, node.definition.qualified_name),))
        return Value(node, path)

    def _qualify(self, path: str, name: str) -> str:
        return f"{self.files.module(path)}.{name}".lstrip(".")

    def _module(self, name: str, importer: str) -> Value:
        found = self.files.find(name, importer)
        return Value(PyNode("module"), found, (name,)) if found else Value(_EXTERNAL, names=(name,))

    def _attribute(self, owner: Value, name: str) -> Value:
        spelled = (f"{owner.name}.{name}".lstrip("."),) if owner.names else ()
        found = None
        if owner.node.kind == "module":
            found = self._global(owner.path, name)
            if not (found and found.names):
                found = self._module(f"{owner.name}.{name}".lstrip("."), owner.path)
        elif owner.definition and name == "__name__":
            return Value(PyNode("text", owner.definition.name))
        elif owner.definition:
            member = self.member(owner, name)
            outside = [a for a in self.lineage(owner) if a.is_external and a.name != "object"]
            if member:
                found = member[0]
            elif len(outside) == 1:
                found = self._attribute(outside[0], name)
        found = found or Value(_EXTERNAL if owner.is_external else _UNKNOWN)
        names = tuple(dict.fromkeys((*spelled, *found.names)))
        # After `add = table.add`, the owner of `module.add` is still `table`.
        return Value(found.node, found.path, names, found.owner or owner, found.attribute or name)

    def _global(self, path: str, name: str) -> Value | None:
        names = self.outline(path).names
        return self.at(path, names[name]) if name in names else self._starred(path, name)

    def _starred(self, path: str, name: str) -> Value | None:
        if (path, name) not in self._values:
            self._values[path, name] = Value()
            for origin in reversed(self.outline(path).stars):
                file = self.files.find(origin, path)
                if found := file and self._global(file, name):
                    self._values[path, name] = found
                    break
        found = self._values[path, name]
        return found if found.names else None


def _is_count(node: PyNode) -> bool:
    return node.kind == "constant" and node.text.isdecimal()


def _linearize(lists: list[list[Value]]) -> Iterator[Value]:
    """Python's C3 method resolution order. If no order is valid, the first base wins."""
    while len(lists := [items for items in lists if items]) > 1:
        later = {item.name for items in lists for item in items[1:]}
        head = next((items[0] for items in lists if items[0].name not in later), lists[0][0])
        yield head
        lists = [items[1:] if items[0].name == head.name else items for items in lists]
    yield from lists[0] if lists else ()
