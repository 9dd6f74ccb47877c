"""`opatlas diff`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import page, say
from opatlas.cli.options import catalog_option, config_option, project_of, strict_option
from opatlas.plumbing.errors import printable

if TYPE_CHECKING:
    from opatlas.catalog.diff import Diff


@click.command("diff")
@click.argument("old", metavar="OLD_SOURCE")
@click.argument("new", metavar="NEW_SOURCE")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "json"], case_sensitive=False),
    default="text",
    help="Markdown suits a pull request. Default: text.",
)
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
@click.option(
    "--fail-on",
    type=click.Choice(["breaking", "any"], case_sensitive=False),
    help="Exit with 1 if there is such a change.",
)
@click.option("--all", "everything", is_flag=True, help="Also compare what the site leaves out.")
@config_option
@catalog_option
@click.option("--python", default="", metavar="PATH", help="The interpreter for live sources.")
@strict_option
def command(
    old: str,
    new: str,
    style: str,
    as_json: bool,
    fail_on: str | None,
    everything: bool,
    config_file: Path | None,
    catalog: str | None,
    python: str,
    strict: bool,
) -> None:
    """Say what changed between two sources, breaking changes first.

    Moved code is no change, and a device that only one side inspected is no removal.
    Beside a site, only the operators that it publishes are compared.

    \b
    Example:
      opatlas diff snapshots/v1.opatlas cpp:csrc --fail-on breaking
    """
    from opatlas.catalog.diff import compare
    from opatlas.catalog.diff.reports import as_json_text, as_text
    from opatlas.cli.projects import as_published

    before, after = (project_of((source,), python, strict).collect() for source in (old, new))
    if not everything:
        count = len(before.operators) + len(after.operators)
        published = as_published(after, before, config_file, catalog)
        before, after = published.baseline or before, published.catalog
        if len(before.operators) + len(after.operators) < count:
            say("note", "Operators that the site leaves out are not compared. --all compares them.")
    diff = compare(before, after)
    if as_json or style == "json":
        click.echo(as_json_text(diff))
    elif style == "markdown":
        click.echo(printable(_markdown(diff)), nl=False)
    else:
        page(as_text(diff))
    if fail_on and any(change.breaking or fail_on == "any" for change in diff.changes):
        sys.exit(1)


def _markdown(diff: "Diff") -> str:
    from opatlas.formatters.markdown import MarkdownWriter
    from opatlas.pages.catalogue.changes import diff_page

    return MarkdownWriter(lambda page: None).blocks(diff_page(diff, {}).blocks)
