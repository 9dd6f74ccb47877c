"""A schema's tables: inputs, attributes, outputs and types."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.model import Attribute, Location, Parameter, Schema
from opatlas.model.signatures import is_optional
from opatlas.pages.blocks import (
    Badge,
    Block,
    Code,
    CodeList,
    Heading,
    Inline,
    Link,
    Paragraph,
    Span,
    Strong,
    section,
    spaced,
    table,
)
from opatlas.prose import DocEntry, Prose, is_documented
from opatlas.prose.repeated_sections import added_types

T = TypeVar("T")
Row = tuple[Inline, ...]


def interface(entry: Entry, reference: Reference) -> list[Block]:
    return section("Interface", interface_blocks(entry.operator.current, headings=True))


def version_anchor(schema: Schema) -> str:
    overload = f"-{schema.overload}" if schema.overload else ""
    return anchor(f"version-{schema.version}{overload}")


def anchor(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())


def code_link(location: Location | None, *, short: bool = False) -> Span:
    """File and line, as a link where there is one."""
    if location is None:
        return ""
    path = location.path.rpartition("/")[2] if short and location.url else location.path
    text = f"{path}:{location.line}" if location.line else path
    return Link(text, url=location.url, code=True) if location.url else Code(text)


def doc_prose(schema: Schema, level: int) -> Prose:
    """A schema's doc, without the docstring entries that its tables show."""
    return Prose(schema.doc, schema.doc_syntax, _link_base(schema), level, _shown(schema))


def _shown(schema: Schema) -> tuple[DocEntry, ...]:
    if schema.doc_syntax != "rst":
        return ()
    items: list[Parameter | Attribute] = [*schema.inputs, *schema.attributes, *schema.outputs]
    return tuple(
        DocEntry(item.name, item.description, item.type)
        for item in items
        if is_documented(item.description)
    )


def schema_blocks(schema: Schema, level: int) -> list[Block]:
    """A whole schema, for under a heading of the level above `level`."""
    blocks = [*deprecation(schema), *interface_blocks([schema])]
    if is_documented(schema.doc):
        blocks.append(doc_prose(schema, level))
    if schema.location:
        blocks.append(Paragraph(("Defined in ", code_link(schema.location), ".")))
    return blocks


def deprecation(schema: Schema, subject: str = "Deprecated") -> list[Block]:
    if not schema.deprecated:
        return []
    since = f" since version {schema.version}" if schema.version and not schema.deprecation else ""
    return [Paragraph(spaced(Strong(f"{subject}{since}."), schema.deprecation), "notice")]


def overload_name(schema: Schema) -> str:
    return schema.overload or "default"


def interface_blocks(overloads: Sequence[Schema], *, headings: bool = False) -> list[Block]:
    """Lay out a schema's tables. Each gets a caption or, with `headings`, a heading."""
    blocks: list[Block] = []
    for title, header, rows_of in _TABLES:
        rows = [(*row[:-1], where, row[-1]) for row, where in _merged(overloads, rows_of)]
        if rows:
            caption = Paragraph(Strong(title), "caption")
            blocks.append(Heading(3, title, title.lower()) if headings else caption)
            blocks += table((*header, "Only in overloads", "Description"), rows, "interface")
    for fact, where in _merged(overloads, _facts):
        spans = (*fact, " (in ", where, ")") if where else fact
        blocks.append(Paragraph(spans, "fact"))
    return blocks


def _merged(
    overloads: Sequence[Schema], rows_of: Callable[[Schema], Iterable[tuple[T, ...]]]
) -> list[tuple[tuple[T, ...], Span]]:
    """List each row once, grouped by name, and name its overloads unless all of them have it."""
    if len(overloads) == 1:
        return [(row, "") for row in rows_of(overloads[0])]
    by_name: dict[object, dict[tuple[T, ...], dict[str, None]]] = {}
    for schema in overloads:
        for row in rows_of(schema):
            name = row[0][0] if isinstance(row[0], tuple) else row[0]
            by_name.setdefault(name, {}).setdefault(row, {})[overload_name(schema)] = None
    return [
        (row, CodeList(tuple(names)) if len(names) < len(overloads) else "")
        for rows in by_name.values()
        for row, names in rows.items()
    ]


def _facts(schema: Schema) -> Iterable[tuple[Span, ...]]:
    if schema.pure:
        yield Strong("Pure:"), " its outputs depend on its inputs and attributes alone."
    elif schema.effects or schema.pure is False:
        yield Strong("Not pure:"), f" {'; '.join(schema.effects) or 'it has effects'}."
    if schema.tags:
        yield Strong("Tags:"), " ", CodeList(schema.tags)
    for label, values in schema.facts.items():
        yield Strong(f"{label}:"), f" {', '.join(values)}"


