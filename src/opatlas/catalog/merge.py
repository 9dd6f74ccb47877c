"""Joining catalogues by `(domain, name)`.

The earlier source wins, and later ones fill its gaps. What is overruled is reported, and a
disagreement about an interface is also kept on the operator, for its page.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, TypeVar

import msgspec

from opatlas.catalog.match_result_names import attached
from opatlas.model import (
    EVIDENCE,
    SOURCE_TREE,
    Catalog,
    Fact,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Schema,
    replace,
    version_key,
)
from opatlas.plumbing.errors import Report

F = TypeVar("F", bound=Fact)
Pairs = set[tuple[str, str]]  # of a domain and a device
_ENCODE = msgspec.msgpack.Encoder().encode
_LISTS = ("inputs", "outputs", "attributes", "type_constraints")
_PROSE = ("doc", "description")
# Differences in these are not disagreements about the operator.
_INCIDENTAL = ("location", "expansions", "doc_base", "doc_syntax", "signature", "borrowed")


def merge(catalogs: Sequence[Catalog], report: Report | None = None) -> Catalog:
    report = report or Report()
    catalogs = attached(catalogs, report)
    catalogs = [_apart_from_trees(catalog, catalogs) for catalog in catalogs]
    inspected = [seen for catalog in catalogs for seen in catalog.inspected]
    operators: dict[tuple[str, str], Operator] = {}
    kernels: dict[tuple[str, str], list[tuple[Implementation, ...]]] = {}
    for catalog in catalogs:
        old_kernels, old_calls = _outdated(catalog, inspected, report)
        for operator in catalog.operators:
            part, domain = operator.implementations, operator.domain
            if old_kernels:
                part = tuple(k for k in part if (domain, k.device) not in old_kernels)
            if old_calls:
                calls = (o for o in operator.observations if (domain, o.device) not in old_calls)
                operator = replace(operator, observations=tuple(calls))
            kernels.setdefault(operator.key, []).append(part)
            earlier = operators.get(operator.key)
            operators[operator.key] = _join(earlier, operator, report) if earlier else operator
    return Catalog(
        operators=tuple(_finished(operators[key], kernels[key]) for key in sorted(operators)),
        inspected=_join_inspected(inspected),
        tiers=_join_tiers(catalog.tiers for catalog in catalogs),
    )


def _apart_from_trees(catalog: Catalog, catalogs: Sequence[Catalog]) -> Catalog:
    """A framework's build knows nothing of the operators that a source tree adds to its domain."""
    trees = [c for c in catalogs if any(seen.build == SOURCE_TREE for seen in c.inspected)]
    if not trees:
        return catalog
    own = {operator.key for operator in catalog.operators}
    extended = {op.domain for tree in trees for op in tree.operators if op.key not in own}

    def limited(seen: Inspection) -> Inspection:
        if seen.only or not seen.devices or extended.isdisjoint(seen.domains):
            return seen
        overloads = (name for operator in catalog.operators for name in operator.overloads)
        return replace(seen, only=tuple(sorted(overloads)))

    return replace(catalog, inspected=tuple(map(limited, catalog.inspected)))


def _newer(seen: Inspection, inspected: list[Inspection]) -> list[Inspection]:
    return [
        other
        for other in inspected
        if other.framework == seen.framework
        and seen.version
        and version_key(other.version) > version_key(seen.version)
        and set(other.domains) & set(seen.domains)
    ]


def _join_inspected(inspected: list[Inspection]) -> tuple[Inspection, ...]:
    """Sources keep their order, since the earlier wins. Measurements follow, in a fixed order."""
    current = _unique(_current(seen, inspected) for seen in inspected)
    machines = (seen for seen in current if seen.evidence == "measured" and seen.measured)
    return (
        *(seen for seen in current if seen.evidence != "measured"),
        *sorted(machines, key=lambda seen: (seen.framework, seen.measured, _ENCODE(seen))),
    )


def _current(seen: Inspection, inspected: list[Inspection]) -> Inspection:
    """An inspection without the devices that a newer release of its framework speaks for."""
    newer = _newer(seen, inspected)
    listed = {device for other in newer for device in other.devices}
    tried = listed.union(*(other.measured for other in newer))
    return replace(
        seen,
        devices=tuple(device for device in seen.devices if device not in listed),
        measured=tuple(device for device in seen.measured if device not in tried),
    )


