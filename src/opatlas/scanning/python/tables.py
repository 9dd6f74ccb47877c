"""The rows of a literal table, and the tests that filter them."""

import itertools
import operator
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from opatlas.scanning.python.call_graph import CallGraph, Objects
from opatlas.scanning.python.outline import TABLES, Guard, PyNode
from opatlas.scanning.python.values import PyCall, Value

_SAME_ROWS = ("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter")
_DICTS = ("dict", "collections.OrderedDict", "types.MappingProxyType")
_ORDERS = {"Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge}
_ROW_LIMIT = 20_000


class Row(Struct, frozen=True):
    """A table row that is not yet evaluated: a node, a tuple of `items`, or else unknown."""

    path: str = ""
    position: int = 0
    items: "tuple[Row | Value, ...] | None" = None
    index: int | None = None  # if set, the row means just this item of the node or tuple
    guards: tuple[tuple[str, Guard], ...] = ()  # pairs of a file and a test in it
    line: int = 0


class Tables(Objects):
    def __init__(self, program: CallGraph) -> None:
        super().__init__(program.files, program.conventions)
        self.program, self._lineages = program, program._lineages
        self._tuples: dict[int, tuple[PyNode, tuple[Row | Value, ...]]] = {}

    def of_row(self, row: Row | Value) -> Value:
        if isinstance(row, Value):
            return row
        if row.items is None:
            value = self.at(row.path, row.position) if row.path else Value()
        else:
            value = Value(PyNode("list"))
            self._tuples[id(value.node)] = value.node, row.items
        return value if row.index is None else self.item(value, row.index)

    def items(self, value: Value) -> list[Row | Value] | None:
        """The items of a literal tuple or list, or the fields of a record. `None` if unknown."""
        if id(value.node) in self._tuples:
            return list(self._tuples[id(value.node)][1])
        if fields := self.fields(value):
            return list(fields.values())
        if not self.outline(value.path).is_fixed(value.node) or self.added(value):
            return None
        return [Row(value.path, part) for part in value.node.parts]

    def positional(self, path: str, parts: Sequence[int]) -> list[Row | Value] | None:
        """A call's positional arguments, with each `*row` unpacked. `None` if a row is unknown."""
        nodes = self.outline(path).nodes
        found: list[Row | Value] = []
        for part in parts:
            items: list[Row | Value] | None = [Row(path, part)]
            if nodes[part].kind == "spread":
                items = self.items(self.at(path, *nodes[part].parts))
            if items is None:
                return None
            found += items
        return found

    def call(self, value: Value) -> PyCall | None:
        """Like `Values.call`, but unpacks `*row` and `**row` arguments."""
        made = super().call(value)
        if not (
            made and "**" in made.keywords and len(made.arguments) == len(value.node.parts) - 1
        ):
            return made
        given = self.positional(value.path, value.node.parts[1:])
        more = self.keyed(made.keywords["**"]) if value.node.keywords.get("**") else {}
        if given is None or more is None:
            return made
        named = {word: each for word, each in made.keywords.items() if word != "**"}
        named |= {word: self.of_row(row) for word, row in more.items()}
        return PyCall(made.callee, tuple(map(self.of_row, given)), named)

    def fields(self, value: Value) -> dict[str, Value]:
        """The fields of a dataclass, named tuple or namespace, from its constructor call."""
        if not (made := self.call(value)):
            return {}
        declared = made.callee.definition.fields if made.callee.definition else None
        names = [field.name for field in declared or ()]
        maker = self.call(made.callee)
        if maker and maker.callee.is_named("namedtuple") and (given := maker.get(1)):
            names = " ".join(self.texts(given) or ()).replace(",", " ").split()
        elif declared is None:
            return made.keywords if made.callee.is_named("types.SimpleNamespace") else {}
        return {name: made.get(at, name) or Value() for at, name in enumerate(names)}

    def item(self, table: Value, index: int | str, default: Value | None = None) -> Value:
        if isinstance(index, int) and (items := self.items(table)) is not None:
            return self.of_row(items[index]) if -len(items) <= index < len(items) else Value()
        if (keyed := self.keyed(table)) is None:
            return Value()
        return self.of_row(keyed[str(index)]) if str(index) in keyed else default or Value()

    def keyed(self, table: Value) -> dict[str, Row] | None:
        """A dict's values by their keys, if all of those are known."""
        if (pairs := self.pairs(table)) is None:
            return None
        keys = [self.of_row(replace(pair, index=0)).node for pair in pairs]
        if any(key.kind not in ("text", "constant") for key in keys):
            return None
        return {key.text: replace(pair, index=1) for key, pair in zip(keys, pairs, strict=True)}

    def rows(self, table: Value) -> list[Row]:
        """The rows that a loop over a value visits."""
        if (pairs := self.pairs(table)) is not None:
            return [replace(pair, index=0) for pair in pairs]
        if id(table.node) in self._tuples:
            return [Row(items=(item,), index=0) for item in self._tuples[id(table.node)][1]]
        if table.node.kind == "list":
            return list(self._written(table, is_dict=False))
        if table.node.kind == "join":
            joined = (row for at in table.node.parts for row in self.rows(self.at(table.path, at)))
            return [*joined, *self._written(table, is_dict=False)]
        if not (made := self.call(table)):
            return [Row()]
        name, given, owner = made.callee.name, made.arguments, made.callee.owner
        if name in _SAME_ROWS and len(given) < 2:
            return [*(self.rows(given[0]) if given else ()), *self._written(table, is_dict=False)]
        if name == "itertools.chain":
            return [row for each in given for row in self.rows(each)]
        if name in ("zip", "enumerate", "itertools.product") and given:
            return self._combined(name, given)
        views = {"items": None, "keys": 0, "values": 1}
        if owner and made.callee.attribute in views and (pairs := self.pairs(owner)) is not None:
            return [replace(pair, index=views[made.callee.attribute]) for pair in pairs]
        return [Row()]

    def pairs(self, table: Value) -> list[Row] | None:
        """The keys and values of a dict; `None` for anything else."""
        if table.node.kind == "dict":
            return list(self._written(table, is_dict=True))
        if table.node.kind == "join":
            parts = [self.pairs(self.at(table.path, at)) for at in table.node.parts]
            joined = [row for part in parts for row in ([Row()] if part is None else part)]
            return [*joined, *self._written(table, is_dict=True)] if any(parts) else None
        made = self.call(table)
        if not (made and made.callee.name in _DICTS):
            return None
        given = [row for each in made.arguments for row in self.pairs(each) or self.rows(each)]
        for key, value in made.keywords.items():
            named = Row(items=(Value(PyNode("text", key)), value))
            given += (self.pairs(value) or [Row()]) if key == "**" else [named]
        return [*given, *self._written(table, is_dict=True)]

    def _written(self, table: Value, *, is_dict: bool) -> Iterator[Row]:
        own = table.node.parts if table.node.kind in TABLES else ()
        local = [(table.path, at) for at in (*own, *self.added(table))]
        for path, at in (*local, *self.program.filled(table)):
            nodes = self.outline(path).nodes
            guards = tuple((path, guard) for guard in nodes[at].guards)
            line = nodes[at].line
            at = nodes[at].parts[0] if nodes[at].kind == "row" else at
            if nodes[at].kind != "spread":
                yield Row(path, at, guards=guards, line=nodes[at].line or line)
                continue
            inner = self.at(path, nodes[at].parts[0])
            rows = (is_dict and self.pairs(inner)) or self.rows(inner)
            if len(rows) > _ROW_LIMIT:
                raise OverflowError
            yield from (replace(r, guards=(*guards, *r.guards)) if guards else r for r in rows)

    def _combined(self, name: str, given: tuple[Value, ...]) -> list[Row]:
        if name == "enumerate":
            return [replace(r, items=(Value(), r), index=None) for r in self.rows(given[0])]
        if name == "zip":
            if any(self.items(each) is None for each in given):
                return [Row()]
            return [Row(items=items) for items in zip(*map(self.rows, given), strict=False)]
        product = itertools.islice(itertools.product(*map(self.rows, given)), _ROW_LIMIT)
        rows = [Row(items=each, guards=sum((r.guards for r in each), ())) for each in product]
        return rows if len(rows) < _ROW_LIMIT else [Row()]

    def truth(self, value: Value) -> bool | None:
        """Whether a test is true. `None` if that is known only at run time."""
        node = value.node
        if node.kind in ("text", "constant"):
            return node.text not in (("",) if node.kind == "text" else ("None", "False", "0"))
        if node.kind != "test":
            return True if value.definition else None
        parts = [self.at(value.path, part) for part in node.parts]
        if node.text in ("And", "Or"):
            truths, decisive = set(map(self.truth, parts)), node.text == "Or"
            return decisive if decisive in truths else None if None in truths else not decisive
        if node.text == "Not":
            holds = self.truth(parts[0])
        elif node.text in ("Eq", "NotEq", "Is", "IsNot"):
            holds = _equal(*parts)
        elif node.text in _ORDERS and all(part.node.text.isdecimal() for part in parts):
            holds = _ORDERS[node.text](*(float(part.node.text) for part in parts))
        elif node.text in ("In", "NotIn"):
            holds = self._contains(*parts)
        else:
            return None
        return holds if holds is None else holds != ("Not" in node.text)

    def _contains(self, sought: Value, table: Value) -> bool | None:
        if sought.text is not None and table.text is not None:
            return sought.text in table.text
        found = {None if r.guards else _equal(sought, self.of_row(r)) for r in self.rows(table)}
        return True if True in found else None if None in found else False


def _equal(one: Value, other: Value) -> bool | None:
    if not all(each.node.kind in ("text", "constant") or each.definition for each in (one, other)):
        return None
    return one.node is other.node if one.definition else one.node == other.node
