"""Pages as Markdown that GitHub, Python-Markdown and Zensical all read alike."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from opatlas.catalog.notes import demoted
from opatlas.catalog.reference import Reference
from opatlas.formatters import Formatter
from opatlas.formatters import markdown_escaping as escaping
from opatlas.formatters.batch import rendered_site
from opatlas.formatters.links import Href, Links, is_embedded_image, link_label
from opatlas.pages import blocks as b
from opatlas.pages.mentions import expand_mentions
from opatlas.prose import Prose, parse
from opatlas.prose.tree import LINES, LISTS, VERBATIM, ProseNode, elements, label, numbered, text_of

_QUOTES = ("blockquote", "note")
_EMPHASIS = {"em": "*", "strong": "**"}


class MarkdownFormatter(Formatter):
    """A file per page."""

    def format(self, reference: Reference) -> Iterator[tuple[str, str | bytes]]:
        yield from rendered_site(
            reference,
            lambda page, href: MarkdownWriter(href, reference, page.path).blocks(page.blocks),
        ).items()
        yield from reference.notes.attached_files()


class MarkdownWriter:
    """Renders the blocks of the page `origin`. A paragraph is one line."""

    def __init__(
        self,
        href: Href,
        reference: Reference | None = None,
        origin: str = "",
        *,
        owner_markdown: Callable[[str], str] | None = None,
    ) -> None:
        self.href = href
        self.reference = reference
        self.origin = origin
        self.links = Links(href, reference, origin)
        self._owner_markdown = owner_markdown or self.owner_markdown
        self._prose = Prose("")  # the text whose nodes are being written
        self._paired: list[str] = []  # the `paired_signs` of its current paragraph or cell
        self._in_cell = self._in_link = False

    def blocks(self, blocks: Iterable[b.Block]) -> str:
        return "\n\n".join(filter(None, map(self.block, blocks))) + "\n"

    def block(self, block: b.Block) -> str:
        match block:
            case b.Heading():
                return self.heading(block)
            case b.Paragraph():
                return self._line(block.content)
            case Prose():
                self._prose = block
                return self._nodes(elements(parse(block)), nested=False).strip("\n")
            case b.CodeBlock():
                return escaping.code_block(block.text.rstrip(), block.language, nested=False)
            case b.Bullets():
                return _list([self._line(item) for item in block.items], ordered=False)
            case b.Table():
                return _table([list(map(self.inline, row)) for row in (block.header, *block.rows)])
            case b.Details():
                # Python-Markdown reads no Markdown inside <details>.
                title = b.Paragraph(b.Strong(block.summary))
                return self.blocks((title, *block.blocks)).rstrip("\n")
            case b.OwnerMarkdown():
                return self._owner_markdown(block.text)
        return ""

    def heading(self, heading: b.Heading) -> str:
        line = _heading(heading.level, _text(heading.text))
        is_implied = heading.text.lower().replace(" ", "-") == heading.anchor
        if is_implied or heading.level == 1 or not heading.anchor:
            return line
        return f'<a id="{heading.anchor}"></a>\n\n{line}'

    def owner_markdown(self, text: str) -> str:
        if not (reference := self.reference):
            return text
        return expand_mentions(
            demoted(text),
            [reference],
            lambda _, page: self.href(page) or "#",
            lambda _, blocks: self.blocks(blocks),
            lambda problem: reference.report.warn(f"In the note for {self.origin}, {problem}"),
        )

    def inline(self, content: b.Inline) -> str:
        match content:
            case str():
                return _text(content)
            case tuple():
                return "".join(map(self.inline, content))
            case b.Code():
                return _code(content.text)
            case b.CodeList():
                return ", ".join(map(_code, content.items))
            case b.Strong():
                return f"**{_text(content.text.strip())}**"
            case b.Badge():
                return f"*({_text(content.text)})*"
            case b.Mark():
                detail = content.detail and f" ({content.detail})"
                return _text(f"{content.sign} {content.text}{detail}")
            case b.Bar():
                return _text(content.text)
            case b.Link():
                text = _code(content.text) if content.code else _text(content.text)
                return _link(text, self.links.address(content))
        self._prose = content
        return self._cell(parse(content))

    def _line(self, content: b.Inline) -> str:
        return escaping.at_line_start(self.inline(content).lstrip())

    def _nodes(self, nodes: list[ProseNode], *, nested: bool) -> str:
        """Blocks of prose. `nested` ones stand inside a list or a quotation."""
        parts: list[str] = []
        before = ""
        for node in _unfolded(nodes):
            if any(before in kind and node.tag in kind for kind in (LISTS, _QUOTES)):
                parts.append("<!-- -->")  # keeps two lists or quotations apart
            if nested and node.tag in VERBATIM and before != "p":
                # Indented code would join the block before it.
                parts.append(escaping.html_code_block(text_of(node).strip("\n")))
            else:
                parts.append(self._node(node, nested))
            before = node.tag
        return "\n\n".join(parts)

    def _node(self, node: ProseNode, nested: bool) -> str:
        match node.tag:
            case "h" if nested:
                return self._paragraph(_bold(node))
            case "h":
                return _heading(self._prose.heading_level(node), self._paragraph(node))
            case "pre" | "formula":
                language = "math" if node.tag == "formula" else node.value
                return escaping.code_block(text_of(node).strip("\n"), language, nested=nested)
            case "ul" | "ol":
                items = [self._nodes(elements(item), nested=True) for item in elements(node)]
                return _list(items, ordered=node.tag == "ol")
            case "blockquote" | "note":
                lines = self._nodes(_titled(node), nested=True).split("\n")
                return "\n".join(f"> {line}" if line else ">" for line in lines)
            case "table":
                return _table([list(map(self._cell, elements(row))) for row in elements(node)])
            case "hr":
                return "<hr>" if nested else "* * *"
        return self._paragraph(node)

    def _cell(self, node: ProseNode) -> str:
        """Blocks of prose on one line, which is all that a table cell can hold."""
        self._in_cell, self._paired = True, escaping.paired_signs(text_of(node))
        text = "<br>".join(self._cell_lines(node))
        self._in_cell = False
        return text.replace("|", "&#124;")

    def _cell_lines(self, node: ProseNode) -> Iterator[str]:
        if node.tag in LINES:
            yield self._paragraph(node if node.tag == "p" else _bold(node))
        elif node.tag in VERBATIM:
            for line in filter(str.strip, text_of(node).split("\n")):
                yield escaping.code_span(line, as_html="|" in line or line.startswith(" "))
        elif node.tag in LISTS:
            for number, item in numbered(node):
                marker = "•" if node.tag == "ul" else f"{number}\\."
                yield f"{marker} {'<br>'.join(self._cell_lines(item))}"
        elif node.tag == "tr":
            yield " &#124; ".join(" ".join(self._cell_lines(cell)) for cell in elements(node))
        else:
            for child in _titled(node):
                yield from self._cell_lines(child)

    def _paragraph(self, node: ProseNode) -> str:
        if not self._in_cell:
            self._paired = escaping.paired_signs(text_of(node))
        return escaping.at_line_start(self._spans(node).strip())

    def _spans(self, node: ProseNode) -> str:
        parts: list[str] = []
        children = _merged(node.children)
        for child, after in zip(children, [*children[1:], " "], strict=False):
            if isinstance(child, str):
                text = escaping.escaped(child, self._paired)
                parts.append(text.replace("]", "\\]") if self._in_link else text)
            else:
                parts.append(self._span(child, parts[-1][-1:] if parts else " ", after))
        return "".join(parts)

    def _span(self, node: ProseNode, before: str, after: ProseNode | str) -> str:
        """A span is written as HTML where its neighbours would change what Markdown means."""
        match tag := node.tag:
            case "code" | "math":
                code = text_of(node).replace("\n", " ")
                as_html = before in "`$" or (self._in_cell and "|" in code)
                return escaping.code_span(code, as_html=as_html)
            case "br":
                return "<br>"
            case "a" | "ref" | "img":
                return self._prose_link(node, before)
        inner = self._spans(node)
        set_apart = before in " (" and isinstance(after, str) and after[0] in " .,:;)"
        if tag in _EMPHASIS and set_apart and inner == inner.strip() != "" and "*" not in inner:
            return f"{_EMPHASIS[tag]}{inner}{_EMPHASIS[tag]}"
        return f"<{tag}>{inner}</{tag}>"

    def _prose_link(self, node: ProseNode, before: str) -> str:
        address = None if self._in_link else self.links.prose_address(node, self._prose.base)
        if address is None and node.tag == "ref":
            return self._span(elements(node)[0], before, " ")
        if address is None:
            return self._spans(link_label(node))
        if node.children == [address] and node.tag == "a" and re.match("https?:", address):
            return f"<{address}>"
        self._in_link = True
        inner = self._spans(link_label(node))
        self._in_link = False
        return ("!" if is_embedded_image(node) else "") + _link(inner, address)


def _heading(level: int, text: str) -> str:
    return f"{'#' * level} {text}"


def _link(text: str, address: str | None) -> str:
    return f"[{text}]({address})" if address else text


def _list(bodies: list[str], *, ordered: bool) -> str:
    loose = any("\n" in body for body in bodies)
    items = []
    for number, body in enumerate(bodies, 1):
        marker = f"{min(number, 99)}. " if ordered else "- "
        first, *rest = (body or "&nbsp;").split("\n")
        if first.startswith(("- ", "1. ", ">", "|")):  # these blocks need a line of their own
            first, rest = "&nbsp;", ["", first, *rest]
        lines = [marker.ljust(4 * loose) + first, *(line and f"    {line}" for line in rest)]
        items.append("\n".join(lines))
    return ("\n\n" if loose else "\n").join(items)


def _table(rows: list[list[str]]) -> str:
    """The first row is the header. It is padded, because readers drop the cells beyond it."""
    width = max(map(len, rows))
    lines = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width, *rows[1:]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    """Text that is safe in a cell, in a link's label, and next to any other span."""
    line = escaping.escaped(re.sub(r"\s+", " ", text), escaping.paired_signs(text * 2))
    return line.replace("|", "&#124;").replace("]", "\\]")


