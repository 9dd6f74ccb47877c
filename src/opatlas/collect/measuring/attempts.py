"""The record of one measured call, and the cleaning of its error message for publication."""

import os
import re
from typing import Any, Literal

from msgspec import Struct

from opatlas.model import Comparison, Condition, Version
from opatlas.model.facts import Stage

_MESSAGE_LIMIT = 240
_FOLDERS = re.compile(r"""(?<![\w./])(?:[A-Za-z]:)?(?:[/\\][^\s/\\'"(),:]+)+[/\\](?=[\w.])""")
_HOME = re.compile(
    r"""(?<![\w.])(?:[A-Za-z]:)?[/\\]+(?:home|Users)[/\\]+(?:[\w. -]{1,40}(?=[/\\])|[\w.-]+)"""
)
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}")
FULL_DISK = re.compile(r"No space left|not enough space|quota exceeded|File too large")
_SHORTAGE = re.compile(
    r"out.?of.?(?:device.|host.)?(?:memory|resources)|\bOOM\b|MemoryError|MemoryAllocation"
    r"|(?:fail\w* to|unable to|can ?not|can't|could not) allocate|alloc\w*.fail|bad.alloc"
    r"|(?:not enough|insufficient) (?:\w+ )?(?:memory|resources)|resource.?exhausted"
    r"|Available memory of|\bbusy\b|temporarily unavailable|Too many open files|"
    + FULL_DISK.pattern,
    re.IGNORECASE,
)


class Attempt(Struct, frozen=True, omit_defaults=True, gc=False):
    """One measured call. Calls that differ only in types, device or version share a `sample`."""

    operator: str = ""  # as `domain:name`
    outcome: Literal["ran", "fallback", "refused", "crashed", "invalid"] = "invalid"
    types: dict[str, str] = {}
    sample: str | int = ""
    overload: str = ""
    version: Version | None = None
    device: str = ""  # set only for a call on another device, which shows that the sample is valid
    message: str = ""
    detail: str = ""  # free text that describes the call to a reader; no rule reads it
    calls: tuple[str, ...] = ()
    value: Any = None  # any data that the script passes back to its source
    cut_short: bool = False  # the call timed out or was killed, which a busy machine may cause
    conditions: tuple[Condition, ...] = ()  # properties that may explain its outcome
    defaults: tuple[Condition, ...] = ()  # the conditions that hold if a caller sets nothing
    unusual: bool = False  # the call is an edge case
    fully_described: bool = False  # `conditions` lists every argument, relevant or not
    is_valid: bool = False  # the call is known to be well formed, so its failure always counts
    stage: Stage = ""
    comparison: Comparison | None = None

    @property
    def call(self) -> tuple[object, ...]:
        return self.operator, self.overload, self.sample

    @property
    def lacked_resources(self) -> bool:
        """Whether it failed for want of memory or a free device, which another try may have."""
        return bool(self.message and _SHORTAGE.search(self.message))


def public_words(message: str) -> str:
    """The first line of a message, shortened, and without local paths or memory addresses."""
    line = without_machine(message.strip().partition("\n")[0]).strip()
    return line if len(line) <= _MESSAGE_LIMIT else f"{line[: _MESSAGE_LIMIT - 1]}…"


def without_machine(text: str) -> str:
    """Remove folder paths, user names and memory addresses from a text."""
    if not ("/" in text or "\\" in text or "0x" in text):
        return text
    text = _HOME.sub("/home", text)  # done first, since a user's name may contain a space
    if len(home := os.path.expanduser("~")) > 1:
        text = text.replace(home, "/home")
    return _ADDRESS.sub("0x…", _FOLDERS.sub("", text))
