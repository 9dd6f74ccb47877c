"""Searches code for a set of names."""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import compress, count
from typing import NamedTuple

_MARKS = string.punctuation.replace("_", "").encode()
_SEPARATORS = bytes.maketrans(_MARKS, b" " * len(_MARKS))
_MADE = re.compile(r'(\( \)|\{ \}) \. |(\w+ |> )?[({] ("|(\w+ :: )+[A-Z]{3,} )')


def words_in(text: str) -> set[str]:
    """Return all identifiers, even in comments and strings. It is much faster than tokenizing."""
    return set(text.encode().translate(_SEPARATORS).decode().split())


class Search(NamedTuple):
    names: frozenset[str]
    classes: frozenset[str]  # these names match only where an object is constructed

    def among(self, words: set[str]) -> "Search":
        return Search(self.names & words, self.classes)

    def first_mention(self, text: str) -> int | None:
        """Return an offset at or before the first of the names; `None` if the text has none."""
        if len(self.names) > 50:
            return 0
        return min((at for name in self.names if (at := text.find(name)) >= 0), default=None)

    def positions(self, texts: Sequence[str]) -> Iterator[int]:
        for at in compress(count(), map(self.names.__contains__, texts)):
            if texts[at] not in self.classes or _MADE.match(" ".join(texts[at + 1 : at + 10])):
                yield at
