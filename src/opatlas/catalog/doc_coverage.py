"""Which operators and arguments have no documentation."""

from collections.abc import Iterable
from typing import NamedTuple

from opatlas.model import Location, Operator
from opatlas.prose import is_documented


class Gap(NamedTuple):
    operator: Operator
    lacks_description: bool
    arguments: tuple[str, ...]  # those without a description
    location: Location | None


class Share(NamedTuple):
    documented: int
    total: int

    @property
    def percent(self) -> float:
        return 100 * self.documented / self.total if self.total else 100


class Documented(NamedTuple):
    operators: Share
    arguments: Share
    gaps: list[Gap]


def documented(operators: Iterable[Operator]) -> Documented:
    """Count the documentation of the newest schemas. A text on any one overload is enough."""
    gaps = []
    operator_count = argument_count = 0
    for operator in operators:
        arguments = _arguments(operator)
        operator_count += 1
        argument_count += len(arguments)
        missing = tuple(name for name, described in arguments.items() if not described)
        lacks_description = not any(is_documented(schema.doc) for schema in operator.current)
        if missing or lacks_description:
            gaps.append(Gap(operator, lacks_description, missing, location_of(operator)))
    return Documented(
        Share(operator_count - sum(gap.lacks_description for gap in gaps), operator_count),
        Share(argument_count - sum(len(gap.arguments) for gap in gaps), argument_count),
        gaps,
    )


def location_of(operator: Operator) -> Location | None:
    """Find where an operator is declared, or else where it is implemented."""
    places = [schema.location for schema in operator.current]
    places += [kernel.location for kernel in operator.implementations]
    return next(filter(None, places), None)


def _arguments(operator: Operator) -> dict[str, bool]:
    """Say for each argument whether it is described. Skip unnamed and inferred ones."""
    described: dict[str, bool] = {}
    for schema in operator.current:
        texts = [(item.name, item.description) for item in (*schema.inputs, *schema.outputs)]
        texts += [(a.name, a.description) for a in schema.attributes if not a.inferred_from]
        for name, text in texts:
            if name:
                described[name] = described.get(name) or is_documented(text)
    return described