def _outdated(catalog: Catalog, inspected: list[Inspection], report: Report) -> tuple[Pairs, Pairs]:
    """Where a catalog's kernels, and where its observations, yield to a newer release.

    An old CUDA build also lists CPU kernels, and must not bring back those since removed.
    """
    kernels: Pairs = set()
    calls: Pairs = set()
    notes: list[str] = []
    for seen in catalog.inspected:
        # A refreshed snapshot holds several releases, each for its own devices.
        own = _newer(seen, list(catalog.inspected))
        for newer in _newer(seen, inspected):
            old, release = seen.version, f"{newer.framework} {newer.version}"
            devices = set(newer.devices).difference(*(other.devices for other in own))
            kernels.update(product(set(seen.domains) & set(newer.domains), devices))
            if shared := ", ".join(sorted(devices.intersection(seen.devices))):
                notes += [f"{shared} kernels come from {release}; those of {old} are left out."]
            measured = {*newer.devices, *newer.measured}.intersection(seen.measured)
            measured = measured.difference(*(other.measured for other in own))
            calls.update(product(seen.domains, measured))
            if shared := ", ".join(sorted(measured)):
                notes += [f"What was measured on {shared} with {old} is left out for {release}."]
    for note in dict.fromkeys(notes):
        report.note(note)
    return kernels, calls


def _join(first: Operator, second: Operator, report: Report) -> Operator:
    schemas = {schema.key: schema for schema in first.schemas}
    conflicts = [*first.conflicts, *second.conflicts]
    for schema in second.schemas:
        if (earlier := schemas.setdefault(schema.key, schema)) == schema:
            continue
        if earlier.borrowed != schema.borrowed:
            own, copy = (schema, earlier) if earlier.borrowed else (earlier, schema)
            schemas[schema.key] = _with_prose(own, copy)
            continue
        overruled: list[str] = []
        schemas[schema.key] = _fill(earlier, schema, "", overruled)
        which = f" of version {schema.version}" if schema.version is not None else ""
        which += f" of overload {schema.overload}" if schema.overload else ""
        if interface := [what for what in overruled if what not in _PROSE]:
            conflicts.append(
                f"Another source differs on the schema{which}: {'; '.join(interface)}."
            )
            report.note(f"{first.qualified_name}: {conflicts[-1]} The earlier source is shown.")
        elif overruled:
            report.note(
                f"{first.qualified_name}: another source words the documentation{which} "
                "differently. The earlier source is shown."
            )
    owns_schema = [any(not s.borrowed for s in part.schemas) for part in (first, second)]
    tiers = (second.tier, first.tier) if owns_schema == [False, True] else (first.tier, second.tier)
    return replace(
        first,
        tier=tiers[0] or tiers[1],
        schemas=tuple(schemas.values()),
        examples=_unique((*first.examples, *second.examples)),
        observations=_join_observations(first.observations, second.observations),
        aliases=tuple(dict.fromkeys((*first.aliases, *second.aliases))),
        conflicts=tuple(dict.fromkeys(conflicts)),
    )


def _join_observations(*parts: tuple[Observation, ...]) -> tuple[Observation, ...]:
    """The same in whatever order the parts come."""
    if not all(parts):
        return sum(parts, ())
    unique = {_ENCODE(seen): seen for part in parts for seen in part}
    by_place = ((o.device, o.overload, version_key(o.version), key) for key, o in unique.items())
    return tuple(unique[place[-1]] for place in sorted(by_place))


def _with_prose(own: Schema, copy: Schema) -> Schema:
    """A borrowed schema says nothing about the interface, but may describe or deprecate it."""
    described: dict[str, Any] = {}
    for field in _LISTS:
        texts = {item.name: item.description for item in getattr(copy, field)}
        described[field] = tuple(
            replace(item, description=item.description or texts.get(item.name, ""))
            for item in getattr(own, field)
        )
    for field in ("doc", "deprecated", "deprecation"):
        described[field] = getattr(own, field) or getattr(copy, field)
    return replace(own, **described)


