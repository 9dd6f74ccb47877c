"""JSON. Lines are worked out only when an error needs one."""

import re
from pathlib import Path

import msgspec

from opatlas.plumbing.documents import DEPTH_LIMIT, Document, KeyPath, unseen_cause
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import MEGABYTE, read_text, shown

SIZE_LIMIT = 192 * MEGABYTE
VALUE_LIMIT = 10_000_000  # a list or an object counts twice

_TOKEN = re.compile(r'[{}]|("(?>[^"\\]++|\\.)*+")(\s*:\s*)?')  # a brace, a text or a key
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw])


def read_json(path: Path) -> Document:
    text = read_text(path, SIZE_LIMIT)
    if text.count(",") + 2 * (text.count("[") + text.count("{")) > VALUE_LIMIT:
        raise OpatlasError(
            f"{shown(path)} passes the limit of {VALUE_LIMIT:,} values. Split it into several."
        )
    try:
        data = msgspec.json.Decoder(float_hook=str).decode(text)
        repeated = _repeated_key(text) if _lost_a_key(text, data) else None
    except RecursionError:
        raise OpatlasError(
            f"{shown(path)}: values are nested deeper than the limit of {DEPTH_LIMIT}. "
            "Flatten them."
        ) from None
    except msgspec.DecodeError as error:
        problem, _, byte = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = text.encode().count(b"\n", 0, int(byte[:-1]) if byte else None) + 1
        remedy = unseen_cause(text, line, "JSON") or "Correct it."
        raise OpatlasError(
            f"{shown(path)}:{line}: not valid JSON: {problem.lower()}. {remedy}"
        ) from None
    if repeated:
        key, first, second = repeated
        raise OpatlasError(
            f"{shown(path)}:{_line(text, second)}: the key `{key}` is already given on line "
            f"{_line(text, first)}. Keep one of the two."
        )
    return Document(data, lambda keys: _line(text, _offset(text, keys)))


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _offset(text: str, keys: KeyPath) -> int:
    """Find where the value at `keys` starts, by stepping over the text of earlier members."""
    value, start = text.strip(), len(text) - len(text.lstrip())
    found = start  # the offset of the value, or of its key if it has one
    for key in keys:
        members = _MEMBERS.decode(value) if value[0] in "[{" else []
        end = start + 1
        for name, raw in members.items() if isinstance(members, dict) else enumerate(members):
            written = _TOKEN.search(text, end) if isinstance(name, str) else None
            value = bytes(raw).decode()
            end = text.index(value, written.end() if written else end) + len(value)
            if name == key:
                break
        else:
            break
        start = end - len(value)
        found = written.start() if written else start
    return found


def _lost_a_key(text: str, data: object) -> bool:
    """Detect a repeated key: the decoder keeps only the last, so the data has fewer colons."""
    written = sum(map(text.count, (":", "\\u003a", "\\u003A")))
    return written != msgspec.json.encode(data).count(b":")


def _repeated_key(text: str) -> tuple[str, int, int] | None:
    """A key that one object has twice, and its two offsets."""
    objects: list[dict[str, int]] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            objects.append({})
        elif token[0] == "}":
            objects.pop()
        elif token[2]:
            key = msgspec.json.decode(token[1])
            if (first := objects[-1].setdefault(key, token.start())) != token.start():
                return key, first, token.start()
    return None
