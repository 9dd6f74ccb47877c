"""MkDocs' events, passed on to the modules that do the work.

Most of those are imported late, when another core is already compiling the theme.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment
from mkdocs.config.base import Config, ConfigErrors, ConfigWarnings
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority, get_plugin_logger
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from opatlas.plumbing.errors import OpatlasError, Report, printable
from opatlas.plumbing.files import shown
from opatlas.plumbing.garbage import without_garbage_collection
from opatlas_mkdocs.compat.other_plugins import say_why_slower, why_every_page
from opatlas_mkdocs.compat.templates import keep_templates_of_mkdocstrings, load_theme_quickly

if TYPE_CHECKING:
    from mkdocs.livereload import LiveReloadServer

    from opatlas.project import Project
    from opatlas_mkdocs.navigation import Sidebar
    from opatlas_mkdocs.serving.session import Session
    from opatlas_mkdocs.site_build import SiteBuild, Way

log = get_plugin_logger("opatlas")
_OWN_SECTION = "a section of your own may read anything"


class _CheckedElsewhere(Config):
    """An empty schema. opatlas checks the options itself, as it does on the command line."""


class OpatlasPlugin(BasePlugin[_CheckedElsewhere]):
    """One instance is one catalogue. The first of a site builds them all."""

    supports_multiple_instances = True
    # These are shared, because a catalogue that is added under `serve` gets no `on_startup`.
    session: "Session | None" = None
    shows_drafts = is_dirty = False

    build: "SiteBuild | None" = None  # only in the first instance

    def load_config(
        self, options: dict[str, Any], config_file_path: str | None = None
    ) -> tuple[ConfigErrors, ConfigWarnings]:
        self.options = options
        return super().load_config({}, config_file_path)

    def on_startup(self, *, command: str, dirty: bool) -> None:
        """Because of this method, MkDocs keeps the instance across rebuilds."""
        OpatlasPlugin.shows_drafts, OpatlasPlugin.is_dirty = command == "serve", dirty
        OpatlasPlugin.session = _new_session(dirty) if command == "serve" else None

    @event_priority(100)  # before the search plugin loads the theme
    def _load_theme(self, config: MkDocsConfig) -> None:
        self._await_theme = load_theme_quickly(config)

    def _read_options(self, config: MkDocsConfig) -> None:
        from opatlas.catalog.settings import Site
        from opatlas.project import CACHE_FOLDER, Project
        from opatlas.project.options import parse_settings
        from opatlas_mkdocs import navigation, static

        file = Path(config.config_file_path or "mkdocs.yml").absolute()
        with _as_plugin_errors():
            settings = parse_settings(self.options, f"{shown(file)}, plugin opatlas")
        report = Report(log.warning, log.info)
        hidden = config.exclude_docs, None if self.shows_drafts else config.draft_docs
        left_out = tuple(patterns.match_file for patterns in hidden if patterns)
        site = Site(
            config.site_name, config.site_url or "", left_out, repository=config.repo_url or ""
        )
        cache_folder = file.parent / CACHE_FOLDER
        self.project = Project(settings, file.parent, report, cache_folder=cache_folder, site=site)
        static.declare(config)
        config.nav = navigation.resolve_placeholder(config.nav, settings.path)

    on_config = CombinedEvent(_load_theme, _read_options)

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        """Sources are read here, before MkDocs empties the site's folder."""
        from opatlas_mkdocs.site_build import SiteBuild

        self.build = None
        instances = [each for each in config.plugins.values() if isinstance(each, OpatlasPlugin)]
        if self is not instances[0]:
            return
        if self.session:
            keep_templates_of_mkdocstrings(config)
        projects = [instance.project for instance in instances]
        build = SiteBuild(
            config, self._way(config, projects), self.shows_drafts, bool(self.session)
        )
        with _as_plugin_errors(), without_garbage_collection(self._is_first_build()):
            for project in projects:
                if self.session:
                    self.session.add(project, build)
                else:
                    build.add(project.reference(), project.cache_folder, None)
        build.set_pages_aside(self.project.cache_folder)
        self.build = build

    def _is_first_build(self) -> bool:
        return not (self.session and self.session.server)

    def _way(self, config: MkDocsConfig, projects: list["Project"]) -> "Way":
        from opatlas_mkdocs.site_build import Way

        if self.is_dirty or any(project.settings.own_sections for project in projects):
            if self.session:
                reason = "`--dirty` is given" if self.is_dirty else _OWN_SECTION
                say_why_slower("Each edit rebuilds every page", reason)
            return Way.THROUGH_MKDOCS
        reason = why_every_page(config)
        is_quick = self.session.trial.allows(config, reason) if self.session else not reason
        if not is_quick:
            return Way.THROUGH_MKDOCS
        return Way.DIRECT if self._is_first_build() else Way.ON_DEMAND

    @event_priority(-100)  # after the plugins that change what the server watches
    def on_serve(
        self, server: "LiveReloadServer", /, *, config: MkDocsConfig, builder: Any
    ) -> None:
        if not self.session:  # `serve --clean` starts up as a build, which records no inputs
            OpatlasPlugin.session = _new_session(self.is_dirty)
        if self.session:
            self.session.attach(server, self.project.base)

    @event_priority(-101)  # after static-i18n, which cannot handle files that are not on disk
    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        if self.build:
            with _as_plugin_errors():
                self.build.add_files(files)

    @event_priority(-101)  # after the plugins that build a nav of their own
    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        if self.build:
            self.build.place(nav, files)

    @event_priority(-101)
    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        self._await_theme()
        if self.build:
            self.build.theme_with(env)

    @event_priority(100)
    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> None:
        for sidebar in self._sidebars():
            sidebar.show(page)

    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> None:
        for sidebar in self._sidebars():
            sidebar.hide()

    def _sidebars(self) -> list["Sidebar"]:
        return self.build.sidebars_for_mkdocs() if self.build else []

    @event_priority(-101)  # after the search plugin has written its index
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if self.build:
            with _as_plugin_errors(), without_garbage_collection(self._is_first_build()):
                left = self.build.finish()
            if self.session and left:
                self.session.serve_on_demand(left)


def _new_session(is_dirty: bool) -> "Session":
    from opatlas_mkdocs.serving.session import Session  # a build need not import it

    return Session(is_dirty)


@contextmanager
def _as_plugin_errors() -> Iterator[None]:
    try:
        yield
    except OpatlasError as error:
        raise PluginError(f"opatlas: {printable(str(error))}") from None
