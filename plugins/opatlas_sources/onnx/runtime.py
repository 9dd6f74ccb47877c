"""The `onnxruntime` source."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import compress, filterfalse
from pathlib import Path
from typing import Any

from opatlas import OpatlasError
from opatlas.collect import Attempt, MeasurableSource, Measurement, Repository, Request
from opatlas.model import (
    CONTRIB,
    INTERNAL,
    TIERS,
    Catalog,
    Expansion,
    Implementation,
    Inspection,
    Operator,
    Opset,
    Schema,
    Unread,
    replace,
    version_key,
)
from opatlas_sources.onnx import spec
from opatlas_sources.onnx.convert import (
    STANDARD_TIERS,
    devices_in_full,
    domain_name,
    domain_tier,
    newest_opsets,
    schema_of,
    type_names,
)
from opatlas_sources.onnx.functions import Functions, collect_functions
from opatlas_sources.onnx.measuring import FIRST_LISTING, call_operators, try_claims

Key = tuple[str, str]
_OPEN_END = 2147483647
_PROBE = Path(__file__).with_name("probe.py")
# The runtime's source gives these a function body, which its Python API does not show.
_OWN_FUNCTIONS = ("FastGelu", "Gelu", "LayerNormalization", "QuickGelu")
_OWN_FILE = re.compile(r"(?:.*/)?((?:onnxruntime/(?:core|contrib_ops)|orttraining/orttraining)/.+)")


class OnnxRuntimeSource(MeasurableSource):
    package = "onnxruntime"

    def collect(self, request: Request) -> Catalog:
        dump = request.probe(_PROBE, "onnxruntime", package="onnxruntime")
        if dump["schemas"] is not None:
            return try_claims(request, self._registered(request, dump), dump["identity"])
        dump = _with_later_registry(request, dump)
        tried = try_claims(request, self._registered(request, dump), dump["identity"])
        return replace(tried, operators=tuple(map(_without_refuted_kernels, tried.operators)))

    def installs(self, release: str) -> list[list[str]]:
        beside = [] if find_spec("onnx") else ["onnx"]  # onnx supplies the bodies of functions
        if version_key(release) < (1, 19):
            beside.append("numpy<2")
        later = [f"onnxruntime=={FIRST_LISTING}", "--no-deps", "--target={environment}/later"]
        return [beside, later] if version_key(release) < version_key(FIRST_LISTING) else [beside]

    def _registered(self, request: Request, dump: dict[str, Any]) -> Catalog:
        commit = re.search(r"git-commit-id=([0-9a-f]+)", dump["build"])
        repository = request.repository(
            "https://github.com/microsoft/onnxruntime",
            commit[1] if commit else f"v{dump['version']}",
        )
        schemas: dict[Key, list[Schema]] = {}
        for key, schema in _schemas(dump, repository, request):
            schemas.setdefault(key, []).append(schema)
        kernels: dict[Key, list[Implementation]] = {}
        for raw in dump["kernels"] or ():
            kernels.setdefault((domain_name(raw["domain"]), raw["name"]), []).append(_kernel(raw))
        operators = [
            _operator(key, schemas.get(key, []), kernels.get(key, [])) for key in schemas | kernels
        ]
        build = re.search(r"build type=(\w+)", dump["build"])
        inspection = Inspection(
            "onnxruntime",
            dump["version"],
            build[1] if build else "",
            devices=devices_in_full(operators),
            domains=tuple(sorted({*STANDARD_TIERS, *(op.domain for op in operators)})),
            repository=repository.url,
            revision=repository.revision,
            opsets=tuple(_as_loaded(o, dump, schemas) for o in newest_opsets(dump["schemas"])),
            model_format=dump["ir_version"],
            unread=(Unread("this build cannot list its kernels"),)
            if dump["kernels"] is None
            else (),
        )
        return Catalog(tuple(operators), (inspection,), (*TIERS, INTERNAL))

    def measure(
        self, request: Request, catalog: Catalog, measurement: Measurement
    ) -> list[Attempt]:
        if measurement.samples:
            request.report.note(f"`{request.spec}` makes its own samples, and ignores --samples.")
        return call_operators(catalog, measurement)


def _with_later_registry(request: Request, dump: dict[str, Any]) -> dict[str, Any]:
    """A release before 1.16 lists nothing. It gets a later one's entries for what it knows."""
    later = request.probe(_PROBE, "onnxruntime", "later", package="onnxruntime")
    if later["schemas"] is None and find_spec("onnxruntime"):
        later = _beside_us(request).probe(_PROBE, "onnxruntime", package="onnxruntime")
    if later["schemas"] is None:
        raise OpatlasError(
            f"ONNX Runtime {dump['version']} does not list its operators. Read it with "
            f"`opatlas collect -s onnxruntime --release {dump['version']}`."
        )
    names = " ".join(f"{raw['domain']}:{raw['name']}:{raw['version']}" for raw in later["schemas"])
    known = request.probe(_PROBE, "known", names, package="onnxruntime")
    # A deprecated version is refused like an unknown one, so an operator counts if any is known.
    had = {(raw["domain"], raw["name"]) for raw in compress(later["schemas"], known)}
    schemas = [
        raw | {"line": None}
        for raw, is_known in zip(later["schemas"], known, strict=True)
        if is_known or (raw["deprecated"] and (raw["domain"], raw["name"]) in had)
    ]
    versions = {(raw["domain"], raw["name"], raw["version"]) for raw in schemas}
    kernels = [
        raw
        for raw in later["kernels"] or ()
        if raw["provider"] == "CPUExecutionProvider"
        and any((raw["domain"], raw["name"], n + 1) in versions for n in range(raw["versions"][0]))
    ]
    identity = [dump["identity"], later["identity"]]
    return dump | {"schemas": schemas, "kernels": kernels, "identity": identity}


