"""`opatlas explain`"""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import page
from opatlas.cli.options import release_option, with_project
from opatlas.cli.support import answer_lines, release_lines, types_of
from opatlas.plumbing.errors import OpatlasError, Report, command_line, printable, some

if TYPE_CHECKING:
    from opatlas.catalog.explain.explanation import Explanation
    from opatlas.catalog.reference import Reference
    from opatlas.project import Project

_EXAMPLE = """\b
Examples:
  opatlas explain -s onnxruntime "Could not find an implementation for ConvInteger(10) node"
  python train.py 2>&1 | opatlas explain -s torch.opatlas
"""
_MOST_MEGABYTES = 32
_MOST_OTHERS = 8


# A notebook's traceback starts with dashes, and is no option.
@click.command("explain", epilog=_EXAMPLE, context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@release_option
@with_project
def command(project: "Project", words: tuple[str, ...], as_json: bool, release: str) -> None:
    """Say what a framework's error means, and what would run.

    TEXT is the error, its traceback or a whole log. Without it, standard input is read.
    The exit status is 1 if the text is not recognised.
    """
    import msgspec

    from opatlas.catalog.explain.explanation import explain

    text = _text(words)
    project.report = Report(project.report.warn)  # the sources' notes are about other operators
    reference = project.reference()
    found = explain(reference, text, release)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
    else:
        page(printable("\n".join(_lines(found, reference))))
    sys.exit(0 if found.recognised else 1)


def _text(words: tuple[str, ...]) -> str:
    if option := next((word for word in words if re.fullmatch(r"--?[a-z][\w=-]*", word)), None):
        raise click.NoSuchOption(option, ctx=click.get_current_context())
    if words not in ((), ("-",)):
        return " ".join(words).encode(errors="replace").decode()
    if not sys.stdin or (not words and sys.stdin.isatty()):
        raise click.UsageError("Give the error's text in quotes, or pipe it in.")
    data = sys.stdin.buffer.read((_MOST_MEGABYTES << 20) + 1)
    if len(data) > _MOST_MEGABYTES << 20:
        raise OpatlasError(
            f"The text is longer than the limit of {_MOST_MEGABYTES} MB. "
            "Give its end, as with `tail -n 1000`."
        )
    return data.decode(errors="replace")


def _lines(found: "Explanation", reference: "Reference") -> Iterator[str]:
    name = f"{found.domain}:{found.operator}".removeprefix(":")
    if found.page and found.device:
        yield from answer_lines(name, found)
    else:
        yield f"{name}: {found.reason}" if found.operator else found.reason
        yield from (f"  it would load with {other}" for other in found.alternatives)
    for combination in found.runs_in:
        remarks = ", ".join(filter(None, (combination.status, combination.caveat)))
        yield f"  it runs in {types_of(combination)} ({remarks})"
    for answer in found.answers[1:]:
        if answer.overload == found.overload:
            yield from answer_lines(name, answer)
    if found.releases:
        yield from release_lines(found, reference.history)
    yield from found.notes
    if found.also:
        yield f"The same error can come from {some(found.also, _MOST_OTHERS)}."
    if found.url:
        yield f"Page: {found.url}"
    elif found.page:
        yield f"Page: {found.page}, or run `{_show_command(name)}`"


def _show_command(name: str) -> str:
    given = click.get_current_context().params
    options = [word for source in given["sources"] for word in ("-s", source)]
    for key in ("config_file", "catalog", "python", "release"):
        flag = "-f" if key == "config_file" else f"--{key}"
        options += [flag, str(given[key])] if given[key] else []
    return command_line("opatlas", "show", *options, name)
