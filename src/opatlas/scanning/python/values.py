"""What an expression stands for, through assignments and imports across a tree."""

import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from opatlas.scanning.python.files import Files
from opatlas.scanning.python.outline import TABLES, Definition, PyNode

_TEXT_LIMIT = 100_000
_PARTIAL = "functools.partial"
_EXTERNAL, _UNKNOWN = PyNode("free"), PyNode("unknown")


class Value(Struct, frozen=True, eq=False):
    node: PyNode = _UNKNOWN
    path: str = ""  # the file of `node`; for a module, its own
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
    def is_none(self) -> bool:
        return self.node.kind == "constant" and self.node.text == "None"

    @property
    def is_external(self) -> bool:
        """It is imported from outside the tree, so only its name is known."""
        return self.node is _EXTERNAL

    def is_named(self, *endings: str) -> bool:
        dotted = tuple(f".{ending}" for ending in endings)
        return any(f".{name}".endswith(dotted) for name in self.names)


class PyCall(Struct, frozen=True):
    callee: Value
    arguments: tuple[Value, ...] = ()
    keywords: dict[str, Value] = {}

    def get(self, *places: int | str | None) -> Value | None:
        """The argument at the first of these positions and keywords, unless it is `None`."""
        for place in places:
            if isinstance(place, int) and 0 <= place < len(self.arguments):
                found = self.arguments[place]
            elif isinstance(place, str) and place in self.keywords:
                found = self.keywords[place]
            else:
                continue
            return None if found.is_none else found
        return self.keywords.get("**") and Value()  # it may be among those


class Values:
    """Reads a file only when an expression leads into it."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._values: dict[tuple[str, int | str], Value] = {}
        self._lineages: dict[int, list[Value]] = {}

    def at(self, path: str, position: int) -> Value:
        if (path, position) not in self._values:
            self._values[path, position] = Value()  # ends a cycle of imports
            outline = self.files.outline(path)
            assert outline
            self._values[path, position] = self._evaluate(path, outline.nodes[position])
        return self._values[path, position]

    def written(self, path: str, position: int) -> Value:
        """Like `at`, but a call stays a call even where its result is known."""
        outline = self.files.outline(path)
        node = outline.nodes[position] if outline else _UNKNOWN
        return Value(node, path) if node.kind == "call" else self.at(path, position)

    def call(self, value: Value) -> PyCall | None:
        """The call whose result a value is."""
        if value.node.kind != "call":
            return None
        callee, *arguments = (self.at(value.path, part) for part in value.node.parts)
        keywords = {word: self.at(value.path, part) for word, part in value.node.keywords.items()}
        return self._applied(PyCall(callee, tuple(arguments), keywords))

    def decoration(self, decorator: Value) -> PyCall:
        """What `@decorator` calls, and with which arguments besides its subject."""
        call = self.call(decorator)
        return call if call and call.callee.name != _PARTIAL else self._applied(PyCall(decorator))

    def _applied(self, call: PyCall) -> PyCall:
        """A call of a partial as a call of its function."""
        made = self.call(call.callee)
        if not (made and made.callee.name == _PARTIAL and made.arguments):
            return call
        function, *bound = made.arguments
        return PyCall(function, (*bound, *call.arguments), made.keywords | call.keywords)

    def texts(self, value: Value) -> list[str] | None:
        """One text or a list of texts; `None` unless all are known."""
        items = [value]
        if value.node.kind in TABLES and not self.added(value):
            items = [self.at(value.path, part) for part in value.node.parts]
        texts = [item.text for item in items if item.text is not None]
        return texts if len(texts) == len(items) else None

    def added(self, table: Value) -> list[int]:
        """The rows that later statements of its file put in a table."""
        outline = self.files.outline(table.path) if table.path else None
        grown = outline.added.items() if outline else ()
        return next((rows for at, rows in grown if outline and outline.nodes[at] is table.node), [])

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
        """What a class or one of its ancestors in the tree defines under a name, and which does."""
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
        # An alias, as in `add = table.add`, keeps the owner of what it stands for.
        return Value(found.node, found.path, names, found.owner or owner, found.attribute or name)

    def _global(self, path: str, name: str) -> Value | None:
        outline = self.files.outline(path) if path.endswith(".py") else None
        if not outline:
            return None
        return (
            self.at(path, outline.names[name])
            if name in outline.names
            else self._starred(path, name)
        )

    def _starred(self, path: str, name: str) -> Value | None:
        if (path, name) not in self._values:
            self._values[path, name] = Value()
            outline = self.files.outline(path)
            for origin in reversed(outline.stars if outline else ()):
                file = self.files.find(origin, path)
                if found := file and self._global(file, name):
                    self._values[path, name] = found
                    break
        found = self._values[path, name]
        return found if found.names else None


def _is_count(node: PyNode) -> bool:
    return node.kind == "constant" and node.text.isdecimal()


def _linearize(lists: list[list[Value]]) -> Iterator[Value]:
    """C3. Where the bases allow no order, Python would refuse the class; this takes the first."""
    while len(lists := [items for items in lists if items]) > 1:
        later = {item.name for items in lists for item in items[1:]}
        head = next((items[0] for items in lists if items[0].name not in later), lists[0][0])
        yield head
        lists = [items[1:] if items[0].name == head.name else items for items in lists]
    yield from lists[0] if lists else ()
