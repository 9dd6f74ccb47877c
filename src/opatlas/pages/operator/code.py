"""The "Code" section of an operator's page: where it is defined."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.model import Location
from opatlas.pages.blocks import Block, Bullets, CodeList, Paragraph, section
from opatlas.pages.operator.interface import code_link, overload_name


def code(entry: Entry, reference: Reference) -> list[Block]:
    places: dict[Location, list[str]] = {}
    for schema in entry.operator.current:
        if schema.location:
            places.setdefault(schema.location, []).append(overload_name(schema))
    if len(places) == 1:
        return section("Code", [Paragraph(("Defined in ", code_link(next(iter(places))), "."))])
    items = tuple((CodeList(tuple(names)), " in ", code_link(at)) for at, names in places.items())
    return section("Code", [Bullets(items)] if items else [])
