"""Errors and warnings, worded for the person who has to act on them."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class OpatlasError(Exception):
    """Bad input or usage. The message says what, where and what to do."""


class Report:
    """Takes what a run has to say besides its result. Warnings fail a strict run; notes do not."""

    def __init__(
        self,
        on_warning: Callable[[str], object] = lambda message: None,
        on_note: Callable[[str], object] = lambda message: None,
    ) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self._on_warning = on_warning
        self._on_note = on_note

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self._on_warning(printable(message))

    def note(self, message: str) -> None:
        self.notes.append(message)
        self._on_note(printable(message))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def some(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names, and say how many more there are."""
    first = ", ".join(names[:most])
    return f"{first} and {len(names) - most} more" if len(names) > most else first


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as `1 operator` or `1,024 operators`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def command_line(*words: str) -> str:
    """Words to paste into a shell. On Windows, only double quotes suit cmd.exe and PowerShell."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(map(_windows_word, words))


def _windows_word(word: str) -> str:
    if re.fullmatch(r"[\w+:./\\-]+", word):
        return word
    # Quotes are doubled, and so are the backslashes that would escape a quote.
    return '"' + re.sub(r'"|\\+(?="|$)', r"\g<0>\g<0>", word) + '"'


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the near matches, with a leading space; empty if there are none."""
    from difflib import get_close_matches  # only errors need it

    spellings = {candidate.casefold(): candidate for candidate in known}
    near = get_close_matches(word.casefold(), spellings, n=3)
    return f" Did you mean {' or '.join(spellings[match] for match in near)}?" if near else ""
