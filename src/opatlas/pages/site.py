"""Every page of a catalogue."""

from collections.abc import Iterator

from msgspec import Struct

from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Page
from opatlas.pages.changes import changes_page
from opatlas.pages.indexes import front_page, tier_index_pages
from opatlas.pages.operator import operator_page
from opatlas.pages.opsets import opset_pages
from opatlas.pages.support_overview import overview_page


class CataloguePages(Struct):
    """The pages that are about the whole catalogue."""

    listed: list[Page]  # for the nav, in order: the front page, the tiers, then the rest
    unlisted: list[Page]


def catalogue_pages(reference: Reference) -> CataloguePages:
    opsets = opset_pages(reference)
    rest = [
        page for page in (overview_page(reference), *opsets[:1], changes_page(reference)) if page
    ]
    return CataloguePages(
        [front_page(reference, rest), *tier_index_pages(reference), *rest], opsets[1:]
    )


def all_pages(reference: Reference) -> Iterator[Page]:
    general = catalogue_pages(reference)
    yield from general.listed
    yield from general.unlisted
    for entry in reference.entries:
        yield operator_page(entry, reference)
