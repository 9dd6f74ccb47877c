"""What the calls that were made say of one operator on one device. They overrule any claim."""

from collections.abc import Callable, Mapping

from opatlas.catalog.support.axes import (
    OTHER_TYPES,
    Axes,
    Types,
    data_parameter,
    parameters_by_name,
)
from opatlas.catalog.support.reasons import Details, Why, all_of
from opatlas.catalog.support.verdict import Caveat, Limit, Result, Status, Verdict, unknown
from opatlas.model import (
    EVIDENCE,
    Case,
    Condition,
    Observation,
    Operator,
    Schema,
    Version,
    replace,
    version_key,
)
from opatlas.model.cases import describe_cases

_PARTIAL = (Caveat(Limit.PARTIAL),)
_STATED = {"yes": "runs", "partly": "partly runs", "no": "does not run", "unknown": "may run"}
_STATED["differs"] = "runs, but its result differs"
_BEST_FIRST = ("ran", "fallback", "refused", "crashed")
Meets = Callable[[Condition], bool | None]
"""Whether one real call meets a condition; `None` if that cannot be told."""


def observations_at(
    operator: Operator, device: str, schema: Schema, version: Version | None, is_ordinary: bool
) -> list[Observation]:
    """The calls made under the same schema, at the nearest version; an earlier one is preferred."""
    is_shared = is_ordinary and all(other.overload for other in operator.schemas)
    overloads = (schema.overload, "") if is_shared else (schema.overload,)
    calls = [c for c in operator.observations if c.device == device and c.overload in overloads]
    versions = {call.version for call in calls} - {None}
    if not versions:
        return calls
    # A schema holds from its own version until the next one of its overload.
    later = (s.version for s in operator.schemas if s.overload == schema.overload)
    first = version_key(schema.version)
    end = min((key for key in map(version_key, later) if key > first), default=None)
    alike = [v for v in versions if first <= version_key(v) and not (end and version_key(v) >= end)]
    alike.sort(key=version_key)
    earlier = [v for v in alike if version is None or version_key(v) <= version_key(version)]
    # Without a versioned schema, nothing says that an earlier release behaved like a later one.
    nearest = earlier[-1:] or (alike[:1] if schema.version is not None else [])
    return [call for call in calls if call.version is None or call.version in nearest]


