"""The bodies of a catalogue's pages, from the cache where what they depend on is unchanged."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mkdocs.config.defaults import MkDocsConfig
from msgspec import Struct

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Page
from opatlas.plumbing.cache import Cache, digest
from opatlas.plumbing.extensions import installed_code
from opatlas.plumbing.parallel import parallel_map
from opatlas_mkdocs.layout import Body, lay_out, style_of
from opatlas_mkdocs.outline import GeneralPage, SiteOutline
from opatlas_mkdocs.urls import options_key

if TYPE_CHECKING:
    from opatlas.pages.catalogue import Planned

_LARGE = 4000  # operators


class _Batch(Struct):
    """Some operators' pages, which are cached together."""

    catalogue: str = ""  # a digest of all that any page depends on
    pages: dict[str, tuple[str, Body]] = {}  # by path, with a digest of the page's own inputs


class Bodies:
    def __init__(
        self,
        reference: Reference,
        config: MkDocsConfig,
        cache_folder: Path | None,
        earlier: "Bodies | None",
    ) -> None:
        """`earlier` holds the bodies of the last build, if the set of pages is still the same."""
        self.reference = reference
        self._style = style_of(config)
        self._hidden = options_key(config), len(reference.site.left_out)  # `serve` shows drafts
        self._is_pure = not reference.settings.own_sections  # a user's section may read anything
        code = [str(Path(__file__).parent), *installed_code("runtime")] if cache_folder else []
        self._cache = Cache(cache_folder if self._is_pure else None, code)
        self._general: dict[str, Body] = {}
        self._is_general_cached = False
        self.outline: SiteOutline = earlier.outline if earlier else self._outline(config)
        if earlier and earlier._inputs() == self._inputs():
            self._general = earlier._general

    def of(self, path: str) -> Body:
        """Return one page. Laying out an operator's page is quicker than reading the cache."""
        from opatlas.pages.operator.page import operator_page  # a warm build need not import it

        if key := self.outline.keys.get(path):
            return self._lay_out(operator_page(self.reference.by_key[key], self.reference))
        if path not in self._general:
            self._general[path] = self._lay_out(self._plan[path].make())
        return self._general[path]

    def general(self) -> dict[str, Body]:
        if not self._is_general_cached:
            self._is_general_cached = True
            self._general = {path: self.of(path) for path in self.outline.general}
            vars(self).pop("_plan", None)  # free the plan and the tables that it holds
            summaries = [self.reference.summaries[key] for key in self.reference.by_key]
            pages = list(self.outline.general.values()), self._general, summaries
            self._cache.put(("general", self.reference.settings.path), self._key, pages)
        return self._general

    def prepare(self) -> None:
        """Work out what each process would need, while the theme is still being compiled."""
        if not self._is_general_cached:
            import_module("opatlas.pages.operator.page")
            self.reference.names.mentioned_in("")  # this call builds the index of names
            _ = self.reference.relations

    def check_sections(self) -> None:
        """Fail on a bad `sections` before MkDocs has emptied the site's folder."""
        if self.reference.settings.sections:
            for path in list(self.outline.keys)[:1]:
                self.of(path)

    def operators(
        self, use: Callable[[dict[str, Body]], dict[str, Body]], despite_threads: bool
    ) -> dict[str, Body]:
        """Give `use` each batch of bodies, by path, and gather those that it gives back.

        `use` may be called in another process.
        """

        def work(entries: list[Entry]) -> dict[str, Body]:
            return use(dict(self._batch(entries)))

        batches = _batches(self.reference.entries)
        if not self._is_pure:
            done = list(map(work, batches))
        elif self._is_general_cached:
            size = len(self.reference.entries) // max(len(batches), 1)
            done = parallel_map(work, batches, despite_threads, size)
        else:
            from opatlas.pages.catalogue.gathering import map_and_gather

            done = map_and_gather(work, batches, self.reference, despite_threads)
        return {path: body for batch in done for path, body in batch.items()}

    def _batch(self, entries: list[Entry]) -> Iterator[tuple[str, Body]]:
        slot = (
            _batch_number(entries[0], len(self.reference.entries)),
            self.reference.settings.path,
        )
        shared = (self.reference.settings, self._style, list(self.outline.general))
        batch = self._cache.get(slot, shared, _Batch) or _Batch()
        if not batch.catalogue or batch.catalogue != self._key:
            self._cache.put(slot, shared, batch := self._renewed(batch, entries))
        for entry in entries:
            body = batch.pages[entry.page][1]
            if body.notes:  # so that editing a note keeps the cache
                body.notes = [self.reference.notes.texts[entry.operator.key]] * len(body.notes)
            yield entry.page, body

    def _renewed(self, earlier: _Batch, entries: list[Entry]) -> _Batch:
        from opatlas.pages.operator.inputs import page_inputs
        from opatlas.pages.operator.page import operator_pages

        reference, keys = self.reference, dict.fromkeys((entry.page for entry in entries), "")
        if self._cache.folder:
            keys = dict(zip(keys, map(digest, page_inputs(entries, reference)), strict=True))
        pages = {path: page for path, page in earlier.pages.items() if keys.get(path) == page[0]}
        for page in operator_pages([e for e in entries if e.page not in pages], reference):
            pages[page.path] = keys[page.path], self._lay_out(page)
        return _Batch(self._key, pages)

    def _outline(self, config: MkDocsConfig) -> SiteOutline:
        kind: Any = tuple[list[GeneralPage], dict[str, Body], list[str]]
        if known := self._cache.get(("general", self.reference.settings.path), self._key, kind):
            general, self._general, summaries = known
            self.reference.summaries.update(zip(self.reference.by_key, summaries, strict=True))
            self._is_general_cached = True
        else:
            general = [GeneralPage(p.path, p.title, p.is_listed) for p in self._plan.values()]
        return SiteOutline(self.reference, general, config)

    @cached_property
    def _plan(self) -> dict[str, "Planned"]:
        from opatlas.pages.catalogue import catalogue_plan

        return {page.path: page for page in catalogue_plan(self.reference)}

    @cached_property
    def _key(self) -> str:
        if not self._cache.folder:
            return ""
        reference = self.reference
        noted = sorted(key for key, text in reference.notes.texts.items() if text)
        return digest(reference.collected, reference.settings, self._style, noted, self._hidden)

    def _inputs(self) -> object:
        return self.reference.collected, self.reference.notes.texts, self._style

    def _lay_out(self, page: Page) -> Body:
        return lay_out(page, self.reference, self.outline.urls, self._style)


def _batches(entries: Sequence[Entry]) -> list[list[Entry]]:
    batches: dict[int, list[Entry]] = {}
    for entry in entries:
        batches.setdefault(_batch_number(entry, len(entries)), []).append(entry)
    return [batches[number] for number in sorted(batches)]


def _batch_number(entry: Entry, operators: int) -> int:
    """A hash, so that an edit seldom moves a page to another batch.

    The lower tiers come last, so that one process makes their stencils.
    """
    count = 32 if operators > _LARGE else 20
    return min(entry.rank, 1) * count + zlib.crc32(entry.page.encode()) % count
