"""The sections of a Python docstring, in Google, NumPy or Sphinx style."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from opatlas.prose.lines import block_end, dedent, doc_lines, indent, skip_blank

__all__ = ["DocEntry", "Docstring", "parse_docstring"]


class DocEntry(Struct, frozen=True, gc=False):
    """An argument or a result. `description` keeps its markup; `type` is as the author typed it."""

    name: str = ""
    description: str = ""
    type: str = ""


class Docstring(Struct, frozen=True, gc=False):
    arguments: dict[str, DocEntry]  # `*args` and `**kwargs` stand under `args` and `kwargs`
    returns: tuple[DocEntry, ...]


Kind = Literal["arguments", "returns", "entries", "text"]


class Section(Struct, frozen=True, gc=False):
    title: str
    kind: Kind
    text: list[str]  # the lines that belong to no entry
    entries: list[DocEntry]


_TITLES: dict[Kind, str] = {
    "arguments": "args|arguments|parameters|params|inputs|keyword args|keyword arguments|kwargs"
    "|other parameters|optional args",
    "returns": "returns|return|yields|yield|outputs|output",
    "entries": "raises|warns|attributes",
    "text": "example|examples|note|notes|warning|warnings|see also|references|shape|shapes|todo",
}
_KINDS = {title: kind for kind, titles in _TITLES.items() for title in titles.split("|")}
_NAME = r"(?:\\?\*){0,2}[^\W\d][\w.]*"
_NAMES = rf"{_NAME}(?: ?, ?{_NAME})*"
_GOOGLE = re.compile(
    rf"(?:[-*] )?(?::attr:)?`*({_NAMES})`* *(?:\((.*?)\) *(?::|-|$)|:(?= |$)) *(.*)"
)
_NUMPY = re.compile(rf"({_NAMES})(?: *: *(.*))?")
_FIELD = re.compile(r":(\w+)(?: ([^:]+))?:(?: +(.*)|$)")
_FIELD_TITLES = {
    **dict.fromkeys(
        ("param", "parameter", "arg", "argument", "key", "keyword", "kwarg", "type"), "Parameters"
    ),
    **dict.fromkeys(("return", "returns", "rtype"), "Returns"),
    **dict.fromkeys(("raise", "raises", "except", "exception"), "Raises"),
}


def parse_docstring(text: str) -> Docstring:
    arguments: dict[str, DocEntry] = {}
    returns: list[DocEntry] = []
    for section in sections_of(text):
        if section.kind == "arguments":
            for entry in section.entries:
                for name in names_of(entry):
                    arguments.setdefault(name, DocEntry(name, entry.description, entry.type))
        elif section.kind == "returns":
            returns += results_of(section)
    return Docstring(arguments, tuple(item for item in returns if item.description or item.type))


def sections_of(text: str) -> Iterator[Section]:
    lines, at = doc_lines(text), 0
    while at < len(lines):
        sections, at = sections_at(lines, at) or ([], at + 1)
        yield from sections


def names_of(entry: DocEntry) -> list[str]:
    """One entry may describe several arguments, as in `x, y: the operands`."""
    return [name.strip("\\* ") for name in entry.name.split(",")]


def results_of(section: Section) -> list[DocEntry]:
    return section.entries or [_result(section.text)]


def sections_at(lines: list[str], at: int) -> tuple[list[Section], int] | None:
    """The sections that start at a line, if any do, and the line after them."""
    line = lines[at].strip()
    if line.startswith(":"):
        return _sphinx(lines, at)
    title, colon, rest = line.partition(":")
    kind = _KINDS.get(title.lower())
    if kind is None:
        return None
    if not colon:
        return _numpy(lines, at, kind)
    end = block_end(lines, at + 1, indent(lines[at]) + 1)
    body = dedent(lines[at + 1 : end])
    if rest:
        if kind != "returns" or not rest.startswith(" ") or not title.istitle():
            return None
        body.insert(0, rest.strip())
    if not body:
        return None
    if kind == "text":
        return [Section(title, kind, body, [])], end
    text, entries = _google_entries(body)
    if kind == "returns" and (text or len(entries) < 2):
        text, entries = body, []
    return [Section(title, kind, text, entries)], end


def _google_entries(body: list[str]) -> tuple[list[str], list[DocEntry]]:
    """The lines before the first entry, and the entries."""
    margin = next((indent(line) for line in body if line), 0)
    found = [
        (at, match)
        for at, line in enumerate(body)
        if line and indent(line) <= margin and (match := _GOOGLE.fullmatch(line.lstrip()))
    ]
    starts = [at for at, _ in found] + [len(body)]
    entries = [
        DocEntry(match[1], _description(match[3], body[at + 1 : end]), match[2] or "")
        for (at, match), end in zip(found, starts[1:], strict=True)
    ]
    text = body[: starts[0]]
    return text if any(text) else [], entries


def _description(first: str, rest: list[str]) -> str:
    return "\n".join([first, *dedent(rest)]).strip()


def _result(lines: list[str]) -> DocEntry:
    """A Google-style result: `description`, `type: description` or `name (type): description`."""
    first, *rest = "\n".join(lines).strip().split("\n")
    if match := re.fullmatch(r"(\w+) \((.*?)\):(?: +(.*))?", first):
        return DocEntry(match[1], _description(match[3] or "", rest), match[2])
    if match := re.fullmatch(r"([\w.]+(?:\[[^:]*\])?|\([^:]*\)):(?: +(.*))?", first):
        return DocEntry("", _description(match[2] or "", rest), match[1])
    return DocEntry("", "\n".join([first, *rest]))


def _is_underlined(lines: list[str], at: int) -> bool:
    rule = lines[at + 1].strip() if at + 1 < len(lines) else ""
    return bool(lines[at]) and len(rule) >= 3 and not rule.strip("-")


def _numpy(lines: list[str], at: int, kind: Kind) -> tuple[list[Section], int] | None:
    if not _is_underlined(lines, at):
        return None
    end = next((n for n in range(at + 2, len(lines)) if _is_underlined(lines, n)), len(lines))
    body = dedent(lines[at + 2 : end])
    entries, start = [], 0
    while kind != "text" and start < len(body):
        head, stop = body[start], block_end(body, start + 1, 1)
        description = _description("", body[start + 1 : stop])
        match = _NUMPY.fullmatch(head)
        if match and (kind != "returns" or match[2]):
            entries.append(DocEntry(match[1], description, match[2] or ""))
        elif kind == "returns" and description:
            entries.append(DocEntry("", description, head))
        elif head:
            break
        start = stop
    if entries:  # what follows them is the docstring's own text again
        return [Section(lines[at].strip(), kind, [], entries)], at + 2 + start
    return [Section(lines[at].strip(), kind, body, [])], end


def _sphinx(lines: list[str], at: int) -> tuple[list[Section], int] | None:
    found: dict[str, dict[str, DocEntry]] = {}
    while at < len(lines):
        match = _FIELD.fullmatch(lines[at].strip())
        if not match or match[1] not in _FIELD_TITLES:
            break
        end = block_end(lines, at + 1, indent(lines[at]) + 1)
        text = _description(match[3] or "", lines[at + 1 : end])
        type_, _, name = (match[2] or "").strip().rpartition(" ")
        entries = found.setdefault(_FIELD_TITLES[match[1]], {})
        old = entries.get(name, DocEntry())
        if match[1] in ("type", "rtype"):
            entries[name] = DocEntry(name, old.description, text)
        else:
            text = f"{old.description}\n\n{text}".strip()
            entries[name] = DocEntry(name, text, type_ or old.type)
        at = skip_blank(lines, end)
    sections = [
        Section(title, _KINDS[title.lower()], [], list(entries.values()))
        for title, entries in found.items()
    ]
    return (sections, at) if sections else None