class Measured:
    def __init__(
        self, calls: list[Observation], schema: Schema, axes: Axes, setups: Mapping[str, set[str]]
    ) -> None:
        """`setups` has the builds that measured the device, by their hardware and options."""
        self._axes, self._main = axes, data_parameter(axes)
        names = {name: of for name, of in parameters_by_name(schema, axes).items() if name != of}
        self.calls = [
            call
            if names.keys().isdisjoint(call.types)
            else replace(call, types={names.get(key, key): of for key, of in call.types.items()})
            for call in calls
        ]
        self.has_untyped = any(not call.types for call in calls)
        self._setups = setups if len(setups) > 1 else {}
        self._runs_in: dict[str, dict[str, bool]] = {}
        self._by_type: dict[str | None, list[Observation]] = {}
        for call in self.calls:
            self._by_type.setdefault(call.types.get(self._main), []).append(call)

    def outcomes(self, name: str) -> dict[str, frozenset[object]]:
        """For each type of a parameter, its calls' outcomes, so that equal types can be grouped."""
        others = [axis for axis in self._axes if axis != name]
        found: dict[str, set[object]] = {}
        for call in self.calls:
            if kind := call.types.get(name):
                what = (
                    call.outcome,
                    call.message,
                    call.detail,
                    call.cases,
                    call.stage,
                    call.evidence,
                )
                compared = call.comparison and (Result.of(call.comparison), call.comparison.cases)
                place = call.builds if self._setups else (), *map(call.types.get, others)
                found.setdefault(kind, set()).add((what, compared, place))
        return {kind: frozenset(of) for kind, of in found.items()}

    def verdict(self, types: Types, claimed: Verdict, meets: Meets | None = None) -> Verdict:
        """Each hardware is judged apart, so that one's calls never answer for another."""
        if all(call.outcome == "failed" for call in self.calls):
            return _none_ran(self.calls, claimed)
        calls = [call for call in self._matching(types) if call.outcome != "failed"]
        by_setup = {
            setup: self._of_calls(own, types, claimed, meets)
            for setup, builds in self._setups.items()
            if (own := [call for call in calls if not builds.isdisjoint(call.builds)])
        }
        gists = {verdict.gist for verdict in by_setup.values()}
        if len(gists) < 2 and len(by_setup) in (0, len(self._setups)):
            return self._of_calls(calls, types, claimed, meets)
        best = min(by_setup.values(), key=lambda verdict: verdict.rank)
        cause = all_of(Why.ON_SETUP(setup, verdict.cause) for setup, verdict in by_setup.items())
        is_mixed = best.runs and any(not v.runs or v.is_limited for v in by_setup.values())
        caveats = _PARTIAL if is_mixed else best.caveats
        result = max(each.result for each in by_setup.values())
        return replace(best, cause=cause, caveats=caveats, result=result)

    def _of_calls(
        self, calls: list[Observation], types: Types, claimed: Verdict, meets: Meets | None
    ) -> Verdict:
        """A call that was made overrules an outcome that a table only states."""
        calls = [call for call in calls if not call.evidence] or calls
        verdict, basis = self._of_outcomes(calls, types, claimed, meets), calls or self.calls
        if verdict.evidence != "measured" or not all(call.evidence for call in basis):
            return verdict
        words = "falls back" if verdict.status == "fallback" else _STATED[verdict.brief]
        failed = Details([call for call in calls if call.outcome != "ran"])
        cause = Why.LISTED(words, basis[0].device, types, failed)
        evidence = max([call.evidence for call in basis], key=EVIDENCE.index)
        return replace(verdict, cause=cause, evidence=evidence)

    def _of_outcomes(
        self, calls: list[Observation], types: Types, claimed: Verdict, meets: Meets | None
    ) -> Verdict:
        if meets and calls:
            calls = _most_alike(calls, types, meets)
        ran = [call for call in calls if call.outcome == "ran"]
        # A call that leaves out a parameter proves nothing against a claim about that parameter.
        if not calls or (ran and claimed.is_refusal and not _names_all(ran, types, self._axes)):
            return self._untried(types, claimed)
        usual = [call for call in calls if _has_default_case(call) and not meets]
        if not ran:
            return _not_run(usual or calls, types, claimed)
        if usual and all((c.cases or c.detail) and not _has_default_case(c) for c in ran):
            verdict = _not_run(usual, types, claimed)
            cause = Why.OTHER_SETTINGS(verdict.cause, Details(ran))
            return replace(verdict, cause=cause, caveats=_PARTIAL)
        running = set(map(self._place, ran))
        failed = [c for c in calls if c.outcome != "ran" and self._place(c) in running]
        return _with_result(_ran(ran, failed, types, claimed), ran, meets)

    def doubts(self, name: str, kind: str) -> bool:
        """Whether a parameter was never tried in a type, and failed in all calls of another."""
        if name not in self._runs_in:
            tried = self._runs_in[name] = {}
            for call in (call for call in self.calls if name in call.types):
                ran = call.outcome in ("ran", "fallback")
                tried[call.types[name]] = ran or tried.get(call.types[name], False)
        return kind not in self._runs_in[name] and not all(self._runs_in[name].values())

    def has_tried(self, condition: Condition) -> bool:
        return any(condition in case.conditions for call in self.calls for case in call.cases)

    def _matching(self, types: Types) -> list[Observation]:
        if not types:
            return self.calls
        near = self.calls
        if self._main in types:
            near = self._by_type.get(types[self._main], []) + self._by_type.get(None, [])
        asked = dict(types)  # the merges below are equal only if shared keys have equal values
        return [
            call
            for call in near
            if asked | call.types == call.types | asked and not asked.keys().isdisjoint(call.types)
        ]

    def _place(self, call: Observation) -> tuple[str | None, ...]:
        return tuple(map(call.types.get, self._axes))

    def _untried(self, types: Types, claimed: Verdict) -> Verdict:
        if claimed.status != "unknown":
            return claimed
        if any(call.outcome == "ran" and not call.types for call in self.calls):
            return Verdict("unknown", Why.RAN_UNTYPED(), "measured", (Caveat(Limit.TYPES_UNKNOWN),))
        which = " in other types" if OTHER_TYPES in types.values() else types
        return unknown(Why.NOT_TRIED(which), Limit.NOT_TRIED)


