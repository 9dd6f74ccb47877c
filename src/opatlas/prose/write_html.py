"""Prose as HTML. Every tag and attribute is written here, and none is copied from upstream."""

from html import escape

from opatlas.prose.highlighting import guess_language, highlight
from opatlas.prose.links import Links, image_label, is_shown_inline
from opatlas.prose.mathml import mathml
from opatlas.prose.tree import Node, elements, text_of

_WARNINGS = frozenset({"warning", "caution", "attention", "danger", "error"})


class HtmlWriter:
    def __init__(self, links: Links, level: int | None) -> None:
        """With no `level`, headings are bold lines and stay out of the page's outline."""
        self._links = links
        self._level = level
        self._in_link = False

    def blocks(self, node: Node) -> str:
        return "\n".join([self._element(child) for child in elements(node)])

    def compact(self, node: Node) -> str:
        """Without `<p>` around a paragraph that is alone, or has only lists after it."""
        blocks = elements(node)
        if blocks and blocks[0].tag == "p" and all(b.tag in ("ul", "ol") for b in blocks[1:]):
            return self._inner(blocks[0]) + "".join(map(self._element, blocks[1:]))
        return self.blocks(node)

    def _inner(self, node: Node) -> str:
        return "".join(
            [
                escape(child, quote=False) if isinstance(child, str) else self._element(child)
                for child in node.children
            ]
        )

    def _element(self, node: Node) -> str:
        match tag := node.tag:
            case "code" | "p" | "em" | "strong" | "del" | "sub" | "sup" | "summary":
                return f"<{tag}>{self._inner(node)}</{tag}>"
            case "math":
                return mathml(text_of(node), False) or f"<code>{self._inner(node)}</code>"
            case "a" | "ref":
                return self._link(node)
            case "pre":
                code = text_of(node)
                return highlight(code, node.value or guess_language(code))
            case "li":
                return f"<li>{self.compact(node)}</li>"
            case "formula":
                return mathml(text_of(node), True) or highlight(text_of(node), "")
            case "br" | "hr":
                return f"<{tag}>"
            case "img":
                return self._image(node)
            case "h" if self._level is None:
                return f"<p><strong>{self._inner(node)}</strong></p>"
            case "h" if self._level is not None:
                level = min(self._level + int(node.value), 6)
                return f"<h{level}>{self._inner(node)}</h{level}>"
            case "note":
                kind = "warning" if node.value in _WARNINGS else "note"
                title = f'<p class="admonition-title">{node.value.capitalize()}</p>'
                return f'<div class="admonition {kind}">{title}\n{self.blocks(node)}</div>'
            case "table":
                head, *rows = elements(node)
                body = "\n".join([self._row(row, "td") for row in rows])
                return f"<table><thead>{self._row(head, 'th')}</thead><tbody>{body}</tbody></table>"
            case "ol" if node.value not in ("", "1"):
                return f'<ol start="{node.value}">{self.blocks(node)}</ol>'
        return f"<{tag}>{self.blocks(node)}</{tag}>"

    def _row(self, row: Node, tag: str) -> str:
        cells = [f"<{tag}>{self.compact(cell)}</{tag}>" for cell in elements(row)]
        return f"<tr>{''.join(cells)}</tr>"

    def _link(self, node: Node) -> str:
        address = None if self._in_link else self._links.address(node)
        if address is None:
            return self._inner(node)
        self._in_link = True
        inner = self._inner(node)
        self._in_link = False
        return f'<a href="{escape(address)}">{inner}</a>'

    def _image(self, node: Node) -> str:
        if is_shown_inline(node) and (address := self._links.address(node)):
            return (
                f'<img src="{escape(address)}" alt="{escape(image_label(node))}"'
                ' loading="lazy" referrerpolicy="no-referrer">'
            )
        return self._link(Node("a", [image_label(node)], node.value))
