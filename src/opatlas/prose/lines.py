"""Indentation. Lines have no trailing space here, so a blank one is empty."""

import re
from typing import NamedTuple

_CONTROL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_FENCE = re.compile(r"( *+(?:[-*+] +|\d+[.)] +|\w[^`~]*: *)?)(`{3,}+|~{3,}+) *+([^`~]*)")
_LANGUAGE = re.compile(r"(?:\{?\.?([\w+#-]++)\}?(?: +\w+=\S.*)?)?")


def cleaned(text: str) -> str:
    """Remove the characters that a terminal acts on, and use one kind of line end."""
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def split_lines(text: str) -> list[str]:
    return [line.rstrip() for line in cleaned(text).expandtabs(4).split("\n")]


def doc_lines(text: str) -> list[str]:
    """The lines of a docstring, whose first line stands beside the quotes and has no margin."""
    lines = split_lines(text)
    first, rest = lines[0], lines[1:]
    if first.startswith(" "):
        return dedent(lines)
    opens_block = first.endswith(":") or first.startswith((".. ", "- ", "* ", "1. ", ":param "))
    if opens_block and _is_one_block(rest):
        return lines
    return [first, *dedent(rest)]


def _is_one_block(lines: list[str]) -> bool:
    """Whether no line is indented less than the first."""
    margins = [indent(line) for line in lines if line]
    return not margins or margins[0] == min(margins)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def dedent(lines: list[str]) -> list[str]:
    margin = min((indent(line) for line in lines if line), default=0)
    return [line[margin:] for line in lines]


def unindented(lines: list[str], margin: int | None = None) -> list[str]:
    """Remove up to `margin` spaces from each line; by default, as many as the first line has."""
    if margin is None:
        margin = next((indent(line) for line in lines if line), 0)
    return [line[min(margin, indent(line)) :] for line in lines] if margin else lines


def skip_blank(lines: list[str], start: int) -> int:
    """The first line from `start` on that is not blank."""
    return next((at for at in range(start, len(lines)) if lines[at]), len(lines))


def block_end(lines: list[str], start: int, margin: int) -> int:
    """The line after the block that begins at `start` and is indented by at least `margin`."""
    end, prefix = start, " " * margin
    for at in range(start, len(lines)):
        if line := lines[at]:
            if not line.startswith(prefix):
                break
            end = at + 1
    return end


class Fence(NamedTuple):
    before: str  # what stands before it on its first line
    language: str
    code: list[str]
    end: int


def fence_at(lines: list[str], at: int) -> Fence | None:
    """Fenced code or a doctest that starts at a line, however it is indented."""
    line = lines[at]
    if line.lstrip().startswith(">>> "):
        end = next((n for n in range(at, len(lines)) if not lines[n]), len(lines))
        return Fence(line[: indent(line)], "python", lines[at:end], end)
    match = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
    if not match:
        return None
    before, fence, info = match.groups()
    named = _LANGUAGE.fullmatch(info)
    language = (named[1] or "") if named else ""
    code = [] if named else [" " * len(before) + info]
    for end in range(at + 1, len(lines)):
        if lines[end].endswith(fence) and not lines[end].rstrip(fence[0]).count(fence):
            return Fence(before, language, [*code, lines[end].rstrip(fence[0]).rstrip()], end + 1)
        code.append(lines[end])
    return Fence(before, language, code, len(lines))
