"""One build of a site, with all its catalogues."""

from enum import Enum
from pathlib import Path

from jinja2 import Environment
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files, get_files
from mkdocs.structure.nav import Navigation

from opatlas.catalog.reference import Reference
from opatlas.plumbing.errors import OpatlasError
from opatlas_mkdocs import navigation, search, static
from opatlas_mkdocs.compat.build_steps import BuildSteps, also_find
from opatlas_mkdocs.compat.other_plugins import say_why_slower, why_every_page, why_no_stencils
from opatlas_mkdocs.compat.stencils import Stencils
from opatlas_mkdocs.direct_pages import DirectPages
from opatlas_mkdocs.earlier_pages import EarlierPages
from opatlas_mkdocs.generated_files import GeneratedFiles
from opatlas_mkdocs.layout import Body
from opatlas_mkdocs.mentions import MentionsExtension
from opatlas_mkdocs.page_cache import Bodies


class Way(Enum):
    """How operators' pages are written. All three give the same bytes."""

    THROUGH_MKDOCS = "like any other page"
    DIRECT = "at the end of the build"
    ON_DEMAND = "when the server is asked for them"


class SiteBuild:
    def __init__(self, config: MkDocsConfig, way: Way, shows_drafts: bool, is_served: bool) -> None:
        self.config, self.way = config, way
        self._shows_drafts = shows_drafts
        self._is_served = is_served  # the server's threads only watch files and wait for the build
        self.catalogues: list[GeneratedFiles] = []
        self.sidebars: dict[GeneratedFiles, navigation.Sidebar] = {}
        self._earlier: dict[GeneratedFiles, EarlierPages] = {}
        MentionsExtension.of(config).catalogues = self.catalogues

    def add(
        self, reference: Reference, cache_folder: Path | None, earlier: Bodies | None
    ) -> Bodies:
        is_on_demand = self.way is Way.ON_DEMAND
        bodies = Bodies(reference, self.config, None if is_on_demand else cache_folder, earlier)
        outline = bodies.outline
        if any(other.folder == outline.folder for other in self.catalogues):
            raise OpatlasError(
                f"Two catalogues have the path `{outline.folder}`. Give each its own `path`."
            )
        if not earlier and not reference.settings.own_sections:  # the user's code would run twice
            bodies.check_sections()
        if not is_on_demand:
            bodies.prepare()
        if self.way is Way.THROUGH_MKDOCS:
            operators = bodies.operators(dict, self._is_served)
            listed = bodies.general() | {path: operators[path] for path in outline.keys}
        else:
            listed = {path: Body(page.title) for path, page in outline.general.items()}
        catalogue = GeneratedFiles(bodies, listed, self.config, self._shows_drafts)
        catalogue.refuse_clashes(get_files(self.config))
        self.catalogues.append(catalogue)
        return bodies

    def set_pages_aside(self, cache_folder: Path | None) -> None:
        """The last step before MkDocs empties the site's folder."""
        for catalogue in self.catalogues if self.way is Way.DIRECT else ():
            folder = Path(self.config.site_dir, catalogue.folder)
            self._earlier[catalogue] = EarlierPages(
                folder, cache_folder if catalogue.folder else None
            )

    def add_files(self, files: Files) -> None:
        for catalogue in self.catalogues:
            if self.way is Way.ON_DEMAND and why_every_page(self.config):
                catalogue.list_pages_with_owners_text(files)
            catalogue.add_files(files, self.way is Way.THROUGH_MKDOCS)
            if self.way is not Way.THROUGH_MKDOCS:
                also_find(files, catalogue.find)
        static.add_files(files, self.config)

    def place(self, nav: Navigation, files: Files) -> None:
        self._nav, self._files = nav, files
        for catalogue in self.catalogues:
            catalogue.adopt_pages()
            navigation.place(nav, catalogue)
            self.sidebars[catalogue] = navigation.Sidebar(nav, catalogue)
        has_operators = self.way is Way.THROUGH_MKDOCS
        search.index_briefly(self.config, self.catalogues, files if has_operators else None)

    def theme_with(self, env: Environment) -> None:
        self._env = env
        if self.way is not Way.THROUGH_MKDOCS:
            return
        if reason := why_no_stencils(self.config):
            say_why_slower("Pages are themed one by one", reason)
            return
        for catalogue, sidebar in self.sidebars.items():
            stencils = Stencils(env, sidebar.full_section, catalogue.url)
            for page in catalogue.pages.values():
                stencils.use_for(page)

    def sidebars_for_mkdocs(self) -> list[navigation.Sidebar]:
        """Return the sidebars only if MkDocs themes our pages. `DirectPages` shows its own."""
        return list(self.sidebars.values()) if self.way is Way.THROUGH_MKDOCS else []

    def finish(self) -> DirectPages | None:
        """Gives the pages that are left for the server to ask for."""
        if self.way is Way.THROUGH_MKDOCS:
            return None
        steps = BuildSteps(self.config, self._files, self._nav, self._env)
        pages = DirectPages(self.sidebars, steps)
        if self.way is Way.DIRECT:
            pages.write_all(self._earlier, self._is_served)
        pages.check_links()
        return pages if self.way is Way.ON_DEMAND else None
