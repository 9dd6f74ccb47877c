"""Hide from the Markdown parser what it would misread.

Formulas, fenced code and HTML tags become numbered marks, and punctuation that is not markup
becomes a stand-in. Both use control characters, which `cleaned` removed from the text. Whatever
turns out to stand in code is put back as typed, so the patterns need not know where code is.
"""

import re
from collections import Counter
from functools import cached_property
from html import unescape
from itertools import dropwhile

from opatlas.prose.html_tags import TAG, Tag, read_tag
from opatlas.prose.lines import Fence, block_end, cleaned, dedent, fence_at, indent
from opatlas.prose.tree import VERBATIM, ProseNode

# The percent signs let emphasis end next to a mark, as it would next to a tag or a dollar.
MARK = re.compile("%\x01([0-9]+)\x02%")
_PUNCTUATION, _STAND_INS = "*_[<>~|+&`", "\x03\x04\x05\x06\x07\x08\x0e\x0f\x10\x11"
HIDE = str.maketrans(_PUNCTUATION, _STAND_INS)
_SHOW = str.maketrans(_STAND_INS, _PUNCTUATION)

_NO_GAP = r"\n(?!\n)"
# One missing backtick would otherwise turn the rest of a paragraph inside out.
_LIKE_AN_END = r"(?<=[^\s(`]`)[,.:;)]?\s"
_LIKE_A_START = r"(?<=\s)`\w"
# Groups are made atomic with `(?>`, as `(...)*+` matches wrongly before Python 3.11.5.
# Each branch starts with a plain character, which lets the search skip ahead quickly.
_PIECE = re.compile(
    rf"""
      :(?<!\w:)(?P<role>attr|code|math|func|meth|class|obj):`(?P<interpreted>[^`]++)`
    | `(?<!``)(?P<title>[^`<>]++)(?<=\s)<(?P<url>https?://[^\s<>`]++)>`__?
    | `(?<!``)(?P<ticks>`{{0,3}}+)(?!`|{_LIKE_AN_END})
        (?>(?:[^`\n]++|{_NO_GAP}|(?!`(?P=ticks)(?!`))`++){{1,60}})
        (?!{_LIKE_A_START})`(?P=ticks)(?P<code>)
    | `(?<!``)`?+(?!`)
    | \$\$(?P<formula>(?>(?:[^$`]|\$(?!\$)){{1,4000}}))\$\$
    | \$(?<![\w$]\$)`(?P<quoted>[^`\n]++)`\$
    | \$(?<![\w$]\$)(?![\s$])(?P<dollar>(?>(?:[^$`\n]|{_NO_GAP}){{1,500}}))(?<![\s\\])\$(?![\d$])
    | \\\\?\((?P<round>(?>(?:[^\\`\n]++|{_NO_GAP}|\\(?!\\?[()])){{1,200}}))\\\\?\)
    | \\\\?\[(?P<square>(?>(?:[^\\`\n]++|{_NO_GAP}|\\(?!\\?[\[\]])){{1,200}}))\\\\?\]
    | \\[\\`*_\[<$~](?P<escape>)
    | <(?:https?://[^\s<>]++|[\w.+-]++@[\w.-]++)>(?P<autolink>)
    | <!--(?>(?:[^<-]++|-(?!->)|<(?!!--))*)-->(?P<comment>)
    | <pre\b[^<>]*+>(?P<pre>(?>(?:[^<]++|<(?!/?pre\b))*))</pre>
    | <code>(?P<tagged>[^<`\n]++)</code>
    | {TAG}(?P<tag>)
    | <(?<!\]\(<)
    | \*(?<!\S\*)\*?\w++\*\*?(?=(?:th|s)\b)(?P<suffixed>)
    | \*(?<=[\w)\]}}]\*)\*?(?=[\w(\[{{]|-\w|\.\d)
    | \*(?<=[(\[,'"]\*)(?=[,)\]'"]) | \*(?<=[^\W_]_\*)
    | _(?<!\w_)_[a-z][a-z0-9_]*__\b
    | _(?=\{{) | _(?<=[)\]}}]_)(?=[\w(])
    | ~(?<!~~)(?!~)
    | \[(?<=[\w\]]\[)(?=[^\[\]]*+\]\((?!https?:))
    | \[(?P<label>[^\[\]]++)\]:(?=(?P<address>\s*+<?(?:https?:|[\w./-]{{1,200}}\.\w|\#))?)
    """,
    re.VERBOSE,
)
_SHELL_OR_PRICE = re.compile(r"[\d.,]+[kKM]?(?:[-–/]| [A-Za-z]{2,}\b.*)|.*[/:;,=\"(-]|\{\w+\}.*")
# Markdown would turn these into control characters, which could then pass for marks.
_CONTROL_REFERENCE = re.compile(r"&(?=#(?:0*+(?:[12]?\d|3[01])?|[xX]0*+1?[0-9a-fA-F]?);)")
_DIRECTIVE = re.compile(r"( *+)\.\. +(math|code|code-block):: *+(.*)")
_OPTION = re.compile(r" +:[\w-]+:(?: |$)")


