"""`opatlas export --watch`"""

import time
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NoReturn

from opatlas.catalog.reference import Reference
from opatlas.cli.console import say
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.watching import Watcher
from opatlas.project import Project
from opatlas.project.broken_source import LastGood

_QUIET_SECONDS = 0.1  # a checkout or a formatter changes many files


def keep_current(
    project: Project,
    read_again: Callable[[], Project],
    export: Callable[[Reference], None],
    destination: Path,
) -> NoReturn:
    """Export after each change to an input. A failure leaves the last good files."""
    changes: SimpleQueue[Path] = SimpleQueue()
    inputs: set[Path] = set()

    def on_change(path: Path) -> None:
        notes = project.settings.notes_folder(project.base)
        is_note = notes is not None and path.resolve().is_relative_to(notes.resolve())
        is_page = path.suffix == ".md" or path.resolve().is_relative_to(destination)
        if is_note or path in inputs or not is_page:  # a scanned tree may hold the docs
            changes.put(path)

    watcher = Watcher(project.base, on_change)
    is_first, last_good = True, LastGood()
    while True:
        started = time.time_ns()
        try:
            project = project if is_first else read_again()
            catalog = last_good.restored(project.collect(), project.report.warnings)
            baseline = list(map(project.run, project.settings.baseline_sources))
            export(project.ranked(catalog, baseline))
        except (OpatlasError, OSError) as error:
            say("error", str(error))
        sources = getattr(project, "replaced_by", None) or project
        notes = project.settings.notes_folder(project.base)
        inputs.update(project.watched, sources.watched, filter(None, [notes]))
        watcher.watch(inputs, started)
        if is_first:
            say("note", "Watching the sources, the notes and the options. Press Ctrl+C to stop.")
        is_first = False
        changes.get()
        _wait_for_quiet(changes)


def _wait_for_quiet(changes: SimpleQueue[Path]) -> None:
    try:
        while True:
            changes.get(timeout=_QUIET_SECONDS)
    except Empty:
        return
