"""Pages as finished HTML, for a theme. No tag or attribute is copied from upstream text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from html import escape
from typing import Any

from msgspec import json

from opatlas.catalog.reference import Reference
from opatlas.formatters.highlighting import guess_language, highlight
from opatlas.formatters.links import Href, Links, is_embedded_image, link_label
from opatlas.formatters.mathml import mathml
from opatlas.pages import blocks as b
from opatlas.prose import Prose, is_plain, parse
from opatlas.prose.tree import LISTS, ProseNode, elements, text_of

_LONG_LIST = 10
_LONG_CODE = 120
_ROWS_PER_GROUP = 50  # a browser lays out only the groups of a long list that are in view
_LABELLED_TABLES = ("interface", "kernels")  # a narrow screen stacks their cells
_WARNINGS = frozenset({"warning", "caution", "attention", "danger", "error"})

_text = lru_cache(maxsize=4096)(escape)


class HtmlWriter:
    """Renders the blocks of the page `origin`, and keeps its headings."""

    def __init__(
        self,
        href: Href,
        reference: Reference | None = None,
        origin: str = "",
        *,
        owner_markdown: Callable[[str], str] = escape,
        permalink: str = "",
    ) -> None:
        """`permalink` is the sign after each heading that links to it, as HTML."""
        self.links = Links(href, reference, origin)
        self.owner_markdown = owner_markdown
        self.permalink = permalink
        self.headings: list[b.Heading] = []
        self._folds: Counter[str] = Counter()  # by anchor
        self._prose = Prose("")  # the text whose nodes are being written
        self._in_cell = self._in_link = False

    def blocks(self, blocks: Iterable[b.Block | ProseNode]) -> str:
        return "\n".join([_BLOCKS[type(block)](self, block) for block in blocks])

    def inline(self, content: b.Inline) -> str:
        html = _fixed(content)
        if html is not None:
            return html
        if isinstance(content, b.Link):
            label = f"<code>{_text(content.text)}</code>" if content.code else _text(content.text)
            return _link(label, self.links.address(content))
        if isinstance(content, tuple):
            return "".join([_fixed(span) or self.inline(span) for span in content])
        assert isinstance(content, Prose)
        self._prose, self._in_cell = content, True
        return self._compact(parse(content))

    def _heading(self, heading: b.Heading) -> str:
        self.headings.append(heading)
        name = _text(heading.anchor)
        link = self.permalink and (
            f'<a class="headerlink" href="#{name}" title="Permanent link">{self.permalink}</a>'
        )
        return f'<h{heading.level} id="{name}">{_text(heading.text)}{link}</h{heading.level}>'

    def _paragraph(self, paragraph: b.Paragraph) -> str:
        content = _fixed(paragraph.content) or self.inline(paragraph.content)
        tag = "div" if isinstance(paragraph.content, Prose) or "<details" in content else "p"
        return f"<{tag}{_class(paragraph.role)}>{content}</{tag}>"

    def _code_block(self, block: b.CodeBlock) -> str:
        code = highlight(block.text, block.language)
        if block.role == "signature":
            code = code.replace(" -&gt; ", ' <span class="opatlas-arrow">-&gt; </span>')
        return _tag("div", code, _class(block.role or "code"))

    def _bullets(self, bullets: b.Bullets) -> str:
        return _tag("ul", "".join([f"<li>{self.inline(item)}</li>" for item in bullets.items]))

    def _table(self, table: b.Table) -> str:
        opening, cells = _columns(table.header, table.role)
        inline = self.inline
        starts = [f"<tr{_data(data)}>" for data in table.row_data] or ["<tr>"] * len(table.rows)
        if table.role in ("operators", "overview"):
            for position in range(_ROWS_PER_GROUP, len(starts), _ROWS_PER_GROUP):
                starts[position] = f"</tbody><tbody>{starts[position]}"
        parts = [opening]
        for start, row in zip(starts, table.rows, strict=False):
            parts.append(start)
            for td, cell in zip(cells, row):  # noqa: B905
                parts += td, _fixed(cell) or inline(cell), "</td>"
            parts.append("</tr>\n")
        parts.append("</tbody></table></div>")
        return "".join(parts)

    def _details(self, details: b.Details) -> str:
        name = f"fold-{_slug(details.summary)}"
        self._folds[name] += 1
        if self._folds[name] > 1:
            name += f"--{self._folds[name]}"
        link = f'<a class="opatlas-permalink" href="#{name}">Link</a>'
        content = (
            f"<summary>{_text(details.summary)}</summary>{link}\n{self.blocks(details.blocks)}"
        )
        return f'<details class="opatlas-fold" id="{name}">{content}</details>'

    def _widget(self, widget: b.Widget) -> str:
        # The data is an attribute, because instant navigation would run a <script> of any type.
        data = json.encode(widget.data).decode()
        data = data.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;")
        attributes = f" data-widget=\"{_text(widget.name)}\" data-json='{data}'"
        return _tag("div", "", _class("widget") + attributes)

    def _prose_block(self, prose: Prose) -> str:
        self._prose, self._in_cell = prose, False
        return _tag("div", self.blocks(elements(parse(prose))), _class("prose"))

    def _node(self, node: ProseNode) -> str:
        match tag := node.tag:
            case "code" | "p" | "em" | "strong" | "del" | "sub" | "sup" | "summary":
                return f"<{tag}>{self._spans(node)}</{tag}>"
            case "math":
                return mathml(text_of(node), False) or _tag("code", self._spans(node))
            case "a" | "ref" | "img":
                return self._prose_link(node)
            case "pre":
                code = text_of(node)
                return highlight(code, node.value or guess_language(code))
            case "li":
                return _tag(tag, self._compact(node))
            case "formula":
                return mathml(text_of(node), True) or highlight(text_of(node), "")
            case "br" | "hr":
                return f"<{tag}>"
            case "h" if self._in_cell:  # a cell's headings stay out of the page's outline
                return _tag("p", _tag("strong", self._spans(node)))
            case "h":
                return _tag(f"h{self._prose.heading_level(node)}", self._spans(node))
            case "table":
                head, *rows = [map(self._compact, elements(row)) for row in elements(node)]
                top, body = _row("th", head), "\n".join([_row("td", row) for row in rows])
                return f"<table><thead>{top}</thead><tbody>{body}</tbody></table>"
        content = self.blocks(elements(node))
        if tag == "note":
            kind = "warning" if node.value in _WARNINGS else "note"
            title = f'<p class="admonition-title">{node.value.capitalize()}</p>'
            return f'<div class="admonition {kind}">{title}\n{content}</div>'
        starts_later = tag == "ol" and node.value not in ("", "1")
        return _tag(tag, content, f' start="{node.value}"' if starts_later else "")

    def _compact(self, node: ProseNode) -> str:
        """A node's blocks, without `<p>` around a paragraph that has at most lists after it."""
        blocks = elements(node)
        if blocks and blocks[0].tag == "p" and all(after.tag in LISTS for after in blocks[1:]):
            return self._spans(blocks[0]) + "".join(map(self._node, blocks[1:]))
        return self.blocks(blocks)

    def _spans(self, node: ProseNode) -> str:
        write = self._node
        return "".join(
            [escape(c, quote=False) if isinstance(c, str) else write(c) for c in node.children]
        )

    def _prose_link(self, node: ProseNode) -> str:
        label = link_label(node)
        if is_embedded_image(node) and (source := self.links.prose_address(node, "")):
            return (
                f'<img src="{escape(source)}" alt="{escape(text_of(label))}"'
                ' loading="lazy" referrerpolicy="no-referrer">'
            )
        address = None if self._in_link else self.links.prose_address(node, self._prose.base)
        if address is None:
            return self._spans(label)
        self._in_link = True
        inner = self._spans(label)
        self._in_link = False
        return _link(inner, address)


