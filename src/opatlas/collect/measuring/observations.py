"""Turning the calls that were made into observations, one for each outcome in the same types."""

from collections.abc import Iterable

from opatlas.collect.measuring.attempts import Attempt, public_words
from opatlas.collect.measuring.differences import cases_by_outcome, unique_to_outcome
from opatlas.collect.measuring.script_library import says_unsupported
from opatlas.model import Comparison, Observation, replace, type_order, version_key


def observations(attempts: list[Attempt], device: str) -> dict[str, tuple[Observation, ...]]:
    """Group the attempts into observations, by operator.

    A failure counts only if the same sample ran in another type or on another device. Otherwise
    the sample itself may be invalid. It also counts if it only adds an attribute's value to a call
    that ran, and the framework says that it does not support that.
    """
    ran = [attempt for attempt in attempts if attempt.outcome in ("ran", "fallback")]
    running = set(map(_place, ran))
    proven = {attempt.call for attempt in ran}
    alike: dict[tuple[object, ...], list[Attempt]] = {}
    first_samples: dict[object, object] = {}
    for a in attempts:
        counts = a.is_valid or a.call in proven or (_refuses_a_value(a) and _place(a) in running)
        if counts and a.outcome != "invalid" and a.device in ("", device):
            if first_samples.setdefault((a.operator, a.overload, a.version), a.sample) == a.sample:
                a = replace(a, sample="")  # most calls use this sample, so its name is not stored
            alike.setdefault(_place(a), []).append(a)
    compared: dict[tuple[object, ...], list[Attempt]] = {}
    for a in (attempt for attempt in attempts if attempt.comparison):
        compared.setdefault(_place(a), []).append(a)
    found: dict[str, list[Observation]] = {}
    for place, group in alike.items():
        comparison = _worst(compared.get(place, []))
        found.setdefault(group[0].operator, []).extend(_by_outcome(group, device, comparison))
    return {operator: tuple(sorted(seen, key=_order)) for operator, seen in found.items()}


def with_failures(
    found: dict[str, tuple[Observation, ...]], attempts: list[Attempt], device: str
) -> dict[str, tuple[Observation, ...]]:
    """Add a record of each overload and version whose calls all failed, to replace an older yes."""
    found = dict(found)
    known = {(name, seen.overload, seen.version) for name, of in found.items() for seen in of}
    for a in attempts:
        if a.outcome in ("refused", "crashed") and (a.operator, a.overload, a.version) not in known:
            known.add((a.operator, a.overload, a.version))
            failed = Observation(
                device, "failed", {}, a.overload, a.version, public_words(a.message)
            )
            found[a.operator] = (*found.get(a.operator, ()), failed)
    return found


def _place(attempt: Attempt) -> tuple[object, ...]:
    return attempt.operator, attempt.overload, attempt.version, *attempt.types.items()


def _refuses_a_value(attempt: Attempt) -> bool:
    sets_a_value = any(condition.kind == "equals" for condition in attempt.conditions)
    return sets_a_value and attempt.outcome == "refused" and says_unsupported(attempt.message)


def _by_outcome(
    group: list[Attempt], device: str, comparison: Comparison | None
) -> Iterable[Observation]:
    cases = cases_by_outcome(group)
    details = unique_to_outcome([(attempt.outcome, attempt.detail) for attempt in group])
    for outcome in ("ran", "fallback", "refused", "crashed"):
        if same := [attempt for attempt in group if attempt.outcome == outcome]:
            shown = same[0]
            yield Observation(
                device,
                outcome,
                shown.types,
                shown.overload,
                shown.version,
                message=public_words(shown.message),
                detail="; ".join(details.get(outcome, ())),
                calls=tuple(sorted({name for attempt in same for name in attempt.calls})),
                cases=cases.get(outcome, ()),
                sample=str(shown.sample),
                stage=shown.stage,
                comparison=comparison if outcome == "ran" else None,
            )


def _worst(attempts: list[Attempt]) -> Comparison | None:
    """The worst comparison, with what sets the calls that compared so apart from the others."""
    compared = [(attempt, attempt.comparison) for attempt in attempts if attempt.comparison]
    worst = max((comparison for _, comparison in compared), key=_severity, default=None)
    if not worst or worst.result == "agrees":
        return worst
    as_outcomes = [
        replace(a, outcome="refused" if _severity(of) == _severity(worst) else "ran", defaults=())
        for a, of in compared
    ]
    return replace(worst, cases=cases_by_outcome(as_outcomes).get("refused", ()))


def _severity(comparison: Comparison) -> tuple[bool, bool]:
    return comparison.result == "differs", not comparison.only_extreme_inputs


def _order(seen: Observation) -> tuple[object, ...]:
    types = [(type_order(kind), name) for name, kind in seen.types.items()]
    return seen.overload, version_key(seen.version), types, seen.outcome
