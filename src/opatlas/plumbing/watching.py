"""Watching the inputs of a site through the system's file events.

MkDocs' own watcher polls, cannot wait for a path to appear, and stops for good once a folder is
missing, as during a checkout.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserver

from opatlas.plumbing.cache import Stamp, stamp

_FILE_EVENTS = [events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent]
_FOLDER_EVENTS = [events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent]
_CHANGES = [events.FileModifiedEvent, *_FILE_EVENTS, *_FOLDER_EVENTS]


class Watcher(events.FileSystemEventHandler):
    """Calls `on_change` once for each change to a file or under a folder, which need not exist."""

    def __init__(self, base: Path, on_change: Callable[[Path], None]) -> None:
        self._base, self._on_change = base, on_change
        self._inputs: set[Path] = set()
        self._ancestors: set[Path] = set()
        self._folders: set[tuple[Path, bool]] = set()
        self._reported: dict[Path, Stamp] = {}
        self._observer: BaseObserver | None = None
        self.unfiltered = _Unfiltered(self._report)

    def watch(self, paths: Iterable[Path], read_since_ns: int) -> None:
        """Add to the inputs. A new one that has changed since it was read is reported at once."""
        new = {Path(os.path.abspath(path)) for path in paths} - self._inputs
        if self._folders and not new:
            return
        new |= {Path(os.path.realpath(path)) for path in new}
        self._inputs |= new
        self._ancestors |= {parent for path in new for parent in path.parents}
        folders = {folder for path in self._inputs for folder in self._folders_for(path)}
        if folders != self._folders:
            self._folders = folders
            self._observe(folders)
        for path in filter(os.path.isfile, new):
            if (stamp(path) or (0, 0, 0))[2] > read_since_ns:
                self._report(path)

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in _paths(event):
            if path in self._ancestors or self._is_input(path):
                if event.is_directory:
                    self._folders = set()  # a watch does not outlive its folder
                self._report(path)

    def _report(self, path: Path) -> None:
        """One save makes several events, and the server's poller sees it again later."""
        if self._reported.get(path, ()) != (now := stamp(path)) and not _is_our_log(path):
            self._reported[path] = now
            self._on_change(path)

    def _observe(self, folders: set[tuple[Path, bool]]) -> None:
        trees = {folder for folder, is_deep in folders if is_deep}
        for observer in (Observer(), PollingObserver()):  # the system limits its watches
            try:
                observer.start()
                for folder, is_deep in folders:
                    if trees.isdisjoint(folder.parents) and (is_deep or folder not in trees):
                        with suppress(FileNotFoundError, PermissionError):
                            observer.schedule(
                                self, str(folder), recursive=is_deep, event_filter=_CHANGES
                            )
            except OSError:
                observer.stop()
            else:
                self.stop()
                self._observer = observer
                return

    def _folders_for(self, path: Path) -> Iterator[tuple[Path, bool]]:
        """Each folder to watch, and whether with all that is under it."""
        yield next(filter(os.path.isdir, path.parents), path), False
        if self._base.is_relative_to(path):
            yield path, False
            for child in path.iterdir():
                if os.path.isdir(child) and not self._is_noise(child):
                    yield from self._folders_for(child)
        elif os.path.isdir(path):
            yield path, True

    def _is_input(self, path: Path) -> bool:
        for part in (path, *path.parents):
            if part in self._inputs:
                return True
            if self._is_noise(part):
                break
        return False

    def _is_noise(self, path: Path) -> bool:
        """A folder that holds the project also holds its site, logs and environments."""
        is_hidden = path.name.startswith(".") and path.name != ".gitignore"
        if is_hidden or path.name == "__pycache__" or path.name.endswith(("~", ".log")):
            return True
        is_output = path.name == "site" or path.suffix in (".out", ".txt")
        is_environment = os.path.exists(path / "pyvenv.cfg")
        return is_environment or (is_output and self._base.is_relative_to(path.parent))


class _Unfiltered(events.FileSystemEventHandler):
    def __init__(self, report: Callable[[Path], None]) -> None:
        self._report = report

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in () if event.is_directory else _paths(event):
            self._report(path)


def _is_our_log(path: Path) -> bool:
    """Each rebuild writes to the file that the output is redirected to."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _paths(event: events.FileSystemEvent) -> list[Path]:
    return [Path(os.fsdecode(path)) for path in (event.src_path, event.dest_path) if path]
