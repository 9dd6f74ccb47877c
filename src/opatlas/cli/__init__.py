"""The `opatlas` command. Each subcommand is the `command` of a module here, imported when run."""

import importlib
import sys

import click

from opatlas.errors import OpatlasError, printable

COMMANDS = {
    "collect": "collect",
    "export": "export",
    "publish": "publish",
    "list": "listing",
    "show": "show",
    "support": "support",
    "check-model": "check_model",
    "diff": "diff",
    "check": "check",
    "config": "config",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}").command
        return command


@click.group(cls=_LazyGroup)
def opatlas() -> None:
    """An operator reference, true to what is registered."""


def main() -> None:
    try:
        opatlas()
    except OpatlasError as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(2)
