"""The options that say which catalogue a command works on."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opatlas.plumbing.errors import OpatlasError

if TYPE_CHECKING:
    from opatlas.project import Project

release_option = click.option(
    "--release", default="", metavar="R", help="Answer for this release. Default: the newest."
)
strict_option = click.option("--strict", is_flag=True, help="Make warnings errors.")
config_option = click.option(
    "-f", "--config-file", type=Path, metavar="FILE", help="Read this in place of mkdocs.yml."
)
catalog_option = click.option("--catalog", metavar="PATH", help="The `path` of a site's catalogue.")
releases_option = click.option(
    "--release",
    "releases",
    multiple=True,
    metavar="R",
    help="A git tag, or a release to download and run; may be a pattern, and may repeat.",
)


def project_of(
    sources: tuple[str, ...],
    python: str,
    strict: bool = False,
    config_file: Path | None = None,
    catalog: str | None = None,
) -> "Project":
    """The project for these sources; without any, that of the site or of the preferences."""
    from opatlas.cli.projects import find_project  # `--help` need not import it

    return find_project(sources, python, strict, config_file, catalog)


def for_each_release(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--release`, and run a command that writes a snapshot once for each release."""

    @releases_option
    @functools.wraps(command)
    def run(project: "Project", releases: tuple[str, ...], replace: bool, **arguments: Any) -> None:
        if not releases:
            return command(project, replace=replace, **arguments)
        from opatlas.cli.console import progress
        from opatlas.project.releases import release_projects
        from opatlas.snapshot.saving import check_output

        check_output(arguments["output"])
        with progress("Reading the releases") as show:
            named = getattr(project, "replaced_by", None) or project
            projects = list(release_projects(named, releases, show))
        is_written = False
        for name, each in projects:
            click.echo(f"{name}:")
            try:
                command(each, replace=replace and not is_written, **arguments)
                is_written = True
            except OpatlasError as error:
                project.report.warn(f"{name} is left out. {error}")
        if not is_written:
            raise OpatlasError("No release was measured. The warnings above say why.")
        return None

    return run


def with_project(command: Callable[..., None]) -> Callable[..., None]:
    """Add the catalogue options, and pass the command a `Project` as its first argument."""

    @click.option(
        "-s",
        "--source",
        "sources",
        multiple=True,
        metavar="SOURCE",
        help="KIND, KIND:TARGET or a snapshot; may repeat. Default: those of mkdocs.yml.",
    )
    @config_option
    @catalog_option
    @click.option("--python", default="", metavar="PATH", help="The interpreter for live sources.")
    @strict_option
    @functools.wraps(command)
    def run(
        sources: tuple[str, ...],
        config_file: Path | None,
        catalog: str | None,
        python: str,
        strict: bool,
        **arguments: Any,
    ) -> None:
        command(project_of(sources, python, strict, config_file, catalog), **arguments)

    return run
