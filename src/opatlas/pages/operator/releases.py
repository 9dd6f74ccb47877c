"""What an operator's page says of releases. It says nothing if only one is known."""

from functools import cache
from typing import NamedTuple

from opatlas.catalog.entries import Entry
from opatlas.catalog.history import Onset, since
from opatlas.catalog.paths import release_pages
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES, data_parameter
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.verdict import Brief
from opatlas.model import Release
from opatlas.pages.blocks import Block, Bullets, Heading, Link, Paragraph, Span, Strong, spaced
from opatlas.pages.operator.history import history, sentence
from opatlas.pages.operator.interface import anchor


class Strip(NamedTuple):
    """One cell's answer in each release that knows its device, oldest first."""

    releases: tuple[Release, ...] = ()
    answers: tuple[Brief, ...] = ()

    @property
    def onset(self) -> Onset | None:
        """Since when it runs, if it runs now."""
        return _onset(self)


@cache
def _onset(strip: Strip) -> Onset | None:
    last = strip.answers[-1] if strip.answers else ""
    running = ("yes",) if last == "yes" else ("yes", "partly", "differs")
    return since([(name, brief in running) for name, brief in zip(*strip, strict=True)])


class Strips:
    """The strips of one column of a grid: one device, version and overload."""

    def __init__(self, coverage: Coverage, reference: Reference) -> None:
        target = coverage.target
        device, key = target.device, target.operator.key
        known = reference.history.releases([key[0]], device) if reference.has_history else []
        self._main = data_parameter(coverage.axes)
        self._columns: dict[Release, Coverage | None] = {}
        for moment in reference.timelines.of(key) if known else ():
            if moment.release in known:
                stage = moment.stage(device, target.version)
                column = moment.summary.coverage(device, stage, target.overload) if stage else None
                self._columns[moment.release] = column

    def of(self, parameter: str, kind: str) -> Strip:
        """For one type of a parameter; with no `kind`, for a call in any type."""
        if not self._columns:
            return Strip()
        distinct = {id(column): column for column in self._columns.values()}
        briefs = {at: self._brief(column, parameter, kind) for at, column in distinct.items()}
        return Strip(tuple(self._columns), tuple([briefs[id(c)] for c in self._columns.values()]))

    def _brief(self, column: Coverage | None, parameter: str, kind: str) -> Brief:
        if not column:
            return "no"
        if not kind:
            return column.untyped.brief
        if parameter != self._main and parameter not in column.axes:
            return "unknown"
        cells = column.by_data_type() if parameter == self._main else column.by_type(parameter)
        verdict = cells.get(kind) or cells.get(OTHER_TYPES)
        return verdict.brief if verdict else "no"


def milestones(entry: Entry, reference: Reference) -> list[Block]:
    if not reference.has_history:
        return []
    history, key = reference.history, entry.operator.key
    found = {
        "Added": history.added(key),
        "Deprecated": history.deprecated(key),
        "Removed": history.removed(key),
    }
    spans: list[Span] = []
    for word, onset in found.items():
        if onset:
            spans.append(Strong(f"{word} in {onset}."))
            spans += [] if onset.is_exact else [f"That was after {onset.before}."]
    if (present := history.presence(key)) and present[0][1]:
        spans.insert(0, f"It is in {present[0][0]}, the oldest known release.")
    return [Paragraph(spaced(*spans), "fact")] if spans else []


def history_section(entry: Entry, reference: Reference) -> list[Block]:
    """The operator's releases, and then its versions."""
    versions = history(entry, reference)
    if not (releases := _by_release(entry, reference) if reference.has_history else []):
        return versions
    return [Heading(2, "History", "history"), *releases, *versions[1:]]


def _by_release(entry: Entry, reference: Reference) -> list[Block]:
    """What each release changed for a caller, newest first."""
    blocks: list[Block] = []
    pages = release_pages(reference.history.all_releases)
    for release, changes in reversed(reference.timelines.changes(entry.operator.key).items()):
        items = ((f"{c.scope}: " if c.scope else "", *sentence(c)) for c in changes)
        blocks.append(Heading(3, f"Release {release}", anchor(f"release-{release}")))
        blocks.append(Bullets(tuple(items)))
        blocks.append(Paragraph(Link(f"All changes in {release}", pages[release]), "fact"))
    return blocks
