"""What one file defines, binds and calls, as plain data that can be cached.

Expressions are nodes of one table, and refer to each other by position.
"""

from typing import Literal

from msgspec import Struct

from opatlas.scanning.python.syntax import PyArgument, PyFunction

ALIAS_LIMIT = 100
UNKNOWN = 0
"""The position of the node for any value that is known only at run time."""
TABLES = ("list", "dict")


class Guard(Struct, frozen=True, array_like=True, gc=False):
    """A test that must be true for some code to run."""

    condition: str  # the text for readers; empty for a filter such as `if test: continue`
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
    stub: bool = False  # the function only raises NotImplementedError
    static: bool = False
    bases: tuple[int, ...] = ()
    members: dict[str, int] = {}
    fields: tuple[PyArgument, ...] | None = None  # set for a dataclass or a named tuple
    assigned: dict[str, list[int]] = {}  # the values that methods assign to each `self.name`
    returns: list[int] = []
    owner: int = UNKNOWN  # the enclosing function or class


class PyNode(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    kind: Literal[
        "unknown",
        "text",
        "constant",  # a literal that is not a string; `text` is its source
        "join",  # concatenated strings or tables
        "list",
        "dict",  # its parts are lists of a key and a value
        "spread",  # `*part` or `**part` inside a table
        "row",  # a table entry that exists only if its `guards` are true
        "element",  # a loop variable; its part is the table that the loop runs over
        "item",  # `first_part[second_part]`
        "parameter",  # `text` names it; the parts are its default and its function
        "self",  # the first parameter of a method; the parts are the class and the method
        "either",  # `second_part if first_part else third_part`
        "test",  # a comparison or boolean operation; `text` is its class name in `ast`
        "lambda",  # a lambda without parameters; `text` is the source of its body
        "module",  # `text` is its absolute name
        "free",  # a name that the file does not bind: built in, or from `import *`
        "variable",  # an assignment of its part to the name `text`
        "attribute",  # `part.text`
        "call",  # the first part is the callee; `**kwargs` is stored as the keyword `**`
        "definition",
    ]
    text: str = ""
    parts: tuple[int, ...] = ()
    keywords: dict[str, int] = {}
    definition: Definition | None = None
    line: int = 0  # set only for table rows and calls
    guards: tuple[Guard, ...] = ()

    @property
    def arguments(self) -> tuple[int, ...]:
        return (*self.parts[1:], *self.keywords.values())


class CallSite(Struct, frozen=True, array_like=True, gc=False):
    """A call, or a decorator. For a decorator, `subject` is the decorated definition."""

    node: int
    line: int
    subject: int | None = None
    guards: tuple[Guard, ...] = ()
    looped: bool = False
    returned: bool = False
    scope: str = ""  # the qualified name of the function or class around it
    discarded: bool = False  # the call's result is not used
    owner: int = UNKNOWN  # the innermost function or class around it
    end: tuple[int | None, int | None] = (0, 0)  # line and column, which identify the site

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(guard.condition for guard in self.guards if guard.condition)


class FileOutline(Struct, frozen=True, array_like=True, gc=False):
    nodes: list[PyNode]
    names: dict[str, int]  # what the module's names mean once it has run
    stars: list[str]  # the modules of `import *`
    sites: list[CallSite]
    added: dict[int, list[int]] = {}  # for each table, the rows that later statements add
    conditional: list[int] = []  # imports whose name another branch of an `if` imports differently

    def calls(self) -> list[CallSite]:
        """The sites that are not decorators."""
        return [s for s in self.sites if not s.subject and self.nodes[s.node].kind == "call"]

    def is_conditional(self, position: int) -> bool:
        """Whether an expression's first name is imported differently in the branches of an `if`."""
        while position not in self.conditional:
            if self.nodes[position].kind not in ("variable", "attribute", "call", "item"):
                return False
            position = self.nodes[position].parts[0]
        return True

    def spelling(self, position: int) -> str:
        """The dotted name of an expression, with aliases expanded: `a.b.c` for `x = a.b; x().c`."""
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
        """The node at a position, with variables replaced by their values."""
        return self.nodes[self.origin(position)]

    def origin(self, position: int) -> int:
        for _ in range(ALIAS_LIMIT):
            if self.nodes[position].kind != "variable":
                break
            position = self.nodes[position].parts[0]
        return position

    def is_fixed(self, node: PyNode) -> bool:
        """Whether a node is a list with no unpacked or conditional items."""
        kinds = (self.nodes[part].kind for part in node.parts)
        return node.kind == "list" and {"spread", "row"}.isdisjoint(kinds)
