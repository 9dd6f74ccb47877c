"""Renaming test results and schema-less kernels as other sources name them, so that they merge."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from opatlas.catalog.names import Match, Names
from opatlas.catalog.support.axes import parameters_by_name
from opatlas.catalog.support.runtime import runtime_rules
from opatlas.catalog.support.spelling import device_name
from opatlas.model import (
    SOURCE_TREE,
    UNNAMED_DEVICE,
    Catalog,
    Inspection,
    Observation,
    Operator,
    Version,
    release_key,
    replace,
    version_key,
)
from opatlas.plumbing.errors import Report, some

_MOST_LISTED = 8
Types = dict[str, str]


def attached(catalogs: Sequence[Catalog], report: Report) -> list[Catalog]:
    if len(catalogs) > 1 and any(map(_is_tree, catalogs)):
        operators = (operator for catalog in catalogs for operator in catalog.operators)
        names = {(op.domain, alias): op.name for op in operators for alias in op.aliases}
        catalogs = [_by_newer_names(of, names) if _is_tree(of) else of for of in catalogs]
    others = [catalog for catalog in catalogs if not _is_table(catalog)]
    if len(others) == len(catalogs):
        return others
    known = _Known(others, report)
    return [known.renamed(catalog) if _is_table(catalog) else catalog for catalog in catalogs]


def named_as(table: Catalog, other: Catalog) -> Catalog:
    """A table in another source's names. If it names no device, it means that source's only one."""
    known = _Known([other], Report())
    if len(known.devices) == 1:
        known.spellings[UNNAMED_DEVICE] = known.devices[0]
    return known.renamed(table)


def _by_newer_names(tree: Catalog, names: dict[tuple[str, str], str]) -> Catalog:
    """Rename a tree's schema-less kernels that are registered under another operator's alias."""
    moved = names.keys() - {operator.key for operator in tree.operators if operator.schemas}
    renamed = (replace(op, name=names[op.key]) if op.key in moved else op for op in tree.operators)
    return replace(tree, operators=tuple(renamed))


def _is_tree(catalog: Catalog) -> bool:
    return any(build.build == SOURCE_TREE for build in catalog.inspected)


def _is_table(catalog: Catalog) -> bool:
    is_measured = any(seen.measured for seen in catalog.inspected)
    return is_measured and not any(op.schemas or op.implementations for op in catalog.operators)


class _Known:
    """The operators and devices of the sources that are not tables."""

    def __init__(self, catalogs: list[Catalog], report: Report) -> None:
        self._report = report
        self._parts: dict[tuple[str, str], list[Operator]] = {}
        self._ranks: dict[tuple[str, str], tuple[bool, int]] = {}
        devices: set[str] = set()
        for catalog in catalogs:
            devices.update(*(seen.known_devices for seen in catalog.inspected))
            ranks = {label: rank for rank, label in enumerate(catalog.tiers)}
            for operator in catalog.operators:
                self._parts.setdefault(operator.key, []).append(operator)
                rank = not operator.schemas, ranks.get(operator.tier, 0)
                self._ranks[operator.key] = min(rank, self._ranks.get(operator.key, rank))
                devices.update(kernel.device for kernel in operator.implementations)
        self._names = Names(part for parts in self._parts.values() for part in parts)
        self.devices = sorted(devices - {""})
        rules = [runtime_rules(seen.framework) for of in catalogs for seen in of.inspected]
        self._aliases = {word: name for of in rules for word, name in of.device_aliases.items()}
        self.spellings: dict[str, str] = {}

    def renamed(self, table: Catalog) -> Catalog:
        operators = [self._operator(operator) for operator in table.operators]
        strangers = sorted({op.name for op in operators if op.key not in self._parts})
        if strangers and self._parts:
            self._report.note(
                f"Only the test results know {some(strangers, _MOST_LISTED)}. "
                "If they are operators of another source, correct their names."
            )
        domains = tuple(sorted({operator.domain for operator in operators}))
        inspected = (
            replace(
                seen, domains=domains, measured=tuple(sorted({*map(self._device, seen.measured)}))
            )
            for seen in table.inspected
        )
        table = replace(table, operators=tuple(operators), inspected=tuple(inspected))
        has_opsets = {key for key, of in self._parts.items() if any(map(_has_opsets, of))}
        return _with_releases(table, has_opsets)

    def _operator(self, operator: Operator) -> Operator:
        match = self._match(operator)
        renamer = cache(partial(_by_type_parameter, self._parts.get(match.key, [])))
        observations: list[Observation] = []
        for seen in operator.observations:
            overload = seen.overload or match.overload or ""
            seen = replace(
                seen,
                device=self._device(seen.device),
                overload="" if overload == "default" else overload,
                version=match.version if seen.version is None else seen.version,
            )
            observations.append(
                replace(seen, types=renamer(seen.overload, seen.version)(seen.types))
            )
        domain, name = match.key
        return replace(operator, name=name, domain=domain, observations=tuple(observations))

    def _match(self, operator: Operator) -> Match:
        """If several domains have the name, choose the operator that ranks highest."""
        matches = self._names.find(operator.qualified_name)
        best = min((self._ranks[match.key] for match in matches), default=None)
        matches = [match for match in matches if self._ranks[match.key] == best]
        if len({domain for (domain, _), *_ in matches}) == 1:
            return matches[0]
        if matches:
            choices = ", ".join(sorted({":".join(match.key) for match in matches}))
            self._report.warn(
                f"The name `{operator.name}` in the test results is ambiguous, so its rows are "
                f"kept apart. Write one of {choices}."
            )
        return Match(operator.key)

    def _device(self, word: str) -> str:
        if word not in self.spellings:
            self.spellings[word] = device_name(word, self.devices, self._aliases)
            self.devices.append(self.spellings[word])
        return self.spellings[word]


def _has_opsets(operator: Operator) -> bool:
    return any(isinstance(schema.version, int) for schema in operator.schemas)


def _with_releases(table: Catalog, has_opsets: set[tuple[str, str]]) -> Catalog:
    """For an operator with opsets, a version such as 2.10 is a release of the device's software.

    Each such release becomes a build. A row holds in later ones until its operator has another.
    """
    releases: dict[tuple[str, str], Inspection] = {}
    for call in (c for op in table.operators if op.key in has_opsets for c in op.observations):
        if isinstance(release := call.version, str) and (call.device, release) not in releases:
            base, name = table.inspected[0], f"{call.device}-{release}"
            own = {"version": release, "library": call.device, "measured": (call.device,)}
            releases[call.device, release] = replace(base, **own, id=f"{base.id}-{name}")
    newest_first = sorted(releases.values(), key=lambda b: release_key(b.version), reverse=True)

    def dated(call: Observation, others: tuple[Observation, ...]) -> Observation:
        if not isinstance(call.version, str):
            return call
        tried = {
            c.version for c in others if (c.device, c.overload) == (call.device, call.overload)
        }
        ids: list[str] = []
        for build in (build for build in newest_first if build.library == call.device):
            ids.append(build.id)
            if build.version == call.version:
                break
            if build.version in tried:
                ids.clear()
        return replace(call, version=None, builds=tuple(ids))

    operators = (
        replace(op, observations=tuple(dated(call, op.observations) for call in op.observations))
        if op.key in has_opsets
        else op
        for op in table.operators
    )
    return Catalog(tuple(operators), (*table.inspected, *newest_first), table.tiers)


def _by_type_parameter(
    parts: list[Operator], overload: str, version: Version | None
) -> Callable[[Types], Types]:
    """A table may name an argument, `X=float16`, where the schema has a type parameter for it."""
    schemas = [s for part in parts for s in part.schemas if s.overload == overload]
    if version is not None:
        schemas = [s for s in schemas if version_key(s.version) <= version_key(version)]
    if not schemas:
        return lambda given: given
    schema = max(schemas, key=lambda schema: version_key(schema.version))
    axes = {constraint.name: constraint.types for constraint in schema.type_constraints}
    formals = (*schema.inputs, *schema.outputs)
    names = {formal.name: formal.name for formal in formals} | parameters_by_name(schema, axes)
    del names[""]  # a type that names no argument is not renamed
    folded = {name.casefold(): parameter for name, parameter in names.items()}
    for word, side in (("input", schema.inputs), ("output", schema.outputs)):
        if side and side[0].name:
            folded.setdefault(word, names[side[0].name])
    positions = {name: place for place, name in enumerate(dict.fromkeys(("", *names.values())))}

    def renamed(given: Types) -> Types:
        if given.keys() <= {""}:
            return given
        types: Types = {}
        for name, kind in given.items():
            parameter = names.get(name) or folded.get(name.casefold(), name)
            types[parameter if types.get(parameter, kind) == kind else name] = kind
        return dict(sorted(types.items(), key=lambda pair: positions.get(pair[0], len(positions))))

    return renamed
