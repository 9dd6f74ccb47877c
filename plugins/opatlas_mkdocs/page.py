"""A page that brings its finished HTML, so that MkDocs need not convert any Markdown for it."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import count
from typing import Self

from jinja2 import Template
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import AnchorLink, TableOfContents

from opatlas.catalog.entries import Entry
from opatlas_mkdocs.compat.internals import change_class, table_of_contents
from opatlas_mkdocs.layout import NOTE_MARK, Body

_PLACEHOLDER = Template("Not written yet")


class GeneratedPage(Page):
    body: Body
    source: str | None  # `body` as Markdown; None where the file is the user's
    entry: Entry | None
    nav_title: str | None  # the title that the user's nav gives this page
    is_as_generated = False  # no other plugin has changed its Markdown

    @classmethod
    def adopt(cls, page: Page, body: Body, source: str | None, entry: Entry | None = None) -> Self:
        page = change_class(page, cls)
        page.nav_title = page.title
        page.title = page.title or escape(body.title)  # themes take titles as HTML
        page.body, page.source, page.entry = body, source, entry
        return page

    @property
    def is_placeholder(self) -> bool:
        """Whether it only holds its place in the nav, until it is asked for."""
        return not self.body.html

    def read_source(self, config: MkDocsConfig) -> None:
        if self.source == "":
            self.markdown, self.meta = "", {}
        else:
            super().read_source(config)
        if self.is_placeholder:
            self.meta["template"] = _PLACEHOLDER
        if self.source is not None:
            self.meta.update(title=escape(self.body.title), render_macros=False)
            if self.body.summary:
                self.meta["description"] = escape(self.body.summary)

    def render(self, config: MkDocsConfig, files: Files) -> None:
        markdown, body = self.markdown or "", self.body
        if self.is_placeholder:
            self.content, self.toc = "", TableOfContents([])
            return
        if self.source is None:
            before, after = markdown, ""
        elif markdown == self.source:
            before = after = ""
            self.is_as_generated = True
        elif self.source and self.source in markdown:
            before, _, after = markdown.partition(self.source)
        else:  # another plugin rewrote it
            super().render(config, files)
            return
        anchors = set(body.anchors)
        links: dict[File, dict[str, str]] = {}

        def render_owners(text: str) -> str:
            self.toc = TableOfContents([])
            if not text.strip():
                return ""
            self.markdown = text
            Page.render(self, config, files)
            for file, found in (self.links_to_anchors or {}).items():
                links.setdefault(file, {}).update(found)
            return self._with_free_anchors(anchors)

        html = body.html
        for note in body.notes:
            html = html.replace(NOTE_MARK, _demoted(render_owners(note)), 1)
        toc = table_of_contents(body.title, body.anchors[0], body.sections)
        opening = render_owners(before)
        if self.source is None:  # the user's introduction may bring its own title
            title, _, html = html.partition("\n")
            if "<h1" in opening:
                title = f'<a id="{body.anchors[0]}"></a>'
            opening = f"{title}\n{opening}\n"
            _introduce(toc.items[0], self.toc)
        self.content = opening + html + render_owners(after)
        self.markdown, self.present_anchor_ids, self.links_to_anchors = markdown, anchors, links
        self.toc = toc

    def _with_free_anchors(self, taken: set[str]) -> str:
        """Return the rendered HTML, with a number added to each anchor that is already `taken`."""
        html, own = self.content or "", self.present_anchor_ids or set()
        repeated = sorted(own & taken)
        taken |= own
        for anchor in repeated:
            free = next(name for n in count(1) if (name := f"{anchor}_{n}") not in taken)
            taken.add(free)
            for attribute in (' id="', ' href="#'):
                html = html.replace(f'{attribute}{anchor}"', f'{attribute}{free}"')
            for heading in _headings(self.toc):
                heading.id = free if heading.id == anchor else heading.id
        return html


def _introduce(top: AnchorLink, introduction: Iterable[AnchorLink]) -> None:
    """Put an introduction's headings before ours. Themes show what is under the first title."""
    sections = []
    for position, heading in enumerate(introduction):
        if position == 0 and heading.level == 1:
            top.title = heading.title
            sections += heading.children
        else:
            heading.active = False  # type: ignore[attr-defined]
            sections.append(heading)
    top.children[:0] = sections


def _headings(items: Iterable[AnchorLink]) -> Iterator[AnchorLink]:
    for item in items:
        yield item
        yield from _headings(item.children)


def _demoted(html: str) -> str:
    """Shift a note's headings so that the highest is at level three, under the page's own."""
    shift = 3 - min(map(int, re.findall(r"<h([1-6])\b", html)), default=3)
    return re.sub(r"(</?h)([1-6])\b", lambda tag: f"{tag[1]}{min(6, int(tag[2]) + shift)}", html)
