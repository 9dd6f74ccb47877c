"""The first sentence of prose, and any line of it, as plain text."""

import re

from opatlas.prose.tex import tex_as_text
from opatlas.prose.tree import LISTS, VERBATIM, ProseNode, elements, numbered, text_of

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)(?<!\bcf)(?<!\bresp)(?<!\bw\.r\.t)(?<!\ba\.k\.a)"
    r"(?<!\b[A-Z]\.[A-Z])(?<!\.)[.!?](?= |$)|[()]"
)
_CONTAINERS = ("root", "li", "td", "table", "note", "blockquote", "details")
_SEPARATORS = dict.fromkeys(_CONTAINERS, " ") | {"tr": " | "}
SUMMARY_LIMIT = 300


def first_sentence(root: ProseNode) -> str:
    """The first sentence of a paragraph, or failing that of a heading or an item."""
    if sentence := opening_sentence(root):
        return sentence
    for node in elements(root):
        if node.tag in ("h", "ul", "ol", "li", "note", "blockquote"):
            return _sentence(node) if node.tag == "h" else first_sentence(node)
    return ""


def opening_sentence(root: ProseNode) -> str:
    """The first sentence of the first paragraph that is more than a label."""
    blocks = elements(root)
    for index, node in enumerate(blocks):
        if node.tag == "p" and not (_is_label(node) and index + 1 < len(blocks)):
            text = _sentence(node)
            after = blocks[index + 1] if index + 1 < len(blocks) else None
            # A sentence may end in a short formula that stands on a line of its own.
            if after and after.tag in VERBATIM and text and text[-1] not in ".!?…":
                formula = text_of(after).strip()
                if len(formula) < 80 and "\n" not in formula and "\\" not in formula:
                    return f"{text} {formula}"
            return text.rstrip(":, ")
    return ""


def _is_label(line: ProseNode) -> bool:
    return len(line.children) == 1 and [node.tag for node in elements(line)] in (
        ["strong"],
        ["img"],
    )


def _sentence(line: ProseNode) -> str:
    text = " ".join(plain_line(line).split())
    # Code cannot end a sentence, and nor can a remark in brackets.
    masked = " ".join(plain_line(_masked(line)).split()) if elements(line) else text
    depth = 0
    for match in _SENTENCE_END.finditer(masked):
        if match[0] in "()":
            depth = max(0, depth + (1 if match[0] == "(" else -1))
        elif not depth and " " in masked[: match.end()]:  # "Deprecated." alone says little
            text = text[: match.end()]
            break
    return text if len(text) <= SUMMARY_LIMIT else text[:SUMMARY_LIMIT].rpartition(" ")[0] + "…"


def _masked(line: ProseNode) -> ProseNode:
    def mask(child: ProseNode | str) -> ProseNode | str:
        if isinstance(child, ProseNode) and child.tag in ("code", "math"):
            return re.sub(r"\S", "x", plain_line(child))
        return child

    return ProseNode("p", [mask(child) for child in line.children])


def plain_line(node: ProseNode, line_break: str = " ") -> str:
    """A node's text without markup. Blocks, items and cells follow each other on the line."""
    if node.tag == "br":
        return line_break
    if node.tag == "math":
        return tex_as_text(text_of(node))
    if node.tag in LISTS:
        return " ".join(marker + plain_line(item) for marker, item in marked(node))
    parts = [c if isinstance(c, str) else plain_line(c, line_break) for c in node.children]
    if node.tag == "note":
        parts.insert(0, f"{node.value.capitalize()}:")
    return _SEPARATORS.get(node.tag, "").join(parts)


def marked(node: ProseNode) -> list[tuple[str, ProseNode]]:
    """The items of a list, each with its dash or number."""
    return [("- " if node.tag == "ul" else f"{n}. ", item) for n, item in numbered(node)]
