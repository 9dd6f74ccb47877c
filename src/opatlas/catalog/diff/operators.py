"""What differs between one operator in two catalogues."""

from collections.abc import Iterator

from opatlas.catalog.diff.change import Change, Kind, other_fields
from opatlas.catalog.diff.schemas import compare_schemas
from opatlas.catalog.doc_coverage import location_of
from opatlas.model import EVIDENCE, Implementation, Operator, Schema, replace, version_key

_HANDLED = frozenset(
    {"tier", "schemas", "implementations", "examples", "conflicts", "observations", "aliases"}
)


def compare_operators(
    old: Operator | None, new: Operator | None, first_tiers: tuple[str, str], runs: list[Change]
) -> list[Change]:
    """List an operator's changes. `runs` holds those of its verdicts, which are included.

    `first_tiers` has each side's default tier.
    """
    changes = runs
    if not (operator := new or old):
        return []
    if old and new and old != new:
        unexplained = _registrations(
            old, new, {change.device for change in runs if change.area == "kernel"}
        )
        changes = [*_schemas(old, new), *runs, *unexplained, *_rest(old, new, first_tiers)]
    elif not (old and new) and (operator.schemas or operator.implementations or not runs):
        changes = [_whole(operator, "added" if new else "removed")]
    place = new and location_of(new)
    return [
        replace(
            change, domain=operator.domain, name=operator.name, location=change.location or place
        )
        for change in changes
    ]


def _registrations(old: Operator, new: Operator, explained: set[str]) -> Iterator[Change]:
    """Changes to the kernels of a device on which the same calls run as before."""
    for device in sorted({k.device for k in old.implementations + new.implementations} - explained):
        sides = [[k for k in op.implementations if k.device == device] for op in (old, new)]
        was, now = ({(k.identity, k.symbol, k.types_known, k.traits) for k in of} for of in sides)
        if was != now:
            place = next((kernel.location for kernel in sides[1] if kernel.location), None)
            evidence = max((k.evidence for k in sides[0] + sides[1]), key=EVIDENCE.index)
            yield replace(_reregistered(*sides), device=device, location=place, evidence=evidence)


def _reregistered(old: list[Implementation], new: list[Implementation]) -> Change:
    if not (old and new):
        kind: Kind = "removed" if old else "added"
        return Change(kind, "kernel", f"A kernel was {kind}; the same calls run.")
    symbols = [{kernel.symbol or "none" for kernel in side} for side in (old, new)]
    parameters = [{name for kernel in side for name in kernel.types} for side in (old, new)]
    for what, (before, after) in (("stated type parameters", parameters), ("symbol", symbols)):
        if before != after:
            shown = tuple(tuple(sorted(side)) or ("none",) for side in (before, after))
            return Change("changed", "kernel", f"The {what} changed from {{}} to {{}}.", shown)
    return Change("changed", "kernel", "Registered differently; the same calls run.")


def _whole(operator: Operator, kind: Kind) -> Change:
    devices = tuple(sorted({kernel.device for kernel in operator.implementations} - {""}))
    wording = "New operator" if kind == "added" else "The operator was removed"
    if not devices:
        return Change(kind, "operator", f"{wording}.", breaking=kind == "removed")
    wording += ", with kernels for {}."
    return Change(kind, "operator", wording, (devices,), breaking=kind == "removed")


def _schemas(old: Operator, new: Operator) -> Iterator[Change]:
    before = {schema.key: schema for schema in old.schemas}
    after = {schema.key: schema for schema in new.schemas}
    newest = {schema.overload: schema for schema in old.schemas}
    previous: dict[str, Schema] = {}
    for key, schema in after.items():
        last = newest.get(schema.overload)
        if same := before.pop(key, None):
            changes = compare_schemas(same, schema)
        elif last and last.key in before and last.key not in after and _succeeds(schema, last):
            changes = _replaced(before.pop(last.key), schema)
        else:
            changes = _added(previous.get(schema.overload), schema, last is not None)
        previous[schema.overload] = schema
        yield from (_within(schema, change) for change in changes)
    overloads = {schema.overload for schema in new.schemas}
    for schema in before.values():
        what = _noun(schema, schema.overload in overloads)
        change = Change("removed", "interface", f"The {what} was removed.", breaking=True)
        yield replace(_within(schema, change), location=None)


def _succeeds(schema: Schema, last: Schema) -> bool:
    return schema.version is None or version_key(schema.version) >= version_key(last.version)


def _replaced(old: Schema, new: Schema) -> list[Change]:
    if old.version is None:
        head = Change("changed", "interface", "The schema now has a version.")
    else:  # a model can name an old opset, but not an old library version such as 1.9
        breaking = isinstance(old.version, int) and new.version is not None
        head = Change(
            "changed", "interface", "It replaces version {}.", (str(old.version),), breaking
        )
    return [head, *compare_schemas(old, new)]


def _added(previous: Schema | None, schema: Schema, is_version: bool) -> list[Change]:
    """A new version breaks nothing while the older one stays."""
    details = compare_schemas(previous, schema) if previous else []
    return [
        Change("added", "interface", f"New {_noun(schema, is_version or bool(previous))}."),
        *(replace(c, kind="added", breaking=False) for c in details if c.area == "interface"),
    ]


def _noun(schema: Schema, is_version: bool) -> str:
    return "version" if is_version else "overload" if schema.overload else "schema"


def _within(schema: Schema, change: Change) -> Change:
    versions = () if schema.version is None else (schema.version,)
    return replace(change, overload=schema.overload, versions=versions, location=schema.location)


def _rest(old: Operator, new: Operator, first_tiers: tuple[str, str]) -> Iterator[Change]:
    tiers = old.tier or first_tiers[0], new.tier or first_tiers[1]
    if old.schemas and new.schemas and old.tier != new.tier and tiers[0] != tiers[1]:
        yield Change("changed", "documentation", "The tier changed from {} to {}.", tiers)
    if old.examples != new.examples:
        yield Change("changed", "documentation", "The examples changed.")
    if old.aliases and new.aliases and set(old.aliases) != set(new.aliases):
        names = old.aliases, new.aliases
        yield Change("changed", "operator", "Its names in programs changed from {} to {}.", names)
    for field in other_fields(old, new, _HANDLED):
        yield Change("changed", "operator", "Its {} changed.", (field,))
