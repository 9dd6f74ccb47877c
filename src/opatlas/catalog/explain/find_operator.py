"""Which operator an error is about."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from opatlas.catalog.explain.text import failed_line, plain
from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Complaint, ErrorReader, ErrorText
from opatlas.model import SOURCE_TREE, Catalog, Observation, Operator

_CALL = re.compile(r"(?<![\w.])(?!self\.\w+\()(\w+|\w*(?:\.\w+)+)\(")
_LONE_CALL = re.compile(r"(?:return |[\w., ]+ = |lambda[\w, ]*: )?(\w+(?:\.\w+)+)\([\w\s.,=']*\)")
_SHORTEST_MESSAGE = 20  # a shorter message may occur in any text by chance
_DISTINCT_MESSAGE = 40  # a shorter message may also come from unmeasured operators

Seen = dict[Key, list[Observation]]


class Subject(NamedTuple):
    operator: Operator
    found_by: str  # "name", "measured", "symbol", "kernel name" or "traceback"
    others: tuple[Operator, ...] = ()  # those that reach the same kernel, or give the same error
    seen: tuple[Observation, ...] = ()  # the operator's measured calls that gave this error


class Subjects:
    """Finds the operator that an error is about. `merged` adds the messages of older releases."""

    def __init__(self, reference: Reference, merged: Catalog, text: ErrorText) -> None:
        self._reference, self._merged, self._text = reference, merged, text

    def of(self, complaint: Complaint, framework: str, reader: ErrorReader) -> Subject | None:
        domains = domains_of(self._reference.catalog, framework, reader)
        found = self._by_kernel(complaint, reader, domains) if complaint.kernel else None
        if found or (complaint.kernel and not complaint.name):
            return found
        if complaint.name:
            return self._by_name(complaint, {complaint.domain} if complaint.domain else domains)
        called = self._lone_call(complaint.at, domains)
        return Subject(called, "traceback") if called else None

    def by_message(self) -> Subject | None:
        """Find the operator by the last message in the text that a measured call also gave."""
        packed = self._text.joined[-100_000:].replace(" ", "")
        long = self._messages(lambda message: len(message) >= _SHORTEST_MESSAGE)
        quoted = {m: re.sub(r"\s", "", plain(m)).removesuffix("…") for m in long}
        places = ((packed.rfind(words), len(words), m) for m, words in quoted.items())
        start, length, message = max(
            (place for place in places if place[0] >= 0),
            key=lambda place: (place[0] + place[1], place[1]),
            default=(0, 0, ""),
        )
        if not message:
            return None
        at = self._unpacked(len(packed) - start)
        rest = self._text.joined[self._unpacked(len(packed) - start - length + 1) + 1 :]
        if message[-1].isalpha() and rest[:1].isdigit():  # `Float` is not `Float8_e5m2`
            return None
        pool = long[message]
        operators = self._ordered(pool, message)
        words = re.findall(r"\w+", message.replace(".", "_"))
        named = (op for word in (*words[:1], *words[-1:]) for op in operators if op.name == word)
        chosen = self._called(operators, at) or next(named, None)
        is_alone = len({operator.name.strip("_") for operator in operators}) == 1
        if not (chosen or (is_alone and len(message) >= _DISTINCT_MESSAGE)):
            return None
        return _subject(chosen or operators[0], "measured", operators, pool)

    def _lone_call(self, at: int, domains: set[str]) -> Operator | None:
        """The operator that the failed line calls, if nothing else on that line can have failed."""
        call = _LONE_CALL.fullmatch(failed_line(self._text, at))
        name = call[1] if call else ""
        # an in-place method
        method = "Tensor." + name.rpartition(".")[2] if name.endswith("_") else ""
        entries = self._reference.candidates(name) or self._reference.candidates(method)
        found = [entry.operator for entry in entries if entry.operator.domain in domains]
        return found[0] if len(found) == 1 else None

    def _unpacked(self, from_end: int) -> int:
        """The place in the text that has this many characters after it, not counting spaces."""
        text, at = self._text.joined, len(self._text.joined)
        while from_end:
            at -= 1
            from_end -= text[at] != " "
        return at

    def _by_name(self, complaint: Complaint, domains: set[str]) -> Subject | None:
        keys = ((domain, complaint.name) for domain in sorted(domains))
        entries = [entry for key in keys if (entry := self._reference.by_key.get(key))]
        # A runtime gives a name and its schema's version, which tells the domains apart.
        at = complaint.version
        entries.sort(key=lambda e: (all(s.version != at for s in e.operator.schemas), e.rank))
        return Subject(entries[0].operator, "name") if entries else None

    def _by_kernel(
        self, complaint: Complaint, reader: ErrorReader, domains: set[str]
    ) -> Subject | None:
        kernel = complaint.kernel
        pool: Seen = {}
        for seen in self._messages(lambda m: kernel in m and f"'{kernel}'" in plain(m)).values():
            for key, calls in seen.items():
                pool.setdefault(key, []).extend(calls)
        named = [
            entry.operator
            for name in reader.spellings(kernel)
            for entry in sorted(self._reference.candidates(name), key=lambda entry: entry.rank)
            if entry.operator.name == name and entry.operator.domain in domains
        ]
        if measured := self._ordered(pool, kernel):
            namesakes = (operator for operator in named if operator.key in pool)
            chosen = self._called(measured, complaint.at) or _first_public(namesakes)
            # The operator named like the kernel may have failed earlier when measured, with another
            # message.
            if not chosen and (namesake := _first_public(named)) and not _is_private(namesake):
                return _subject(namesake, "kernel name", measured, pool)
            return _subject(chosen or measured[0], "measured", measured, pool)
        pool = {
            operator.key: []
            for operator in self._reference.catalog.operators
            if operator.domain in domains
            and any(each.symbol == kernel for each in operator.implementations)
        }
        owners = self._ordered(pool, kernel)
        chosen = _first_public([*named, *owners])
        if (called := self._lone_call(complaint.at, domains)) and called is not chosen:
            return Subject(called, "traceback", (chosen,) if chosen else ())
        if not chosen:
            return None
        return _subject(chosen, "symbol" if chosen.key in pool else "kernel name", owners, pool)

    def _messages(self, is_wanted: Callable[[str], bool]) -> dict[str, Seen]:
        index: dict[str, Seen] = {}
        for operator in self._merged.operators:
            key = operator.key
            for call in operator.observations if key in self._reference.by_key else ():
                if call.message and is_wanted(call.message):
                    index.setdefault(call.message, {}).setdefault(key, []).append(call)
        return index

    def _ordered(self, keys: Iterable[Key], words: str) -> list[Operator]:
        """Sort operators: public ones first, then those whose names are most like `words`."""
        entries = [self._reference.by_key[key] for key in keys]
        names = {entry.operator.qualified_name for entry in entries}
        parts = set(re.findall(r"[a-z0-9]+", words.lower()))

        def order(rank: int, op: Operator) -> tuple[object, ...]:
            called = {name for call in op.observations for name in call.calls} - {op.qualified_name}
            is_known_as = any(alias.rpartition(".")[2] == words for alias in op.aliases)
            shared = len(parts.intersection(op.name.split("_")))
            nearness = not is_known_as, -shared, not op.aliases, bool(called & names)
            return _is_private(op), *nearness, rank, len(op.name), op.key

        return [e.operator for e in sorted(entries, key=lambda e: order(e.rank, e.operator))]

    def _called(self, operators: list[Operator], at: int) -> Operator | None:
        """The operator that the traceback's last line calls, if it calls just one of these."""
        by_word: dict[str, Operator] = {}
        for operator in operators:
            for name in (*operator.aliases, operator.name):
                by_word.setdefault(name, operator)
                by_word.setdefault(name.rpartition(".")[2], operator)
        calls = _CALL.findall(failed_line(self._text, at))
        called = [by_word.get(call) or by_word.get(call.rpartition(".")[2]) for call in calls]
        found = {operator.key: operator for operator in called if operator}
        return found.popitem()[1] if len(found) == 1 else None


def domains_of(catalog: Catalog, framework: str, reader: ErrorReader) -> set[str]:
    """The domains to search for an error's operator: the framework's, and those of source trees."""
    own = (s for s in catalog.inspected if s.framework == framework or s.build == SOURCE_TREE)
    return set(reader.domains).union(*(seen.domains for seen in own))


def _first_public(operators: Iterable[Operator]) -> Operator | None:
    return min(operators, key=_is_private, default=None)


def _is_private(operator: Operator) -> bool:
    return operator.name.startswith("_") or operator.domain.startswith("_")


def _subject(chosen: Operator, found_by: str, operators: list[Operator], pool: Seen) -> Subject:
    others = [operator for operator in operators if operator.key != chosen.key]
    others.sort(key=lambda op: (_is_private(op), not op.aliases, op.name.endswith("_")))
    return Subject(chosen, found_by, tuple(others), tuple(pool.get(chosen.key, ())))
