"""The "Implementations" section of an operator's page: what stands behind the first table."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.verdict import Limit
from opatlas.model import Operator
from opatlas.model.cases import describe
from opatlas.pages.blocks import Block, Details, Inline, Span, section, table
from opatlas.pages.operator.body import body_blocks
from opatlas.pages.operator.grid import (
    Grid,
    View,
    argument_names,
    depends_on_others,
    grid_of,
    type_spans,
    view_blocks,
)
from opatlas.pages.operator.kernels import kernel_table
from opatlas.pages.verdicts import mark


def implementations(entry: Entry, reference: Reference) -> list[Block]:
    operator = entry.operator
    summary = reference.verdicts[operator.key]
    blocks = body_blocks(operator, reference)
    if grid := grid_of(summary, reference):
        is_on_top = "overview" in (reference.settings.sections or ["overview"])
        blocks += _other_views(grid, operator, len(summary.overloads) > 1, is_on_top)
        blocks += _fold("Calls that did not run", _failures(grid.first))
    return section("Implementations", blocks + kernel_table(operator))


def _other_views(
    grid: Grid, operator: Operator, has_overloads: bool, is_on_top: bool
) -> list[Block]:
    def whole(view: View) -> list[Block]:
        return view_blocks(view, operator, view.overloads if has_overloads else [])

    blocks = [] if is_on_top else whole(grid.first)
    blocks += _fold("The combinations of types that run", _combinations(grid.first, operator))
    others: list[Block] = []
    is_versioned = grid.views[0].since != grid.views[-1].since
    for view in grid.views[::-1] if is_versioned else grid.views:
        if view is not grid.first:
            others += whole(view) + _combinations(view, operator)
        elif len(view.overloads) > 1 and is_on_top:
            others += whole(view)
    return blocks + _fold(f"Support by {'version' if is_versioned else 'overload'}", others)


def _combinations(view: View, operator: Operator) -> list[Block]:
    """List type combinations for the devices where one parameter's types depend on another's."""
    rows: list[tuple[Inline, ...]] = []
    labels = argument_names(view, operator)
    for position, coverage in enumerate(view.coverage):
        if len(coverage.axes) < 2:
            continue
        cells = (row.cells[position][0] for row in view.rows)
        is_partial = any(cell.has(Limit.PARTIAL) or depends_on_others(cell) for cell in cells)
        if is_partial:
            for region in (region for region in coverage.boxes() if region.verdict.runs):
                spans: list[Span] = []
                for name, types in zip(coverage.axes, region.box, strict=True):
                    spans += "; " if spans else "", f"{labels.get(name, name)}: "
                    spans += type_spans(types)
                rows.append((coverage.target.device, tuple(spans), mark(region.verdict)))
    return table(("Device", "Combinations", "Runs"), rows, "combinations")


def _failures(view: View) -> list[Block]:
    """What was measured, in the framework's own words."""
    groups: dict[tuple[str, ...], dict[str, None]] = {}
    for coverage in view.coverage:
        for call in coverage.target.measured.calls if coverage.target.measured else ():
            if call.outcome != "ran" and (call.message or describe(call)):
                kinds = [call.types[name] for name in coverage.axes if name in call.types]
                key = call.device, call.outcome, describe(call), call.message
                groups.setdefault(key, {})[" and ".join(kinds)] = None
    rows: list[tuple[Inline, ...]] = [
        (device, type_spans(tuple(types)) if any(types) else "", *rest)
        for (device, *rest), types in groups.items()
    ]
    return table(("Device", "Types", "Outcome", "Only with", "Message"), rows, "failures")


def _fold(title: str, blocks: list[Block]) -> list[Block]:
    return [Details(title, tuple(blocks))] if blocks else []
