"""The `opatlas` command. Each subcommand is the `command` of a module here, imported when run."""

import atexit
import gc
import importlib
import io
import os
import re
import signal
import sys
from typing import Any

import click

from opatlas.cli.console import say
from opatlas.plumbing.errors import OpatlasError, suggest

# The summaries stand here so that `opatlas --help` imports none of the commands.
COMMANDS = {
    "init": ("init", "Find the operators of this folder, and start a site for them."),
    "collect": ("collect", "Write a snapshot of the sources."),
    "measure": ("measure", "Call the operators on a device, and write a snapshot of what ran."),
    "export": ("export", "Write the reference as Markdown, for Zensical, or as data."),
    "publish": ("publish", "Upload a built site to a folder, a git branch or a URL."),
    "list": ("listing", "List operators by domain and prefix."),
    "show": ("show", "Print an operator's page."),
    "support": ("support", "Say whether an operator runs on a device, type and version."),
    "check-model": ("check_model", "Say whether whole models run on a device."),
    "explain": ("explain", "Say what a framework's error means, and what would run."),
    "diff": ("diff", "Say what changed between two sources."),
    "check": ("check", "Fail on a stale snapshot or on missing documentation."),
    "config": ("config", "Show or change your preferences."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
            command: click.Command = module.command
            return command
        if not ctx.resilient_parsing:
            ctx.fail(f"There is no command named `{cmd_name}`.{suggest(cmd_name, COMMANDS)}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        """Handle Ctrl-C and a closed pipe. Click would exit with 1, which means a failed check."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            _discard_output()
            ctx.exit(141)  # what a shell reports for SIGPIPE


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="opatlas", message="opatlas %(version)s")
def opatlas() -> None:
    """An operator reference, true to what is registered.

    \b
    Example:
      opatlas show -s onnx Conv
    """


def _discard_output() -> None:
    """What could not be written would fail again when Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _arguments() -> list[str]:
    """Pass the arguments to click ourselves, or on Windows it would expand `conv*` to files.

    Shells there leave `~` to the program, and cmd.exe leaves single quotes too.
    """
    if sys.platform != "win32":
        return sys.argv[1:]
    return [os.path.expanduser(re.sub(r"^'([^']*)'$", r"\1", word)) for word in sys.argv[1:]]


def main() -> None:
    # A catalogue is a great many objects without cycles, which the collector would walk in vain.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # spares the last collection too
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115 - None if closed
        setattr(sys, name, stream)
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write to a file or a pipe in its local code page.
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")
    try:
        sys.exit(opatlas(_arguments(), standalone_mode=False))
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        if context and error.format_message() == context.get_help():
            error.show()
        else:
            hint = f" See `{context.command_path} --help`." if context else ""
            say("error", re.sub(r"(?<![.?])\)$", ").", error.format_message()) + hint)
        sys.exit(error.exit_code)
    except OpatlasError as error:
        say("error", str(error))
        sys.exit(2)
    except OSError as error:  # such as a full disk behind standard output
        say("error", f"{error}. Check the paths, their permissions and the free space.")
        _discard_output()
        sys.exit(2)
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
