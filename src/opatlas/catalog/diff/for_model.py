"""The changes that touch one model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from opatlas.catalog.diff import Change, Diff, in_sections
from opatlas.catalog.diff.change import Kind
from opatlas.catalog.diff.transitions import transitions
from opatlas.catalog.support import Model, Support, Use, schema_at
from opatlas.catalog.support.check_model import WHOLE_MODEL
from opatlas.catalog.support.model_reader import read_model
from opatlas.model import Catalog


def for_model(diff: Diff, path: Path, old: Catalog, new: Catalog) -> Diff:
    sides = Support(old), Support(new)
    model = read_model(path, sides[1])
    uses: dict[tuple[str, str], set[Use]] = {}
    for node in model.nodes:
        uses.setdefault((node.use.call.domain, node.use.call.name), set()).add(node.use)

    def touches(change: Change) -> bool:
        own = uses.get((change.domain, change.name), ())
        return any(_touches(change, use, sides) for use in own)

    gaps = (
        gap._replace(differences=[*filter(touches, gap.differences)]) for gap in diff.uncompared
    )
    changes = [*_loading_changes(model, sides), *filter(touches, diff.changes)]
    return replace(
        diff, changes=in_sections(changes), uncompared=[gap for gap in gaps if gap.differences]
    )


def _touches(change: Change, use: Use, sides: tuple[Support, Support]) -> bool:
    if change.area == "operator":
        return True
    if change.overload != use.overload:
        return False
    operators = filter(None, (side.operators.get((change.domain, change.name)) for side in sides))
    schemas = filter(None, (schema_at(op, use.version, use.overload) for op in operators))
    versions = {use.version, *(schema.version for schema in schemas)}
    if change.area in ("interface", "documentation"):
        return not change.versions or not versions.isdisjoint(change.versions)
    before, after = (side.judge(use, change.device) for side in sides)
    if all(step.breaking != change.breaking for step in transitions(before, after, change.engine)):
        return False
    return not change.versions or not versions.isdisjoint(change.versions) or bool(use.body)


def _loading_changes(model: Model, sides: tuple[Support, Support]) -> Iterator[Change]:
    """A model's format version, or an opset that it imports, may load on one side only."""
    formats = [max([0, *(b.model_format or 0 for b in s.catalog.inspected)]) for s in sides]
    needs = [("Its format version, {},", str(model.format), model.format, formats)]
    for opset in model.opsets:
        ceilings = [_ceiling(side, opset.domain) for side in sides]
        needs.append(("Its opset, {},", f"{opset.domain} {opset.newest}", opset.newest, ceilings))
    for subject, shown, needed, (was, now) in needs:
        if needed and was and now and (needed <= was) != (needed <= now):
            is_lost = needed > now
            wording = f"{subject} {'no longer loads' if is_lost else 'now loads'}."
            kind: Kind = "removed" if is_lost else "added"
            yield Change(kind, "operator", wording, (shown,), is_lost, name=WHOLE_MODEL)


def _ceiling(side: Support, domain: str) -> int:
    inspected = side.inspected
    return max([0, *(inspected.ceiling(domain, device) or 0 for device in inspected.devices)])
