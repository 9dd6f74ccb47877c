"""One catalogue in one build: its pages, as MkDocs' files."""

from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from opatlas.catalog.paths import FRONT_PAGE
from opatlas.errors import OpatlasError
from opatlas.formatters.links import relative_href
from opatlas.formatters.markdown import MarkdownWriter
from opatlas.pages import blocks
from opatlas.pages.operator import operator_page
from opatlas.pages.site import catalogue_pages
from opatlas.project import Project
from opatlas_mkdocs.bodies import bodies_of
from opatlas_mkdocs.inventory import inventory
from opatlas_mkdocs.languages import language_folder, localize
from opatlas_mkdocs.others import may_read_markdown
from opatlas_mkdocs.page import GeneratedPage
from opatlas_mkdocs.urls import page_urls


class Catalogue:
    def __init__(self, project: Project, config: MkDocsConfig) -> None:
        self.config = config
        self.reference = reference = project.reference()
        self.folder = f"{project.settings.path}/".lstrip("/")
        if config.exclude_docs:
            reference.drop(self._is_excluded)
        bodies = bodies_of(reference, config, self._is_excluded, project.cache_folder)
        self.bodies, self.listed = bodies.by_path, bodies.listed
        self.entries = {entry.page: entry for entry in reference.entries}
        self.urls = page_urls(self.bodies, config.use_directory_urls)
        self.pages: dict[str, GeneratedPage] = {}
        self._front: tuple[File, str | None] | None = None

    def refuse_clashes(self, files: Files) -> None:
        """MkDocs would let one of two files with the same destination overwrite the other."""
        folder = self.folder.casefold()
        ours = {}
        for path, url in self.urls.items():
            destination = url.removeprefix("./") + ("index.html" if url.endswith("/") else "")
            ours[folder + path.casefold()] = ours[folder + destination.casefold()] = path
        introduction = self._introduction(files)
        for file in files:
            clash = ours.get(file.src_uri.casefold()) or ours.get(file.dest_uri.casefold())
            if clash and file is not introduction:
                whose = f"the plugin {file.generated_by}" if file.generated_by else "your docs"
                raise OpatlasError(
                    f"The generated page {self.folder}{clash} would replace {file.src_uri} from "
                    f"{whose}. Move that file, or give the catalogue another `path`."
                )

    def add_files(self, files: Files) -> None:
        self.refuse_clashes(files)
        self._hide_notes(files)
        config = self.config
        self.url = quote(language_folder(config) + self.folder)
        self.users_files = list(files)
        with_markdown = may_read_markdown(config)
        introduction = self._introduction(files)
        for path, body in self.bodies.items():
            if path == FRONT_PAGE and introduction:
                self._front = introduction, None
                continue
            markdown = self._markdown(path) if with_markdown else ""
            files.append(file := self._file(path, markdown))
            if path == FRONT_PAGE:
                self._front = file, markdown
            else:
                page = Page(None, file, config)
                self.pages[path] = GeneratedPage.adopt(page, body, markdown, self.entries.get(path))
        if self.folder + "objects.inv" not in files.src_uris:
            files.append(self._file("objects.inv", inventory(self.reference, self.urls)))

    def adopt_front_page(self) -> str:
        """Take over the page that the nav has made for it, and return the title given there."""
        if self._front is None:
            return ""
        file, markdown = self._front
        page = file.page or Page(None, file, self.config)
        title = page.title or ""
        self.pages[FRONT_PAGE] = GeneratedPage.adopt(page, self.bodies[FRONT_PAGE], markdown)
        return title

    def _file(self, path: str, content: str | bytes) -> File:
        config, uri = self.config, self.folder + path
        if config.draft_docs and config.draft_docs.match_file(uri):
            inclusion = InclusionLevel.DRAFT
        elif path == FRONT_PAGE and config.nav is None:
            inclusion = InclusionLevel.INCLUDED  # it holds our place in an automatic nav
        else:
            inclusion = InclusionLevel.NOT_IN_NAV
        file = File.generated(config, uri, content=content, inclusion=inclusion)
        localize(file, config)
        return file

    def _markdown(self, path: str) -> str:
        if path in self.entries:
            page = operator_page(self.entries[path], self.reference)
        else:
            page = self._general_pages[path]
        href = relative_href(path)
        writer = MarkdownWriter(
            lambda to: href(to) if to in self.urls else None, self.reference, path
        )
        writer.expands_mentions = False  # the site's own extension does, if this gets rendered
        return writer.blocks(page.blocks).rstrip()  # plugins that rejoin lines drop the last break

    @cached_property
    def _general_pages(self) -> dict[str, blocks.Page]:
        general = catalogue_pages(self.reference)
        return {page.path: page for page in general.listed + general.unlisted}

    def _introduction(self, files: Files) -> File | None:
        """The user's own page in the place of the front page."""
        for name in (FRONT_PAGE, "README.md"):
            file = files.get_file_from_path(self.folder + name)
            if file and not str(file.generated_by).startswith("opatlas"):
                return file
        return None

    def _hide_notes(self, files: Files) -> None:
        """Notes that are kept among the docs are no pages of their own."""
        if self.reference.settings.notes:
            notes = (self.reference.base / self.reference.settings.notes).resolve()
            for file in list(files):
                path = Path(file.abs_src_path or "")
                if path.suffix.lower() == ".md" and path.resolve().is_relative_to(notes):
                    files.remove(file)

    def _is_excluded(self, path: str) -> bool:
        patterns = self.config.exclude_docs
        return bool(patterns and patterns.match_file(self.folder + path))
