"""Similar operators: those that share rare words of a name, a summary or an interface."""

import copy
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import log
from typing import Self

from opatlas.catalog.entries import Entry
from opatlas.catalog.first_sentences import documented
from opatlas.model import Operator

NEIGHBOURS = 6
_FEWEST = 3  # this many weak matches are shown where there is no good one
_CUT_OFF = 40  # a term that more operators share says little, and would make the work quadratic
_ENOUGH = 4.0  # the score of a good match; one shared word of a summary scores less
_SUMMARY_WORDS = 10
# A term's first letter says what it is: a word of the name (n) or the summary (s), a pair of
# word stems (p), an argument (a), the names of the first inputs and output (c), or the file (f).
_WEIGHTS = {"n": 2.0, "s": 0.9, "p": 0.9, "a": 0.3, "c": 0.9, "f": 0.7}
_RARITY = {count: log(4 * _CUT_OFF / count) for count in range(2, _CUT_OFF + 1)}
_MENTION = 5.0
_OTHER_TIER = 0.45

_NAME_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]{2,}|[^\x00-\x7f]+")
_WORD = re.compile(r"\w{3,}")
# A doc's first sentence is taken from its raw text, because parsing every doc for one page is slow.
_OPENING = 600  # characters
_SIGNATURE = re.compile(r"\s*+(?:[\w.]++\(.*?\n\s*\n\s*)?", re.DOTALL)
_SENTENCE_END = re.compile(r"[.:]\s|\n *\n")
_MARKUP = re.compile(r":\w+:(?=`)|\\\w+|https?://\S+")
_COMMON = frozenset(
    """all and any are based between but calculates can computes data does each element for from
    given has input inputs into its not one operation operator output outputs over performs
    produces returns takes tensor tensors that the then this two used using value values where
    which will wise with""".split()  # noqa: SIM905
)
_QUOTED = re.compile(r"[`\[](?:\w+\.)*(\w+)[`\]]")
_CAMEL_CASE = re.compile(r"[A-Z](?<=[a-z,] .)[a-z]+[A-Z]\w*")  # inside a sentence


class Neighbours:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._positions = {entry.operator.key: at for at, entry in enumerate(entries)}
        # Most terms occur in one operator, and a list for each would double the memory.
        self._first: dict[str, int] = {}
        self._holders: dict[str, list[int]] = {}
        for position, entry in enumerate(entries):
            for term in _terms(entry.operator):
                if (first := self._first.setdefault(term, position)) != position:
                    self._holders.setdefault(term, [first]).append(position)
        self._revisions: dict[str, list[int]] = {}  # after an edit, these override `_holders`

    def revised(self, entries: Sequence[Entry], changed: Iterable[int]) -> Self:
        """Copy the index for edited entries, which must have the same names and order."""
        new = copy.copy(self)
        new._entries, new._revisions = entries, self._revisions.copy()
        for position in changed:
            for term in _terms(self._entries[position].operator):
                new._revisions[term] = [at for at in new._holding(term) if at != position]
            for term in _terms(entries[position].operator):
                new._revisions[term] = sorted([*new._holding(term), position])
        return new

    def of(self, position: int, listed: Sequence[int] = ()) -> list[int]:
        """Find the most similar operators that are not `listed`. A tie goes to the earlier one."""
        entries, operator = self._entries, self._entries[position].operator
        scores: dict[int, float] = {}
        for term in sorted(_terms(operator)):  # a fixed order keeps the float sums reproducible
            holders = self._revisions.get(term) or self._holders.get(term) or ()
            if rarity := _RARITY.get(len(holders)):
                weight = _WEIGHTS[term[0]] * rarity
                for other in holders:
                    scores[other] = scores.get(other, 0.0) + weight
        doc = _doc(operator)
        for name in {*_QUOTED.findall(doc), *_CAMEL_CASE.findall(doc)}:
            if (mentioned := self._positions.get((operator.domain, name))) is not None:
                scores[mentioned] = scores.get(mentioned, 0.0) + _MENTION
        for known in (position, *listed):
            scores.pop(known, None)
        in_order = sorted(scores)
        rank = entries[position].rank
        for other in in_order[bisect_right(in_order, rank, key=lambda at: entries[at].rank) :]:
            scores[other] *= _OTHER_TIER
        best = sorted(in_order, key=scores.__getitem__, reverse=True)[:NEIGHBOURS]
        alike = [other for other in best if scores[other] >= _ENOUGH]
        return alike if alike or listed else best[:_FEWEST] or self._beside(position)

    def _beside(self, position: int) -> list[int]:
        """Fall back to adjacent operators that have the same argument names or the same file."""
        terms = sorted(term for term in _terms(self._entries[position].operator) if term[0] in "cf")
        holders = min((of for of in map(self._holding, terms) if len(of) > 1), key=len, default=())
        start = max(0, bisect_left(holders, position) - 1)
        return [other for other in holders[start : start + _FEWEST + 1] if other != position]

    def _holding(self, term: str) -> Sequence[int]:
        if term in self._revisions:
            return self._revisions[term]
        return self._holders.get(term) or ((self._first[term],) if term in self._first else ())


def _doc(operator: Operator) -> str:
    return next((schema.doc for schema in documented(operator)), "")


def _terms(operator: Operator) -> set[str]:
    text = _SIGNATURE.sub("", _doc(operator)[:_OPENING].lower(), count=1)
    words = _WORD.findall(_MARKUP.sub(" ", _SENTENCE_END.split(text, maxsplit=1)[0]))
    summary = [word for word in words if word not in _COMMON][:_SUMMARY_WORDS]
    name = " ".join(_NAME_WORD.findall(operator.name)).lower().split()
    terms = [f"n{word}" for word in name] + [f"s{word}" for word in summary]
    for kind, words in (("n", name), ("s", summary)):
        for one, other in pairwise(words):
            # Names abbreviate: MatMul is a "matrix multiplication".
            terms += f"{kind}{one} {other}", f"p{one[:3]} {other[:3]}"
    for schema in operator.schemas[-1:]:
        terms += [f"a{item.name}" for item in schema.inputs + schema.attributes]
        if schema.inputs:
            ends = (*schema.inputs[:2], None, *schema.outputs[:1])
            terms.append("c" + " ".join([item.name if item else "->" for item in ends]))
        if schema.location:
            terms.append(f"f{schema.location.path}")
    return set(terms)
