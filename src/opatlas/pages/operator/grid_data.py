"""What the script needs to switch between an operator's tables, and to explain each cell."""

import re
from functools import lru_cache, partial

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.kernels import KernelSet
from opatlas.catalog.support.reasons import Reason
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.verdict import Limit, Verdict
from opatlas.model import SOURCE_TREE, Operator, Version, call_signature
from opatlas.pages.blocks import Widget
from opatlas.pages.operator.grid import (
    Grid,
    Row,
    View,
    argument_names,
    cell_mark,
    depends_on_others,
    grid_of,
)
from opatlas.pages.operator.releases import Strip
from opatlas.pages.verdicts import known_from, once_per_summary, version_word

_MOST_REASONS = _MOST_LINKS = 4
_MOST_COMBINATIONS = 12
# A failed assertion, or a sentence that ends in a mangled name. "Calls that did not run" has them.
_INTERNALS = re.compile(r"(?<=[(\s])\w+::[^ ]+ was false\. |\. [^.]{0,40}\bN\d+[a-z_]\w+E\b")

Texts = tuple[str, ...]
Note = tuple[str, str, str, str, Texts, str, tuple[tuple[str, str], ...], Texts]
"""A cell: its mark's four parts, then reasons, evidence, links to kernels, and combinations."""


def grid_widget(grid: Grid, operator: Operator, reference: Reference) -> Widget:
    summary = reference.verdicts[operator.key]
    has_places = any(kernel.location or kernel.body for kernel in operator.implementations)
    if has_places or any(view.is_named for view in grid.views):
        return _widget(summary, reference, operator)
    return _shared_widget(summary, reference)


def _widget(summary: Summary, reference: Reference, operator: Operator | None = None) -> Widget:
    """With `operator`, it names that one's arguments and links to its kernels."""
    grid = grid_of(summary, reference)
    assert grid
    notes: dict[Note, int] = {}

    strips: dict[Strip, int] = {}
    has_history = reference.has_history

    def shown(view: View) -> dict[str, object]:
        kernels = [operator and _with_places(of.target, operator) for of in view.coverage]
        labels = argument_names(view, operator) if operator else {}
        rows = []
        for row in view.rows:
            found = map(partial(_note, row, labels), row.cells, view.coverage, kernels, row.strips)
            cells = [notes.setdefault(note, len(notes)) for note in found]
            past = [strips.setdefault(of, len(strips)) for of in row.strips] if has_history else []
            rows.append((row.parameter, row.types, cells, past))
        return {
            "since": view.since,
            "overloads": view.overloads,
            "refusal": view.stage.refusal.words() if view.stage.refusal else "",
            "remark": view.remark,
            "labels": labels,
            "rows": rows,
        }

    views = list(map(shown, grid.views))
    data: dict[str, object] = {
        "word": version_word(reference, summary.sample.domain),
        "devices": grid.devices,
        "overloads": summary.overloads,
        "overload": grid_overload(grid, summary),
        "first": next(at for at, view in enumerate(grid.views) if view is grid.first),
        "views": views,
        "notes": list(notes),
        "name": summary.sample.name if summary.stages[0].since is not None else "",
        "schemas": _signatures(summary.sample),
    }
    if has_history:
        lists = list(dict.fromkeys(strip.releases for strip in strips))
        data["releases"] = lists
        data["strips"] = [
            (lists.index(of), "".join([brief[0] for brief in briefs]), lasts if any(lasts) else ())
            for of, briefs, lasts, _ in strips
        ]
    return Widget("grid", data)


_shared_widget = once_per_summary(_widget)


def grid_overload(grid: Grid, summary: Summary) -> str:
    """The one that the first table is for."""
    return grid.first.overloads[0] if summary.ordinary is None else summary.ordinary


def _signatures(operator: Operator) -> list[tuple[Version, str]]:
    """Each version of its definition, with its signatures unless they are those on the page."""
    found: dict[Version, list[str]] = {}
    for schema in operator.schemas:
        if schema.version is not None:
            text = schema.signature or call_signature(operator.name, schema)
            found.setdefault(schema.version, []).append(text)
    newest = next(reversed(found.values()), [])
    return [(version, "" if of == newest else "\n".join(of)) for version, of in found.items()]


