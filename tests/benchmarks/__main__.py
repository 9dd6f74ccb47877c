"""`make bench`: whole processes, run alternately, with medians and ratios from one run.

The last table holds the ratios to the peers, for the parts and inputs that were run. The quickest
way to all of it is `--parts serve builds --inputs tensorflow paddle`.
"""

import argparse
import compileall
import os
import platform
from pathlib import Path

from tests.benchmarks import builds, commands, growth, serving
from tests.benchmarks.inputs import INPUTS, Inputs
from tests.benchmarks.measure import print_table
from tests.helpers import ROOT

PARTS = {
    "builds": builds.report,
    "growth": growth.report,
    "serve": serving.report,
    "commands": commands.report,
}


def absolute(path):
    return Path(os.path.abspath(path))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--frameworks", required=True, type=absolute, help="a Python with the frameworks"
)
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
parser.add_argument("--folder", type=absolute, default=ROOT / ".cache/benchmarks")
parser.add_argument("--atlas", nargs="+", type=absolute, help="snapshots from examples/atlas")
parser.add_argument("--tree", type=absolute, help="a large C++ tree; one of its files is touched")
options = parser.parse_args()

for source in ("src", "plugins"):  # as installing a wheel does, and as the peers have
    compileall.compile_dir(ROOT / source, quiet=1)
inputs = Inputs(options)
print(f"{os.cpu_count()} cores, Python {platform.python_version()}, median of {options.runs}")
ratios = [row for part in options.parts for row in PARTS[part](inputs, options.runs) or ()]
rows = [
    (what, f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}", f"{needed}", f"{goal}")
    for what, ours, peer, needed, goal in ratios
]
if rows:
    header = ("Against the peers", "opatlas (s)", "Peer (s)", "Times as fast", "Needed", "Goal")
    print_table("Targets", header, rows)