_BLOCKS: dict[type, Callable[[HtmlWriter, Any], str]] = {
    b.Heading: HtmlWriter._heading,
    b.Paragraph: HtmlWriter._paragraph,
    b.CodeBlock: HtmlWriter._code_block,
    b.Bullets: HtmlWriter._bullets,
    b.Table: HtmlWriter._table,
    b.Details: HtmlWriter._details,
    b.OwnerMarkdown: lambda writer, block: writer.owner_markdown(block.text),
    b.Widget: HtmlWriter._widget,
    Prose: HtmlWriter._prose_block,
    ProseNode: HtmlWriter._node,
}


@lru_cache(maxsize=16384)
def _fixed(content: b.Inline) -> str | None:
    """Render content that is the same on every page. `None` if it may hold a link."""
    if isinstance(content, str):
        return escape(content)
    if isinstance(content, tuple):
        parts: list[Any] = list(map(_fixed, content))
        return None if None in parts else "".join(parts)
    if isinstance(content, Prose):
        return content.text if is_plain(content.text) else None
    return None if isinstance(content, b.Link) else _fixed_span(content)


def _fixed_span(span: b.Code | b.CodeList | b.Strong | b.Badge | b.Mark | b.Bar) -> str:
    if isinstance(span, b.Strong):
        return _tag("strong", escape(span.text))
    if isinstance(span, b.Badge):
        tone = "" if span.tone == "plain" else f" opatlas-{span.tone}"
        return f'<span class="opatlas-badge{tone}">{escape(span.text)}</span>'
    if isinstance(span, b.Mark):
        detail = span.detail and f" <small>{escape(span.detail)}</small>"
        return _tag(
            "span",
            f"{escape(span.sign)} <span>{escape(span.text)}</span>{detail}",
            _class(f"mark opatlas-{span.tone}"),
        )
    if isinstance(span, b.Bar):
        shares = ";".join(map("--{}:{:d}%".format, ("yes", "partly", "no"), span.percents))
        return f'<span class="opatlas-bar" style="{shares}">{escape(span.text)}</span>'
    if isinstance(span, b.Code):
        code = f"<code>{escape(span.text)}</code>"
        if len(span.text) <= _LONG_CODE:
            return code
        return _more(f"<code>{escape(span.text[: _LONG_CODE // 3])}…</code>", code)
    items = [f"<code>{escape(item)}</code>" for item in span.items]
    if len(items) <= _LONG_LIST:
        return ", ".join(items)
    shown, rest = items[: _LONG_LIST - 3], items[_LONG_LIST - 3 :]
    return f"{', '.join(shown)}, {_more(f'{len(rest)} more', ', '.join(rest))}"


