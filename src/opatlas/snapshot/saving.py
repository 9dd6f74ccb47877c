"""Writing a snapshot over an earlier one, without losing what only that one knows."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from opatlas.collect.spec import SourceEntry, parse_source
from opatlas.model import Catalog
from opatlas.plumbing.errors import OpatlasError, Report, some
from opatlas.plumbing.files import LFS_POINTER
from opatlas.snapshot.codec import read_snapshot, read_sources, write_snapshot
from opatlas.snapshot.history import refreshed
from opatlas.snapshot.pinning import unpinned

_EXAMPLES = 5
_OVERRIDE = "To start the file afresh, add --replace."


def check_output(output: Path) -> None:
    """Refuse a file that is no snapshot, before any work is done for it."""
    if output.suffix.lower() != ".opatlas":
        raise OpatlasError(f"A snapshot's name ends in .opatlas, and {output} does not. Rename it.")
    if output.is_file():
        with output.open("rb") as stream:
            start = stream.read(32)
        if b"\x1f\x8b".startswith(start[:2]) or start.startswith(LFS_POINTER):
            return
    if output.exists():
        raise OpatlasError(f"{output} is not a snapshot. Remove it, or choose another name.")


def save_snapshot(
    catalog: Catalog,
    output: Path,
    report: Report,
    *,
    sources: Iterable[SourceEntry] = (),
    replace_all: bool = False,
    adds: bool = False,
) -> Catalog:
    """Write the catalog, with the devices and measurements that only the file has; return both.

    If something could be neither kept nor seen again, the file stays as it is. With `adds`, the
    file keeps its other releases even if it has only one.
    """
    kinds = Counter(parse_source(entry).kind for entry in sources)
    del kinds["results"]  # measurements are always kept
    copies = kinds.pop("snapshot", 0)  # a snapshot may hold what any kind of source gave
    if not replace_all and output.is_file() and output.stat().st_size:
        try:
            held = read_snapshot(output)
        except OpatlasError as error:
            raise OpatlasError(f"{error} It was left as it is. {_OVERRIDE}") from None
        catalog, kept, losses = refreshed(held, catalog, adds)
        gone = _gone(held, catalog)
        if gone and not (losses or copies) and (left := Counter(read_sources(output)) - kinds):
            losses.append(
                f"{some(gone)}. It had one more `{min(left)}` source. Name that too, with -s."
            )
        if losses:
            listed = " It would also lose ".join(losses[:_EXAMPLES])
            raise OpatlasError(f"{output} was left as it is. It would lose {listed} {_OVERRIDE}")
        for part in kept:
            report.note(f"{part} is kept as {output} had it: this run did not look at it.")
        if gone:
            report.note(f"No longer in the sources, and removed from {output}: {some(gone)}.")
    # Record the kinds of source only if the inspections cannot tell how many there were.
    is_unclear = kinds.total() > (1 if kinds["manifest"] else len(kinds))
    recorded = sorted(kinds.elements()) if is_unclear else []
    write_snapshot(unpinned(catalog), Path(os.path.realpath(output)), recorded)
    return catalog


def save_partial(
    catalog: Catalog, output: Path, report: Report, sources: Iterable[SourceEntry], adds: bool
) -> bool:
    """Save an interrupted measurement, unless the file has more of it. Return whether it did."""
    devices = {
        device for build in catalog.inspected if build.is_backend for device in build.measured
    }

    def calls(of: Catalog) -> int:
        return sum(call.device in devices for op in of.operators for call in op.observations)

    with suppress(OpatlasError):
        if not output.exists() or calls(read_snapshot(output)) < calls(catalog):
            save_snapshot(catalog, output, report, sources=sources, adds=adds)
            return True
    return False


def _gone(held: Catalog, now: Catalog) -> list[str]:
    """Name what `held` has and `now` lacks, the most important first."""
    names = [name for _, name in sorted(_contents(held) - _contents(now))]
    named = {"", *names}
    before = {operator.key: operator for operator in held.operators}
    for new in now.operators:
        old = before.get(new.key, new)
        devices = {k.device for k in old.implementations} - {k.device for k in new.implementations}
        names += [f"the {d} kernel of {new.qualified_name}" for d in sorted(devices - named)]
        if any(s.doc for s in old.schemas) and not any(s.doc for s in new.schemas):
            names.append(f"the description of {new.qualified_name}")
    return names


def _contents(catalog: Catalog) -> set[tuple[int, str]]:
    devices = {k.device for op in catalog.operators for k in op.implementations if k.device}
    measured = {
        f"what was measured on {device} with {seen.name}"
        for seen in catalog.inspected
        for device in seen.measured
    }
    groups = measured, devices, {operator.qualified_name for operator in catalog.operators}
    return {(weight, name) for weight, names in enumerate(groups) for name in names}
