"""Finding what sets apart the calls in the same types that had different outcomes."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

from opatlas.collect.measuring.attempts import Attempt
from opatlas.model import Case, Condition

M = TypeVar("M")
_OF_AN_ARGUMENT = ("equals", "above", "given", "omitted")


def cases_by_outcome(attempts: Sequence[Attempt]) -> dict[str, tuple[Case, ...]]:
    """For each outcome, the cases that had this outcome and no other."""
    if len({attempt.outcome for attempt in attempts}) < 2:
        return {}
    needless = _needless_subjects(attempts)
    return unique_to_outcome([(a.outcome, _case(a, needless)) for a in attempts])


def unique_to_outcome(marks: Sequence[tuple[str, M | None]]) -> dict[str, tuple[M, ...]]:
    """Given each call's outcome and description, find the descriptions that have one outcome."""
    found: dict[str, tuple[M, ...]] = {}
    for outcome in {outcome for outcome, _ in marks}:
        own = [mark for of, mark in marks if of == outcome]
        others = [mark for of, mark in marks if of != outcome]
        # If a plain call failed too, the special properties of the others are not the cause.
        if others and (outcome == "ran" or all(own)):
            found[outcome] = tuple(m for m in dict.fromkeys(own) if m and m not in others)
    return found


def _case(attempt: Attempt, needless: set[object]) -> Case | None:
    conditions = tuple(each for each in attempt.conditions if _subject(each) not in needless)
    if not conditions:
        return None
    if attempt.unusual:
        return Case(conditions, "unusual")
    return Case(conditions, "default" if set(conditions) <= set(attempt.defaults) else "")


def _subject(condition: Condition) -> object:
    """Conditions with the same subject are alternatives, such as two values of one argument."""
    return condition.names if condition.kind in _OF_AN_ARGUMENT else condition.kind


def _needless_subjects(attempts: Sequence[Attempt]) -> set[object]:
    """The arguments and properties that do not affect the outcome, and so need no mention.

    If one or two decide the outcome, these are all others. Otherwise they are only those that are
    the same in every call.
    """
    if not all(attempt.fully_described for attempt in attempts):
        return set()
    calls = [{_subject(each): each for each in attempt.conditions} for attempt in attempts]
    subjects = dict.fromkeys(subject for call in calls for subject in call)
    varying = [name for name in subjects if len({call.get(name) for call in calls}) > 1]
    for chosen in (*combinations(varying, 1), *combinations(varying, 2)):
        pairs = zip(calls, attempts, strict=True)
        outcomes = {(tuple(map(call.get, chosen)), attempt.outcome) for call, attempt in pairs}
        if len(outcomes) == len(dict(outcomes)):
            return subjects.keys() - chosen
    return subjects.keys() - varying
