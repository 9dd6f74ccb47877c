"""One catalogue in one build: its pages, as MkDocs' files."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from urllib.parse import quote

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Link
from mkdocs.structure.pages import Page

from opatlas.catalog.paths import FRONT_PAGE
from opatlas.formatters.inventory import INVENTORY, inventory
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import upload_records
from opatlas_mkdocs.compat.internals import always_rebuild
from opatlas_mkdocs.compat.static_i18n import language_folder, localize
from opatlas_mkdocs.layout import Body
from opatlas_mkdocs.page import GeneratedPage
from opatlas_mkdocs.page_cache import Bodies
from opatlas_mkdocs.urls import Patterns


class GeneratedFiles:
    def __init__(
        self, bodies: Bodies, listed: dict[str, Body], config: MkDocsConfig, shows_drafts: bool
    ) -> None:
        """Only the `listed` pages are added to MkDocs' files. `find` makes others on demand."""
        self.bodies, self.listed, self.config = bodies, listed, config
        self.reference, self.outline = bodies.reference, bodies.outline
        self.folder = self.outline.folder
        self._is_built: Callable[[InclusionLevel], bool] = (
            InclusionLevel.is_in_serve if shows_drafts else InclusionLevel.is_included
        )
        self.not_in_nav = Patterns(self.folder, config.not_in_nav)
        self.pages: dict[str, GeneratedPage] = {}  # the listed ones, and those in the nav
        self.files: dict[str, File] = {}  # the files of `pages`, and any that `find` made
        self._links: dict[str, Page | Link] = {}
        self._attachments = dict(self.reference.notes.attached_files())

    def refuse_clashes(self, files: Files) -> None:
        """MkDocs would let one of two files with the same destination overwrite the other."""
        introduction = self._introduction(files)
        for file in files:
            clash = self.outline.claimant(file.src_uri) or self.outline.claimant(file.dest_uri)
            if clash and file is not introduction and self._is_built(file.inclusion):
                whose = f"the plugin {file.generated_by}" if file.generated_by else "your docs"
                is_export = upload_records(Path(self.config.docs_dir, self.folder))
                remedy = "Delete the export in that folder" if is_export else "Move that file"
                raise OpatlasError(
                    f"The generated page {self.folder}{clash} would replace {file.src_uri} from "
                    f"{whose}. {remedy}, or give the catalogue another `path`."
                )

    def list_pages_with_owners_text(self, files: Files) -> None:
        """A plugin may finish such text, as autorefs does its links, only within MkDocs' build."""
        notes = self.reference.notes.texts
        paths = [path for path, key in self.outline.keys.items() if notes.get(key)]
        if self._introduction(files):
            paths.append(FRONT_PAGE)
        self.listed |= {path: self.bodies.of(path) for path in paths}

    def add_files(self, files: Files, with_inventory: bool) -> None:
        self.refuse_clashes(files)
        self._hide_notes(files)
        self.url = quote(language_folder(self.config) + self.folder)
        self._own_front = self._introduction(files)
        for path, body in self.listed.items():
            if path == FRONT_PAGE and self._own_front:
                self.files[path] = file = self._own_front
                if file.inclusion.is_in_nav():
                    file.inclusion = self._inclusion(path)
                always_rebuild(file)
            else:
                self.files[path] = self.new_file(path, body.markdown)
                files.append(self.files[path])
        self.has_inventory = self.folder + INVENTORY not in files.src_uris
        listing = inventory(self.reference, self.outline.urls) if with_inventory else b""
        for path, content in ({INVENTORY: listing} | self._attachments).items():
            if self.folder + path not in files.src_uris:
                files.append(self.new_file(path, content))

    def find(self, uri: str) -> File | None:
        """The file of a page, listed or not, by its path in the docs."""
        path = uri.removeprefix(self.folder)
        if path not in self.files and uri.startswith(self.folder) and path in self.outline.keys:
            self.files[path] = self.new_file(path)
        return self.files.get(path) if uri.startswith(self.folder) else None

    def adopt_pages(self) -> None:
        """Take over the pages that the nav has made, with the titles given there."""
        for path, file in self.files.items():
            body = self.listed.get(path) or Body(self.outline.keys[path][1])
            self.pages[path] = self.adopt(path, file, body)

    def adopt(self, path: str, file: File, body: Body) -> GeneratedPage:
        key = self.outline.keys.get(path)
        source = None if file is self._own_front else body.markdown
        page = file.page or Page(None, file, self.config)
        return GeneratedPage.adopt(page, body, source, self.reference.by_key[key] if key else None)

    def link(self, path: str) -> Page | Link:
        """The nav item that leads to an operator's page."""
        if path not in self._links:
            title, url = escape(self.outline.keys[path][1]), self.url + self.outline.urls[path]
            self._links[path] = self.pages.get(path) or Link(title, url)
        return self._links[path]

    def new_file(self, path: str, content: str | bytes = "") -> File:
        uri, inclusion = self.folder + path, self._inclusion(path)
        file = File.generated(self.config, uri, content=content, inclusion=inclusion)
        localize(file, self.config)
        return file

    def _inclusion(self, path: str) -> InclusionLevel:
        if path in self.outline.drafts:
            return InclusionLevel.DRAFT
        if path == FRONT_PAGE and self.config.nav is None and path not in self.not_in_nav:
            return InclusionLevel.INCLUDED  # the front page marks our place in an automatic nav
        return InclusionLevel.NOT_IN_NAV

    def _introduction(self, files: Files) -> File | None:
        """Find the user's own page at the front page's path, if there is one."""
        for name in (FRONT_PAGE, "README.md"):
            file = files.get_file_from_path(self.folder + name)
            if file and self._is_built(file.inclusion):
                return file
        return None

    def _hide_notes(self, files: Files) -> None:
        """Notes that are kept among the docs are no pages of their own."""
        if folder := self.reference.notes.folder:
            notes = folder.resolve()
            for file in list(files):
                path = Path(file.abs_src_path or "")
                if path.suffix.lower() == ".md" and path.resolve().is_relative_to(notes):
                    files.remove(file)
