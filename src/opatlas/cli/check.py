"""`opatlas check`"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from opatlas.cli.options import with_project
from opatlas.plumbing.errors import OpatlasError, command_line
from opatlas.plumbing.files import shown

if TYPE_CHECKING:
    from opatlas.catalog.doc_coverage import Share
    from opatlas.model import Catalog, Location, Operator
    from opatlas.project import Project

Level = Literal["error", "warning", "notice"]


def _percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (percent := float(text.removesuffix("%"))) <= 100:
            return percent
    raise ValueError(f"{text} is not a number from 0 to 100.")


@click.command("check")
@click.option(
    "--against", type=Path, metavar="FILE.opatlas", help="Fail if this snapshot is stale."
)
@click.option(
    "--min-documented",
    type=_percent,
    metavar="PERCENT",
    help="Fail if fewer operators have a description.",
)
@click.option(
    "--min-documented-arguments",
    type=_percent,
    metavar="PERCENT",
    help="The same for their arguments.",
)
@with_project
def command(
    project: "Project",
    against: Path | None,
    min_documented: float | None,
    min_documented_arguments: float | None,
) -> None:
    """Fail on a stale snapshot or on missing documentation.

    Lists what is undocumented. In GitHub Actions, findings become annotations.

    \b
    Example:
      opatlas check -s cpp:csrc --against snapshots/ops.opatlas --min-documented 90
    """
    from opatlas.catalog.reference import Reference

    snapshot = _snapshot(against, project) if against else None
    catalog = project.collect()
    reference = Reference(catalog, project.settings, site=project.site)
    published = [entry.operator for entry in reference.entries]
    passed = _check_documentation(published, min_documented, min_documented_arguments)
    if against and snapshot:
        passed &= _check_snapshot(snapshot, against, catalog)
    if not passed:
        sys.exit(1)


def _check_documentation(
    operators: "list[Operator]", minimum: float | None, argument_minimum: float | None
) -> bool:
    from opatlas.catalog.doc_coverage import documented

    found = documented(operators)
    for gap in found.gaps:
        lacks = []
        if gap.lacks_description:
            lacks.append("no description" if gap.operator.schemas else "no schema")
        if gap.arguments:
            lacks.append(f"undocumented arguments: {', '.join(gap.arguments)}")
        _tell("warning", f"{gap.operator.qualified_name}: {'; '.join(lacks)}.", gap.location)
    shares = (
        (found.operators, "operators", minimum),
        (found.arguments, "arguments", argument_minimum),
    )
    return all([_check_share(*share) for share in shares])  # noqa: C419 (both are to be printed)


def _check_share(share: "Share", what: str, minimum: float | None) -> bool:
    percent = 1000 * share.documented // share.total / 10 if share.total else 100  # never round up
    line = f"{share.documented} of {share.total} {what} are documented ({percent:g}%)"
    if minimum is not None and share.percent < minimum:
        _tell("error", f"{line}, below the minimum of {minimum:g}%. Describe those listed above.")
        return False
    if share.total:
        click.echo(f"{line}.")
    return True


def _snapshot(path: Path, project: "Project") -> "Catalog":
    from opatlas.cli.projects import source_paths
    from opatlas.snapshot.codec import read_snapshot

    if not os.path.exists(path):
        raise OpatlasError(f"{shown(path)} does not exist. Write it with `{_refresh(path)}`.")
    if Path(os.path.realpath(path)) in source_paths(project):
        raise OpatlasError(
            f"{shown(path)} is itself one of the sources, so it could never be found stale. "
            "Name what it was collected from with -s, as in `-s cpp:csrc`."
        )
    return read_snapshot(path)


def _check_snapshot(snapshot: "Catalog", path: Path, catalog: "Catalog") -> bool:
    from opatlas.catalog.diff import compare
    from opatlas.catalog.diff.reports import described
    from opatlas.snapshot.history import missing_releases, refreshed

    refresh = refreshed(snapshot, catalog)
    for part in refresh.kept:
        _tell("notice", f"{part} was not checked: the sources here do not inspect it.")
    diff = compare(snapshot, refresh.catalog)
    changes = list(diff.changes)
    for gap in diff.uncompared:
        if gap.inspected_in == "new" and not gap.measured:
            changes += gap.differences
        else:
            _tell("notice", gap.sentence)
    findings = {f"{change.operator}: {described(change)}": change.location for change in changes}
    findings |= {f"{n} is missing.": None for n in missing_releases(snapshot, refresh.catalog)}
    for message, location in findings.items():
        _tell("error", message, location)
    if findings:
        for loss in refresh.losses:
            _tell("notice", f"A refresh is refused while it would lose {loss}")
        _tell("error", f"{shown(path)} is stale. Refresh it with: {_refresh(path)}")
    else:
        _print(f"The snapshot {shown(path)} is up to date.")
    return not findings


def _refresh(path: Path) -> str:
    given = click.get_current_context().params
    options = [("-s", source) for source in given["sources"]]
    options += [("-f", given["config_file"]), ("--catalog", given["catalog"])]
    options += [("--python", given["python"]), ("-o", path)]
    words = (str(word) for option in options if option[1] for word in option)
    return command_line("opatlas", "collect", *words)


def _tell(level: Level, message: str, location: "Location | None" = None) -> None:
    place = ""
    properties = {"title": "opatlas"}
    if location:
        place = f"{location.path}:{location.line}: " if location.line else f"{location.path}: "
        properties = {"file": location.path, "line": str(location.line or ""), **properties}
    if os.environ.get("GITHUB_ACTIONS") != "true":
        _print(f"{place}{level}: {message}")
        return
    listed = ",".join(
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    _print(f"::{level} {listed}::{_escaped(place + message)}")  # the log shows only the message


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _print(line: str) -> None:
    from opatlas.catalog.diff.reports import one_line

    click.echo(one_line(line))
