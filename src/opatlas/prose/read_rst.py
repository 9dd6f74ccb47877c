"""Read a Python docstring: reStructuredText, with the sections of Google and NumPy style."""

import re

from opatlas.prose.docstrings import DocEntry, Section, sections_at
from opatlas.prose.lines import (
    block_end,
    dedent,
    doc_lines,
    fence_at,
    indent,
    skip_blank,
    unindented,
)
from opatlas.prose.repeated_sections import Repeats
from opatlas.prose.rst_inline import read_inline, target_key
from opatlas.prose.rst_tables import Rows, table_at
from opatlas.prose.tree import NESTING_LIMIT, Builder, ProseNode, label

_ITEM = re.compile(r"(?:[-*+•]|\(?(\d{1,9}|#)[.)])(?: +|$)")
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|]*\| +)?([\w:-]+?) ?::(?: *(.*))")
_TARGET = re.compile(r"^ *\.\. _(`[^`\n]+`|(?:[^:\\\n]|\\.)+):[ \n]*+(\(?https?://\S+)?", re.M)
_OPTION = re.compile(r":([\w -]+):(?: +(.*)|$)")
_UNDERLINE = re.compile(r"([-=~^*#+\"'])\1{2,}")
_SIGNATURE = re.compile(r"[\w.]+\((?:.*\) *-+> *\S.*|.*\)|.*,)")
_CODE = re.compile(
    r"^ *(?:[\w.]+(?:, \w+)* = |[\w.]+\(.*\)$|import \w|from \S+ import |def )", re.M
)
_NOTES = {
    **{kind: kind for kind in ("note", "warning", "tip", "hint", "important", "caution")},
    **{kind: kind for kind in ("attention", "danger", "error", "todo")},
    "seealso": "see also",
    "see also": "see also",
    "notes": "note",
    "warnings": "warning",
}
_CHANGES = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
}
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "doctest", "testcode", "testoutput")


def read_rst(text: str, omit: tuple[DocEntry, ...]) -> ProseNode:
    lines = doc_lines(text)
    found = _TARGET.findall("\n".join(lines)) if ".. _" in text else []
    targets = {target_key(name): url[1:-1] if url[:1] == "(" else url for name, url in found}
    reader = _Reader(targets, omit)
    reader.read(lines[_signature(lines, reader.out) :])
    return reader.out.finish()


def _signature(lines: list[str], out: Builder) -> int:
    """Functions written in C start their docstring with their signature."""
    start = next((at for at, line in enumerate(lines) if line), 0)
    if len(lines[start]) > 1000 or not _SIGNATURE.fullmatch(lines[start]):
        return start
    end, depth = start, 0
    while end < len(lines) and lines[end] and (end == start or depth > 0):
        depth += lines[end].count("(") - lines[end].count(")")
        end += 1
    if depth or (lines[start].endswith(",") and end == start + 1):
        return start
    out.block(ProseNode("pre", ["\n".join(lines[start:end])], "python"))
    return end


