"""The `onnx` source."""

import re
from pathlib import Path
from typing import ClassVar

from opatlas.collect import Attempt, BackendMeasurement, BackendSource, Request
from opatlas.model import INTERNAL, TIERS, Catalog, Example, Inspection, Operator, Schema, replace
from opatlas_sources.onnx.consumers import BACKENDS
from opatlas_sources.onnx.convert import domain_name, domain_tier, newest_opsets, schema_of
from opatlas_sources.onnx.functions import collect_functions
from opatlas_sources.onnx.measuring import hand_to_backend

REPOSITORY = "https://github.com/onnx/onnx"


class OnnxSource(BackendSource):
    package = "onnx"
    typical_names: ClassVar = {
        "ai.onnx": "AveragePool BatchNormalization ConstantOfShape ConvTranspose "
        "Gemm GlobalAveragePool QuantizeLinear ReduceLogSumExp GreaterOrEqual"
    }
    takes_commands = True
    backends = BACKENDS

    def measure_backend(
        self, request: Request, catalog: Catalog, measurement: BackendMeasurement
    ) -> list[Attempt]:
        return hand_to_backend(request, catalog, measurement)

    def collect(self, request: Request) -> Catalog:
        dump = request.probe(Path(__file__).with_name("probe.py"), "onnx", package="onnx")
        is_release = re.fullmatch(r"[\d.]+", dump["version"])
        repository = request.repository(REPOSITORY, f"v{dump['version']}" if is_release else "main")
        functions = collect_functions(request)
        schemas: dict[tuple[str, str], list[Schema]] = {}
        for raw in dump["schemas"]:
            key = domain_name(raw["domain"]), raw["name"]
            inside = re.fullmatch(r"(?:.*/)?(onnx/defs/.+)", raw["file"].replace("\\", "/"))
            schema = replace(
                schema_of(raw),
                doc_base=f"{repository.files_url}docs/",
                location=repository.location(inside[1], raw["line"]) if inside else None,
                **functions.get((*key, raw["version"]), {}),
            )
            schemas.setdefault(key, []).append(schema)
        examples: dict[str, list[Example]] = {}
        script = Path(__file__).with_name("example_probe.py")
        for name, title, code in request.probe(script, package="onnx"):
            examples.setdefault(name, []).append(Example(code, title))
        operators = (
            Operator(
                name, domain, domain_tier(domain), tuple(of), (), tuple(examples.get(name, ()))
            )
            for (domain, name), of in schemas.items()
        )
        inspection = Inspection(
            "onnx",
            dump["version"],
            repository=repository.url,
            revision=repository.revision,
            opsets=newest_opsets(dump["schemas"]),
        )
        return Catalog(tuple(operators), (inspection,), (*TIERS, INTERNAL))
