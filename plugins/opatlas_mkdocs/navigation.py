"""Our section of the nav. Listing every operator on every page would make the site quadratic."""

from collections.abc import Iterator
from html import escape
from typing import Any

from mkdocs.structure import StructureItem
from mkdocs.structure.nav import Link, Navigation, Section
from mkdocs.structure.pages import Page
from mkdocs.utils import dirname_to_title

from opatlas.catalog.paths import FRONT_PAGE
from opatlas_mkdocs.generated_files import GeneratedFiles

NEIGHBOURS = 4  # on each side
_OVERVIEW = "Overview"


def resolve_placeholder(item: Any, path: str) -> Any:
    """The `nav` option, with the catalogue's folder standing for its front page."""
    if isinstance(item, list):
        return [resolve_placeholder(child, path) for child in item]
    if isinstance(item, dict):
        return {title: resolve_placeholder(child, path) for title, child in item.items()}
    is_folder = path and isinstance(item, str) and item.rstrip("/") == path
    return f"{path}/{FRONT_PAGE}" if is_folder else item


def place(nav: Navigation, catalogue: GeneratedFiles) -> None:
    """Put our pages where the front page stands, or else at the end."""
    front = catalogue.pages.get(FRONT_PAGE)
    if front is None or front.file.inclusion.is_excluded():
        return
    parents = {id(item): parent for item, parent in _walk(nav.items)}
    if id(front) not in parents and FRONT_PAGE in catalogue.not_in_nav:
        return
    title = front.nav_title
    listed = [page.path for page in catalogue.outline.general.values() if page.is_listed]
    pages = (catalogue.pages[path] for path in listed[1:] if path not in catalogue.not_in_nav)
    rest = [page for page in pages if id(page) not in parents and page.file.inclusion.is_included()]
    default_title = escape(catalogue.reference.settings.title)
    parent = parents.get(id(front))
    siblings = parent.children if parent else nav.items
    if id(front) not in parents:
        siblings.append(front)
    at = _index(siblings, front)
    if front.is_section:  # the section-index plugin has turned the page into a section
        front.children += rest  # type: ignore[operator]
        front.title = title or default_title
    elif not catalogue.folder:
        siblings[at + 1 : at + 1] = rest
    elif parent and _is_ours(parent, catalogue.folder):
        siblings[at + 1 : at + 1] = rest
        front.title = title or _OVERVIEW
        if parent.title == dirname_to_title(catalogue.folder.split("/")[-2]):
            parent.title = default_title
    else:
        siblings[at] = Section(title or default_title, [front, *rest])
        front.title = _OVERVIEW
    for item, holder in _walk(nav.items):
        item.parent = holder
    nav.pages[:] = [item for item, _ in _walk(nav.items) if isinstance(item, Page)]
    _chain(nav.pages)


class Sidebar:
    """While an operator's page is themed, its tier unfolds in the nav to show its neighbours."""

    def __init__(self, nav: Navigation, catalogue: GeneratedFiles) -> None:
        self.section: Section | None = None
        self.nav = nav
        self._swapped: tuple[list[Any], int, Page] | None = None
        self._catalogue = catalogue
        self._in_nav = {id(page) for page in nav.pages}

    def show(self, page: Page) -> None:
        catalogue = self._catalogue
        path = page.file.src_uri.removeprefix(catalogue.folder)
        place = catalogue.outline.places.get(path)
        if not (place and page.file.src_uri.startswith(catalogue.folder)):
            return
        start = max(0, place.position - NEIGHBOURS)
        paths = place.siblings[start : place.position + NEIGHBOURS + 1]
        near: list[Any] = [page if other == path else catalogue.link(other) for other in paths]
        at = place.position - start
        page.previous_page, _, page.next_page = [None, *near, None][at : at + 3]
        tier = catalogue.pages.get(place.tier_page)
        if not tier or id(tier) not in self._in_nav or id(page) in self._in_nav:
            return
        items: list[StructureItem] = [Link(f"All {len(place.siblings):,}", tier.url)]
        items += [other if other is page else Link(other.title or "", other.url) for other in near]
        page.parent = self.section = Section(tier.title or "", items)
        self.section.parent = tier.parent
        page.active = True
        siblings = tier.parent.children if tier.parent else self.nav.items
        at = _index(siblings, tier)
        self._swapped, siblings[at] = (siblings, at, tier), self.section

    def full_section(self) -> Section | None:
        """Return the nav's open tier, or None if the page lacks some neighbours on one side."""
        return (
            self.section
            if self.section and len(self.section.children) > 2 * NEIGHBOURS + 1
            else None
        )

    def hide(self) -> None:
        if self._swapped:
            siblings, at, siblings[at] = self._swapped
        self._swapped = self.section = None


def _walk(items: list[Any], parent: Section | None = None) -> Iterator[tuple[Any, Section | None]]:
    for item in items:
        yield item, parent
        yield from _walk(item.children or [], item)


def _index(items: list[Any], wanted: Page) -> int:
    return next(position for position, item in enumerate(items) if item is wanted)


def _is_ours(section: Section, folder: str) -> bool:
    pages = (item for item, _ in _walk(section.children) if isinstance(item, Page))
    return all(page.file.src_uri.startswith(folder) for page in pages)


def _chain(pages: list[Page]) -> None:
    for position, page in enumerate(pages):
        page.previous_page = pages[position - 1] if position else None
        page.next_page = pages[position + 1] if position + 1 < len(pages) else None
