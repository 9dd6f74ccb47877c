"""A schema's tables: inputs, attributes, outputs and types."""

import re
from collections.abc import Iterable

from opatlas.model import Attribute, Location, Parameter, Schema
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
    spaced,
    table,
)
from opatlas.prose import Prose, is_documented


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
    shown: tuple[str, ...] = ()
    if schema.doc_syntax == "rst":
        items: list[Parameter | Attribute] = [*schema.inputs, *schema.attributes]
        shown = tuple(item.name for item in items if item.description)
    return Prose(schema.doc, schema.doc_syntax, _link_base(schema), level, shown)


def schema_blocks(schema: Schema, level: int) -> list[Block]:
    """A whole schema, for under a heading of the level above `level`."""
    blocks = [*deprecation(schema), *interface_blocks(schema)]
    if is_documented(schema.doc):
        blocks.append(doc_prose(schema, level))
    if schema.location:
        blocks.append(Paragraph(("Defined in ", code_link(schema.location), ".")))
    return blocks


def deprecation(schema: Schema) -> list[Block]:
    if not schema.deprecated:
        return []
    since = f" since version {schema.version}" if schema.version and not schema.deprecation else ""
    return [Paragraph(spaced(Strong(f"Deprecated{since}."), schema.deprecation), "notice")]


def interface_blocks(schema: Schema, *, headings: bool = False) -> list[Block]:
    """The tables, each under a caption or, where they stand once on a page, a heading."""
    tables = {
        "Inputs": _parameter_table(schema.inputs, schema),
        "Attributes": _attribute_table(schema),
        "Outputs": _parameter_table(schema.outputs, schema),
        "Types": _type_table(schema),
    }
    blocks: list[Block] = []
    for title, content in tables.items():
        if content and headings:
            blocks += [Heading(3, title, title.lower()), *content]
        elif content:
            blocks += [Paragraph(Strong(title), "caption"), *content]
    return blocks + [Paragraph(fact, "fact") for fact in _facts(schema)]


def _facts(schema: Schema) -> Iterable[Inline]:
    if schema.pure:
        yield Strong("Pure:"), " its outputs depend on its inputs and attributes alone."
    elif schema.effects or schema.pure is False:
        yield Strong("Not pure:"), f" {'; '.join(schema.effects) or 'it has effects'}."
    if schema.tags:
        yield Strong("Tags:"), " ", CodeList(schema.tags)
    for label, values in schema.facts.items():
        yield Strong(f"{label}:"), f" {', '.join(values)}"


def _parameter_table(parameters: tuple[Parameter, ...], schema: Schema) -> list[Block]:
    rows: list[tuple[Inline, ...]] = [
        (
            spaced(
                Code(parameter.name) if parameter.name else f"unnamed ({position})",
                *map(Badge, _parameter_marks(parameter)),
            ),
            Code(parameter.type) if parameter.type else "",
            _value(parameter.default),
            _description(parameter.description, schema),
        )
        for position, parameter in enumerate(parameters)
    ]
    return table(("Name", "Type", "Default", "Description"), rows, "interface")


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


def _attribute_table(schema: Schema) -> list[Block]:
    rows: list[tuple[Inline, ...]] = [
        (
            spaced(Code(attribute.name), *map(Badge, _attribute_marks(attribute))),
            Code(attribute.type) if attribute.type else "",
            ("inferred from ", CodeList(attribute.inferred_from))
            if attribute.inferred_from
            else _value(attribute.default),
            spaced(
                CodeList(attribute.allowed) if attribute.allowed else "",
                "" if attribute.minimum is None else f"at least {attribute.minimum}",
            ),
            _description(attribute.description, schema),
        )
        for attribute in schema.attributes
    ]
    return table(("Name", "Type", "Default", "Allowed", "Description"), rows, "interface")


def _attribute_marks(attribute: Attribute) -> tuple[str, ...]:
    if attribute.inferred_from or attribute.default is not None:
        return attribute.traits
    return ("required" if attribute.required else "optional", *attribute.traits)


def _type_table(schema: Schema) -> list[Block]:
    # A type attribute's row already lists what it allows.
    listed = {attribute.name: attribute.allowed for attribute in schema.attributes}
    rows: list[tuple[Inline, ...]] = [
        (
            Code(constraint.name),
            CodeList(constraint.types) if constraint.types else "any",
            _description(constraint.description, schema),
        )
        for constraint in schema.type_constraints
        if listed.get(constraint.name) != constraint.types
    ]
    return table(("Name", "Allowed", "Description"), rows, "interface")


def _value(text: str | None) -> Span:
    return "" if text is None else Code(text or '""')


def _description(text: str, schema: Schema) -> Span:
    if text and is_documented(text):
        return Prose(text, schema.doc_syntax, _link_base(schema), 6)
    return ""


def _link_base(schema: Schema) -> str:
    return schema.doc_base or (schema.location and schema.location.url) or ""
