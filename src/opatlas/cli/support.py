"""`opatlas support`"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

import click

from opatlas.cli.console import page
from opatlas.cli.options import release_option, with_project
from opatlas.plumbing.errors import printable

if TYPE_CHECKING:
    from opatlas.catalog.history import History, Series
    from opatlas.catalog.queries import Answers
    from opatlas.catalog.support.question import Answer, Combination
    from opatlas.project import Project

T = TypeVar("T")
_EXAMPLE = """\b
Example:
  opatlas support -s onnxruntime Conv --device CPU --version 17 --type T=float16
"""
_EVIDENCE = {"source": "read in the source"}  # other kinds of evidence are printed by name


@click.command("support", epilog=_EXAMPLE)
@click.argument("name")
@click.option("--device", default="", metavar="DEVICE", help="Default: each that was inspected.")
@click.option("--version", metavar="N", help="The opset. Default: the newest that the device has.")
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="[PARAMETER=]TYPE",
    help="Such as T=float16; may repeat. Default: list all that run.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@release_option
@with_project
def command(
    project: "Project",
    name: str,
    device: str,
    version: str | None,
    types: tuple[str, ...],
    as_json: bool,
    release: str,
) -> None:
    """Say whether an operator runs on a device, in a type, at a version."""
    import msgspec

    from opatlas.catalog.queries import support
    from opatlas.catalog.release_answers import answering_build

    reference = project.reference()
    ask = partial(support, reference, name, version=version, types=types, release=release)
    found = ask(device)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
    else:
        subject = f"{found.domain}:{found.operator}".removeprefix(":")
        lines = []
        for place in sorted({answer.device for answer in found.answers}):
            first, *others = (answer for answer in found.answers if answer.device == place)
            lines += [*answer_lines(subject, first), *_other_overloads(first, others)]
            if not reference.has_history:
                continue
            _, chosen, setup = reference.history.select(device, release)
            there = found if setup or place == found.device else ask(place)
            if place == there.device and there.releases:
                lines += release_lines(there, reference.history)
            else:
                own = answering_build(reference.history.at(chosen, setup), [found.domain], place)
                lines += [f"  this answer is for {own.name}"] if own else ()
        page(printable("\n".join(lines)))


def how_known(evidence: str) -> str:
    return f" [{_EVIDENCE.get(evidence, evidence)}]" if evidence else ""


def types_of(combination: "Combination") -> str:
    return "; ".join(f"{key}={', '.join(of)}" for key, of in combination.types.items())


def answer_lines(name: str, answer: "Answer") -> list[str]:
    subject = f"{name}.{answer.overload}" if answer.overload else name
    version = "" if answer.version is None else f" at version {answer.version}"
    heading = f"{subject} on {answer.device}{version}: {_status(answer)}"
    lines = [heading, f"  {answer.reason}{how_known(answer.evidence)}"]
    for combination in answer.combinations:
        caveat = f" ({remarks})" if (remarks := _remarks(combination)) else ""
        known = how_known(combination.evidence) if combination.evidence != answer.evidence else ""
        lines.append(f"  {combination.status:<9}  {types_of(combination)}{caveat}{known}")
    if answer.alternatives:
        verb = "is known to" if answer.status == "unknown" else "would"
        lines.append(f"  it {verb} run with {' or '.join(answer.alternatives)}")
    return lines


def release_lines(found: "Answers", history: "History") -> list[str]:
    """Which release the answer is for, and then each range of releases with one answer."""
    from opatlas.catalog.release_answers import series

    name, answers = found.releases[0].framework, series(found.releases)
    lines = [f"  this answer is for {name} {found.release}"] if found.release else []
    types = [" or ".join(map(types_of, each.combinations)) for each in found.releases]
    have_changed = len(set(filter(None, types))) > 1
    texts = []
    for each, own, (_, runs) in zip(found.releases, types, answers, strict=True):
        detail = each.reason if not runs else own if have_changed else ""
        texts.append(f"{each.status}: {detail}" if detail else each.status)
    lines += since_lines(answers, history)
    return lines + [f"  {name} {names}: {text}" for names, text in in_runs(answers, texts)]


def since_lines(answers: "Series", history: "History") -> list[str]:
    return [f"  it runs since {start}"] if (start := history.since(answers)) else []


def in_runs(answers: "Series", texts: list[T]) -> Iterator[tuple[str, T]]:
    """Join the names of neighbouring releases that have the same text."""
    for text, run in groupby(zip(answers, texts, strict=True), itemgetter(1)):
        yield ", ".join(release for (release, _), _ in run), text


def _status(answer: "Answer") -> str:
    notes = answer.status, "for some types" if answer.partial else "", _remarks(answer)
    return ", ".join(filter(None, notes))


def _remarks(answer: "Answer | Combination") -> str:
    notes = answer.caveat, "result agrees" if answer.result == "agrees" else ""
    return ", ".join(filter(None, notes))


def _other_overloads(first: "Answer", others: list["Answer"]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for answer in others:
        status = _status(answer) + how_known(answer.evidence)
        groups.setdefault(status, []).append(answer.overload or "default")
    return [f"  other overloads, {status}: {', '.join(names)}" for status, names in groups.items()]