def _without_refuted_kernels(operator: Operator) -> Operator:
    """Drop a later release's kernel if it was called, and never ran."""

    def is_refuted(kernel: Implementation) -> bool:
        first = kernel.versions[0] if kernel.versions else None
        outcomes = {call.outcome for call in operator.observations if call.version == first}
        return outcomes == {"refused"}

    return replace(
        operator, implementations=tuple(filterfalse(is_refuted, operator.implementations))
    )


def _beside_us(request: Request) -> Request:
    here = replace(request.spec, python="")
    return Request(here, request.base, request.report, request.cache.folder)


def _schemas(
    dump: dict[str, Any], repository: Repository, request: Request
) -> Iterator[tuple[Key, Schema]]:
    functions = _standard_functions(request, dump["has_onnx"])
    newest_function = max((version for _, _, version in functions), default=0)
    for raw in dump["schemas"]:
        key, schema = (domain_name(raw["domain"]), raw["name"]), schema_of(raw)
        if own := _OWN_FILE.fullmatch(raw["file"].replace("\\", "/")):
            location = repository.location(own[1], raw["line"])
            bodies: tuple[Expansion, ...] = (Expansion(),) if key[1] in _OWN_FUNCTIONS else ()
            yield key, replace(schema, location=location, expansions=bodies)
            continue
        schema = replace(schema, doc_base=f"{Repository(spec.REPOSITORY, 'main').files_url}docs/")
        if key[0] in STANDARD_TIERS:
            otherwise = (Expansion(),) if raw["version"] > newest_function else ()
            body = functions.get((*key, raw["version"]), {"expansions": otherwise})
            schema = replace(schema, borrowed=True, **body)
        yield key, schema


def _standard_functions(request: Request, has_onnx: bool) -> Functions:
    """The runtime hides function bodies, so read them from ONNX in its environment or in ours."""
    if has_onnx:
        return collect_functions(request)
    if find_spec("onnx"):
        return collect_functions(_beside_us(request))
    request.report.note(
        "Without the onnx package or source, an operator that has no kernel may still be a "
        "function, so its support is unknown. Install onnx to know."
    )
    return {}


def _as_loaded(opset: Opset, dump: dict[str, Any], schemas: dict[Key, list[Schema]]) -> Opset:
    """A runtime may have the schemas of an opset that was not yet released, and refuse that opset.

    ONNX has also added versions to opsets that were already out, which an older runtime lacks.
    """
    newest = min(opset.newest, dump["opsets"].get(opset.domain) or opset.newest)
    copies = {
        name: tuple(sorted(int(schema.version or 1) for schema in schemas[domain, name]))
        for domain, name in sorted(schemas)
        if domain == opset.domain and domain in STANDARD_TIERS
    }
    return replace(opset, newest=newest, schemas=copies)


def _kernel(raw: dict[str, Any]) -> Implementation:
    first, last = raw["versions"]
    return Implementation(
        raw["provider"].removesuffix("ExecutionProvider"),
        versions=(first, None if last == _OPEN_END else last),
        types={name: type_names(types) for name, types in sorted(raw["types"].items())},
        types_known=True,
    )


def _operator(key: Key, schemas: list[Schema], kernels: list[Implementation]) -> Operator:
    domain, name = key
    is_addition = domain in STANDARD_TIERS and not any(schema.borrowed for schema in schemas)
    # The registry is a hash table, whose order must not reach a snapshot.
    kernels.sort(key=lambda kernel: (str(kernel.versions), list(kernel.types.items())))
    tier = CONTRIB if is_addition else domain_tier(domain)
    return Operator(name, domain, tier, tuple(schemas), tuple(kernels))
