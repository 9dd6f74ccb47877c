"""The Support page: a grid of operators by devices, and how much each device covers."""

from collections import Counter
from collections.abc import Iterable

from opatlas.catalog.paths import SUPPORT_PAGE
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.summary import OnDevice, Summary
from opatlas.catalog.support.verdict import Brief, Gist, Verdict
from opatlas.model import type_order
from opatlas.pages.blocks import (
    Badge,
    Bar,
    Block,
    Code,
    Heading,
    Inline,
    Link,
    Mark,
    Page,
    Paragraph,
    Table,
    spaced,
    table,
)
from opatlas.pages.catalogue.operator_list import name_data
from opatlas.pages.catalogue.support_data import SupportData
from opatlas.pages.verdicts import (
    LEGEND,
    in_order,
    main_devices,
    mark,
    once_per_summary,
    stretch,
    version_word,
)

TITLE = "Support"
_MOST_TYPES = 40
Answers = tuple[Gist, tuple[tuple[str, Gist], ...]]  # overall, and by type


class _Column:
    """One device's answers, each with the number of operators that get it."""

    def __init__(self, counted: Iterable[tuple[Answers, int]]) -> None:
        self.overall: Counter[Gist] = Counter()
        self.by_type: list[tuple[dict[str, Gist], int]] = []
        for (overall, by_type), count in counted:
            self.overall[overall] += count
            self.by_type.append((dict(by_type), count))

    def allowing(self, kind: str) -> Counter[Gist]:
        """The answers for one type, of the operators that allow it."""
        gists: Counter[Gist] = Counter()
        for answers, count in self.by_type:
            if (gist := answers.get(kind) or answers[OTHER_TYPES])[0] != "invalid":
                gists[gist] += count
        return gists


def overview_page(reference: Reference) -> Page:
    main = main_devices(reference)
    devices = sorted(in_order(reference.support.inspected.devices), key=lambda d: d not in main)
    data = SupportData(reference, devices)
    has_domains = len({domain for domain, _ in reference.by_key}) > 1
    known: dict[Answers, int] = {}  # numbered, since most operators share theirs

    @once_per_summary
    def answers(summary: Summary, reference: Reference) -> tuple[list[Mark], list[int], str]:
        peers = summary.peers(devices)
        now = {peer: summary.on(peer, summary.stage_of(peer)) for peer in dict.fromkeys(peers)}
        marks = {peer: _mark(summary, peer, on, reference) for peer, on in now.items()}
        numbers = {peer: known.setdefault(_answers(on), len(known)) for peer, on in now.items()}
        profile = data.profile(summary, peers, now)
        return [marks[peer] for peer in peers], [numbers[peer] for peer in peers], str(profile)

    rows: list[tuple[Inline, ...]] = []
    row_data, numbered = [], []
    for entry in reference.entries:
        operator = entry.operator
        marks, numbers, profile = answers(reference.verdicts[operator.key], reference)
        link = Link(operator.name, entry.page, code=True)
        name = spaced(link, Badge(operator.domain)) if has_domains and operator.domain else link
        rows.append((name, *marks))
        row_data.append({"profile": profile, **name_data(operator)})
        numbered.append(numbers)
        if reference.has_history:
            data.earlier(operator.key, int(profile))
    listed = list(known)
    tallies = (Counter([numbers[at] for numbers in numbered]) for at in range(len(devices)))
    columns = {
        device: _Column((listed[number], count) for number, count in tally.items())
        for device, tally in zip(devices, tallies, strict=True)
    }
    lead = "Where each operator runs. The totals are under "
    blocks: list[Block] = [
        Heading(1, TITLE, "support"),
        Paragraph((lead, Link("coverage", anchor="coverage"), "."), "lead"),
        data.widget(),
        LEGEND,
        Table(("Operator", *devices), tuple(rows), "overview", tuple(row_data)),
        Heading(2, "Coverage by device", "coverage"),
        *_by_device(reference, columns),
    ]
    if by_type := _by_type(columns):
        note = (
            "Of the operators that allow each type, those that run in it. The rest may be unknown."
        )
        blocks += Heading(2, "Coverage by type", "coverage-by-type"), Paragraph(note), *by_type
    return Page(SUPPORT_PAGE, TITLE, tuple(blocks), "Which operators run on which device.")


def _answers(on: OnDevice) -> Answers:
    return on.overall.gist, tuple([(kind, verdict.gist) for kind, verdict in on.by_type.items()])


def _mark(summary: Summary, device: str, on: OnDevice, reference: Reference) -> Mark:
    """A "no" for the newest version names the earlier ones that run."""
    shown = mark(on.overall, is_brief=True)
    if on.overall.is_refusal and summary.stages[1:] and (earlier := summary.running(device)):
        versions = stretch(version_word(reference, summary.sample.domain), *earlier[-1])
        return Mark(shown.sign, shown.text, shown.tone, f"runs at {versions}")
    return shown


def _by_device(reference: Reference, columns: dict[str, _Column]) -> list[Block]:
    rows: list[tuple[Inline, ...]] = []
    for device, column in columns.items():
        counts = _by_brief(column.overall)
        seen_by = dict.fromkeys(
            f"{reference.support.inspected.known_from(seen)} ({seen.name})".strip()
            for seen in reference.catalog.inspected
            if device in seen.known_devices
        )
        numbers = (str(counts[brief] or "") for brief in _BRIEFS)
        rows.append(
            (device, _bar(column.overall), *numbers, ", ".join(seen_by) or "inspected in part")
        )
    return table(("Device", "Runs", *map(str.title, _BRIEFS), "Known from"), rows, "coverage")


_BRIEFS: tuple[Brief, ...] = ("yes", "partly", "differs", "no", "unknown")


def _by_type(columns: dict[str, _Column]) -> list[Block]:
    uses: Counter[str] = Counter()
    for column in columns.values():
        for answers, count in column.by_type:
            uses.update(dict.fromkeys(answers, count))
    del uses[OTHER_TYPES]
    kinds = (kind for kind, _ in uses.most_common() if "(" not in kind)
    rows: list[tuple[Inline, ...]] = []
    for kind in sorted([*kinds][:_MOST_TYPES], key=type_order):
        rows.append((Code(kind), *(_bar(column.allowing(kind)) for column in columns.values())))
    return table(("Type", *columns), rows, "types")


def _by_brief(gists: Counter[Gist]) -> Counter[Brief]:
    counts: Counter[Brief] = Counter()
    for gist, count in gists.items():
        counts[_verdict(gist).brief] += count
    return counts


def _verdict(gist: Gist) -> Verdict:
    return Verdict(gist[0], Why.STATED(""), *gist[1:])


def _bar(gists: Counter[Gist]) -> Bar:
    """Counts what runs on the device itself, with no special engine."""
    counts, total = _by_brief(gists), gists.total()
    running = sum(count for gist, count in gists.items() if _verdict(gist).runs_ordinarily)
    shares = counts["yes"], counts["partly"], counts["differs"] + counts["no"]
    yes, partly, no = (round(100 * share / (total or 1)) for share in shares)
    return Bar(f"{running} of {total}", (yes, partly, no))
