"""The bounds within which a file is read, and what is raised where reading has to stop."""

STATEMENT_STEPS = 500_000
FILE_STEPS = 3_000_000
TEST_STEPS = 2_000  # for one #if, which past that is a condition like any unknown one
REPEATED_TEXT = 2_000_000  # characters of the files that a unit includes more than once
NESTING = 100
CONDITION_TERMS = 200
_STEPS_PER_TOKEN = 16


class Unresolved(Exception):
    """Not known without a compiler. The message is a clause that says why."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy


class Exhausted(Exception):
    """A bound was passed. Unlike `Unresolved`, nothing less than a statement recovers from it."""


class Budget:
    """A step is a token expanded or evaluated, or a few characters of text made."""

    def __init__(self, steps: int = STATEMENT_STEPS) -> None:
        self.spent = 0
        self._end = steps

    def start_statement(self) -> None:
        self._end = min(self.spent + STATEMENT_STEPS, FILE_STEPS)

    def earn(self, tokens: int) -> None:
        """Reading what is written costs nothing: the limits are on what comes of it."""
        self.spent -= tokens * _STEPS_PER_TOKEN

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self._end:
            what, limit = (
                ("file", FILE_STEPS) if self.spent > FILE_STEPS else ("statement", STATEMENT_STEPS)
            )
            raise Exhausted(f"its macros expand past the limit of {limit:,} steps for a {what}")

    def spend_text(self, length: int) -> None:
        self.spend(length // 16)


def check_depth(depth: int) -> None:
    if depth > NESTING:
        raise Exhausted(f"it is nested deeper than the limit of {NESTING} levels")
