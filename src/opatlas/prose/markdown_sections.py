"""Docstring sections and Sphinx notes that stand in Markdown, rewritten as Markdown."""

import re

from opatlas.prose.docstrings import DocEntry, sections_at
from opatlas.prose.layout import ITEM, reads_as_prose
from opatlas.prose.lines import block_end, dedent, fence_at

_OPENING = re.compile(
    r"(?:Args|Arguments|Keyword [Aa]rg\w+|Parameters|Returns|Yields|Raises):"
    r"|\.\. +(?P<note>note|warning|tip|hint|important|caution|attention)::(?P<text>.*)"
)


def with_markdown_sections(lines: list[str]) -> list[str]:
    if not any(map(_OPENING.fullmatch, lines)):
        return lines
    kept: list[str] = []
    at = 0
    while at < len(lines):
        block, at = _block(lines, at)
        kept += block
    return kept


def _block(lines: list[str], at: int) -> tuple[list[str], int]:
    """The block that starts at a line, as Markdown, and the line after it."""
    if fence := fence_at(lines, at):
        return lines[at : fence.end], fence.end
    opening = _OPENING.fullmatch(lines[at])
    if opening and opening["note"]:
        end = block_end(lines, at + 1, 1)
        body = [opening["text"].strip(), *dedent(lines[at + 1 : end])]
        return _titled(opening["note"].capitalize(), body), end
    if not opening or not (found := sections_at(lines, at)):
        return [lines[at]], at + 1
    (section,), end = found
    text = "\n".join(section.text).strip("\n")
    if text and not ITEM.match(text) and not reads_as_prose(text):
        return lines[at:end], end  # indented code is returned as it is
    items = [line for entry in section.entries for line in _item(entry)]
    return _titled(section.title, [*section.text, "", *items]), end


def _titled(title: str, body: list[str]) -> list[str]:
    return ["", f"**{title}**", "", *body, ""]


def _item(entry: DocEntry) -> list[str]:
    head = f"- `{entry.name}` ({entry.type}):" if entry.type else f"- `{entry.name}`:"
    gap = "\n" if ITEM.match(entry.description) else " "
    first, *rest = f"{head}{gap}{entry.description}".rstrip().split("\n")
    return [first, *(line and f"  {line}" for line in rest)]
