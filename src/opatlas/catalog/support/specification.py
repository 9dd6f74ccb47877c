"""What the specification says: which schema is in force, and which types it allows."""

from collections.abc import Iterator, Mapping, Sequence

from opatlas.model import (
    ELEMENT_TYPES,
    UNKNOWN_TYPE,
    Call,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
    Version,
    replace,
    version_key,
)


class Forbidden(Exception):
    """The specification does not allow this use of an operator."""


def overloads(operator: Operator) -> list[str]:
    described = [schema.overload for schema in operator.schemas]
    registered = [kernel.overload for kernel in operator.implementations if kernel.overload]
    measured = [call.overload for call in operator.observations if call.overload or not described]
    return list(dict.fromkeys(described + registered + measured)) or [""]


def schema_at(operator: Operator, version: Version | None, overload: str = "") -> Schema | None:
    """The schema in force at a version; `None` before the first. Blank if the overload has none."""
    schemas = [schema for schema in operator.schemas if schema.overload == overload]
    if not schemas:
        return Schema(overload=overload)
    if version is not None:
        key = version_key(version)
        schemas = [schema for schema in schemas if version_key(schema.version) <= key]
    return schemas[-1] if schemas else None


def completed(operator: Operator, schema: Schema) -> Schema:
    """If a schema declares no type parameters, add those that its kernels name."""
    if schema.type_constraints:
        return schema
    names = dict.fromkeys(name for kernel in operator.implementations for name in kernel.types)
    formals = (*schema.inputs, *schema.outputs)
    fixed = {formal.name for formal in formals if is_concrete(formal.type)}
    constraints = tuple(TypeConstraint(name) for name in names if name not in fixed)
    return replace(schema, type_constraints=constraints)


def is_concrete(kind: str) -> bool:
    """Whether a type names its element type, as `float32` does and `Tensor` does not."""
    return kind in ELEMENT_TYPES or kind.endswith(")")


def defaults(schema: Schema) -> dict[str, str]:
    return {item.name: item.default for item in schema.attributes if item.default is not None}


def is_same_value(one: str, other: str) -> bool:
    """Whether two texts are one attribute value: 1 is 1.0 and True, and [1,2] is [1, 2]."""
    return _plain_value(one) == _plain_value(other)


def _plain_value(text: str) -> object:
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text.replace(" ", "")


def check_types(schema: Schema, types: Mapping[str, str]) -> None:
    for constraint in schema.type_constraints:
        kind = types.get(constraint.name, UNKNOWN_TYPE)
        if constraint.types and kind != UNKNOWN_TYPE and kind not in constraint.types:
            which = "the schema" if schema.version is None else f"version {schema.version}"
            raise Forbidden(f"{which} does not allow {constraint.name}={kind}")


def bind(schema: Schema, call: Call) -> dict[str, str]:
    """The type of each type parameter that a call uses."""
    parameters = {constraint.name for constraint in schema.type_constraints}
    types: dict[str, str] = {}
    for formal, kind in (
        *_arguments(schema.inputs, call.inputs, "input"),
        *_arguments(schema.outputs, call.outputs, "output"),
    ):
        if formal.type not in parameters:
            if kind == UNKNOWN_TYPE and is_concrete(formal.type):
                types[formal.name] = kind
            elif kind != formal.type and is_concrete(formal.type):
                raise Forbidden(f"{formal.name} must be {formal.type}, not {kind}")
        elif types.get(formal.type, UNKNOWN_TYPE) == UNKNOWN_TYPE:
            types[formal.type] = kind
        elif formal.variadic == "mixed":
            check_types(schema, {formal.type: kind})
        elif kind not in (types[formal.type], UNKNOWN_TYPE):
            raise Forbidden(f"{formal.type} cannot be both {types[formal.type]} and {kind}")
    # If the schema ties a parameter to no argument, its type is known only when all types agree.
    if unused := parameters.difference(formal.type for formal in (*schema.inputs, *schema.outputs)):
        first, *others = set(filter(None, (*call.inputs, *call.outputs))) or [UNKNOWN_TYPE]
        free = (c.name for c in schema.type_constraints if c.name in unused and not c.types)
        types |= dict.fromkeys(free, UNKNOWN_TYPE if others else first)
    return types


def output_types(schema: Schema, inputs: Sequence[str], count: int) -> list[str]:
    """What a schema alone says about the types of its first `count` outputs."""
    allowed = {constraint.name: constraint.types for constraint in schema.type_constraints}
    known = {name: types[0] for name, types in allowed.items() if len(types) == 1}
    for formal, kind in zip(_formals(schema.inputs, len(inputs)), inputs, strict=False):
        if kind not in ("", UNKNOWN_TYPE) and formal.variadic != "mixed" and formal.type in allowed:
            known.setdefault(formal.type, kind)
    types = [
        formal.type if is_concrete(formal.type) else known.get(formal.type, UNKNOWN_TYPE)
        for formal in _formals(schema.outputs, count)
    ]
    return types + [UNKNOWN_TYPE] * (count - len(types))


def _formals(formals: tuple[Parameter, ...], count: int) -> tuple[Parameter, ...]:
    """The parameter of each of `count` arguments, as far as there is one."""
    repeated = formals[-1:] if formals and formals[-1].variadic else ()
    return (formals + repeated * count)[:count]


def _arguments(
    formals: tuple[Parameter, ...], types: tuple[str, ...], side: str
) -> Iterator[tuple[Parameter, str]]:
    matched = _formals(formals, len(types))
    if formals and any(types[len(matched) :]):  # a schema with none may just be incomplete
        raise Forbidden(f"it has {len(types)} {side}s, and takes at most {len(formals)}")
    for position, formal in enumerate(formals):
        is_needed = formal.min_length if formal.variadic else not formal.optional
        if is_needed and not any(types[position : None if formal.variadic else position + 1]):
            raise Forbidden(f"its {side} {formal.name} is missing")
    return ((formal, kind) for formal, kind in zip(matched, types, strict=False) if kind)
