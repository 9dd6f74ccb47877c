"""A compact support table, kept between two marker lines of a Markdown file."""

import re
from collections.abc import Iterator
from pathlib import Path

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.verdict import Verdict
from opatlas.formatters import Formatter
from opatlas.formatters.markdown import MarkdownWriter
from opatlas.pages.blocks import Code, Inline, Mark, Table
from opatlas.pages.verdicts import MARKS, in_order, legend, main_devices, mark
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import shown

START, END = "<!-- opatlas:table:start -->", "<!-- opatlas:table:end -->"
_MARKER = re.compile(
    rb"^(?:\xef\xbb\xbf)?[ \t]*<!-- *opatlas:table:(start|end) *-->[ \t]*(\r?\n|\Z)",
    re.MULTILINE | re.IGNORECASE,
)


class TableFormatter(Formatter):
    def format(self, reference: Reference) -> Iterator[tuple[str, str]]:
        main = main_devices(reference)
        devices = sorted(in_order(reference.support.inspected.devices), key=lambda d: d not in main)
        has_domains = len({domain for domain, _ in reference.by_key}) > 1
        rows: list[tuple[Inline, ...]] = []
        used: set[Mark] = set()
        for operator in (entry.operator for entry in reference.entries):
            summary = reference.verdicts[operator.key]
            name = Code(operator.qualified_name if has_domains else operator.name)
            verdicts = [summary.overall(device, summary.stage_of(device)) for device in devices]
            rows.append((name, *map(_cell, verdicts)))
            used.update(map(_plain_mark, verdicts))
        blocks = Table(("Operator", *devices), tuple(rows)), legend(used, "version")
        yield "support.md", MarkdownWriter(lambda page: None).blocks(blocks)


def _plain_mark(verdict: Verdict) -> Mark:
    """Mark a verdict, using only the signs that the `results` source can read back."""
    shown = mark(verdict)
    return shown if shown.sign in ("≠", "–") else MARKS[verdict.brief]


def _cell(verdict: Verdict) -> str:
    sign = _plain_mark(verdict).sign
    return f"{sign} fallback" if verdict.status == "fallback" else sign


def with_table(document: bytes, table: bytes, file: Path) -> bytes:
    """The document with the table between its markers. An empty document gets the markers too."""
    document = document or f"{START}\n{END}\n".encode()
    markers = list(_MARKER.finditer(document))
    if [marker[1].lower() for marker in markers] != [b"start", b"end"]:
        lines = ", ".join(str(document.count(b"\n", 0, m.start()) + 1) for m in markers[:10])
        problem = f"has markers that are not one pair (line {lines})" if lines else "has no markers"
        raise OpatlasError(
            f"{shown(file)} {problem}, and was not changed. Save it as UTF-8 with the line "
            f"{START} above the place for the table, and the line {END} below it."
        )
    start, end = markers
    inside = (b"\n" + table + b"\n").replace(b"\n", start[2])  # in the file's own line endings
    return document[: start.end()] + inside + document[end.start() :]