class _Reader:
    def __init__(self, targets: dict[str, str], omit: tuple[DocEntry, ...]) -> None:
        self.out = Builder()
        self._targets = targets
        self._repeats = Repeats(omit)
        self._underlines: list[str] = []
        self._depth = 0

    def read(self, lines: list[str]) -> None:
        if self._depth > NESTING_LIMIT:
            self._line(" ".join(lines))
            return
        self._depth += 1
        at = 0
        while at < len(lines):
            at = self._block(lines, at) if lines[at] else at + 1
        self._depth -= 1

    def _inside(self, tag: str, lines: list[str], value: str = "") -> None:
        self.out.open(tag, value)
        self.read(lines)
        self.out.close(tag)

    def _line(self, text: str) -> None:
        read_inline(text, self._targets, self.out)
        self.out.end_line()

    def _code(self, lines: list[str], language: str) -> None:
        if code := "\n".join(dedent(lines)).strip("\n"):
            self.out.block(ProseNode("pre", [code], language))

    def _block(self, lines: list[str], at: int) -> int:
        """Read the block that starts at a line, and return the line after it."""
        line = lines[at]
        if line[0] == " ":
            end = block_end(lines, at, 1)
            self._indented(lines[at:end])
            return end
        if line.startswith(">>>"):
            end = _doctest_end(lines, at)
            self._code(lines[at:end], "python")
            return end
        if line.startswith(".. ") or line == "..":
            end = block_end(lines, at + 1, 1)
            self._explicit(line, dedent(lines[at + 1 : end]))
            return end
        if found := sections_at(lines, at):
            for section in found[0]:
                self._section(section)
            return found[1]
        if _ITEM.match(line):
            return self._list(lines, at)
        if (fence := fence_at(lines, at)) and not _UNDERLINE.fullmatch(line):
            self._line(fence.before)
            self._code(fence.code, fence.language)
            return fence.end
        if line[0] in "=+|" and (table := table_at(lines, at)):
            self._table(table[0]) if table[0] else self._code(lines[at : table[1]], "")
            return table[1]
        return self._heading(lines, at) or self._paragraph(lines, at)

    def _indented(self, lines: list[str]) -> None:
        lines = unindented(lines)
        if _CODE.match(lines[0]) and not any("`" in line for line in lines):
            self._code(lines, "python")
        else:
            self.read(lines)

    def _heading(self, lines: list[str], at: int) -> int:
        line, below = lines[at], lines[at + 1] if at + 1 < len(lines) else ""
        if _UNDERLINE.fullmatch(line):  # above a title, or a rule
            if not below:
                self.out.block(ProseNode("hr", []))
            return at + 1
        if _UNDERLINE.fullmatch(below):
            if below[0] not in self._underlines:
                self._underlines.append(below[0])
            self.out.heading(self._underlines.index(below[0]))
            self._line(line)
            return at + 2
        if hashes := re.match(r"#{2,6} ", line):
            self.out.heading(hashes.end())
            self._line(line[hashes.end() :])
            return at + 1
        return 0

    def _paragraph(self, lines: list[str], at: int) -> int:
        end = at + 1
        while end < len(lines) and lines[end] and not _interrupts(lines, end):
            end += 1
        text = " ".join([line.strip() for line in lines[at:end]])
        if field := _OPTION.match(text):
            self.out.span(ProseNode("strong", [f"{field[1]}:"]))
            text = " " + (field[2] or "")
        elif text.startswith("| "):
            for line in lines[at:end]:
                self._line(line.removeprefix("|"))
            return end
        if not text.endswith("::"):
            self._line(text)
            return end
        if text.lower() in ("example::", "examples::"):
            self.out.block(label(text[:-2]))
        else:
            self._line(text[:-2] if text[-3:-2] in ("", " ") else text[:-1])
        stop = block_end(lines, end, 1)
        self._code(lines[end:stop], "python")
        return stop

    def _list(self, lines: list[str], at: int) -> int:
        tag = ""
        while at < len(lines) and (item := _ITEM.match(lines[at])):
            kind = "ol" if item[1] else "ul"
            if not tag:
                self.out.open(tag := kind, (item[1] or "").replace("#", "1"))
            elif kind != tag:
                break
            end = at + 1
            while end < len(lines) and lines[end][:1].islower() and not _interrupts(lines, end):
                end += 1  # wrapped without being indented
            stop = block_end(lines, end, 1)
            rest = unindented(lines[at + 1 : stop], item.end())
            self._inside("li", [lines[at][item.end() :], *rest])
            at = skip_blank(lines, stop)
        self.out.close(tag)
        return at

    def _table(self, rows: Rows) -> None:
        self.out.open("table")
        for row in rows:
            self.out.open("tr")
            for cell in row:
                if len(cell) == 1:  # where a lone `-` or `*` is not a list
                    self.out.open("td")
                    self._line(cell[0])
                else:
                    self._inside("td", dedent(cell))
        self.out.close("table")

    def _explicit(self, line: str, body: list[str]) -> None:
        """A directive, a footnote, a link target or a comment."""
        if directive := _DIRECTIVE.fullmatch(line):
            self._directive(directive[1].rpartition(":")[2].lower(), directive[2], body)
        elif line.startswith(".. ["):
            self.read([line[3:], *body])
        elif (typo := re.fullmatch(r"\.\. (\w+):(?: +(.*))?", line)) and typo[1] in _NOTES:
            self._directive(typo[1], typo[2] or "", body)

    def _directive(self, name: str, argument: str, body: list[str]) -> None:
        start = next((n for n, line in enumerate(body) if not _OPTION.match(line)), len(body))
        options, body = body[:start], body[start:]
        if name in _NOTES:
            self._inside("note", [argument, *body], _NOTES[name])
        elif name == "math":
            for tex in "\n".join([argument, *body]).split("\n\n"):
                if tex.strip():
                    self.out.block(ProseNode("formula", [tex.strip()]))
        elif name in _CODE_DIRECTIVES:
            self._code(body, argument or "python")
        elif name in _CHANGES:
            version, _, text = argument.partition(" ")
            self.out.span(ProseNode("em", [f"{_CHANGES[name]} {version}."]))
            self.out.text(" ")
            self.read([text, *body])
            self.out.end_line()
        elif name in ("image", "figure"):
            alt = next((line[5:].strip() for line in options if line.startswith(":alt:")), "")
            self.out.span(ProseNode("img", [alt], argument))
            self.out.end_line()
            self.read(body)
        elif name in ("function", "method", "class", "raw", "include", "literalinclude"):
            self._code([argument], "python")
            self._code(body, "") if name == "raw" else self.read(body)
        else:
            if argument:
                self.out.open("strong")
                self._line(argument)
            if name == "list-table":
                self._table([_items(row) for row in _items(body)])
            else:
                self.read(body)

    def _section(self, section: Section) -> None:
        title = section.title.lower()
        if title in _NOTES:
            self._inside("note", section.text, _NOTES[title])
            return
        section = self._repeats.remove(section)
        if section.entries or section.text:
            self.out.block(label(section.title))
            read = self._indented if section.text and title.startswith("example") else self.read
            read(section.text)
            self.out.open("ul")
            for entry in section.entries:
                self.out.open("li")
                self._entry(entry)
                self.out.close("li")
            self.out.close("ul")

    def _entry(self, entry: DocEntry) -> None:
        if entry.name:
            self.out.span(ProseNode("code", [entry.name.replace("\\", "")]))
        if entry.type:
            read_inline(f" ({entry.type})" if entry.name else entry.type, self._targets, self.out)
        if entry.description and (entry.name or entry.type):
            self.out.text(": ")
        self.read(entry.description.split("\n"))


