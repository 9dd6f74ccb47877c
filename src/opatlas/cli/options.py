"""The options that say which catalogue a command works on."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from opatlas.errors import Report
from opatlas.project import Project
from opatlas.settings import Settings


def project_of(sources: tuple[str, ...], python: str) -> Project:
    """A project for sources named on the command line."""
    report = Report(
        lambda message: click.echo(f"warning: {message}", err=True),
        lambda message: click.echo(f"note: {message}", err=True),
    )
    return Project(Settings(sources), Path.cwd(), report, python=python)


def with_project(command: Callable[..., None]) -> Callable[..., None]:
    """Add the catalogue options, and pass the command a `Project` as its first argument."""

    @click.option("-s", "--source", "sources", multiple=True, metavar="SOURCE")
    @click.option("--python", default="", metavar="PATH")
    @functools.wraps(command)
    def run(sources: tuple[str, ...], python: str, **arguments: Any) -> None:
        command(project_of(sources, python), **arguments)

    return run
