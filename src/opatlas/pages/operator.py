"""An operator's page."""

from functools import partial

from opatlas.catalog.reference import Entry, Reference
from opatlas.pages.blocks import Block, Heading, Page
from opatlas.pages.checked import checked_blocks
from opatlas.pages.sections import SECTIONS, Section, chosen_sections
from opatlas.pages.summary import summaries

TITLE_ANCHOR = "top"


def operator_page(entry: Entry, reference: Reference) -> Page:
    name = entry.operator.name
    blocks: list[Block] = [Heading(1, name, TITLE_ANCHOR)]
    for section in reference.derived(_sections):
        blocks += section(entry, reference)
    return Page(entry.page, name, tuple(blocks), reference.derived(summaries)[entry.operator.key])


def _sections(reference: Reference) -> list[Section]:
    names = dict.fromkeys(reference.settings.sections or SECTIONS)
    return [
        section if name in SECTIONS else partial(checked_blocks, name, section)
        for name, section in zip(names, chosen_sections(reference), strict=True)
    ]
