"""From the record of an operation to its schema."""

import inspect
import re
from collections.abc import Iterator
from typing import NamedTuple

from opatlas.model import Location, Parameter, Schema, TypeConstraint, canonical_types
from opatlas_sources.mlir.attributes import attribute, sentences
from opatlas_sources.mlir.element_types import ElementTypes, common
from opatlas_sources.mlir.records import Record

_ALL_ALIKE = ("SameOperandsAndResultType", "SameOperandsAndResultElementType")
_OPERANDS_ALIKE = ("SameTypeOperands", "SameOperandsElementType")
_EFFECTS = {"Read": "reads", "Write": "writes", "Allocate": "allocates", "Free": "frees"}
_ELEMENTS = re.compile(r" of (?:(?! of ).)*? values")


class Variable(NamedTuple):
    """An operand, a result or an attribute."""

    name: str
    constraint: Record
    remark: str = ""
    effects: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return self.constraint.text("summary").removeprefix("variadic of ")


def schema(op: Record, types: ElementTypes, location: Location | None) -> Schema:
    arguments, results = _variables(op, "arguments"), _variables(op, "results")
    operands = [each for each in arguments if each.constraint.is_a("TypeConstraint")]
    settings = [each for each in arguments if not each.constraint.is_a("TypeConstraint")]
    traits = list(_traits(op))
    values = [*operands, *results]
    parameters, constraints = _typed(values, _alike(values, len(operands), traits), types)
    lists = [trait.children("effects") for trait in traits if trait.is_a("MemoryEffects")]
    effects = [f"it {verb} memory" for listed in lists for verb in _verbs(listed)]
    effects += [f"it {verb} {v.name or 'a value'}" for v in values for verb in v.effects]
    summary, text = " ".join(op.text("summary").split()), inspect.cleandoc(op.text("description"))
    return Schema(
        doc=f"{summary}\n\n{text}".strip(),
        deprecated=op.is_a("Deprecated"),
        deprecation=op.text("odsDeprecated"),
        pure=not effects if lists or effects else None,
        effects=tuple(dict.fromkeys(effects)),
        location=location,
        inputs=tuple(parameters[: len(operands)]),
        outputs=tuple(parameters[len(operands) :]),
        attributes=tuple(attribute(v.name, v.constraint, v.remark) for v in settings),
        type_constraints=tuple(constraints),
        facts={label: tuple(dict.fromkeys(of)) for label, of in _facts(op, traits).items() if of},
    )


def _variables(op: Record, field: str) -> list[Variable]:
    return [
        Variable(name, inner, item.text("summary"), _verbs(item.children("decorators")))
        if (inner := item.child("constraint"))
        else Variable(name, item)
        for name, item in op.named(field)
    ]


def _verbs(effects: list[Record]) -> tuple[str, ...]:
    names = (effect.text("effect").rpartition("::")[2] for effect in effects)
    return tuple(_EFFECTS[name] for name in names if name in _EFFECTS)


def _traits(holder: Record, field: str = "traits") -> Iterator[Record]:
    """Yield the traits, with lists such as `Pure` expanded, and with their base interfaces."""
    for trait in holder.children(field):
        yield from _traits(trait) if trait.is_a("TraitList") else [trait]
        yield from _traits(trait, "baseInterfaces")


def _alike(values: list[Variable], operands: int, traits: list[Record]) -> list[list[int]]:
    """The positions of the values, in groups that traits give one element type."""
    groups = [{position} for position in range(len(values))]
    for trait in traits:
        name, tied = trait.text("trait"), set[int]()
        if name in (*_ALL_ALIKE, *_OPERANDS_ALIKE):
            tied = set(range(len(values) if name in _ALL_ALIKE else operands))
        elif trait.is_a("AllTypesMatch", "AllElementTypesMatch"):
            tied = {at for at, value in enumerate(values) if value.name in trait.fields["values"]}
        joined = set[int]().union(*(group for group in groups if group & tied))
        groups = [group for group in (*groups, joined) if group is joined or not group & tied]
    return sorted(sorted(group) for group in groups if group)


def _typed(
    values: list[Variable], groups: list[list[int]], types: ElementTypes
) -> tuple[list[Parameter], list[TypeConstraint]]:
    """Each group gets a type parameter, unless it has one type and another group has more."""
    limits = [common([types.allowed(values[at].constraint) for at in group]) for group in groups]
    allowed = [canonical_types(limit or ()) for limit in limits]
    choices = sum(len(names) != 1 for names in allowed)
    parameters: dict[int, Parameter] = {}
    constraints: list[TypeConstraint] = []
    for group, names in zip(groups, allowed, strict=True):
        if choices and len(names) == 1:
            kind = names[0]
        else:
            kind = "T" if (choices or len(groups)) == 1 else f"T{len(constraints) + 1}"
            summaries = (values[at].summary for at in group)
            limit = "" if names else next((s for s in summaries if "any type" not in s), "")
            constraints.append(TypeConstraint(kind, names, limit=limit))
        parameters |= {at: _parameter(values[at], kind, bool(names), len(group)) for at in group}
    return [parameters[at] for at in sorted(parameters)], constraints


def _parameter(value: Variable, kind: str, is_listed: bool, alike: int) -> Parameter:
    constraint, summary = value.constraint, value.summary
    if is_listed and len(set(_ELEMENTS.findall(summary))) == 1:  # the type table lists them
        summary = _ELEMENTS.sub("", summary)
    return Parameter(
        value.name,
        kind,
        sentences(value.remark, summary),
        optional=constraint.is_a("Optional"),
        variadic=("uniform" if alike > 1 else "mixed") if constraint.is_a("Variadic") else "",
        min_length=constraint.fields.get("minSize") or None,
    )


def _facts(op: Record, traits: list[Record]) -> dict[str, list[str]]:
    def parts(field: str) -> list[str]:
        return [
            f"{name}{'...' if item.is_a('VariadicRegion', 'VariadicSuccessor') else ''} "
            f"({item.text('summary') or 'any'})"
            for name, item in op.named(field)
        ]

    native = [t for t in traits if t.is_a("NativeTrait", "GenInternalTrait")]
    derived = (name for name in op.fields if (kind := op.child(name)) and kind.is_a("DerivedAttr"))
    syntax = " ".join(op.text("assemblyFormat").split())
    return {
        "Regions": parts("regions"),
        "Successors": parts("successors"),
        "Derived attributes": list(derived),
        "Constraints": [trait.text("summary") for trait in traits if trait.text("summary")],
        "Traits": sorted(_trait_name(t) for t in native if not t.is_a("Interface")),
        "Interfaces": sorted(_trait_name(t) for t in native if t.is_a("Interface")),
        "Assembly format": [syntax] if syntax else [],
    }


def _trait_name(trait: Record) -> str:
    if not trait.fields["!anonymous"]:
        return trait.name
    name = trait.text("cppInterfaceName") or re.sub(r"::(?:Impl|Trait)$", "", trait.text("trait"))
    return name.removeprefix("::mlir::OpTrait::")
