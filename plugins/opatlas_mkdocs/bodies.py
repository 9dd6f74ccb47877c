"""Each page's own HTML, which the theme has no part in, and its cache."""

from collections.abc import Callable
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from msgspec import Struct

from opatlas.cache import Cache, digest
from opatlas.catalog.reference import Entry, Reference
from opatlas.extensions import installed_code
from opatlas.formatters.html import HtmlWriter
from opatlas.pages.blocks import Page
from opatlas.pages.notes import notes
from opatlas.pages.operator import operator_page
from opatlas.pages.site import catalogue_pages
from opatlas.parallel import parallel_map
from opatlas_mkdocs.urls import href_from, page_urls

NOTE_MARK = "<!-- the owner's note -->"


class Body(Struct, array_like=True, gc=False):
    title: str
    summary: str
    html: str  # its first line is the title's heading
    sections: list[tuple[str, str]]  # title and anchor of each second-level heading
    anchors: list[str]
    notes: list[str]  # the owner's Markdown for each NOTE_MARK


class Bodies(Struct):
    by_path: dict[str, Body]
    listed: list[str]  # the paths for the nav


def bodies_of(
    reference: Reference,
    config: MkDocsConfig,
    is_excluded: Callable[[str], bool],
    cache_folder: Path | None,
) -> Bodies:
    """One page may tell of any operator, so one key covers them all."""
    settings = reference.settings
    sign = config.mdx_configs.get("toc", {}).get("permalink") or ""
    writer = _Writer(reference, config.use_directory_urls, "&para;" if sign is True else str(sign))
    if _runs_users_code(reference):
        return writer.bodies(is_excluded)
    texts = {key: text for key, text in reference.derived(notes).items() if text}
    exclusions = [
        str(p.regex) + str(p.include) for p in getattr(config.exclude_docs, "patterns", ())
    ]
    site = (config.use_directory_urls, writer.permalink, exclusions)
    key = digest(reference.catalog, reference.baseline, settings, sorted(texts), site)
    cache = Cache(cache_folder, [Path(__file__).parent, *installed_code("runtime")])
    slot = ("bodies", settings.path)
    if (bodies := cache.get(slot, key, Bodies)) is None:
        cache.put(slot, key, bodies := writer.bodies(is_excluded))
    for operator, text in texts.items():  # so that editing a note keeps the cache
        body = bodies.by_path[reference.by_key[operator].page]
        body.notes = [text] * len(body.notes)
    return bodies


def _runs_users_code(reference: Reference) -> bool:
    """A section of the user's own may read anything, and have effects."""
    return any(":" in section for section in reference.settings.sections)


class _Writer:
    def __init__(self, reference: Reference, use_directory_urls: bool, permalink: str) -> None:
        self.reference = reference
        self.use_directory_urls = use_directory_urls
        self.permalink = permalink
        self.urls: dict[str, str] = {}

    def bodies(self, is_excluded: Callable[[str], bool]) -> Bodies:
        general = catalogue_pages(self.reference)
        pages = [page for page in general.listed + general.unlisted if not is_excluded(page.path)]
        entries = self.reference.entries
        paths = [page.path for page in pages] + [entry.page for entry in entries]
        self.urls = page_urls(paths, self.use_directory_urls)
        bodies = list(map(self._body, pages))
        if _runs_users_code(self.reference):
            bodies += map(self._operator_body, entries)
        else:
            bodies += parallel_map(self._operator_body, entries, list[Body])
        listed = [page.path for page in general.listed if page.path in self.urls]
        return Bodies(dict(zip(paths, bodies, strict=True)), listed)

    def _operator_body(self, entry: Entry) -> Body:
        return self._body(operator_page(entry, self.reference))

    def _body(self, page: Page) -> Body:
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
