"""Prose as the Markdown that GitHub and Python-Markdown agree on. A paragraph is one line."""

from collections.abc import Iterator
from itertools import groupby

from opatlas.prose.escaping import (
    at_line_start,
    code_block,
    code_span,
    escaped,
    html_code_block,
    paired_signs,
)
from opatlas.prose.links import Links, image_label, is_shown_inline
from opatlas.prose.tree import LINES, Node, elements, first_number, label, text_of

_LISTS = ("ul", "ol")
_QUOTES = ("blockquote", "note")
_EMPHASIS = {"em": "*", "strong": "**"}


class MarkdownWriter:
    def __init__(self, links: Links, level: int) -> None:
        self._links = links
        self._level = level
        self._paired: list[str] = []
        self._in_cell = self._in_link = False

    def blocks(self, blocks: list[Node], nested: bool = False) -> str:
        parts: list[str] = []
        before = ""
        for node in _unfolded(blocks):
            code = nested and node.tag in ("pre", "formula")
            if code and before != "p":  # indented, it would join what stands before it
                parts.append(html_code_block(text_of(node).strip("\n")))
            else:
                if any(before in kind and node.tag in kind for kind in (_LISTS, _QUOTES)):
                    parts.append("<!-- -->")
                parts.append(self._block(node, nested))
            before = node.tag
        return "\n\n".join(parts)

    def cell(self, node: Node) -> str:
        self._in_cell, self._paired = True, paired_signs(text_of(node))
        text = "<br>".join(self._cell_lines(node))
        self._in_cell = False
        return text.replace("|", "&#124;")

    def _cell_lines(self, node: Node) -> Iterator[str]:
        if node.tag in LINES:
            yield self._paragraph(node if node.tag == "p" else _bold(node))
        elif node.tag in ("pre", "formula"):
            yield from (
                code_span(line, as_html="|" in line or line.startswith(" "))
                for line in text_of(node).split("\n")
                if line.strip()
            )
        elif node.tag in _LISTS:
            for number, item in enumerate(elements(node), first_number(node)):
                marker = "•" if node.tag == "ul" else f"{number}\\."
                yield f"{marker} {'<br>'.join(self._cell_lines(item))}"
        elif node.tag == "tr":
            yield " &#124; ".join(" ".join(self._cell_lines(cell)) for cell in elements(node))
        else:
            for child in _titled(node):
                yield from self._cell_lines(child)

    def _block(self, node: Node, nested: bool) -> str:
        match node.tag:
            case "h" if not nested:
                return "#" * min(self._level + int(node.value), 6) + " " + self._paragraph(node)
            case "h":
                return self._paragraph(_bold(node))
            case "pre" | "formula":
                language = "math" if node.tag == "formula" else node.value
                return code_block(text_of(node).strip("\n"), language, nested=nested)
            case "ul" | "ol":
                return self._list(node)
            case "blockquote" | "note":
                lines = self.blocks(_titled(node), True).split("\n")
                return "\n".join(f"> {line}" if line else ">" for line in lines)
            case "table":
                return self._table(node)
            case "hr":
                return "<hr>" if nested else "* * *"
        return self._paragraph(node)

    def _list(self, node: Node) -> str:
        bodies = [self.blocks(elements(item), True) or "&nbsp;" for item in elements(node)]
        loose = any("\n" in body for body in bodies)
        items = []
        for number, body in enumerate(bodies, 1):
            marker = "- " if node.tag == "ul" else f"{min(number, 99)}. "
            first, *rest = body.split("\n")
            if first.startswith(("- ", "1. ", ">", "|")):  # these need a line of their own
                first, rest = "&nbsp;", ["", first, *rest]
            lines = [marker.ljust(4 * loose) + first, *(line and f"    {line}" for line in rest)]
            items.append("\n".join(lines))
        return ("\n\n" if loose else "\n").join(items)

    def _table(self, node: Node) -> str:
        rows = [[self.cell(cell) for cell in elements(row)] for row in elements(node)]
        width = max(map(len, rows))
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def _paragraph(self, node: Node) -> str:
        if not self._in_cell:
            self._paired = paired_signs(text_of(node))
        return at_line_start(self._inline(node).strip())

    def _inline(self, node: Node) -> str:
        parts: list[str] = []
        children = _merged(node.children)
        for index, child in enumerate(children):
            if isinstance(child, str):
                text = escaped(child, self._paired)
                parts.append(text.replace("]", "\\]") if self._in_link else text)
            else:
                after = children[index + 1] if index + 1 < len(children) else " "
                parts.append(self._span(child, parts[-1][-1:] if parts else " ", after))
        return "".join(parts)

    def _span(self, node: Node, before: str, after: Node | str) -> str:
        match tag := node.tag:
            case "code" | "math":
                code = text_of(node).replace("\n", " ")
                return code_span(code, as_html=before in "`$" or (self._in_cell and "|" in code))
            case "br":
                return "<br>"
            case "a" | "ref" | "img":
                return self._link(node, before)
        inner = self._inline(node)
        set_apart = before in " (" and isinstance(after, str) and after[0] in " .,:;)"
        if tag in _EMPHASIS and set_apart and inner == inner.strip() != "" and "*" not in inner:
            return f"{_EMPHASIS[tag]}{inner}{_EMPHASIS[tag]}"
        return f"<{tag}>{inner}</{tag}>"

    def _link(self, node: Node, before: str) -> str:
        address = None if self._in_link else self._links.address(node)
        shown = Node("a", [image_label(node)]) if node.tag == "img" else node
        if address is None:
            if node.tag == "ref":
                return self._span(elements(node)[0], before, " ")
            return self._inline(shown)
        if (
            shown.children == [address]
            and node.tag == "a"
            and address.startswith(("http:", "https:"))
        ):
            return f"<{address}>"
        self._in_link = True
        inner = self._inline(shown)
        self._in_link = False
        return f"{'!' if node.tag == 'img' and is_shown_inline(node) else ''}[{inner}]({address})"


def _bold(line: Node) -> Node:
    if [child.tag for child in elements(line)] == ["strong"]:
        return Node("p", line.children)
    return Node("p", [Node("strong", line.children)])


def _titled(node: Node) -> list[Node]:
    return ([label(node.value.capitalize())] if node.tag == "note" else []) + elements(node)


def _unfolded(blocks: list[Node]) -> Iterator[Node]:
    """Python-Markdown reads no Markdown inside `<details>`, and starts every list at 1."""
    for node in blocks:
        if node.tag == "details":
            yield from _unfolded(elements(node))
        elif node.tag == "summary":
            yield _bold(node)
        elif node.tag == "ol" and first_number(node) != 1:
            for number, item in enumerate(elements(node), first_number(node)):
                inner = elements(item)
                line = inner.pop(0).children if inner and inner[0].tag == "p" else []
                yield Node("p", [f"{number}. ", *line])
                yield from _unfolded(inner)
        else:
            yield node


def _merged(children: list[Node | str]) -> list[Node | str]:
    """With neighbouring text joined, since what a character means depends on the next."""
    merged: list[Node | str] = []
    for is_text, group in groupby(children, lambda child: isinstance(child, str)):
        if not is_text:
            merged += group
        elif text := "".join(map(str, group)):
            merged.append(text)
    return merged
