import json
from typing import Literal, get_args, get_origin

import jsonschema
import msgspec
import pytest

from opatlas.catalog.merge import merge
from opatlas.catalog.reference import Reference
from opatlas.formatters.json import JsonFormatter
from opatlas.formatters.markdown import MarkdownFormatter
from opatlas.manifest.schema import json_schema
from opatlas.model import Catalog, Implementation, Location, Operator, Parameter, Schema, replace
from opatlas.project.options import parse_settings
from tests.helpers import project, write

CATALOG = merge(
    [
        Catalog(
            (
                Operator("Plain", schemas=(Schema("7", inputs=(Parameter("x", "float"),)),)),
                Operator("Extra", "acme", "Contrib", (Schema(location=Location("gen/a.cc")),)),
                Operator(
                    "Bare", "acme", implementations=(Implementation("CPU", evidence="source"),)
                ),
                Operator("Old", schemas=(Schema(1, doc="  é\r\n\x1b"), Schema(2))),
            )
        )
    ]
)


def exported(reference):
    [(name, content)] = JsonFormatter().format(reference)
    assert name == "catalog.json"
    return content


def imported(folder, content):
    return project("manifest:catalog.json", base=write(folder, {"catalog.json": content}))


def filled(kind):
    """A value of a type with nothing left at its default."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return kind(*(filled(field.type) for field in msgspec.structs.fields(kind)))
    if origin is tuple:
        return tuple(filled(item) for item in arguments if item is not ...)
    if origin is dict:
        return {"key": filled(arguments[1])}
    if origin is Literal:
        return next(filter(None, reversed(arguments)))
    if arguments:
        return filled(arguments[0])
    return {str: "text", int: 3, bool: True}[kind]


def test_every_field_of_the_model_survives(tmp_path):
    text = msgspec.json.encode(filled(Catalog)).decode()
    for key in ("url", "doc_base", "repository"):
        text = text.replace(f'"{key}":"text"', f'"{key}":"https://example.org/a"')
    catalog = msgspec.json.decode(text, type=Catalog)
    content = exported(Reference(catalog))
    assert imported(tmp_path, content).collect() == catalog
    jsonschema.validate(json.loads(content), json_schema())


@pytest.mark.parametrize(
    ("priority", "ranked"),
    [
        ([], [("Old", 0, "Core"), ("Plain", 0, "Core"), ("Extra", 2, "Contrib")]),
        (
            [{"label": "Ours", "domains": ["acme"]}, {"label": "Core", "names": ["Plain"]}],
            [("Extra", 0, "Ours"), ("Plain", 1, "Core"), ("Old", 2, "Other")],
        ),
    ],
)
def test_reading_back_gives_the_same_json_and_pages(tmp_path, priority, ranked):
    first = Reference(CATALOG, parse_settings({"sources": ["x"], "priority": priority}, "test"))
    content = exported(first)
    *listed, last = [
        (op["name"], op["rank"], op["tier"]) for op in json.loads(content)["operators"]
    ]
    assert listed == ranked
    assert last == ("Bare", len(first.tiers) - 1, "No schema")
    second = imported(tmp_path, content).reference()
    assert exported(second) == content
    assert dict(MarkdownFormatter().format(second)) == dict(MarkdownFormatter().format(first))


def test_a_schema_from_another_source_lifts_an_operator_out_of_no_schema(tmp_path):
    catalog = imported(tmp_path, exported(Reference(CATALOG))).collect()
    more = replace(catalog, operators=(Operator("Bare", "acme", schemas=(Schema(),)),))
    assert Reference(merge([catalog, more])).find("Bare").tier == "Core"


def test_empty_keys_are_written():
    document = json.loads(exported(Reference(CATALOG)))
    assert document["format"] == 3
    assert document["inspected"] == []
    bare = document["operators"][-1]
    assert (bare["page"], bare["schemas"]) == ("acme/Bare.md", [])
    empty = {"engine": "", "symbol": "", "overload": "", "condition": "", "types": {}}
    assert bare["implementations"][0].items() >= (empty | {"versions": None}).items()
