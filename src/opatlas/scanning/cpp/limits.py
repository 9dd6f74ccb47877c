"""The limits on the work for one file, and the errors that stop reading."""

from collections.abc import Iterator
from contextlib import contextmanager

STATEMENT_STEPS = 500_000
FILE_STEPS = 3_000_000
TEST_STEPS = 2_000  # for one #if; a costlier one is treated as an unknown condition
REPEATED_TEXT = 2_000_000  # the most characters that repeated includes may add to a unit
NESTING = 100
CONDITION_TERMS = 200
_STEPS_PER_TOKEN = 16


class Unresolved(Exception):
    """A value cannot be known without a compiler. The message is a clause that says why."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy


class Exhausted(Exception):
    """A limit was passed. Unlike `Unresolved`, this always abandons the whole statement."""


class Budget:
    """Counts the work on a file. One step is one token handled, or 16 characters produced."""

    def __init__(self, steps: int = STATEMENT_STEPS) -> None:
        self.spent = self._depth = 0
        self._end = steps

    def start_statement(self) -> None:
        self._end = min(self.spent + STATEMENT_STEPS, FILE_STEPS)

    def earn(self, tokens: int) -> None:
        """Refund the cost of tokens that are written in the file. Only macro growth is limited."""
        self.spent -= tokens * _STEPS_PER_TOKEN

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self._end:
            what, limit = (
                ("file", FILE_STEPS) if self.spent > FILE_STEPS else ("statement", STATEMENT_STEPS)
            )
            raise Exhausted(f"its macros expand past the limit of {limit:,} steps for a {what}")

    @contextmanager
    def deeper(self, steps: int) -> Iterator[None]:
        """Count one more level of evaluation. Each level uses several Python stack frames."""
        self.spend(steps + 1)
        check_depth(self._depth + 1, NESTING // 2)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def spend_text(self, length: int) -> None:
        self.spend(length // 16)


def check_depth(depth: int, limit: int = NESTING) -> None:
    if depth > limit:
        raise Exhausted(f"it is nested deeper than the limit of {limit} levels")
