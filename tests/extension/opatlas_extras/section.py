from collections.abc import Iterator
from urllib.parse import urlencode

from opatlas import Entry, Reference
from opatlas.pages.blocks import Block, Heading, Link, Paragraph


def feedback(entry: Entry, reference: Reference) -> Iterator[Block]:
    query = urlencode({"title": entry.operator.qualified_name})
    yield Heading(2, "Feedback", anchor="feedback")
    yield Paragraph(Link("Report a problem", url=f"https://example.com/issues/new?{query}"))
