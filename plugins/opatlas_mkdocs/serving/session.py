"""One run of `mkdocs serve`: it rebuilds, keeps the last good pages, and answers requests."""

import logging
import os
import posixpath
import shutil
import tempfile
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from html import escape
from logging.handlers import BufferingHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from mkdocs.exceptions import MkDocsException
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import get_plugin_logger

from opatlas.plumbing.errors import OpatlasError, printable
from opatlas.plumbing.garbage import without_garbage_collection
from opatlas.plumbing.watching import Watcher
from opatlas.project import Project
from opatlas_mkdocs.compat.server import request_rebuild, take_over_watching, with_reload_script
from opatlas_mkdocs.direct_pages import DirectPages
from opatlas_mkdocs.serving.kept_catalogue import KeptCatalogue
from opatlas_mkdocs.serving.trial import Trial, gives_same_files
from opatlas_mkdocs.site_build import SiteBuild

log = get_plugin_logger("opatlas")
_BANNER = (
    '<pre id="opatlas-error" role="alert" style="position:fixed;inset:auto 0 0;z-index:99;margin:0;'
    "padding:1em;max-height:50vh;overflow:auto;white-space:pre-wrap;font:14px/1.5 monospace;"
    'color:#fff;background:#b71c1c"><b>The latest build has a problem. This page reloads once '
    "that is repaired.</b>\n{}</pre>"
)


