"""YAML, built from the parser's events so that no input can recurse or multiply without bound."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from opatlas.plumbing.documents import DEPTH_LIMIT, Document, KeyPath, unseen_cause
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import MEGABYTE, read_text, shown

__all__ = ["KeyPath", "read_yaml"]

SIZE_LIMIT = 32 * MEGABYTE
VALUE_LIMIT = 3_000_000  # keys count, a list or a mapping twice, an alias as what it stands for

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_Parser = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


class _Refusal(Exception):
    pass


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int
    depth: int


@dataclass(slots=True)
class _Open:
    """A list or a mapping whose end has not come yet."""

    value: Any
    line: int
    anchor: str | None = None
    values_before: int = 0
    characters_before: int = 0
    depth: int = 0  # how deeply its items are nested
    key: str | None = None  # the key whose value comes next
    lines: list[int] = field(default_factory=list)


def read_yaml(path: Path) -> Document:
    text = read_text(path, SIZE_LIMIT)
    builder = _Builder()
    try:
        data = builder.build(_Parser(text))
    except _Refusal as refusal:
        raise OpatlasError(f"{shown(path)}:{builder.line}: {refusal}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else builder.line
        start = error.context_mark
        context = f" {error.context} from line {start.line + 1}" if start else ""
        remedy = unseen_cause(text, line, "YAML") or (
            "Check the indentation, and put text that holds `: `, `#` or brackets in quotes."
        )
        raise OpatlasError(
            f"{shown(path)}:{line}: not valid YAML: {error.problem}{context}. {remedy}"
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(int(error.character)))) + 1
        raise OpatlasError(
            f"{shown(path)}:{line}: YAML does not allow the character U+{error.character:04X}. "
            "Remove it."
        ) from None

    def line_of(keys: KeyPath) -> int:
        value, found = data, 1
        for key in keys:
            if isinstance(value, dict) and key in value:
                position = list(value).index(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                position = key
            else:
                break
            value, found = value[key], builder.lines[id(value)][position]
        return found

    return Document(data, line_of)


class _Builder:
    def __init__(self) -> None:
        self.line = 1
        self.lines: dict[int, list[int]] = {}  # each item's line, by the id of its container
        self._anchors: dict[str, _Anchored] = {}

    def build(self, parser: Any) -> Any:
        documents = top = _Open([], 1)
        around: list[_Open] = []
        values = characters = 0
        value: Any
        while event := parser.get_event():
            kind = type(event)
            line = self.line = event.start_mark.line + 1
            if kind is yaml.ScalarEvent:
                value = event.value
                values += 1
                characters += len(value)
                if event.tag:
                    _check_tag(event.tag)
                is_key = top.key is None and type(top.value) is dict
                if not (is_key or event.style or event.tag == "tag:yaml.org,2002:str"):
                    value = int(value) if _INTEGER.fullmatch(value) else _WORDS.get(value, value)
                if event.anchor:
                    self._anchors[event.anchor] = _Anchored(value, 1, len(event.value), 0)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.tag:
                    _check_tag(event.tag)
                around.append(top)
                _check_depth(len(around))
                empty: Any = {} if kind is yaml.MappingStartEvent else []
                top = _Open(empty, line, event.anchor, values, characters)
                values += 2
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                closed, top = top, around.pop()
                value, line = closed.value, closed.line
                if type(value) is dict and "<<" in value:
                    self._merge(closed)
                if value:
                    self.lines[id(value)] = closed.lines
                top.depth = max(top.depth, closed.depth + 1)
                if closed.anchor:
                    size = values - closed.values_before, characters - closed.characters_before
                    self._anchors[closed.anchor] = _Anchored(value, *size, closed.depth + 1)
            elif kind is yaml.AliasEvent:
                anchored = self._anchored(event.anchor)
                value = anchored.value
                values += anchored.values
                characters += anchored.characters
                top.depth = max(top.depth, anchored.depth)
                _check_depth(len(around) + anchored.depth)
            else:
                continue
            if values > VALUE_LIMIT or characters > SIZE_LIMIT:
                raise _Refusal(
                    f"with its aliases written out, the file passes the limit of {VALUE_LIMIT:,} "
                    f"values or {SIZE_LIMIT // MEGABYTE} MB. Use fewer aliases, or split it."
                )
            if top.key is not None:
                top.value[top.key], top.key = value, None
            elif type(top.value) is dict:
                if type(value) is not str or value in top.value:
                    raise _Refusal(_bad_key(value, top))
                top.key = value
                top.lines.append(line)
            elif top is not documents or value is not None:
                top.value.append(value)
                top.lines.append(line)
        if len(documents.value) > 1:
            self.line = documents.lines[1]
            raise _Refusal("a second YAML document starts here. Join the two, or split the file.")
        return documents.value[0] if documents.value else None

    def _anchored(self, name: str) -> _Anchored:
        if name not in self._anchors:
            raise _Refusal(
                f"the alias `*{name}` has no complete anchor before it. "
                f"Define `&{name}` first, or put the text in quotes."
            )
        return self._anchors[name]

    def _merge(self, mapping: _Open) -> None:
        """`<<` supplies the keys that a mapping does not have itself."""
        self.line = mapping.lines.pop(list(mapping.value).index("<<"))
        merged = mapping.value.pop("<<")
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise _Refusal("`<<` takes a mapping or a list of them. Correct the value.")
            for (key, value), line in zip(
                other.items(), self.lines.get(id(other), ()), strict=False
            ):
                if key not in mapping.value:
                    mapping.value[key] = value
                    mapping.lines.append(line)


def _bad_key(key: object, mapping: _Open) -> str:
    if not isinstance(key, str):
        return "a key must be text. Put text that starts with a bracket or a brace in quotes."
    first = mapping.lines[list(mapping.value).index(key)]
    return f"the key `{key}` is already given on line {first}. Keep one of the two."


def _check_tag(tag: str) -> None:
    if tag.removeprefix("tag:yaml.org,2002:") not in ("str", "int", "float", "bool", "map", "seq"):
        raise _Refusal(f"the tag `{tag}` is not supported. Remove it, or put the text in quotes.")


def _check_depth(depth: int) -> None:
    if depth > DEPTH_LIMIT:
        raise _Refusal(f"values are nested deeper than the limit of {DEPTH_LIMIT}. Flatten them.")
