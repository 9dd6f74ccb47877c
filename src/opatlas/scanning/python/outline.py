"""What one file defines, binds and calls, as plain data that can be cached.

Expressions are nodes of one table, and refer to each other by position.
"""

from typing import Literal

from msgspec import Struct

from opatlas.scanning.python.syntax import PyArgument, PyFunction

ALIAS_LIMIT = 100
UNKNOWN = 0
"""The position of the node that stands for whatever only running the code would tell."""
TABLES = ("list", "dict")


class Guard(Struct, frozen=True, array_like=True, gc=False):
    """What must hold for some code to run."""

    condition: str  # as it is shown; empty for a filter, such as `if test: continue`
    test: int = UNKNOWN
    in_function: bool = False


class Definition(Struct, frozen=True, array_like=True, gc=False):
    """A function, or a class if `function` is `None`."""

    name: str
    qualified_name: str
    line: int
    doc: str
    decorators: tuple[int, ...]
    function: PyFunction | None = None
    stub: bool = False  # it only raises NotImplementedError
    static: bool = False
    bases: tuple[int, ...] = ()
    members: dict[str, int] = {}
    fields: tuple[PyArgument, ...] | None = None  # those of a dataclass or a named tuple
    assigned: dict[str, list[int]] = {}  # what a class's methods give each `self.name`
    returns: list[int] = []
    owner: int = UNKNOWN  # the function or class around it


class PyNode(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    kind: Literal[
        "unknown",
        "text",
        "constant",  # any other literal, spelled in `text`
        "join",  # texts or tables, one after another
        "list",
        "dict",  # its parts are lists of a key and a value
        "spread",  # in a table: all the rows of its only part
        "row",  # in a table: its only part, where `guards` hold
        "element",  # any row of its only part, as a loop's variable is
        "item",  # the first part, indexed by the second
        "parameter",  # `text` names it; the parts are its default and its function
        "self",  # the first parameter of a method; the parts are the class and the method
        "either",  # the second part if the first holds, else the third
        "test",  # `text` is the name of the operation in `ast`
        "lambda",  # one without parameters, whose body is spelled in `text`
        "module",  # `text` is its absolute name
        "free",  # a name that the file does not bind: built in, or from `import *`
        "variable",  # `text` names its only part
        "attribute",  # `text` of its only part
        "call",  # the first part is called with the others; `**` is a keyword
        "definition",
    ]
    text: str = ""
    parts: tuple[int, ...] = ()
    keywords: dict[str, int] = {}
    definition: Definition | None = None
    line: int = 0  # of a row or a call
    guards: tuple[Guard, ...] = ()


class CallSite(Struct, frozen=True, array_like=True, gc=False):
    """A call; or, with a `subject`, a decorator."""

    node: int
    line: int
    subject: int | None = None
    guards: tuple[Guard, ...] = ()
    looped: bool = False
    returned: bool = False
    scope: str = ""  # the qualified name of the function or class around it
    discarded: bool = False  # it is a statement of its own
    owner: int = UNKNOWN  # the innermost function or class around it
    end: tuple[int | None, int | None] = (0, 0)  # line and column, which tell it from any other

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(guard.condition for guard in self.guards if guard.condition)


class FileOutline(Struct, frozen=True, array_like=True, gc=False):
    nodes: list[PyNode]
    names: dict[str, int]  # what the module's names mean once it has run
    stars: list[str]  # the modules of `import *`
    sites: list[CallSite]
    added: dict[int, list[int]] = {}  # by table: the rows that later statements put in it
    chosen: list[int] = []  # imports that stand for a name in only one branch of an `if`

    def is_chosen(self, position: int) -> bool:
        """Whether a callee is looked up on one of `chosen`."""
        while self.nodes[position].kind in ("variable", "attribute", "call", "item"):
            if position in self.chosen:
                break
            position = self.nodes[position].parts[0]
        return position in self.chosen

    def spelling(self, position: int) -> str:
        """The names that lead to a node in this file: `a.b.c` for `x().c` after `x = a.b`."""
        words = []
        for _ in range(ALIAS_LIMIT):
            node = self.nodes[position]
            if node.definition:
                words.append(node.definition.name)
            elif node.kind in ("module", "free", "attribute"):
                words.append(node.text)
            if node.kind not in ("variable", "attribute", "call", "item", "parameter"):
                break
            first = self.nodes[node.parts[0]]
            is_partial = node.kind == "call" and first.text == "partial" and len(node.parts) > 1
            position = node.parts[is_partial]
        return ".".join(reversed(words))

    def plain(self, position: int) -> PyNode:
        """A node, or what it is another name for."""
        return self.nodes[self.origin(position)]

    def origin(self, position: int) -> int:
        for _ in range(ALIAS_LIMIT):
            if self.nodes[position].kind != "variable":
                break
            position = self.nodes[position].parts[0]
        return position

    def is_fixed(self, position: int) -> bool:
        """Whether a node is a list whose parts are its items, one for one."""
        node = self.nodes[position]
        return node.kind == "list" and all(
            self.nodes[part].kind not in ("spread", "row") for part in node.parts
        )
