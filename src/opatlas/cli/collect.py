"""`opatlas collect`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import progress
from opatlas.cli.options import releases_option, with_project
from opatlas.plumbing.errors import OpatlasError, printable

if TYPE_CHECKING:
    from opatlas.project import Project


@click.command("collect")
@click.option("-o", "--output", required=True, type=Path, metavar="FILE.opatlas", help="The file.")
@click.option("--replace", is_flag=True, help="Keep nothing of what the file holds.")
@click.option("--published", is_flag=True, help="Only what the site shows. Implies --replace.")
@releases_option
@with_project
def command(
    project: "Project", output: Path, replace: bool, published: bool, releases: tuple[str, ...]
) -> None:
    """Write a snapshot of the sources.

    It holds all their facts: `priority`, `include` and `exclude` apply when it is read.
    Devices and measurements that the file holds, and this machine lacks, are kept.

    \b
    Example:
      opatlas collect -s onnx -s onnxruntime -o snapshots/cpu.opatlas
    """
    from opatlas.cli.projects import as_published, source_paths
    from opatlas.project.releases import collect_releases
    from opatlas.snapshot.saving import check_output, save_snapshot

    check_output(output)
    file = Path(os.path.realpath(output))
    given = click.get_current_context().params
    if not given["sources"] and file in source_paths(project):
        raise OpatlasError(
            f"{output} is one of the default sources, so it would be collected from itself. "
            "Name what it comes from with -s, as in `-s onnx`."
        )
    if releases:
        named = getattr(project, "replaced_by", None) or project
        with progress("Reading the releases") as show:
            catalog = collect_releases(named, releases, show)
    else:
        catalog = project.collect()
    if published:
        reference = as_published(catalog, None, given["config_file"], given["catalog"])
        catalog = reference.published(catalog).catalog  # this keeps every release
    catalog = save_snapshot(
        catalog,
        output,
        project.report,
        sources=project.settings.sources,
        replace_all=replace or published,
        adds=bool(releases),
    )
    count = len(catalog.operators)
    click.echo(printable(f"Wrote {count} operator{'' if count == 1 else 's'} to {output}."))
