"""Small uses of MkDocs' objects that its manual does not promise."""

from collections.abc import Callable
from functools import wraps
from html import escape
from inspect import unwrap
from typing import Any, TypeVar, cast

from markdown import Markdown
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import AnchorLink, TableOfContents

P = TypeVar("P", bound=Page)
Handler = Callable[..., Any]
_SEARCH_PLUGINS = (".contrib.search", "material.plugins.search.plugin")


def change_class(page: Page, kind: type[P]) -> P:
    """Change the class in place, since a nav holds the page. A nav plugin's subclass is kept."""
    page.__class__ = kind if type(page) is Page else type(kind.__name__, (kind, type(page)), {})
    return cast(P, page)


def table_of_contents(title: str, anchor: str, sections: list[tuple[str, str]]) -> TableOfContents:
    top = AnchorLink(escape(title), anchor, 1)
    top.active = True  # type: ignore[attr-defined]
    top.children = [AnchorLink(escape(text), name, 2) for text, name in sections]
    return TableOfContents([top])


def always_rebuild(file: File) -> None:
    """Have `--dirty` build a page although its file is unchanged."""
    file.is_modified = lambda: True  # type: ignore[method-assign]


def file_being_converted(md: Markdown) -> File | None:
    """MkDocs' link rewriter knows the file, even for a blog's excerpt on another page."""
    if "relpath" not in md.treeprocessors:
        return None
    return cast(File, md.treeprocessors["relpath"].file)  # type: ignore[attr-defined]


def wrap_search_indexing(config: MkDocsConfig, wrap: Callable[[Handler], Handler]) -> None:
    """Replace the handler in which the search plugin indexes a page."""
    handlers = config.plugins.events["page_context"]
    for position, handler in enumerate(handlers):
        if handler.__module__.endswith(_SEARCH_PLUGINS):
            original = unwrap(handler)  # static-i18n builds each language with the same handlers
            handlers[position] = wraps(original)(wrap(original))
