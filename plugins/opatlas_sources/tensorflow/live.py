"""The `tensorflow` source."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from opatlas import OpatlasError
from opatlas.collect import (
    Attempt,
    BackendMeasurement,
    BackendSource,
    MeasurableSource,
    Measurement,
    Request,
    shown,
)
from opatlas.model import INTERNAL, Catalog, Inspection, Operator, replace
from opatlas_sources.tensorflow.convert import ALL_TIERS, op_operator
from opatlas_sources.tensorflow.converters import BACKENDS
from opatlas_sources.tensorflow.kernels import kernel_operators
from opatlas_sources.tensorflow.measuring import call_operators, hand_to_backend, try_claims
from opatlas_sources.tensorflow.messages import message_class
from opatlas_sources.tensorflow.wrappers import api_def

_PROBE = Path(__file__).with_name("probe.py")


class TensorFlowSource(MeasurableSource, BackendSource):
    package = "tensorflow"
    typical_names: ClassVar = {
        "tensorflow": "AddV2 BiasAdd ConcatV2 Conv2DBackpropInput DepthwiseConv2dNative "
        "FusedBatchNormV3 GatherV2 PadV2 RealDiv TopKV2"
    }
    target = "optional"
    backends = BACKENDS

    def collect(self, request: Request) -> Catalog:
        return _library(request) if request.spec.target else _framework(request)

    def measure(
        self, request: Request, catalog: Catalog, measurement: Measurement
    ) -> list[Attempt]:
        if measurement.samples:
            request.report.note(f"`{request.spec}` makes its own samples, and ignores --samples.")
        sources = (other for other in measurement.sources if other.spec.kind == request.spec.kind)
        libraries = [str(other.path) for other in sources if other.spec.target]
        return call_operators(catalog, measurement, *libraries)

    def measure_backend(
        self, request: Request, catalog: Catalog, measurement: BackendMeasurement
    ) -> list[Attempt]:
        return hand_to_backend(catalog, measurement)


def _framework(request: Request) -> Catalog:
    dump = request.probe(_PROBE, package="tensorflow")
    ops, kernels = _lists(dump["registry"])
    # `git describe` gives a tag, or TAG-DISTANCE-gCOMMIT.
    commit = re.search(r"-g([0-9a-f]+)$", dump["git_version"])
    repository = request.repository(
        "https://github.com/tensorflow/tensorflow", commit[1] if commit else f"v{dump['version']}"
    )
    inspection = Inspection(
        "tensorflow",
        dump["version"],
        dump["gpu"] or "CPU",
        (*_devices(dump), *{kernel.device_type for kernel in kernels} & {"XLA_CPU_JIT"}),
        repository=repository.url,
        revision=repository.revision,
    )
    operators = (_operator(op, dump["wrappers"].get(op.name)) for op in ops)
    catalog = Catalog(_with_kernels(operators, kernels, ops), (inspection,), ALL_TIERS)
    return try_claims(request, catalog, (dump["git_version"], dump["gpu"], dump["identity"]))


def _with_kernels(operators: Iterable[Operator], kernels: Any, ops: Any) -> tuple[Operator, ...]:
    found = {operator.name: operator for operator in operators}
    for part in kernel_operators(kernels, ops):
        whole = found.get(part.name, part)
        found[part.name] = replace(whole, implementations=part.implementations)
    return tuple(found.values())


def _operator(op: Any, wrapper: dict[str, Any] | None) -> Operator:
    if wrapper is None:  # test operators, and those that only TensorFlow itself puts in a graph
        return replace(op_operator(op), tier=INTERNAL)
    operator = op_operator(op, api_def(op, wrapper["doc"], wrapper["parameters"]))
    return replace(operator, aliases=tuple(wrapper["aliases"]))


def _library(request: Request) -> Catalog:
    path = request.path
    if not path.is_file():
        raise OpatlasError(
            f"{shown(path)} is not a compiled library. Name the .so file, "
            "or write `cpp:FOLDER` to read the source."
        )
    dump = request.probe(_PROBE, str(path), package="tensorflow")
    ops, kernels = _lists(dump["registry"])
    old_ops, old_kernels = _lists(dump["before"])
    old_names = {op.name for op in old_ops}
    counts = [Counter(k.SerializeToString() for k in found) for found in (kernels, old_kernels)]
    added = [message_class("KernelDef").FromString(data) for data in counts[0] - counts[1]]
    extended = {kernel.op for kernel in added} & old_names
    operators = [op_operator(op) for op in ops if op.name not in old_names]
    operators += [_borrowed(op_operator(op)) for op in old_ops if op.name in extended]
    # If the library extends TensorFlow's operators, their own kernels are missing from our list.
    devices = () if extended else _devices(dump)
    inspection = Inspection(path.name, build=f"TensorFlow {dump['version']}", devices=devices)
    return Catalog(_with_kernels(operators, added, ops), (inspection,), ALL_TIERS)


def _borrowed(operator: Operator) -> Operator:
    return replace(operator, schemas=(replace(operator.schemas[0], borrowed=True),))


def _lists(registry: dict[str, str]) -> tuple[Any, Any]:
    return (
        message_class("OpList").FromString(b64decode(registry["ops"])).op,
        message_class("KernelList").FromString(b64decode(registry["kernels"])).kernel,
    )


def _devices(dump: dict[str, Any]) -> tuple[str, ...]:
    """A CPU build lists some GPU kernels too: those that need no GPU compiler."""
    return ("CPU", "GPU") if dump["gpu"] else ("CPU",)
