"""`opatlas collect`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opatlas.cli.options import with_project
from opatlas.errors import OpatlasError, printable

if TYPE_CHECKING:
    from opatlas.project import Project


@click.command("collect")
@click.option("-o", "--output", required=True, type=Path, metavar="FILE.opatlas", help="The file.")
@with_project
def command(project: "Project", output: Path) -> None:
    """Write a snapshot of the sources.

    It holds all their facts: `priority`, `include` and `exclude` apply when it is read.

    \b
    Example:
      opatlas collect -s onnx -s onnxruntime -o snapshots/cpu.opatlas
    """
    from opatlas.snapshot.codec import write_snapshot

    if output.suffix.lower() != ".opatlas":
        raise OpatlasError(f"A snapshot's name ends in .opatlas, and {output} does not. Rename it.")
    catalog = project.collect()
    write_snapshot(catalog, output)
    count = len(catalog.operators)
    click.echo(printable(f"Wrote {count} operator{'s' * (count != 1)} to {output}."))
