"""Read GitHub's Markdown, as framework authors write it."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from opatlas.prose.html_tags import Tag, apply_tag
from opatlas.prose.layout import keep_layout, reads_as_prose
from opatlas.prose.lines import cleaned, doc_lines, split_lines, unindented
from opatlas.prose.markdown_sections import with_markdown_sections
from opatlas.prose.shielding import MARK, Shield, shown
from opatlas.prose.tree import VERBATIM, Builder, ProseNode

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_GFM
)
_TAGS = {
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
    "Item": "li",
    "Link": "a",
    "Heading": "h",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "TableCell": "td",
}
_COMPATIBILITY = re.compile(r"^( *)@(?:compatibility\((\w+)\)|end_compatibility)$", re.MULTILINE)
# Generators that take a comment's first line for its summary put a gap inside the sentence.
_CUT_SUMMARY = re.compile(r"(\w.{50,100}[a-z,`])\n\n(?=[a-z`(][^\n=]*$)", re.MULTILINE)
_REREAD_LIMIT = 3


def read_markdown(text: str) -> ProseNode:
    reader = _Reader(text)
    # The first line sets the margin, because generators append text that is not indented.
    hidden = reader.shield.hide(with_markdown_sections(unindented(_lines(text))))
    if cut := _CUT_SUMMARY.match(hidden):
        hidden = f"{cut[1]}\n{hidden[cut.end() :]}"
    hidden = _COMPATIBILITY.sub(
        lambda match: f"\n{match[1]}**{match[2]} compatibility**\n" if match[2] else "", hidden
    )
    reader.read(hidden, 0)
    return reader.out.finish()


def _lines(text: str) -> list[str]:
    """Indentation after a first line is a docstring's margin, unless it sets code apart."""
    lines = split_lines(text)
    if not lines[0] or len(lines) == 1 or any(line[:1].strip() for line in lines[1:]):
        return lines
    second = "\n".join(lines[2:]).strip("\n").partition("\n\n")[0]
    is_code = not lines[1] and not reads_as_prose(second) and not re.match(r" *\w+:\n", second)
    return lines if is_code else doc_lines(text)


class _Reader:
    def __init__(self, text: str) -> None:
        self.shield = Shield(text)
        self.out = Builder()

    def read(self, hidden: str, depth: int) -> None:
        out = self.out
        events: Iterator[Any] = iter(_PARSER.events(keep_layout(hidden, self.shield)))
        for event in events:
            if isinstance(event, str):
                if event == "SoftBreak":
                    out.text(" ")
                elif event == "HardBreak":
                    out.span(ProseNode("br", []))
                else:
                    out.block(ProseNode("hr", []))
                continue
            ((kind, value),) = event.items()
            if kind == "Code":
                out.span(ProseNode("code", [self.shield.restore(value).replace("\n", " ")]))
            elif value == "Paragraph" and kind != "Text":
                out.end_line()
            elif kind == "Start":
                self._start(value, events, depth)
            elif kind == "End":
                self._end(value)
            else:
                self._text(value)

    def _text(self, text: str) -> None:
        if text.isprintable():
            self.out.text(text)
            return
        for index, part in enumerate(MARK.split(text)):
            if not index % 2:
                if part:
                    self.out.text(cleaned(shown(part)).replace("\n", " "))
            elif isinstance(piece := self.shield.piece(part), Tag):
                apply_tag(piece, self.out)
            elif piece and piece.tag in VERBATIM:
                self.out.block(piece)
            elif piece:
                self.out.span(piece)

    def _start(self, value: Any, events: Iterator[Any], depth: int) -> None:
        name, detail = (value, None) if isinstance(value, str) else next(iter(value.items()))
        match name, detail:
            case "List", None:
                self.out.open("ul")
            case "List", first:
                self.out.open("ol", str(first))
            case "Heading", {"level": level}:
                self.out.heading(int(level[1]))
            case "Link", {"dest_url": url, "link_type": link_type}:
                scheme = "mailto:" if link_type == "Email" else ""
                self.out.open("a", scheme + self.shield.restore(url))
            case "Image", {"dest_url": url}:
                alt = self.shield.restore(_text_until(events, "Image"))
                self.out.span(ProseNode("img", [alt], self.shield.restore(url)))
            case "BlockQuote", None:
                self.out.open("blockquote")
            case "BlockQuote", kind:
                self.out.open("note", str(kind).lower())
            case "CodeBlock", _:
                self._code(_text_until(events, "CodeBlock"), detail, depth)
            case _ if name in _TAGS:
                self.out.open(_TAGS[name])

    def _end(self, value: Any) -> None:
        name, detail = (value, None) if isinstance(value, str) else next(iter(value.items()))
        if name == "List":
            self.out.close("ol" if detail else "ul")
        elif name == "BlockQuote":
            self.out.close("note" if detail else "blockquote")
        elif name in _TAGS:
            self.out.close(_TAGS[name])

    def _code(self, text: str, style: Any, depth: int) -> None:
        fenced = style != "Indented"
        in_doubt = not fenced and depth < _REREAD_LIMIT
        if in_doubt and (self.shield.holds_block(text) or reads_as_prose(text)):
            self.out.end_line()
            self.read("\n".join(unindented(text.split("\n"))), depth + 1)
            return
        language = style["Fenced"].partition(" ")[0] if fenced else ""
        self.out.block(ProseNode("pre", [self.shield.restore(text)], language))


def _text_until(events: Iterator[Any], end: str) -> str:
    parts = []
    for event in events:
        if event == {"End": end}:
            break
        parts.append(" " if isinstance(event, str) else event.get("Text") or event.get("Code", ""))
    return "".join(parts)
