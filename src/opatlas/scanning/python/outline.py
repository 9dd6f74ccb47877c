"""What one file defines, binds and calls, as plain data that can be cached.

Expressions are nodes of one table, and refer to each other by position.
"""

from typing import Literal

from msgspec import Struct

from opatlas.scanning.python.syntax import Argument, Function

ALIAS_LIMIT = 100
UNKNOWN = 0
"""The position of the node that stands for whatever only running the code would tell."""


class Definition(Struct, frozen=True, array_like=True, gc=False):
    """A function, or a class if `function` is `None`."""

    name: str
    qualified_name: str
    line: int
    doc: str
    decorators: tuple[int, ...]
    function: Function | None = None
    stub: bool = False  # it only raises NotImplementedError
    static: bool = False
    bases: tuple[int, ...] = ()
    members: dict[str, int] = {}
    fields: tuple[Argument, ...] | None = None  # those of a dataclass


class Node(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    kind: Literal[
        "unknown",
        "text",
        "constant",  # any other literal, spelled in `text`
        "join",  # texts, one after another
        "list",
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


class Site(Struct, frozen=True, array_like=True, gc=False):
    """A call; or, with a `subject`, a decorator."""

    node: int
    line: int
    subject: int | None = None
    conditions: tuple[str, ...] = ()
    looped: bool = False
    returned: bool = False
    scope: str = ""  # the qualified name of the function or class around it


class Outline(Struct, frozen=True, array_like=True, gc=False):
    nodes: list[Node]
    names: dict[str, int]  # what the module's names mean once it has run
    stars: list[str]  # the modules of `import *`
    sites: list[Site]

    def spelling(self, position: int) -> str:
        """The names that lead to a node in this file: `a.b.c` for `x().c` after `x = a.b`."""
        words = []
        for _ in range(ALIAS_LIMIT):
            node = self.nodes[position]
            if node.definition:
                words.append(node.definition.name)
            elif node.kind in ("module", "free", "attribute"):
                words.append(node.text)
            if node.kind not in ("variable", "attribute", "call"):
                break
            first = self.nodes[node.parts[0]]
            is_partial = node.kind == "call" and first.text == "partial" and len(node.parts) > 1
            position = node.parts[is_partial]
        return ".".join(reversed(words))

    def plain(self, position: int) -> Node:
        """A node, or what it is another name for."""
        node = self.nodes[position]
        for _ in range(ALIAS_LIMIT):
            if node.kind != "variable":
                break
            node = self.nodes[node.parts[0]]
        return node
