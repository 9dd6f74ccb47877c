"""The HTML tags that prose may use. Only their meaning is taken; any other tag is text."""

import re
from html import unescape
from typing import NamedTuple

from opatlas.prose.lines import cleaned
from opatlas.prose.tree import SPANS, Builder, ProseNode

TAG = r"""</?[A-Za-z][A-Za-z0-9]*+(?:\s(?>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*)|/)?>"""

_MEANINGS = {
    **{name: name for name in (*SPANS, "br", "img", "hr", "ul", "ol", "li", "blockquote")},
    **{name: name for name in ("details", "summary", "table", "tr", "td")},
    "b": "strong",
    "i": "em",
    "var": "em",
    "s": "del",
    "strike": "del",
    "th": "td",
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "h"),
    **dict.fromkeys(("p", "div", "center", "section", "figure", "figcaption", "caption"), "p"),
    **dict.fromkeys(("dl", "dt", "dd", "thead", "tbody", "tfoot"), "p"),
    **dict.fromkeys(("span", "font", "u", "small", "code", "tt", "kbd", "mark", "ins"), ""),
}
_NEEDS_NO_END = frozenset({"br", "img", "hr", "li", "tr", "td", "th", "p", "div", "details"})
_ATTRIBUTE = re.compile(r"""\s(href|src|alt)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.I)


class Tag(NamedTuple):
    name: str
    closing: bool
    attributes: dict[str, str]

    @property
    def is_block(self) -> bool:
        return _MEANINGS[self.name] not in (*SPANS, "", "br")


def read_tag(source: str, closed: set[str]) -> Tag | None:
    """None for text that only looks like a tag: `<T>`, or a `<b>` that is never `closed`."""
    name = re.split(r"[\s/>]", source.lstrip("</"), maxsplit=1)[0]
    if len(name) > 1:  # one capital is a type parameter
        name = name.lower()
    if name not in _MEANINGS or not (name in closed or name in _NEEDS_NO_END or "=" in source):
        return None
    attributes = {
        key.lower(): cleaned(unescape("".join(value))) for key, *value in _ATTRIBUTE.findall(source)
    }
    return Tag(name, source.startswith("</"), attributes)


def apply_tag(tag: Tag, out: Builder) -> None:
    meaning = _MEANINGS[tag.name]
    if meaning == "p":
        out.end_line()
    elif meaning == "br":
        out.span(ProseNode("br", []))
    elif tag.closing:
        out.close(meaning)
    elif meaning == "img":
        out.span(ProseNode("img", [tag.attributes.get("alt", "")], tag.attributes.get("src", "")))
    elif meaning == "hr":
        out.block(ProseNode("hr", []))
    elif meaning == "h":
        out.heading(int(tag.name[1]))
    elif meaning:
        out.open(meaning, tag.attributes.get("href", "") if meaning == "a" else "")
