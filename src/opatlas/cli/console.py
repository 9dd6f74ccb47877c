"""Messages and progress on standard error; results, colour and paging on standard output."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TextIO

import click

from opatlas.plumbing.errors import printable
from opatlas.uploaders.redact import redact

if TYPE_CHECKING:
    from opatlas.cli.preferences import Preferences

_ERASE_LINE = "\r\x1b[K"
_COLORS = {"error": "red", "warning": "yellow"}


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def uses_color(stream: TextIO) -> bool:
    if not is_terminal(stream) or os.environ.get("NO_COLOR"):
        return False
    from opatlas.cli.preferences import stored

    return stored().preferences.color


def current_preferences() -> "Preferences":
    """The stored preferences; or the defaults, with a warning, if their file cannot be used."""
    from opatlas.cli.preferences import stored

    found = stored()
    if found.problem:
        _warn_once(f"{found.problem} Until then the default preferences apply.")
    return found.preferences


@cache
def _warn_once(message: str) -> None:
    say("warning", message)


def say(level: str, message: str) -> None:
    """An error, a warning or a note."""
    label = f"{level}:"
    if uses_color(sys.stderr):
        label = click.style(label, fg=_COLORS.get(level), bold=True)
    _Status.erase()
    click.echo(f"{label} {printable(redact(message))}", err=True)


def page(text: str) -> None:
    """Print a result, through the pager if it would scroll off a terminal."""
    scrolls = is_terminal(sys.stdout) and text.count("\n") + 1 >= terminal_size().lines
    if scrolls and current_preferences().pager:
        os.environ["LESS"] = f"-R {os.environ.get('LESS', '')}"  # -R makes less show colours
        click.echo_via_pager(text, color=True)
    else:
        click.echo(text)


def terminal_size() -> os.terminal_size:
    import shutil

    return shutil.get_terminal_size((100, 24))


class _Status(threading.Thread):
    visible = False
    drawing = threading.Lock()

    def __init__(self, line: str) -> None:
        super().__init__(daemon=True)
        self.line = line
        self.done = threading.Event()

    def update(self, line: str) -> None:
        self.line = line
        if not line:
            self.erase()
        if self.ident is None:
            self.start()

    @classmethod
    def erase(cls) -> None:
        with cls.drawing:
            if cls.visible:
                cls.visible = False
                click.echo(_ERASE_LINE, err=True, nl=False)

    def draw(self, suffix: str = "") -> None:
        with self.drawing:
            if self.line:
                line = printable(self.line + suffix)[: terminal_size().columns - 1]
                click.echo(_ERASE_LINE + line, err=True, nl=False)
                _Status.visible = True

    def run(self) -> None:
        started = time.monotonic()
        self.done.wait(0.3)  # wait first, so that quick work shows no progress line
        while not self.done.wait(0.1):
            self.draw(f" ({time.monotonic() - started:.0f} s)")


@contextmanager
def progress(line: str, *, forks: bool = False) -> Iterator[Callable[[str], None]]:
    """Show a line on a terminal while long work runs. Yields a function that replaces the line.

    A process that `forks` must have no other thread, so the clock starts with the next line.
    """
    if not is_terminal(sys.stderr):
        yield lambda line: None
        return
    status = _Status(line)
    try:
        if forks:
            status.draw()
        else:
            status.start()
        yield status.update
    finally:
        status.done.set()
        if status.is_alive():
            status.join()
        status.erase()
