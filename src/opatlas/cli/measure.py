"""`opatlas measure`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import progress, say
from opatlas.cli.options import for_each_release, with_project
from opatlas.plumbing.errors import counted, printable

if TYPE_CHECKING:
    from opatlas.collect.measuring.backend import BackendChoice
    from opatlas.collect.spec import SourceEntry
    from opatlas.project import Project

_BAR_WIDTH = 24


def _pairs(context: click.Context, option: object, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    for key, equals, value in pairs:
        if not (key.strip() and equals):
            raise click.BadParameter(f"`{key}{equals}{value}` is not KEY=VALUE.")
    return {key.strip(): value.strip() for key, _, value in pairs}


@click.command("measure")
@click.option("--device", default="", metavar="DEVICE", help="Such as CPU, or a backend's name.")
@click.option("--backend", default="", help="FILE.py:FUNCTION, MODULE:FUNCTION or a built-in one.")
@click.option("--command", "compiler", default="", help="A backend such as 'compile {model}'.")
@click.option(
    "--types",
    type=click.Choice(["float32", "common", "all"]),
    help="How far to go with a backend. Default: all.",
)
@click.option(
    "--samples",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    metavar="SCRIPT",
    help="A script or tests whose calls are replayed in the other types; may repeat.",
)
@click.option("--only", multiple=True, metavar="PATTERN", help="Such as 'conv*'; may repeat.")
@click.option(
    "--option",
    "options",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="A setting of the device, such as device_type=NPU; may repeat.",
)
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers; by default one for each core."
)
@click.option("-o", "--output", required=True, type=Path, metavar="FILE.opatlas", help="The file.")
@click.option("--replace", is_flag=True, help="Keep nothing of what the file holds.")
@with_project
@for_each_release
def command(
    project: "Project",
    device: str,
    backend: str,
    compiler: str,
    types: str | None,
    samples: tuple[Path, ...],
    only: tuple[str, ...],
    options: dict[str, str],
    jobs: int | None,
    output: Path,
    replace: bool,
) -> None:
    """Call the operators on a device, in each element type, and write a snapshot of what ran.

    It works for torch, onnxruntime and tensorflow, and with a backend for onnx, torch and
    tensorflow. An interrupted run resumes when you repeat it.
    What the file holds of other devices and operators is kept.

    \b
    Example:
      opatlas measure -s torch --device CPU -o snapshots/torch-cpu.opatlas
      opatlas measure -s torch --backend coreml -o snapshots/coreml.opatlas
    """
    from opatlas.project.measuring import measure
    from opatlas.snapshot.saving import check_output, save_partial, save_snapshot

    choice = _backend_choice(device.strip(), backend, compiler, types)
    check_output(output)
    project = getattr(project, "replaced_by", None) or project
    entries = [entry for entry in project.settings.sources if _is_read(entry, output)]
    try:
        with progress("Reading the sources") as show:

            def draw(source: str, done: int, total: int) -> None:
                bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, "-")
                show(f"Measuring {source} on {device or backend} [{bar}] {done:,} of {total:,}")

            measured = measure(
                project,
                entries,
                device.strip(),
                samples,
                only,
                draw,
                backend=choice,
                options=options,
                jobs=jobs,
            )
    except KeyboardInterrupt:
        say("note", "Interrupted. Repeat the command to resume.")
        raise
    adds = bool(click.get_current_context().params["releases"])
    if any(measurement.is_interrupted for measurement in measured.measurements):
        is_saved = save_partial(measured.catalog, output, project.report, entries, adds)
        written = f" {output} has what was measured so far." if is_saved else ""
        say("note", f"Interrupted.{written} Repeat the command to resume.")
        raise KeyboardInterrupt
    catalog = save_snapshot(
        measured.catalog, output, project.report, sources=entries, replace_all=replace, adds=adds
    )
    for measurement in measured.measurements:
        measurement.finish()
    count = len(catalog.operators)
    lines = [*measured.coverage, f"Wrote {counted(count, 'operator')} to {output}."]
    click.echo(printable("\n".join(lines)))


def _backend_choice(
    device: str, backend: str, compiler: str, types: str | None
) -> "BackendChoice | None":
    from opatlas.collect.measuring.backend import BackendChoice

    if backend and compiler:
        raise click.UsageError("Give --backend or --command, and not both.")
    if not (device or backend):
        raise click.UsageError("Missing option '--device'.")
    if types and not (backend or compiler):
        raise click.UsageError("--types needs --backend or --command.")
    return BackendChoice(backend, compiler, types or "all") if backend or compiler else None


def _is_read(entry: "SourceEntry", output: Path) -> bool:
    """Whether to read a source. Stored results count only if `-s` names them and `-o` does not."""
    from opatlas.collect.spec import parse_source

    spec = parse_source(entry)
    if spec.kind not in ("snapshot", "results"):
        return True
    is_named = bool(click.get_current_context().params["sources"])
    return is_named and os.path.realpath(spec.target) != os.path.realpath(output)
