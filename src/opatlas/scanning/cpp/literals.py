"""Decodes C++ string literals."""

import re

from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.tokens import many

_RAW = re.compile(r'\w*R"([^(]*)\((.*)\)\1"', re.DOTALL)
_PLAIN = re.compile(r'\w*"(' + many(r'[^"\\]++|\\.') + ')"', re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(u\w{4}|U\w{8})|(.))", re.DOTALL)
_LETTERS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def is_string(text: str) -> bool:
    return '"' in text[:4] and "'" not in text[: text.index('"')]


def string_value(literal: str) -> str:
    if "\ufffd" in literal:
        raise Unresolved("a string is not UTF-8 text", "Save the file as UTF-8.")
    if raw := _RAW.fullmatch(literal):
        return raw[2]
    if not (plain := _PLAIN.fullmatch(literal)):
        raise Unresolved("a string is not closed", "Correct the syntax.")
    try:
        return _ESCAPE.sub(_unescape, plain[1].encode()).decode()
    except ValueError:
        raise Unresolved("a string's escapes are not UTF-8", "Correct them.") from None


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, universal, other = escape.groups()
    if universal:
        return chr(min(int(universal[1:], 16), 0x110000)).encode()
    if other:
        return b"" if other == b"\n" else bytes([_LETTERS.get(other[0], other[0])])
    return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
