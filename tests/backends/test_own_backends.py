"""Backends that a user writes: a function, a module like `onnx.backend`, or a command."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx.parser
import pytest

from opatlas.snapshot.codec import read_snapshot
from tests.helpers import run, write

# It takes opsets up to 17, lacks Softmax and integers, and needs MatMul's weights to be constant.
CHIP = """
import numpy, onnx, onnx.reference
__version__ = "2.1"

def prepare(model, refuse="Softmax"):
    model = onnx.load(model)
    onnx.checker.check_model(model, full_check=True)
    node, constants = model.graph.node[0], {t.name for t in model.graph.initializer}
    if model.opset_import[0].version > 17:
        raise ValueError("opset too new")
    if node.op_type == refuse or (node.op_type == "MatMul" and node.input[1] not in constants):
        raise NotImplementedError(f"no layer for {node.op_type}")

    def run(inputs):
        if any(value.dtype.kind != "f" for value in inputs.values()):
            raise TypeError("only floats")
        narrow = {k: v.astype("float32").astype(v.dtype) for k, v in inputs.items()}
        results = onnx.reference.ReferenceEvaluator(model).run(None, narrow)
        return [result.astype("float32").astype(result.dtype) for result in results]
    return run
"""
COMPILER = """
import sys
print("compiling", sys.argv[1])
if b"Det" in open(sys.argv[1], "rb").read():
    sys.exit(f"{sys.argv[1]}: error: Det is not supported\\n1 problem")
"""


def measure(folder, *arguments, only=()):
    words = [word for name in only for word in ("--only", name)]
    return run(
        "opatlas", "measure", "-s", "onnx", *arguments, *words, "-o", "x.opatlas", cwd=folder
    )


def answer(folder, *question):
    done = run("opatlas", "support", "-s", "x.opatlas", "--json", *question, cwd=folder)
    return json.loads(done.stdout)["answers"][0]


def checked(folder, device, graph):
    header = '<ir_version: 8, opset_import: ["" : 17]> g (float[2,2] x) => (float[2,2] y)'
    onnx.save(onnx.parser.parse_model(header + graph), folder / "m.onnx")
    return run(
        "opatlas", "check-model", "-s", "x.opatlas", "--device", device, "m.onnx", cwd=folder
    )


@pytest.fixture(scope="module")
def chip(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("chip"), {"chip.py": CHIP})
    only = "Relu", "Softmax", "MatMul", "HardSwish"
    done = measure(folder, "--backend", "chip.py:prepare", "--device", "NPU", only=only)
    assert done.returncode == 0, done.stderr
    assert "NPU computes float64 in float32" in done.stdout
    return folder


def test_a_function_gives_a_column_with_stages_and_a_version(chip):
    catalog = read_snapshot(chip / "x.opatlas")
    (build,) = (build for build in catalog.inspected if build.is_backend)
    assert (build.name, build.measured) == ("chip 2.1", ("NPU",))
    calls = ((op.name, call) for op in catalog.operators for call in op.observations)
    stages = {(name, call.types["T"]): call.stage for name, call in calls}
    assert (stages["Softmax", "float32"], stages["Relu", "int32"]) == ("load", "run")
    assert answer(chip, "Relu", "--type", "float32")["status"] == "native"
    assert answer(chip, "Relu", "--type", "int32")["status"] == "no-kernel"
    assert answer(chip, "Relu", "--version", "18")["status"] == "no-kernel"


def test_an_operator_that_runs_in_no_type_is_a_no_although_it_is_a_function(chip):
    found = answer(chip, "Softmax")
    assert found["status"] == "no-kernel" and "no layer for Softmax" in found["reason"]
    assert answer(chip, "HardSwish", "--type", "float32")["status"] == "native"
    assert answer(chip, "Celu", "--device", "NPU")["status"] == "unknown"


def test_check_model_names_every_node_that_stops_a_model(chip):
    graph = "{ [a] p = Softmax(x) [b] q = Relu(p) [c] r = MatMul(q, x) [d] y = Softmax(r) }"
    lines = checked(chip, "NPU", graph).stdout.splitlines()
    assert sorted(line.split()[1] for line in lines if line.startswith("    node")) == [*"acd"]
    weights = "<float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"
    assert checked(chip, "NPU", weights).returncode == 0


def test_options_reach_the_function_and_are_recorded(tmp_path):
    write(tmp_path, {"chip.py": CHIP})
    measure(tmp_path, "--backend", "chip:prepare", "--option", "refuse=Relu", only=["Relu"])
    assert answer(tmp_path, "Relu", "--device", "chip")["status"] == "no-kernel"
    builds = read_snapshot(tmp_path / "x.opatlas").inspected
    assert [build.options for build in builds if build.is_backend] == [{"refuse": "Relu"}]


def test_a_module_in_the_style_of_onnx_backend(tmp_path):
    done = measure(tmp_path, "--backend", "onnxruntime.backend", only=["Relu"])
    assert done.returncode == 0, done.stderr
    assert answer(tmp_path, "Relu", "--type", "float32")["status"] == "native"
    assert answer(tmp_path, "Relu", "--type", "bfloat16")["status"] == "no-kernel"


def test_a_command_converts_and_does_not_run(tmp_path):
    write(tmp_path, {"compile.py": COMPILER})
    command = f"'{sys.executable}' -S compile.py {{model}}"
    measure(tmp_path, "--command", command, "--device", "DSP", only=["Det", "Celu"])
    assert answer(tmp_path, "Det")["reason"].endswith(": model.onnx: error: Det is not supported")
    found = answer(tmp_path, "Celu", "--type", "float32")
    assert (found["status"], found["caveat"]) == ("native", "converts; not run here")
    done = checked(tmp_path, "DSP", "{ y = Celu(x) }")
    assert done.returncode == 0 and "converts for DSP; not run here" in done.stdout


def test_a_run_after_a_repair_does_not_repeat_the_old_error(tmp_path):
    write(tmp_path, {"chip.py": "def prepare(model): open('licence')"})
    arguments = "--backend", "chip.py:prepare", "--types", "float32"
    assert measure(tmp_path, *arguments, only=["Det"]).returncode == 2
    write(tmp_path, {"licence": ""})
    assert measure(tmp_path, *arguments, only=["Det"]).returncode == 0
    assert answer(tmp_path, "Det", "--type", "float32")["status"] == "native"


def test_an_interrupted_run_has_float32_and_resumes(tmp_path):
    stalling = """
