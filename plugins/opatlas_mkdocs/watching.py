"""What `mkdocs serve` watches for us: sources and notes, and never what a build writes."""

import os
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.livereload import LiveReloadServer

from opatlas.extensions import own_file
from opatlas.project import Project

_MOST_WATCHES = 100  # each is a thread, and a framework in development has thousands of modules


class Watcher:
    def __init__(self) -> None:
        self.server: LiveReloadServer | None = None
        self._watched: set[Path] = set()

    def watch(self, project: Project, config: MkDocsConfig) -> None:
        """Add what the latest build read. Two watches on one file would rebuild twice."""
        if self.server is None:
            return
        settings = project.settings
        wanted = {*project.watched}
        if len(wanted) > _MOST_WATCHES:
            wanted = {path if path.is_dir() else path.parent for path in wanted}
        wanted |= {project.base / settings.notes} if settings.notes else set()
        modules = (section.rpartition(":")[0] for section in settings.sections if ":" in section)
        wanted |= {own_file(module, project.base) for module in modules}
        by_mkdocs = {
            Path(path) for path in (config.docs_dir, config.config_file_path, *config.watch)
        }
        for path in sorted(Path(os.path.abspath(path)) for path in wanted):
            for part in _around(path, project.base):
                if part.exists() and (self._watched | by_mkdocs).isdisjoint((part, *part.parents)):
                    self._watched.add(part)
                    self.server.watch(str(part))


def _around(path: Path, base: Path) -> Iterator[Path]:
    """A folder that holds the project also holds its cache, logs and environments."""
    if not base.is_relative_to(path):
        yield path
        return
    for child in sorted(path.iterdir()):
        is_output = child.name == "site" or child.suffix in (".log", ".out", ".txt")
        if not (child.name.startswith(".") or is_output or (child / "pyvenv.cfg").exists()):
            yield from _around(child, base)
