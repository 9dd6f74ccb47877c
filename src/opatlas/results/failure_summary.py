"""Summarizing for a reader which rows of a results table failed, by their parameters."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import isfinite

from msgspec import Struct

Calls = Sequence[Mapping[str, str]]
"""The parameters of each call, by name."""

_MOST_CLAUSES = 3
_MOST_VALUES = 4  # the limit for one clause; the limit for all clauses is one higher


class _Clause(Struct, frozen=True):
    """A condition on one parameter that none of the other calls meets."""

    name: str
    values: frozenset[str]
    text: str
    length: int  # how many values the text names


def difference(these: Calls, others: Calls) -> str:
    """Describe `these` calls: "8 of 20 calls: those with v=1", or only the counts."""
    counts = f"{len(these):,} of {len(these) + len(others):,} calls"
    names = dict.fromkeys(name for call in (*these, *others) for name in call)
    elsewhere = {name: {call.get(name, "") for call in others} for name in names}
    clauses, left = _explain(these, elsewhere)
    if not left and len(clauses) == 1:
        return f"{counts}: those with {clauses[0]}"
    shared, is_exact = _shared(these, others, elsewhere)
    if is_exact:
        return f"{counts}: those with {' and '.join(shared)}"
    if not left:
        return f"{counts}: those with {', or with '.join(clauses)}"
    if clauses and (len(left) * 2 <= len(these) or not shared):
        return f"{counts}, including all with {', or with '.join(clauses)}"
    return f"{counts}, each with {' and '.join(shared)}" if shared else counts


def _explain(calls: Calls, elsewhere: dict[str, set[str]]) -> tuple[list[str], Calls]:
    """Choose the clauses that match the most calls. Also return the calls that none matches."""
    texts: list[str] = []
    room = _MOST_VALUES + 1
    while calls and len(texts) < _MOST_CLAUSES:
        ranked = []
        for name, theirs in elsewhere.items():
            ours = Counter(call.get(name, "") for call in calls)
            for clause in _clauses(name, ours, theirs):
                covered = sum(ours[value] for value in clause.values)
                # On a tie, prefer a parameter with few values, which rarely matches by chance.
                ranked.append(((-covered, len(theirs | set(ours)), clause.length), clause))
        if not ranked:
            break
        best = min(ranked, key=lambda pair: pair[0])[1]
        if (room := room - best.length) < 0:
            break
        texts.append(best.text)
        calls = [call for call in calls if call.get(best.name, "") not in best.values]
    return texts, calls


def _clauses(name: str, ours: Counter[str], theirs: set[str]) -> Iterator[_Clause]:
    own = [value for value, _ in ours.most_common() if value not in theirs]
    if not own:
        return
    listed = own[:_MOST_VALUES]
    yield _Clause(name, frozenset(listed), f"{name}={_any_of(listed)}", len(listed))
    if len(theirs) <= _MOST_VALUES:
        text = f"{name} other than {_any_of(list(theirs))}"
        yield _Clause(name, frozenset(own), text, len(theirs) + 1)
    if numbers := _numbers([*own, *theirs]):
        low, high = min(theirs, key=numbers.__getitem__), max(theirs, key=numbers.__getitem__)
        if above := frozenset(value for value in own if numbers[value] > numbers[high]):
            yield _Clause(name, above, f"{name} above {high}", 2)
        if below := frozenset(value for value in own if numbers[value] < numbers[low]):
            yield _Clause(name, below, f"{name} below {low}", 2)


def _shared(these: Calls, others: Calls, elsewhere: dict[str, set[str]]) -> tuple[list[str], bool]:
    """The values that all `these` calls share, and whether every other call lacks one of them."""
    common = {
        name: value
        for name in elsewhere
        if (value := these[0].get(name, "")) and all(call.get(name) == value for call in these)
    }
    texts: list[str] = []
    while others and common and len(texts) < _MOST_CLAUSES:
        alike = {n: [call for call in others if call.get(n) == v] for n, v in common.items()}
        name = min(alike, key=lambda name: len(alike[name]))
        if len(alike[name]) == len(others):
            break
        texts.append(f"{name}={_any_of([common.pop(name)])}")
        others = alike[name]
    return texts, not others


def _numbers(values: list[str]) -> dict[str, float]:
    try:
        numbers = {value: float(value) for value in values}
    except ValueError:
        return {}
    return numbers if all(map(isfinite, numbers.values())) else {}


def _any_of(values: list[str]) -> str:
    ordered = sorted(values, key=lambda value: (len(value), value))
    *first, last = (f"{value[:60]}…" if len(value) > 60 else value or "(none)" for value in ordered)
    return f"{', '.join(first)} or {last}" if first else last
