"""Collecting a project's sources and measuring their operators, for `opatlas measure`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from opatlas.catalog.merge import merge
from opatlas.catalog.names import Names
from opatlas.collect.measuring.backend import BackendChoice
from opatlas.collect.measuring.backend_measurement import BackendMeasurement, BackendSource
from opatlas.collect.measuring.coverage_report import coverage
from opatlas.collect.measuring.measurement import Measurement
from opatlas.collect.measuring.observations import observations, with_failures
from opatlas.collect.measuring.source import MeasurableSource
from opatlas.collect.request import Request
from opatlas.collect.spec import SourceEntry, parse_source
from opatlas.model import Catalog
from opatlas.plumbing.errors import OpatlasError, suggest
from opatlas.project.pipeline import Collected, Project


@dataclass(frozen=True)
class MeasuredCatalog:
    catalog: Catalog
    coverage: list[str]
    measurements: list[Measurement]  # call `finish` on each once the catalog is saved


def measure(
    project: Project,
    entries: list[SourceEntry],
    device: str,
    samples: tuple[Path, ...],
    only: tuple[str, ...],
    progress: Callable[[str, int, int], None],
    *,
    backend: BackendChoice | None = None,
    options: dict[str, str] | None = None,
    jobs: int | None = None,
) -> MeasuredCatalog:
    """Measure every source that can be measured. The other sources are only collected."""
    specs = list(map(parse_source, project.settings.sources))
    kind = BackendSource if backend else MeasurableSource
    if not any(isinstance(Request(spec, project.base).source, kind) for spec in specs):
        names = ", ".join(f"`{spec}`" for spec in specs)
        problem = "handed to a backend" if backend else "called"
        raise OpatlasError(
            f"The operators of {names} cannot be {problem}. With --backend, -s takes onnx, torch "
            "or tensorflow. Without it, -s takes an installed runtime, such as onnxruntime."
        )
    sources = dict(map(project.run, entries))
    live: dict[Request, Any] = {r: r.source for r in sources if isinstance(r.source, kind)}
    sources |= {request: merge([sources[request]], project.report) for request in live}
    keys = _matching(only, [sources[request] for request in live]) if only else None
    lines, measurements = [], []
    for request, source in live.items():
        name, catalog = str(request.spec), sources[request]
        measurement = (partial(BackendMeasurement, backend) if backend else Measurement)(
            request,
            device,
            samples=samples,
            only=keys,
            sources=list(live),
            options=options,
            jobs=jobs,
            progress=partial(progress, name),
        )
        call = source.measure_backend if backend else source.measure
        attempts = call(request, catalog, measurement)
        found = observations(attempts, measurement.device)
        found = with_failures(found, attempts, measurement.device)
        sources[request] = measurement.observed(catalog, found)
        lines += coverage(name, measurement, sources[request])
        measurements.append(measurement)
    return MeasuredCatalog(
        project.merged(list(starmap(Collected, sources.items()))), lines, measurements
    )


def _matching(patterns: tuple[str, ...], catalogs: list[Catalog]) -> frozenset[tuple[str, str]]:
    operators = [operator for catalog in catalogs for operator in catalog.operators]
    names = Names(operators)
    for pattern in patterns:
        if not names.matching(pattern):
            near = suggest(pattern, {operator.name for operator in operators})
            raise OpatlasError(
                f"`--only {pattern}` matches no operator.{near} `opatlas list` shows their names."
            )
    return frozenset(names.matching(*patterns))
