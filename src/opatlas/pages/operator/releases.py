"""What an operator's page says of releases. It says nothing if only one is known."""

from functools import cache
from typing import NamedTuple

from opatlas.catalog.entries import Entry
from opatlas.catalog.history import since
from opatlas.catalog.paths import release_pages
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES, data_parameter
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.verdict import Brief
from opatlas.catalog.timeline import Moment
from opatlas.model import SOURCE_TREE, Release, Version, release_key
from opatlas.pages.blocks import Block, Bullets, Heading, Link, Paragraph, Span, Strong, spaced
from opatlas.pages.operator.history import history, sentence
from opatlas.pages.operator.interface import anchor

_RUNNING = ("yes", "partly", "differs")


class Strip(NamedTuple):
    """One cell's answer in each release that knows its device, oldest first."""

    releases: tuple[Release, ...] = ()
    answers: tuple[Brief, ...] = ()  # at the first version of the cell's range
    lasts: tuple[int, ...] = ()  # the last version that runs, or 0 if the whole range does
    adjacent: frozenset[Release] = frozenset()  # as `History.adjacent` gives it


@cache
def strip_words(strip: Strip) -> str:
    """Say from which release it runs: "since 1.2" if the one before did not, or else "1.2+"."""
    answers = dict(zip(strip.releases, strip.answers, strict=True))
    running = ("yes",) if strip.answers[-1:] == ("yes",) else _RUNNING
    series = [(r, None if brief == "unknown" else brief in running) for r, brief in answers.items()]
    if onset := since(series, strip.adjacent):
        return f"since {onset.release}" if onset.is_exact else f"{onset.release}+"
    ran = [name for name, brief in answers.items() if brief in _RUNNING]
    return f"ran in {ran[-1]}" if ran else ""


class Strips:
    """The strips of one column of a grid: one device, range of versions and overload."""

    def __init__(
        self, coverage: Coverage, first: Version | None, end: Version | None, reference: Reference
    ) -> None:
        target = coverage.target
        device, key = target.device, target.operator.key
        known = reference.history.releases([key[0]], device) if reference.has_history else []
        self._adjacent = reference.history.adjacent(tuple(known)) if known else frozenset()
        self._main = data_parameter(coverage.axes)
        self._steps: dict[Release, list[tuple[int, Coverage | None]]] = {}
        for moment in reference.timelines.of(key) if known else ():
            if moment.release in known:
                steps = self._steps[moment.release] = []
                for before, version in [(0, first), *_turns(moment, device, first, end)]:
                    stage = moment.stage(device, version)
                    cover = moment.summary.coverage
                    steps.append((before, cover(device, stage, target.overload) if stage else None))

    def of(self, parameter: str, kind: str) -> Strip:
        """Answer for one type of a parameter. An empty `kind` means a call in any type."""
        if not self._steps:
            return Strip()
        distinct = {id(column): column for of in self._steps.values() for _, column in of}
        briefs = {at: self._brief(column, parameter, kind) for at, column in distinct.items()}
        answers, lasts = [], []
        for (_, column), *later in self._steps.values():
            answers.append(briefs[id(column)])
            ends = [before for before, then in later if briefs[id(then)] not in _RUNNING]
            lasts.append(ends[0] if ends and answers[-1] in _RUNNING else 0)
        return Strip(tuple(self._steps), tuple(answers), tuple(lasts), self._adjacent)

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


def _turns(
    moment: Moment, device: str, first: Version | None, end: Version | None
) -> list[tuple[int, int]]:
    """List (previous, version) for each version in a range at which the answer may change."""
    if not isinstance(first, int):
        return []
    starts = {stage.since for stage in moment.summary.stages} | {moment.ceilings.get(device, 0) + 1}
    later = sorted(start for start in starts if isinstance(start, int) and start > first)
    return [(start - 1, start) for start in later if not isinstance(end, int) or start < end]


def milestones(entry: Entry, reference: Reference) -> list[Block]:
    if not reference.has_history:
        return []
    history, key = reference.history, entry.operator.key
    turns = history.turns(key)
    events = [
        ("Removed" if not is_added else "Added again" if at else "Added", onset)
        for at, (onset, is_added) in enumerate(turns)
    ]
    if deprecated := history.deprecated(key):
        events.append(("Deprecated", deprecated))
    spans: list[Span] = []

    def owner(release: Release) -> str:
        """A bare number could be the release of any library on the page."""
        build = history.builds(key[0])[release][0]
        return "" if build.build == SOURCE_TREE else f"{build.library or build.framework} ".lstrip()

    for word, onset in sorted(events, key=lambda event: release_key(event[1].release)):
        spans.append(Strong(f"{word} in {owner(onset.release)}{onset}."))
        spans += [] if onset.is_exact else [f"That was after {onset.before}."]
    if (present := history.presence(key)) and present[0][1]:
        oldest = present[0][0]
        spans.insert(0, f"It is in {owner(oldest)}{oldest}, the oldest known release.")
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
    known = tuple(reference.history.builds(entry.operator.domain))
    for release, changes in reversed(reference.timelines.changes(entry.operator.key).items()):
        items = ((f"{c.scope}: " if c.scope else "", *sentence(c)) for c in changes)
        blocks.append(Heading(3, f"Release {release}", anchor(f"release-{release}")))
        if release not in reference.history.adjacent(known):
            before = known[known.index(release) - 1]
            blocks.append(Paragraph(f"Compared with {before}. No release between them was read."))
        blocks.append(Bullets(tuple(items)))
        blocks.append(Paragraph(Link(f"All changes in {release}", pages[release]), "fact"))
    return blocks
