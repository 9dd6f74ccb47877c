"""The "Results that differ" section of an operator's page: the worst call on each device."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.reasons import describe
from opatlas.catalog.support.verdict import Result
from opatlas.model import Comparison, Observation
from opatlas.model.cases import describe_cases
from opatlas.pages.blocks import Block, CodeBlock, Details, Heading, Paragraph, Strong
from opatlas.pages.verdicts import in_order, version_word

_MOST_OTHERS = 12


def wrong_results(entry: Entry, reference: Reference) -> list[Block]:
    by_device: dict[str, list[tuple[Observation, Comparison]]] = {}
    for call in entry.operator.observations:
        if call.outcome == "ran" and call.comparison and call.comparison.result == "differs":
            by_device.setdefault(call.device, []).append((call, call.comparison))
    if not by_device:
        return []
    word = version_word(reference, entry.operator.domain)
    blocks: list[Block] = [Heading(2, "Results that differ", "results")]
    for device in in_order(by_device):
        (call, compared), *others = sorted(by_device[device], key=_worst_first)
        blocks += _worst_case(call, compared, word)
        if more := [
            block for other in others[:_MOST_OTHERS] for block in _worst_case(*other, word)
        ]:
            blocks.append(Details(f"Other calls that differ on {device}", tuple(more)))
    return blocks


def _worst_first(pair: tuple[Observation, Comparison]) -> tuple[bool, ...]:
    """Of two equal differences, the one in the commonest type is shown."""
    call, compared = pair
    return compared.only_extreme_inputs, not compared.script, "float32" not in call.types.values()


def _worst_case(call: Observation, compared: Comparison, word: str) -> list[Block]:
    where = (
        call.overload and f"overload {call.overload}",
        "" if call.version is None else f"{word} {call.version}",
        describe(call.types),
        describe_cases(compared.cases),
    )
    title = Strong(f"{', '.join(filter(None, (call.device, *where)))}:")
    sentence = f" it runs, but its result {Result.of(compared).words}."
    if compared.reference:
        sentence += f" The reference is {compared.reference}."
    blocks: list[Block] = [Paragraph((title, sentence))]
    values = {
        "Input": compared.worst_input,
        "Result": compared.worst_result,
        "Expected": compared.worst_expected,
    }
    if lines := [f"{label + ':':<10}{text}" for label, text in values.items() if text]:
        blocks.append(CodeBlock("\n".join(lines), "text"))
    if compared.script:
        blocks.append(Details("A script that repeats it", (CodeBlock(compared.script, "python"),)))
    return blocks
