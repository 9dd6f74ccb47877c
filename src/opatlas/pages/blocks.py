"""What pages are made of. Every `str` is plain text, which a formatter must keep as text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from opatlas.prose import Prose

TITLE_ANCHOR = "top"
Tone = Literal["plain", "good", "partial", "bad", "unknown"]


class Node(Struct, frozen=True, gc=False):
    pass


class Code(Node, frozen=True):
    """A name, a type or a value. HTML folds a long one."""

    text: str


class CodeList(Node, frozen=True):
    """Names, types or values with commas between. HTML folds a long list."""

    items: tuple[str, ...]


class Strong(Node, frozen=True):
    text: str


class Badge(Node, frozen=True):
    """A short label. Its text carries the meaning; the tone only colours it."""

    text: str
    tone: Tone = "plain"


class Mark(Node, frozen=True):
    """An answer in a table of answers: a sign, a word, and the small print."""

    sign: str
    text: str
    tone: Tone
    detail: str = ""


class Bar(Node, frozen=True):
    """A count in words. HTML also draws it: the shares that run, run partly, and do not run."""

    text: str
    percents: tuple[int, int, int]


class Link(Node, frozen=True):
    """To a `page` of this catalogue, to an `anchor` there or on this page, or to a web `url`."""

    text: str
    page: str = ""
    anchor: str = ""
    url: str = ""
    code: bool = False


Span = str | Code | CodeList | Strong | Badge | Mark | Bar | Link | Prose
Inline = Span | tuple[Span, ...]


class Heading(Node, frozen=True):
    """Level 1 is the page's title. `anchor` is made of `a-z0-9_-` and unique on its page."""

    level: int
    text: str
    anchor: str


class Paragraph(Node, frozen=True):
    content: Inline
    role: str = ""  # a hook for style: HTML gives it the class `opatlas-{role}`


class CodeBlock(Node, frozen=True):
    text: str
    language: str = ""
    role: str = ""


class Bullets(Node, frozen=True):
    items: tuple[Inline, ...]


class Table(Node, frozen=True):
    header: tuple[str, ...]
    rows: tuple[tuple[Inline, ...], ...]
    role: str = ""
    row_data: tuple[dict[str, str], ...] = ()  # per row, for scripts: HTML's `data-*` attributes


class Details(Node, frozen=True):
    """Blocks that are folded away until the reader asks for them, or follows a link to them."""

    summary: str
    blocks: tuple[Block, ...]


class OwnerMarkdown(Node, frozen=True):
    """The site owner's own Markdown: trusted, and rendered with the site's extensions."""

    text: str


class Widget(Node, frozen=True):
    """A place that a script fills in, from `data`. Only HTML shows it."""

    name: str
    data: object = None


Block = Heading | Paragraph | Prose | CodeBlock | Bullets | Table | Details | OwnerMarkdown | Widget


class Page(Node, frozen=True):
    path: str  # relative to the catalogue's folder, such as `caffe2/Conv.md`
    title: str
    blocks: tuple[Block, ...]
    summary: str = ""


def table(header: tuple[str, ...], rows: list[tuple[Inline, ...]], role: str = "") -> list[Block]:
    """A table without its empty columns; nothing if there are no rows."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    if not columns:
        return []
    kept_header, *kept_rows = zip(*columns, strict=True)
    return [Table(kept_header, tuple(kept_rows), role)]


def spaced(*spans: Span, separator: str = " ") -> Inline:
    """The spans that are not empty, with a separator between each two."""
    kept = [span for span in spans if span]
    if len(kept) < 2:
        return kept[0] if kept else ""
    return joined(kept, separator)


def joined(spans: Iterable[Span], separator: str = " · ") -> tuple[Span, ...]:
    return tuple(part for span in spans for part in (separator, span))[1:]


def section(title: str, blocks: list[Block]) -> list[Block]:
    """The blocks under a heading; nothing if there are none."""
    return [Heading(2, title, title.lower()), *blocks] if blocks else []
