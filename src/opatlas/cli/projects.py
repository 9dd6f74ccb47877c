"""The project that a command line means."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from opatlas.catalog.reference import Reference
from opatlas.catalog.settings import Settings
from opatlas.cli.console import current_preferences, progress, say
from opatlas.collect.spec import parse_source
from opatlas.model import Catalog
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.plumbing.files import text_as_name
from opatlas.project import CACHE_FOLDER, Project
from opatlas.project.pipeline import Collected

# Freeing a catalogue takes a tenth of a short command, so this list keeps it alive until exit.
_never_freed: list[object] = []


class _CommandProject(Project):
    replaced_by: Project | None = None  # sources from -s, whose paths start at the working folder

    def site_repository(self) -> str:
        """With -s, use the `repo_url` of the site in this folder, which is likely to publish it."""
        from opatlas.project.site_config import find_config, read_site

        with suppress(OpatlasError):  # -s works beside a broken mkdocs.yml
            if not self.site and (file := find_config(self.base)):
                return read_site(file).repository
        return super().site_repository()

    def ranked(self, catalog: Catalog, baseline: list[Collected]) -> Reference:
        reference = super().ranked(catalog, baseline)
        _never_freed[:] = _never_freed, reference
        return reference

    def collect(self) -> Catalog:
        if self.replaced_by:
            return self.replaced_by.collect()
        names = ", ".join(str(parse_source(entry)) for entry in self.settings.sources)
        with progress(f"Reading {names}"):
            return super().collect()


def command_report(strict: bool) -> Report:
    """With `strict`, the first warning ends the command, before it has written anything."""

    def warn(message: str) -> None:
        say("warning", message)
        if strict:
            say("error", "Stopped, because --strict makes warnings errors.")
            sys.exit(2)

    return Report(warn, lambda message: say("note", message))


def find_project(
    sources: tuple[str, ...], python: str, strict: bool, file: Path | None, catalog: str | None
) -> Project:
    report = command_report(strict)
    if os.path.dirname(python) or os.path.isfile(python):  # any other name is looked up on PATH
        python = os.path.abspath(os.path.expanduser(python))

    def loose(sources: tuple[str, ...]) -> Project:
        folder = platformdirs.user_cache_path("opatlas")
        settings = Settings(sources)
        return _CommandProject(settings, Path.cwd(), report, cache_folder=folder, python=python)

    defaults = current_preferences().sources
    if sources and not file and catalog is None:
        return loose(sources)

    # YAML is slow to import.
    from opatlas.project.site_config import find_config, read_settings, read_site

    if not (file := file or find_config(Path.cwd())):
        if catalog is not None:
            raise OpatlasError("--catalog needs a mkdocs.yml, and none is here. Name it with -f.")
        if not defaults:
            raise OpatlasError(
                "There is no mkdocs.yml or zensical.toml here, and no source was given. Name one "
                "with -s: an installed framework, as in `-s onnxruntime`, a folder of code, as in "
                "`-s cpp:csrc`, or a .opatlas file. Or name a site's file with -f, or defaults "
                "with `opatlas config set sources`. `opatlas init` starts a site."
            )
        return loose(defaults)
    settings = read_settings(file, catalog, **({"sources": sources} if sources else {}))
    base = Path(os.path.abspath(file)).parent
    project = _CommandProject(
        settings,
        base,
        report,
        cache_folder=base / CACHE_FOLDER,
        python=python,
        site=read_site(file),
    )
    project.watched.add(base / file.name)
    if sources:
        project.replaced_by = loose(sources)
        project.replaced_by.site = project.site
    return project


def as_published(
    new: Catalog, old: Catalog | None, file: Path | None, catalog: str | None
) -> Reference:
    """Make a reference without the operators that the site in `file`, or in this folder, hides."""
    from opatlas.project.site_config import find_config, hides_operators, read_settings, read_site

    if not ((file := file or find_config(Path.cwd())) and hides_operators(file)):
        return Reference(new, baseline=old)
    # A pattern that matches nothing gives no warning, since it may be meant for other sources.
    return Reference(new, read_settings(file, catalog), baseline=old, site=read_site(file))


def source_paths(project: Project) -> set[Path]:
    """The real paths of the sources' targets."""
    project = getattr(project, "replaced_by", None) or project
    targets = filter(None, (parse_source(entry).target for entry in project.settings.sources))
    names = (os.path.expanduser(text_as_name(name)) for name in targets)
    return {Path(os.path.realpath(project.base / name)) for name in names}
