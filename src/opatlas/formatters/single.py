"""The whole catalogue as one Markdown file."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from opatlas.catalog.notes import LINK_TARGET
from opatlas.catalog.reference import Reference
from opatlas.formatters import Formatter
from opatlas.formatters.batch import rendered_operators
from opatlas.formatters.markdown import MarkdownWriter
from opatlas.model import replace
from opatlas.pages.blocks import TITLE_ANCHOR, Block, Heading, Inline, Link, Page, Paragraph
from opatlas.pages.catalogue.front import front_page
from opatlas.prose import Prose

FOLDER = "catalog/"  # the files that notes link to are written here


class SingleFormatter(Formatter):
    """The front page as a table of contents, then every operator in rank order."""

    def format(self, reference: Reference) -> Iterator[tuple[str, str | bytes]]:
        # These anchors are unique: pages differ in more than case, and their names have no dot.
        anchors = {
            entry.page: f"op.{entry.page.removesuffix('.md').replace('/', '.').lower()}"
            for entry in reference.entries
        }

        def render(page: Page) -> str:
            return _PartWriter(anchors, reference, page.path).blocks(page.blocks)

        operators = rendered_operators(reference, render).values()
        yield "catalog.md", "\n".join([render(front_page(reference, ())), *operators])
        yield from reference.notes.attached_files(FOLDER)


class _PartWriter(MarkdownWriter):
    """Sets an operator's page one level down, with anchors that no other page has."""

    def __init__(self, anchors: dict[str, str], reference: Reference, origin: str) -> None:
        super().__init__(self._href, reference, origin)
        self.anchors = anchors

    def _href(self, page: str) -> str | None:
        return f"#{self.anchors[page]}" if page in self.anchors else None

    def _anchor(self, page: str, anchor: str) -> str:
        return self.anchors[page] + (f":{anchor}" if anchor not in ("", TITLE_ANCHOR) else "")

    def block(self, block: Block) -> str:
        if isinstance(block, Paragraph) and block.role == "pager":
            return ""
        if self.origin in self.anchors and isinstance(block, Heading | Prose):
            block = replace(block, level=min(block.level + 1, 6))
            if isinstance(block, Heading) and block.anchor:
                block = replace(block, anchor=self._anchor(self.origin, block.anchor))
        return super().block(block)

    def inline(self, content: Inline) -> str:
        if isinstance(content, Link) and content.anchor:
            page = content.page or self.origin
            if page in self.anchors:
                content = replace(content, page="", anchor=self._anchor(page, content.anchor))
        return super().inline(content)

    def owner_markdown(self, text: str) -> str:
        text = re.sub(r"(\]\(#op\.[\w.-]+)#", r"\1:", super().owner_markdown(text))
        return LINK_TARGET.sub(self._moved, text)

    def _moved(self, link: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(self.origin, "..", unquote(link[2] or link[3])))
        is_attached = self.reference and path in self.reference.notes.attachments
        return link[1] + quote(FOLDER + path) if is_attached else link[0]