def shown(text: str) -> str:
    return text if text.isprintable() else text.translate(_SHOW)


def _directive_at(lines: list[str], at: int) -> Fence | None:
    """Docs that pass through Sphinx mix its blocks into Markdown."""
    match = _DIRECTIVE.fullmatch(lines[at])
    if not match:
        return None
    end = block_end(lines, at + 1, indent(lines[at]) + 1)
    body = list(dropwhile(_OPTION.match, lines[at + 1 : end]))
    if match[2] == "math":
        return Fence(match[1], "math", [match[3], *body], end)
    return Fence(match[1], match[3], body, end)


class Shield:
    def __init__(self, text: str) -> None:
        self._text = text
        self._pieces: list[ProseNode | Tag | None] = []
        self._sources: list[str] = []

    def mark(self, source: str, piece: ProseNode | Tag | None) -> str:
        self._pieces.append(piece)
        self._sources.append(self.restore(source))
        return f"%\x01{len(self._pieces) - 1}\x02%"

    def piece(self, number: str) -> ProseNode | Tag | None:
        return self._pieces[int(number)]

    def restore(self, text: str) -> str:
        if text.isprintable():
            return text
        return MARK.sub(lambda match: self._sources[int(match[1])], text).translate(_SHOW)

    def holds_block(self, text: str) -> bool:
        pieces = map(self.piece, MARK.findall(text))
        return any(
            (isinstance(piece, ProseNode) and piece.tag in VERBATIM)
            or (isinstance(piece, Tag) and piece.is_block)
            for piece in pieces
        )

    def hide(self, lines: list[str]) -> str:
        if any(sign in self._text for sign in ("```", "~~~", ">>>", "::")):
            lines = self._hide_code(lines)
        text = _PIECE.sub(self._replace, "\n".join(lines))
        return _CONTROL_REFERENCE.sub("&".translate(HIDE), text)

    def _hide_code(self, lines: list[str]) -> list[str]:
        kept, at = [], 0
        while at < len(lines):
            if fence := fence_at(lines, at) or _directive_at(lines, at):
                tag = "formula" if fence.language == "math" else "pre"
                code = ProseNode(tag, ["\n".join(dedent(fence.code))], fence.language)
                mark = self.mark("\n".join(lines[at : fence.end]), code)
                gap = [] if fence.before.strip() else [""]
                kept += [*gap, fence.before + mark, ""]
                at = fence.end
            else:
                kept.append(lines[at])
                at += 1
        return kept

    @cached_property
    def _labels(self) -> Counter[str]:
        return Counter(re.findall(r"\[([^\[\]]++)\]", self._text.lower()))

    @cached_property
    def _closed_tags(self) -> set[str]:
        return set(re.findall(r"</(\w+)", self._text.lower()))

    def _replace(self, match: re.Match[str]) -> str:
        source, kind = match[0], match.lastgroup
        match kind:
            case None:
                return source.translate(HIDE)
            case "code":
                return source.replace("|", "|".translate(HIDE))
            case "escape" | "autolink" | "suffixed":
                return source
            case "interpreted":
                tag = "math" if match["role"] == "math" else "code"
                return self.mark(source, ProseNode(tag, [self.restore(match[kind])]))
            case "url":
                title = " ".join(self.restore(match["title"]).split())
                return self.mark(source, ProseNode("a", [title], match[kind]))
            case "comment":
                return self.mark(source, None)
            case "pre":
                code = unescape(re.sub(r"</?code\b[^<>]*+>", "", self.restore(match[kind])))
                return self.mark(source, ProseNode("pre", [cleaned(code)]))
            case "tagged":
                return self.mark(source, ProseNode("code", [cleaned(unescape(match[kind]))]))
            case "tag":
                html = read_tag(self.restore(source), self._closed_tags)
                return self.mark(source, html) if html else "<".translate(HIDE) + source[1:]
            case "label" | "address":  # the parser would drop a link definition that is not used
                used = kind == "address" and self._labels[match["label"].lower()] > 1
                return source if used else source.translate(HIDE)
        return self._math(source, kind, match[kind])

    def _math(self, source: str, kind: str, tex: str) -> str:
        if "\x01" in tex or not tex.strip():
            return source
        if kind == "dollar" and _SHELL_OR_PRICE.fullmatch(tex) and "\\" not in tex:
            return source.translate(HIDE)
        if kind == "square" and not re.search(r"[\\^=]", tex):  # escaped brackets
            return source
        tag = "formula" if kind in ("formula", "square") else "math"
        return self.mark(source, ProseNode(tag, [tex.strip()]))
