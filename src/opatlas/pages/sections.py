"""The sections of an operator's page. The `sections` option reorders, drops and adds to them."""

from collections.abc import Callable, Iterable

from opatlas.catalog.reference import Entry, Reference
from opatlas.errors import OpatlasError, suggest
from opatlas.extensions import load_extension
from opatlas.model import Operator, Schema
from opatlas.pages.blocks import (
    Badge,
    Block,
    Bullets,
    Code,
    CodeBlock,
    Details,
    Heading,
    Inline,
    OwnerMarkdown,
    Paragraph,
    Strong,
    spaced,
)
from opatlas.pages.history import history
from opatlas.pages.interface import anchor, code_link, deprecation, doc_prose, interface_blocks
from opatlas.pages.kernels import kernel_table
from opatlas.pages.notes import notes
from opatlas.pages.related import related
from opatlas.pages.summary import documented, summaries
from opatlas.pages.support import matrix
from opatlas.signatures import call_signature

Section = Callable[[Entry, Reference], Iterable[Block]]

_SIGNATURES_ON_TOP = 6


def overview(entry: Entry, reference: Reference) -> list[Block]:
    operator = entry.operator
    current = operator.current
    blocks: list[Block] = [Paragraph(_badges(entry), "badges")]
    docs = documented(operator)
    if not current:
        blocks.append(Paragraph("No schema is registered, so its interface is unknown.", "absent"))
    elif not docs:
        blocks.append(Paragraph("This operator has no documentation.", "absent"))
    elif _is_brief(docs):
        blocks.append(Paragraph(doc_prose(docs[0], 3), "summary"))
    elif sentence := reference.derived(summaries)[operator.key]:
        blocks.append(Paragraph(sentence, "summary"))
    if len(current) == 1:
        blocks += deprecation(current[0])
    signatures = [text for schema in current if (text := _signature(operator, schema))]
    if (more := len(signatures) - _SIGNATURES_ON_TOP) > 1:
        signatures[_SIGNATURES_ON_TOP:] = [f"# and {more} more overloads"]
    if signatures:
        blocks.append(CodeBlock("\n".join(signatures), "python", "signature"))
    blocks += [Paragraph(conflict, "notice") for conflict in operator.conflicts]
    return blocks


def interface(entry: Entry, reference: Reference) -> list[Block]:
    current = entry.operator.current
    if len(current) == 1:
        return _titled("Interface", interface_blocks(current[0], headings=True))
    blocks: list[Block] = []
    anchors: set[str] = set()
    for schema in current:
        name = anchor(f"overload-{schema.overload or 'default'}")
        while name in anchors:  # `Tensor` and `tensor` are two overloads
            name += "-"
        anchors.add(name)
        blocks.append(Heading(3, schema.overload or "default", name))
        if signature := _signature(entry.operator, schema):
            blocks.append(CodeBlock(signature, "python", "signature"))
        blocks += [*deprecation(schema), *interface_blocks(schema)]
    return _titled("Interface", blocks)


def implementations(entry: Entry, reference: Reference) -> list[Block]:
    return _titled("Implementations", [*matrix(entry, reference), *kernel_table(entry.operator)])


def description(entry: Entry, reference: Reference) -> list[Block]:
    docs = documented(entry.operator)
    if _is_brief(docs) and "overview" in (reference.settings.sections or SECTIONS):
        return []
    blocks: list[Block] = []
    for schema in docs:
        if len(docs) > 1:
            blocks.append(Paragraph(Strong(f"Overload {schema.overload or 'default'}"), "caption"))
        blocks.append(doc_prose(schema, 3))
    return _titled("Description", blocks)


def owner_notes(entry: Entry, reference: Reference) -> list[Block]:
    text = reference.derived(notes).get(entry.operator.key)
    return _titled("Notes", [OwnerMarkdown(text)] if text else [])


def examples(entry: Entry, reference: Reference) -> list[Block]:
    return _titled(
        "Examples",
        [
            Details(example.title or "Example", (CodeBlock(example.code, example.language),))
            for example in entry.operator.examples
        ],
    )


def code(entry: Entry, reference: Reference) -> list[Block]:
    current = entry.operator.current
    places = {schema.location: schema.overload for schema in current if schema.location}
    if len(places) == 1:
        return _titled("Code", [Paragraph(("Defined in ", code_link(next(iter(places))), "."))])
    items: list[Inline] = [
        (Code(schema.overload or "default"), ": ", code_link(schema.location))
        for schema in current
        if schema.location
    ]
    return _titled("Code", [Bullets(tuple(items))] if items else [])


SECTIONS: dict[str, Section] = {
    "overview": overview,
    "interface": interface,
    "implementations": implementations,
    "description": description,
    "notes": owner_notes,
    "examples": examples,
    "history": history,
    "code": code,
    "related": related,
}


def chosen_sections(reference: Reference) -> list[Section]:
    """Call it through `reference.derived`."""
    return [
        _section(name, reference) for name in dict.fromkeys(reference.settings.sections or SECTIONS)
    ]


def _section(name: str, reference: Reference) -> Section:
    if ":" in name:
        section: Section = load_extension("section", name, reference.base)
        return section
    if name not in SECTIONS:
        raise OpatlasError(
            f"`sections` names `{name}`, which is no section.{suggest(name, SECTIONS)} "
            f"Choose from {', '.join(SECTIONS)}, or write `module:function`."
        )
    return SECTIONS[name]


def _titled(title: str, blocks: list[Block]) -> list[Block]:
    return [Heading(2, title, title.lower()), *blocks] if blocks else []


def _signature(operator: Operator, schema: Schema) -> str:
    return schema.signature or call_signature(operator.name, schema)


def _is_brief(docs: list[Schema]) -> bool:
    """One short line, which stands whole at the top instead of a summary."""
    text = docs[0].doc.strip() if len(docs) == 1 else ""
    return 0 < len(text) <= 240 and "\n" not in text and text[0].isalpha()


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
