"""`opatlas config`"""

import sys

import click

from opatlas.cli import preferences
from opatlas.cli.console import current_preferences, uses_color
from opatlas.plumbing.errors import command_line, printable

_MEANINGS = {
    "color": "use colour on a terminal",
    "pager": "page output that is longer than the terminal",
    "sources": "what to read where there is no mkdocs.yml and no -s",
}


@click.group("config")
def command() -> None:
    """Show or change your preferences. They never change what a site build produces.

    \b
    Example:
      opatlas config set pager off
    """


@command.command("show")
def show() -> None:
    """Print every preference, and the file that holds them.

    \b
    Example:
      opatlas config show
    """
    _summarize()


@command.command("get")
@click.argument("key")
def get(key: str) -> None:
    """Print one preference.

    \b
    Example:
      opatlas config get color
    """
    click.echo(_text(getattr(current_preferences(), preferences.key_named(key))))


@command.command("set")
@click.argument("key")
@click.argument("value", nargs=-1, required=True)
def set_(key: str, value: tuple[str, ...]) -> None:
    """Change one preference. `sources` takes several values, or "" for none.

    \b
    Example:
      opatlas config set sources onnx onnxruntime
    """
    key = preferences.key_named(key)
    current_preferences()  # warns if the file cannot be used, and says why
    preferences.save(key, value)
    _summarize(key)


def _summarize(changed: str = "") -> None:
    values = current_preferences()
    settings = {key: f"{key} = {_text(getattr(values, key))}" for key in _MEANINGS}
    width = max(map(len, settings.values()))
    click.echo(printable(f"Preferences in {preferences.preferences_file()}"))
    for key, setting in settings.items():
        line = f"{'*' if key == changed else ' '} {setting:{width}}  # {_MEANINGS[key]}"
        highlight = key == changed and uses_color(sys.stdout)
        click.echo(click.style(line, fg="green", bold=True) if highlight else line)


def _text(value: bool | tuple[str, ...]) -> str:
    return str(value).lower() if isinstance(value, bool) else printable(command_line(*value))
