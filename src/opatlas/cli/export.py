"""`opatlas export`"""

import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click

from opatlas.cli.console import progress
from opatlas.cli.options import project_of, with_project
from opatlas.cli.uploading import print_changes, with_destination
from opatlas.plumbing.errors import OpatlasError, printable, some

if TYPE_CHECKING:
    from opatlas.catalog.reference import Reference
    from opatlas.project import Project
    from opatlas.uploaders.sync import Changes


@click.command("export")
@click.option(
    "--format",
    "format_name",
    default="markdown",
    metavar="FORMAT",
    help="markdown (the default), zensical, single, json, llms, csv, table, or module:Class.",
)
@click.option("--watch", is_flag=True, help="Export again whenever an input changes.")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if DEST is stale.")
@with_project
@with_destination
def command(
    project: "Project", format_name: str, watch: bool, check: bool, **upload: Any
) -> "Changes":
    """Write the reference as Markdown, pages for Zensical, JSON, CSV or llms.txt.

    Only files that changed are written, and only files that opatlas wrote are removed.
    The format `table` rewrites a support table between two marker lines of the file DEST.

    \b
    Example:
      opatlas export -s onnx --format markdown --to docs/operators
    """
    from opatlas import api
    from opatlas.uploaders.folder import FolderUploader

    formatter = api.formatter_for(format_name)  # a misspelt name should not wait for the sources

    def export(reference: "Reference") -> "Changes":
        with progress(f"Formatting {len(reference.entries)} operators", forks=True) as update:
            changes = api.export(reference, formatter, progress=update, **upload)
        # Zensical's output may be watched, so refreshing it when nothing changed would loop.
        has_news = (changes.written or changes.removed or not watch) and not upload["dry_run"]
        if has_news and "opatlas" in (reference.site.extensions or ()):
            from opatlas.zensical_extension import refresh_mentions

            refresh_mentions(project.base, reference.site.docs_dir)
        return changes

    if check:
        upload["dry_run"] = True
        _exit_by_staleness(export(project.reference()))
    if not watch:
        return export(project.reference())
    if not isinstance(upload["to"], FolderUploader):
        raise OpatlasError("--watch writes only to a folder. Give --to one, or leave --watch out.")
    from opatlas.cli.watch import keep_current

    given = click.get_current_context().params
    options = [given[name] for name in ("sources", "python", "strict", "config_file", "catalog")]
    return keep_current(
        project,
        lambda: project_of(*options),
        lambda reference: print_changes(export(reference)),
        upload["to"].root,
    )


def _exit_by_staleness(changes: "Changes") -> NoReturn:
    stale = some([*changes.written, *changes.removed])
    advice = f"Out of date: {stale}. Run the same command without --check."
    click.echo(printable(advice) if stale else "Up to date.")
    sys.exit(1 if stale else 0)
