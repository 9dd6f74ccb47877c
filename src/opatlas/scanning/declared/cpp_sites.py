"""The sites of a C++ file, found by pattern: calls, methods, branches, rows and enums."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

from opatlas.model import Schema, replace
from opatlas.scanning.cpp.comments import documentation
from opatlas.scanning.cpp.conditions import Condition, all_of, describe, negate
from opatlas.scanning.cpp.file_symbols import GROUP, TEMPLATE, blanked
from opatlas.scanning.cpp.if_expressions import holds
from opatlas.scanning.cpp.macros import Macros
from opatlas.scanning.cpp.source_file import Directive, SourceFile
from opatlas.scanning.cpp.symbol_index import RAISES_ONLY, split_list
from opatlas.scanning.cpp.tokens import COMMENT, QUOTED
from opatlas.scanning.cpp.word_search import words_in
from opatlas.scanning.declaration import Word
from opatlas.scanning.declared.sites import Form, Site, Wanted

_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)\(([\w\s,.$\\]*)\)((?>.*\\\n)*+.*)")
_CALL = re.compile(TEMPLATE + r"(?P<variable>\w++\s*+)?" + GROUP)
_OWNER = re.compile(r"(\w+)(?:<[^<>]*>)?::\Z")
_BODY = re.compile(r"[\w\s]*+(\{(?:[^{}]{0,500}+\})?)")
_TYPE_BEFORE = re.compile(r"(?<!return)(?<!else)(?<=[\w*&])\s+(?:\w+::)*\Z")
_ASSIGNED = re.compile(r"\s*+\[([^][;]++)\]\s*+=(?!=)(?>[^=;]{0,100}+=){0,20}+([^;]{0,200})")
_COMPARED = re.compile(r'(?:\(\))?\s*+==\s*+("[\w:.]++")')
_PREFIX = r"(?:\w++::)*(?:[A-Za-z0-9]+_(?:OP_|TYPE_)*(?=[A-Z])|(?<=::))"  # `OP_` or `Op::`
_CASE = re.compile(rf"(case {_PREFIX})\w++\s*+:(?!:)")
_ROW = re.compile(r"\{(?=\s*+(?:\"[\w:.]++\"|[A-Zk][\w:]++|\w++::[\w:]++)\s*+,)")
_ROW_TEXT = re.compile(r"\{([^{};]{0,400}+)")
_TABLE_BEFORE = re.compile(r"\b(\w++)\s*+(?:\[\w*\]|\(\))?\s*+(?:=|\{\s*return)?[\s({]*\{\s*\Z")
_ENUM = re.compile(r"\benum\s++(?:class\s++)?(\w*+)[\w\s:]*+\{([^{}]*+)\}\s*+(\w*+)")
_MEMBER = re.compile(r"(\w++)[^,]*+")
_NOT_CODE = re.compile(f"{QUOTED}|{COMMENT}", re.DOTALL)
_NAME = re.compile(r"&?\s*(?:::)?([A-Za-z_][\w:.]*+)\s*(?:<.*>)?(?:\(\))?", re.DOTALL)
_CONSTANT = re.compile(r"(^|::)k?[A-Z]\w*$|::\w+$")
_STUB = re.compile(r"\{\s*(\w*(NO|NOT|UNIMPLEMENTED|UNSUPPORTED)(_\w+)?|LOG\(FATAL\))\b[^;]*;\s*\}")
_ONE_NAME = re.compile(r'\s*("|[A-Z]\w*(_|::)\w+\s*(,|$))')  # as in `Registrar r("Add", f);`
_STRING = re.compile(r'(?:[\w:]+\()?((?:"\d+"\s*)+)(?:\).*)?', re.DOTALL)
NESTING = 4  # how many macros deep a site may be


class Define(NamedTuple):
    parameters: list[str]
    body: str

    def expanded(self, arguments: list[str]) -> str:
        values = dict(zip(self.parameters, arguments, strict=False))
        values["__VA_ARGS__"] = ", ".join(arguments[len(self.parameters) - 1 :])

        def value(found: re.Match[str]) -> str:
            if found[2] not in values:
                return found[0]
            return f'"{values[found[2]]}"' if found[1] else values[found[2]]

        return re.sub(r"\s*##\s*", "", re.sub(r"((?<!#)#)?\b([\w$]+)", value, self.body))


def defines_in(text: str) -> dict[str, Define]:
    return {
        name: Define(re.findall(r"[\w.$]+", parameters), body.replace("\\\n", " "))
        for name, parameters, body in _DEFINE.findall(text)
        if body.strip()  # a build option may define a macro as nothing
    }


def cpp_sites(path: str, text: str, wanted: Wanted, wrappers: Mapping[str, Define]) -> list[Site]:
    """The calls of `wrappers` are expanded, since those macros hold wanted sites."""
    found = sorted(_sites(text, wanted, wrappers, 0), key=lambda pair: pair[0])
    lines, conditions = _conditions(text) if found else ([], [])
    sites, line, counted = [], 1, 0
    for at, site in found:
        line += text.count("\n", counted, counted := at)
        if (condition := conditions[bisect(lines, line) - 1]) is not False:
            site = replace(site, path=path, line=line, schema=partial(_schema, text, at))
            sites.append(replace(site, condition=describe(condition)))
    return sites


def _sites(
    text: str, wanted: Wanted, wrappers: Mapping[str, Define], depth: int
) -> Iterator[tuple[int, Site]]:
    heads = [word for word in words_in(text) if word in wrappers or wanted(word)]
    cases = [case for case in _CASE.finditer(text) if wanted(case[1].rstrip(":"))]
    code = blanked(text) if heads or cases else ""
    for case in (case for case in cases if code.startswith("case", case.start())):
        yield case.start(), _site("branch", case[1].rstrip(":"), case[0][len("case ") : -1])
    for head, at in _occurrences(code, heads):
        end, before = at + len(head), code[max(0, at - 100) : at]
        if wanted(head) and (row := _ASSIGNED.match(code, end)):
            given = ", ".join(text[slice(*row.span(part))] for part in (1, 2))
            yield at, _site("table", head, given)
        if wanted(head) and (compared := _COMPARED.match(text, end)):
            yield at, _site("branch", head, compared[1])
            continue
        if not (call := _CALL.match(code, end)):
            continue
        given = text[slice(*call.span(2))]
        if head in wrappers and depth < NESTING:
            inner = wrappers[head].expanded(split_list(given))
            yield from ((at, site) for _, site in _sites(inner, wanted, wrappers, depth + 1))
        if not wanted(head) or (call["variable"] and not _ONE_NAME.match(given)):
            continue
        if (body := _BODY.match(code, call.end())) and (owner := _OWNER.search(before)):
            raises = bool(RAISES_ONLY.fullmatch(body[1]) or _STUB.fullmatch(body[1]))
            yield at, replace(_site("method", head, owner[1]), raises=raises)
        elif head.isupper() or call["variable"] or not (body or _TYPE_BEFORE.search(before)):
            yield at, _site("macro" if head.isupper() else "call", head, given)
    for enum in _ENUM.finditer(code):
        if (name := enum[1] or enum[3]) in heads:
            for member in _MEMBER.finditer(code, *enum.span(2)):
                yield member.start(), Site("enum", name, "", 0, {0: (Word(member[1], "name"),)})
    if heads:
        yield from _rows(text, code, heads)


def _rows(text: str, code: str, heads: list[str]) -> Iterator[tuple[int, Site]]:
    table = ""
    for row in _ROW.finditer(text):
        before = code[max(0, row.start() - 200) : row.start()]
        if not before.rstrip().endswith(","):
            start = _TABLE_BEFORE.search(before) if before.rstrip().endswith("{") else None
            table = start[1] if start else ""
        if table in heads and (cells := _ROW_TEXT.match(code, row.start())):
            yield row.start(), _site("table", table, text[slice(*cells.span(1))])


def _occurrences(code: str, words: list[str]) -> Iterator[tuple[str, int]]:
    for word in words:
        at = -1
        while (at := code.find(word, at + 1)) >= 0:
            around = code[at - 1 : at] + code[at + len(word) : at + len(word) + 1]
            if not any(mark.isalnum() or mark == "_" for mark in around):
                yield word, at


def _site(form: Form, head: str, given: str) -> Site:
    strings: list[str] = []

    def numbered(found: re.Match[str]) -> str:
        strings.append(found[0][1:-1])
        return f'"{len(strings) - 1}"' if found[0][0] == '"' else " "

    def word(code: str) -> Word:
        if string := _STRING.fullmatch(code):
            return Word("".join(strings[int(at)] for at in re.findall(r"\d+", string[1])), "text")
        if not (name := _NAME.fullmatch(code)):
            return Word(code, "number" if code.isdecimal() else "code")
        # Only a macro can make a name of a word such as `relu`. A function gets its value.
        is_variable = form != "macro" and not _CONSTANT.search(name[1])
        return Word(name[1], "variable" if is_variable else "name")

    parts = split_list(_NOT_CODE.sub(numbered, given))
    items = (split_list(part[1:-1]) if part.startswith("{") else [part] for part in parts)
    words = (tuple(map(word, filter(None, each))) for each in items)
    return Site(form, head, "", 0, dict(enumerate(words)))


def _schema(text: str, at: int) -> Schema:
    """The comment above a site is its doc, unless more sites follow directly."""
    start = text.rfind("\n", 0, at) + 1
    above = re.search(r"(?m)(^[ \t]*(//|/\*|\*).*\n)*\Z", text[max(0, start - 4000) : start])
    is_alone = re.compile(r"[^;{]*+(\{|;.*\n\s*(\n|//|\Z))").match(text, at, at + 1000)
    return Schema(doc=documentation(f"\n{above[0]}") if above and is_alone else "")


def _conditions(text: str) -> tuple[list[int], list[Condition]]:
    """The line of each directive, and the condition from there on."""
    lines, conditions = [0], list[Condition]([True])
    opened: list[list[Condition]] = []  # for each `#if`, the tests of its branches so far
    for part in SourceFile(text).parts:
        if not (isinstance(part, Directive) and re.match("if|el|endif", part.keyword)):
            continue
        test = part.keyword in ("else", "endif") or holds(part, Macros(), frozenset())
        if part.keyword.startswith("if"):
            opened.append([test])
        elif opened and part.keyword == "endif":
            opened.pop()
        elif opened:
            opened[-1][-1:] = [negate(opened[-1][-1]), test]
        lines.append(part.line)
        conditions.append(all_of(*chain.from_iterable(opened)))
    return lines, conditions
