"""Indentation. Lines have no trailing space here, so a blank one is empty."""

import re

_CONTROL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Without the characters that a terminal acts on, and with one kind of line end."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("", text)


def doc_lines(text: str) -> list[str]:
    """The lines of a docstring, whose first line stands beside the quotes and has no margin."""
    lines = [line.rstrip() for line in printable(text).expandtabs(4).split("\n")]
    first, rest = lines[0], lines[1:]
    if first.startswith(" "):
        return dedent(lines)
    if first.endswith(":") and len(first.split()) <= 2 and _is_one_block(rest):
        return lines
    return [first, *dedent(rest)]


def _is_one_block(lines: list[str]) -> bool:
    """Whether no line goes back to the left of the first."""
    margins = [indent(line) for line in lines if line]
    return not margins or margins[0] == min(margins)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def dedent(lines: list[str]) -> list[str]:
    margin = min((len(line) - len(line.lstrip(" ")) for line in lines if line), default=0)
    return [line[margin:] for line in lines] if margin else lines


def block_end(lines: list[str], start: int, margin: int) -> int:
    """The line after the last one, from `start` on, of those indented by at least `margin`."""
    end, prefix = start, " " * margin
    for at in range(start, len(lines)):
        if line := lines[at]:
            if not line.startswith(prefix):
                break
            end = at + 1
    return end
