"""Cold and warm builds, against stock MkDocs and Zensical."""

import shutil
from functools import partial

from tests.benchmarks.measure import COST_COLUMNS, alternately, measure, print_table

PROGRAMS = {"opatlas": "mkdocs", "MkDocs": "mkdocs", "Zensical": "zensical"}


def build(builder, folder, cold):
    if cold:
        for made in (".cache", "site"):
            shutil.rmtree(folder / made, ignore_errors=True)
    return measure(PROGRAMS[builder], "build", cwd=folder)


def report(inputs, runs):
    ours = {}
    for name in inputs.names:
        sites = inputs.sites(name)
        jobs = {
            (builder, state): partial(build, builder, folder, state == "cold")
            for builder, folder in sites.items()
            for state in (("cold",) if builder == "MkDocs" else ("cold", "warm"))
        }
        slow = {}
        if name == "20000":
            slow["MkDocs", "cold"] = jobs.pop(
                ("MkDocs", "cold")
            )  # it takes minutes: once is enough
            del jobs["Zensical", "cold"], jobs["Zensical", "warm"]  # its search index overflows
        costs = alternately(jobs, runs) | alternately(slow, 1)
        rows = [
            (*key, *cost.cells(), f"{cost.wall / costs['opatlas', key[1]].wall:.1f}")
            for key, cost in costs.items()
        ]
        pages = len(list((sites["MkDocs"] / "docs").rglob("*.md")))
        header = ("Builder", "Cache", *COST_COLUMNS, "Wall, times ours")
        print_table(f"Building {name} ({pages:,} pages)", header, rows)
        ours[name] = costs["opatlas", "cold"].wall
    if {"2000", "20000"} <= ours.keys():
        print(f"\n20,000 operators take {ours['20000'] / ours['2000']:.1f} times as long as 2,000.")
