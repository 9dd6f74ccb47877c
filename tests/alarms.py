"""List the results that differ in snapshots, to read each: `python -m tests.alarms FILE...`."""

import sys
from collections import Counter
from pathlib import Path

from opatlas.model.cases import describe_cases
from opatlas.snapshot.codec import read_snapshot


def compared_calls(file):
    """Each call that ran, with its operator's name and its comparison."""
    for operator in read_snapshot(Path(file)).operators:
        for call in operator.observations:
            if call.outcome == "ran":
                yield operator.name, call, call.comparison


def report(file):
    counts, alarms = Counter(), {}
    for name, call, compared in compared_calls(file):
        counts[compared.result if compared else "not compared"] += 1
        if compared and compared.result == "differs":
            key = name, describe_cases(compared.cases), compared.only_extreme_inputs
            alarms.setdefault(key, []).append(call)
    print(file, dict(counts))
    for (name, cases, is_extreme), calls in alarms.items():
        kinds = dict.fromkeys("/".join(dict.fromkeys(call.types.values())) for call in calls)
        first = calls[0].comparison
        extreme = "only extreme" if is_extreme else ""
        print(f"{name}.{calls[0].overload} x{len(calls)} {cases} {extreme} {' '.join(kinds):.80}")
        print(f"  in   {first.worst_input:.230}")
        print(f"  got  {first.worst_result}\n  want {first.worst_expected}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        report(argument)
