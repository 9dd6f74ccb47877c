"""Reading a registration again for each row or caller that gives it its arguments."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from opatlas.model import Location, replace
from opatlas.scanning.python.call_graph import CallGraph
from opatlas.scanning.python.dialect import DeviceName, Registration, UnresolvedError, Use
from opatlas.scanning.python.evaluator import Evaluator, ImpossibleError, UndecidedError
from opatlas.scanning.python.outline import CallSite
from opatlas.scanning.python.values import Values

Answered = Registration | DeviceName
Found = list[tuple[Use, Answered]]
Reader = Callable[[Values, str, CallSite], Found | UnresolvedError | None]
Conditions = tuple[str, ...]
_ATTEMPT_LIMIT = 50_000  # evaluations of one statement
_LONG_TABLE = 16  # a table with more rows is sampled before it is read in full


class Expanded(Struct):
    is_read: bool = False  # a dialect understood the statement for at least one row or caller
    found: Found = []
    failed: dict[Location, UnresolvedError] = {}  # the errors, by the row or call that caused each


class _Outcome(Struct, frozen=True):
    origin: Location
    result: Found | UnresolvedError
    conditions: Conditions
    passed: tuple[int, ...]  # the tests that were found to hold

    def __repr__(self) -> str:
        found = self.result if isinstance(self.result, Exception) else [e for _, e in self.result]
        return repr((self.origin, found, self.conditions, self.passed))


class Expander:
    def __init__(self, program: CallGraph, read: Reader) -> None:
        self._program, self._read = program, read
        self._given: set[str] = set()  # the registrations already made, so that none is repeated
        self._samples: set[str] = set()
        self._attempts = 0

    def expand(self, path: str, written: CallSite) -> Expanded:
        sites = self._program.outline(path).sites
        site = next((s for s in sites if (s.line, s.end) == (written.line, written.end)), None)
        expanded, self._attempts = Expanded(), 0
        entries: dict[str, tuple[Use, Answered, list[Conditions]]] = {}
        try:
            for outcome in self._outcomes(Evaluator(self._program, {}), path, site) if site else ():
                if isinstance(outcome.result, UnresolvedError):
                    expanded.failed.setdefault(outcome.origin, outcome.result)
                    continue
                expanded.is_read = True
                for use, entry in outcome.result:
                    ways = entries.setdefault(repr(entry), (use, entry, []))[2]
                    if outcome.conditions not in ways:
                        ways.append(outcome.conditions)
        except OverflowError:
            error = UnresolvedError("there are too many ways to reach it")
            expanded.failed[Location(path, written.line)] = error
        for use, entry, ways in entries.values():
            plain, entry = repr(entry), _under(entry, _either(ways))
            if self._given.isdisjoint((plain, repr(entry))):
                self._given.add(repr(entry))
                expanded.found.append((use, entry))
        return expanded

    def _outcomes(self, evaluator: Evaluator, path: str, site: CallSite) -> Iterator[_Outcome]:
        self._attempts += 1
        if self._attempts > _ATTEMPT_LIMIT:
            raise OverflowError
        try:
            outcome = self._attempt(evaluator, path, site)
        except ImpossibleError:
            return
        except UndecidedError as choice:
            key, options = choice.key, choice.options
        else:
            yield from [outcome] if outcome else ()
            return
        if len(options) > _LONG_TABLE:
            # Many call paths may reach the same statement with the same long table. Try the first
            # and the last row, and skip the rest if an earlier path gave the same results.
            ends = (evaluator.branch(key, option) for option in (options[0], options[-1]))
            sample = [outcome for end in ends for outcome in self._outcomes(end, path, site)]
            yield from sample
            if sample and repr(sample) in self._samples:
                return
            self._samples.add(repr(sample))
            options = options[1:-1]
        for option in options:
            yield from self._outcomes(evaluator.branch(key, option), path, site)

    def _attempt(self, evaluator: Evaluator, path: str, site: CallSite) -> _Outcome | None:
        result = self._read(evaluator, path, replace(site, guards=()))
        if result is None:
            return None
        conditions, passed = [], []
        for file, guard in (*evaluator.guards(), *((path, guard) for guard in site.guards)):
            holds = evaluator.holds(file, guard) if guard.test else None
            if holds is False:
                return None
            if holds:
                passed.append(guard.test)
            # An `if` inside a method tests its object's state, so it is no build condition.
            elif guard.condition and not (guard.in_function and "." in site.scope):
                conditions.append(guard.condition)
        here = Location(path, site.line)
        origin = evaluator.origin or here
        if isinstance(result, list):
            result = [(replace(use, origin=origin), _moved(e, here, origin)) for use, e in result]
        return _Outcome(origin, result, tuple(dict.fromkeys(conditions)), tuple(passed))


def _either(ways: list[Conditions]) -> str:
    """Join alternative conditions with "or". `a and b` with `a and not b` becomes `a`."""
    for way in ways:
        for at, condition in enumerate(way):
            plain = re.sub(r"^\((.*)\)$", r"\1", condition)
            opposites = ((*way[:at], f, *way[at + 1 :]) for f in (f"not {plain}", f"not ({plain})"))
            if twin := next((other for other in opposites if other in ways), None):
                rest = [other for other in ways if other not in (way, twin)]
                return _either([*rest, (*way[:at], *way[at + 1 :])])
    widest = [way for way in ways if not any(set(other) < set(way) for other in ways)]
    return " or ".join(dict.fromkeys(" and ".join(way) for way in widest))


def _moved(entry: Answered, here: Location, origin: Location) -> Answered:
    """Link an entry to the row or call that it came from, instead of the shared statement."""
    if isinstance(entry, DeviceName):
        return entry
    kernels = tuple(replace(k, location=origin) if k.location == here else k for k in entry.kernels)
    if entry.schema and entry.schema.location == here:
        entry = replace(entry, schema=replace(entry.schema, location=origin))
    return replace(entry, kernels=kernels)


def _under(entry: Answered, condition: str) -> Answered:
    if isinstance(entry, DeviceName) or not condition:
        return entry
    return replace(entry, kernels=tuple(replace(k, condition=condition) for k in entry.kernels))