def _note(
    row: Row,
    labels: dict[str, str],
    verdicts: list[Verdict],
    coverage: Coverage,
    kernels: KernelSet | None,
    strip: Strip,
) -> Note:
    verdict, shown = verdicts[0], cell_mark(verdicts, strip)
    is_open = verdict.has(Limit.PARTIAL) or any(map(depends_on_others, verdicts))
    mixes = _combinations(row, coverage, labels) if is_open else ()
    known, links = _known_from(verdict, coverage), _links(row, kernels) if kernels else ()
    reasons = _reasons(row, verdicts)
    return shown.sign, shown.text, shown.tone, shown.detail, reasons, known, links, mixes


def _reasons(row: Row, verdicts: list[Verdict]) -> Texts:
    """One of each kind. If the row's types have several, each names the type that it is for."""
    causes: dict[int, tuple[str, Reason]] = {}  # by `id`, since most of a row's types share one
    for kind, verdict in zip(row.types or ("",), verdicts, strict=True):
        causes.setdefault(id(verdict.cause), (kind, verdict.cause))
    texts = {cause.words(): (kind, cause) for kind, cause in reversed(causes.values())}
    if len(texts) == 1:
        return (_without_internals(*texts),)
    found: dict[object, str] = {}
    for text, (kind, cause) in reversed(texts.items()):
        shape = tuple([part.why for part in cause.parts()])
        found.setdefault(shape, _without_internals(text).replace("this type", kind))
    return tuple(found.values())[:_MOST_REASONS]


@lru_cache(maxsize=1024)
def _without_internals(reason: str) -> str:
    return _INTERNALS.sub("", reason)


def _known_from(verdict: Verdict, coverage: Coverage) -> str:
    if not (evidence := verdict.evidence):
        return ""
    target = coverage.target
    name = "the library"
    if build := target.support.inspected.behind(target.operator, target.device, evidence):
        name = name if build.build == SOURCE_TREE and not build.repository else build.name
        setups = target.support.inspected.setups(target.operator.domain, target.device)
        places = " and ".join(setup.removeprefix(f"{build.library}, ") for setup in setups)
        name += f" on {places}" if evidence == "measured" and places else ""
    return known_from(verdict, name)


def _with_places(target: Target, operator: Operator) -> KernelSet | None:
    own = (kernel for kernel in operator.implementations if kernel.device == target.device)
    has_places = target.kernels.kernels and any(kernel.location or kernel.body for kernel in own)
    return target.of(operator).kernels if has_places else None


def _links(row: Row, kernels: KernelSet) -> tuple[tuple[str, str], ...]:
    """To the kernels that take the row's types: the body of each, then its registration."""
    listed = kernels.listed.get(row.parameter, {})
    kinds = {listed.get(kind): kind for kind in row.types}  # one for each set of kernels
    asked = [{row.parameter: kind} for kind in kinds.values()] or [{}]
    matched = [kernel for types in asked for kernel in kernels.match(types)[0]]
    matched.sort(key=lambda kernel: bool(kernel.engine))
    places = (place for kernel in matched for place in (kernel.body, kernel.location) if place)
    links = {
        place.path.rpartition("/")[2] + (f":{place.line}" if place.line else ""): place.url or ""
        for place in places
    }
    return tuple(links.items())[:_MOST_LINKS]


def _combinations(row: Row, coverage: Coverage, labels: dict[str, str]) -> Texts:
    if len(coverage.axes) < 2 or row.parameter not in coverage.axes:
        return ()
    found = []
    for region in coverage.boxes():
        box = dict(zip(coverage.axes, region.box, strict=True))
        box[row.parameter] = tuple(kind for kind in box[row.parameter] if kind in row.types)
        if region.verdict.runs and box[row.parameter]:
            parts = (f"{labels.get(name, name)}: {', '.join(of)}" for name, of in box.items())
            found.append("; ".join(parts))
    return tuple(found[:_MOST_COMBINATIONS])
