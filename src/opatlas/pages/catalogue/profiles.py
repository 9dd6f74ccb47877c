"""An operator's answers on the Support page: for every device, type, version and release."""

from functools import cache, lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct

from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.summary import Stage, Summary
from opatlas.catalog.support.turning_points import version_order
from opatlas.catalog.support.verdict import Brief, Gist, Limit, Status, Verdict
from opatlas.catalog.timeline import Moment
from opatlas.model import Release, Version, version_key
from opatlas.pages.blocks import Mark
from opatlas.pages.verdicts import (
    in_order,
    known_from,
    main_devices,
    mark,
    once_per_summary,
    version_word,
)

_MEANINGS: dict[Status, str] = {
    "native": "The device computes it itself.",
    "cast": "The device computes it in another type.",
    "function": "It is made of other operators, which run.",
    "fallback": "It runs, but on another device.",
    "unknown": "The sources do not tell. This is not a no.",
    "no-kernel": "The device has no kernel for it, or refuses the call.",
    "invalid": "Its definition does not allow this, on any device.",
}
_LIMITS = {
    Limit.CONDITIONAL: "It depends on an attribute or on the build.",
    Limit.PARTIAL: "Some calls run, and others do not.",
}
_MOST_KEPT = 4096

Kind = Brief | Literal["converts", "earlier", "invalid"]


class Answer(Struct, frozen=True, cache_hash=True):
    mark: Mark
    kind: Kind
    runs: bool  # on the device itself, with no special engine
    note: str = ""


class Cell(Struct, frozen=True, cache_hash=True):
    """One device's answers."""

    overall: Answer  # when no type is chosen
    rest: Answer  # for any type that is not listed
    listed: tuple[tuple[str, Answer], ...] = ()

    def by_type(self) -> dict[str, Answer]:
        return {"": self.overall, OTHER_TYPES: self.rest, **dict(self.listed)}


Cells = tuple[Cell, ...]  # one for each device


class Profile(Struct, frozen=True, cache_hash=True):
    domain: str
    newest: Cells
    steps: tuple[tuple[Version, Cells], ...]  # the cells from each version on


class Profiles(NamedTuple):
    default: Profile
    by_release: dict[Release, Profile]


def column_order(reference: Reference) -> list[str]:
    main = main_devices(reference)
    return sorted(in_order(reference.support.inspected.devices), key=lambda d: d not in main)


def profiles_of(key: Key, reference: Reference) -> Profiles:
    default = _default(reference.verdicts[key], reference)
    if not reference.has_history:
        return Profiles(default, {})
    profiler = _Profiler(reference)
    return Profiles(default, {m.release: profiler.at(m) for m in reference.timelines.of(key)})


@once_per_summary
def _default(summary: Summary, reference: Reference) -> Profile:
    return _Profiler(reference).at(Moment("", summary, {}))


class _Profiler:
    """Makes one operator's profiles. Its versions and releases share most of their cells."""

    def __init__(self, reference: Reference) -> None:
        self._reference, self._devices = reference, column_order(reference)
        self._profiles: dict[object, Profile] = {}
        self._cells: dict[object, Cell] = {}

    def at(self, moment: Moment) -> Profile:
        if (key := (moment.summary, *moment.ceilings.items())) not in self._profiles:
            self._profiles[key] = self._profile(moment)
        return self._profiles[key]

    def _profile(self, moment: Moment) -> Profile:
        summary, domain = moment.summary, moment.summary.sample.domain
        peers = summary.peers(self._devices)

        def cells(version: Version | None) -> Cells:
            own = {d: self._cell(summary, d, moment.stage(d, version)) for d in set(peers)}
            return tuple(map(own.__getitem__, peers))

        turns = {stage.since for stage in summary.stages if stage.since is not None}
        first = version_key(summary.stages[0].since)
        turns.update(n + 1 for n in moment.ceilings.values() if turns and (n + 1,) > first)
        starts = tuple(sorted(turns, key=version_order))
        newest, steps = cells(None), list(map(cells, starts))
        if steps[1:]:
            word = version_word(self._reference, domain)
            by_device = zip(newest, zip(*steps, strict=True), strict=True)
            newest = tuple([_with_earlier(*column, starts, word) for column in by_device])
        return Profile(domain, newest, tuple(zip(starts, steps, strict=True)))

    def _cell(self, summary: Summary, device: str, stage: Stage | None) -> Cell:
        if not stage:
            return _TOO_NEW
        key = summary.ordinary, *[id(summary.coverage(device, stage, n)) for n in summary.overloads]
        if key not in self._cells:
            on = summary.on(device, stage)
            answers = {kind: _answer(verdict.gist) for kind, verdict in on.by_type.items()}
            self._cells[key] = _cell(_answer(on.overall.gist), answers)
        return self._cells[key]


def _cell(overall: Answer, by_type: dict[str, Answer]) -> Cell:
    rest = by_type.pop(OTHER_TYPES)
    listed = tuple([pair for pair in by_type.items() if pair[1] != rest])
    return _one_of_a_kind(Cell(overall, rest, listed))


@lru_cache(_MOST_KEPT)
def _one_of_a_kind(cell: Cell) -> Cell:
    """Equal cells become one object, which is quicker to compare and to send to another process."""
    return cell


@lru_cache(_MOST_KEPT)
def _with_earlier(newest: Cell, steps: Cells, starts: tuple[Version, ...], word: str) -> Cell:
    """A bare "no" for the newest version would hide that the versions in common use do run."""
    now = newest.by_type()
    shown = dict(now)
    for step, end in zip(steps, starts[1:], strict=False):
        table = step.by_type()
        for kind in table | now:
            then = table.get(kind, step.rest)
            if then.runs and now.get(kind, newest.rest).kind in ("no", "invalid"):
                shown[kind] = _until(end, word, then)
            else:
                shown.setdefault(kind, newest.rest)
    return _cell(shown.pop(""), shown)


@cache
def _answer(gist: Gist) -> Answer:
    verdict = Verdict(gist[0], Why.STATED(""), *gist[1:])
    kind: Kind = "invalid" if verdict.status == "invalid" else verdict.brief
    words = [words for limit, words in _LIMITS.items() if verdict.has(limit)]
    if verdict.has(Limit.NOT_RUN):
        kind = "converts" if kind == "yes" else kind
    else:
        words.insert(0, _MEANINGS[verdict.status])
    note = " ".join((*words, known_from(verdict))).strip()
    return Answer(mark(verdict), kind, verdict.runs_ordinarily, note)


@cache
def _until(end: Version, word: str, then: Answer) -> Answer:
    """Answer that it runs only before version `end`. A warning of a wrong result is kept."""
    sign, words = f"<{end}", f"before {word} {end}"
    if isinstance(end, int):
        sign, words = f"≤{end - 1}", f"up to {word} {end - 1}"
    detail = "" if then.kind == "yes" else then.mark.text
    note = f"It runs {words}, and not at the newest {word} that the device loads."
    return Answer(Mark(sign, "only", "partial", detail), "earlier", True, note)


_NO = _answer(Verdict("no-kernel", Why.STATED("the release does not load the version")).gist)
_TOO_NEW = Cell(_NO, _NO)