import os, time, onnx
def prepare(model):
    graph = onnx.load(model).graph
    if graph.input[0].type.tensor_type.elem_type == 10 and not os.path.exists("stalled"):
        open("stalled", "w").close()
        time.sleep(100)
"""
    write(tmp_path, {"slow.py": stalling})
    arguments = "--backend", "slow.py:prepare", "--jobs", "1", "--only", "Cos", "--only", "Sin"
    program = Path(sys.executable).with_name("opatlas")
    command = [program, "measure", "-s", "onnx", *arguments, "-o", "x.opatlas"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "stalled").exists():
            time.sleep(0.2)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    statuses = (answer(tmp_path, "Cos", "--type", kind)["status"] for kind in ("float", "half"))
    assert list(statuses) == ["native", "unknown"]
    measure(tmp_path, *arguments)
    assert answer(tmp_path, "Cos", "--type", "float16")["status"] == "native"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--backend", "trackt"], "Did you mean"),
        (["--backend", "coreml"], "no backend for this source"),
        (["--backend", "broken.py"], "Its first error was: no driver"),
        (["--backend", "gone.py:prepare"], "gone.py does not exist"),
        (["--backend", "broken.py:other"], "has no function `other`"),
        (["--backend", "broken.py:prepare"], "took no model at all"),
        (["--backend", "broken.py:prepare", "--option", "a=1"], "each --option by name"),
        (["--command", "true", "--device", "X"], "has no {model}"),
        (["--command", "no-such-compiler {model}", "--device", "X"], "was not found"),
    ],
)
def test_a_backend_that_cannot_work_is_an_error_and_writes_nothing(tmp_path, arguments, said):
    write(tmp_path, {"broken.py": "def prepare(model): raise OSError('no driver')"})
    done = measure(tmp_path, *arguments, only=["Relu"])
    assert done.returncode == 2 and said in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "x.opatlas").exists()
