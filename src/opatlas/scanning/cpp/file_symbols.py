"""The functions, classes and macro calls of a file, found by pattern and without tokens.

This runs on every file of a tree, so it has to be quick. Macros are not expanded.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from opatlas.plumbing.cache import Stamp
from opatlas.scanning.cpp.findings import Finding
from opatlas.scanning.cpp.source_file import IN_DIRECTIVE, OPENS_NAMESPACE, SourceFile
from opatlas.scanning.cpp.tokens import COMMENT, QUOTED, RAW, many
from opatlas.scanning.cpp.word_search import words_in

GROUP = r"\(((?>[^()]++|\((?>[^()]++|\((?>[^()]++|\([^()]*+\))*+\))*+\))*+)\)"
"""Matches a pair of parentheses with up to three more levels inside."""
NAME = r"(?<![\w.])((?>\w++\s*+(?:<[^<>(){};]*+>\s*+)?::\s*+){0,8}+\w++)"
TEMPLATE = r"\s*+(?:<(?>[^<>(){};]++|<[^<>(){};]*+>)*+>\s*+)?"

_NOT_CODE = re.compile(
    rf"(?<=R){RAW}|(?<![0-9a-fA-F])(?:{QUOTED})|{COMMENT}|\#{many(IN_DIRECTIVE)}", re.DOTALL
)
_CALLED = re.compile(NAME + TEMPLATE + GROUP)
_CLASS = re.compile(
    r"\b(?:class|struct)\s[\w\s]{0,200}?(\w++)\s*+(?<!final )(?:final\s*+)?(?::[^:]|\Z)"
)
_NO_FUNCTION = re.compile(
    r"__\w+|[A-Z][A-Z0-9_]+|void|int|bool|decltype|alignas|sizeof|noexcept|static_assert|requires"
)
_MACRO = re.compile(r"[A-Z][A-Z0-9_]{3,}")
_REGISTERING = re.compile(
    r"(?:\n[ \t]|\) ?\{)[ \t]*+([A-Z_]{0,40}REGISTER[A-Z0-9_]*+)" + GROUP + r"(?!.*\\\n)"
)
_DEVICE = re.compile("CUDA|HIP|MPS|[A-Z]PU|MLU|KERNEL|IMPL")
_ALIAS = re.compile(r"\s*+namespace\s++(\w++)\s*+=\s*+(?:::)?([\w:]++)\s*+")
_DEFAULTS = re.compile(r"\btemplate" + TEMPLATE)


class Symbol(Struct, frozen=True, array_like=True, gc=False):
    """A named declaration. The last four fields are offsets of its start, name, `{` and end."""

    name: str
    scope: str  # the namespaces and classes around it, each followed by `::`
    kind: Literal["function", "prototype", "class", "alias"]  # an alias's `scope` is its target
    line: int
    start: int
    at: int
    opened: int
    end: int


class MacroCall(Struct, array_like=True, gc=False):
    """All the calls of one macro in a file."""

    line: int
    count: int
    words: list[str]  # the identifiers in calls that have several arguments or name a device
    lone: list[str]  # the identifiers in the other calls, which rarely register a kernel


class FileSummary(Struct):
    """What is cached about one file, so that it need not be read while it is unchanged."""

    stamp: Stamp
    includes: list[str]
    macros: dict[str, list[str]]
    lookalikes: dict[str, str]  # maps each word that matches a dialect's `lookalikes` to its name
    dialects: list[str]  # the dialects whose `words` occur in the file
    shaped: dict[str, str]  # maps each word that a dialect's `shapes` found to its name
    symbols: list[Symbol]
    calls: dict[str, MacroCall]
    fault: Finding | None  # damage to the whole file, such as a wrong encoding
    brace_macros: list[str]  # its macros that open or close a block
    headers: dict[str, str] = {}
    mentions: bool = False  # a name that registers operators occurs, perhaps in a comment
    registers: bool = False  # such a name occurs outside comments and directives
    surveyed: bool = False  # some dialect wants to read more than its registrations


def blanked(text: str) -> str:
    """Replace comments, strings and directives with spaces, so that offsets do not change."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), text)


def symbols_of(file: SourceFile) -> tuple[list[Symbol], dict[str, MacroCall]]:
    """Return a file's symbols, and the macro calls that are top-level or named `*REGISTER*`."""
    text, symbols = file.text, []
    given: dict[str, dict[int, str]] = {}
    scopes, line, counted = [""], 1, 0
    for start, opened, end in file.blocks():
        head = blanked(text[start:opened])
        for offset, statement in _statements(head):
            at, first = start + offset, None
            for call in _CALLED.finditer(statement) if "(" in statement else ():
                if _MACRO.fullmatch(call[1]):
                    words = text[at + call.start(2) : at + call.end(2)]
                    given.setdefault(call[1], {})[at + call.start()] = words
                elif not (first or _NO_FUNCTION.fullmatch(call[1])):
                    first = call
            if alias := _ALIAS.fullmatch(statement):
                symbols.append(Symbol(alias[1], alias[2], "alias", line, at, at, at, at))
            has_block = opened < end and at + len(statement) == opened
            found = first or (_CLASS.search(statement) if has_block else None)
            if not found or "=" in _DEFAULTS.sub("", statement[: found.start()]):
                continue
            line += text.count("\n", counted, counted := at + found.start(1))
            owner, mark, name = re.sub(r"\s|<.*?>", "", found[1]).rpartition("::")
            block = (opened, end) if has_block else (at + len(statement), at + len(statement))
            scope = scopes[-1] + owner + mark
            symbols.append(Symbol(name, scope, _kind(first, has_block), line, at, counted, *block))
        if opened == end and text[end - 1 : end] == "}":
            scopes = scopes[:-1] or [""]
        elif opened == end and (
            space := OPENS_NAMESPACE.search(text, max(start, end - 201), end - 1)
        ):
            scopes.append(
                scopes[-1] + "".join(f"{w}::" for w in re.findall(r"\w+", space[1] or ""))
            )
    for call in _REGISTERING.finditer(text) if "REGISTER" in text else ():
        given.setdefault(call[1], {})[call.start(1)] = call[2]
    return symbols, {name: _summed(name, calls, text) for name, calls in given.items()}


def _summed(macro: str, calls: dict[int, str], text: str) -> MacroCall:
    """`calls` has the arguments of each call, by its offset in `text`."""
    words = words_in(" ".join(t for t in calls.values() if "," in t or _DEVICE.search(macro)))
    lone = words_in(" ".join(calls.values())) - words
    return MacroCall(text.count("\n", 0, min(calls)) + 1, len(calls), sorted(words), sorted(lone))


def _statements(head: str) -> Iterator[tuple[int, str]]:
    offset = 0
    for statement in head.split(";"):
        yield offset, statement
        offset += len(statement) + 1


def _kind(call: object, has_block: bool) -> Literal["function", "prototype", "class"]:
    return "prototype" if not has_block else "function" if call else "class"
