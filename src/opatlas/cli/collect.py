"""`opatlas collect`"""

from pathlib import Path

import click

from opatlas.cli.options import with_project
from opatlas.project import Project
from opatlas.snapshot.codec import write_snapshot


@click.command("collect")
@click.option("-o", "--output", required=True, type=Path)
@with_project
def command(project: Project, output: Path) -> None:
    """Write a snapshot of the sources."""
    write_snapshot(project.collect(), output)
