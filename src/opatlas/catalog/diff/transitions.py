"""What it means for a caller when one call's verdict changes."""

from enum import Enum
from typing import NamedTuple

from opatlas.catalog.diff.change import Kind
from opatlas.catalog.support.reasons import Need, Needs, Why
from opatlas.catalog.support.verdict import Limit, Result, Verdict


class State(Enum):
    """What a verdict says of a call. Each value has the words for now, and for before."""

    NATIVE = "now runs", "ran"
    CAST = "now runs through a cast", "ran through a cast"
    FUNCTION = "now runs through other operators", "ran through other operators"
    PARTIAL = "now runs only in some calls", "ran only in some calls"
    FALLBACK = "now runs on another device", "ran on another device"
    COMPOSITE = "is now left to a composite kernel", "was left to a composite kernel"
    UNTYPED = "now has a kernel whose types are unknown", "had a kernel whose types were unknown"
    UNKNOWN = "is no longer known to run", "was not known to run"
    ABSENT = "is now refused", "was refused"
    CRASHES = "now crashes", "crashed"
    NONE_RAN = "now fails with every sample", "failed with every sample"
    AGREES = "now gives the right result", "gave the right result"
    EXTREME_INPUTS = "now differs for extreme inputs", "differed only for extreme inputs"
    DIFFERS = "now runs, but its result differs", "gave a result that differs"
    NOT_COMPARED = "is no longer compared with a reference", "was not compared with a reference"


RUNNING = {State.NATIVE, State.CAST, State.FUNCTION}
_FAILING = {State.ABSENT, State.CRASHES}
_RESULTS = {
    Result.NOT_COMPARED: State.NOT_COMPARED,
    Result.AGREES: State.AGREES,
    Result.EXTREME_INPUTS: State.EXTREME_INPUTS,
    Result.SOME_TYPES: State.DIFFERS,
    Result.DIFFERS: State.DIFFERS,
}


class Transition(NamedTuple):
    kind: Kind
    before: State
    after: State
    breaking: bool
    needs: str = ""  # the words for what the call must now meet, if that has changed


def transitions(before: Verdict, after: Verdict, engine: str) -> list[Transition]:
    return [*filter(None, (_of_status(before, after, engine), _of_result(before, after, engine)))]


def _of_result(before: Verdict, after: Verdict, engine: str) -> Transition | None:
    """How a call's result changed. A worse result is breaking only if the old one was compared."""
    old, new = before.result, after.result
    was, now = _RESULTS[old] if before.runs else state(before, engine), _RESULTS[new]
    if was is now or not (old.differs or new.differs) or not after.runs:
        return None
    is_known = was is not State.NOT_COMPARED and before.status != "unknown"
    return Transition("changed", was, now, is_known and new > old)


def _of_status(before: Verdict, after: Verdict, engine: str) -> Transition | None:
    was, now = state(before, engine), state(after, engine)
    if has_stopped_running(before, after):
        return Transition("removed", was, State.NONE_RAN, True)
    if was is now and was not in RUNNING:
        return None
    if was is State.UNKNOWN or was in _FAILING:
        if now is State.UNKNOWN or (was is State.UNKNOWN and now in _FAILING):
            return None
        return Transition("changed" if now in _FAILING else "added", was, now, False)
    if now in _FAILING or now is State.UNKNOWN:
        is_untested = now is State.UNKNOWN and before.evidence == "measured"
        return Transition("removed", was, now, not is_untested)
    if State.UNTYPED in (was, now) and {was, now} & RUNNING:
        return None  # only what is known of the kernel has changed
    if was in RUNNING and now in RUNNING and (old := _needs(before)) != (new := _needs(after)):
        is_narrower = not all(any(_is_met(need, by) for need in new) for by in old)
        return Transition("changed", was, now, is_narrower, str(Needs(new)) or "nothing more")
    if was is now:
        return None
    return Transition("changed", was, now, was in RUNNING and now is State.PARTIAL)


def has_stopped_running(before: Verdict, after: Verdict) -> bool:
    """Whether a call ran, and now no sample does. The earlier call shows that they are valid."""
    has_run = before.evidence == "measured" and (before.runs or before.status == "fallback")
    return has_run and after.has(Limit.NONE_RAN)


def state(verdict: Verdict, engine: str) -> State:
    if verdict.has(Limit.ENGINE_ONLY) and not engine:  # each engine is compared apart
        return State.ABSENT
    if verdict.is_refusal:
        return State.CRASHES if verdict.has(Limit.CRASHES) else State.ABSENT
    if verdict.runs and verdict.has(Limit.PARTIAL):
        return State.PARTIAL
    if verdict.status != "unknown":
        return State[verdict.status.upper()]
    if verdict.has(Limit.COMPOSITE):
        return State.COMPOSITE
    has_kernel = verdict.has(Limit.TYPES_UNKNOWN) or verdict.cause.why is Why.DEVICE_UNKNOWN
    return State.UNTYPED if has_kernel else State.UNKNOWN


def _needs(verdict: Verdict) -> list[Need]:
    """The conditions on engine, attributes and build, of which a call must meet one to run."""
    stated = (part.values[1] for part in verdict.cause.parts() if part.why is Why.NEEDS)
    return sorted(next(stated, Needs([Need("", {}, "")])).choices, key=str)


def _is_met(need: Need, by: Need) -> bool:
    """Whether every call that meets `by` also meets `need`."""
    allows = (set(by.values.get(name, [None])) <= set(of) for name, of in need.values.items())
    return need.condition in ("", by.condition) and all(allows)
