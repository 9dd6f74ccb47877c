"""Whether pages can be written on demand beside plugins, hooks and themes that we do not know.

After a full build, the site is built once more, on demand. If both give the same files, edits
take the quick way until the configuration changes.
"""

import filecmp
from collections.abc import Iterable, Iterator
from logging import LogRecord
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig

from opatlas_mkdocs.compat.other_plugins import say_why_slower
from opatlas_mkdocs.direct_pages import DirectPages

_SAMPLES = 12  # operators' pages, because writing them all would take as long as a full build


class Trial:
    def __init__(self) -> None:
        self.is_due = self.is_running = False
        self._has_passed: bool | None = None
        self._reason, self._configuration = "", b""
        self._is_on_trust = False  # whether the latest build relied on the trial
        self._known_warnings: set[str] = set()

    def allows(self, config: MkDocsConfig, reason: str) -> bool:
        """Whether this build may be on demand, despite the `reason` for a full one."""
        file = config.config_file_path
        configuration = Path(file).read_bytes() if file else b""
        if (reason, configuration) != (self._reason, self._configuration):
            self._reason, self._configuration, self._has_passed = reason, configuration, None
        self.is_due = bool(reason) and self._has_passed is None and not self.is_running
        self._is_on_trust = bool(reason and self._has_passed)
        return not reason or self._is_on_trust or self.is_running

    def decide(self, has_passed: bool) -> None:
        self._has_passed = has_passed
        if not has_passed:
            say_why_slower("Each edit rebuilds every page", self._reason)

    def is_reopened_by(self, logged: Iterable[LogRecord]) -> bool:
        """Ask for a new trial if a plugin gives a new warning, since it may have missed a page."""
        warnings = {record.getMessage() for record in logged if _is_from_other_plugin(record)}
        is_in_doubt = self._is_on_trust and not warnings <= self._known_warnings
        self._known_warnings |= warnings
        if is_in_doubt:
            self._has_passed = None
        return is_in_doubt


def _is_from_other_plugin(record: LogRecord) -> bool:
    plugin = record.name.partition(".plugins.")[2]
    return bool(plugin) and not plugin.startswith("opatlas")


def gives_same_files(pages: DirectPages, site: Path, full_site: Path) -> bool:
    """Whether `site`, written on demand, equals `full_site`. Operators' pages are sampled."""
    names = set(_names_in(full_site))
    operators = sorted(filter(pages.is_operator, names))
    samples = operators[:: max(1, len(operators) // _SAMPLES)]
    compared = [*sorted(names.difference(operators)), *samples]
    for name in compared:
        pages.write(name)
    same, _, _ = filecmp.cmpfiles(site, full_site, compared, shallow=False)
    return len(same) == len(compared) and names.issuperset(_names_in(site))


def _names_in(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
