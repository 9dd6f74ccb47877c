"""The Python-Markdown extension for `op:` links and `!opatlas` directives."""

import posixpath
from typing import Self
from urllib.parse import quote

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.utils import get_relative_url

from opatlas.catalog.reference import Reference
from opatlas.formatters.html import HtmlWriter
from opatlas.pages.blocks import Block
from opatlas.pages.mentions import expand_mentions
from opatlas_mkdocs.compat.internals import file_being_converted
from opatlas_mkdocs.generated_files import GeneratedFiles
from opatlas_mkdocs.page import GeneratedPage


class MentionsExtension(Extension):
    """Expands `op:` links and `!opatlas` directives. A site's catalogues share one instance."""

    def __init__(self) -> None:
        super().__init__()
        self.catalogues: list[GeneratedFiles] = []

    @classmethod
    def of(cls, config: MkDocsConfig) -> Self:
        extensions: list[object] = config.markdown_extensions  # type: ignore[assignment]
        for extension in extensions:
            if isinstance(extension, cls):
                return extension
        extensions.append(created := cls())
        return created

    def extendMarkdown(self, md: Markdown) -> None:
        # After snippets are included and fenced code is put aside, and before raw HTML is.
        md.preprocessors.register(_Mentions(md, self), "opatlas", 22)


class _Mentions(Preprocessor):
    def __init__(self, md: Markdown, extension: MentionsExtension) -> None:
        super().__init__(md)
        self.extension = extension

    def run(self, lines: list[str]) -> list[str]:
        if not (file := file_being_converted(self.md)):
            return lines
        catalogues = {item.reference: item for item in self.extension.catalogues}
        if not catalogues:  # `serve` has started with an error
            return lines

        def href(reference: Reference, path: str) -> str:
            """A path between Markdown files, which MkDocs then checks and rewrites."""
            target = f"/{catalogues[reference].folder}{path}"
            return quote(posixpath.relpath(target, f"/{posixpath.dirname(file.src_uri)}"))

        def embed(reference: Reference, blocks: list[Block]) -> str:
            start, urls = catalogues[reference].url, catalogues[reference].outline.urls
            writer = HtmlWriter(
                lambda path: (
                    get_relative_url(start + urls[path], file.url) if path in urls else None
                ),
                reference,
            )
            return self.md.htmlStash.store(f"<div>{writer.blocks(blocks)}</div>")

        is_note = isinstance(file.page, GeneratedPage) and file.page.entry
        place = f"the note for {file.src_uri}" if is_note else file.src_uri
        references = list(catalogues)
        warn = references[0].report.warn
        text = expand_mentions(
            "\n".join(lines), references, href, embed, lambda why: warn(f"In {place}, {why}")
        )
        return text.split("\n")
