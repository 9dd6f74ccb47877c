"""An operator's tables of types by devices: one for each stretch of versions and each overload."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES, data_parameter
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.summary import Stage, Summary
from opatlas.catalog.support.verdict import Verdict
from opatlas.model import Operator, Schema, Version, replace, version_key
from opatlas.pages.blocks import Block, CodeList, Mark, Paragraph, Span, Strong, Table
from opatlas.pages.operator.releases import Strip, Strips, strip_words
from opatlas.pages.verdicts import (
    in_order,
    legend,
    main_devices,
    mark,
    once_per_summary,
    stretch,
    version_word,
)

OVERALL = "Overall"
_FORBIDDEN = Verdict("invalid", Why.STATED("this device's version of the schema does not allow it"))
_SILENT = ("unknown", "invalid")
_MOST_NAMES = 3
_UNGROUPED = 5  # with more types, those that get the same answers share a row


class Row(NamedTuple):
    parameter: str
    types: tuple[str, ...]  # none: with no type in mind
    cells: list[list[Verdict]]  # by device, then by type
    strips: list[Strip]  # by device


class View(NamedTuple):
    stage: Stage
    since: Version | None
    versions: str
    overloads: list[str]  # they get the same answers
    coverage: list[Coverage]  # by device
    rows: list[Row]
    table: Table
    is_named: bool  # several type parameters matter, so its rows must say which they are for
    evidence: str  # for a page whose cells do not open
    remark: str  # on releases


class Grid(NamedTuple):
    devices: list[str]
    views: list[View]  # oldest first
    first: View  # the one on the first screen
    legend: Paragraph


@once_per_summary
def grid_of(summary: Summary, reference: Reference) -> Grid | None:
    if not (devices := in_order(main_devices(reference).union(summary.devices))):
        return None
    word = version_word(reference, summary.sample.domain)
    views: list[View] = []
    for since, end in _ranges(summary, reference):
        stage = summary.stage_at(since)
        alike: dict[object, View] = {}
        for overload in summary.overloads:
            coverage = [summary.coverage(device, stage, overload) for device in devices]
            rows = []
            if not stage.refusal:
                rows = _rows(coverage, [Strips(of, since, end, reference) for of in coverage])
            table = _table(rows, devices)
            versions = stretch(word, since, end)
            texts = _evidence(rows, devices), _release_remark(rows, word, since)
            view = View(stage, since, versions, [], coverage, rows, table, _is_named(rows), *texts)
            gists = [verdicts[0].gist for row in rows for verdicts in row.cells]
            key = table, *(row.parameter for row in rows), *gists
            alike.setdefault(key, view).overloads.append(overload)
        views += alike.values()
    cells = {cell for view in views for row in view.table.rows for cell in row[1:]}
    marks = [cell for cell in cells if isinstance(cell, Mark)]
    return Grid(devices, views, _first(summary, views), legend(marks, word))


def _ranges(
    summary: Summary, reference: Reference
) -> Iterable[tuple[Version | None, Version | None]]:
    """A new schema may leave the answers as they were, and yet need a later release."""
    starts = [stage.since for stage in summary.stages]
    if reference.has_history and None not in starts:
        versions = {schema.version for schema in summary.sample.schemas} - {None}
        loaded = {version for version in versions if not summary.stage_at(version).refusal}
        starts = sorted(loaded.union(starts), key=version_key)
    return pairwise([*starts, None])


def _first(summary: Summary, views: list[View]) -> View:
    """The newest version at which most devices run it: "no" for the newest would mislead."""
    upto = next(at for at, stage in enumerate(summary.stages) if stage is summary.current)
    stages = summary.stages[upto::-1]
    stage = stages[0]
    if upto:
        stage = max(stages, key=lambda s: sum(summary.overall(d, s).runs for d in summary.devices))
    overload = summary.ordinary
    if overload is None:
        speaking = (summary.on(device, stage).overload for device in in_order(summary.devices))
        overload = next(speaking, summary.overloads[0]) if summary.overloads[1:] else None
    since = next(view.since for view in reversed(views) if view.stage is stage)
    fitting = (view for view in views if view.since == since)
    return next(view for view in fitting if overload is None or overload in view.overloads)


def _rows(coverage: list[Coverage], strips: list[Strips]) -> list[Row]:
    axes = max((of.axes for of in coverage), key=len)
    main = data_parameter(axes)
    columns = [of.by_data_type() for of in coverage]
    rows = _grouped(main, columns, strips)
    overall = [of.untyped for of in coverage]
    untyped = Row("", (), [[verdict] for verdict in overall], [of.of("", "") for of in strips])
    is_hidden = (
        verdict.status not in _SILENT and all(cell.status in _SILENT for cell in column.values())
        for verdict, column in zip(overall, columns, strict=True)
    )
    if all(row.types == (OTHER_TYPES,) for row in rows):
        return [untyped]
    if any(is_hidden):
        rows.insert(0, untyped)
    for name in (name for name in axes if name != main and len(axes[name]) > 1):
        if all(name in of.axes for of in coverage):
            columns = [of.by_type(name) for of in coverage]
            if any(len({cell.brief for cell in column.values()}) > 1 for column in columns):
                rows += _grouped(name, columns, strips, 0)
    return rows


def _grouped(
    name: str, columns: list[dict[str, Verdict]], strips: list[Strips], most: int = _UNGROUPED
) -> list[Row]:
    kinds = dict.fromkeys(kind for column in columns for kind in column if kind != OTHER_TYPES)
    rows: dict[object, Row] = {}
    for kind in (*kinds, OTHER_TYPES):
        cells = [of.get(kind) or of.get(OTHER_TYPES) or _FORBIDDEN for of in columns]
        if kind != OTHER_TYPES or any(cell.status != "invalid" for cell in cells):
            past = [of.of(name, kind) for of in strips]
            key = (*[cell.gist for cell in cells], *past) if len(kinds) > most else kind
            row = rows.get(key) or Row(name, (), [[] for _ in cells], past)
            rows[key] = Row(name, (*row.types, kind), row.cells, past)
            for verdicts, cell in zip(row.cells, cells, strict=True):
                verdicts.append(cell)
    return list(rows.values())


def _table(rows: list[Row], devices: list[str]) -> Table:
    cells = (
        (type_spans(row.types) if row.types else OVERALL, *map(cell_mark, row.cells, row.strips))
        for row in rows
    )
    return Table(("Type", *devices), tuple(cells), "grid")


def cell_mark(verdicts: list[Verdict], strip: Strip) -> Mark:
    shown = mark(verdicts[0])
    if not strip.releases or verdicts[0].result.differs:
        return shown
    return replace(shown, detail=", ".join(filter(None, (shown.detail, strip_words(strip)))))


def view_blocks(view: View, operator: Operator, overloads: list[str]) -> list[Block]:
    """`overloads` are those to name in the caption."""
    names = ", ".join(name or "default" for name in overloads)
    parts = view.versions, names and f"overload{'s' if len(overloads) > 1 else ''} {names}"
    title = ", ".join(filter(None, parts))
    title = title[:1].upper() + title[1:]
    if view.stage.refusal:
        refusal = Strong(f"{title or 'Does not run'}:"), f" {view.stage.refusal.words()}."
        return [Paragraph(refusal, "support")]
    table = view.table
    if labels := argument_names(view, operator):
        rows = (
            ((f"{labels[row.parameter]}: ", *type_spans(row.types)), *cells[1:])
            if row.types
            else cells
            for row, cells in zip(view.rows, table.rows, strict=True)
        )
        table = replace(table, rows=tuple(rows))
    caption = [Paragraph(Strong(title), "support")] if title else []
    below = " ".join(filter(None, (view.evidence, view.remark)))
    return [*caption, table, Paragraph(below, "support")] if below else [*caption, table]


def _evidence(rows: list[Row], devices: list[str]) -> str:
    groups: dict[str, list[str]] = {}
    for at, device in enumerate(devices):
        kinds = dict.fromkeys(row.cells[at][0].evidence for row in rows)
        groups.setdefault(" or ".join(filter(None, kinds)), []).append(device)
    grounds = "; ".join([f"{words} for {', '.join(of)}" for words, of in groups.items() if words])
    return grounds and f"Evidence: {grounds}."


def _release_remark(rows: list[Row], word: str, since: Version | None) -> str:
    if not any(strip.releases for row in rows[:1] for strip in row.strips):
        return ""
    where = "" if since is None else f" at {word} {since}"
    return f"A number in a cell is the release since which it is known to run{where}."


def argument_names(view: View, operator: Operator) -> dict[str, str]:
    """For each type parameter, the arguments that have it; nothing if one needs no name."""
    if not view.is_named:
        return {}
    schemas = (of.target.of(operator).schema for of in view.coverage)
    schema = next(filter(None, schemas), Schema())
    labels = {row.parameter: row.parameter for row in view.rows if row.parameter}
    for name in {name: None for of in view.coverage for name in of.axes}:
        inputs, outputs = (
            [formal.name for formal in side if formal.type == name and formal.name]
            for side in (schema.inputs, schema.outputs)
        )
        names = inputs or outputs or [name]
        labels[name] = ", ".join(names[:_MOST_NAMES]) + (", …" if names[_MOST_NAMES:] else "")
    return labels


def _is_named(rows: list[Row]) -> bool:
    verdicts = (verdict for row in rows for cell in row.cells for verdict in cell)
    return len({row.parameter for row in rows} - {""}) > 1 or any(map(depends_on_others, verdicts))


def depends_on_others(verdict: Verdict) -> bool:
    """Whether it runs beside some types of the other parameters only."""
    return verdict.cause.why in (Why.DEPENDS_ON_OTHERS, Why.NOT_EVERY_MIX)


def type_spans(types: tuple[str, ...]) -> tuple[Span, ...]:
    if types[-1] != OTHER_TYPES:
        return (CodeList(types),)
    return (CodeList(types[:-1]), f", {OTHER_TYPES}") if types[:-1] else (OTHER_TYPES,)