@lru_cache(maxsize=4096)
def _code(text: str) -> str:
    return escaping.code_span(text, as_html=bool(re.search(r"[|\n\r`]|\\$", text)))


def _bold(line: ProseNode) -> ProseNode:
    if [child.tag for child in elements(line)] == ["strong"]:
        return ProseNode("p", line.children)
    return ProseNode("p", [ProseNode("strong", line.children)])


def _titled(node: ProseNode) -> list[ProseNode]:
    return ([label(node.value.capitalize())] if node.tag == "note" else []) + elements(node)


def _unfolded(blocks: list[ProseNode]) -> Iterator[ProseNode]:
    """Replace what Python-Markdown misreads: `<details>`, and lists that start later than 1."""
    for node in blocks:
        if node.tag == "details":
            yield from _unfolded(elements(node))
        elif node.tag == "summary":
            yield _bold(node)
        elif node.tag == "ol" and node.value not in ("", "1"):
            for number, item in numbered(node):
                inner = elements(item)
                line = inner.pop(0).children if inner and inner[0].tag == "p" else []
                yield ProseNode("p", [f"{number}. ", *line])
                yield from _unfolded(inner)
        else:
            yield node


def _merged(children: list[ProseNode | str]) -> list[ProseNode | str]:
    """Join neighbouring text, because what a character means depends on the next one."""
    merged: list[ProseNode | str] = []
    for is_text, group in groupby(children, lambda child: isinstance(child, str)):
        if not is_text:
            merged += group
        elif text := "".join(map(str, group)):
            merged.append(text)
    return merged
