"""Every command and every kind of source, on a small input and a large one, with no cache."""

import os
import shutil
from functools import partial

from tests.benchmarks.measure import COST_COLUMNS, alternately, measure, print_table
from tests.helpers import write

CPP = 'TORCH_LIBRARY_FRAGMENT(acme, m) {{\n// Op {0}.\nm.def("op{0}(Tensor x) -> Tensor");\n}}'
PYTHON = '@ops.register\ndef op{0}(x, k: int = 1):\n    """Op {0}."""\n'
OPDEF = 'op {{ name: "Op{0}" input_arg {{ name: "x" type: DT_FLOAT }} summary: "Op {0}." }}\n'


def report(inputs, runs):
    folder = write(inputs.folder / "sites/commands", {"cache/.keep": ""})
    env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}

    def cold(*arguments):
        for made in ("cache", "out"):
            shutil.rmtree(folder / made, ignore_errors=True)
        return measure("opatlas", *arguments, cwd=folder, env=env, allowed=(0, 1))

    jobs = {
        ("--help", ""): partial(cold, "--help"),
        ("config show", ""): partial(cold, "config", "show"),
    }
    for label, name in {"onnx": "ai.onnx:Conv", "tensorflow": "Conv2D"}.items():
        snapshot = inputs.snapshot(label)
        for command, arguments in {
            "list": [],
            "show": [name],
            "support": [name],
            "check": [],
            **{
                f"export {kind}": ["--format", kind, "--to", "out"]
                for kind in ("markdown", "single", "json", "llms")
            },
        }.items():
            jobs[command, label] = partial(cold, command.split()[0], "-s", snapshot, *arguments)
        jobs["diff", label] = partial(cold, "diff", snapshot, snapshot)
        exported = inputs.sites(label)["MkDocs"] / "docs"
        jobs["publish", label] = partial(cold, "publish", exported, "--to", "out")
    for nodes in (10, 10_000):
        check = [
            "check-model",
            "-s",
            inputs.snapshot("onnx"),
            "--device",
            "CPU",
            chain(folder, nodes),
        ]
        jobs["check-model", f"{nodes:,} nodes"] = partial(cold, *check)
    for size, source, python in sources(inputs, folder):
        collect = ["collect", "-s", source, "-o", "out/a.opatlas", "--python", python]
        jobs[f"collect {source.partition(':')[0]}", size] = partial(cold, *collect)
    # No peak memory: a child's starts at that of this process, which is larger than most of these.
    rows = [(*key, *cost.cells()[:2]) for key, cost in alternately(jobs, runs).items()]
    print_table("Commands", ("Command", "Input", *COST_COLUMNS[:2]), rows)


def sources(inputs, folder):
    for kind in ("onnx", "onnxruntime"):
        yield "live", kind, ""
    for kind in ("tensorflow", "torch", "paddle"):
        yield "live", kind, inputs.python
    yield "PyTorch's own", f"native-functions:{inputs.native_functions()}", ""
    for count in (10, 2000):
        numbers, size = range(count), f"{count:,} operators"
        header = 'from opatlas import Registry\nops = Registry("ops")\n'
        write(folder, {f"cpp{count}/op{n}.cpp": CPP.format(n) for n in numbers})
        write(folder, {f"ops{count}.py": header + "".join(map(PYTHON.format, numbers))})
        write(folder, {f"ops{count}.pbtxt": "".join(map(OPDEF.format, numbers))})
        yield size, f"cpp:cpp{count}", ""
        yield size, f"python:ops{count}.py", ""
        yield size, f"registry:ops{count}:ops", ""
        yield size, f"opdef:ops{count}.pbtxt", ""
        inputs.snapshot(str(count))
        yield size, f"manifest:{inputs.folder / f'{count}.json'}", ""


def chain(folder, nodes):
    from onnx import TensorProto, helper, save

    steps = [
        helper.make_node(("Relu", "Abs")[n % 2], [f"v{n}"], [f"v{n + 1}"]) for n in range(nodes)
    ]
    first, last = (
        helper.make_tensor_value_info(f"v{n}", TensorProto.FLOAT, None) for n in (0, nodes)
    )
    graph = helper.make_graph(steps, "chain", [first], [last])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    save(model, folder / f"{nodes}.onnx")
    return f"{nodes}.onnx"
