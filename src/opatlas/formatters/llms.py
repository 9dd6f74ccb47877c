"""`llms.txt` (https://llmstxt.org), with a compact page per operator."""

from collections.abc import Iterator
from copy import copy

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.formatters import Formatter
from opatlas.formatters.batch import rendered_operators
from opatlas.formatters.links import relative_href
from opatlas.formatters.markdown import MarkdownWriter
from opatlas.model import replace
from opatlas.pages.blocks import Heading, Inline, Link, Table
from opatlas.pages.catalogue.front import front_page

FOLDER = "llms/"  # apart from the `markdown` format's pages, so that both fit in one destination
COMPACT_SECTIONS = ("overview", "interface", "description", "implementations", "notes", "code")


class LlmsFormatter(Formatter):
    def format(self, reference: Reference) -> Iterator[tuple[str, str | bytes]]:
        compact = copy(reference)
        sections = reference.settings.sections or COMPACT_SECTIONS
        compact.settings = replace(reference.settings, sections=sections)
        yield "llms.txt", _index(compact)
        pages = {entry.page for entry in compact.entries}
        texts = rendered_operators(
            compact, lambda page: _CompactWriter(pages, compact, page.path).blocks(page.blocks)
        )
        yield from ((FOLDER + path, text) for path, text in texts.items())
        yield from compact.notes.attached_files(FOLDER)


class _CompactWriter(MarkdownWriter):
    """Writes Markdown without anchors, and without links to pages that this format lacks."""

    def __init__(self, pages: set[str], reference: Reference, origin: str) -> None:
        href = relative_href(origin)
        super().__init__(lambda page: href(page) if page in pages else None, reference, origin)

    def heading(self, heading: Heading) -> str:
        return super().heading(replace(heading, anchor=""))

    def inline(self, content: Inline) -> str:
        return super().inline(replace(content, anchor="") if isinstance(content, Link) else content)


def _index(reference: Reference) -> str:
    root = f"{reference.site.url.rstrip('/')}/" if reference.site.url else ""
    writer = MarkdownWriter(lambda page: root + FOLDER + page)
    front = front_page(reference, (), lambda tier: Table((), ()))  # only its title and summary
    sentences = reference.summaries

    def item(entry: Entry) -> str:
        operator = entry.operator
        is_shared = len(reference.candidates(operator.name)) > 1
        link = Link(operator.qualified_name if is_shared else operator.name, entry.page)
        sentence = writer.inline(sentences[operator.key])
        return f"- {writer.inline(link)}{f': {sentence}' if sentence else ''}"

    parts = [writer.heading(Heading(1, front.title, "")), f"> {writer.inline(front.summary)}"]
    for tier, entries in reference.by_tier.items():
        parts.append(writer.heading(Heading(2, tier, "")))
        parts.append("\n".join(map(item, entries)))
    return "\n\n".join(parts) + "\n"
