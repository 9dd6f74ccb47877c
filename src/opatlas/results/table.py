"""A CSV file as people save it: any usual separator, a title above the header, blank rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import MEGABYTE, read_text, shown
from opatlas.results.cells import unmarked
from opatlas.results.trials import BadRow, ResultFormat, Trial

SIZE_LIMIT = 256 * MEGABYTE
_HEADER_WITHIN = 200  # lines
SEPARATORS = ",;\t|"


class NoHeader(OpatlasError):
    """The file has none of the layouts that have a row for each test."""


class Table:
    def __init__(self, path: Path, formats: Sequence[ResultFormat]) -> None:
        """The last of `formats` is the one that an error asks for."""
        self._path = path
        self._lines = io.StringIO(read_text(path, SIZE_LIMIT))
        self._line = 0  # where the row being read starts
        self.format, self._separator, self._header = self._find_header(formats)

    def trials(self) -> Iterator[Trial]:
        try:
            yield from self.format.trials(self._rows())
        except BadRow as error:
            raise OpatlasError(f"{shown(self._path)}:{self._line}: {error}") from None
        except csv.Error as error:
            raise OpatlasError(
                f"{shown(self._path)}:{self._line}: the row cannot be read ({error}). "
                "Close its quotes, and double each quote inside a cell."
            ) from None

    def _find_header(self, formats: Sequence[ResultFormat]) -> tuple[ResultFormat, str, list[str]]:
        lacking, place = list(formats[-1].required), shown(self._path)
        for text in islice(self._lines, _HEADER_WITHIN):
            self._line += 1
            for separator in SEPARATORS:
                cells = _cells(text, separator)
                for layout in formats:
                    columns = column_names(cells, layout)
                    missing = [name for name in layout.required if name not in columns]
                    if not missing:
                        return layout, separator, cells
                if len(missing) < len(lacking):
                    lacking, place = missing, f"{shown(self._path)}:{self._line}"
        raise NoHeader(
            f"{place} has no column named {' or '.join(lacking)}. A table of results is a CSV "
            f"file whose header has the columns {', '.join(formats[-1].required)}. "
            "It may also have a column of results for each device or type."
        )

    def _rows(self) -> Iterator[dict[str, str]]:
        columns = column_names(self._header, self.format)
        if twice := next((n for n in self.format.required if columns.count(n) > 1), None):
            raise BadRow(f"two columns are named {twice}. Rename one.")
        reader = csv.reader(
            self._lines, delimiter=self._separator, skipinitialspace=True, strict=True
        )
        width, first = len(columns), self._line + 1
        self._line = first
        for cells in reader:
            cells = [unmarked(cell) if cell[:1] == "'" else cell.strip() for cell in cells]
            if any(cells) and cells != self._header:  # joined files repeat the header
                if len(cells) != width:
                    cells = self._fitted(cells, width)
                yield dict(zip(columns, cells, strict=True))
            self._line = first + reader.line_num

    def _fitted(self, cells: list[str], width: int) -> list[str]:
        if any(cells[width:]):
            raise BadRow(
                f"the row has {len(cells)} cells, and the header {width}. "
                f"Put quotes around a cell that holds `{self._separator}`."
            )
        return (cells + [""] * width)[:width]


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):  # a title may hold anything
        rows = csv.reader([line], delimiter=separator, skipinitialspace=True)
        return [cell.strip() for cell in next(rows, ())]
    return []


def column_names(headings: list[str], layout: ResultFormat) -> list[str]:
    """A synonym stands for its column only if no other heading does."""
    columns = ["_".join(re.findall(r"[^\W_]+", heading.lower())) for heading in headings]
    for synonym, column in layout.synonyms.items():
        if synonym in columns and column not in columns:
            columns[columns.index(synonym)] = column
    return columns
