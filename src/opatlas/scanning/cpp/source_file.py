"""A file cut into directives and the code between them. Code is tokenized only on demand."""

import re
from collections.abc import Iterator
from functools import cached_property

from opatlas.scanning.cpp.tokens import (
    COMMENT,
    QUOTED,
    RAW,
    Lexemes,
    Token,
    lex,
    many,
    tokenize,
)
from opatlas.scanning.cpp.word_search import Search, words_in

_SKIPPED = rf"{COMMENT}|(?<=[0-9a-fA-F])'(?=[0-9a-fA-F])|(?<!R){QUOTED}|/"
IN_DIRECTIVE = r"[^\n\\]++|\\.?"
_CODE = re.compile(many(rf"""[^#"'/]++|{_SKIPPED}"""), re.DOTALL)
_LINE = re.compile(many(rf"""[^\n\\"'/]++|\\.?|{_SKIPPED}"""), re.DOTALL)
_UNBRACED = re.compile(many(rf"""[^{{}}#"'/]++|{_SKIPPED}|\#{many(IN_DIRECTIVE)}"""), re.DOTALL)
OPENS_NAMESPACE = re.compile(
    r'(?:\bnamespace\b([\w\s:]*)|extern\s*"C(?:\+\+)?"\s*)(?:/[/*].*\s*)?\Z'
)
_ARGUMENT = re.compile(r"\{[^{}\n]{0,80}\}\s*[,)]")  # as in `void f(Options o = {})`
_AFTER_R = re.compile(rf"{RAW}|{QUOTED}", re.DOTALL)
_DIRECTIVE = re.compile(r"#[\s\\]*(\w*)[\s\\]*(.*)", re.DOTALL)
_NAME = re.compile(r"\w*")
_INCLUDED = re.compile(r'"[^"\n]+(?=")|<[^>\n]+(?=>)')
_NAMESPACE = re.compile(r"namespace\s++([\w:]++)\s*+[{;]")
_GUARD = re.compile(r"(?:ifndef |if !\s*defined[\s(]*)(\w+)[\s)]*(?:/[/*].*)?", re.DOTALL)


class CodeSpan:
    def __init__(self, text: str, line: int) -> None:
        self.text = text
        self.line = line
        self._tails: dict[int, CodeSpan] = {}

    @cached_property
    def lexemes(self) -> Lexemes:
        return lex(self.text)

    def tail(self, search: Search) -> "CodeSpan | None":
        """Return the code from shortly before the search's first match; `None` if none matches.

        Registrations are usually at the end of a file, so this avoids tokenizing most of it.
        """
        if (first := search.first_mention(self.text)) is None:
            return None
        cut = self.text.rfind("\n}", 0, first) + 1
        if cut not in self._tails:
            in_code = cut and _skip(_CODE, f"{self.text[:cut]}#", 0) == cut
            line = self.line + self.text.count("\n", 0, cut)
            self._tails[cut] = CodeSpan(self.text[cut:], line) if in_code else self
        tail = self._tails[cut]
        return None if next(search.positions(tail.lexemes[0]), None) is None else tail


class Directive:
    def __init__(self, keyword: str, rest: str, line: int) -> None:
        self.keyword = keyword
        self.rest = rest
        self.line = line
        self.name = ""  # a macro's name, or an included file's name with its opening `"` or `<`
        if named := (_INCLUDED if keyword == "include" else _NAME).match(rest):
            self.name = named[0]

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self.rest)

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.rest)


Branches = dict[Directive, Directive]