@lru_cache(maxsize=1024)
def _columns(header: tuple[str, ...], role: str) -> tuple[str, list[str]]:
    """A table up to its first row, and the tag that opens each column's cells."""
    titles = [escape(title) for title in header]
    labelled = role in _LABELLED_TABLES
    table = f"<table{_class(role or 'plain')}><thead>{_row('th', titles)}</thead><tbody>"
    return f'<div class="opatlas-table">{table}\n', [
        f'<td data-label="{t}">' if labelled else "<td>" for t in titles
    ]


def _tag(name: str, content: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{content}</{name}>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return _tag("tr", "".join([_tag(tag, cell) for cell in cells]))


def _link(label: str, address: str | None) -> str:
    return f'<a href="{_text(address)}">{label}</a>' if address else label


def _more(summary: str, content: str) -> str:
    return _tag("details", _tag("summary", summary) + content, _class("more"))


@lru_cache(maxsize=1024)
def _slug(title: str) -> str:
    """Make an anchor. A count in brackets is dropped, since links would break when it changes."""
    return "-".join(re.findall(r"[a-z0-9_]+", title.partition(" (")[0].lower()))


@lru_cache(maxsize=256)
def _class(role: str) -> str:
    return f' class="opatlas-{_text(role)}"' if role else ""


def _data(values: dict[str, str]) -> str:
    return "".join([f' data-{_text(name)}="{_text(value)}"' for name, value in values.items()])
