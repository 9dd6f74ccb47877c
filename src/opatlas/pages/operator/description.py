"""The "Description" section of an operator's page: the upstream doc."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.first_sentences import documented
from opatlas.catalog.reference import Reference
from opatlas.model import Schema
from opatlas.pages.blocks import Block, Paragraph, Strong, section
from opatlas.pages.operator.interface import doc_prose, overload_name


def description(entry: Entry, reference: Reference) -> list[Block]:
    docs = documented(entry.operator)
    sentence = reference.summaries[entry.operator.key]
    if is_brief(docs, sentence) and "overview" in (reference.settings.sections or ["overview"]):
        return []
    blocks: list[Block] = []
    for schema in docs:
        if len(docs) > 1:
            blocks.append(Paragraph(Strong(f"Overload {overload_name(schema)}"), "caption"))
        blocks.append(doc_prose(schema, 3))
    return section("Description", blocks)


def is_brief(docs: list[Schema], sentence: str) -> bool:
    """Whether the doc is so short that the top of the page shows all of it, as the summary."""
    text = docs[0].doc.strip() if len(docs) == 1 else ""
    if not (0 < len(text) <= 240 and text[0].isalpha()):
        return False
    return "\n" not in text or " ".join(text.split()) == sentence
