"""Blocks as finished HTML, for a theme to put in its page."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from html import escape
from typing import Any

from opatlas.catalog.reference import Reference
from opatlas.formatters.links import Href, address, operator_link
from opatlas.pages.blocks import (
    Badge,
    Block,
    Bullets,
    Code,
    CodeBlock,
    CodeList,
    Details,
    Heading,
    Inline,
    Link,
    OwnerMarkdown,
    Paragraph,
    Strong,
    Table,
    Widget,
)
from opatlas.prose import Prose, highlight, to_html

_LONG_LIST = 10
_LONG_CODE = 120
_ROWS_PER_GROUP = 50  # a browser lays out only the groups of a long list that are in view
_LABELLED_TABLES = ("interface", "kernels")  # a narrow screen stacks their cells

_text = lru_cache(maxsize=4096)(escape)


class HtmlWriter:
    """Renders the blocks of the page `origin`, and keeps its headings."""

    def __init__(
        self,
        href: Href,
        reference: Reference,
        origin: str = "",
        *,
        owner_markdown: Callable[[str], str] = escape,
        permalink: str = "",
    ) -> None:
        """`permalink` is the sign after each heading that links to it, as HTML."""
        self.href = href
        self.link = operator_link(reference, href, origin)
        self.owner_markdown = owner_markdown
        self.permalink = permalink
        self.headings: list[Heading] = []

    def blocks(self, blocks: Iterable[Block]) -> str:
        return "\n".join([_BLOCKS[type(block)](self, block) for block in blocks])

    def inline(self, content: Inline) -> str:
        if isinstance(content, str):
            return _text(content)
        if isinstance(content, tuple):
            return "".join(map(self.inline, content))
        if isinstance(content, Prose):
            return to_html(content, self.link, cell=True)
        if isinstance(content, Link):
            label = f"<code>{_text(content.text)}</code>" if content.code else _text(content.text)
            target = address(content, self.href)
            return f'<a href="{_text(target)}">{label}</a>' if target else label
        return _fixed_span(content)

    def _heading(self, heading: Heading) -> str:
        self.headings.append(heading)
        name = _text(heading.anchor)
        link = self.permalink and (
            f'<a class="headerlink" href="#{name}" title="Permanent link">{self.permalink}</a>'
        )
        return f'<h{heading.level} id="{name}">{_text(heading.text)}{link}</h{heading.level}>'

    def _paragraph(self, paragraph: Paragraph) -> str:
        content = self.inline(paragraph.content)
        tag = "div" if isinstance(paragraph.content, Prose) or "<details" in content else "p"
        return f"<{tag}{_class(paragraph.role)}>{content}</{tag}>"

    def _code_block(self, block: CodeBlock) -> str:
        code = highlight(block.text, block.language)
        if block.role == "signature":
            code = code.replace(" -&gt; ", ' <span class="opatlas-arrow">-&gt; </span>')
        return f"<div{_class(block.role or 'code')}>{code}</div>"

    def _bullets(self, bullets: Bullets) -> str:
        return f"<ul>{''.join([f'<li>{self.inline(item)}</li>' for item in bullets.items])}</ul>"

    def _table(self, table: Table) -> str:
        opening, cells = _table_parts(table.header, table.role)
        inline = self.inline
        parts = [opening]
        for position, row in enumerate(table.rows):
            if position and table.role == "operators" and position % _ROWS_PER_GROUP == 0:
                parts.append("</tbody><tbody>")
            parts.append(f"<tr{_data(table.row_data[position])}>" if table.row_data else "<tr>")
            parts += [f"{cell}{inline(content)}</td>" for cell, content in zip(cells, row)]  # noqa: B905
            parts.append("</tr>\n")
        parts.append("</tbody></table></div>")
        return "".join(parts)

    def _details(self, details: Details) -> str:
        summary = f"<summary>{_text(details.summary)}</summary>"
        return f'<details class="opatlas-fold">{summary}\n{self.blocks(details.blocks)}</details>'

    def _widget(self, widget: Widget) -> str:
        # An attribute, because instant navigation would run a <script> of any type.
        data = json.dumps(widget.data, separators=(",", ":"))
        data = data.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;")
        return (
            f'<div class="opatlas-widget" data-widget="{_text(widget.name)}" '
            f"data-json='{data}'></div>"
        )


_BLOCKS: dict[type, Callable[[HtmlWriter, Any], str]] = {
    Heading: HtmlWriter._heading,
    Paragraph: HtmlWriter._paragraph,
    Prose: lambda writer, prose: f'<div class="opatlas-prose">{to_html(prose, writer.link)}</div>',
    CodeBlock: HtmlWriter._code_block,
    Bullets: HtmlWriter._bullets,
    Table: HtmlWriter._table,
    Details: HtmlWriter._details,
    OwnerMarkdown: lambda writer, block: writer.owner_markdown(block.text),
    Widget: HtmlWriter._widget,
}


@lru_cache(maxsize=8192)
def _fixed_span(span: Code | CodeList | Strong | Badge) -> str:
    """These read the same on every page, and most recur."""
    if isinstance(span, Strong):
        return f"<strong>{escape(span.text)}</strong>"
    if isinstance(span, Badge):
        tone = "" if span.tone == "plain" else f" opatlas-{span.tone}"
        return f'<span class="opatlas-badge{tone}">{escape(span.text)}</span>'
    if isinstance(span, Code):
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
def _table_parts(header: tuple[str, ...], role: str) -> tuple[str, list[str]]:
    """A table up to its first row, and the tag that opens each column's cells."""
    titles = "".join(f"<th>{escape(title)}</th>" for title in header)
    opening = f'<div class="opatlas-table"><table{_class(role or "plain")}>'
    labelled = role in _LABELLED_TABLES
    cells = [f'<td data-label="{escape(title)}">' if labelled else "<td>" for title in header]
    return f"{opening}<thead><tr>{titles}</tr></thead><tbody>\n", cells


def _more(summary: str, content: str) -> str:
    return f'<details class="opatlas-more"><summary>{summary}</summary>{content}</details>'


def _class(role: str) -> str:
    return f' class="opatlas-{_text(role)}"' if role else ""


def _data(values: dict[str, str]) -> str:
    return "".join([f' data-{_text(name)}="{_text(value)}"' for name, value in values.items()])
