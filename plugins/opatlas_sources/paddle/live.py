"""The `paddle` source."""

from pathlib import Path

from opatlas.collect import Request, Source
from opatlas.model import Catalog, Implementation, Inspection, Operator
from opatlas_sources.paddle.convert import schema
from opatlas_sources.paddle.kernels import implementations, join, split_key

DOMAIN = "paddle"
_PLUGIN_BACKEND = "CUSTOM"  # device plugins add to it when they load


class PaddleSource(Source):
    def collect(self, request: Request) -> Catalog:
        dump = request.probe(Path(__file__).with_name("probe.py"), package="paddlepaddle")
        kernels, protos = dump["kernels"], dump["protos"]
        needs_kernel = set(dump["needs_kernel"])
        registered = {name for name, keys in kernels.items() if keys}
        operators = []
        for name, own in join(dump["kernel_names"], registered).items():
            found = [each for kernel in own for each in implementations(kernel, kernels[kernel])]
            if not found and name not in needs_kernel:
                # Such as `while`: having no kernel does not keep it from running.
                found = [Implementation(symbol="the operator itself, without a kernel")]
            schemas = (schema(protos[name]),) if name in protos else ()
            operators.append(Operator(name, DOMAIN, schemas=schemas, implementations=tuple(found)))
        backends = {split_key(key)[0] for keys in kernels.values() for key in keys}
        repository = request.repository("https://github.com/PaddlePaddle/Paddle", dump["commit"])
        inspection = Inspection(
            "paddle",
            dump["version"],
            devices=tuple(sorted(backends - {_PLUGIN_BACKEND})),
            repository=repository.url,
            revision=repository.revision,
        )
        return Catalog(tuple(operators), (inspection,))