class Session:
    """Shared by all the catalogues of a site, which may share a source."""

    def __init__(self, is_dirty: bool) -> None:
        self._is_dirty = is_dirty
        self._catalogues: defaultdict[str, KeptCatalogue] = defaultdict(KeptCatalogue)  # by path
        self._errors: list[str] = []
        self.server: LiveReloadServer | None = None
        self._started = time.time_ns()
        self._changed: SimpleQueue[Path] = SimpleQueue()
        self._lock = threading.Lock()  # held while anything is built
        self._builds = 0
        self.trial = Trial()
        self._on_demand: DirectPages | None = None
        self._open_page = ""  # the operator's page that was asked for last

    def add(self, project: Project, build: SiteBuild) -> None:
        """Add a catalogue to a build. If it fails at startup, the server starts without it."""
        kept = self._catalogues[project.settings.path]
        try:
            errors = kept.add_to(build, project)
        except Exception as error:
            if self.server:
                raise
            errors = [_describe(error)]
        for message in map(printable, errors):
            self._errors.append(f"opatlas: {message}")
            log.error(message)
        self._errors += (f"opatlas: {printable(warning)}" for warning in kept.new_warnings)

    def serve_on_demand(self, pages: DirectPages) -> None:
        self._on_demand = pages
        pages.write(self._open_page)  # the browser reloads this page next, so build it now

    def attach(self, server: LiveReloadServer, base: Path) -> None:
        if self.server:
            return
        self.server = server
        self._build, server.builder = server.builder, self._rebuild
        self._application: Any = server.get_app()
        server.set_app(self._answer)
        self._watcher = Watcher(base, self._on_change)
        self._docs = take_over_watching(server, self._watcher.unfiltered)
        self._watch()
        self._run_trial()
        if not self._catalogues:
            request_rebuild(server)

    def _on_change(self, path: Path) -> None:
        assert self.server
        self._changed.put(path)
        request_rebuild(self.server)

    def _watch(self) -> None:
        paths = self._docs.union(*(kept.paths for kept in self._catalogues.values()))
        self._watcher.watch(paths, self._started)

    def _rebuild(self) -> None:
        """Never fails: the server would answer no request until a later build succeeds."""
        with self._lock:
            self._started, self._errors = time.time_ns(), []
            self._builds += 1
            self._watch()
            changed = {self._changed.get() for _ in range(self._changed.qsize())}
            for kept in self._catalogues.values():
                kept.changed |= changed
            self._build_or_restore()
            self._watch()
            self._run_trial()

    def _build_or_restore(self) -> None:
        last_good, self._on_demand = self._on_demand, None
        logged = BufferingHandler(capacity=1 << 30)
        logged.setLevel(logging.WARNING)
        logger = logging.getLogger(log.logger.name.partition(".")[0])
        logger.addHandler(logged)
        with self._site_aside() as aside:
            try:
                self._build()
            except (Exception, SystemExit) as error:
                if not isinstance(error, SystemExit):  # MkDocs logs the cause before it aborts
                    log.error(_describe(error))
                worst = max((record.levelno for record in logged.buffer), default=0)
                self._errors = [r.getMessage() for r in logged.buffer if r.levelno == worst]
                self._errors = self._errors or [str(error)]
                outcome = error if isinstance(error, SystemExit) else "The build failed."
                log.error(f"{outcome} The last good pages are served until that is repaired.")
                self._restore(aside)
                self._on_demand = last_good
            finally:
                logger.removeHandler(logged)
        if self.trial.is_reopened_by(logged.buffer):
            self._errors = []
            self._build_or_restore()

    def _run_trial(self) -> None:
        """Rebuild silently with pages on demand, to see whether that equals the full build."""
        assert self.server
        if not self.trial.is_due or self._errors:
            return
        has_passed, self.trial.is_running = False, True
        logging.disable()
        with self._site_aside() as aside:
            with suppress(Exception, SystemExit):
                self._build()
                assert self._on_demand
                has_passed = gives_same_files(self._on_demand, Path(self.server.root), Path(aside))
            self._restore(aside)
        logging.disable(logging.NOTSET)
        self._on_demand, self.trial.is_running = None, False
        if has_passed or self._changed.empty():  # an edit during the trial may explain a failure
            self.trial.decide(has_passed)

    @contextmanager
    def _site_aside(self) -> Iterator[str]:
        assert self.server
        site = self.server.root
        aside = tempfile.mkdtemp(prefix="opatlas_", dir=os.path.dirname(site))
        _move([] if self._is_dirty else os.listdir(site), site, aside)
        yield aside
        # Later, so that it does not slow the answer to the browser, which reloads now.
        threading.Timer(0.5, shutil.rmtree, (aside, True)).start()

    def _restore(self, aside: str) -> None:
        assert self.server
        site, names = self.server.root, os.listdir(aside)
        _move(names if self._is_dirty else os.listdir(site), site, tempfile.mkdtemp(dir=aside))
        _move(names, aside, site)

    def _answer(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        assert self.server
        head: list[Any] = []
        while True:
            with self._lock, without_garbage_collection():
                builds, errors = self._builds, self._errors + self._write(environ["PATH_INFO"])
            body: Any = self._application(environ, lambda *given: head.extend(given))
            if builds == self._builds:
                break
            getattr(body, "close", bool)()  # a rebuild came between, and may have removed the file
        status, headers = head[-2], dict(head[-1])
        is_found = status.startswith("200")
        if headers.get("Content-Type") == "text/html" and (errors or not is_found):
            html = b"".join(body)
            getattr(body, "close", bool)()
            if errors:
                html += _BANNER.format(escape("\n".join(errors))).encode(errors="replace")
            body = [html if is_found else with_reload_script(self.server, html)]
            headers["Content-Length"] = str(len(body[0]))
        respond(status, list(headers.items()))
        return body  # type: ignore[no-any-return]

    def _write(self, address: str) -> list[str]:
        """Make the file that is asked for, if the build left it for now. Gives what went wrong."""
        assert self.server
        address = address.encode("latin-1").decode(errors="ignore")  # as WSGI passes it on
        path = posixpath.normpath(address).removeprefix(self.server.mount_path.rstrip("/"))
        try:
            for file in (path.lstrip("/"), f"{path}/index.html".lstrip("/")):
                if self._on_demand and self._on_demand.write(file):
                    self._open_page = file
        except Exception as error:
            log.error(message := printable(_describe(error)))
            return [message]
        return []


def _describe(error: Exception) -> str:
    is_explained = isinstance(error, OpatlasError | MkDocsException)
    return str(error) if is_explained else traceback.format_exc()


def _move(names: Iterable[str], origin: str, target: str) -> None:
    for name in names:
        with suppress(OSError):  # the file may be missing or, on Windows, open
            os.rename(os.path.join(origin, name), os.path.join(target, name))
