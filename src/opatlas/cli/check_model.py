"""`opatlas check-model`"""

import glob
import os
import sys
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import page, say
from opatlas.cli.options import release_option, with_project
from opatlas.cli.support import how_known, in_runs, since_lines
from opatlas.plumbing.errors import OpatlasError, printable

if TYPE_CHECKING:
    from opatlas.catalog.history import History
    from opatlas.catalog.support import Support
    from opatlas.catalog.support.check_model import NodeVerdict, Outcome
    from opatlas.project import Project

_EXAMPLE = """\b
Example:
  opatlas check-model -s onnxruntime --device CPU model.onnx
"""
_WORDS = {True: "runs on", False: "does not run on", None: "is not known to run on"}
_NAMED_NODES = 10


@click.command("check-model", epilog=_EXAMPLE)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option(
    "--device",
    required=True,
    metavar="DEVICE",
    help="Such as CPU; or CUDA,CPU for the order in which the runtime tries them.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@release_option
@with_project
def command(
    project: "Project", models: tuple[str, ...], device: str, as_json: bool, release: str
) -> None:
    """List every node that keeps a model from running on a device.

    MODEL is an .onnx file, a .pt2 file, a SavedModel folder or a GraphDef file.
    Exits with 1 unless every model is known to run.
    """
    import msgspec

    from opatlas.catalog.history import History
    from opatlas.catalog.model_releases import check_releases
    from opatlas.catalog.support import Support
    from opatlas.catalog.support.spelling import find_devices

    history = History(Support(project.collect()))
    # A wrong name is one error, and not one for each model.
    words, chosen, _ = history.select(device, release)
    find_devices(support := history.at(chosen), words)
    outcomes, errors = [], []
    for model in (name for given in models for name in _matching_files(given)):
        try:
            outcomes.append(check_releases(model, history, device, release))
        except OpatlasError as error:  # one bad file should not cost the answers for the others
            errors.append(str(error))
    if outcomes and as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(outcomes)))
    elif outcomes:
        lines = []
        for outcome in outcomes:
            lines += _lines(outcome, support)
            lines += _release_lines(outcome, history) if history.choice("").has_history else ()
        page(printable("\n".join(lines)))
    for message in errors:
        say("error", message)
    if errors or not all(outcome.supported for outcome in outcomes):
        sys.exit(2 if errors else 1)


def _matching_files(given: str) -> list[str]:
    """No shell on Windows expands `*.onnx`."""
    return [given] if os.path.lexists(given) else sorted(glob.glob(given)) or [given]


def _lines(outcome: "Outcome", support: "Support") -> list[str]:
    counts = ", ".join(f"{count} {status}" for status, count in outcome.nodes.items())
    verdict = f"{outcome.model} {_WORDS[outcome.supported]} {', '.join(outcome.devices)}"
    if outcome.supported and outcome.only_converts:
        verdict = f"{outcome.model} converts for {', '.join(outcome.devices)}; not run here"
    if outcome.supported and outcome.differing:
        verdict += ", but its result may differ"
    lines = [f"{verdict} (nodes: {counts or 'none'}){how_known(outcome.evidence)}"]
    if outcome.caveat:
        lines.append(f"  this is from a converter's list: {outcome.caveat}")
    groups: dict[str, list[str]] = {}
    certain_first = sorted(outcome.blockers, key=lambda node: node.status == "unknown")
    for node in (*certain_first, *outcome.fallbacks):
        groups.setdefault(_heading(node), []).extend([node.node] if node.operator else [])
    for node in outcome.differing:
        heading = f"result differs: {node.operator}: {node.reason}{how_known(node.evidence)}"
        groups.setdefault(heading, []).append(node.node)
    for heading, names in groups.items():
        lines += [f"  {heading}", *(f"    node {name}" for name in names[:_NAMED_NODES])]
        if more := len(names[_NAMED_NODES:]):
            lines.append(f"    and {more} more; --json names them all")
    if outcome.supported is None and (remedy := _remedy(outcome, support)):
        lines.append(f"  {remedy}")
    return lines


def _release_lines(outcome: "Outcome", history: "History") -> list[str]:
    lines = [f"  this answer is for release {outcome.release}"] if outcome.release else []
    answers = [(each.version, each.supported) for each in outcome.releases]
    texts = [(_WORDS[each.supported], _stopped_by(each.blocker)) for each in outcome.releases]
    lines += since_lines(answers, history)
    return lines + [f"  it {verb} {names}{why}" for names, (verb, why) in in_runs(answers, texts)]


def _stopped_by(node: "NodeVerdict | None") -> str:
    if not node:
        return ""
    where = f"node {node.node} ({node.operator}): " if node.operator else ""
    return f": {where}{node.reason}"


def _remedy(outcome: "Outcome", support: "Support") -> str:
    """How to settle the unknowns."""
    device, known = outcome.devices[0], support.inspected.devices
    measure = f"run `opatlas measure --device {device} -o FILE.opatlas`"
    used = {node.domain for node in outcome.blockers if node.domain}
    if missing := used - {domain for domain, _ in support.operators}:
        return (
            f"No source has the operators of {', '.join(sorted(missing))}. "
            "Name the framework or the library that they come from with -s."
        )
    if not known:
        return "The sources know no device. Name the runtime with -s, as in `-s onnxruntime`."
    if device not in known:
        return (
            f"The sources know {', '.join(known)}, and not {device}. To find out, {measure} "
            "on a machine that has it, and give that file to -s."
        )
    if outcome.unmeasured:
        return f"To find out, {measure} with the same source, and give that file to -s."
    if not any(device in seen.devices for seen in support.catalog.inspected):
        return f"No source lists all that runs on {device}. Measure or test these operators on it."
    return ""


def _heading(node: "NodeVerdict") -> str:
    label = f"falls back to {node.device}" if node.device else node.status
    known = how_known(node.evidence)
    if node.device and node.status == "unknown":  # the evidence is about the fallback device
        label, known = f"may fall back to {node.device}{known}", ""
    return ": ".join(filter(None, (label, node.operator, node.reason))) + known
