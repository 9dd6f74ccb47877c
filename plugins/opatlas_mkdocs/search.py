"""One short search entry per page. Whole pages would keep a browser indexing for many seconds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from math import log
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

from opatlas.catalog.entries import Entry
from opatlas.catalog.note_text import plain_text
from opatlas.catalog.reference import Reference
from opatlas.pages.search_text import MOST_ALIASES, search_html, search_words
from opatlas_mkdocs.compat.internals import Handler, wrap_search_indexing
from opatlas_mkdocs.generated_files import GeneratedFiles
from opatlas_mkdocs.page import GeneratedPage

_SECTION = re.compile(r"^#+ (.*)", re.MULTILINE)  # the search gets an entry for each heading
_OPERATORS = 6  # the boost over the owner's pages, whose titles may hold a name too
_STEP = 1.3  # this must be less than a second word scores, or "conv transpose" would find Conv
_OTHER_PAGES = 0.8  # so that "Exp" finds the operator before the tier "Experimental"
# The search drops English filler words, even from titles. These are the ones that name operators.
_FILLERS = {*"all and any do for get if in is not or where while".split()}  # noqa: SIM905


def index_briefly(
    config: MkDocsConfig, catalogues: list[GeneratedFiles], files: Files | None
) -> None:
    """Show the search plugin, and no other, a page's short form.

    Without `files`, it is shown no operator's page: those are added to its index later.
    """

    @cache
    def by_url() -> dict[str, tuple[str, float]]:
        entries = operator_entries(catalogues, files) if files else ()
        return {url: (text, boost) for url, _, text, boost in entries}

    def with_short_pages(index_page: Handler) -> Handler:
        def on_page_context(context: Any, *, page: Page, **rest: Any) -> Any:
            if not isinstance(page, GeneratedPage):
                return index_page(context, page=page, **rest)
            if page.entry and not files:
                return None
            content, meta = page.content, page.meta
            text, boost = by_url().get(page.url) or (escape(_general_text(page)), _OTHER_PAGES)
            page.content, page.meta = text, {"search": {"boost": boost}, **meta}
            try:
                return index_page(context, page=page, **rest)
            finally:
                page.content, page.meta = content, meta

        return on_page_context

    wrap_search_indexing(config, with_short_pages)


def operator_entries(
    catalogues: Iterable[GeneratedFiles], files: Files
) -> Iterator[tuple[str, str, str, float]]:
    """Each operator's address, title, text as HTML and boost."""
    pages = [
        (each.url + each.outline.urls[entry.page], entry, _operator_text(entry, each.reference))
        for each in catalogues
        for entry in each.reference.entries
    ]
    others = (file for file in files.documentation_pages() if not getattr(file.page, "entry", None))
    manual = (file.content_string for file in others if file.abs_src_path)
    sections = [part for text in manual for part in _SECTION.split(text)]
    size = len(pages) + len(sections)
    frequency = Counter(entry.operator.name.lower() for _, entry, _ in pages)
    for text in (*sections, *(text for _, _, text in pages)):
        frequency.update(set(text.lower().replace("-", " ").split()) - _FILLERS)
    weights = _weights([entry for _, entry, _ in pages])
    for url, entry, text in pages:
        name = entry.operator.name
        # The search favours rare words, so rarity is divided out of each name.
        evening = _rarity(1, size) / _rarity(frequency[name.lower()], size)
        # Operators of one name get nearly equal boosts, so that a domain in the query decides.
        yield url, name, text, round(evening * weights[name.lower()] * (1 - entry.rank / 2e4), 5)


def _weights(entries: list[Entry]) -> dict[str, float]:
    """Weigh each name by its tier, and then raise it above every name that starts with it.

    The search takes a query for a prefix: left alone, it answers "Conv" with ConvInteger.
    """
    weights: dict[str, float] = {}
    spelled: dict[str, str] = {}
    for entry in sorted(entries, key=lambda entry: entry.rank):
        name = entry.operator.name.lower()
        weights.setdefault(name, _OPERATORS * 0.995 ** min(len(name), 100) / (1 + entry.rank))
        for spelling in (name, *entry.operator.aliases[:MOST_ALIASES]):
            spelled.setdefault(spelling.lower(), name)
    for spelling in sorted(spelled, key=len, reverse=True):
        starts = (spelled.get(spelling[:end]) for end in range(len(spelling) - 1, 0, -1))
        if shorter := next((name for name in starts if name and name != spelled[spelling]), None):
            weights[shorter] = max(weights[shorter], _STEP * weights[spelled[spelling]])
    return weights


def _rarity(frequency: int, size: int) -> float:
    """The inverse document frequency of BM25."""
    return log(1 + (max(size - frequency, 1) + 0.5) / (frequency + 0.5))


def _general_text(page: GeneratedPage) -> str:
    introduction = plain_text(page.markdown or "") if page.source is None else ""
    return introduction or page.body.title


def _operator_text(entry: Entry, reference: Reference) -> str:
    name = entry.operator.name
    text = search_html(*search_words(entry, reference))
    return f"{name}(): {text}" if name.lower() in _FILLERS else text
