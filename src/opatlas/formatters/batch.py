"""Rendering all pages on several cores, for the formats that have pages."""

from collections.abc import Callable

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.formatters.links import Href, relative_href
from opatlas.pages.blocks import Page
from opatlas.pages.catalogue import catalogue_plan
from opatlas.pages.catalogue.gathering import map_and_gather
from opatlas.pages.operator.page import GROUP, operator_page, operator_pages


def rendered_site(reference: Reference, render: Callable[[Page, Href], str]) -> dict[str, str]:
    """The text of every page by its path, with relative links between the files."""
    plan = catalogue_plan(reference)
    paths = {page.path for page in plan} | reference.by_page.keys()

    def text(page: Page) -> str:
        href = relative_href(page.path)
        return render(page, lambda to: href(to) if to in paths else None)

    operators = rendered_operators(reference, text)
    return {page.path: text(page.make()) for page in plan} | operators


def rendered_operators(reference: Reference, render: Callable[[Page], str]) -> dict[str, str]:
    """Each operator's text by the path of its page, in rank order."""
    # A note may warn, and a section of the user's own may have effects. Both are lost in a fork.
    noted = reference.notes.texts
    is_pure = not reference.settings.own_sections
    shared = [entry for entry in reference.entries if is_pure and entry.operator.key not in noted]
    groups = [shared[start : start + GROUP] for start in range(0, len(shared), GROUP)]

    def texts(group: list[Entry]) -> dict[str, str]:
        return {page.path: render(page) for page in operator_pages(group, reference)}

    parts = map_and_gather(texts, groups, reference)
    done = {path: text for part in parts for path, text in part.items()}
    return {
        entry.page: done.get(entry.page) or render(operator_page(entry, reference))
        for entry in reference.entries
    }
