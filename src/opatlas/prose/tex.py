"""A formula as plain text, for a terminal or a summary."""

import re
import unicodedata

FORMULA_LIMIT = 2000
"""A formula with more characters than this is shown as typed."""

_GROUP = r"\s*\{((?>(?:[^{}]|\{(?>(?:[^{}]|\{[^{}]*+\})*)\})*))\}"  # braces up to three deep
_COMMAND = re.compile(
    rf"\\(?:[dt]?frac{_GROUP}{_GROUP}|sqrt{_GROUP}|(?:text\w*|math\w+|operatorname){_GROUP}"
    r"|([A-Za-z]+|.))"
)
_ATOM = re.compile(r"[\w.]+")
_FUNCTION = re.compile(r"(?:arc)?(?:sin|cos|tan)h?|exp|log|ln|max|min|arg|det|lim|dim|gcd|mod")
_SPELLINGS = {
    **dict.fromkeys(("left", "right", "displaystyle", "!"), ""),
    **dict.fromkeys(("quad", "qquad", ",", ";", ":"), " "),
    "cdot": "·",
}


def tex_as_text(tex: str) -> str:
    """Symbols become characters. A command that has no plain form keeps its backslash."""
    if len(tex) > FORMULA_LIMIT:
        return tex
    return _COMMAND.sub(_plain, undoubled(tex))


def undoubled(tex: str) -> str:
    """Repair a formula whose author doubled every backslash."""
    has_single = re.search(r"(?<!\\)\\[A-Za-z]", tex)
    return tex if has_single else re.sub(r"\\\\(?=[A-Za-z]{2})", r"\\", tex)


def _plain(match: re.Match[str]) -> str:
    above, below, radicand, text, name = match.groups()
    if above is not None:
        fraction = f"{_operand(above)}/{_operand(below)}"
        before, after = match.string[: match.start()], match.string[match.end() :]
        # Without brackets, a half of x would read as 1/2x.
        is_alone = re.match(r"\s*(?:$|[-+=,.<>)\]}]|\\right)", after)
        return fraction if is_alone and not re.search(r"[/^_]\s*$", before) else f"({fraction})"
    if radicand is not None:
        return f"√({tex_as_text(radicand)})"
    if text is not None:
        return tex_as_text(text)
    if name in _SPELLINGS:
        return _SPELLINGS[name]
    if _FUNCTION.fullmatch(name):
        return f" {name}" if match.string[match.start() - 1 : match.start()].isalnum() else name
    return name if name in "{}_%&#$ " else _symbol(match[0])


def _operand(tex: str) -> str:
    text = tex_as_text(tex).strip()
    return text if _ATOM.fullmatch(text) else f"({text})"


def _symbol(command: str) -> str:
    from latex2mathml.symbols_parser import convert_symbol

    # An accent or a root needs its argument drawn with it.
    code = None if command in (r"\sqrt", r"\frac") else convert_symbol(command)
    symbol = chr(int(code, 16)) if code else ""
    return symbol if symbol and unicodedata.category(symbol)[0] != "M" else command
