"""The interface of error readers, which turn a framework's error message into data."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import ClassVar, NamedTuple

from msgspec import Struct

from opatlas.collect.measuring.backend import BuiltInBackend
from opatlas.model import Operator, Version, replace

_MOST_MATCHES = 20  # a log may repeat one error a million times
_BEFORE, _AFTER = 400, 20_000  # characters around a match that may belong to its message


def _wording(pattern: str) -> re.Pattern[str]:
    bounded = pattern.replace(r"\w+", r"\w{1,200}")  # joined lines can make one endless word
    return re.compile(bounded.replace(" ", " ?").replace("'", "'?"))


class Found(NamedTuple):
    """One match of a pattern in a log, with the text around it."""

    at: int
    parts: tuple[str, ...]  # the pattern's groups; an unmatched group is empty
    head: str
    tail: str

    def before(self, pattern: str) -> str:
        """The first group of a pattern that ends right before this match; else empty."""
        match = _wording(f"{pattern}$").search(self.head)
        return match[1] if match else ""

    def after(self, pattern: str) -> str:
        """The first group of a pattern that occurs after this match; else empty."""
        match = _wording(pattern).search(self.tail)
        return match[1] if match else ""


class ErrorText:
    """A log without colours and escapes, in which every kind of quote is `'`.

    A line may have been wrapped anywhere, so patterns search the lines joined by nothing. In a
    pattern, each space and each `'` is optional: keep both out of character classes.
    """

    def __init__(self, lines: list[str]) -> None:
        self.lines, self.joined = lines, "".join(lines)
        self._ends = list(accumulate(map(len, lines)))

    def find(self, pattern: str) -> Iterator[Found]:
        """The last few matches. A pattern that starts with plain words is the quickest.

        A group named `last` stops at the end of its line. Use it for a name without a delimiter.
        """
        text = self.joined
        matches = deque(_wording(pattern).finditer(text), _MOST_MATCHES)
        limits = [*(match.start() for match in matches), len(text)][1:]
        for match, limit in zip(matches, limits, strict=True):
            start, end = match.span()
            head, tail = text[max(start - _BEFORE, 0) : start], text[end : min(limit, end + _AFTER)]
            parts = list(match.groups(""))
            if (number := match.re.groupindex.get("last")) and parts[number - 1]:
                at = match.start(number)
                parts[number - 1] = parts[number - 1][: self._ends[self.line_number(at)] - at]
            yield Found(start, tuple(parts), head, tail)

    def line_number(self, at: int) -> int:
        """The index of the line that holds an offset of the joined text."""
        return bisect_right(self._ends, at)


class Complaint(Struct, frozen=True):
    """What one error says. With no name and no kernel, the traceback may show the operator."""

    at: int  # `Found.at`
    name: str = ""
    domain: str = ""
    overload: str | None = None
    kernel: str = ""  # if the error names one; it is looked up before `name`
    device: str = ""  # as `--device` takes it
    version: Version | None = None  # if there is no `name`, the opset that failed to load
    model_format: int | None = None  # the version of the file format that failed to load
    types: dict[str, str] = {}  # by type parameter or argument; the key is empty for the data type
    in_any_type: bool = False  # the operator or its kernel was missing, whatever the types
    cause: str = ""  # a sentence on why the call itself is wrong, in every release
    unjudged: str = ""  # why a catalogue cannot answer, as for a missing derivative
    notes: tuple[str, ...] = ()  # sentences of advice, or on what was inferred
    backend: str = ""  # the `Inspection.library` whose column answers, if the sources have one


def backend_complaint(
    found: Found, name: str, domain: str, source: str, key: str, of: Mapping[str, BuiltInBackend]
) -> Complaint:
    """The error that the built-in backend `key` of a source lacks an operator."""
    backend, command = of[key], f"opatlas measure -s {source} --backend {key}"
    unjudged = f"the sources do not describe {backend.name}; `{command}` adds its column"
    said = Complaint(found.at, name, domain, device=backend.device, in_any_type=True)
    return replace(said, unjudged=unjudged, backend=backend.name)


class ErrorReader(ABC):
    """Reads one framework's errors. Register a subclass in `opatlas.error_readers`, under the
    name in its `Inspection.framework`."""

    domains: ClassVar[tuple[str, ...]] = ()  # where to look for a name that comes without one

    @abstractmethod
    def read(self, text: ErrorText) -> Iterable[Complaint]:
        """Find each error that this reader recognizes, in any order."""

    def spellings(self, kernel: str) -> Iterable[str]:
        """The names of the operators that a kernel may be named after, the likeliest first."""
        return ()

    def refine(self, complaint: Complaint, operator: Operator) -> Complaint | None:
        """Add what only the schema tells. `None` if the error cannot be this operator's."""
        return complaint
