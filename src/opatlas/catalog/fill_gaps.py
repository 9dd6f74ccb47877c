"""Joining what several sources say of one schema or kernel.

The earlier source wins, and later ones fill its gaps. What is overruled is reported, and a
disagreement about an interface is also kept on the operator, for its page.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from opatlas.model import EVIDENCE, Fact, Implementation, Schema, replace, version_key
from opatlas.plumbing.errors import Report

F = TypeVar("F", bound=Fact)
_LISTS = ("inputs", "outputs", "attributes", "type_constraints")
_PROSE = ("doc", "description")
# Differences in these are not disagreements about the operator.
_INCIDENTAL = (
    "location",
    "expansions",
    "definition",
    "doc_base",
    "doc_syntax",
    "signature",
    "borrowed",
)


def schema_order(schema: Schema) -> tuple[int, ...]:
    return version_key(schema.version)


def kernel_order(kernel: Implementation) -> tuple[object, ...]:
    first = version_key(kernel.versions[0]) if kernel.versions else ()
    return kernel.device, kernel.engine, kernel.overload, first


def join_schemas(
    name: str, schemas: Iterable[Schema], report: Report
) -> tuple[list[Schema], list[str]]:
    """One schema for each version and overload, and a sentence for each disagreement."""
    joined: dict[object, Schema] = {}
    conflicts = []
    schemas = list(schemas)
    for schema in [schema for schema in schemas if not schema.is_placeholder] or schemas:
        if (earlier := joined.setdefault(schema.key, schema)) is schema:
            continue
        if earlier.borrowed != schema.borrowed:
            own, copy = (schema, earlier) if earlier.borrowed else (earlier, schema)
            joined[schema.key] = _with_prose(own, copy)
            continue
        overruled: list[str] = []
        joined[schema.key] = _fill(earlier, schema, "", overruled)
        which = f" of version {schema.version}" if schema.version is not None else ""
        which += f" of overload {schema.overload}" if schema.overload else ""
        if interface := [what for what in overruled if what not in _PROSE]:
            conflicts.append(
                f"Another source differs on the schema{which}: {'; '.join(interface)}."
            )
            report.note(f"{name}: {conflicts[-1]} The earlier source is shown.")
        elif overruled:
            report.note(
                f"{name}: another source words the documentation{which} "
                "differently. The earlier source is shown."
            )
    return list(joined.values()), conflicts


def _with_prose(own: Schema, copy: Schema) -> Schema:
    """Take missing docs and deprecation from a runtime's copy of a schema, and nothing else."""
    changes: dict[str, Any] = {"builds": tuple(dict.fromkeys(own.builds + copy.builds))}
    for field in _LISTS:
        if texts := {i.name: i.description for i in getattr(copy, field) if i.description}:
            changes[field] = tuple(
                replace(item, description=item.description or texts.get(item.name, ""))
                for item in getattr(own, field)
            )
    for field in ("doc", "deprecated", "deprecation"):
        changes[field] = getattr(own, field) or getattr(copy, field)
    return replace(own, **changes)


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
        elif field in ("tags", "builds"):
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


def join_kernels(parts: Sequence[Sequence[Implementation]]) -> Sequence[Implementation]:
    """A kernel that several parts report, perhaps one without its symbol, counts once."""
    if len(parts) == 1:
        return parts[0]
    kernels: list[Implementation] = []
    earlier: dict[object, dict[str, int]] = {}  # positions in `kernels`, by identity and symbol
    for part in _without_met_conditions(parts):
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
        for symbols, position in added:  # two kernels of one part are never joined
            symbols.setdefault(kernels[position].symbol, position)
    return kernels


def _without_met_conditions(
    parts: Sequence[Sequence[Implementation]],
) -> Sequence[Sequence[Implementation]]:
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
