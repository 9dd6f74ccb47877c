"""The answer to "does it run", as data."""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from opatlas.catalog.support.reasons import Reason
from opatlas.model import EVIDENCE, Comparison, Evidence, replace

Status = Literal["native", "cast", "function", "fallback", "unknown", "no-kernel", "invalid"]
BEST_FIRST: tuple[Status, ...] = get_args(Status)
RUNS = BEST_FIRST[:3]
Brief = Literal["yes", "partly", "differs", "no", "unknown"]


class Limit(StrEnum):
    """The kinds of caveat. Each value is its wording, with a place for the caveat's detail."""

    ENGINE_ONLY = "{} only"  # the device's ordinary kernel does not serve it
    CONDITIONAL = "conditional"  # on an attribute's value, or on the build
    PARTIAL = "partial"  # some calls in this type run, and others do not
    TYPES_UNKNOWN = "types unknown"
    NOT_INSPECTED = "not inspected"
    NOT_TRIED = "not tried"  # the operator was measured, but not in these types
    NONE_RAN = "no sample ran"
    LISTED = "types and decompositions not tried"  # only a converter's list was read
    COMPOSITE = "composite"
    NOT_YET = "from version {}"
    RAISES = "only raises"
    CRASHES = "crashes"
    NOT_RUN = "converts; not run here"


class Result(IntEnum):
    """How the results of the calls compared with a reference. The worse is the greater."""

    NOT_COMPARED = 0
    AGREES = 1
    EXTREME_INPUTS = 2  # the result differs only for extreme inputs
    SOME_TYPES = 3  # in a verdict for several types: it differs in some, and agrees in others
    DIFFERS = 4

    @classmethod
    def of(cls, compared: Comparison | None) -> "Result":
        if not compared or compared.result == "agrees":
            return cls.AGREES if compared else cls.NOT_COMPARED
        return cls.EXTREME_INPUTS if compared.only_extreme_inputs else cls.DIFFERS

    @property
    def differs(self) -> bool:
        return self > Result.AGREES

    @property
    def brief(self) -> Literal["agrees", "differs"] | None:
        return "differs" if self.differs else "agrees" if self else None

    @property
    def words(self) -> str:
        return _RESULT_WORDS[self]

    @property
    def warning(self) -> str:
        return f"but its result {self.words}" if self.differs else ""


_RESULT_WORDS = {
    Result.NOT_COMPARED: "",
    Result.AGREES: "agrees",
    Result.EXTREME_INPUTS: "differs only for extreme inputs",
    Result.SOME_TYPES: "differs in some types",
    Result.DIFFERS: "differs",
}


class Caveat(NamedTuple):
    limit: Limit
    detail: str = ""


Gist = tuple[Status, Evidence, tuple[Caveat, ...], Result]


class Verdict(Struct, frozen=True, gc=False):
    status: Status
    cause: Reason
    evidence: Evidence = ""
    caveats: tuple[Caveat, ...] = ()
    result: Result = Result.NOT_COMPARED  # a wrong result does not change the status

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
        """Whether the call runs on the requested device, and not by falling back."""
        return self.status in RUNS

    @property
    def runs_ordinarily(self) -> bool:
        """Whether the call runs without asking for a special engine."""
        return self.runs and not self.has(Limit.ENGINE_ONLY)

    @property
    def is_limited(self) -> bool:
        """Whether only some calls run."""
        return self.has(Limit.ENGINE_ONLY, Limit.CONDITIONAL, Limit.PARTIAL)

    @property
    def is_refusal(self) -> bool:
        return self.status in ("no-kernel", "invalid")

    @property
    def brief(self) -> Brief:
        if self.runs and self.result is Result.DIFFERS:
            return "differs"
        if self.runs:
            return "partly" if self.is_limited or self.result.differs else "yes"
        return "no" if self.is_refusal else "partly" if self.status == "fallback" else "unknown"

    @property
    def gist(self) -> Gist:
        """Everything but the cause, for comparing and grouping verdicts."""
        return self.status, self.evidence, self.caveats, self.result

    @property
    def caveat(self) -> str:
        """The caveats in words, and then a result that differs."""
        words = [limit.format(detail) for limit, detail in self.caveats]
        return ", ".join(filter(None, (*words, self.result.warning)))

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        """Sort key: the best first."""
        return _rank(self.status, self.evidence, self.caveats)


@lru_cache(maxsize=1024)
def _rank(
    status: Status, evidence: Evidence, caveats: tuple[Caveat, ...]
) -> tuple[int, bool, int, int]:
    limits = {limit for limit, _ in caveats}
    is_hopeful = status not in RUNS and Limit.PARTIAL in limits  # the call runs with other settings
    count = -1 if is_hopeful else len(caveats)
    return BEST_FIRST.index(status), Limit.ENGINE_ONLY in limits, count, EVIDENCE.index(evidence)


def with_worst_result(verdict: Verdict, among: Sequence[Verdict]) -> Verdict:
    """Give `verdict` the worst result found `among` others, so that no wrong result is hidden."""
    results = {each.result for each in among}
    worst = max(results, default=verdict.result)
    if not worst or verdict.is_refusal:
        return verdict
    cause = verdict.cause
    if worst.differs and worst != verdict.result:
        cause = next(each.cause for each in among if each.result is worst)
    if worst is Result.DIFFERS and not results.isdisjoint((Result.AGREES, Result.EXTREME_INPUTS)):
        worst = Result.SOME_TYPES
    return replace(verdict, cause=cause, result=worst)


def unknown(cause: Reason, limit: Limit | None = None) -> Verdict:
    return Verdict("unknown", cause, "", (Caveat(limit),) if limit else ())
