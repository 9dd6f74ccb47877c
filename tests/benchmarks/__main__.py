"""`make bench`: whole processes, run alternately, with medians and ratios from one run."""

import argparse
import compileall
import os
import platform
from pathlib import Path

from tests.benchmarks import builds, commands, serving
from tests.benchmarks.inputs import INPUTS, Inputs
from tests.helpers import ROOT

PARTS = {"builds": builds.report, "serve": serving.report, "commands": commands.report}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--frameworks", required=True, help="a Python with TensorFlow and PyTorch")
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
parser.add_argument("--folder", type=Path, default=ROOT / ".cache/benchmarks")
options = parser.parse_args()

for source in ("src", "plugins"):  # as installing a wheel does, and as the peers have
    compileall.compile_dir(ROOT / source, quiet=1)
inputs = Inputs(options.folder.absolute(), os.path.abspath(options.frameworks), options.inputs)
print(f"{os.cpu_count()} cores, Python {platform.python_version()}, median of {options.runs}")
for part in options.parts:
    PARTS[part](inputs, options.runs)
