"""The cells of tables that are drawn in text. A cell is a list of lines."""

import re
from itertools import pairwise

Rows = list[list[list[str]]]

_SIMPLE_BORDER = re.compile(r"=+(?: +=+)+")
_GRID_BORDER = re.compile(r"\+(?:[-=]+\+)+")
_PIPE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+")
_COLUMN_LIMIT = 40


def table_at(lines: list[str], at: int) -> tuple[Rows, int] | None:
    """The rows of a table that starts at a line, and the line after it. No rows: keep it drawn."""
    line = lines[at]
    if _SIMPLE_BORDER.fullmatch(line):
        return _simple(lines, at)
    if line[0] not in "+|":
        return None
    piped = at + 1 < len(lines) and _PIPE_RULE.fullmatch(lines[at + 1])
    if not piped and not _GRID_BORDER.fullmatch(line):
        return None
    end = next((n for n in range(at, len(lines)) if lines[n][:1] not in ("+", "|")), len(lines))
    if piped:
        rows = [line, *lines[at + 2 : end]]
        return [[[cell.strip()] for cell in row.strip("|").split("|")] for row in rows], end
    return _grid(lines[at:end]), end


def _simple(lines: list[str], at: int) -> tuple[Rows, int]:
    starts = [match.start() for match in re.finditer("=+", lines[at])][:_COLUMN_LIMIT]
    rows: Rows = []
    for end in range(at + 1, len(lines)):
        line = lines[end]
        if _SIMPLE_BORDER.fullmatch(line):
            if end + 1 == len(lines) or not lines[end + 1]:
                return rows, end + 1
        elif line.strip("- "):
            cuts = [_word_start(line, start) for start in starts]
            cells = [line[start:stop].strip() for start, stop in pairwise([*cuts, len(line)])]
            if cells[0] or not rows:
                rows.append([[] for _ in cells])
            for cell, text in zip(rows[-1], cells, strict=True):
                cell.append(text)
    return rows, len(lines)


def _word_start(line: str, column: int) -> int:
    """Cells that are a little out of line must not cut a word in two."""
    return line.rfind(" ", 0, column) + 1 if column < len(line) and line[column] != " " else column


def _grid(lines: list[str]) -> Rows:
    edges = [column for column, char in enumerate(lines[0]) if char == "+"]
    rows: Rows = []
    for before, line in pairwise(lines):
        if _GRID_BORDER.fullmatch(line):
            continue
        if len(line) != len(lines[0]) or any(line[edge] != "|" for edge in edges):
            return []  # cells that span rows or columns
        if before.startswith("+"):
            rows.append([[] for _ in edges[1:]])
        for cell, (start, stop) in zip(rows[-1], pairwise(edges), strict=True):
            cell.append(line[start + 1 : stop].rstrip())
    return rows
