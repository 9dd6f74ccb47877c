"""The builds in which a registration counts.

A list of kernels or schemas stands in a `Register...` function, which may be called under `#if`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from opatlas.scanning.cpp import Branch, Finding, Findings, noted, texts

FUNCTION = "function"  # the note: its name and its last line
CALL = "call"  # the note: the function's name

UNUSUAL = frozenset(
    (
        *(f"DISABLE_{kind}_OPS" for kind in ("CONTRIB", "ML", "GENERATION")),
        *("DISABLE_FLOAT8_TYPES", "DISABLE_FLOAT4_TYPES", "DISABLE_SPARSE_TENSORS"),
        *("DISABLE_OPTIONAL_TYPE", "DISABLE_STRING_TYPE", "REDUCED_OPS_BUILD", "USE_CUDA_MINIMAL"),
        *("ORT_MINIMAL_BUILD", "ORT_EXTENDED_MINIMAL_BUILD", "_OPSCHEMA_LIB_"),
        *("BUILD_CUDA_EP_AS_PLUGIN", "ORT_USE_EP_API_ADAPTERS"),
    )
)
"""Macros that an ordinary build does not define."""
_CALL = re.compile(r"(Register\w+)\(\*?\w*\)+;")
_DISABLING = re.compile(r"(!?)defined\((?:ORT_)?DISABLE_\w+\)")


def read_functions(path: str, branch: Branch) -> Findings:
    text, built = branch.unit.files[path].text, set(texts(branch.unit.tokens([path])))
    for call in _CALL.finditer(text):
        if call[1] not in built:  # it stands under an #if that does not hold
            yield Finding(path, text.count("\n", 0, call.start()) + 1, note=(CALL, call[1])), False
    for name, declarations in branch.unit.outline(path).declared.items():
        for function in (each for each in declarations if each.kind == "function" and each.body):
            if name.startswith("Register"):
                yield noted(function.name, FUNCTION, name, str(function.body[-1].line))
            for token, following in zip(function.body, function.body[1:], strict=False):
                if token.text.startswith("Register") and following.text == "(":
                    yield noted(token, CALL, token.text)[0], token.region.condition


def _terms(condition: str) -> Iterator[str]:
    """The parts of a condition that must all hold."""
    depth, parts = 0, []
    for part in condition.split(" && ") if condition else ():
        parts.append(part)
        if not (depth := depth + part.count("(") - part.count(")")):
            yield " && ".join(parts)
            parts = []


def _is_choice(condition: str) -> bool:
    outside = (part.count("(") - part.count(")") for part in condition.split(" || ")[:-1])
    depth = 0
    return any(not (depth := depth + change) for change in outside)


def all_of(*conditions: str, given: str = "") -> str | None:
    """Empty if they hold in every ordinary build, and `None` if they hold in none.

    `given` is a term that is known to hold.
    """
    terms = {given: None}
    for condition in conditions:
        for term in [f"({condition})"] if _is_choice(condition) else _terms(condition):
            if term == "0":
                return None
            if not (switch := _DISABLING.fullmatch(term)):
                terms[term] = None
            elif not switch[1]:
                return None
    if any(f"!{term}" in terms for term in terms):
        return None
    del terms[given]
    joined = " && ".join(terms)
    return joined[1:-1] if len(terms) == 1 and joined.startswith("(") else joined


def any_of(conditions: Iterable[str | None]) -> str | None:
    possible = [each for each in dict.fromkeys(conditions) if each is not None]
    if "" in possible or len(possible) < 2:
        return min(possible, default=None)
    return " || ".join(f"({each})" if " && " in each else each for each in possible)


class Callers:
    def __init__(self, functions: Iterable[Finding], calls: Iterable[Finding]) -> None:
        self._functions: dict[str, list[Finding]] = {}
        self._calls: dict[str, list[Finding]] = {}
        self._known: dict[tuple[str, int], str | None] = {}
        self._definitions: Counter[str] = Counter()
        for function in functions:
            self._definitions[function.note[1]] += 1
            self._functions.setdefault(function.path, []).append(function)
        for call in calls:
            self._calls.setdefault(call.note[1], []).append(call)

    def condition(self, place: Finding, own: str) -> str | None:
        """With the conditions under which the function around a place is called."""
        function = self._around(place)
        called = self._called(function) if function else ""
        return None if called is None else all_of(called, own)

    def _around(self, place: Finding) -> Finding | None:
        functions = self._functions.get(place.path, ())
        return next((f for f in functions if f.line <= place.line <= int(f.note[2])), None)

    def _called(self, function: Finding) -> str | None:
        key = function.path, function.line
        if key not in self._known:
            self._known[key] = ""  # for a function that calls itself, or that no one here calls
            calls = self._calls.get(function.note[1], [])
            if self._definitions[function.note[1]] > 1:
                calls = [call for call in calls if call.path == function.path]
            # A caller that nothing here calls says nothing about an ordinary build.
            used = [c for c in calls if not (f := self._around(c)) or f.note[1] in self._calls]
            if calls := used or calls:
                self._known[key] = any_of(self.condition(call, call.condition) for call in calls)
        return self._known[key]

    def missing(self) -> Iterator[Finding]:
        """The calls that every build makes to a list of kernels which the scan did not meet."""
        for name, calls in self._calls.items():
            if name.endswith("Kernels") and name not in self._definitions:
                yield from (call for call in calls if self.condition(call, call.condition) == "")
