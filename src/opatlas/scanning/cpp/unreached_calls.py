"""Finds calls that register something but that a dialect's `read` did not reach."""

import re
from collections.abc import Collection, Iterator

from opatlas.model import replace
from opatlas.scanning.cpp.build_branch import Branch
from opatlas.scanning.cpp.findings import Finding, Findings, noted
from opatlas.scanning.cpp.tokens import texts

_WRITTEN = "written"
_NAME_AND_MORE = re.compile(r'\{?"(?:\w+::)?(\w+)[\w.]*",')


def written_calls(path: str, branch: Branch, start: re.Pattern[str]) -> Findings:
    """Note each call whose three tokens before the `(` match `start`, as `m.def` might."""
    tokens = branch.unit.tokens([path])
    words = texts(tokens)
    for at in range(3, len(words) - 2):
        is_call = words[at] == "(" and start.fullmatch("".join(words[at - 3 : at]))
        if is_call and (named := _NAME_AND_MORE.match("".join(words[at + 1 : at + 4]))):
            yield noted(tokens[at - 1], _WRITTEN, named[1])


def overlooked(
    findings: list[Finding], remedy: str, known: Collection[str] = ()
) -> Iterator[Finding]:
    """Report each call that `written_calls` noted, if nothing else was found on its line.

    A call on a `known` operator gives a warning. Other calls give one note for each file.
    """
    written = [f for f in findings if f.note[:1] == (_WRITTEN,)]
    reached = {(f.path, f.line) for f in findings if f.note[:1] != (_WRITTEN,)}
    reported = {f.path for f in findings if f.problem and not f.quiet}
    mentioned = set()
    for each in written:
        if (each.path, each.line) in reached or each.path in reported:
            continue
        name = each.note[1]
        why = f"the call that registers `{name}` is made on an object that is not known"
        problem = replace(each, note=(), problem=why, remedy=remedy)
        if name in known:
            yield replace(problem, names=(name,))
        elif each.path not in mentioned:
            mentioned.add(each.path)
            yield replace(problem, hides=False, quiet=True)
