"""What differs between one operator in two catalogues."""

from collections.abc import Iterator

from opatlas.catalog.diff.change import Change, Kind, other_fields
from opatlas.catalog.diff.kernels import compare_kernels
from opatlas.catalog.diff.measurements import compare_measurements
from opatlas.catalog.diff.schemas import compare_schemas
from opatlas.catalog.doc_coverage import location_of
from opatlas.model import Operator, Schema, replace, version_key

_HANDLED = frozenset(
    {"tier", "schemas", "implementations", "examples", "conflicts", "observations", "aliases"}
)


def compare_operators(
    old: Operator | None, new: Operator | None, first_tiers: tuple[str, str]
) -> list[Change]:
    """`first_tiers` are what an empty tier stands for on each side."""
    if old == new or not (operator := new or old):
        return []
    if old and new:
        changes = [*_schemas(old, new), *compare_kernels(old, new), *_rest(old, new, first_tiers)]
        if old.observations != new.observations:
            changes += compare_measurements(old, new)
    elif operator.observations and not (operator.schemas or operator.implementations):
        changes = list(compare_measurements(old, new))  # a table of results lists what was tried
    else:
        changes = [_whole(operator, "added" if new else "removed")]
    place = new and location_of(new)
    return [
        replace(
            change, domain=operator.domain, name=operator.name, location=change.location or place
        )
        for change in changes
    ]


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
    else:  # a graph may ask for an old opset, but nothing asks for an old release
        breaking = isinstance(old.version, int) and new.version is not None
        head = Change(
            "changed", "interface", "It replaces version {}.", (str(old.version),), breaking
        )
    return [head, *compare_schemas(old, new)]


def _added(previous: Schema | None, schema: Schema, is_version: bool) -> list[Change]:
    """While the older version stays, nothing that a new one does differently breaks anything."""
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
