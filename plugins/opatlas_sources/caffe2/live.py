"""The `caffe2` source."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from opatlas.collect import Repository, Request, Source
from opatlas.model import Catalog, Inspection, Location, Operator
from opatlas_sources.caffe2.convert import DOMAIN, OpSchema, kernel_operator, schema_operator


class Caffe2Source(Source):
    package = "caffe2"

    def collect(self, request: Request) -> Catalog:
        dump = request.probe(Path(__file__).with_name("probe.py"), package="torch==1.10.2")
        repository = request.repository("https://github.com/pytorch/pytorch", dump["revision"])
        version, _, build = dump["version"].partition("+")
        inspection = Inspection(
            "caffe2",
            version,
            build,
            devices=("CPU", "CUDA") if dump["has_cuda"] else ("CPU",),
            repository=repository.url,
            revision=repository.revision,
        )
        parts = (part for entry in dump["names"] for part in _parts(entry, repository))
        return Catalog(tuple(parts), (inspection,))


def _parts(entry: dict[str, Any], repository: Repository) -> Iterator[Operator]:
    name, schema = entry["name"], entry["schema"]
    # An empty symbol is a kernel whose class has no name; only None is no kernel.
    devices = [device for device in ("CPU", "CUDA") if entry[device] is not None]
    if schema:
        location = _location(schema["file"], schema["line"], repository)
        yield schema_operator(name, msgspec.convert(schema, OpSchema), location)
    elif "_ENGINE_" not in name:
        yield Operator(name, DOMAIN)
    elif not devices:
        devices = [""]  # an engine for a device that the registry does not let us ask about
    for device in devices:
        yield kernel_operator(name, device, entry.get(device, ""))


def _location(file: str, line: int, repository: Repository) -> Location | None:
    """Locate a file that the compiler recorded as `../caffe2/...` or under a build folder."""
    inside = re.fullmatch(r"(?:.*/)?(caffe2/.+)", file.replace("\\", "/"))
    return repository.location(inside[1], line) if inside else None
