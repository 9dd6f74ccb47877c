"""Writing generated pages beside MkDocs' build, where no plugin needs to see them all.

MkDocs holds every page of a site in memory, and themes them one after another. Here each page takes
the same steps by itself. So a build uses all cores and holds few pages at a time, and `serve`
writes a page when it is asked for.
"""

import os
from collections.abc import Iterator
from html import escape

from mkdocs.structure.pages import Page
from mkdocs.utils import write_file

from opatlas.formatters.inventory import INVENTORY, inventory
from opatlas_mkdocs import search
from opatlas_mkdocs.compat.build_steps import SEARCH_INDEX, SITEMAP, BuildSteps, SearchIndex
from opatlas_mkdocs.compat.other_plugins import may_change_pages
from opatlas_mkdocs.compat.stencils import Stencils
from opatlas_mkdocs.earlier_pages import EarlierPages
from opatlas_mkdocs.generated_files import GeneratedFiles
from opatlas_mkdocs.layout import Body
from opatlas_mkdocs.navigation import NEIGHBOURS, Sidebar
from opatlas_mkdocs.page import GeneratedPage
from opatlas_mkdocs.urls import destination_of


class DirectPages:
    """The rest of a site, once MkDocs has built the owner's pages and placeholders for ours."""

    def __init__(self, sidebars: dict[GeneratedFiles, Sidebar], steps: BuildSteps) -> None:
        self._sidebars, self._steps = sidebars, steps
        self._search = SearchIndex.of(steps.config)
        self._written: set[str] = set()
        self._is_complete = False  # whether all pages are written, and not only those asked for

    def write_all(self, earlier: dict[GeneratedFiles, EarlierPages], despite_threads: bool) -> None:
        self._is_complete = True
        for catalogue in self._sidebars:
            self._write_catalogue(catalogue, earlier[catalogue], despite_threads)
            earlier[catalogue].delete_the_rest()

    def is_operator(self, destination: str) -> bool:
        return any(c.outline.claimant(destination) in c.outline.keys for c in self._sidebars)

    def write(self, destination: str) -> bool:
        """Make a file, by its path in the site, unless it is there. True for an operator's page."""
        destination = SITEMAP if destination == f"{SITEMAP}.gz" else destination
        is_operator = self.is_operator(destination)
        if destination in self._written:
            return is_operator
        target = os.path.join(self._steps.config.site_dir, destination)
        if destination == SITEMAP:
            self._steps.write_sitemap(self._published_urls())
        elif destination == SEARCH_INDEX and self._search:
            pages = search.operator_entries(self._sidebars, self._steps.files)
            write_file(self._search.with_pages(pages), target)
        for catalogue in self._sidebars:
            if destination == catalogue.folder + INVENTORY and catalogue.has_inventory:
                write_file(inventory(catalogue.reference, catalogue.outline.urls), target)
            elif path := catalogue.outline.claimant(destination):
                self._write_page(catalogue, self._converted(catalogue, path))
        self._written.add(destination)
        return is_operator

    def check_links(self) -> None:
        """Check the links from the owner's pages to anchors in ours, which MkDocs could not."""
        for file in self._steps.files.documentation_pages():
            if (page := file.page) and not isinstance(page, GeneratedPage):
                links = page.links_to_anchors or {}
                page.links_to_anchors = {to: links[to] for to in links if _is_ours(to.page)}
                self._check_links(page)

    def _write_catalogue(
        self, catalogue: GeneratedFiles, earlier: EarlierPages, despite_threads: bool
    ) -> None:
        stencils = Stencils(self._steps.env, self._sidebars[catalogue].full_section, catalogue.url)
        can_skip_steps = not may_change_pages(self._steps.config)

        def write(page: GeneratedPage) -> None:
            stencils.use_for(page)
            self._write_page(catalogue, page)

        def write_plain(bodies: dict[str, Body]) -> dict[str, Body]:
            """Write the plain pages. Return the rest: only the main process counts warnings."""
            plain = [p for p, body in bodies.items() if not (body.notes or p in catalogue.files)]
            for path in plain:
                body = bodies.pop(path)
                if can_skip_steps and (html := _filled(stencils, catalogue, path, body)):
                    earlier.write(destination_of(catalogue.outline.urls[path]), html)
                else:
                    page = catalogue.adopt(path, catalogue.new_file(path), body)
                    self._steps.convert(page)
                    write(page)
                    page.file.page = page.parent = None  # frees it without the garbage collector
            return bodies

        left = catalogue.bodies.operators(write_plain, despite_threads)
        for path in catalogue.bodies.general():
            write(self._converted(catalogue, path))
        for destination in (catalogue.folder + INVENTORY, SEARCH_INDEX, SITEMAP):
            self.write(destination)
        for path in filter(left.__contains__, catalogue.outline.keys):
            write(self._converted(catalogue, path, left[path]))

    def _converted(
        self, catalogue: GeneratedFiles, path: str, body: Body | None = None
    ) -> GeneratedPage:
        file = catalogue.find(catalogue.folder + path)
        assert file
        page = file.page
        if not isinstance(page, GeneratedPage) or page.is_placeholder or page.content is None:
            body = body or catalogue.bodies.of(path)
            page = page if isinstance(page, GeneratedPage) else catalogue.adopt(path, file, body)
            page.body, page.content = body, None
            if page.source is not None:
                page.source = file.content_string = body.markdown
            self._steps.convert(page)
        return page

    def _write_page(self, catalogue: GeneratedFiles, page: GeneratedPage) -> None:
        self._check_links(page)
        sidebar = self._sidebars[catalogue]
        sidebar.show(page)
        try:
            self._steps.write(page)
        finally:
            sidebar.hide()

    def _check_links(self, page: Page) -> None:
        """MkDocs checks a link's anchor only where the page that it leads to is converted.

        Under `serve`, that would take too long for a general page, which lists every operator.
        """
        for file in page.links_to_anchors or ():
            for catalogue in self._sidebars:
                path = file.src_uri.removeprefix(catalogue.folder)
                is_affordable = self._is_complete or path in catalogue.outline.keys
                if is_affordable and catalogue.files.get(path) is file:
                    self._converted(catalogue, path)
        level = self._steps.config.validation.links.anchors
        page.validate_anchor_links(files=self._steps.files, log_level=level)

    def _published_urls(self) -> Iterator[str]:
        for catalogue in self._sidebars:
            outline = catalogue.outline
            yield from (catalogue.url + outline.urls[path] for path in outline.places)


def _is_ours(page: Page | None) -> bool:
    return page is None or isinstance(page, GeneratedPage)


def _filled(stencils: Stencils, catalogue: GeneratedFiles, path: str, body: Body) -> bytes | None:
    """The themed page, made without MkDocs' objects. None where no checked stencil fits."""
    place = catalogue.outline.places.get(path)
    if not (place and NEIGHBOURS <= place.position < len(place.siblings) - NEIGHBOURS):
        return None
    near = place.siblings[place.position - NEIGHBOURS : place.position + NEIGHBOURS + 1]
    links = [catalogue.link(other) for other in near]
    links += links[NEIGHBOURS - 1], links[NEIGHBOURS + 1]
    url, site = links[NEIGHBOURS].url, catalogue.config.site_url
    values = stencils.values(
        url,
        escape(body.title),
        escape(body.summary),
        body.html,
        f"{site.removesuffix('/')}/{url}" if site else "",
        links,
        [(escape(title), anchor) for title, anchor in body.sections],
    )
    return stencils.fill(catalogue.reference.by_key[catalogue.outline.keys[path]].rank, values)
