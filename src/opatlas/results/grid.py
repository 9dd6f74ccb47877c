"""A support table as people keep one: a row for each operator, a column for each device or type."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from opatlas.model import ELEMENT_TYPES, UNNAMED_DEVICE
from opatlas.plumbing.errors import Report, some
from opatlas.plumbing.files import MEGABYTE, read_text, shown
from opatlas.prose.read_markdown import read_markdown
from opatlas.prose.tree import ProseNode, elements
from opatlas.results.plain import PlainFormat, remark_of, result_of
from opatlas.results.table import SEPARATORS, column_names
from opatlas.results.trials import BadRow, Trial
from opatlas.results.type_lists import combinations

MARKDOWN = (".md", ".markdown")
_SIZE_LIMIT = 16 * MEGABYTE
_SAMPLE = 100  # cells that decide what a column holds
_PLAIN_COLUMNS = ("device", "types", "domain", "overload", "version", "message")
_OPERATOR = re.compile(
    r"(^|_)(op|operator|operation|node|layer|kernel|function|primitive|api)s?(_|$)"
)
_NOT_A_DEVICE = re.compile(
    r"version|opset|since|deprecat|document|tested|differentiable|autograd|in_?place|input|output"
    r"|unsupported|not_|missing"
)
_REMARK = re.compile(r"^(restriction|limitation|constraint|remark|caveat)s?$")
_DEVICE = re.compile(r"\b([cgntx]pu|cuda|rocm|hip|mps|metal|vulkan|opencl|sycl|webgpu|dsp)\b", re.I)
# A cell may start with one of these signs, or with GitHub's name for it.
_SIGNS = {
    "pass": r"[≠✓✔✅☑🟢]|:(?:(?:white|heavy)_check_mark|ballot_box_with_check|green_circle):",
    "fail": r"[✗✘✕✖❌❎🔴⛔🚫]|:(?:x|heavy_multiplication_x|red_circle|no_entry(?:_sign)?):",
    "partial": r"[◐🟡🟠🟨🔶⚠]|:(?:warning|yellow_circle|orange_circle|large_orange_diamond):",
    "skip": r"[❓❔🚧]|:(?:question|grey_question|construction):",
}
_YES = re.compile(rf"(?:o|y|yes|ok|pass|true|supported)\b|{_SIGNS['pass']}")
_FOOTNOTE = re.compile(r"\[\^\w+\]|[*†‡¹²³⁴⁵⁶⁷⁸⁹]")
_FILLER = re.compile(r"\b(support\w*|status|results?|backend|provider|ep)\b|\s[\d\s.·(]+%.*", re.I)
_TYPE_NAME = re.compile(r"(?:[a-z]{0,2}(?:float|int|fp|f|i|q))\d+\w*", re.I)

Rows = list[list[str]]


class _Column(NamedTuple):
    """A column of results, with the device and the types that its heading names."""

    position: int
    device: str
    types: str


class Grid:
    """The tables of one file that have operators and results. Any others are passed over."""

    def __init__(self, path: Path, device: str, report: Report) -> None:
        self._path, self._device, self._report = path, device, report
        self._unclear: list[str] = []

    def trials(self) -> list[Trial]:
        text = read_text(self._path, _SIZE_LIMIT)
        is_markdown = self._path.suffix.lower() in MARKDOWN
        tables = _markdown_tables(read_markdown(text), [""]) if is_markdown else _csv_tables(text)
        found: list[Trial] = []
        for title, rows in tables:
            named = _DEVICE.findall(title)
            device = self._device or (named[0] if len(named) == 1 else "")
            found += self._read(rows, device, needs_grid=not (is_markdown or device))
            if found and not is_markdown:
                break
        if self._unclear:
            self._report.warn(
                f"{shown(self._path)}: these cells are not understood, and were left out: "
                f"{some(self._unclear)}. Write yes, no or partial, and any remark in brackets."
            )
        return found

    def _read(self, rows: Rows, device: str, needs_grid: bool) -> Iterator[Trial]:
        header, *body = rows
        names = [_plain_name(name) for name in column_names(header, PlainFormat())]
        names = ["" if h.lower() == "name" else n for h, n in zip(header, names, strict=True)]
        body = _without_letters([row + [""] * len(header) for row in body if row != header])
        columns = list(_result_columns(header, names, body))
        operator = _operator_column(names, columns)
        # A CSV file with one column of results and no device is a plain table with a mistake.
        if operator is None or (needs_grid and not any(c.device or c.types for c in columns)):
            return
        others = {name: at for at, name in enumerate(names) if name in _PLAIN_COLUMNS}
        if "version" in others and any(re.search("[^0-9.]", r[others["version"]]) for r in body):
            del others["version"]  # only single versions are read, not lists or ranges
        for row in body:
            if not row[operator] or not any(row[column.position] for column in columns):
                continue  # a heading between rows
            shared = {name: row[at] for name, at in others.items()}
            for column in columns:
                place = column.device or shared.get("device") or device or UNNAMED_DEVICE
                yield from self._cell(row[operator], row[column.position], column, place, shared)

    def _cell(
        self, operators: str, text: str, column: _Column, device: str, shared: dict[str, str]
    ) -> Iterator[Trial]:
        result, types, remark = _meaning(text) or (text, "", "")
        row = shared | {"device": device, "result": result}
        if text.startswith("≠"):
            row["comparison"] = "differs"
        row["types"] = types or column.types or shared.get("types", "")
        # A row's note may be about another device, so it does not limit this one's yes.
        note = "" if result == "ran" and column.device else shared.get("message", "")
        row["message"] = remark or note
        names = re.split(r",|\s/\s", re.sub(r"\([^()]*\)", "", _FOOTNOTE.sub("", operators)))
        for name in filter(None, map(str.strip, names)):
            try:
                yield from PlainFormat().trials([row | {"operator": name}])
            except BadRow:
                cells = " ".join(filter(None, (text, row["types"])))
                self._unclear.append(f"`{cells:.40}` of {name:.40} on {device}")


def _plain_name(name: str) -> str:
    if re.fullmatch(r"(supported_|input_)*(data_?|element_|d)?types?", name):
        return "types"
    return "message" if _REMARK.match(name) else name


def _without_letters(body: Rows) -> Rows:
    """An `x` is a tick, unless the table has another way to say yes."""
    columns = [set(map(str.lower, column)) for column in zip(*body, strict=False)]
    is_mixed = any(cells - {"x", "", "-"} for cells in columns if "x" in cells)
    has_yes = is_mixed or any(_YES.match(cell) for cells in columns for cell in cells)
    words = {"o": "yes", "x": "no" if has_yes else "yes"}
    return [[words.get(cell.lower(), cell) for cell in row] for row in body]


def _result_columns(header: list[str], names: list[str], body: Rows) -> Iterator[_Column]:
    """Yield the columns in which most cells are results."""
    for position, (heading, name) in enumerate(zip(header, names, strict=True)):
        if name in ("", "operator", *_PLAIN_COLUMNS) or _NOT_A_DEVICE.search(name):
            continue
        cells = list(islice(filter(None, (row[position] for row in body)), _SAMPLE))
        is_number = any(re.fullmatch(r"[-\d.,]*[2-9][\d.,]*", cell[:20]) for cell in cells)
        if is_number or 2 * sum(_meaning(cell) is None for cell in cells) >= len(cells):
            continue
        words = re.findall(r"[^\s()\[\],/]+", _FILLER.sub("", _FOOTNOTE.sub("", heading)))
        types = list(filter(_is_type, words))
        device = "" if name == "result" else " ".join(w for w in words if w not in types)
        if not (device and "device" in names):
            yield _Column(position, device, ",".join(types))


def _operator_column(names: list[str], columns: list[_Column]) -> int | None:
    """A heading such as "Name", or none, counts only beside a known device or type."""
    taken = {column.position for column in columns}
    free = [position for position in range(len(names)) if position not in taken]
    is_known = any(column.types or _DEVICE.search(column.device) for column in columns)
    named = [position for position in free if _OPERATOR.search(names[position])]
    return next(iter(named or (free if is_known else ())), None) if columns else None


@lru_cache(maxsize=4096)
def _meaning(text: str) -> tuple[str, str, str] | None:
    """The result of a cell, the types that it lists, and its remark."""
    text, footnotes = _FOOTNOTE.subn("", text.replace("\ufe0f", ""))
    text = text.strip()
    for word, signs in _SIGNS.items():
        if sign := re.match(signs, text):
            rest = text[sign.end() :].strip(" ()")
            text = rest if rest == "fallback" else f"{word} ({rest})"
    if _lists_types(text):
        return "pass", text, ""
    remark = remark_of(text)
    try:
        result, bare = result_of(text), result_of(re.split("[(:]", text)[0])
    except BadRow:
        return None
    if bare == "ran" and _lists_types(types := re.sub(r"(?i)\bonly\b", "", remark)):
        return bare, types, ""
    return "partial" if result == "ran" and footnotes else result, "", remark


def _lists_types(text: str) -> bool:
    words = re.findall(r"[^\s,;/|]+", text)
    return bool(words) and all(map(_is_type, words))


def _is_type(word: str) -> bool:
    with suppress(BadRow):
        return combinations(word)[0][0][1] in ELEMENT_TYPES or bool(_TYPE_NAME.fullmatch(word))
    return False


def _markdown_tables(node: ProseNode, title: list[str]) -> Iterator[tuple[str, Rows]]:
    """Each table, with the last heading above it."""
    for child in elements(node):
        if child.tag == "h":
            title[0] = _text(child)
        elif child.tag != "table":
            yield from _markdown_tables(child, title)
        elif rows := [[_text(cell).strip() for cell in elements(row)] for row in elements(child)]:
            yield title[0], rows


def _text(node: ProseNode | str) -> str:
    if isinstance(node, str):
        return node
    if node.tag in ("br", "sup", "sub"):
        return " " if node.tag == "br" else "*"  # the mark of a footnote
    return "".join(map(_text, node.children))


def _csv_tables(text: str) -> Iterator[tuple[str, Rows]]:
    """The ways to read a file: with each separator, from each early row that may be a header."""
    for separator in SEPARATORS:
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = [[cell.strip() for cell in row] for row in reader if any(row)]
            starts = (at for at, row in enumerate(rows[:20]) if _may_be_header(row))
            yield from (("", rows[start:]) for start in islice(starts, 3))


def _may_be_header(row: list[str]) -> bool:
    names = column_names(row, PlainFormat())
    is_known = any(_OPERATOR.search(n) or _DEVICE.search(n.replace("_", " ")) for n in names)
    return sum(map(bool, row)) > 1 and (is_known or any(map(_is_type, row)))
