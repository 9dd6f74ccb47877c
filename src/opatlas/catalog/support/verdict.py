"""The answer to "does it run", as data."""

from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from opatlas.catalog.support.reasons import Reason
from opatlas.model import EVIDENCE, Evidence

Status = Literal["native", "cast", "function", "fallback", "unknown", "no-kernel", "invalid"]
BEST_FIRST: tuple[Status, ...] = get_args(Status)
RUNS = BEST_FIRST[:3]
Brief = Literal["yes", "partly", "no", "unknown"]


class Limit(StrEnum):
    """The kinds of caveat. Each value is its wording, with a place for the caveat's detail."""

    ENGINE_ONLY = "{} only"  # the device's ordinary kernel does not serve it
    CONDITIONAL = "conditional"  # on an attribute's value, or on the build
    PARTIAL = "partial"  # some calls in this type run, and others do not
    TYPES_UNKNOWN = "types unknown"
    NOT_INSPECTED = "not inspected"
    NOT_TRIED = "not tried"  # the operator was measured, but not in these types
    COMPOSITE = "composite"
    NOT_YET = "from version {}"
    RAISES = "only raises"
    CRASHES = "crashes"


class Caveat(NamedTuple):
    limit: Limit
    detail: str = ""


class Verdict(Struct, frozen=True, gc=False):
    status: Status
    cause: Reason
    evidence: Evidence = ""
    caveats: tuple[Caveat, ...] = ()

    @property
    def reason(self) -> str:
        """The cause in words, for output."""
        return self.cause.words()

    def has(self, *limits: Limit) -> bool:
        for limit, _ in self.caveats:  # noqa: SIM110 - `any` takes three times as long
            if limit in limits:
                return True
        return False

    @property
    def runs(self) -> bool:
        """On the device that was asked about."""
        return self.status in RUNS

    @property
    def runs_ordinarily(self) -> bool:
        """With no special engine."""
        return self.runs and not self.has(Limit.ENGINE_ONLY)

    @property
    def is_refusal(self) -> bool:
        return self.status in ("no-kernel", "invalid")

    @property
    def brief(self) -> Brief:
        if self.runs:
            is_limited = self.has(Limit.ENGINE_ONLY, Limit.CONDITIONAL, Limit.PARTIAL)
            return "partly" if is_limited else "yes"
        return "no" if self.is_refusal else "partly" if self.status == "fallback" else "unknown"

    @property
    def gist(self) -> tuple[Status, Evidence, tuple[Caveat, ...]]:
        """Verdicts with one gist differ only in their cause."""
        return self.status, self.evidence, self.caveats

    @property
    def caveat(self) -> str:
        """The caveats in words."""
        return ", ".join(limit.format(detail) for limit, detail in self.caveats)

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        """Sort key: the best first."""
        return _rank(self.status, self.evidence, self.caveats)


@lru_cache(maxsize=1024)
def _rank(
    status: Status, evidence: Evidence, caveats: tuple[Caveat, ...]
) -> tuple[int, bool, int, int]:
    limits = {limit for limit, _ in caveats}
    is_hopeful = status not in RUNS and Limit.PARTIAL in limits  # other settings do run
    count = -1 if is_hopeful else len(caveats)
    return BEST_FIRST.index(status), Limit.ENGINE_ONLY in limits, count, EVIDENCE.index(evidence)


def unknown(cause: Reason, limit: Limit | None = None) -> Verdict:
    return Verdict("unknown", cause, "", (Caveat(limit),) if limit else ())
