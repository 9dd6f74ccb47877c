"""An operator's tables of types by devices: one for each stretch of versions and each overload."""

from typing import NamedTuple

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES, data_parameter
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.summary import Stage, Summary
from opatlas.catalog.support.verdict import Verdict
from opatlas.model import Operator, replace
from opatlas.pages.blocks import Block, CodeList, Inline, Mark, Paragraph, Span, Strong, Table
from opatlas.pages.operator.releases import Strip, Strips
from opatlas.pages.verdicts import (
    in_order,
    main_devices,
    mark,
    once_per_summary,
    stretch,
    version_word,
)

OVERALL = "Overall"
_FORBIDDEN = Verdict("invalid", Why.STATED("this device's version of the schema does not allow it"))
_SILENT = ("unknown", "invalid")
_UNGROUPED = 5  # with more types, those that get the same answers share a row


class Row(NamedTuple):
    parameter: str
    types: tuple[str, ...]  # none: with no type in mind
    cells: list[list[Verdict]]  # by device, then by type
    strips: list[Strip]  # by device


class View(NamedTuple):
    stage: Stage
    versions: str
    overloads: list[str]  # they get the same answers
    coverage: list[Coverage]  # by device
    rows: list[Row]
    table: Table


class Grid(NamedTuple):
    devices: list[str]
    views: list[View]  # oldest first
    first: View  # the one on the first screen


@once_per_summary
def grid_of(summary: Summary, reference: Reference) -> Grid | None:
    if not (devices := in_order(main_devices(reference).union(summary.devices))):
        return None
    word = version_word(reference, summary.sample.domain)
    views: list[View] = []
    for stage, end in zip(summary.stages, summary.ends, strict=True):
        alike: dict[object, View] = {}
        for overload in summary.overloads:
            coverage = [summary.coverage(device, stage, overload) for device in devices]
            rows = (
                [] if stage.refusal else _rows(coverage, [Strips(of, reference) for of in coverage])
            )
            table = _table(rows, devices)
            view = View(stage, stretch(word, stage.since, end), [], coverage, rows, table)
            key = table, *(row.parameter for row in rows)
            alike.setdefault(key, view).overloads.append(overload)
        views += alike.values()
    return Grid(devices, views, _first(summary, views))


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
    fitting = (
        v for v in views if v.stage is stage and (overload is None or overload in v.overloads)
    )
    return next(fitting)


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
    is_named = len({row.parameter for row in rows} - {""}) > 1
    cells = ((_label(row, is_named), *map(cell_mark, row.cells, row.strips)) for row in rows)
    return Table(("Type", *devices), tuple(cells), "grid")


def cell_mark(verdicts: list[Verdict], strip: Strip) -> Mark:
    shown = mark(verdicts[0])
    if not (verdicts[0].runs and (onset := strip.onset)) or verdicts[0].result.differs:
        return shown
    start = f"since {onset.release}" if onset.is_exact else f"in {onset.release} and later"
    return replace(shown, text=f"{shown.text}, {start}")


def view_blocks(view: View, operator: Operator, overloads: list[str]) -> list[Block]:
    """`overloads` are those to name in the caption."""
    names = ", ".join(name or "default" for name in overloads)
    parts = view.versions, names and f"overload{'s' if len(overloads) > 1 else ''} {names}"
    title = ", ".join(filter(None, parts))
    title = title[:1].upper() + title[1:]
    if view.stage.refusal:
        refusal = Strong(f"{title or 'Does not run'}:"), f" {view.stage.refusal.words()}."
        return [Paragraph(refusal, "support")]
    caption = [Paragraph(Strong(title), "support")] if title else []
    below = [Paragraph(text, "support")] if (text := glossary(view, operator)) else []
    return [*caption, view.table, *below]


def glossary(view: View, operator: Operator) -> str:
    """What the type parameters stand for, where the rows name them."""
    names = dict.fromkeys(row.parameter for row in view.rows if row.parameter)
    schemas = (of.target.of(operator).schema for of in view.coverage)
    if len(names) < 2 or not (schema := next(filter(None, schemas), None)):
        return ""
    formals = (*schema.inputs, *schema.outputs)
    uses = {name: [of.name for of in formals if of.type == name and of.name] for name in names}
    return " ".join(f"{name} is the type of {', '.join(of)}." for name, of in uses.items() if of)


def _label(row: Row, is_named: bool) -> Inline:
    prefix = f"{row.parameter}: " if is_named else ""
    return (prefix, *type_spans(row.types)) if row.types else OVERALL


def type_spans(types: tuple[str, ...]) -> tuple[Span, ...]:
    if types[-1] != OTHER_TYPES:
        return (CodeList(types),)
    return (CodeList(types[:-1]), f", {OTHER_TYPES}") if types[:-1] else (OTHER_TYPES,)
