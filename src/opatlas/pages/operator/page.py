"""An operator's page. The `sections` option reorders, drops and adds to its sections."""

from collections.abc import Callable, Iterator, Sequence

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import TITLE_ANCHOR, Block, Details, Heading, Page, Table
from opatlas.pages.operator.code import code
from opatlas.pages.operator.description import description
from opatlas.pages.operator.examples import examples
from opatlas.pages.operator.grid import grid_of
from opatlas.pages.operator.implementations import implementations
from opatlas.pages.operator.interface import interface
from opatlas.pages.operator.notes import owner_notes
from opatlas.pages.operator.overview import overview
from opatlas.pages.operator.own_sections import own_section
from opatlas.pages.operator.related import pager, related
from opatlas.pages.operator.releases import history_section
from opatlas.pages.operator.wrong_results import wrong_results
from opatlas.plumbing.errors import OpatlasError, suggest
from opatlas.prose import Prose, is_plain, parse

GROUP = 64
SECTIONS: dict[str, Callable[[Entry, Reference], list[Block]]] = {
    "overview": overview,
    "results": wrong_results,
    "interface": interface,
    "description": description,
    "implementations": implementations,
    "notes": owner_notes,
    "examples": examples,
    "history": history_section,
    "code": code,
    "related": related,
    "pager": pager,
}


def operator_page(entry: Entry, reference: Reference) -> Page:
    return _pages([entry], reference)[0]


def operator_pages(entries: Sequence[Entry], reference: Reference) -> Iterator[Page]:
    """Each step is done for a group of pages before the next one.

    Its code then stays in the processor's cache, which saves a quarter of the time.
    """
    for start in range(0, len(entries), GROUP):
        group = entries[start : start + GROUP]
        keys = [entry.operator.key for entry in group]
        list(map(reference.summaries.__getitem__, keys))
        for summary in [reference.verdicts[key] for key in keys]:
            grid_of(summary, reference)
        pages = _pages(group, reference)
        list(map(parse, [prose for page in pages for prose in _prose_in(page.blocks)]))
        yield from pages


def _pages(entries: Sequence[Entry], reference: Reference) -> list[Page]:
    blocks: list[list[Block]] = [[Heading(1, e.operator.name, TITLE_ANCHOR)] for e in entries]
    for name in dict.fromkeys(reference.settings.sections or SECTIONS):
        for entry, page in zip(entries, blocks, strict=True):
            page += _section(name, entry, reference)
    return [
        Page(entry.page, entry.operator.name, tuple(page), reference.summaries[entry.operator.key])
        for entry, page in zip(entries, blocks, strict=True)
    ]


def _prose_in(blocks: Sequence[Block]) -> Iterator[Prose]:
    """Yield most of the upstream text in these blocks, which a formatter will have to parse."""
    for block in blocks:
        if isinstance(block, Prose):
            yield block
        elif isinstance(block, Details):
            yield from _prose_in(block.blocks)
        elif isinstance(block, Table) and block.role == "interface":
            for cell in (row[-1] for row in block.rows if row):
                last = cell[-1] if cell and isinstance(cell, tuple) else cell
                if isinstance(last, Prose) and not is_plain(last.text):
                    yield last


def _section(name: str, entry: Entry, reference: Reference) -> list[Block]:
    if ":" in name:
        return own_section(name, entry, reference)
    if name not in SECTIONS:
        raise OpatlasError(
            f"`sections` names `{name}`, which is no section.{suggest(name, SECTIONS)} "
            f"Choose from {', '.join(SECTIONS)}, or write `module:function`."
        )
    return SECTIONS[name](entry, reference)