def _most_alike(calls: list[Observation], types: Types, meets: Meets) -> list[Observation]:
    """Choose the calls with the nearest set of arguments, then those that fit the real call."""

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
    # Among the cases that fit, an unusual one decides first, and then the worst outcome.
    return [max(fitting, key=lambda fit: fit[:2])[2]] if fitting else possible or calls


def _has_default_case(call: Observation) -> bool:
    return any(case.usage == "default" for case in call.cases)


def _names_all(calls: list[Observation], types: Types, axes: Axes) -> bool:
    choices = {name for name in types if len(axes.get(name, ())) > 1}
    return any(choices <= call.types.keys() for call in calls)


def _ran(
    ran: list[Observation], failed: list[Observation], types: Types, claimed: Verdict
) -> Verdict:
    status: Status = "function" if claimed.has(Limit.COMPOSITE) else "native"
    only_converts = all(call.stage == "convert" for call in ran)
    cause = (Why.CONVERTED if only_converts else Why.RAN)(ran[0].device, types)
    caveats = (Caveat(Limit.NOT_RUN),) if only_converts else ()
    if claimed.runs:
        status = claimed.status
        cause = cause if status == "native" else Why.ALSO(cause, claimed.cause)
    cases = [case for call in failed for case in call.cases or (Case(()),)]
    if any(case.usage != "unusual" for case in cases):
        cause = Why.OTHERS_FAILED(cause, Details(failed))
        return Verdict(status, cause, "measured", _PARTIAL + caveats)
    if cases:
        unusual = dict.fromkeys(describe_cases([Case(case.conditions)]) for case in cases)
        cause = Why.EXCEPT_UNUSUAL(cause, " or ".join(unusual))
    return Verdict(status, cause, "measured", caveats)


def _with_result(verdict: Verdict, ran: list[Observation], meets: Meets | None) -> Verdict:
    if not (compared := [call.comparison for call in ran if call.comparison]):
        return verdict
    differing = [c for c in compared if c.result == "differs" and _may_meet(c.cases, meets)]
    if not differing:
        return replace(verdict, result=Result.AGREES)
    worst = max(differing, key=Result.of)
    why = Why.DIFFERS_AT_EXTREMES if worst.only_extreme_inputs else Why.DIFFERS
    source = worst.reference and f" from that of {worst.reference}"
    case = f", in this case: {describe_cases(worst.cases)}" if worst.cases else ""
    cause = why(verdict.cause, source, case)
    return replace(verdict, cause=cause, result=Result.of(worst))


def _may_meet(cases: tuple[Case, ...], meets: Meets | None) -> bool:
    if not (cases and meets):
        return True
    return any(False not in map(meets, case.conditions) for case in cases)


def _none_ran(calls: list[Observation], claimed: Verdict) -> Verdict:
    cause = Why.NONE_RAN(Details(calls[:1]))
    if claimed.status == "unknown":
        return unknown(cause, Limit.NONE_RAN)
    if not claimed.runs:
        return claimed
    caveats = (*claimed.caveats, Caveat(Limit.NONE_RAN))
    return replace(claimed, cause=Why.ALSO(claimed.cause, cause), caveats=caveats)


def _not_run(calls: list[Observation], types: Types, claimed: Verdict) -> Verdict:
    device = calls[0].device
    if any(call.outcome == "fallback" for call in calls):
        cause = Why.RAN_ELSEWHERE(types, device)
        if failed := [c for c in calls if c.outcome != "fallback" and (c.cases or c.detail)]:
            cause = Why.OTHERS_DID_NOT_RUN(cause, Details(failed))
        return Verdict("fallback", cause, "measured")
    has_crashed = all(call.outcome == "crashed" for call in calls)
    which = " in each type that was tried" if calls[0].types and not types else types
    cause = (Why.CRASHED if has_crashed else Why.REFUSED)(device, which)
    if claimed.has(Limit.NOT_TRIED) and calls[0].stage:  # only a backend's calls get here
        cause = Why.FAILED_AT(calls[0].stage, device, which)
    if claimed.status == "native":
        cause = Why.DESPITE_KERNEL(cause)
    caveats = (Caveat(Limit.CRASHES),) if has_crashed else ()
    return Verdict("no-kernel", Why.WITH_DETAILS(cause, Details(calls[:1])), "measured", caveats)