def _interrupts(lines: list[str], at: int) -> bool:
    """Whether a line starts a new block although no blank line comes before it."""
    line, before = lines[at].lstrip(), lines[at - 1]
    if line.startswith((">>>", ".. ", "```")) or before.endswith("::"):
        return True
    if _ITEM.match(line):
        following = lines[at + 1].lstrip() if at + 1 < len(lines) else ""
        return before.endswith((":", ".")) or following[:2] == line[:2]
    if line.startswith(":"):
        return bool(_OPTION.match(line) or sections_at(lines, at))
    if before.endswith(":") and indent(lines[at]) > indent(before):
        return True
    return line.endswith(":") and line[0].isupper() and bool(sections_at(lines, at))


def _doctest_end(lines: list[str], at: int) -> int:
    """A session goes on past a blank line if a prompt, or more of a printed array, follows."""
    end = at + 1
    for n in range(end, len(lines)):
        if lines[n]:
            if n > end and not lines[n].lstrip().startswith((">>>", "[")):
                break
            end = n + 1
    return end


def _items(lines: list[str]) -> list[list[str]]:
    """The lines of each item of a bullet list."""
    items: list[list[str]] = []
    for line in dedent(lines):
        if line.startswith(("* ", "- ")) or line in ("*", "-"):
            items.append([line[2:]])
        elif items:
            items[-1].append(line[min(2, indent(line)) :])
        elif line:
            items.append([line])
    return items
