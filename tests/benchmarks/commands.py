"""Every command and every kind of source, on small inputs and large ones."""

import json
import os
import shutil
import statistics
import time
from functools import partial

from tests.benchmarks import samples
from tests.benchmarks.measure import Cost, measure, print_table
from tests.helpers import ROOT, write
from tests.serving import Server

PATIENCE = 1.0  # seconds, after which a command is not run once more
QUESTIONS = {
    "ONNX": ("ai.onnx:Conv", "Could not find an implementation for Conv(11) node with name 'c'"),
    "TensorFlow": ("Conv2D", "No OpKernel was registered to support Op 'Conv2D' used by"),
    "PyTorch": ("torch.add", "\"addmm_impl_cpu_\" not implemented for 'Bool'"),
}
API = """import sys, opatlas
reference = opatlas.load(sys.argv[1])
for entry in reference.entries[: int(sys.argv[2])]:
    opatlas.support(reference, entry.operator.qualified_name, "CPU", types="float16")
"""


class Commands:
    """Runs commands in one folder, with a cache of their own, and keeps a row for each."""

    def __init__(self, folder, runs):
        self.folder, self.runs, self.rows = write(folder, {".keep": ""}), runs, []
        self.env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}

    def run(self, *arguments, program="opatlas"):
        allowed = (0, 1) if arguments[0] in ("check", "diff") else (0,)
        return measure(program, *arguments, cwd=self.folder, env=self.env, allowed=allowed)

    def time(self, what, on, *arguments, before=(), program="opatlas"):
        costs = []
        while len(costs) < self.runs and sum(cost.wall for cost in costs) < PATIENCE:
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            for step in before:
                step()
            costs.append(self.run(*arguments, program=program))
        # No peak memory: a child's starts at that of this process, which is larger than most.
        cost = Cost(*map(statistics.median, zip(*costs, strict=True)))
        self.rows.append((what, on, *cost.cells()[:2], str(len(costs))))

    def cold(self, *arguments):
        self.time(*arguments, before=[partial(shutil.rmtree, self.folder / "cache", True)])


def report(inputs, runs):
    commands = Commands(inputs.folder / "sites/commands", max(runs, 5))
    commands.time("--help", "", "--help")
    snapshots = collect_live(commands, inputs)
    for label, snapshot in snapshots.items():
        ask(commands, label, snapshot, *QUESTIONS[label])
    for name in ("releases", "atlas"):
        if name in inputs.names:
            ask(commands, name, inputs.snapshot(name), *QUESTIONS["ONNX"])
    for nodes in (10, 10_000):
        for label, model in samples.models(commands.folder, nodes):
            check = ["check-model", "-s", snapshots[label], "--device", "CPU", model]
            commands.run("list", "-s", snapshots[label])  # the model is new, the snapshot is not
            commands.time(f"check-model {model.suffix}", f"{nodes:,} nodes", *check)
    collect_own(commands, inputs)
    header = ("Command", "Input", "Wall (s)", "CPU (s)", "Runs")
    serves = [serve_manual(commands.folder, on) for on in ("this manual", "this manual, again")]
    print_table("Commands", header, commands.rows + serves)


def collect_live(commands, inputs):
    """A snapshot of each framework. PyTorch's results are invented, unless it is an input."""
    python = ["--python", inputs.python]
    for kind in ("onnx", "onnxruntime", "tensorflow", "torch", "paddle"):
        more = [] if kind.startswith("onnx") else python
        commands.cold(f"collect {kind}", "live", "collect", "-s", kind, *more, *into(kind))
    commands.run("collect", "-s", "onnx.opatlas", "-s", "onnxruntime.opatlas", *into("both"))
    measuring = ["measure", "-s", "onnxruntime", "--device", "CPU", "--only", "Relu"]
    commands.cold("measure onnxruntime", "one operator", *measuring, *into("out/one"))
    commands.run("export", "-s", "torch.opatlas", "--format", "json", "--to", "json")
    catalog = json.loads((commands.folder / "json/catalog.json").read_bytes())
    for rows in (100, 55_000):
        write(commands.folder, {"results.csv": samples.results(catalog["operators"], rows)})
        sources = ["-s", "torch.opatlas", "-s", "results:results.csv"]
        commands.cold("collect results", f"{rows:,} rows", "collect", *sources, *into("tested"))
    torch = inputs.snapshot("measured") if "measured" in inputs.names else "tested.opatlas"
    return {"ONNX": "both.opatlas", "TensorFlow": "tensorflow.opatlas", "PyTorch": torch}


def into(name):
    return "--replace", "-o", f"{name}.opatlas"


def ask(commands, label, snapshot, name, error):
    question = [name, "--device", "CPU", "--type", "float16"]
    commands.cold("support, first time", label, "support", "-s", snapshot, *question)
    asked = {"support": question, "show": [name], "explain": [error], "list": [], "check": []}
    for command, arguments in asked.items():
        commands.time(command, label, command, "-s", snapshot, *arguments)
    other = "torch.opatlas" if label == "PyTorch" else snapshot
    commands.time("diff", label, "diff", other, snapshot)
    for count in (1, 500) if label == "PyTorch" else ():
        what = f"Python: load, and {count} × support"
        commands.time(what, label, "-c", API, snapshot, count, program="python")
    for kind in ("json", "csv", "single", "llms", "markdown"):
        export = ["export", "-s", snapshot, "--format", kind, "--to", "out"]
        commands.time(f"export {kind}", label, *export)
    exported = (commands.folder / "out").rename(commands.folder / f"{label}-markdown")
    commands.time("publish", label, "publish", exported, "--to", "out")


def collect_own(commands, inputs):
    def collect(source):
        return "collect", "-s", source, *into("out/own")

    def edited(size, source, file):
        commands.run(*collect(source))
        commands.time("collect cpp, after an edit", size, *collect(source), before=[file.touch])

    native = f"native-functions:{inputs.native_functions()}"
    commands.cold("collect native-functions", "PyTorch's own", *collect(native))
    for count in (10, 2000):
        for source in samples.sources(commands.folder, count):
            kind = source.partition(":")[0]
            commands.cold(f"collect {kind}", f"{count:,} operators", *collect(source))
    edited("2,000 operators", "cpp:cpp2000", commands.folder / "cpp2000/op0.cpp")
    if tree := inputs.tree:
        commands.cold("collect cpp", tree.name, *collect(f"cpp:{tree}"))
        edited(tree.name, f"cpp:{tree}", min(tree.rglob("*conv*.c[cpu]*")))


def serve_manual(folder, label):
    """What `make serve` does, with whatever cache the checkout has."""
    start = time.perf_counter()
    with Server(ROOT, folder / "serve.log") as server:
        server.wait_for("opatlas", "", patience=120)
        return "mkdocs serve, first page", label, f"{time.perf_counter() - start:.2f}", "", "1"
