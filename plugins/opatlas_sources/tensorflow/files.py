"""The `opdef` source."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from opatlas import OpatlasError
from opatlas.collect import Request, Source, shown, stamp
from opatlas.model import Catalog, Inspection, Operator
from opatlas_sources.tensorflow.convert import ALL_TIERS, api_operator, op_operator
from opatlas_sources.tensorflow.def_files import DefRecord, read_records
from opatlas_sources.tensorflow.kernels import kernel_operators
from opatlas_sources.tensorflow.validate import validate

_SUFFIXES = (".pbtxt", ".pbtext", ".prototxt", ".textproto", ".txtpb", ".pb", ".binpb")


class _Result(NamedTuple):
    operators: tuple[Operator, ...]
    warnings: list[str]


class OpDefSource(Source):
    target = "required"
    evidence = "source"
    options = ("devices",)

    def collect(self, request: Request) -> Catalog:
        # Nothing in a KernelList says whether it is whole, so only its owner can.
        devices = request.option("devices", tuple[str, ...], ())
        paths = _files(request.path)
        slot, key = ("opdef", request.path), [(path, stamp(path)) for path in paths]
        if (result := request.cache.get(slot, key, _Result)) is None:
            records = [record for path in paths for record in read_records(path)]
            result = _operators(records)
            request.cache.put(slot, key, result)
        operators, warnings = result
        for warning in warnings:
            request.report.warn(warning)
        inspection = Inspection("tensorflow", build="OpDef files", devices=devices)
        return Catalog(operators, (inspection,), ALL_TIERS)


def _files(target: Path) -> list[Path]:
    if not target.is_dir():
        return [target]

    def refuse(error: OSError) -> None:
        raise OpatlasError(
            f"Cannot read {shown(Path(error.filename))}: {error.strerror}. Check its permissions."
        )

    found: list[Path] = []
    for folder, children, names in os.walk(target, onerror=refuse):
        children[:] = [name for name in children if not name.startswith(".")]
        wanted = (name for name in names if name.lower().endswith(_SUFFIXES) and name[0] != ".")
        found += (Path(folder, name) for name in wanted)
    if not found:
        raise OpatlasError(
            f"{shown(target)} holds no file that ends in {', '.join(_SUFFIXES)}. "
            "Name another folder, or the file itself."
        )
    return sorted(found)


def _operators(records: list[DefRecord]) -> _Result:
    ops: dict[str, DefRecord] = {}
    apis: dict[str, Any] = {}
    kernels, warnings = [], []
    for record in records:
        _check(record)
        message = record.message
        if record.kind == "KernelDef":
            kernels.append(message)
        elif record.kind == "OpDef":
            earlier = ops.get(message.name)
            if earlier and earlier.message != message:
                warnings.append(
                    f"{record.place}: {message.name} is defined differently at {earlier.place}. "
                    "The later definition is shown; remove one of them."
                )
            ops[message.name] = record
        elif message.graph_op_name in apis:
            apis[message.graph_op_name].MergeFrom(message)
        else:
            apis[message.graph_op_name] = message
    operators = (
        *(op_operator(record.message, apis.get(name)) for name, record in ops.items()),
        *(api_operator(api) for name, api in apis.items() if name not in ops),
        *kernel_operators(kernels, (record.message for record in ops.values())),
    )
    return _Result(operators, warnings)


def _check(record: DefRecord) -> None:
    message = record.message
    try:
        if record.kind == "OpDef":
            validate(message)
        elif record.kind == "ApiDef" and not message.graph_op_name:
            raise ValueError("an ApiDef has no graph_op_name")
        elif record.kind == "KernelDef" and not (message.op and message.device_type):
            raise ValueError("a kernel needs both an op and a device_type")
    except ValueError as error:
        raise OpatlasError(f"{record.place}: {error}. Correct the definition.") from None
