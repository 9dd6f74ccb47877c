"""Putting the cases of an observation into words for a reader."""

from collections.abc import Iterable

from opatlas.model.facts import Case, Condition, Observation

PHRASES = {
    "equals": "{names}={value}",
    "above": "{names}>{value}",
    "given": "with {names}",
    "omitted": "without {names}",
    "integer": "an integer {names}",
    "floating": "a floating-point {names}",
    "rank": "{value}-D {names}",
    "constant": "constant {names}",
    "computed": "computed {names}",
    "named": "an input named {names}",
    "scalar": "a scalar",
    "empty": "an empty tensor",
    "single": "a single input",
    "alone": "alone",
    "surrounded": "in a larger model",
    "other": "{value}",
}


def describe(observation: Observation) -> str:
    """What sets an observation apart from others in the same types. Empty if nothing does."""
    return observation.detail or describe_cases(observation.cases)


def describe_cases(cases: Iterable[Case]) -> str:
    texts = []
    for case in cases:
        text = ", ".join(map(_describe_condition, case.conditions))
        texts.append(f"{text} ({case.usage})" if case.usage else text)
    return "; ".join(texts)


def _describe_condition(condition: Condition) -> str:
    conjunction = " or " if condition.kind in ("given", "omitted") else " and "
    names = conjunction.join(condition.names)
    return PHRASES.get(condition.kind, "{value}").format(names=names, value=condition.value)
