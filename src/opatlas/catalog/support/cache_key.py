"""Most operators differ from many others only in names and docs, and so get the same verdicts."""

from msgspec.msgpack import encode

from opatlas.catalog.support.axes import fixed_type
from opatlas.catalog.support.specification import overloads, schema_at
from opatlas.catalog.support.support import Support
from opatlas.model import Operator, Schema, replace


def cache_key(support: Support, operator: Operator) -> bytes | None:
    """Encode all that a verdict reads of an operator; `None` if it has versions or a function body.

    The key leaves out the names of the operator and its arguments, docs, and the symbols and
    locations of kernels, so no verdict may mention them.
    """
    runtimes = support.inspected.runtimes(operator.domain)
    if any(runtime.build.opsets for runtime in runtimes) or _has_versions(operator):
        return None

    measured = set().union(*[call.types for call in operator.observations])

    def of_schema(schema: Schema) -> object:
        axes = support.axes(operator, schema)
        formals = (*schema.inputs, *schema.outputs)
        is_named = not measured <= axes.keys()
        return (
            schema.overload,
            axes or fixed_type(operator, schema),
            [(constraint.name, constraint.types) for constraint in schema.type_constraints],
            sorted({formal.type for formal in schema.inputs if formal.type in axes}),
            [(formal.name, formal.type) for formal in formals if is_named],
            [runtime.rules.refusal(schema) for runtime in runtimes],
        )

    # If a runtime has an older schema, the reason names the operator, so it cannot be shared.
    for schema in filter(None, (schema_at(operator, None, name) for name in overloads(operator))):
        if any(run.rules.own_schema(run.opset, operator, schema) is not schema for run in runtimes):
            return None
    rules = [runtime.rules for runtime in runtimes]
    return encode(
        (
            operator.domain,
            support.inspected.said_of(operator),
            [(each.built_in(*operator.key), each.ordinary_overload(operator)) for each in rules],
            list(map(of_schema, operator.schemas)),
            [replace(k, symbol="", location=None, body=None) for k in operator.implementations],
            operator.observations,
        )
    )


def _has_versions(operator: Operator) -> bool:
    return (
        any(schema.version is not None or schema.expansions for schema in operator.schemas)
        or any(kernel.versions for kernel in operator.implementations)
        or any(call.version is not None for call in operator.observations)
    )
