"""Finds damage that would hide registrations without causing any other error."""

import re

from opatlas.scanning.cpp.file_symbols import blanked
from opatlas.scanning.cpp.source_file import CodeSpan, Directive, SourceFile

_CONFLICT_MARK = re.compile(r"\n(?:<{7}|={7}|>{7})(?!\S)")


def damage_in(file: SourceFile, brace_macros: set[str]) -> tuple[int, str] | None:
    """Return a line and a clause for a mark of a merge conflict, or for unbalanced braces.

    Every `#if` must have its `#endif`. Braces are not checked if one of `brace_macros` is used.
    """
    levels: list[list[int]] = [[0]]  # for each open `#if`, the braces that each branch leaves open
    tests: list[list[Directive]] = []
    uneven = []  # (line, fewest, most) for each `#if` whose branches leave different numbers open
    for part in file.parts:
        if isinstance(part, CodeSpan):
            code = blanked(part.text)
            if mark := _CONFLICT_MARK.search(code):
                line = part.line + part.text.count("\n", 0, mark.end())
                return line, "this line is a mark of a merge conflict"
            levels[-1][-1] += code.count("{") - code.count("}")
        elif part.keyword in ("if", "ifdef", "ifndef"):
            levels.append([0])
            tests.append([part])
        elif part.keyword in ("else", "elif", "elifdef", "elifndef"):
            levels[-1].append(0)
            tests[-1].append(part)
        elif part.keyword == "endif":
            lines, branches = tests.pop(), levels.pop()
            counts = [n for n, test in zip(branches, lines, strict=True) if test.name != "0"]
            counts += [0] if len(lines) == 1 or not counts else []  # builds that skip the `#if`
            levels[-1][-1] += min(counts)
            if max(counts) > min(counts):
                uneven.append((lines[0].line, min(counts), max(counts)))
    if not brace_macros.isdisjoint(file.words):
        return None
    least, last = levels[0][0], file.text.rstrip().count("\n") + 1
    if least > 0:
        return last, "a `{` on this line or above has no `}`"
    if least + sum(most - fewest for _, fewest, most in uneven) < 0:
        return last, "a `}` on this line or above has no `{`"
    # One `#if` may close what another opened, so only a lone uneven one is sure to be wrong.
    is_stray = len(uneven) == 1 and uneven[0][1] < 0
    return (uneven[0][0], "a `}` under this #if has no `{`") if is_stray else None
