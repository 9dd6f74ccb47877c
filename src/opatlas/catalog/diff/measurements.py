"""Calls that were made on both sides, and went differently."""

from collections.abc import Iterator

from opatlas.catalog.diff.change import Change, Combination, Kind, spelled
from opatlas.catalog.diff.combinations import joined
from opatlas.model import Observation, Operator, Version, type_order, version_key
from opatlas.model.cases import describe

Place = tuple[str, str, Version | None]  # device, overload and version
Calls = dict[tuple[Place, frozenset[tuple[str, str]]], list[Observation]]

_RUNS = {"ran", "fallback"}
_NOW = {
    "ran": "now runs",
    "fallback": "now runs on another device",
    "refused": "is now refused",
    "crashed": "now crashes",
}
_BEFORE = {
    "ran": "ran",
    "fallback": "ran on another device",
    "refused": "was refused",
    "crashed": "crashed",
}


def compare_measurements(old: Operator | None, new: Operator | None) -> Iterator[Change]:
    """What one side alone measured comes as `added` or `removed`, and is no change."""
    before, after = _calls(old), _calls(new)
    sides: dict[Kind, Calls] = {"removed": before, "added": after}
    for kind, calls in sides.items():
        for device in sorted({key[0][0] for key in calls if key not in before or key not in after}):
            yield Change(kind, "measurement", "Measured on one side only.", device=device)
    groups: dict[tuple[Place, str, bool, tuple[str, ...]], list[dict[str, str]]] = {}
    for key, now in after.items():
        if (was := before.get(key)) and _outcomes(was) != _outcomes(now):
            wording = f"{_worded(now, _NOW)}; before, it {_worded(was, _BEFORE)}."
            types = now[0].types
            groups.setdefault((key[0], wording, _breaks(was, now), tuple(types)), []).append(types)
    for group in sorted(groups, key=lambda g: (*g[0][:2], version_key(g[0][2]), *g[1:])):
        (device, overload, version), wording, breaking, names = group
        combinations = _combinations(names, groups[group])
        listed, values = spelled(combinations)
        yield Change(
            "changed",
            "measurement",
            f"{listed or 'It'} {wording}",
            values,
            breaking,
            overload=overload,
            versions=() if version is None else (version,),
            device=device,
            types=combinations,
            evidence="measured",
        )


def _calls(operator: Operator | None) -> Calls:
    calls: Calls = {}
    for seen in operator.observations if operator else ():
        place = seen.device, seen.overload, seen.version
        calls.setdefault((place, frozenset(seen.types.items())), []).append(seen)
    return calls


def _outcomes(calls: list[Observation]) -> set[str]:
    return {seen.outcome for seen in calls}


def _worded(calls: list[Observation], words: dict[str, str]) -> str:
    outcomes = _outcomes(calls)
    found = [word for outcome, word in words.items() if outcome in outcomes]
    return found[0] if len(found) == 1 else " and ".join(f"{word} in some calls" for word in found)


def _breaks(was: list[Observation], now: list[Observation]) -> bool:
    """A new failure among mixed outcomes may be that of a call which was not made before."""
    if _outcomes(was) & _RUNS and not _outcomes(now) & _RUNS:
        return True
    ran = {describe(seen) for seen in was if describe(seen) and seen.outcome in _RUNS}
    return any(describe(seen) in ran for seen in now if seen.outcome not in _RUNS)


def _combinations(names: tuple[str, ...], calls: list[dict[str, str]]) -> tuple[Combination, ...]:
    rows = sorted((list(types.values()) for types in calls), key=lambda r: [*map(type_order, r), r])
    boxes = joined([tuple(frozenset([name]) for name in row) for row in rows]) if names else []
    return tuple(
        {
            name: tuple(sorted(sorted(of), key=type_order))
            for name, of in zip(names, box, strict=True)
        }
        for box in boxes
    )
