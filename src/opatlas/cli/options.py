"""The options that say which catalogue a command works on."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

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
