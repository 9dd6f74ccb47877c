"""A sample on each built-in backend, compared with what the backend does when used directly."""

import json
import subprocess
import sys

import pytest

from tests.helpers import ROOT, run

pytestmark = pytest.mark.backends

# For each source: an operator that all take, and code that saves a model with another one twice.
TAKEN = {"onnx": "Relu", "torch": "aten:relu", "tensorflow": "Relu"}
MODELS = {
    "onnx": """
import numpy, onnx, onnx.parser
graph = '''<ir_version: 8, opset_import: ["" : 17]> g (float[2,2] x) => (float[2,2] y)
    {{ a = Relu(x) b = {0}(a) y = {0}(b) }}'''
onnx.save(onnx.parser.parse_model(graph), path := folder / "model.onnx")
model, inputs = path, {{"x": numpy.ones((2, 2), "float32")}}
""",
    "torch": """
from tests.backends.torch_cases import Function, saved
path, model, inputs = saved(Function(lambda x: x.relu().{0}(1)[0].{0}(2)[0]), folder / "model")
""",
    "tensorflow": """
from tests.backends.tensorflow_cases import saved, tf
twice = lambda x: tf.raw_ops.{0}(input=tf.raw_ops.{0}(input=x)[0])[0]
path, model, inputs = saved(lambda x: twice(tf.nn.relu(x[0, 0])), folder / "model")
""",
}
DIRECTLY = """
import pathlib, sys
from tests.backends import direct
folder = pathlib.Path(sys.argv[1])
{save}
print(path, flush=True)
direct.{function}(model, inputs)
"""


@pytest.mark.parametrize(
    ("source", "backend", "device", "lacking"),
    [
        ("onnx", "opencv", "OpenCV", "Bernoulli"),
        ("onnx", "openvino", "OpenVINO", "Bernoulli"),
        ("onnx", "tract", "tract", "Bernoulli"),
        ("torch", "coreml", "CoreML", "cummax"),
        ("torch", "executorch", "ExecuTorch", "cummax"),
        ("torch", "onnx", "ONNX", "cummax"),
        ("tensorflow", "litert", "LiteRT", "IsotonicRegression"),
        ("tensorflow", "onnx", "ONNX", "IsotonicRegression"),
        ("tensorflow", "xla", "XLA", "IsotonicRegression"),
    ],
)
def test_a_built_in_backend(tmp_path, source, backend, device, lacking):
    def opatlas(command, *arguments):
        done = run("opatlas", command, "-s", "x.opatlas", "--json", *arguments, cwd=tmp_path)
        return json.loads(done.stdout)

    only = "--only", TAKEN[source], "--only", lacking, "--types", "float32", "--jobs", "1"
    done = run(
        "opatlas",
        "measure",
        "-s",
        source,
        "--backend",
        backend,
        *only,
        "-o",
        "x.opatlas",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    taken = opatlas("support", TAKEN[source], "--device", device, "--type", "float32")
    assert taken["status"] == "native"
    assert taken["caveat"] == ("converts; not run here" if backend == "coreml" else "")

    code = DIRECTLY.format(save=MODELS[source].format(lacking), function=f"{source}_{backend}")
    command = [sys.executable, "-c", code, tmp_path]
    failed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert failed.returncode and failed.stdout, failed.stderr
    (outcome,) = opatlas("check-model", "--device", device, failed.stdout.splitlines()[0])
    refused = [node["operator"] for node in outcome["blockers"] if node["status"] == "no-kernel"]
    assert refused == [lacking, lacking]
    explained = opatlas("explain", failed.stderr[-20_000:])
    assert (explained["operator"], explained["device"]) == (lacking, device)
    assert (explained["status"], explained["evidence"]) == ("no-kernel", "measured")


@pytest.mark.parametrize("bound", [0, 0.5])
def test_core_ml_takes_a_bound_only_as_a_floating_point_number(tmp_path, bound):
    only = "--only", "aten:clamp_min", "--types", "float32", "--jobs", "1"
    measure = "measure", "-s", "torch", "--backend", "coreml", *only, "-o", "x.opatlas"
    run("opatlas", *measure, cwd=tmp_path, check=True)
    save = MODELS["torch"].replace("relu().{0}(1)[0].{0}(2)[0]", f"clamp_min({bound})")
    command = [sys.executable, "-c", DIRECTLY.format(save=save, function="torch_coreml"), tmp_path]
    direct = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    check = "check-model", "-s", "x.opatlas", "--device", "CoreML", direct.stdout.splitlines()[0]
    checked = run("opatlas", *check, cwd=tmp_path)
    assert (direct.returncode, checked.returncode) == ((0, 0) if bound else (1, 1)), checked.stdout


def test_litert_lacks_erfc_and_takes_it_inside_gelu(tmp_path):
    only = "--only=Erfc", "--only=Mul", "--only=Neg", "--only=Identity", "--types=float32"
    measure = "measure", "-s", "tensorflow", "--backend", "litert", *only, "--jobs", "1"
    run("opatlas", *measure, "-o", "x.opatlas", cwd=tmp_path, check=True)
    save = MODELS["tensorflow"].format("_").replace("twice(tf.nn.relu(x[0, 0]))", "tf.nn.gelu(x)")
    code = DIRECTLY.format(save=save, function="tensorflow_litert")
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=ROOT, check=True)
    asked = "-s", "x.opatlas", "--device", "LiteRT", "--json"
    alone = run("opatlas", "support", *asked, "Erfc", "--type", "float32", cwd=tmp_path)
    assert json.loads(alone.stdout)["status"] == "no-kernel"
    assert run("opatlas", "check-model", *asked, "model", cwd=tmp_path).returncode == 0
