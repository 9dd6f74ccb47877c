"""The sites of YAML files, of CMake's lists, and of folders."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from opatlas.plumbing.documents import Document, KeyPath
from opatlas.scanning.declaration import Word
from opatlas.scanning.declared.sites import Site, Wanted

_COMMAND = re.compile(r"(?m)^[ \t]*+(\w++)[ \t]*+\(([^()]*+)\)")
_COMMENT = re.compile(r"#\[\[(?s:.*?)(?:\]\]|\Z)|#.*")
_SIGNATURE = re.compile(r"(?s)(?<=\w)\(.*")
_DEPTH = 2  # how many keys deep a table may be


def file_sites(path: str, wanted: Wanted) -> Iterator[Site]:
    """A file is a site of its folder, whose head is a pattern such as `src/ops/*.py`."""
    stem, extension = posixpath.splitext(posixpath.basename(path))
    head = posixpath.join(posixpath.dirname(path), f"*{extension}")
    if wanted(head) and not stem.startswith("_"):
        yield Site("file", head, path, 1, {0: (Word(stem, "name"),)})


def cmake_sites(path: str, text: str, wanted: Wanted) -> Iterator[Site]:
    code = _COMMENT.sub(lambda found: re.sub(".", "", found[0]), text)
    line, counted = 1, 0
    for command in _COMMAND.finditer(code):
        line += code.count("\n", counted, counted := command.start())
        if wanted(command[1]):
            texts = [text.strip('"') for text in command[2].split()]
            words = dict[int | str, tuple[Word]](enumerate((Word(text, "text"),) for text in texts))
            condition = f"{texts[0]} switched on" if "OFF" in texts[1:] else ""
            yield Site("cmake", command[1], path, line, words, condition=condition)


def yaml_sites(path: str, document: Document, wanted: Wanted) -> Iterator[Site]:
    """A table's head is the key that holds it, or else the name of its file."""

    def rows(head: str, table: Any, keys: KeyPath) -> Iterator[Site]:
        if not isinstance(table, list | dict):
            return
        for key, row in table.items() if isinstance(table, dict) else enumerate(table):
            if wanted(head):
                cells: dict[int | str, tuple[Word, ...]] = {}
                for place, word in _cells(1, row):
                    cells[place] = (*cells.get(place, ()), word)
                # Position 0 is a row's key in a mapping, and its first value in a list.
                own = (Word(key, "text"),) if isinstance(key, str) else None
                first = own or next(iter(cells.values()), ())
                yield Site("yaml", head, path, document.line((*keys, key)), {0: first, **cells})
            if isinstance(key, str) and len(keys) < _DEPTH:
                yield from rows(key, row, (*keys, key))

    return rows(posixpath.basename(path), document.data, ())


def _cells(place: int | str, value: Any) -> Iterator[tuple[int | str, Word]]:
    """Each plain value at any depth, with the innermost key around it."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(key if isinstance(key, str) else place, item)
    elif isinstance(value, str):
        is_sentence = " " in value.partition("(")[0]
        yield place, Word(value if is_sentence else _SIGNATURE.sub("", value), "text")
    elif type(value) is int:
        yield place, Word(str(value), "number")
