"""Our section of the nav. Listing every operator on every page would make the site quadratic."""

from collections.abc import Iterator
from html import escape
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure import StructureItem
from mkdocs.structure.nav import Link, Navigation, Section
from mkdocs.structure.pages import Page

from opatlas.catalog.paths import FRONT_PAGE, tier_pages
from opatlas_mkdocs.catalogue import Catalogue
from opatlas_mkdocs.page import GeneratedPage

NEIGHBOURS = 4  # on each side


def resolve_placeholder(config: MkDocsConfig, path: str) -> str:
    """Let the catalogue's folder stand for its front page in `nav`; return its title there."""
    front = f"{path}/{FRONT_PAGE}".lstrip("/")
    titles = []

    def resolve(item: Any, title: str = "") -> Any:
        if isinstance(item, list):
            return [resolve(child) for child in item]
        if isinstance(item, dict):
            return {key: resolve(child, str(key)) for key, child in item.items()}
        if isinstance(item, str) and item.rstrip("/") in (path or None, front):
            titles.append(title)
            return front
        return item

    config.nav = resolve(config.nav)
    return titles[0] if titles else ""


def place(nav: Navigation, catalogue: Catalogue, title: str) -> None:
    """Put our pages where the front page stands, or else at the end."""
    front = catalogue.pages.get(FRONT_PAGE)
    if front is None or front.file.inclusion.is_excluded():
        return
    present = {id(item) for item in _walk(nav.items)}
    pages = [catalogue.pages[path] for path in catalogue.listed[1:]]
    rest = [p for p in pages if id(p) not in present and p.file.inclusion.is_included()]
    default_title = escape(catalogue.reference.settings.title)
    parent = front.parent if id(front) in present else None
    siblings = parent.children if parent else nav.items
    if id(front) not in present:
        siblings.append(front)
    at = _index(siblings, front)
    if not catalogue.folder or (parent and _is_ours(parent, catalogue.folder)):
        section = parent
        siblings[at + 1 : at + 1] = rest
        if parent and catalogue.config.nav is None:
            parent.title = default_title
    else:
        section = siblings[at] = Section(title or default_title, [front, *rest])
        section.parent, title = parent, ""
    for page in (front, *rest):
        page.parent = section
    if section and catalogue.folder:
        front.title = title or "Overview"
    nav.pages[:] = [item for item in _walk(nav.items) if isinstance(item, Page)]
    _chain(nav.pages)


class Sidebar:
    """While an operator's page is themed, its tier unfolds in the nav to show its neighbours."""

    def __init__(self, nav: Navigation, catalogue: Catalogue) -> None:
        self.section: Section | None = None
        self.nav = nav
        self._swapped: tuple[list[Any], int, Page] | None = None
        self._places: dict[int, tuple[GeneratedPage, list[GeneratedPage], int]] = {}
        by_tier = catalogue.reference.by_tier
        in_nav = {id(page) for page in nav.pages}
        for label, path in tier_pages(by_tier).items():
            pages = [catalogue.pages[entry.page] for entry in by_tier[label]]
            pages = [page for page in pages if page.file.inclusion.is_included()]
            _chain(pages)
            if (tier := catalogue.pages.get(path)) and id(tier) in in_nav:
                for position, page in enumerate(pages):
                    if id(page) not in in_nav:
                        self._places[id(page)] = tier, pages, position

    def show(self, page: Page) -> None:
        if id(page) not in self._places:
            return
        tier, pages, position = self._places[id(page)]
        near = pages[max(0, position - NEIGHBOURS) : position + NEIGHBOURS + 1]
        items: list[StructureItem] = [Link(f"All {len(pages):,}", tier.url)]
        items += [other if other is page else Link(other.title or "", other.url) for other in near]
        page.parent = self.section = Section(tier.title or "", items)
        self.section.parent = tier.parent
        page.active = True
        siblings = tier.parent.children if tier.parent else self.nav.items
        at = _index(siblings, tier)
        self._swapped, siblings[at] = (siblings, at, tier), self.section

    def hide(self) -> None:
        if self._swapped:
            siblings, at, siblings[at] = self._swapped
        self._swapped = self.section = None


def _walk(items: list[Any]) -> Iterator[StructureItem]:
    for item in items:
        yield item
        yield from _walk(item.children or [])


def _index(items: list[Any], wanted: Page) -> int:
    return next(position for position, item in enumerate(items) if item is wanted)


def _is_ours(section: Section, folder: str) -> bool:
    pages = (item for item in _walk(section.children) if isinstance(item, Page))
    return all(page.file.src_uri.startswith(folder) for page in pages)


def _chain(pages: list[Page] | list[GeneratedPage]) -> None:
    for position, page in enumerate(pages):
        page.previous_page = pages[position - 1] if position else None
        page.next_page = pages[position + 1] if position + 1 < len(pages) else None
