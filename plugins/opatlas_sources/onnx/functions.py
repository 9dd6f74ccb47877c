"""The bodies of ONNX's function operators as expansions."""

from pathlib import Path
from typing import Any

from opatlas.collect import Request
from opatlas.model import Call, Expansion, canonical_type, canonical_types, replace
from opatlas_sources.onnx.convert import domain_name

Functions = dict[tuple[str, str, int], dict[str, Any]]
"""The fields of a `Schema` that describe its body, by domain, name and schema version."""


def collect_functions(request: Request) -> Functions:
    dump = request.probe(Path(__file__).with_name("function_probe.py"), package="onnx")
    return {
        (domain_name(raw["domain"]), raw["name"], raw["version"]): {
            "expansions": _joined([_expansion(body) for body in raw["bodies"]] or [Expansion()]),
            "definition": raw["definition"],
        }
        for raw in dump
    }


def _expansion(body: dict[str, Any]) -> Expansion:
    parameters = {element: name for name, element in reversed(body["stand_ins"].items())}

    def types(names: list[str]) -> tuple[str, ...]:
        return tuple(parameters.get(name) or canonical_type(name) for name in names)

    calls = (
        Call(name, domain_name(domain), types(inputs), types(outputs))
        for domain, name, inputs, outputs in body["calls"]
    )
    served = {name: canonical_types(elements) for name, elements in body["types"].items()}
    return Expansion(body["opset"], served, tuple(calls), body["until"])


def _joined(expansions: list[Expansion]) -> tuple[Expansion, ...]:
    """Join expansions that make the same calls and differ in only one type parameter."""
    for name in expansions[0].types:
        groups: dict[object, Expansion] = {}
        for expansion in expansions:
            others = tuple(item for item in expansion.types.items() if item[0] != name)
            key = (expansion.since, expansion.calls, others)
            both = canonical_types(
                (*groups.get(key, expansion).types[name], *expansion.types[name])
            )
            groups[key] = replace(expansion, types={**expansion.types, name: both})
        expansions = list(groups.values())
    return tuple(expansions)
