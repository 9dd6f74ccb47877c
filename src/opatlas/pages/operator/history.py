"""The "History" section of an operator's page."""

from opatlas.catalog.diff.change import Change
from opatlas.catalog.diff.doc_changes import changed_values, reworded
from opatlas.catalog.diff.schemas import compare_schemas
from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.model import Schema
from opatlas.pages.blocks import (
    Block,
    Bullets,
    Code,
    CodeBlock,
    CodeList,
    Details,
    Heading,
    Paragraph,
    Span,
)
from opatlas.pages.operator.interface import schema_blocks, version_anchor

_SAME = "Its interface and its description are the same as before."


def sentence(change: Change) -> tuple[Span, ...]:
    spans: list[Span] = []
    for words, value in change.pieces():
        spans += [words] if words else []
        if value:
            spans.append(Code(value) if isinstance(value, str) else CodeList(value))
    return tuple(spans)


def history(entry: Entry, reference: Reference) -> list[Block]:
    schemas = entry.operator.schemas
    if len({schema.version for schema in schemas}) < 2:
        return []
    newest = {schema.overload: schema for schema in schemas}
    earlier: dict[str, Schema] = {}
    anchors: set[str] = set()
    sections: list[list[Block]] = []
    for schema in schemas:
        title = "Without a version" if schema.version is None else f"Version {schema.version}"
        title += f", overload {schema.overload}" if schema.overload else ""
        anchor = version_anchor(schema)
        if anchor in anchors:  # `Tensor` and `tensor` are two overloads
            anchor += f"--{len(anchors)}"
        anchors.add(anchor)
        blocks: list[Block] = [Heading(3, title, anchor)]
        before = earlier.get(schema.overload)
        blocks += _changes(before, schema) if before else [Paragraph("The first version.")]
        if schema is not newest[schema.overload]:
            blocks.append(Details(f"{title} in full", tuple(schema_blocks(schema, 4))))
        earlier[schema.overload] = schema
        sections.append(blocks)
    return [Heading(2, "History", "history"), *(b for blocks in sections[::-1] for b in blocks)]


def changes_in_brief(old: Schema, new: Schema) -> tuple[Span, ...]:
    """The sentences of a version's history in one line, without the diff."""
    spans = tuple(span for change in _all_changes(old, new) for span in (" ", *sentence(change)))
    return spans[1:] or (_SAME,)


def _all_changes(old: Schema, new: Schema) -> list[Change]:
    changes = [*compare_schemas(old, new), *changed_values(old, new)]
    return sorted(changes, key=lambda change: (change.area == "documentation", not change.breaking))


def _changes(old: Schema, new: Schema) -> list[Block]:
    """Only a reader can tell a new behaviour from a new wording, so the diff is not folded."""
    changes = [change for change in _all_changes(old, new) if change.area != "documentation"]
    blocks: list[Block] = [Bullets(tuple(map(sentence, changes)))] if changes else []
    if lines := reworded(old, new):
        lead = "The description changed, so the behaviour may have changed too:"
        blocks += Paragraph(lead), CodeBlock("\n".join(lines), "diff", "wording")
    return blocks or [Paragraph(_SAME)]
