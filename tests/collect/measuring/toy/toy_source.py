"""A source whose operators misbehave in every way that a framework's do."""

from pathlib import Path

from opatlas.collect import MeasurableSource
from opatlas.model import Catalog, Inspection, Operator

NAMES = ("Fine", "NoHalf", "BadSample", "Crash", "Hang", "Spoil", "Damage", "Mixed", "Control")
NAMES += ("Broken", "Late", "Staged", "Wait", "Write")


class Toy(MeasurableSource):
    def collect(self, request):
        operators = tuple(Operator(name, "toy") for name in NAMES)
        return Catalog(operators, (Inspection("toy", "1.0"),))

    def measure(self, request, catalog, measurement):
        measurement.leave_out(catalog_operator(catalog, "Write"), "it touches files")
        tasks = [op.name for op in measurement.wanted(catalog) if op.name != "Write"]
        seconds = 1 if tasks == ["Hang"] else 60
        return measurement.run(
            Path("toy_calls.py").absolute(), tasks, package="toy", seconds=seconds
        )


def catalog_operator(catalog, name):
    return next(operator for operator in catalog.operators if operator.name == name)
