"""An operator's page."""

from opatlas.catalog.reference import Entry, Reference
from opatlas.pages.blocks import Block, Heading, Page
from opatlas.pages.sections import chosen_sections
from opatlas.pages.summary import summaries

TITLE_ANCHOR = "top"


def operator_page(entry: Entry, reference: Reference) -> Page:
    name = entry.operator.name
    blocks: list[Block] = [Heading(1, name, TITLE_ANCHOR)]
    for section in reference.derived(chosen_sections):
        blocks += section(entry, reference)
    return Page(entry.page, name, tuple(blocks), reference.derived(summaries)[entry.operator.key])
