"""The answer, and what a runtime may add to the rule that gives it."""

from collections.abc import Mapping
from typing import ClassVar, Literal, get_args

from msgspec import Struct

from opatlas.model import Schema

Status = Literal["native", "cast", "function", "unknown", "no-kernel", "invalid"]
BEST_FIRST: tuple[Status, ...] = get_args(Status)
RUNS = BEST_FIRST[:3]

NOT_INSPECTED = "not inspected"
TYPES_UNKNOWN = "types unknown"
COMPOSITE = "composite"
CONDITIONAL = "conditional"
ENGINE_ONLY = "only"  # after the names of the engines


class Verdict(Struct, frozen=True, gc=False):
    status: Status
    reason: str
    caveat: str = ""  # the part of the reason that a table's cell must not leave out
    is_engine_only: bool = False  # the device's ordinary kernel does not serve it

    @property
    def runs(self) -> bool:
        return self.status in RUNS

    @property
    def label(self) -> str:
        """For a table's cell."""
        if self.status == "unknown" or self.is_engine_only:
            return self.caveat or self.status
        return f"{self.status}, {self.caveat}" if self.caveat else self.status


class RuntimeRules:
    """What a runtime does besides looking up a kernel.

    Register a subclass in `opatlas.runtimes`, under the name in its `Inspection.framework`.
    """

    devices: ClassVar[tuple[str, ...]] = ()  # those that some build of it has

    def casts(self, device: str) -> Mapping[str, str]:
        """Input types that it converts for want of a kernel, and what it converts them to."""
        return {}

    def refusal(self, schema: Schema) -> str:
        """Why it takes any use of a schema for invalid, if it does."""
        return ""

    def built_in(self, domain: str, name: str) -> str:
        """Why an operator runs without a kernel, in any type that the device has, if it does."""
        return ""


def describe(types: Mapping[str, str]) -> str:
    return ", ".join(map("=".join, types.items()))
