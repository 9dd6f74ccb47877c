"""Every page of a catalogue."""

from msgspec import Struct

from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Page
from opatlas.pages.changes import changes_page
from opatlas.pages.indexes import front_page, tier_index_pages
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
