"""The private parts of the server of `mkdocs serve`."""

from pathlib import Path
from typing import Any

from mkdocs.livereload import LiveReloadServer
from watchdog.events import FileSystemEventHandler

_QUIET_SECONDS = 0.01  # the wait for more changes; the server's longer wait suits only polling


def request_rebuild(server: LiveReloadServer) -> None:
    with server._rebuild_cond:
        server._want_rebuild = True
        server._rebuild_cond.notify_all()


def take_over_watching(server: LiveReloadServer, handler: FileSystemEventHandler) -> set[Path]:
    """Send the server's file events to `handler`. Return the live set of paths that it watches."""
    observer: Any = server.observer
    schedule, paths = observer.schedule, set()

    def divert(_: object, path: str, **options: Any) -> Any:
        paths.add(Path(path))
        return schedule(handler, path, **options)

    observer.schedule = divert
    for path, watch in server._watch_refs.items():  # for a file, `watch.path` may be its folder
        observer.unschedule(watch)
        divert(None, path, recursive=watch.is_recursive)
    server.build_delay = _QUIET_SECONDS
    return paths


def with_reload_script(server: LiveReloadServer, html: bytes) -> bytes:
    """The server adds this script to pages, but not to the page that says "not found"."""
    return bytes(server._inject_js_into_html(html, server._visible_epoch))
