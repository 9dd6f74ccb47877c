"""What may be published of each kind of fact. A field that is not listed here is left empty."""

from typing import Any, TypeVar

from opatlas import model

F = TypeVar("F", bound=model.Fact)

# These fields hold names and docs of the operator itself, or words from a fixed list.
AS_THEY_ARE: dict[type[model.Fact], str] = {
    model.Attribute: "name type default required inferred_from description allowed minimum traits",
    model.Call: "inputs outputs",
    model.Case: "usage",
    model.Comparison: "result only_extreme_inputs",
    model.Condition: "kind",
    model.Example: "code title language builds",
    model.Expansion: "since types until",
    model.Implementation: "device engine symbol overload condition versions types types_known "
    "constraints composite location evidence body hints traits builds",
    model.Inspection: "framework version build devices repository revision model_format evidence "
    "measured hardware library id is_backend computes_in follows",
    model.Location: "path line url",
    model.Observation: "device outcome types overload version stage builds evidence",
    model.Operator: "name domain tier implementations examples aliases",
    model.Opset: "domain newest",
    model.Parameter: "name type description optional default variadic length min_length traits",
    model.Schema: "version overload doc doc_syntax doc_base deprecated deprecation stateful pure "
    "effects location signature inputs outputs attributes type_constraints tags borrowed builds",
    model.TypeConstraint: "name types description limit",
    model.Unread: "devices private digests",
}
_NAMES = {kind: names.split() for kind, names in AS_THEY_ARE.items()}


def published(fact: F, **cleaned: Any) -> F:
    """A copy with the fields that go out as they are, and those that the caller has cleaned."""
    return type(fact)(**{name: getattr(fact, name) for name in _NAMES[type(fact)]}, **cleaned)
