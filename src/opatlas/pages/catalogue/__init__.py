"""The pages that are about a whole catalogue, with a file for each."""

from collections.abc import Callable
from functools import cache, partial

from msgspec import Struct

from opatlas.catalog.paths import (
    CHANGES_PAGE,
    FRONT_PAGE,
    RELEASES_PAGE,
    SUPPORT_PAGE,
    release_pages,
    tier_pages,
)
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Link, Page, Table
from opatlas.pages.catalogue import changes, support_overview
from opatlas.pages.catalogue.front import front_page, tier_page
from opatlas.pages.catalogue.operator_list import operator_table
from opatlas.pages.catalogue.opsets import opset_pages


class Planned(Struct, frozen=True):
    """A page that is not laid out until `make` is called."""

    path: str
    title: str
    make: Callable[[], Page]
    is_listed: bool = True  # in the nav


def catalogue_plan(reference: Reference) -> list[Planned]:
    """List the catalogue's pages in nav order: the front page, the tiers, then the rest."""

    @cache
    def table(tier: str) -> Table:
        return operator_table(reference.by_tier[tier], reference)

    def tier(label: str, path: str) -> Planned:
        return Planned(path, label, lambda: tier_page(label, path, table(label)))

    def laid_out(page: Page, is_listed: bool) -> Planned:
        return Planned(page.path, page.title, lambda: page, is_listed)

    rest = []
    if reference.support.inspected.devices:
        make = partial(support_overview.overview_page, reference)
        rest.append(Planned(SUPPORT_PAGE, support_overview.TITLE, make))
    rest += [laid_out(page, not at) for at, page in enumerate(opset_pages(reference))]
    if reference.baseline is not None:
        rest.append(Planned(CHANGES_PAGE, changes.TITLE, partial(changes.changes_page, reference)))
    rest += _release_plan(reference) if reference.has_history else []
    rest = [page for page in rest if not reference.leaves_out(page.path)]
    links = [Link(page.title, page.path) for page in rest if page.is_listed]
    front = partial(front_page, reference, links, table)
    tiers = [tier(*pair) for pair in tier_pages(reference.by_tier).items()]
    first = [Planned(FRONT_PAGE, reference.settings.title, front), *tiers]
    return [page for page in first if not reference.leaves_out(page.path)] + rest


def _release_plan(reference: Reference) -> list[Planned]:
    history, diffs = reference.history, cache(partial(changes.release_diffs, reference))
    paths = release_pages(history.all_releases)
    domains = {domain for domain, _ in reference.by_key}
    later = {name for domain in domains for name in history.releases([domain])[1:]}

    def planned(name: str) -> Planned:
        def make() -> Page:
            return changes.release_page(name, paths[name], diffs()[name], reference)

        return Planned(paths[name], changes.release_title(name), make, is_listed=False)

    index = Planned(RELEASES_PAGE, changes.RELEASES, lambda: changes.releases_page(diffs(), paths))
    return [index, *(planned(n) for n in history.all_releases if n in later)] if later else []
