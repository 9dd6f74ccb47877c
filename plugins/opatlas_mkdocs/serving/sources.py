"""Sources' facts, kept between rebuilds until something that they were read from changes."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from opatlas.catalog.names import Key
from opatlas.collect import Source
from opatlas.collect.spec import SourceEntry
from opatlas.model import Operator
from opatlas.plumbing.cache import Stamp, stamp
from opatlas.plumbing.errors import OpatlasError
from opatlas.project import Project
from opatlas.project.broken_source import LastGood

# These paths start at git's folder. A linked work tree has its config at `../../config`.
_GIT_FILES = ("HEAD", "logs/HEAD", "index", "info/exclude", "config", "../../config")


class KeptSource:
    def __init__(self, entry: SourceEntry, project: Project, earlier: "KeptSource | None") -> None:
        """Reads the source. `project.watched` gains what it read, even if it fails."""
        self.is_failing = False  # a later attempt to read it has failed
        known = len(project.report.warnings)
        try:
            collected = project.run(entry)
        except OpatlasError as error:  # a warning may name the cause
            raise OpatlasError("\n".join([*project.report.warnings[known:], str(error)])) from error
        self.warnings = project.report.warnings[known:]
        self.last_good: LastGood = earlier.last_good if earlier else LastGood()
        self._request = collected.request
        self.catalog = self.last_good.restored(collected.catalog, self.warnings)
        self.collected = collected._replace(catalog=self.catalog)
        self.paths = self._request.watched
        self.ignores = (".md",) if self._request.source.evidence == "source" else ()  # not scanned
        # A source that overrides `complete` reads the merged facts of all the others.
        self.completes = type(self._request.source).complete is not Source.complete
        self._surroundings = {path: stamp(path) for path in self._unwatched()}

    def is_current(self) -> bool:
        """Whether its unwatched inputs are unchanged. A third party's source is always reread."""
        is_ours = type(self._request.source).__module__.startswith(("opatlas.", "opatlas_sources."))
        stamps: dict[Path, Stamp] = {path: stamp(path) for path in self._surroundings}
        return is_ours and not self.is_failing and stamps == self._surroundings

    @cached_property
    def parts(self) -> dict[Key, list[Operator]]:
        parts = defaultdict(list)
        for operator in self.catalog.operators:
            parts[operator.key].append(operator)
        return dict(parts)

    def _unwatched(self) -> Iterator[Path]:
        """Yield the package folders, which affect probes, and git's files, which affect links."""
        base, spec = self._request.base, self._request.spec
        python = base / Path(spec.python or sys.executable).expanduser()
        for environment in python.parents[1:2]:
            yield from environment.glob("lib/*/*-packages")
            yield environment / "Lib/site-packages"
        folders = {folder for path in (base, *self.paths) for folder in (path, *path.parents)}
        for git in (folder / ".git" for folder in folders):
            if git.is_file():
                git = git.parent / git.read_text(errors="replace").removeprefix("gitdir:").strip()
            if git.is_dir():
                yield from (git / name for name in _GIT_FILES)
