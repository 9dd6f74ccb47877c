"""The one parsed form of prose, and a builder that keeps it well formed whatever it is fed."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

NESTING_LIMIT = 24
"""Elements nested deeper than this are left out, and their text is kept."""


class ProseNode(Struct, gc=False):
    """An element. Tags are HTML's, and `h`, `note`, `formula` (a block), `math` and `ref`.

    `value` is a heading's depth, a list's first number, the language of code, a note's kind,
    the target of a link or image, or the name that a `ref` refers to.
    """

    tag: str
    children: "list[ProseNode | str]"
    value: str = ""


LINES = frozenset({"p", "h", "summary"})
SPANS = frozenset({"em", "strong", "del", "sub", "sup", "a"})
LISTS = ("ul", "ol")
VERBATIM = ("pre", "formula")
_TAKES_TEXT = LINES | SPANS
_CHILD = {"ul": "li", "ol": "li", "table": "tr", "tr": "td"}
_PARENTS = {"li": LISTS, "tr": ("table",), "td": ("tr",), "summary": ("details",)}
_URL = re.compile(r"(\bhttps?://(?>(?:[^\s<>\"'`()\[\]]|\([^\s<>()]*\))+))")


def text_of(node: ProseNode) -> str:
    if node.tag == "br":
        return " "
    return "".join([child if isinstance(child, str) else text_of(child) for child in node.children])


def elements(node: ProseNode) -> list[ProseNode]:
    """The children of a node that holds only blocks."""
    return [child for child in node.children if isinstance(child, ProseNode)]


def numbered(node: ProseNode) -> Iterable[tuple[int, ProseNode]]:
    """The items of a list, with their numbers."""
    return enumerate(elements(node), int(node.value or 1))


def label(text: str) -> ProseNode:
    return ProseNode("p", [ProseNode("strong", [text])])


class Builder:
    """Builds a tree in which only lines and spans hold text. Stray text opens a paragraph."""

    def __init__(self) -> None:
        self._stack = [ProseNode("root", [])]
        self._too_deep: Counter[str] | None = None
        self._heading_levels: list[int] = []

    def text(self, text: str) -> None:
        if self._stack[-1].tag not in _TAKES_TEXT:
            if not (text := text.lstrip()):
                return
            self._open_block("p")
        if "://" in text and not self._is_open("a"):
            self._text_with_urls(text)
        else:
            self._stack[-1].children.append(text)

    def span(self, node: ProseNode) -> None:
        """Add a finished inline element."""
        if self._stack[-1].tag not in _TAKES_TEXT:
            if node.tag == "br":
                return
            self._open_block("p")
        self._stack[-1].children.append(node)

    def block(self, node: ProseNode) -> None:
        """Add a finished block."""
        if node.tag != "hr" and not text_of(node).strip():
            return
        self._make_room()
        self._stack[-1].children.append(node)

    def heading(self, level: int) -> None:
        """Open a heading, one step below the last heading of a higher level."""
        self._heading_levels = [above for above in self._heading_levels if above < level]
        self.open("h", str(len(self._heading_levels)))
        self._heading_levels.append(level)

    def open(self, tag: str, value: str = "") -> None:
        stack = self._stack
        if tag in _PARENTS:
            self._open_part(tag, value)
        elif len(stack) > NESTING_LIMIT:
            self._too_deep = self._too_deep or Counter()
            self._too_deep[tag] += 1
        elif tag in SPANS:
            if tag == "a":
                self.close("a")
            node = ProseNode(tag, [], value)
            self.span(node)
            stack.append(node)
        else:
            self._open_block(tag, value)

    def close(self, tag: str) -> None:
        if self._too_deep and self._too_deep[tag]:
            self._too_deep[tag] -= 1
        elif self._stack[-1].tag == tag or self._is_open(tag):
            while self._pop() != tag:
                pass

    def end_line(self) -> None:
        while self._stack[-1].tag in _TAKES_TEXT:
            self._pop()

    def finish(self) -> ProseNode:
        while len(self._stack) > 1:
            self._pop()
        return self._stack[0]

    def _is_open(self, tag: str) -> bool:
        return any(node.tag == tag for node in self._stack)

    def _push(self, tag: str, value: str = "") -> None:
        node = ProseNode(tag, [], value)
        self._stack[-1].children.append(node)
        self._stack.append(node)

    def _pop(self) -> str:
        node = self._stack.pop()
        children = node.children
        if node.tag in LINES:
            _trim(children)
        if not children and node.tag not in ("td", "li"):
            self._stack[-1].children.pop()
        return node.tag

    def _make_room(self) -> None:
        self.end_line()
        while child := _CHILD.get(self._stack[-1].tag):
            self._push(child)

    def _open_block(self, tag: str, value: str = "") -> None:
        self._make_room()
        self._push(tag, value)

    def _open_part(self, tag: str, value: str) -> None:
        """Open an item, row, cell or summary. One that has no parent becomes a paragraph."""
        self.end_line()
        if tag == "td" and self._stack[-1].tag == "table":
            self._push("tr")
        parent = next((node for node in reversed(self._stack) if node.tag in _PARENTS[tag]), None)
        if parent is None or (tag == "summary" and parent.children):
            return
        while self._stack[-1] is not parent:
            self._pop()
        self._push(tag, value)

    def _text_with_urls(self, text: str) -> None:
        children = self._stack[-1].children
        for index, part in enumerate(_URL.split(text)):
            if index % 2:
                url = part.rstrip(".,;:!?*")
                children.append(ProseNode("a", [url], url))
                part = part[len(url) :]
            if part:
                children.append(part)


def _trim(children: list[ProseNode | str]) -> None:
    while children:
        last = children[-1]
        if isinstance(last, str):
            if last := last.rstrip():
                children[-1] = last
                return
        elif last.tag != "br":
            return
        children.pop()
