"""Runs single steps of MkDocs' build, and of Material's search, for pages that the build skips."""

import copy
from collections.abc import Callable, Iterable
from html import escape
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment
from mkdocs.commands import build
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils import get_build_date

SITEMAP = "sitemap.xml"
SEARCH_INDEX = "search/search_index.json"


def also_find(files: Files, find: Callable[[str], File | None]) -> None:
    """Let links and the nav reach the files that `find` returns, without building those files."""
    listed = files.get_file_from_path
    files.get_file_from_path = lambda path: listed(path) or find(path)  # type: ignore[method-assign]


class BuildSteps:
    def __init__(
        self, config: MkDocsConfig, files: Files, nav: Navigation, env: Environment
    ) -> None:
        self.config, self.files, self.nav, self.env = config, files, nav, env

    def convert(self, page: Page) -> None:
        """Convert a page's source to HTML, and run the plugins' events for it."""
        build._populate_page(page, self.config, self.files)

    def write(self, page: Page) -> None:
        """Render a converted page with the theme, and write its file."""
        is_draft = page.file.inclusion.is_excluded()
        build._build_page(page, self.config, [], self.nav, self.env, excluded=is_draft)

    def write_sitemap(self, more_urls: Iterable[str]) -> None:
        """`more_urls` are those of all operators' pages, even of any that MkDocs has listed."""
        documents = self.files.documentation_pages()
        listed: list[Any] = [file for file in documents if not getattr(file.page, "entry", None)]
        if site := self.config.site_url:
            site, today = site.removesuffix("/"), get_build_date()
            pages = (
                SimpleNamespace(
                    is_link=False, abs_url=url, canonical_url=f"{site}/{url}", update_date=today
                )
                for url in more_urls
            )
            listed += (SimpleNamespace(page=page) for page in pages)
        files: Any = Files([])
        files.documentation_pages = lambda: listed
        build._build_theme_template(SITEMAP, self.env, files, self.config, self.nav)


class SearchIndex:
    """A copy of Material's search index, taken at the end of a build."""

    def __init__(self, index: Any) -> None:
        self._index, self._entries = copy.copy(index), list(index.entries)

    @classmethod
    def of(cls, config: MkDocsConfig) -> "SearchIndex | None":
        indexes = (getattr(plugin, "search_index", None) for plugin in config.plugins.values())
        return next((cls(index) for index in indexes if index), None)

    def with_pages(self, pages: Iterable[tuple[str, str, str, float]]) -> bytes:
        """Return the index file with more pages, each given as address, title, HTML and boost."""
        self._index.entries = self._entries.copy()
        for url, title, text, boost in pages:
            section = SimpleNamespace(id=None, title=[escape(title)], text=[text])
            page = SimpleNamespace(meta={"search": {"boost": boost}})
            self._index.create_entry_for_section(section, [], url, page)
        return str(self._index.generate_search_index(None)).encode()
