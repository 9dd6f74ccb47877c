"""A page's own HTML and Markdown, which the theme has no part in."""

import secrets
from itertools import zip_longest

from mkdocs.config.defaults import MkDocsConfig
from msgspec import Struct

from opatlas.catalog.reference import Reference
from opatlas.formatters.html import HtmlWriter
from opatlas.formatters.links import relative_href
from opatlas.pages.blocks import Page
from opatlas_mkdocs.compat.other_plugins import may_read_markdown
from opatlas_mkdocs.urls import href_from

NOTE_MARK = "<!-- the owner's note -->"
_CUT = secrets.token_hex()  # this separator is random, so that no upstream text contains it


class Body(Struct, array_like=True, gc=False):
    title: str
    summary: str = ""
    html: str = ""  # its first line is the title's heading; empty until the page is laid out
    sections: list[tuple[str, str]] = []  # title and anchor of each second-level heading
    anchors: list[str] = []
    notes: list[str] = []  # the owner's Markdown for each NOTE_MARK
    around_notes: list[str] = []  # the page's Markdown; none where nothing would read it

    @property
    def markdown(self) -> str:
        if not self.around_notes:
            return ""
        pairs = zip_longest(self.around_notes, self.notes, fillvalue="")
        return "".join(map("".join, pairs)).rstrip()  # plugins that rejoin lines drop a last break


class Style(Struct, frozen=True):
    """What a site's options change in a body."""

    permalink: str
    with_markdown: bool
    use_directory_urls: bool


def style_of(config: MkDocsConfig) -> Style:
    sign = config.mdx_configs.get("toc", {}).get("permalink") or ""
    permalink = "&para;" if sign is True else str(sign)
    return Style(permalink, may_read_markdown(config), config.use_directory_urls)


def lay_out(page: Page, reference: Reference, urls: dict[str, str], style: Style) -> Body:
    """`urls` holds the address of each page that may be linked to."""
    texts: list[str] = []

    def keep(text: str) -> str:
        texts.append(text)
        return NOTE_MARK

    href = href_from(urls[page.path], urls)
    writer = HtmlWriter(href, reference, page.path, owner_markdown=keep, permalink=style.permalink)
    html = writer.blocks(page.blocks)
    sections = [(item.text, item.anchor) for item in writer.headings if item.level == 2]
    anchors = [heading.anchor for heading in writer.headings]
    markdown = _markdown(page, reference, urls) if style.with_markdown else []
    return Body(page.title, page.summary, html, sections, anchors, texts, markdown)


def _markdown(page: Page, reference: Reference, urls: dict[str, str]) -> list[str]:
    from opatlas.formatters.markdown import MarkdownWriter  # most builds need not import it

    href = relative_href(page.path)
    writer = MarkdownWriter(
        lambda to: href(to) if to in urls else None,
        reference,
        page.path,
        owner_markdown=lambda text: _CUT,
    )
    return writer.blocks(page.blocks).split(_CUT)
