"""The `paddle` source."""

from pathlib import Path
from typing import ClassVar

from opatlas.collect import Request, Source
from opatlas.model import TIERS, Catalog, Implementation, Inspection, Observation, Operator, replace
from opatlas_sources.paddle.convert import schema
from opatlas_sources.paddle.kernels import DOMAIN, device_of, implementations, join, split_key
from opatlas_sources.paddle.names import aliases, current_names

LEGACY = "Legacy"
_CONVERTED = "It has no kernel for this type, and Paddle converts the input first."
_PLUGIN_BACKEND = "CUSTOM"  # device plugins add to it when they load


class PaddleSource(Source):
    package = "paddle"
    typical_names: ClassVar = {
        "paddle": "bilinear_interp_v2 elementwise_add fill_constant lookup_table_v2 "
        "matmul_v2 reshape2 transpose2 unsqueeze2"
    }
    distribution = "paddlepaddle"

    def collect(self, request: Request) -> Catalog:
        dump = request.probe(Path(__file__).with_name("probe.py"), package="paddlepaddle")
        kernels, protos = dump["kernels"], dump["protos"]
        needs_kernel = set(dump["needs_kernel"])
        registered = {name for name, keys in kernels.items() if keys}
        names = current_names(dump["kernel_names"], registered, dump["compiled"])
        called = aliases(names, dump["functions"])
        heirs = {alias: name for name, own in called.items() for alias in own if alias in names}
        operators = []
        for name, own in join(names, registered).items():
            found = [each for kernel in own for each in implementations(kernel, kernels[kernel])]
            if not found and name not in needs_kernel:
                # An operator such as `while` runs although it has no kernel.
                found = [Implementation(symbol="the operator itself, without a kernel")]
            schemas = [schema(protos[name])] if name in protos else []
            if schemas and name in heirs:
                schemas = [replace(schemas[0], facts={"Its name now means": (heirs[name],)})]
            is_legacy = name in heirs and not any("." in alias for alias in called[name])
            tier = LEGACY if is_legacy else ""
            operator = Operator(name, DOMAIN, tier, tuple(schemas), tuple(found))
            converted = dump["converted"].get(names[name], ())
            ran = (Observation("CPU", "ran", {"T": kind}, message=_CONVERTED) for kind in converted)
            operators.append(replace(operator, aliases=called[name], observations=tuple(ran)))
        backends = {split_key(key)[0] for keys in kernels.values() for key in keys}
        repository = request.repository("https://github.com/PaddlePaddle/Paddle", dump["commit"])
        inspection = Inspection(
            "paddle",
            dump["version"],
            devices=tuple(sorted(set(map(device_of, backends)) - {_PLUGIN_BACKEND})),
            measured=("CPU",),
            repository=repository.url,
            revision=repository.revision,
        )
        return Catalog(tuple(operators), (inspection,), (*TIERS, LEGACY))
