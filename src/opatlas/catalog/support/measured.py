"""What the calls that were made say of one operator on one device. They overrule any claim."""

from collections.abc import Callable, Mapping

from opatlas.catalog.support.axes import OTHER_TYPES, Axes, data_parameter
from opatlas.catalog.support.specification import schema_at
from opatlas.catalog.support.verdict import Caveat, Limit, Verdict, for_types
from opatlas.model import (
    Case,
    Condition,
    Observation,
    Operator,
    Schema,
    Version,
    replace,
    version_key,
)
from opatlas.model.cases import describe, describe_cases

_MOST_DETAILS = 3
_BEST_FIRST = ("ran", "fallback", "refused", "crashed")
Meets = Callable[[Condition], bool | None]
"""Whether one real call meets a condition; `None` if that cannot be told."""


def observations_at(
    operator: Operator, device: str, schema: Schema, version: Version | None, is_ordinary: bool
) -> list[Observation]:
    """Those made under the same schema: at the nearest version, preferably not a later one."""
    is_shared = is_ordinary and all(other.overload for other in operator.schemas)
    overloads = (schema.overload, "") if is_shared else (schema.overload,)
    calls = [c for c in operator.observations if c.device == device and c.overload in overloads]
    versions = {call.version for call in calls} - {None}
    if not versions:
        return calls
    alike = [v for v in versions if schema_at(operator, v, schema.overload) == schema]
    alike.sort(key=version_key)
    earlier = [v for v in alike if version is None or version_key(v) <= version_key(version)]
    # Without a versioned schema, nothing says that an earlier release behaved like a later one.
    nearest = earlier[-1:] or (alike[:1] if schema.version is not None else [])
    return [call for call in calls if call.version is None or call.version in nearest]


class Measured:
    def __init__(self, calls: list[Observation], schema: Schema, axes: Axes) -> None:
        self._axes, self._main = axes, data_parameter(axes)
        formals = (*schema.outputs, *schema.inputs)
        names = {formal.name: formal.type for formal in formals if formal.type in axes}
        names = {name: axis for name, axis in names.items() if name not in axes}
        names[""] = self._main
        self.calls = [
            call
            if names.keys().isdisjoint(call.types)
            else replace(call, types={names.get(key, key): of for key, of in call.types.items()})
            for call in calls
        ]
        self.has_untyped = any(not call.types for call in calls)
        self._runs_in: dict[str, dict[str, bool]] = {}
        self._by_type: dict[str | None, list[Observation]] = {}
        for call in self.calls:
            self._by_type.setdefault(call.types.get(self._main), []).append(call)

    def outcomes(self, name: str) -> dict[str, frozenset[object]]:
        """For each type of a parameter: all that sets it apart from the parameter's other types."""
        others = [axis for axis in self._axes if axis != name]
        found: dict[str, set[object]] = {}
        for call in self.calls:
            if kind := call.types.get(name):
                what = (
                    call.outcome,
                    call.message,
                    call.detail,
                    call.cases,
                    *map(call.types.get, others),
                )
                found.setdefault(kind, set()).add(what)
        return {kind: frozenset(of) for kind, of in found.items()}

    def verdict(
        self, types: Mapping[str, str], claimed: Verdict, meets: Meets | None = None
    ) -> Verdict:
        calls = self._matching(types)
        if meets and calls:
            calls = _most_alike(calls, types, meets)
        ran = [call for call in calls if call.outcome == "ran"]
        # A call that leaves out a parameter proves nothing against a claim about that parameter.
        if not calls or (ran and claimed.is_refusal and not _names_all(ran, types, self._axes)):
            return self._untried(types, claimed)
        device = calls[0].device
        usual = [call for call in calls if _has_default_case(call) and not meets]
        if not ran:
            return _not_run(usual or calls, types, claimed)
        if usual and all((c.cases or c.detail) and not _has_default_case(c) for c in ran):
            verdict = _not_run(usual, types, claimed)
            reason = f"{verdict.reason}; only other settings ran{_because(ran)}"
            return replace(verdict, reason=reason, caveats=(Caveat(Limit.PARTIAL),))
        status = (
            claimed.status
            if claimed.runs
            else "function"
            if claimed.has(Limit.COMPOSITE)
            else "native"
        )
        reason = f"a call ran on {device}{for_types(types)}"
        if all(call.stage == "convert" for call in ran):
            reason = f"a call was converted for {device}{for_types(types)}, and was not run"
        reason += f"; {claimed.reason}" if claimed.runs and status != "native" else ""
        running = set(map(self._place, ran))
        failed = [c for c in calls if c.outcome != "ran" and self._place(c) in running]
        cases = [case for call in failed for case in call.cases or (Case(()),)]
        if all(case.usage == "unusual" for case in cases):
            unusual = dict.fromkeys(describe_cases([Case(case.conditions)]) for case in cases)
            reason += f", but not with {' or '.join(unusual)}" if unusual else ""
            return Verdict(status, reason, "measured")
        reason += f", and others did not{_because(failed)}"
        return Verdict(status, reason, "measured", (Caveat(Limit.PARTIAL),))

    def doubts(self, name: str, kind: str) -> bool:
        """Whether a parameter was never tried in a type, and failed in all calls of another."""
        if name not in self._runs_in:
            tried = self._runs_in[name] = {}
            for call in (call for call in self.calls if name in call.types):
                ran = call.outcome in ("ran", "fallback")
                tried[call.types[name]] = ran or tried.get(call.types[name], False)
        return kind not in self._runs_in[name] and not all(self._runs_in[name].values())

    def _matching(self, types: Mapping[str, str]) -> list[Observation]:
        if not types:
            return self.calls
        near = self.calls
        if self._main in types:
            near = self._by_type.get(types[self._main], []) + self._by_type.get(None, [])
        asked = dict(types)  # two dicts agree where they overlap if they merge alike both ways
        return [
            call
            for call in near
            if asked | call.types == call.types | asked and not asked.keys().isdisjoint(call.types)
        ]

    def _place(self, call: Observation) -> tuple[str | None, ...]:
        return tuple(map(call.types.get, self._axes))

    def _untried(self, types: Mapping[str, str], claimed: Verdict) -> Verdict:
        if claimed.status != "unknown":
            return claimed
        if any(call.outcome == "ran" and not call.types for call in self.calls):
            reason = "a call ran, but its types are unknown"
            return Verdict("unknown", reason, "measured", (Caveat(Limit.TYPES_UNKNOWN),))
        which = " in other types" if OTHER_TYPES in types.values() else for_types(types)
        return Verdict("unknown", f"it was not tried{which}", "", (Caveat(Limit.NOT_TRIED),))


