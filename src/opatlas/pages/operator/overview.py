"""The top of an operator's page: what it is, where it runs, and how it is called."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.first_sentences import documented
from opatlas.catalog.reference import Reference
from opatlas.catalog.related import successor
from opatlas.model import DEFINITIONS, Schema, call_signature
from opatlas.model.signatures import marks_in
from opatlas.pages.blocks import (
    Badge,
    Block,
    Code,
    CodeBlock,
    CodeList,
    Details,
    Inline,
    Paragraph,
    Span,
    Strong,
    spaced,
)
from opatlas.pages.operator.description import is_brief
from opatlas.pages.operator.grid import grid_of, view_blocks
from opatlas.pages.operator.grid_data import grid_overload, grid_widget
from opatlas.pages.operator.interface import deprecation, doc_prose, overload_name
from opatlas.pages.operator.related import operator_links
from opatlas.pages.operator.releases import milestones
from opatlas.pages.operator.runs_on import allowed_types, runs_on

_SIGNATURES_ON_TOP = 4


def overview(entry: Entry, reference: Reference) -> list[Block]:
    operator = entry.operator
    current = operator.current
    blocks: list[Block] = [Paragraph(_badges(entry), "badges")]
    docs = documented(operator)
    sentence = reference.summaries[operator.key]
    if not current and not operator.observations:
        blocks.append(Paragraph("No schema is registered, so its interface is unknown.", "absent"))
    elif current and not docs:
        blocks.append(Paragraph("This operator has no documentation.", "absent"))
    elif is_brief(docs, sentence):
        blocks.append(Paragraph(doc_prose(docs[0], 3), "summary"))
    elif sentence:
        blocks.append(Paragraph(sentence, "summary"))
    blocks += _deprecations(current)
    if newer := successor(operator, reference):
        links = operator_links([newer], operator.domain)
        blocks.append(Paragraph((Strong("Use instead:"), " ", *links), "successor"))
    blocks += milestones(entry, reference)
    blocks += _support(entry, reference)
    blocks += _signatures(operator.name, current)
    if names := tuple(alias for alias in operator.aliases if "." in alias):
        blocks.append(Paragraph((Strong("In Python:"), " ", CodeList(names)), "fact"))
    blocks += [Paragraph(conflict, "notice") for conflict in operator.conflicts]
    return blocks


def _support(entry: Entry, reference: Reference) -> list[Block]:
    summary = reference.verdicts[entry.operator.key]
    if {seen.build for seen in reference.catalog.inspected} == {
        DEFINITIONS
    } and not summary.devices:
        return allowed_types(entry.operator)
    line = runs_on(summary, reference)
    if not (grid := grid_of(summary, reference)):
        return [line, *allowed_types(entry.operator)]
    named = [grid_overload(grid, summary)] if len(summary.overloads) > 1 else []
    table = view_blocks(grid.first, entry.operator, named)
    return [line, grid_widget(grid, entry.operator, reference), *table, grid.legend]


def _deprecations(current: tuple[Schema, ...]) -> list[Block]:
    if len({(schema.deprecated, schema.deprecation) for schema in current}) == 1:
        return deprecation(current[0])
    return [
        block
        for schema in current
        for block in deprecation(schema, f"Overload {overload_name(schema)} is deprecated")
    ]


def _signatures(name: str, current: tuple[Schema, ...]) -> list[Block]:
    texts = [
        text
        for schema in current
        if (text := schema.signature or call_signature(_with_overload(name, schema), schema))
    ]
    if not texts:
        return []
    count = len(texts) if len(texts) <= _SIGNATURES_ON_TOP + 1 else _SIGNATURES_ON_TOP
    blocks: list[Block] = [CodeBlock("\n".join(texts[:count]), "python", "signature")]
    if rest := texts[count:]:
        more = CodeBlock("\n".join(rest), "python", "signature")
        blocks.append(Details(f"{len(rest)} more overloads", (more,)))
    legend: list[Span] = []
    for mark, meaning in marks_in("\n".join(texts)):
        legend += " · ", Code(mark), f" {meaning}"
    return [*blocks, Paragraph(tuple(legend[1:]), "legend")] if legend else blocks


def _with_overload(name: str, schema: Schema) -> str:
    return f"{name}.{schema.overload}" if schema.overload else name


def _badges(entry: Entry) -> Inline:
    current = entry.operator.current
    versions = {schema.version for schema in current} - {None}
    is_deprecated = current and all(schema.deprecated for schema in current)
    return spaced(
        Badge(entry.tier),
        Badge(entry.operator.domain) if entry.operator.domain else "",
        Badge(f"version {versions.pop()}") if len(versions) == 1 else "",
        Badge("deprecated", "bad") if is_deprecated else "",
        Badge("stateful", "partial") if any(schema.stateful for schema in current) else "",
    )
