"""Where a support table and the code disagree. A table has no schemas or kernels to compare."""

from collections.abc import Iterator
from itertools import product

from opatlas.catalog.builds import choose
from opatlas.catalog.diff.change import Change, Kind
from opatlas.catalog.match_result_names import named_as
from opatlas.catalog.support import Support
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.summary import Summary, SupportSummaries
from opatlas.catalog.support.verdict import Brief
from opatlas.model import SUPPORT_TABLE, Catalog, Operator, replace, version_key

Claims = dict[tuple[str, str], Brief]  # by overload and data type, each empty if it is not named
_WORDS = {"yes": "it runs", "partly": "only some calls run", "no": "it does not run"}
_REVERSED: dict[Kind, Kind] = {"added": "removed", "removed": "added", "changed": "changed"}


def is_support_table(catalog: Catalog) -> bool:
    return {seen.framework for seen in catalog.inspected} == {SUPPORT_TABLE}


def drift(table: Catalog, code: Catalog, is_table_old: bool) -> Iterator[tuple[Change, bool]]:
    """Each difference, and whether the code's answer is known."""
    support, table = Support(code), choose(named_as(table, code))
    summaries = SupportSummaries(support)
    rows: dict[tuple[str, str], list[Operator]] = {}
    for row in table.operators:
        rows.setdefault(row.key, []).append(row)
    devices = sorted({device for seen in table.inspected for device in seen.measured})
    for key, device in product(sorted(rows.keys() | support.operators.keys()), devices):
        summary = summaries[key] if key in support.operators else None
        for change, is_known in _differences(_claims(rows.get(key, []), device), summary, device):
            kind = change.kind if is_table_old else _REVERSED[change.kind]
            change = replace(change, domain=key[0], name=key[1], device=device, kind=kind)
            yield replace(change, breaking=kind == "removed"), is_known


def _differences(
    claims: Claims, summary: Summary | None, device: str
) -> Iterator[tuple[Change, bool]]:
    """Compare a table's claims with the code's verdicts. "added" means only the code runs it."""
    if not summary:
        if set(claims.values()) - {"no"}:
            yield Change("removed", "operator", "Only the table has this operator."), True
        return
    stage = summary.stage_of(device)
    if not claims and (verdict := summary.overall(device, stage)).runs:
        wording = "It runs, and the table does not say so."
        yield Change("added", "kernel", wording, evidence=verdict.evidence), True
    for (overload, element), claim in claims.items():
        on = summary.on(device, stage, overload or None)
        verdict = (on.by_type.get(element) or on.by_type[OTHER_TYPES]) if element else on.overall
        truth = verdict.brief
        if truth == on.overall.brief == "unknown":
            yield Change("changed", "kernel", ""), False
        # A table may know of limits that the code does not show.
        elif truth not in (claim, "unknown") and (claim, truth) != ("partly", "yes"):
            kind: Kind = "added" if claim == "no" else "removed" if truth == "no" else "changed"
            subject, values = ("In {}, the", ((element,),)) if element else ("The", ())
            wording = f"{subject} table says that {_WORDS[claim]}, but {_WORDS[truth]}."
            change = Change(kind, "kernel", wording, values, overload=overload)
            yield replace(change, evidence=verdict.evidence), True


def _claims(rows: list[Operator], device: str) -> Claims:
    """What the table says of an operator on a device, at the newest version that it names."""
    cells = [seen for row in rows for seen in row.observations if seen.device == device]
    newest = max((version_key(seen.version) for seen in cells), default=())
    claims: Claims = {}
    for seen in cells:
        if version_key(seen.version) == newest:
            key = seen.overload, next(iter(seen.types.values()), "")
            word: Brief = "yes" if seen.outcome == "ran" else "no"
            is_mixed = seen.outcome == "fallback" or claims.get(key, word) != word
            claims[key] = "partly" if is_mixed else word
    return claims
