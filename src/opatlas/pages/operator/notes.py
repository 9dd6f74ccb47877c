"""The "Notes" section of an operator's page: the site owner's own words."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Block, OwnerMarkdown, section


def owner_notes(entry: Entry, reference: Reference) -> list[Block]:
    text = reference.notes.texts.get(entry.operator.key)
    return section("Notes", [OwnerMarkdown(text)] if text else [])