def _parameter_rows(parameters: tuple[Parameter, ...], schema: Schema) -> list[Row]:
    describe = _describer(schema)
    return [
        (
            spaced(
                Code(parameter.name) if parameter.name else _unnamed(position, len(parameters)),
                *map(Badge, _parameter_marks(parameter)),
            ),
            Code(parameter.type) if parameter.type else "",
            _value(parameter.default),
            describe(parameter),
        )
        for position, parameter in enumerate(parameters)
    ]


def _unnamed(position: int, count: int) -> str:
    return "unnamed" if count == 1 else f"unnamed ({position})"


def _parameter_marks(parameter: Parameter) -> list[str]:
    marks = ["optional"] if parameter.optional and parameter.default is None else []
    if parameter.variadic:
        kind = "one type" if parameter.variadic == "uniform" else "mixed types"
        marks.append(f"variadic, {kind}")
    if parameter.length:
        marks.append(f"length {parameter.length}")
    if parameter.min_length:
        marks.append(f"at least {parameter.min_length}")
    return [*marks, *parameter.traits]


def _attribute_rows(schema: Schema) -> list[Row]:
    describe = _describer(schema)
    return [
        (
            spaced(Code(attribute.name), *map(Badge, _attribute_marks(attribute))),
            Code(attribute.type) if attribute.type else "",
            _default(attribute),
            _opened(tuple(_limits(attribute)), describe(attribute)),
        )
        for attribute in schema.attributes
    ]


def _opened(opening: tuple[Span, ...], text: Inline) -> Inline:
    if not opening:
        return text
    return (*opening, *text) if isinstance(text, tuple) else (*opening, text)


def _default(attribute: Attribute) -> Inline:
    if not attribute.inferred_from:
        return _value(attribute.default)
    inferred = ("inferred from ", CodeList(attribute.inferred_from))
    if attribute.default is None:
        return inferred
    return (*inferred, "; default ", _value(attribute.default))


def _limits(attribute: Attribute) -> Iterable[Span]:
    """Put the limits at the start of the description, since another column would narrow it."""
    if attribute.allowed:
        allowed = tuple(value or '""' for value in attribute.allowed)
        yield from (Strong("Allowed:"), " ", CodeList(allowed), ". ")
    if attribute.minimum is not None:
        what = "Minimum length:" if attribute.type.startswith("list") else "Minimum:"
        yield from (Strong(what), f" {attribute.minimum}. ")


def _attribute_marks(attribute: Attribute) -> tuple[str, ...]:
    if attribute.inferred_from or attribute.default is not None:
        return attribute.traits
    if attribute.required:
        return ("required", *attribute.traits)
    return ("optional", *attribute.traits) if is_optional(attribute) else attribute.traits


def _type_rows(schema: Schema) -> list[Row]:
    # A type attribute's row already lists what it allows.
    listed = {attribute.name: attribute.allowed for attribute in schema.attributes}
    return [
        (
            Code(constraint.name),
            CodeList(constraint.types) if constraint.types else constraint.limit or "any",
            _description(constraint.description, schema),
        )
        for constraint in schema.type_constraints
        if listed.get(constraint.name) != constraint.types
    ]


_COLUMNS = ("Name", "Type", "Default")
_TABLES: tuple[tuple[str, tuple[str, ...], Callable[[Schema], list[Row]]], ...] = (
    ("Inputs", _COLUMNS, lambda schema: _parameter_rows(schema.inputs, schema)),
    ("Attributes", _COLUMNS, _attribute_rows),
    ("Outputs", _COLUMNS, lambda schema: _parameter_rows(schema.outputs, schema)),
    ("Types", ("Name", "Allowed"), _type_rows),
)


def _value(text: str | None) -> Span:
    return "" if text is None else Code(text or '""')


def _describer(schema: Schema) -> Callable[[Parameter | Attribute], Inline]:
    """A description opens with the docstring's type where that says more, as `LongTensor` does."""
    added = added_types(schema.doc, _shown(schema))

    def describe(item: Parameter | Attribute) -> Inline:
        description = _description(item.description, schema)
        if documented := added.get((item.name, item.description)):
            return _description(f"({documented})", schema), " ", description
        return description

    return describe


def _description(text: str, schema: Schema) -> Span:
    if text and is_documented(text):
        return Prose(text, schema.doc_syntax, _link_base(schema), 6)
    return ""


def _link_base(schema: Schema) -> str:
    # Drop the line number from the URL, so that overloads in one file have equal rows.
    return (schema.doc_base or (schema.location and schema.location.url) or "").partition("#")[0]
