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
from opatlas.project.broken_source import lost_to_a_fault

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
    is_first, good = True, None
    while True:
        started = time.time_ns()
        try:
            project = project if is_first else read_again()
            reference = project.reference()
            if good:
                _refuse_losses(good, reference)
            export(reference)
            good = reference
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


def _refuse_losses(good: Reference, now: Reference) -> None:
    """A file that no longer parses only warns in a single export. Here it would take pages away."""
    has_new_warnings = set(now.report.warnings) - set(good.report.warnings)
    if has_new_warnings and lost_to_a_fault(good.catalog, now.catalog):
        raise OpatlasError(
            "The pages are left as they were, because of the warning above. "
            "Repair the file, or start this command again to export without it."
        )


def _wait_for_quiet(changes: SimpleQueue[Path]) -> None:
    try:
        while True:
            changes.get(timeout=_QUIET_SECONDS)
    except Empty:
        return
