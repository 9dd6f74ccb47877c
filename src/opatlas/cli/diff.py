"""`opatlas diff`"""

import sys
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import page, say
from opatlas.cli.options import catalog_option, config_option, project_of, strict_option
from opatlas.plumbing.errors import printable

if TYPE_CHECKING:
    from opatlas.catalog.diff import Diff
    from opatlas.model import Catalog


@click.command("diff")
@click.argument("sources", metavar="OLD_SOURCE [NEW_SOURCE]", nargs=-1)
@click.option(
    "--release",
    "releases",
    multiple=True,
    metavar="R",
    help="Give it twice, with one source, to compare two of its releases.",
)
@click.option("--model", type=Path, metavar="FILE", help="Only the changes that touch this model.")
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
    sources: tuple[str, ...],
    releases: tuple[str, ...],
    model: Path | None,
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

    Without NEW_SOURCE, the site's own sources are the new side.
    Moved code is no change, and a device that only one side inspected is no removal.
    Beside a site, only the operators that it publishes are compared.

    \b
    Example:
      opatlas diff snapshots/v1.opatlas cpp:csrc --fail-on breaking
      opatlas diff history.opatlas --release 1.20 --release 1.24 --model model.onnx
    """
    from opatlas.catalog.diff import compare
    from opatlas.catalog.diff.reports import as_json_text, as_text
    from opatlas.cli.projects import as_published

    if len(releases) not in (0, 2) or len(sources) > 2 or not (sources or releases):
        raise click.UsageError("Give one or two sources, or --release twice.")
    merged = [project_of((source,), python, strict).collect() for source in sources]
    if len(sources) < (1 if releases else 2):
        merged.append(project_of((), python, strict, config_file, catalog).collect())
    sides = zip((merged[0], merged[-1]), releases or ("", ""), strict=True)
    whole = before, after = tuple(starmap(_at_release, sides))
    if not everything:
        count = len(before.operators) + len(after.operators)
        published = as_published(after, before, config_file, catalog)
        before, after = published.baseline or before, published.catalog
        if len(before.operators) + len(after.operators) < count:
            say("note", "Operators that the site leaves out are not compared. --all compares them.")
    diff = compare(before, after)
    if model:
        from opatlas.catalog.diff.for_model import for_model

        diff = for_model(diff, model, *whole)
    if as_json or style == "json":
        click.echo(as_json_text(diff))
    elif style == "markdown":
        click.echo(printable(_markdown(diff)), nl=False)
    else:
        page(as_text(diff))
    if fail_on and any(change.breaking or fail_on == "any" for change in diff.changes):
        sys.exit(1)


def _at_release(merged: "Catalog", word: str) -> "Catalog":
    from opatlas.catalog.builds import choose
    from opatlas.catalog.history import History
    from opatlas.catalog.support import Support

    return choose(merged, word and History(Support(merged)).find(word))


def _markdown(diff: "Diff") -> str:
    from opatlas.formatters.markdown import MarkdownWriter
    from opatlas.pages.catalogue.changes import diff_page

    return MarkdownWriter(lambda page: None).blocks(diff_page(diff, {}).blocks)