def _fill(first: F, second: F, subject: str, overruled: list[str]) -> F:
    """`first` with its gaps filled from `second`; `overruled` gains what `second` loses."""
    changes: dict[str, Any] = {}
    for field in first.__struct_fields__:
        ours, theirs = getattr(first, field), getattr(second, field)
        if ours == theirs or _is_gap(field, theirs):
            continue
        if _is_gap(field, ours) or (field == "location" and theirs.url and not ours.url):
            changes[field] = theirs
        elif field in _LISTS:
            changes[field] = _fill_list(field, ours, theirs, overruled)
        elif field == "tags":
            changes[field] = tuple(dict.fromkeys((*ours, *theirs)))
        elif field == "facts":
            changes[field] = {
                label: tuple(dict.fromkeys((*ours.get(label, ()), *theirs.get(label, ()))))
                for label in ours | theirs
            }
        elif field in _PROSE:
            overruled.append(field)
        elif field not in _INCIDENTAL:
            value = ", ".join(map(str, theirs)) if isinstance(theirs, tuple) else theirs
            overruled.append(f"it gives {subject}{field.replace('_', ' ')} as {value}")
    if isinstance(second, Schema) and "doc" in changes:
        changes |= {"doc_syntax": second.doc_syntax, "doc_base": second.doc_base}
    return replace(first, **changes)


def _is_gap(field: str, value: object) -> bool:
    if field in ("default", "pure", "minimum", "min_length"):
        return value is None
    return not value


def _fill_list(field: str, ours: tuple[Any, ...], theirs: tuple[Any, ...], lost: list[str]) -> Any:
    names = [item.name for item in theirs]
    our_names = [item.name for item in ours]
    if field in ("inputs", "outputs"):
        pairs = list(zip(ours, theirs, strict=True)) if names == our_names else []
    elif sorted(names) == sorted(our_names):
        pairs = [(item, theirs[names.index(item.name)]) for item in ours]
    else:
        pairs = []
    if not pairs:
        lost.append(f"it gives the {field.replace('_', ' ')} as {', '.join(names)}")
        return ours
    return tuple(_fill(item, other, f"{item.name}'s ", lost) for item, other in pairs)


def _join_kernels(parts: list[tuple[Implementation, ...]]) -> tuple[Implementation, ...]:
    """A kernel that several parts report, perhaps one without its symbol, counts once."""
    kernels: list[Implementation] = []
    earlier: dict[object, dict[str, int]] = {}  # positions in `kernels`, by identity and symbol
    for part in _settled_by_builds(parts):
        added = []
        for kernel in part:
            symbols = earlier.setdefault(kernel.identity, {})
            twins = (kernel.symbol, "") if kernel.symbol else symbols
            if (twin := next((symbol for symbol in twins if symbol in symbols), None)) is None:
                added.append((symbols, len(kernels)))
                kernels.append(kernel)
            else:
                position = symbols.pop(twin)
                pair = sorted((kernels[position], kernel), key=lambda k: EVIDENCE.index(k.evidence))
                kernels[position] = _fill(pair[0], pair[1], "", [])
                symbols[kernels[position].symbol] = position
        for symbols, position in added:  # within one part, each is a kernel of its own
            symbols.setdefault(kernels[position].symbol, position)
    return tuple(kernels)


def _settled_by_builds(parts: list[tuple[Implementation, ...]]) -> list[tuple[Implementation, ...]]:
    """A tree's kernel loses its build condition where a live build has that kernel."""
    if not any(kernel.condition for part in parts for kernel in part):
        return parts
    built = {k.identity for part in parts for k in part if k.evidence == "registered"}

    def settled(kernel: Implementation) -> Implementation:
        plain = replace(kernel, condition="")
        if not (kernel.condition and kernel.evidence == "source" and plain.identity in built):
            return kernel
        built.remove(plain.identity)  # another branch of the same `#if` is another kernel
        return plain

    return [tuple(map(settled, part)) for part in parts]


def _finished(operator: Operator, parts: list[tuple[Implementation, ...]]) -> Operator:
    """With the kernels of all its parts, and everything in order."""
    schemas = sorted(operator.schemas, key=lambda schema: version_key(schema.version))
    kernels = sorted(
        parts[0] if len(parts) == 1 else _join_kernels(parts),
        key=lambda kernel: (
            kernel.device,
            kernel.engine,
            kernel.overload,
            version_key(kernel.versions[0]) if kernel.versions else (),
        ),
    )
    return replace(operator, schemas=tuple(schemas), implementations=tuple(kernels))


def _unique(facts: Iterable[F]) -> tuple[F, ...]:
    return tuple({_ENCODE(fact): fact for fact in facts}.values())


def _join_tiers(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """One order that keeps each list's own: a new label goes before the next known one."""
    joined: list[str] = []
    for labels in lists:
        for position, label in enumerate(labels):
            if label not in joined:
                later = (joined.index(known) for known in labels[position:] if known in joined)
                joined.insert(next(later, len(joined)), label)
    return tuple(joined)
