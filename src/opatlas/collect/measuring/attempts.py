"""The calls that were made, and what they prove."""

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


class Attempt(Struct, frozen=True, omit_defaults=True, gc=False):
    """One call. Calls that differ only in their types, device or version have the same `sample`."""

    operator: str = ""  # as `domain:name`
    outcome: Literal["ran", "fallback", "refused", "crashed", "invalid"] = "invalid"
    types: dict[str, str] = {}
    sample: str | int = ""
    overload: str = ""
    version: Version | None = None
    device: str = ""  # named only by a control: a call on another device, which proves the sample
    message: str = ""
    detail: str = ""  # free words on what sets the call apart, only for a reader
    calls: tuple[str, ...] = ()
    value: Any = None  # for the source's own use
    cut_short: bool = False  # by a time limit or a kill, as a busy machine may cause
    conditions: tuple[Condition, ...] = ()  # what may set the call apart from the others
    defaults: tuple[Condition, ...] = ()  # the conditions that hold if a caller sets nothing
    unusual: bool = False  # the call is an edge case
    fully_described: bool = False  # `conditions` covers all arguments, so some may be needless
    stage: Stage = ""
    comparison: Comparison | None = None

    @property
    def call(self) -> tuple[object, ...]:
        return self.operator, self.overload, self.sample


def public_words(message: str) -> str:
    """A message's first line, as it may be published."""
    line = without_machine(message.strip().partition("\n")[0]).strip()
    return line if len(line) <= _MESSAGE_LIMIT else f"{line[: _MESSAGE_LIMIT - 1]}…"


def without_machine(text: str) -> str:
    """Without the folders and addresses that belong to one machine, this one or another."""
    if not ("/" in text or "\\" in text or "0x" in text):
        return text
    text = _HOME.sub("/home", text)  # a user's name may have a space
    if len(home := os.path.expanduser("~")) > 1:
        text = text.replace(home, "/home")
    return _ADDRESS.sub("0x…", _FOLDERS.sub("", text))
