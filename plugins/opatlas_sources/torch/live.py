"""The `torch` source."""

from pathlib import Path
from typing import ClassVar

import msgspec

from opatlas.collect import (
    Attempt,
    BackendMeasurement,
    BackendSource,
    MeasurableSource,
    Measurement,
    Repository,
    Request,
    command_line,
)
from opatlas.model import INTERNAL, TIERS, Catalog, Inspection, Operator, replace, version_key
from opatlas_sources.torch.code_locations import BuiltinPlaces, ProjectPlaces
from opatlas_sources.torch.convert import Converter, Dump, Overload
from opatlas_sources.torch.converters import BACKENDS, with_first_opsets
from opatlas_sources.torch.dispatch import implementations
from opatlas_sources.torch.operators import builtin_tier, custom_tier, join_overloads
from opatlas_sources.torch.release import release_of, upstream

_FILE_SUFFIXES = (".py", ".so", ".dylib", ".dll", ".pyd")


class TorchSource(MeasurableSource, BackendSource):
    package = "torch"
    typical_names: ClassVar = {
        "aten": "_softmax _to_copy _log_softmax constant_pad_nd native_batch_norm "
        "native_layer_norm permute_copy split_with_sizes upsample_nearest2d _convolution"
    }
    target = "optional"
    backends = BACKENDS

    def collect(self, request: Request) -> Catalog:
        arguments = _probe_arguments(request)
        script = Path(__file__).with_name("probe.py")
        answer = request.probe(script, *arguments, package="it" if arguments else "torch")
        dump = msgspec.convert(answer, Dump)
        repository = upstream(request, dump.version, dump.revision)
        builtin = BuiltinPlaces(dump.folder, repository)
        package = arguments[0].partition(".")[0] if arguments else "torch"
        if arguments:
            own = (
                seen if package == "torch" else _own_part(seen, builtin) for seen in dump.overloads
            )
            dump.overloads = [o for o in own if o.place or any(map(implementations, o.kernels))]
        if package == "torch":
            slot, key = ("torch", str(request.spec)), (dump, repository)
            if not (operators := request.cache.get(slot, key, tuple[Operator, ...])):
                parts = Converter(dump, builtin, request.report).overloads()
                operators = with_first_opsets(join_overloads(parts, builtin_tier), dump.folder)
                request.cache.put(slot, key, operators)
        else:
            places = ProjectPlaces(request, package, [p for o in dump.overloads for p in o.places])
            parts = Converter(dump, places, request.report).overloads()
            operators, repository = join_overloads(parts, custom_tier), places.repository
        return Catalog(operators, (_inspection(dump, repository),), (*TIERS, INTERNAL))

    def installs(self, release: str) -> list[list[str]]:
        return [["numpy<2" if version_key(release) < (2, 3) else "numpy"]]

    def complete(self, request: Request, catalog: Catalog) -> Catalog:
        if not any(seen.measured for seen in catalog.inspected if seen.framework == "torch"):
            spec = request.spec
            words = ["-s", str(spec), *(("--python", spec.python) if spec.python else ())]
            request.report.note(
                "PyTorch does not record which types its kernels take. To find out, run "
                f"`opatlas measure {command_line(*words)} --device CPU -o torch-cpu.opatlas`, "
                "and add that file to the sources."
            )
        return catalog

    def measure(
        self, request: Request, catalog: Catalog, measurement: Measurement
    ) -> list[Attempt]:
        from opatlas_sources.torch.measuring import TorchMeasurement  # `collect` need not import it

        targets = _targets(request, measurement)
        return TorchMeasurement(request, measurement, targets).attempts(catalog)

    def measure_backend(
        self, request: Request, catalog: Catalog, measurement: BackendMeasurement
    ) -> list[Attempt]:
        from opatlas_sources.torch.measuring import TorchBackendMeasurement

        targets = _targets(request, measurement)
        return TorchBackendMeasurement(request, measurement, targets).attempts(catalog)


def _targets(request: Request, measurement: Measurement) -> list[tuple[str, ...]]:
    """The libraries to load. Another source of the run may name one that brings the device."""
    others = (other for other in measurement.sources if other.spec.kind == request.spec.kind)
    same = (other for other in others if other.spec.python == request.spec.python)
    return [arguments for arguments in map(_probe_arguments, same) if arguments]


def _probe_arguments(request: Request) -> tuple[str, ...]:
    if not (target := request.spec.target):
        return ()
    if all(map(str.isidentifier, target.split("."))) and not target.endswith(_FILE_SUFFIXES):
        return target, str(request.base)
    path = request.path
    if path.suffix != ".py" and not path.is_dir():
        return (str(path),)
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    return module, str(root)


def _own_part(overload: Overload, builtin: BuiltinPlaces) -> Overload:
    """Drop what PyTorch's own modules registered when the target imported them."""
    place = None if overload.place and builtin.holds(overload.place) else overload.place
    kernels = {key: where for key, where in overload.kernels.items() if not builtin.holds(where)}
    return replace(overload, place=place, kernels=kernels)


def _inspection(dump: Dump, repository: Repository) -> Inspection:
    # A library that only adds kernels to others' operators does not list all of a device's.
    defined = {seen.namespace for seen in dump.overloads if seen.place}
    defined -= {seen.namespace for seen in dump.overloads if seen.schema and not seen.place}
    version = release_of(dump.version)
    return Inspection(
        "torch",
        version,
        dump.version.removeprefix(version).lstrip("+."),
        dump.devices if defined else (),
        tuple(sorted(defined)),
        repository.url,
        repository.revision,
    )
