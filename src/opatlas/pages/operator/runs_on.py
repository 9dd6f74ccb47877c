"""Where an operator runs, in a line: for the top of its page, and for the lists."""

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.verdict import Limit
from opatlas.model import Operator, version_key
from opatlas.pages.blocks import Block, Code, CodeList, Paragraph, Span, Strong
from opatlas.pages.verdicts import in_order, once_per_summary, stretch, version_word

_TYPE_PARAMETERS = 4
_COMPOSITE = "is written in terms of other operators, and runs where they do."


@once_per_summary
def possible_devices(summary: Summary, reference: Reference) -> list[str]:
    """List the devices where it runs or, as a composite, may run. The device filter uses this."""
    operator = summary.sample
    devices = reference.support.inspected.devices
    found = [d for d in summary.devices if summary.running(d)]
    if any(kernel.composite for kernel in operator.implementations):
        overall = ((d, summary.overall(d, summary.stage_of(d))) for d in devices if d not in found)
        found += [device for device, verdict in overall if verdict.has(Limit.COMPOSITE)]
    return in_order(found)


@once_per_summary
def runs_on(summary: Summary, reference: Reference) -> Block:
    operator = summary.sample
    if not summary.devices:
        if build := reference.support.inspected.lacking(operator, None, ""):
            return _line("Runs on", f"Nothing. It is not in {build.name}.")
        return _line("Runs on", _without_devices(operator))
    word = version_word(reference, operator.domain)
    running: dict[str, list[str]] = {}
    converting, refusing, is_composite = [], [], False
    for device in in_order(summary.devices):
        verdict = summary.overall(device, summary.stage_of(device))
        is_composite |= verdict.has(Limit.COMPOSITE)
        if verdict.runs and verdict.has(Limit.NOT_RUN):
            converting.append(device)
        elif summary.running(device):
            limits = (
                _versions(summary, device, word),
                verdict.caveat if verdict.has(Limit.ENGINE_ONLY) else verdict.result.warning,
            )
            running.setdefault("; ".join(filter(None, limits)), []).append(device)
        elif verdict.brief != "unknown":
            refusing.append(device)
    spans: list[Span] = []
    for limit, devices in running.items():
        limit = limit or (f"every {word}" if len(running) > 1 and summary.stages[1:] else "")
        spans += "; " if spans else "", Strong(", ".join(devices)), limit and f" ({limit})"
    sentences = ["."] if spans else [] if is_composite else ["No device that is known."]
    if converting:
        sentences.append(f"It converts for {', '.join(converting)}, but was not run.")
    if refusing:
        sentences.append(f"Not on {', '.join(refusing)}.")
    if is_composite:
        sentences.append(f"{'Elsewhere it' if sentences else 'It'} {_COMPOSITE}")
    else:
        sentences.append("Other devices are not known.")
    return _line("Runs on", *spans, " ".join(sentences))


def _versions(summary: Summary, device: str, word: str) -> str:
    """Name the versions that run on a device. Return empty text if all of them do."""
    stretches = summary.running(device)
    (first, end), *others = stretches
    if not others and end is None and version_key(first) <= version_key(summary.stages[0].since):
        return ""
    return ", ".join(stretch(word, *each) for each in stretches)


def allowed_types(operator: Operator) -> list[Block]:
    """The type parameters, where all overloads agree on them."""
    agreed = {schema.type_constraints for schema in operator.current}
    constraints = agreed.pop() if len(agreed) == 1 else ()
    alike: dict[Span, tuple[str, ...]] = {}
    for constraint in constraints[:_TYPE_PARAMETERS]:
        types = CodeList(constraint.types) if constraint.types else constraint.limit or "any type"
        alike[types] = (*alike.get(types, ()), constraint.name)
    spans: list[Span] = []
    for allowed, names in alike.items():
        subject = CodeList(names) if names[1:] else Code(names[0])
        spans += " " if spans else "", subject, " may each be " if names[1:] else " may be "
        spans += allowed, "."
    if rest := constraints[_TYPE_PARAMETERS:]:
        spans += " Also ", CodeList(tuple(constraint.name for constraint in rest)), "."
    return [_line("Types", *spans)] if spans else []


def _line(title: str, *spans: Span) -> Paragraph:
    return Paragraph((Strong(f"{title}:"), " ", *spans), "glance")


def _without_devices(operator: Operator) -> str:
    if any(kernel.composite for kernel in operator.implementations):
        return f"It {_COMPOSITE}"
    if operator.implementations:
        return "Unknown. It has an implementation, but the registry names no device for it."
    return "Unknown. No implementation was found, and no device was inspected in full."
