"""TeX as MathML, which browsers draw with no script and no font to download."""

import re
from functools import lru_cache
from html import escape, unescape
from typing import TYPE_CHECKING

from opatlas.prose.lines import cleaned
from opatlas.prose.tex import FORMULA_LIMIT, undoubled

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_TAGS = frozenset(
    "mi mn mo mtext mspace mrow mfrac msqrt mroot mstyle mpadded mphantom menclose msub msup "  # noqa: SIM905
    "msubsup munder mover munderover mtable mtr mtd".split()
)
_ATTRIBUTES = frozenset(
    "accent columnalign displaystyle fence form largeop linethickness lspace mathvariant "  # noqa: SIM905
    "maxsize minsize movablelimits notation rspace scriptlevel stretchy width".split()
)
_VALUE = re.compile(r"[\w. -]{1,40}")
_TEXT = re.compile(
    r"\\(?:text(?:tt|rm|bf|it)?|mbox|operatorname)\{(?:\{[^{}]*\}|[^{}]*)\}"
    r"|(?<![\\\w])(?P<name>[A-Za-z]{2,}+(?>(?:_[A-Za-z]{2,}+)+))"
)
_SIMPLE = re.compile(r"\\text\{((?:\w|\\_)+)\}|([A-Za-z]+)|(\d+)|([(),*+=\[\]])| +|(.)", re.DOTALL)
# Macros can expand without bound.
_DEFINITION = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def|let|Declare)")


@lru_cache(maxsize=4096)
def mathml(tex: str, block: bool) -> str | None:
    """None if the formula cannot be drawn whole."""
    if len(tex) > FORMULA_LIMIT or _DEFINITION.search(tex):
        return None
    body = _simple(tex) or _converted(tex, "block" if block else "inline")
    return body and ('<math display="block">' if block else "<math>") + body + "</math>"


def _simple(tex: str) -> str | None:
    """Most formulas are a name or a shape, and need no converter."""
    parts = []
    for text, letters, number, sign, other in _SIMPLE.findall(tex):
        if other:
            return None
        if text:
            parts.append("<mtext>" + text.replace("\\", "") + "</mtext>")
        elif letters:
            parts += [f"<mi>{letter}</mi>" for letter in letters]
        elif number:
            parts.append(f"<mn>{number}</mn>")
        elif sign:
            parts.append(f'<mo stretchy="false">{sign}</mo>'.replace("*", "∗"))
    return "".join(parts)


def _converted(tex: str, display: str) -> str | None:
    from latex2mathml.converter import convert_to_element

    try:
        return "".join(map(_markup, convert_to_element(_normalised(tex), display=display)))
    except Exception:  # the converter's errors have no common base class
        return None


def _normalised(tex: str) -> str:
    """Rewrite TeX in the spellings that the converter knows."""
    tex = re.sub(r"%\n", "\n", tex).replace("\\\\\\\\", "\\\\")
    tex = re.sub(r"(?<!\\)%", r"\\%", tex)
    tex = _TEXT.sub(_text, undoubled(tex))
    tex = re.sub(r"\\(begin|end)\{(?:aligned|align\*?|gathered|eqnarray\*?)\}", r"\\\1{split}", tex)
    if "\\\\" in tex and "\\begin" not in tex:
        tex = rf"\begin{{split}}{tex}\end{{split}}"
    return re.sub(r"\\\\\s*(?=\\end)", "", tex)


def _text(match: re.Match[str]) -> str:
    """The converter reads no escapes in text, and would set `pad_top` with a subscript t."""
    if match["name"]:
        return rf"\text{{{match[0]}}}"
    return re.sub(r"\\(?=[_%&# ])|(?<=\{)\{|\}(?=\})", "", match[0]).replace("~", " ")


def _markup(element: "Element") -> str:
    """Copy only the allowed tags and attributes, because TeX can ask for links and styles."""
    text = cleaned(unescape(element.text or ""))
    if element.tag not in _TAGS or re.search(r"\\[A-Za-z]", text):
        raise ValueError(element.tag)
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.attrib.items()
        if name in _ATTRIBUTES and _VALUE.fullmatch(value)
    )
    inner = escape(text, quote=False) + "".join(map(_markup, element))
    return f"<{element.tag}{attributes}>{inner}</{element.tag}>"
