"""Read upstream docs, in Markdown or reStructuredText, into a tree that is safe to show."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from opatlas.model import DOC_LIMIT
from opatlas.prose.docstrings import DocEntry, Docstring, parse_docstring
from opatlas.prose.lines import cleaned
from opatlas.prose.read_markdown import read_markdown
from opatlas.prose.read_rst import read_rst
from opatlas.prose.sentences import first_sentence, opening_sentence, plain_line
from opatlas.prose.tree import ProseNode

__all__ = [
    "DocEntry",
    "Docstring",
    "Prose",
    "is_documented",
    "parse_docstring",
    "summary",
    "to_text",
]

_PLACEHOLDER = re.compile(
    r"[\W_]*+(?:(?:(?:todo|tbd|fixme|xxx)\b(?:\([^()]*\))?\W*+"
    r"(?:(?:add|write|fill|document|doc)\w*(?: \w+){0,3})?"
    r"|n/a|undocumented|no (?:doc\w*|description)(?: \w+)?)\W*+)?",
    re.IGNORECASE,
)
_FULL_STOP = re.compile(r"\.(?=\n *+\n)")
_PLAIN = re.compile(
    r"[A-Za-z](?>(?:[A-Za-z0-9 ,.;()'\"/=%?-]++|:(?= )|(?<=[A-Za-z0-9])_(?=[A-Za-z0-9]))*)(?<! )"
)


class Prose(Struct, frozen=True, gc=False):
    text: str
    syntax: Literal["markdown", "rst"] = "markdown"
    base: str = ""  # the URL of the upstream file that relative links start from
    level: int = 3  # the highest level that a heading in the text may take
    omit: tuple[DocEntry, ...] = ()  # entries to leave out, because the page's tables show them

    def heading_level(self, heading: ProseNode) -> int:
        return min(self.level + int(heading.value), 6)


@lru_cache(maxsize=4096)
def is_documented(text: str) -> bool:
    """False for no text, and for placeholders such as "TODO"."""
    return not _PLACEHOLDER.fullmatch(text)


@lru_cache(maxsize=4096)
def is_plain(text: str) -> bool:
    """Whether text is one line that means the same in every syntax, HTML included."""
    return bool(_PLAIN.fullmatch(text))


def parse(prose: Prose) -> ProseNode:
    """The tree that the formatters write. It is cached, so they must not change it."""
    return _parse(prose.text, prose.syntax, prose.omit)


def to_text(prose: Prose) -> str:
    """All of the text on one line, without markup."""
    return " ".join(plain_line(parse(prose)).split())


def summary(prose: Prose) -> str:
    """The first sentence, as plain text; empty if there is none."""
    return _summary(prose.text, prose.syntax)


@lru_cache(maxsize=16384)
def _summary(text: str, syntax: str) -> str:
    # To save time only the first paragraph is parsed, unless a link may be defined later.
    stop = None if "]:" in text or ".. _" in text else _FULL_STOP.search(text)
    sentence = opening_sentence(_parse(text[: stop.end()], syntax, ())) if stop else ""
    sentence = sentence or first_sentence(_parse(text, syntax, ()))
    return sentence if is_documented(sentence) else ""


@lru_cache(maxsize=4096)
def _parse(text: str, syntax: str, omit: tuple[DocEntry, ...]) -> ProseNode:
    if len(text) > DOC_LIMIT:
        return ProseNode("root", [ProseNode("pre", [cleaned(text)])])
    if is_plain(text):
        return ProseNode("root", [ProseNode("p", [text])])
    return read_rst(text, omit) if syntax == "rst" else read_markdown(text)
