"""The summary that `opatlas measure` prints: what was measured, and what was skipped."""

from collections import Counter

from opatlas.collect.measuring.measurement import Measurement
from opatlas.model import Catalog, Operator

_NO_SAMPLE = "No sample that runs"
_MOST_NAMES, _EXAMPLES = 40, 5
_OUTCOMES = {
    "ran": "ran",
    "fallback": "ran on another device",
    "refused": "refused",
    "crashed": "crashed or hung",
}


def coverage(source: str, measurement: Measurement, catalog: Catalog) -> list[str]:
    """The lines of the summary, for a catalog that `measurement.observed` returned."""
    device, wanted = measurement.device, measurement.wanted(catalog)
    counts = Counter[str](s.outcome for op in wanted for s in op.observations if s.device == device)
    missed: dict[str, list[str]] = {}
    for operator in wanted:
        if not any(s.device == device and s.outcome != "failed" for s in operator.observations):
            reason = measurement.left_out.get(operator.qualified_name)
            heading = f"Not called, because {reason}" if reason else _NO_SAMPLE
            missed.setdefault(heading, []).append(operator.qualified_name)
    measured = len(wanted) - sum(map(len, missed.values()))
    lines = [
        f"{source}: measured {measured:,} of {len(wanted):,} operators "
        f"on {device} ({measurement.hardware})."
    ]
    if outcomes := [f"{counts[o]:,} {words}" for o, words in _OUTCOMES.items() if o in counts]:
        lines.append(f"Combinations of types: {', '.join(outcomes)}.")
    lines += _results(wanted, device)
    if narrowed := measurement.inspection(catalog).narrowing:
        lines.append(f"{device} {narrowed}, without saying so.")
    for heading, names in sorted(missed.items()):
        most = _MOST_NAMES if heading == _NO_SAMPLE else _EXAMPLES
        more = f", and {len(names) - most:,} more" if len(names) > most else ""
        lines.append(f"{heading} ({len(names):,}): {', '.join(sorted(names)[:most])}{more}.")
    if problems := measurement.problems:
        lines.append(f"Samples that could not be made ({len(problems):,}), such as: {problems[0]}")
    return lines


def _results(operators: list[Operator], device: str) -> list[str]:
    results = [
        (operator.qualified_name, seen.comparison and seen.comparison.result)
        for operator in operators
        for seen in operator.observations
        if seen.device == device and seen.outcome == "ran"
    ]
    counts = Counter(result for _, result in results)
    if not counts.keys() - {None}:
        return ["No result was compared."] if results else []
    agreeing = f"Results: {counts['agrees']:,} agree, {counts[None]:,} not compared"
    names = sorted({name for name, result in results if result == "differs"})
    more = ", …" if len(names) > _MOST_NAMES else ""
    which = f" ({', '.join(names[:_MOST_NAMES])}{more})" if names else ""
    return [f"{agreeing}, {counts['differs']:,} differ{which}."]
