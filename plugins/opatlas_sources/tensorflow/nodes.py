"""A node's types. Its attributes hold them all, so nothing needs to be inferred."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from opatlas.catalog.support import Use
from opatlas.model import UNKNOWN_TYPE, Attribute, Call, Parameter, Schema
from opatlas_sources.tensorflow import values
from opatlas_sources.tensorflow.convert import DOMAIN

_LONGEST_LIST = 100_000
_PLAIN = ("string", "int", "bool", "float")


class Typed(NamedTuple):
    use: Use
    inputs: list[str] | None  # `None` if the operator is not known
    outputs: dict[str, list[str]] | None  # by the name that a function's nodes call it


class Interface:
    """A schema, by the names that a graph uses."""

    def __init__(self, name: str, schema: Schema) -> None:
        self._call, self._schema = Call(name, DOMAIN), schema
        self._names = graph_names(schema)
        self._type_names = [constraint.name for constraint in schema.type_constraints]
        self.is_deprecated = schema.deprecated
        self.attributes = {self._names.get(a.name, a.name): a for a in schema.attributes}

    def typed(self, given: Mapping[str, Any]) -> Typed:
        """Work out a node's types. Missing attributes take defaults; unknown ones are ignored."""
        problems = (_problem(name, a, given.get(name)) for name, a in self.attributes.items())
        if problem := next(filter(None, problems), ""):
            return Typed(Use(self._call, problem=problem, types=()), None, None)
        text = {
            name: values.shown(given[name]) if name in given else attribute.default or ""
            for name, attribute in self.attributes.items()
            if attribute.type in _PLAIN or name in self._type_names
        }
        types = {name: _listed(text.pop(name, UNKNOWN_TYPE)) for name in self._type_names}
        use = Use(
            self._call,
            attributes=tuple(text.items()),
            engine=values.shown(given["_kernel"]) if "_kernel" in given else "",
            types=tuple((name, kind) for name, of in types.items() for kind in dict.fromkeys(of)),
        )

        def expanded(formal: Parameter) -> list[str]:
            length = text.get(formal.length, "1")
            count = min(int(length), _LONGEST_LIST) if length.isdecimal() else 0
            return types.get(formal.type, [formal.type or UNKNOWN_TYPE]) * count

        inputs = [kind for formal in self._schema.inputs for kind in expanded(formal)]
        outputs = {self._names.get(f.name, f.name): expanded(f) for f in self._schema.outputs}
        return Typed(use, inputs, outputs)


def graph_names(schema: Schema) -> dict[str, str]:
    """Map the Python name of each renamed member to its name in a graph."""
    pairs = (fact.partition(" for ") for fact in schema.facts.get("Names in a graph", ()))
    return {new: old for old, _, new in pairs}


def _problem(name: str, attribute: Attribute, value: Any) -> str:
    if value is None:
        return f"its attribute {name} is missing" if attribute.default is None else ""
    if not values.has_type(value, attribute.type):
        return f"its attribute {name} must be of type {attribute.type}"
    is_chosen = attribute.type == "string" and attribute.allowed
    if is_chosen and (text := values.shown(value)) not in attribute.allowed:
        return f"its attribute {name} must be {' or '.join(attribute.allowed)}, not {text}"
    is_bounded = attribute.type == "int" and attribute.minimum is not None
    if is_bounded and value.i < attribute.minimum:
        return f"its attribute {name} must be at least {attribute.minimum}"
    return ""


def _listed(text: str) -> list[str]:
    """The types in `float32` or `[float32, int64]`."""
    return [kind for kind in text.strip("[]").split(", ") if kind]
