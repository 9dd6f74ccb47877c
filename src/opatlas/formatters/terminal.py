"""Pages as text for a terminal. Nothing in a registry's text can act on it."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

import click

from opatlas.catalog.reference import Reference
from opatlas.pages import blocks as b
from opatlas.pages.mentions import expand_mentions
from opatlas.plumbing.errors import printable
from opatlas.prose import Prose, parse, to_text
from opatlas.prose.sentences import marked, plain_line
from opatlas.prose.tree import ProseNode, elements, text_of

_NARROWEST_COLUMN = 24
_FENCE = "~" * 12
# Admonitions, tabs and attribute lists, which only MkDocs' extensions read; and code, to skip it.
_EXTENSION = re.compile(
    r"^ *(?P<fence>`{3,}+|~{3,}+)(?s:.*?)(?:^ *(?P=fence)|\Z)|`[^`\n]++`"
    r"|^(?P<margin> *)(?:!!!|\?\?\?\+?|===[+!]*) (?P<kind>\w*+)[\w -]*+(?:\"(?P<title>.*)\")? *$"
    r"|(?P<attributes>\{:? ?[.#][A-Za-z][^{}\n]*\})",
    re.MULTILINE,
)


class TerminalWriter:
    def __init__(self, reference: Reference, width: int, color: bool) -> None:
        self.reference = reference
        self.width = max(width, _NARROWEST_COLUMN)
        self.color = color

    def blocks(self, blocks: Iterable[b.Block | ProseNode]) -> str:
        return "\n\n".join(filter(None, map(self._block, blocks)))

    def _block(self, block: b.Block | ProseNode) -> str:
        match block:
            case b.Heading():
                text = _line(block.text)
                rule = {1: "=", 2: "-"}.get(block.level, "") * min(_width(text), self.width)
                return self._styled(f"{text}\n{rule}".rstrip(), "cyan")
            case b.Paragraph(role="pager" | "key"):  # marks are printed as words
                return ""
            case b.Paragraph():
                return "\n".join(_wrap(_line(block.content, urls=True), self.width))
            case b.CodeBlock():
                return textwrap.indent(_printable_lines(block.text.rstrip()), "    ")
            case b.Bullets():
                return "\n".join(self._nested("- ", [b.Paragraph(item)]) for item in block.items)
            case b.Table():
                header, *rows = [list(map(_line, row)) for row in (block.header, *block.rows)]
                records = (self._record(header, row) for row in rows)
                return self._columns([header, *rows]) or "\n".join(records)
            case b.Details():
                return f"{self._styled(_line(block.summary))}\n\n{self._nested('  ', block.blocks)}"
            case b.OwnerMarkdown():
                return self._note(block.text)
            case Prose():
                return self._node(parse(block))
            case ProseNode():
                return self._node(block)
        return ""

    def _node(self, node: ProseNode) -> str:
        """Most nodes of prose are written as the blocks that they correspond to."""
        match node.tag:
            case "p" | "summary":
                lines = plain_line(node, "\n").split("\n")
                return "\n".join(self._block(b.Paragraph(line)) for line in lines)
            case "h":
                return self._block(b.Heading(3, plain_line(node), ""))
            case "pre" | "formula":
                return self._block(b.CodeBlock(text_of(node).strip("\n")))
            case "ul" | "ol":
                return "\n".join(self._nested(marker, [item]) for marker, item in marked(node))
            case "table":
                rows = [[_line(plain_line(td)) for td in elements(tr)] for tr in elements(node)]
                return self._columns(rows) or self._block(b.Bullets(tuple(map(" | ".join, rows))))
            case "note":
                return f"{node.value.capitalize()}:\n{self._nested('  ', elements(node))}"
            case "blockquote":
                return self._nested("  ", elements(node))
        return self.blocks(elements(node))

    def _nested(self, marker: str, blocks: Iterable[b.Block | ProseNode]) -> str:
        """Blocks that are indented to stand after `marker`."""
        inner = TerminalWriter(self.reference, self.width - len(marker), self.color)
        return marker + textwrap.indent(inner.blocks(blocks), " " * len(marker))[len(marker) :]

    def _note(self, markdown: str) -> str:
        """The owner's Markdown is read as prose. What a directive embeds is set off as code."""
        embedded = TerminalWriter(self.reference, self.width - 4, color=False)
        text = expand_mentions(
            markdown,
            [self.reference],
            lambda _, page: "#",
            lambda _, blocks: f"{_FENCE}\n{embedded.blocks(blocks)}\n{_FENCE}",
            lambda problem: self.reference.report.warn(f"In the note, {problem}"),
        )
        return self._node(_with_addresses(parse(Prose(_EXTENSION.sub(_as_common_markdown, text)))))

    def _columns(self, rows: list[list[str]]) -> str:
        """A header and its rows, aligned; empty if they differ in length or do not fit."""
        if len(set(map(len, rows))) > 1:
            return ""
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        room = self.width - 2 * (len(widths) - 1)
        # The widest columns share the room that the others leave.
        caps = range(min(room, max(widths)), 0, -1)
        cap = next((c for c in caps if sum(min(width, c) for width in widths) <= room), 0)
        longest_word = max(
            (_width(word) for row in rows[1:] for cell in row for word in cell.split()), default=0
        )
        if cap < min(max(widths), max(_NARROWEST_COLUMN, longest_word)):
            return ""
        widths = [min(width, cap) for width in widths]
        header, *body = [_row(row, widths) for row in rows]
        return "\n".join([self._styled(header), *body])

    def _record(self, header: list[str], row: list[str]) -> str:
        """A row as lines of its own, for a table that is too wide for columns."""
        lines = [self._styled(row[0])]
        for title, cell in zip(header[1:], row[1:], strict=True):
            if cell:
                lines.append("  " + "\n    ".join(_wrap(f"{title}: {cell}", self.width - 4)))
        return "\n".join(lines)

    def _styled(self, text: str, color: str | None = None) -> str:
        if not self.color:
            return text
        return "\n".join(click.style(line, fg=color, bold=True) for line in text.split("\n"))


