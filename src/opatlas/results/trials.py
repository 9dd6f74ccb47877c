"""What a row of results says, and how to read the rows of one layout."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar, Literal

from msgspec import Struct

from opatlas.model import Comparison, Evidence, Version

Outcome = Literal["ran", "fallback", "refused", "crashed"]
Result = Literal[Outcome, "partial", "untested"]
Types = tuple[tuple[str, str], ...]
"""Pairs of a type parameter or argument, and its type. The name "" is the data type."""


class Trial(Struct, frozen=True, gc=False):
    """One test of an operator on a device."""

    operator: str
    device: str
    result: Result
    types: Types = ()
    domain: str = ""
    overload: str = ""
    version: Version | None = None
    message: str = ""
    parameters: Mapping[str, str] = {}  # whatever else may explain the result, such as a shape
    evidence: Evidence = ""  # how the result is known, if no call was made
    comparison: Comparison | None = None  # how the result compared with a reference, if it ran


class BadRow(Exception):
    """What is wrong with the row just read, and what to do. The caller adds the file and line."""


class ResultFormat(ABC):
    """One layout of table. Register subclasses as entry points in `opatlas.result_formats`."""

    framework: ClassVar[str]  # whose tests these are
    required: ClassVar[tuple[str, ...]]  # the columns by which it is known
    synonyms: ClassVar[Mapping[str, str]] = {}  # other headings, and the column that each means

    @abstractmethod
    def trials(self, rows: Iterable[dict[str, str]]) -> Iterator[Trial]:
        """Read one file. Headings come in lower case, with `_` between their words."""
