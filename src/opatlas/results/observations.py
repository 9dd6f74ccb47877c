"""Grouping test results into one observation per operator, device, version, types and outcome."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import get_args

from opatlas.catalog.support.verdict import Result
from opatlas.collect.measuring.attempts import without_machine
from opatlas.model import Observation, Operator, type_order, version_key
from opatlas.results.failure_summary import difference
from opatlas.results.trials import Outcome, Trial

_MOST_MESSAGES = 3
_MESSAGE_LIMIT = 1000  # in characters, since a cell may hold a whole traceback
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


def operators(trials: Iterable[Trial]) -> Iterator[Operator]:
    by_operator: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        by_operator.setdefault((trial.domain, trial.operator), []).append(trial)
    for (domain, name), own in by_operator.items():
        yield Operator(name, domain, observations=tuple(sorted(_observations(own), key=_order)))


def _observations(trials: list[Trial]) -> Iterator[Observation]:
    groups: dict[object, list[Trial]] = {}
    for trial in trials:
        if trial.result != "untested":
            key = (
                trial.device,
                trial.overload,
                trial.version,
                frozenset(trial.types),
                trial.evidence,
            )
            groups.setdefault(key, []).append(trial)
    for group in groups.values():
        first, results = group[0], {trial.result for trial in group}
        for outcome in _OUTCOMES:
            counted = {outcome, "partial"} if outcome in ("ran", "refused") else {outcome}
            if results.isdisjoint(counted):
                continue
            these = [trial for trial in group if trial.result in counted]
            detail = ""
            if "partial" in results:  # a "partial" row does not say how many calls failed
                partial = (trial for trial in these if trial.result == "partial")
                detail = _messages(partial) if outcome == "refused" else ""
            elif len(results) > 1:
                others = [trial.parameters for trial in group if trial.result != outcome]
                detail = difference([trial.parameters for trial in these], others)
            message = _messages(trial for trial in these if trial.result == outcome)
            subject = dict(first.types), first.overload, first.version
            compared = (trial.comparison for trial in these if outcome == "ran")
            worst = max(compared, key=Result.of, default=None)
            said = first.device, outcome, *subject, message, detail
            yield Observation(*said, comparison=worst, evidence=first.evidence)


def _messages(trials: Iterable[Trial]) -> str:
    texts = [trial.message for trial in trials if trial.message]
    if len(texts) > 1:
        texts = [text for text, _ in Counter(texts).most_common(_MOST_MESSAGES)]
    return "; ".join(dict.fromkeys([without_machine(text[:_MESSAGE_LIMIT]) for text in texts]))


def _order(seen: Observation) -> tuple[object, ...]:
    types = [type_order(kind) for kind in seen.types.values()]
    return seen.device, seen.overload, version_key(seen.version), types, list(seen.types)
