"""How the cost grows with the devices and the releases of an invented library."""

import random
from functools import partial

from tests.benchmarks.builds import build
from tests.benchmarks.measure import COST_COLUMNS, alternately, measure, print_table
from tests.helpers import run, write
from tests.sites import make_site, manifest, op

TYPES = ["float32", "float16", "bfloat16", "float64", "int8", "int32", "int64", "bool"]
OPERATORS = 1000
SIZES = [(4, 1), (8, 1), (16, 1), (4, 5), (4, 10), (4, 20)]  # devices and releases


def history(folder, operators, devices, releases):
    """Write a snapshot in which each release adds a few operators and changes a few kernels."""
    chance, names = random.Random(0), [f"D{number}" for number in range(devices)]
    syllables = [a + b for a in ("con", "tr", *"bdgklmnprs") for b in ("a", "el", "in", "or", "v")]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 3))) for _ in range(3000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def some_types():
        return {"T": chance.sample(TYPES, chance.randint(1, len(TYPES)))}

    listed = [
        op(
            f"{''.join(map(str.title, chance.choices(words, k=2)))}{number}",
            f"{' '.join(chance.choices(words, weights, k=12)).capitalize()}.",
            tier=chance.choice(["Core", "Extended", "Contrib"]),
            type_constraints=[{"name": "T", "types": TYPES}],
            implementations=[
                {"device": device, "types": some_types()}
                for device in chance.sample(names, chance.randint(0, devices))
            ],
        )
        for number in range(operators)
    ]
    kernels = [kernel for operator in listed for kernel in operator["implementations"]]
    for release in range(releases):
        for kernel in chance.sample(kernels, len(kernels) // 100):
            kernel["types"] = some_types()
        present = listed[: operators - (releases - 1 - release) * operators // 100]
        seen = {"framework": "invented", "version": f"1.{release}.0", "devices": names}
        write(folder, {f"{release}.json": manifest(*present, inspected=[seen])})
    sources = (f"--source=manifest:{release}.json" for release in range(releases))
    run("opatlas", "collect", *sources, "-o", "history.opatlas", cwd=folder, check=True)
    return folder / "history.opatlas"


def report(inputs, runs):
    jobs = {}
    for devices, releases in SIZES:
        folder = inputs.folder / f"sites/growth-{devices}-{releases}"
        snapshot = history(folder, OPERATORS, devices, releases)
        make_site(folder, options={"sources": [str(snapshot)]})
        size = str(devices), str(releases)
        jobs["Cold build", *size] = partial(build, "opatlas", folder, True)
        jobs["diff", *size] = partial(
            measure, "opatlas", "diff", "manifest:0.json", snapshot, cwd=folder
        )
    rows = [(*key, *cost.cells()) for key, cost in alternately(jobs, runs).items()]
    header = ("Task", "Devices", "Releases", *COST_COLUMNS)
    print_table(f"{OPERATORS:,} operators", header, sorted(rows, key=lambda row: row[0]))
