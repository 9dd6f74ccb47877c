"""The sections of an operator's page. The `sections` option reorders, drops and adds to them."""

from collections.abc import Callable, Iterable

from opatlas.catalog.reference import Entry, Reference
from opatlas.errors import OpatlasError, suggest
from opatlas.extensions import load_extension
from opatlas.model import Location, Schema
from opatlas.pages.blocks import (
    Badge,
    Block,
    Bullets,
    Code,
    CodeBlock,
    CodeList,
    Details,
    Heading,
    Inline,
    OwnerMarkdown,
    Paragraph,
    Span,
    Strong,
    spaced,
)
from opatlas.pages.glance import allowed_types, runs_on
from opatlas.pages.history import history
from opatlas.pages.interface import (
    code_link,
    deprecation,
    doc_prose,
    interface_blocks,
    overload_name,
)
from opatlas.pages.kernels import kernel_table
from opatlas.pages.notes import notes
from opatlas.pages.related import related
from opatlas.pages.summary import documented, summaries
from opatlas.pages.support import matrix
from opatlas.signatures import call_signature, marks_in

Section = Callable[[Entry, Reference], Iterable[Block]]

_SIGNATURES_ON_TOP = 4


def overview(entry: Entry, reference: Reference) -> list[Block]:
    operator = entry.operator
    current = operator.current
    blocks: list[Block] = [Paragraph(_badges(entry), "badges")]
    docs = documented(operator)
    sentence = reference.derived(summaries)[operator.key]
    if not current:
        blocks.append(Paragraph("No schema is registered, so its interface is unknown.", "absent"))
    elif not docs:
        blocks.append(Paragraph("This operator has no documentation.", "absent"))
    elif _is_brief(docs, sentence):
        blocks.append(Paragraph(doc_prose(docs[0], 3), "summary"))
    elif sentence:
        blocks.append(Paragraph(sentence, "summary"))
    blocks += _deprecations(current)
    blocks += _signatures(operator.name, current)
    blocks += runs_on(operator, reference), *allowed_types(operator)
    blocks += [Paragraph(conflict, "notice") for conflict in operator.conflicts]
    return blocks


def interface(entry: Entry, reference: Reference) -> list[Block]:
    return _titled("Interface", interface_blocks(entry.operator.current, headings=True))


def implementations(entry: Entry, reference: Reference) -> list[Block]:
    return _titled("Implementations", [*matrix(entry, reference), *kernel_table(entry.operator)])


def description(entry: Entry, reference: Reference) -> list[Block]:
    docs = documented(entry.operator)
    sentence = reference.derived(summaries)[entry.operator.key]
    if _is_brief(docs, sentence) and "overview" in (reference.settings.sections or SECTIONS):
        return []
    blocks: list[Block] = []
    for schema in docs:
        if len(docs) > 1:
            blocks.append(Paragraph(Strong(f"Overload {overload_name(schema)}"), "caption"))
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
    places: dict[Location, list[str]] = {}
    for schema in entry.operator.current:
        if schema.location:
            places.setdefault(schema.location, []).append(overload_name(schema))
    if len(places) == 1:
        return _titled("Code", [Paragraph(("Defined in ", code_link(next(iter(places))), "."))])
    items = tuple((CodeList(tuple(names)), " in ", code_link(at)) for at, names in places.items())
    return _titled("Code", [Bullets(items)] if items else [])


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


def _is_brief(docs: list[Schema], sentence: str) -> bool:
    """One short line or the summary alone, which stands whole at the top instead of a summary."""
    text = docs[0].doc.strip() if len(docs) == 1 else ""
    is_one_line = "\n" not in text or " ".join(text.split()) == sentence
    return 0 < len(text) <= 240 and is_one_line and text[0].isalpha()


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
