"""Each page's own HTML, which the theme has no part in, and its cache."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from msgspec import Struct

from opatlas.cache import Cache, digest
from opatlas.catalog.reference import Reference
from opatlas.formatters.html import HtmlWriter
from opatlas.pages.blocks import Page
from opatlas.pages.notes import notes
from opatlas.pages.operator import operator_page
from opatlas_mkdocs.urls import href_from

NOTE_MARK = "<!-- the owner's note -->"


class Body(Struct, array_like=True, gc=False):
    title: str
    summary: str
    html: str  # its first line is the title's heading
    sections: list[tuple[str, str]]  # title and anchor of each second-level heading
    anchors: list[str]
    notes: list[str]  # the owner's Markdown for each NOTE_MARK


class BodyWriter:
    def __init__(self, reference: Reference, urls: dict[str, str], config: MkDocsConfig) -> None:
        self.reference = reference
        self.urls = urls
        sign = config.mdx_configs.get("toc", {}).get("permalink") or ""
        self.permalink = "&para;" if sign is True else str(sign)

    def body(self, page: Page) -> Body:
        texts: list[str] = []

        def keep(text: str) -> str:
            texts.append(text)
            return NOTE_MARK

        href = href_from(self.urls[page.path], self.urls)
        writer = HtmlWriter(
            href, self.reference, page.path, owner_markdown=keep, permalink=self.permalink
        )
        html = writer.blocks(page.blocks)
        sections = [(item.text, item.anchor) for item in writer.headings if item.level == 2]
        anchors = [heading.anchor for heading in writer.headings]
        return Body(page.title, page.summary, html, sections, anchors, texts)

    def operator_bodies(self, cache_folder: Path | None) -> dict[str, Body]:
        """By page path. One operator's page may tell of any other, so one key covers them all."""
        reference = self.reference
        settings = reference.settings
        runs_users_code = any(":" in section for section in settings.sections)
        cache = Cache(None if runs_users_code else cache_folder, _code_folders())
        slot = ("bodies", settings.path)
        key = digest(reference.catalog, settings, self.urls, self.permalink)
        known = cache.get(slot, key, dict[str, Body]) or {}
        noted = {reference.by_key[operator].page for operator in reference.derived(notes)}
        bodies = {}
        for entry in reference.entries:
            body = None if entry.page in noted else known.get(entry.page)
            bodies[entry.page] = body or self.body(operator_page(entry, reference))
        if not known:
            cache.put(slot, key, {path: body for path, body in bodies.items() if path not in noted})
        return bodies


def _code_folders() -> list[Path]:
    return [Path(__file__).parent]
