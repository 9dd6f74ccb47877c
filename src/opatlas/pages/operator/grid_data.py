"""What the script needs to switch between an operator's tables, and to explain each cell."""

from collections.abc import Iterator
from functools import partial

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.kernels import KernelSet
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.verdict import Limit, Verdict
from opatlas.model import SOURCE_TREE, Evidence, Operator
from opatlas.pages.blocks import Widget
from opatlas.pages.operator.grid import Grid, Row, View, cell_mark, glossary, grid_of
from opatlas.pages.operator.releases import Strip
from opatlas.pages.verdicts import once_per_summary, version_word

_MOST_REASONS = _MOST_LINKS = 4
_MOST_COMBINATIONS = 12
_KNOWN_FROM: dict[Evidence, str] = {
    "measured": "Measured: calls were made with {}",
    "registered": "Registered: read from the live registry of {}",
    "source": "Source: read from the code of {}, without running it",
    "declared": "Declared: stated in a manifest of {}",
    "hinted": "Hinted: read from a kernel's body in {}, which may still refuse it",
}

Texts = tuple[str, ...]
Note = tuple[str, str, str, str, Texts, str, tuple[tuple[str, str], ...], Texts]
"""A cell: its mark's four parts, then reasons, evidence, links to kernels, and combinations."""


def grid_widget(grid: Grid, operator: Operator, reference: Reference) -> Widget:
    summary = reference.verdicts[operator.key]
    has_places = any(kernel.location or kernel.body for kernel in operator.implementations)
    if has_places or any(glossary(view, operator) for view in grid.views):
        return _widget(summary, reference, operator)
    return _shared_widget(summary, reference)


def _widget(summary: Summary, reference: Reference, operator: Operator | None = None) -> Widget:
    """With `operator`, it names that one's arguments and links to its kernels."""
    grid = grid_of(summary, reference)
    assert grid
    notes: dict[Note, int] = {}

    strips: dict[Strip, int] = {}
    has_history = reference.has_history

    def rows(view: View) -> Iterator[object]:
        kernels = [operator and _with_places(of.target, operator) for of in view.coverage]
        for row in view.rows:
            found = map(partial(_note, row), row.cells, view.coverage, kernels, row.strips)
            cells = [notes.setdefault(note, len(notes)) for note in found]
            past = (
                [[strips.setdefault(of, len(strips)) for of in row.strips]] if has_history else []
            )
            yield row.parameter, row.types, cells, *past

    views = [
        {
            "since": view.stage.since,
            "versions": view.versions,
            "overloads": view.overloads,
            "refusal": view.stage.refusal.words() if view.stage.refusal else "",
            "glossary": glossary(view, operator) if operator else "",
            "rows": list(rows(view)),
        }
        for view in grid.views
    ]
    data: dict[str, object] = {
        "word": version_word(reference, summary.sample.domain),
        "devices": grid.devices,
        "overloads": summary.overloads,
        "overload": grid_overload(grid, summary),
        "first": next(at for at, view in enumerate(grid.views) if view is grid.first),
        "views": views,
        "notes": list(notes),
    }
    if has_history:
        lists = list(dict.fromkeys(strip.releases for strip in strips))
        data["releases"] = lists
        data["strips"] = [(lists.index(of), "".join(b[0] for b in briefs)) for of, briefs in strips]
    return Widget("grid", data)


_shared_widget = once_per_summary(_widget)


def grid_overload(grid: Grid, summary: Summary) -> str:
    """The one that the first table is for."""
    return grid.first.overloads[0] if summary.ordinary is None else summary.ordinary


def _note(
    row: Row, verdicts: list[Verdict], coverage: Coverage, kernels: KernelSet | None, strip: Strip
) -> Note:
    verdict, shown = verdicts[0], cell_mark(verdicts, strip)
    reasons = tuple(dict.fromkeys([each.reason for each in verdicts]))[:_MOST_REASONS]
    combinations = _combinations(row, coverage) if verdict.has(Limit.PARTIAL) else ()
    known, links = _known_from(verdict.evidence, coverage), _links(row, kernels) if kernels else ()
    if verdict.runs and verdict.evidence == "measured" and not verdict.result:
        known += "; the result was not compared"
    return shown.sign, shown.text, shown.tone, shown.detail, reasons, known, links, combinations


def _known_from(evidence: Evidence, coverage: Coverage) -> str:
    if not evidence:
        return ""
    target = coverage.target
    if not (build := target.support.inspected.behind(target.operator, target.device, evidence)):
        return _KNOWN_FROM[evidence].format("the library")
    name = "the library" if build.build == SOURCE_TREE and not build.repository else build.name
    setups = target.support.inspected.setups(target.operator.domain, target.device)
    where = f" on {' and '.join(setups)}" if evidence == "measured" and setups else ""
    return _KNOWN_FROM[evidence].format(name) + where


def _with_places(target: Target, operator: Operator) -> KernelSet | None:
    own = (kernel for kernel in operator.implementations if kernel.device == target.device)
    has_places = target.kernels.kernels and any(kernel.location or kernel.body for kernel in own)
    return target.of(operator).kernels if has_places else None


def _links(row: Row, kernels: KernelSet) -> tuple[tuple[str, str], ...]:
    """To the kernels that take the row's types: the body of each, then its registration."""
    asked = [{row.parameter: kind} for kind in row.types] or [{}]
    matched = [kernel for types in asked for kernel in kernels.match(types)[0]]
    matched.sort(key=lambda kernel: bool(kernel.engine))
    places = (place for kernel in matched for place in (kernel.body, kernel.location) if place)
    links = {
        place.path.rpartition("/")[2] + (f":{place.line}" if place.line else ""): place.url or ""
        for place in places
    }
    return tuple(links.items())[:_MOST_LINKS]


def _combinations(row: Row, coverage: Coverage) -> Texts:
    if len(coverage.axes) < 2 or row.parameter not in coverage.axes:
        return ()
    found = []
    for region in coverage.boxes():
        box = dict(zip(coverage.axes, region.box, strict=True))
        box[row.parameter] = tuple(kind for kind in box[row.parameter] if kind in row.types)
        if region.verdict.runs and box[row.parameter]:
            found.append("; ".join(f"{name}: {', '.join(types)}" for name, types in box.items()))
    return tuple(found[:_MOST_COMBINATIONS])
