"""Prose as plain text."""

import re
from textwrap import indent

from opatlas.prose.tree import LINES, Node, elements, first_number, text_of

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)(?<!\bcf)(?<!\bresp)(?<!\bw\.r\.t)(?<!\ba\.k\.a)"
    r"(?<!\b[A-Z]\.[A-Z])(?<!\.)[.!?](?= |$)|[()]"
)
_TEX = re.compile(
    r"\\(?:text\w*|math\w+|operatorname)\{([^{}]*)\}|\\(?:left|right)\b|\\([A-Za-z]+|.)"
)
_SYMBOLS = {
    "times": "×",
    "cdot": "·",
    "infty": "∞",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "dots": "…",
    "ldots": "…",
    ",": " ",
    ";": " ",
    "!": "",
}
SUMMARY_LIMIT = 300


def plain_text(node: Node) -> str:
    if node.tag in LINES:
        return _line(node, "\n").replace("\n ", "\n")
    match node.tag:
        case "pre" | "formula":
            return indent(text_of(node).strip("\n"), "    ")
        case "ul" | "ol":
            items = []
            for number, item in enumerate(elements(node), first_number(node)):
                marker = "- " if node.tag == "ul" else f"{number}. "
                items.append(marker + indent(plain_text(item), " " * len(marker)).lstrip())
            return "\n".join(items)
        case "table":
            rows = (map(plain_text, elements(row)) for row in elements(node))
            return "\n".join(" | ".join(" ".join(cell.split()) for cell in row) for row in rows)
    text = "\n\n".join(filter(None, map(plain_text, elements(node))))
    if node.tag == "note":
        return f"{node.value.capitalize()}:\n{indent(text, '  ')}"
    return indent(text, "  ") if node.tag == "blockquote" else text


def first_sentence(root: Node) -> str:
    """Of a paragraph; failing that, of a heading or an item."""
    if sentence := opening_sentence(root):
        return sentence
    for node in elements(root):
        if node.tag in ("h", "ul", "ol", "li", "note", "blockquote"):
            return _sentence(node) if node.tag == "h" else first_sentence(node)
    return ""


def opening_sentence(root: Node) -> str:
    """Of the first paragraph that is more than a label."""
    blocks = elements(root)
    for index, node in enumerate(blocks):
        if node.tag == "p" and not (_is_label(node) and index + 1 < len(blocks)):
            text = _sentence(node)
            after = blocks[index + 1] if index + 1 < len(blocks) else None
            # A sentence may end in a short formula that stands on a line of its own.
            if after and after.tag in ("pre", "formula") and text and text[-1] not in ".!?…":
                formula = text_of(after).strip()
                if len(formula) < 80 and "\n" not in formula and "\\" not in formula:
                    return f"{text} {formula}"
            return text.rstrip(":, ")
    return ""


def _is_label(line: Node) -> bool:
    return len(line.children) == 1 and [node.tag for node in elements(line)] in (
        ["strong"],
        ["img"],
    )


def _sentence(line: Node) -> str:
    text = " ".join(_line(line, " ").split())
    # Code cannot end a sentence, and nor can a remark in brackets.
    masked = " ".join(_line(_masked(line), " ").split())
    depth = 0
    for match in _SENTENCE_END.finditer(masked):
        if match[0] in "()":
            depth = max(0, depth + (1 if match[0] == "(" else -1))
        elif not depth and " " in masked[: match.end()]:  # "Deprecated." alone says little
            text = text[: match.end()]
            break
    return text if len(text) <= SUMMARY_LIMIT else text[:SUMMARY_LIMIT].rpartition(" ")[0] + "…"


def _masked(line: Node) -> Node:
    def mask(child: Node | str) -> Node | str:
        if isinstance(child, Node) and child.tag in ("code", "math"):
            return re.sub(r"\S", "x", _line(child, " "))
        return child

    return Node("p", [mask(child) for child in line.children])


def _line(node: Node, line_break: str) -> str:
    if node.tag == "br":
        return line_break
    if node.tag == "math":
        return _TEX.sub(_without_command, text_of(node))
    return "".join([c if isinstance(c, str) else _line(c, line_break) for c in node.children])


def _without_command(match: re.Match[str]) -> str:
    if match[2]:
        return _SYMBOLS.get(match[2], match[2])
    return (match[1] or "").replace("\\", "")
