"""Calling an installed framework's CPU kernels to verify its registry, once for each build."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from opatlas.collect.children import cores
from opatlas.collect.measuring.attempts import Attempt
from opatlas.collect.measuring.measurement import Measurement
from opatlas.collect.measuring.observations import observations
from opatlas.collect.request import Request
from opatlas.model import Catalog, Observation
from opatlas.plumbing.cache import digest
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import write_atomically

FOLDER_VARIABLE = "OPATLAS_CLAIMS_CACHE"
_MOST_WORKERS = 4  # nobody asked for this run, and each worker loads the framework


class _Tried(msgspec.Struct):
    hardware: str
    observations: dict[str, tuple[Observation, ...]]


def with_claims_tried(
    request: Request,
    catalog: Catalog,
    build: object,
    code: Iterable[Path],
    call: Callable[[Measurement], list[Attempt]],
) -> Catalog:
    """Add the results of `call` on the CPU to a catalog, or report a note if no call can be made.

    The results are cached for all of the user's projects. The cache key is `build` (plain data
    that identifies the framework's build), the processor, and the measuring files in `code`.
    """
    from opatlas.collect.measuring.host import processor  # imported late, to keep startup fast

    measurement = Measurement(request, "CPU", jobs=min(cores(), _MOST_WORKERS))
    files = [*sorted(code), *sorted(Path(__file__).parent.glob("*.py"))]
    name = digest(build, processor(), [file.read_bytes() for file in files])[:32]
    file = _folder(request) / f"claims-{name}"
    try:
        tried = msgspec.msgpack.decode(file.read_bytes(), type=_Tried)
    except (OSError, msgspec.DecodeError):
        try:
            # A timeout or a kill may be due to a busy machine, so such a result is not cached.
            attempts = [attempt for attempt in call(measurement) if not attempt.cut_short]
        except OpatlasError as error:
            request.report.note(f"{error} Its answers rest on its registrations alone.")
            return catalog
        finally:
            measurement.finish()
        tried = _Tried(measurement.hardware, observations(attempts, "CPU"))
        with contextlib.suppress(OSError, OpatlasError):
            write_atomically(file, msgspec.msgpack.encode(tried))
    measurement.hardware = tried.hardware
    return measurement.observed(catalog, tried.observations)


def _folder(request: Request) -> Path:
    import platformdirs

    folder = Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_path("opatlas"))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else request.cache.folder or folder
