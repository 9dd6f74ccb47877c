"""The `results` source."""

from collections.abc import Iterable
from pathlib import Path

from opatlas.catalog.support.spelling import device_name
from opatlas.collect import Request, Source
from opatlas.collect.packed import Packed, pack, unpack
from opatlas.model import SUPPORT_TABLE, Catalog, Inspection, replace
from opatlas.plumbing.cache import stamp, tree_stamp
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.plumbing.extensions import installed_code, start_installed
from opatlas.plumbing.files import shown
from opatlas.results.grid import MARKDOWN, Grid
from opatlas.results.observations import operators
from opatlas.results.plain import PlainFormat
from opatlas.results.table import NoHeader, Table
from opatlas.results.trials import ResultFormat, Trial

_FORMAT = "result_format"


class ResultsSource(Source):
    target = "required"
    options = ("device",)
    evidence = "measured"

    def collect(self, request: Request) -> Catalog:
        files = _files(request.path)
        request.watched.update(filter(Path.is_symlink, files))  # a link's target may be elsewhere
        slot = "results", request.path
        device = request.option("device", str, "")
        key = [(file, stamp(file)) for file in files], device, tree_stamp(installed_code(_FORMAT))
        if packed := request.cache.get(slot, key, Packed):
            return unpack(packed)
        warned = len(request.report.warnings)
        catalog = _read(files, device, request.report)
        if len(request.report.warnings) == warned:  # a cached run would omit the warnings
            request.cache.put(slot, key, pack(catalog))
        return catalog


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    tables = (file for file in path.glob("*") if file.suffix.lower() in (".csv", ".tsv"))
    # Office programs and macOS leave files of their own beside a table.
    if not (files := sorted(file for file in tables if not file.name.startswith((".", "~$")))):
        raise OpatlasError(
            f"{shown(path)} has no .csv file. Name a table of results, or the folder that holds it."
        )
    return files


def _trials(
    file: Path, formats: list[ResultFormat], device: str, report: Report
) -> tuple[str, Iterable[Trial]]:
    """The framework whose tests a file holds, and those tests."""
    lack = OpatlasError(
        f"{shown(file)} has no table of results. It needs a column named Operator, and a column "
        "for each device or type whose cells say yes, no or partial."
    )
    if file.suffix.lower() not in MARKDOWN:
        try:
            table = Table(file, formats)
            return table.format.framework, table.trials()
        except NoHeader as error:
            lack = error
    if trials := Grid(file, device, report).trials():
        return SUPPORT_TABLE, trials
    raise lack


def _read(files: list[Path], device: str, report: Report) -> Catalog:
    formats = [*start_installed(_FORMAT).values(), PlainFormat()]
    by_framework: dict[str, list[Trial]] = {}
    devices: dict[str, str] = {}  # one name for `npu`, `NPU` and `npu:0`
    for file in files:
        framework, found = _trials(file, formats, device, report)
        own = by_framework.setdefault(framework, [])
        for trial in found:
            if trial.device not in devices:
                devices[trial.device] = device_name(trial.device, [*devices.values()], {})
            name = devices[trial.device]
            own.append(trial if name == trial.device else replace(trial, device=name))
    inspected = (
        Inspection(
            framework,
            domains=tuple(sorted({trial.domain for trial in trials})),
            evidence="measured",
            measured=tuple(sorted({trial.device for trial in trials} - {""})),
        )
        for framework, trials in by_framework.items()
    )
    every = (trial for trials in by_framework.values() for trial in trials)
    return Catalog(tuple(operators(every)), tuple(inspected))