def _most_alike(
    calls: list[Observation], types: Mapping[str, str], meets: Meets
) -> list[Observation]:
    """Those with the nearest set of arguments; of these, any whose cases fit the real call."""

    def distance(call: Observation) -> tuple[int, int]:
        return len(types.keys() - call.types.keys()), len(call.types.keys() - types.keys())

    least = min(map(distance, calls))
    groups: dict[object, list[Observation]] = {}
    for call in (call for call in calls if distance(call) == least):
        groups.setdefault(frozenset(call.types.items()), []).append(call)
    # The groups differ in arguments that the real call lacks, so a failure may be due to those.
    return max((_fitting(group, meets) for group in groups.values()), key=_merit)


def _merit(calls: list[Observation]) -> list[float]:
    outcomes: list[str] = [call.outcome for call in calls]
    return [outcomes.count(outcome) / len(calls) for outcome in _BEST_FIRST]


def _fitting(calls: list[Observation], meets: Meets) -> list[Observation]:
    """The observation with a case that the real call meets, or else those that it may meet."""
    fitting, possible = [], []
    for call in calls:
        for case in call.cases or (Case(()),):
            met = [meets(condition) for condition in case.conditions] or [None]
            if all(met):
                fitting.append((case.usage == "unusual", _BEST_FIRST.index(call.outcome), call))
            elif (False not in met or call.outcome == "ran") and call not in possible:
                possible.append(call)
    # One cause is enough for a failure. A device declines the unusual before it tries the rest.
    return [max(fitting, key=lambda fit: fit[:2])[2]] if fitting else possible or calls


def _has_default_case(call: Observation) -> bool:
    return any(case.usage == "default" for case in call.cases)


def _names_all(calls: list[Observation], types: Mapping[str, str], axes: Axes) -> bool:
    choices = {name for name in types if len(axes.get(name, ())) > 1}
    return any(choices <= call.types.keys() for call in calls)


def _not_run(calls: list[Observation], types: Mapping[str, str], claimed: Verdict) -> Verdict:
    device = calls[0].device
    if any(call.outcome == "fallback" for call in calls):
        reason = f"a call{for_types(types)} ran, but not on {device}"
        failed = [
            call for call in calls if call.outcome != "fallback" and (call.cases or call.detail)
        ]
        reason += f"; others did not run at all{_because(failed)}" if failed else ""
        return Verdict("fallback", reason, "measured")
    has_crashed = all(call.outcome == "crashed" for call in calls)
    which = for_types(types) or (" in each type that was tried" if calls[0].types else "")
    reason = f"a call {'crashed' if has_crashed else 'was refused'} on {device}{which}"
    if claimed.status == "native":
        reason += ", although a kernel is registered"
    caveats = (Caveat(Limit.CRASHES),) if has_crashed else ()
    return Verdict("no-kernel", reason + _because(calls[:1]), "measured", caveats)


def _because(calls: list[Observation]) -> str:
    pairs = ((describe(call), call.message) for call in calls)
    said = (
        f"{words} ({message})" if words and message else words or message
        for words, message in pairs
    )
    distinct = list(dict.fromkeys(filter(None, said)))
    more = "; and more" if len(distinct) > _MOST_DETAILS else ""
    return f": {'; '.join(distinct[:_MOST_DETAILS])}{more}" if distinct else ""
