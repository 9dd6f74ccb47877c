"""The spellings of an operator's name, as people, programs and error messages write it."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import translate
from functools import cached_property
from typing import NamedTuple

from opatlas.model import Operator

Key = tuple[str, str]

_SEPARATOR = re.compile(r"::|[:.]")
# A name may come with a version, as in `Conv(11)` and `Conv-11`, or with its arguments.
_CALLED = re.compile(r"([^(]+?) ?(?:\((\d{1,9})\)|- ?(\d{1,9})|\(.*\).*)")
_WORD = re.compile(r"\w+")
_MOST_PARTS = 12  # the work grows with the square of the number of parts


class Match(NamedTuple):
    key: Key
    overload: str | None = None  # where the spelling names one
    version: int | None = None


class Names:
    def __init__(self, operators: Iterable[Operator]) -> None:
        self._operators = list(operators)
        self._by_name: dict[str, list[Operator]] = {}
        for operator in self._operators:
            self._by_name.setdefault(operator.name.casefold(), []).append(operator)

    def find(self, text: str) -> list[Match]:
        """Find the operators that a spelling may mean. Matches in the same letter case win."""
        text = text.strip().strip("'\"`")
        found = self._find(text)
        if not found and (called := _CALLED.fullmatch(text)):
            version = int(digits) if (digits := called[2] or called[3]) else None
            found = [match._replace(version=version) for match in self._find(called[1])]
            if called[3]:  # `resnet-50` is not a version of `resnet`
                return [match for match in found if self._has_versions(match.key)]
        return found

    def _has_versions(self, key: Key) -> bool:
        named = (op for op in self._by_name[key[1].casefold()] if op.key == key)
        return any(schema.version is not None for op in named for schema in op.schemas)

    def matching(self, *patterns: str) -> set[Key]:
        """Find the operators that match any of the names or shell patterns."""
        return set().union(*map(self._matching, patterns))

    def mentioned_in(self, text: str) -> set[Key]:
        """Find every operator that a text may name. The result can include others too."""
        words = _WORD.findall(text.casefold())
        return set().union(*filter(None, map(self._by_word.get, ("", *words))))

    @cached_property
    def _by_word(self) -> dict[str, list[Key]]:
        index: dict[str, list[Key]] = {}
        for operator in self._operators:
            for name in (operator.name, *operator.aliases):
                *_, last = "", *_WORD.findall(name.casefold())
                index.setdefault(last, []).append(operator.key)
        return index

    def _matching(self, pattern: str) -> set[Key]:
        keys = {match.key for match in self.find(pattern)}
        if keys or not re.search(r"[*?[]", pattern):
            return keys
        spell = _spellings if _SEPARATOR.search(pattern) else lambda operator: [operator.name]
        pattern = pattern.replace("::", ":")  # `_spellings` writes a single colon
        for flags in (re.NOFLAG, re.IGNORECASE):
            fits = re.compile(translate(pattern), flags).match
            if keys := {op.key for op in self._operators if any(map(fits, spell(op)))}:
                break
        return keys

    def _find(self, text: str) -> list[Match]:
        parts = _SEPARATOR.split(text)
        named = [(op.name == text, Match(op.key)) for op in self._by_name.get(text.casefold(), ())]
        found = self._aliased(text, 0)
        # An exact alias wins over a name, since an outdated operator may have that name.
        if not any(is_exact for is_exact, _ in found):
            found += named
        if 1 < len(parts) <= _MOST_PARTS:
            found += self._qualified(text)
        found = found or self._abridged(parts)
        exact = [match for is_exact, match in found if is_exact]
        return list(dict.fromkeys(exact or [match for _, match in found]))

    def _abridged(self, parts: list[str]) -> list[tuple[bool, Match]]:
        """Match an alias whose start is left out or renamed: `nn.Linear`, `th.linalg.eigh`."""
        text = ".".join(parts)
        if found := self._aliased(text, -len(parts)):
            return found
        if len(parts) == 1:
            return []
        for library in self._libraries:
            if names := _full_names(library, text):
                return next(filter(None, map(self._spelled_out, names)), [])
        if len(parts) == 2:  # one letter is a variable, or the short name of a module
            return self._aliased(parts[1], -1) if len(parts[0]) == 1 else []
        if all(part.startswith("_") for part in parts[1:-1]):  # Python's private modules
            return self._aliased(f"{parts[0]}.{parts[-1]}", 0)
        return self._aliased(".".join(parts[1:]), 1)

    def _spelled_out(self, name: str) -> list[tuple[bool, Match]]:
        """Match the end of an alias, or `DOMAIN:NAME`."""
        if ":" in name:
            return list(self._qualified(name))
        return self._aliased(name, -len(name.split(".")))

    @cached_property
    def _libraries(self) -> list[str]:
        """The Python packages that aliases start with."""
        aliases = (alias for operator in self._operators for alias in operator.aliases)
        return sorted({alias.partition(".")[0] for alias in aliases if "." in alias})

    def _qualified(self, text: str) -> Iterator[tuple[bool, Match]]:
        """Try each way to split the text into DOMAIN.NAME.OVERLOAD: any part may hold dots."""
        marks = list(_SEPARATOR.finditer(text))
        starts = [(None, 0), *((text[: mark.start()], mark.end()) for mark in marks)]
        ends = [(len(text), None), *((m.start(), text[m.end() :]) for m in marks if m[0] == ".")]
        for qualifier, start in starts:
            for end, suffix in ends:
                for operator in self._by_name.get(text[start:end].casefold(), ()):
                    overload = None if suffix is None else _overload(operator, suffix)
                    if (suffix is None or overload is not None) and _is_in(operator, qualifier):
                        yield operator.name == text[start:end], Match(operator.key, overload)

    def _aliased(self, text: str, start: int) -> list[tuple[bool, Match]]:
        """The operators with an alias whose dotted parts, from `start` on, are the text."""
        found = self._by_alias_end.get(text.rpartition(".")[2].casefold(), ())
        ends = ((".".join(alias.split(".")[start:]), key) for alias, key in found)
        return [(end == text, Match(key)) for end, key in ends if end.casefold() == text.casefold()]

    @cached_property
    def _by_alias_end(self) -> dict[str, list[tuple[str, Key]]]:
        index: dict[str, list[tuple[str, Key]]] = {}
        for operator in self._operators:
            for alias in operator.aliases:
                end = alias.rpartition(".")[2].casefold()
                index.setdefault(end, []).append((alias, operator.key))
        return index


def _full_names(library: str, text: str) -> list[str]:
    """Expand one of a library's own short forms. The result is empty for any other text."""
    from opatlas.catalog.support.runtime import runtime_rules  # most names are found without it

    for pattern, names in runtime_rules(library).short_names.items():
        if match := re.fullmatch(pattern, text):
            return list(map(match.expand, names))
    return []


def _spellings(operator: Operator) -> list[str]:
    qualified = (operator.domain + mark + operator.name for mark in (":", "."))
    return [operator.name, *qualified, *operator.aliases]


def _overload(operator: Operator, word: str) -> str | None:
    names = {schema.overload for schema in operator.schemas}
    names |= {kernel.overload for kernel in operator.implementations}
    folded = {"default": "", **{name.casefold(): name for name in sorted(names) if name}}
    return word if word and word in names else folded.get(word.casefold())


def _is_in(operator: Operator, qualifier: str | None) -> bool:
    """Whether the qualifier names the operator's domain, as `ops.aten` or `onnx` do.

    Either may have more at its start: those two mean `aten` and `ai.onnx`.
    """
    if qualifier is None:
        return True
    given, domain = qualifier.casefold(), operator.domain.casefold()
    if not (given and domain):
        return given == domain
    return f".{given}".endswith(f".{domain}") or domain.endswith(f".{given}")
