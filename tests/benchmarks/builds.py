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
    ours, ratios = {}, []
    for name in inputs.names:
        sites = inputs.sites(name)
        jobs = {
            (builder, state): partial(build, builder, folder, state == "cold")
            for builder, folder in sites.items()
            for state in (("cold",) if builder == "MkDocs" else ("cold", "warm"))
        }
        slow = {}  # these take minutes, so they run once
        if name == "20000":
            slow["MkDocs", "cold"] = jobs.pop(("MkDocs", "cold"))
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
        if not name.isdigit():
            faster = min(costs[peer, "cold"].wall for peer in ("MkDocs", "Zensical"))
            warm = [costs[builder, "warm"].wall for builder in ("opatlas", "Zensical")]
            ratios.append((f"Cold build of {name}, the faster peer", ours[name], faster, 8, 10))
            ratios.append((f"Warm build of {name}, Zensical", *warm, 2.5, 4))
    if {"2000", "20000"} <= ours.keys():
        print(f"\n20,000 operators take {ours['20000'] / ours['2000']:.1f} times as long as 2,000.")
    if {"onnx", "releases"} <= ours.keys():
        print(f"\n18 releases take {ours['releases'] / ours['onnx']:.1f} times as long as one.")
    return ratios
