"""The types that an operator can be asked about, by parameter."""

from collections.abc import Collection, Mapping, Sequence

from opatlas.catalog.support.specification import is_concrete
from opatlas.model import Observation, Operator, Schema, type_order

OTHER_TYPES = "other types"
"""For a parameter that allows any type: all the types that no kernel and no observation names."""

Axes = dict[str, tuple[str, ...]]  # the possible types of each type parameter
Types = Mapping[str, str]  # one call's type for each type parameter


def type_axes(operator: Operator, schema: Schema | None) -> Axes:
    """The type parameters and their types, in the order of the arguments.

    Without type parameters, they are the arguments that measurements or hints tell apart.
    """
    if not schema:
        return {}
    formals = (*schema.inputs, *schema.outputs)
    axes = {constraint.name: constraint.types for constraint in schema.type_constraints}
    fixed = {formal.name for formal in formals if formal.type} - set(axes)
    named: dict[str, set[str]] = {name: set() for name, types in axes.items() if not types}
    # A kernel or call that names no overload is for all of them, unless one overload has no name.
    is_shared = all(other.overload for other in operator.schemas)
    overloads = (schema.overload, "") if is_shared else (schema.overload,)
    kernels = [k for k in operator.implementations if k.overload in overloads]
    for kernel in kernels:
        if named or not kernel.versions or not axes:
            for name, types in kernel.types.items():
                if not axes.get(name) and name not in fixed:
                    named.setdefault(name, set()).update(types)
    observations = operator.observations if named or not axes else ()
    calls = [seen for seen in observations if seen.overload in overloads]
    if not (axes or named or fixed_type(operator, schema)):
        hinted = {name for kernel in kernels for name in kernel.hints}
        arguments = [formal.name for formal in formals if formal.name in hinted]
        named = {name: set() for name in _independent(calls) or [*arguments, *sorted(hinted)]}
    order = [*(formal.type for formal in formals if formal.type in axes), *axes, *named]
    for name, found in named.items():
        keys = (name, "") if name == order[0] else (name,)
        found.update(seen.types[key] for seen in calls for key in keys if key in seen.types)
        found.update(*(kernel.hints.get(name, ()) for kernel in kernels))
        axes[name] = (*sorted(found, key=type_order), OTHER_TYPES)
    return {name: axes[name] for name in order}


def data_parameter(axes: Mapping[str, Sequence[str]]) -> str:
    """The parameter that a type without a name is for: the first that allows several types.

    A parameter for a shape or for indices is skipped if one for data follows it.
    """
    several = [name for name, types in axes.items() if len(types) > 1 or OTHER_TYPES in types]
    if several and _is_for_indices(axes[several[0]]):
        data = (name for name in several if {"float32", OTHER_TYPES}.intersection(axes[name]))
        return next(data, several[0])
    return next(iter(several or axes), "T")


def parameters_by_name(schema: Schema, axes: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The type parameter that each name means: its own, an argument's, or "" for the data type."""
    formals = (*schema.outputs, *schema.inputs)
    names = {formal.name: formal.type for formal in formals if formal.type in axes}
    return names | {name: name for name in axes} | {"": data_parameter(axes)}


def containers(types: Collection[str]) -> dict[str, str]:
    """If all types are containers, map each element type to its simplest, such as `seq(int8)`."""
    if not all(kind.endswith(")") for kind in types if kind != OTHER_TYPES):
        return {}
    nested = sorted((kind for kind in types if "(" in kind and "," not in kind), key=len)
    return {kind.rstrip(")").rpartition("(")[2]: kind for kind in reversed(nested)}


def _is_for_indices(types: Sequence[str]) -> bool:
    return "int64" in types and all(kind.startswith(("int", "uint")) for kind in types)


def fixed_type(operator: Operator, schema: Schema) -> str:
    """The one element type that a schema without type parameters takes; empty if not known."""
    kind = next((formal.type for formal in (*schema.inputs, *schema.outputs) if formal.type), "")
    is_typed = any(kernel.types_known for kernel in operator.implementations)
    return kind if is_typed or (schema.version is not None and is_concrete(kind)) else ""


def _independent(calls: list[Observation]) -> list[str]:
    """Choose the arguments whose types vary independently of each other in the measured calls."""
    seen: dict[str, set[str]] = {}
    for call in calls:
        for name, kind in call.types.items():
            seen.setdefault(name, set()).add(kind)
    if len(seen) > 1:
        seen.pop("", None)  # a type that names no argument belongs to the first argument
    varied = [name for name, types in seen.items() if len(types) > 1]
    chosen = varied[:1] or [*seen][:1]
    for name in varied[1:]:
        given = (call.types for call in calls if name in call.types)
        pairs = {(tuple(map(types.get, chosen)), types[name]) for types in given}
        if len(pairs) > len(dict(pairs)):
            chosen.append(name)
    return chosen