def _as_common_markdown(match: re.Match[str]) -> str:
    """An admonition or a tab becomes a list item, whose body is indented in the same way."""
    if match["margin"] is None:
        return "" if match["attributes"] else match[0]
    title = ": ".join(filter(None, (match["kind"].capitalize(), match["title"])))
    return f"\n{match['margin']}-   {title}\n"


def _with_addresses(node: ProseNode) -> ProseNode:
    """A terminal has no links, so each address follows its text."""
    children = [c if isinstance(c, str) else _with_addresses(c) for c in node.children]
    if node.tag in ("a", "img") and node.value[:1] not in "#" and node.value != text_of(node):
        children.append(f" <{node.value}>")
    return ProseNode(node.tag, children, node.value)


def _row(cells: list[str], widths: list[int]) -> str:
    wrapped = [_wrap(cell, width) for cell, width in zip(cells, widths, strict=True)]
    lines = []
    for number in range(max(map(len, wrapped))):
        parts = (cell[number] if number < len(cell) else "" for cell in wrapped)
        padded = (part + " " * (w - _width(part)) for part, w in zip(parts, widths, strict=True))
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _line(content: b.Inline, *, urls: bool = False) -> str:
    return printable(" ".join(_plain(content, urls).split()))


def _plain(content: b.Inline, urls: bool) -> str:
    match content:
        case str():
            return content
        case tuple():
            return "".join(_plain(span, urls) for span in content)
        case b.CodeList():
            return ", ".join(content.items)
        case b.Badge():
            return f"[{content.text}]"
        case b.Mark() if content.detail:
            return f"{content.text} ({content.detail})"
        case b.Link() if urls and content.url:
            return f"{content.text} <{content.url}>"
        case Prose():
            return to_text(content)
    return content.text


def _printable_lines(text: str) -> str:
    return printable(text.replace("\r\n", "\n")).expandtabs(4)


def _wrap(text: str, width: int) -> list[str]:
    """Wrap between words only, so that names and addresses can be copied."""
    if len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)
