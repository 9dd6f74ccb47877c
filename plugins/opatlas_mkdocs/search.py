"""One short search entry per page. Whole pages would keep a browser indexing for many seconds."""

import re
from collections.abc import Callable
from html import escape
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page

from opatlas_mkdocs.page import GeneratedPage

_SEARCH_PLUGINS = ("mkdocs.contrib.search", "material.plugins.search.plugin")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def index_briefly(config: MkDocsConfig) -> None:
    """Show the search plugin, and no other, a page's short form."""
    handlers = config.plugins.events["page_context"]
    for position, handler in enumerate(handlers):
        if handler.__module__ in _SEARCH_PLUGINS:
            handlers[position] = _with_short_pages(handler)


def _with_short_pages(index_page: Callable[..., Any]) -> Callable[..., Any]:
    def on_page_context(context: Any, *, page: Page, **rest: Any) -> Any:
        if not isinstance(page, GeneratedPage):
            return index_page(context, page=page, **rest)
        content, meta = page.content, page.meta
        page.content = _short_form(page)
        if page.entry:
            page.meta = {"search": {"boost": round(1 / (1 + page.entry.rank), 2)}, **meta}
        try:
            return index_page(context, page=page, **rest)
        finally:
            page.content, page.meta = content, meta

    return on_page_context


def _short_form(page: GeneratedPage) -> str:
    body = page.body
    text = [body.summary, *body.notes]
    if page.entry:
        # The words of a name, so that "conv transpose" finds ConvTranspose and "convtr" still does.
        words = _WORD.findall(body.title)
        place = " · ".join(filter(None, (page.entry.operator.domain, page.entry.tier)))
        text.append(f"({' '.join(words).lower()} · {place})" if len(words) > 1 else f"({place})")
    elif page.source is None:
        text.append(page.markdown or "")
    return escape(" ".join(text).strip() or body.title)
