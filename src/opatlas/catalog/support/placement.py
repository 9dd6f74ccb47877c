"""Which of several devices gets a node, when a runtime tries them in order."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from opatlas.catalog.support.reasons import Why, all_of
from opatlas.catalog.support.support import Support
from opatlas.catalog.support.use import Use
from opatlas.catalog.support.verdict import Limit, Verdict
from opatlas.model import EVIDENCE, replace

_HOST = "CPU"


class Placement(Struct, frozen=True, gc=False):
    verdict: Verdict  # `fallback` if it runs, but not on the first device
    device: str = ""  # where it runs; empty if it is not known to run anywhere


class Placer:
    def __init__(self, support: Support, devices: Sequence[str], graph_size: int) -> None:
        self._support, self._devices, self._graph_size = support, devices, graph_size
        self._placed: dict[Use, Placement] = {}

    def place(self, use: Use) -> Placement:
        if use not in self._placed:
            self._placed[use] = self._place(replace(use, graph_size=self._graph_size))
        return self._placed[use]

    def _place(self, use: Use) -> Placement:
        passed: list[Verdict] = []  # those of the devices that did not take it
        for position, device in enumerate(self._devices):
            verdict = self._support.judge(use, device)
            if verdict.status == "invalid" or self._fails_on(use, device, verdict):
                return Placement(verdict)
            if verdict.status == "function" and self._has_later_kernel(use, position):
                # A runtime expands only what no device takes whole.
                verdict = replace(verdict, status="no-kernel", cause=Why.NO_KERNEL(device, "", {}))
            if verdict.runs:
                return Placement(_after(passed, verdict) if passed else verdict, device)
            if verdict.status == "fallback" and self._support.has_kernel(use, device):
                return Placement(verdict, _HOST)  # the device's kernel computes on the CPU
            passed.append(verdict)
        # A measurement already let the runtime split the function among devices.
        in_parts = None if passed[0].evidence == "measured" else self._in_parts(use)
        return in_parts or Placement(_nowhere(passed))

    def _fails_on(self, use: Use, device: str, verdict: Verdict) -> bool:
        """If a device takes a node and then fails to run it, the runtime tries no other."""
        if not verdict.is_refusal or len(self._devices) == 1:
            return False
        if verdict.evidence != "measured":
            return verdict.has(Limit.RAISES)
        if self._support.has_kernel(use, device):
            return True
        return device in self._falling_back and self._support.judge(use, _HOST).runs

    @cached_property
    def _falling_back(self) -> set[str]:
        """The devices whose calls were free to go to the CPU while they were measured."""
        calls = (call for op in self._support.catalog.operators for call in op.observations)
        return {call.device for call in calls if call.outcome == "fallback"}

    def _has_later_kernel(self, use: Use, position: int) -> bool:
        later = self._devices[position + 1 :] if use.body else ()
        return any(self._support.judge(use, device).status == "native" for device in later)

    def _in_parts(self, use: Use) -> Placement | None:
        """A function's body may run on the devices together, though on none of them alone."""
        body = use.body() if use.body and len(self._devices) > 1 else None
        parts = [self.place(part) for part in body or ()]
        if not parts or not all(part.device for part in parts):
            return None
        worst = max(parts, key=lambda part: part.verdict.rank)
        if worst.verdict.runs:  # all parts run on the first device, so splitting does not help
            return None
        cause = Why.SEVERAL_DEVICES(worst.verdict.cause)
        return Placement(replace(worst.verdict, cause=cause), worst.device)


def _after(passed: list[Verdict], running: Verdict) -> Verdict:
    is_sure = passed[0].status != "unknown"
    evidence = max(
        passed[0].evidence if is_sure else "measured", running.evidence, key=EVIDENCE.index
    )
    cause = all_of(v.cause for v in ([*passed, running] if running.result.differs else passed))
    return Verdict("fallback" if is_sure else "unknown", cause, evidence, result=running.result)


def _nowhere(passed: list[Verdict]) -> Verdict:
    best = min(passed, key=lambda verdict: (verdict.status != "unknown", verdict.rank))
    evidence = max((verdict.evidence for verdict in passed), key=EVIDENCE.index)
    return replace(best, cause=all_of(v.cause for v in passed), evidence=evidence)