class SourceFile:
    def __init__(self, text: str) -> None:
        self.text = text
        self.parts = list(_cut(f"{text}\n\n#end"))
        last = self.parts[-1]
        closed = isinstance(last, Directive) and (last.keyword, last.rest) == ("end", "")
        if closed:  # the added `#end` is missing if an unclosed comment or string swallowed it
            self.parts.pop()
        directives = [part for part in self.parts if isinstance(part, Directive)]
        self.includes = [d.name for d in directives if d.keyword == "include" and d.name]
        self.defines = [d for d in directives if d.keyword == "define"]
        self.once = any(d.keyword == "pragma" and d.name == "once" for d in directives)
        unclosed = last.line or 1, "a comment or raw string after this line is not closed"
        ends, fault = _match_branches(directives)
        self.fault = fault if closed else unclosed
        if not self.fault and (
            guard := _guard([d for d in directives if d.keyword != "pragma"], ends)
        ):
            self.once = True
            self.parts = [part for part in self.parts if part not in guard]

    def uses(self, search: Search) -> bool:
        """Whether the search finds a name in the code, outside comments and directives."""
        present = search.among(self.words)
        return bool(present.names) and any(
            isinstance(part, CodeSpan) and part.tail(present) for part in self.parts
        )

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.text)

    def blocks(self) -> Iterator[tuple[int, int, int]]:
        """Yield for each top-level block the offsets of the text before it, its `{` and its end.

        The block is empty where a namespace opens or closes, and at the end of the file.
        """
        text = self.text
        start = opened = depth = at = 0
        while (at := _skip(_UNBRACED, text, at)) < len(text):
            if depth:
                # A `}` in column 0 ends the block, since `#if` branches may unbalance braces.
                depth = depth + 1 if text[at] == "{" else 0 if text[at - 1] == "\n" else depth - 1
            elif value := _ARGUMENT.match(text, at):
                at = value.end()
                continue
            elif text[at] == "{" and not OPENS_NAMESPACE.search(text, max(start, at - 200), at):
                opened, depth = at, 1
            else:
                opened = at + 1
            at += 1
            if not depth:
                yield start, opened, at
                start = at
        yield start, opened if depth else len(text), len(text)

    @cached_property
    def namespaces(self) -> set[str]:
        return {word for name in _NAMESPACE.findall(self.text) for word in name.split("::")}


def _cut(text: str) -> Iterator[CodeSpan | Directive]:
    start, line = 0, 1
    while start < len(text):
        mark = _skip(_CODE, text, start)
        code = text[start:mark]
        if code.strip():
            yield (
                CodeSpan(code, line) if start else CodeSpan(f"\n{code}", 0)
            )  # the file's first span gets a leading line break, as later spans have
        line += code.count("\n")
        end = _skip(_LINE, text, mark)
        before = code.rpartition("\n")[2].strip()
        if (not before or before.endswith("*/")) and (found := _DIRECTIVE.match(text, mark, end)):
            yield Directive(found[1].replace("import", "include"), found[2], line)
        start, line = end, line + text.count("\n", mark, end)


def _skip(run: re.Pattern[str], text: str, position: int) -> int:
    """Return where `run` stops matching. Raw strings, which it cannot match, are skipped too."""
    while match := run.match(text, position):
        position = match.end()
        if not (raw := _AFTER_R.match(text, position)):
            break
        position = raw.end()
    return position


def _match_branches(directives: list[Directive]) -> tuple[Branches, tuple[int, str] | None]:
    """Find where the first branch of each `#if` ends. Also report a directive with no partner."""
    opened: list[Directive] = []
    ends: Branches = {}
    for directive in directives:
        if directive.keyword in ("if", "ifdef", "ifndef"):
            opened.append(directive)
        elif directive.keyword in ("elif", "elifdef", "elifndef", "else", "endif"):
            if not opened:
                return ends, (directive.line, f"this #{directive.keyword} has no #if")
            ends.setdefault(opened.pop() if directive.keyword == "endif" else opened[-1], directive)
    return ends, (opened[-1].line, "this #if has no #endif") if opened else None


def _guard(directives: list[Directive], ends: Branches) -> tuple[Directive, ...]:
    """Return the `#ifndef` and `#endif` of an include guard, which is not a build condition."""
    if len(directives) < 3:
        return ()
    test, define = directives[:2]
    guard = _GUARD.fullmatch(f"{test.keyword} {test.rest}")
    if not guard or (define.keyword, define.name) != ("define", guard[1]):
        return ()
    # `#ifndef X` with `#define X 1` sets a default, unless X is named like a header guard.
    if len(define.tokens) > 1 and not re.search(r"_(H|HPP|CUH|INCLUDED)_*$", define.name):
        return ()
    return (test, ends[test]) if ends[test].keyword == "endif" else ()
