"""Calling ONNX Runtime's operators, against models that are written and run by other code."""

import os
import sys
from pathlib import Path

import numpy
import onnx
import pytest

from opatlas.catalog.support import Support
from opatlas.catalog.support.check_model import check_model
from opatlas.catalog.support.question import ask
from opatlas.plumbing.errors import Report
from opatlas.snapshot.codec import read_snapshot
from tests import corpus
from tests.helpers import project, run, write
from tests.sources.onnx.measured_agreement import compare, outcomes


def write_model(folder, graph):
    """With inputs of ones beside it."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {graph}')
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feeds[value.name] = numpy.ones([size.dim_value for size in tensor.shape.dim], kind)
    onnx.save(model, folder / "m.onnx")
    numpy.savez(folder / "m.onnx.npz", **feeds)
    return folder / "m.onnx"


def answer(support, name, device, version, *types):
    domain, _, name = name.rpartition(":")
    return ask(support, support.operators[domain or "ai.onnx", name], device, version, types)[0]


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
def test_a_kernel_that_refuses_its_registered_type_is_a_no_by_default(support, name):
    assert answer(support, name, "CPU", 17, "float32").status == "native"
    double = answer(support, name, "CPU", 17, "float64")
    assert (double.status, double.evidence) == ("no-kernel", "measured")
    assert f"{name} operator does not support double yet" in double.reason


def test_a_function_is_measured_in_each_opset_where_it_differs(support):
    statuses = [answer(support, "Elu", "CPU", opset, "float64").status for opset in (17, 18, 19)]
    assert statuses == ["no-kernel", "function", "no-kernel"]
    statuses = [answer(support, "Swish", "CPU", opset, "float32").status for opset in (24, 28)]
    assert statuses == ["function", "no-kernel"]


def test_an_attribute_that_a_type_lacks_is_named(support):
    found = answer(support, "ScatterND", "CPU", 18, "float16")
    assert (found.status, found.partial, "reduction=add" in found.reason) == ("native", True, True)


def test_an_attribute_that_makes_a_refused_type_run_is_named(support):
    found = answer(support, "Gelu", "CPU", 20, "float64")
    assert (found.status, found.caveat) == ("no-kernel", "partial")
    assert found.reason.endswith("approximate=tanh")


@pytest.mark.parametrize(
    ("graph", "runs"),
    [
        ("(uint16[2] x) => (y) { y = Clip(x) }", True),
        ("(uint16[2] x, uint16 m) => (y) { y = Clip(x, , m) }", False),
        ('(bool[2] x, int64[2,1] i) => (y) { y = ScatterND<reduction="mul">(x, i, x) }', True),
        ('(bool[2] x, int64[2,1] i) => (y) { y = ScatterND<reduction="min">(x, i, x) }', False),
        ('(int8[2,2] x) => (y) <float[2] s = {2,2}> { y = Resize<mode="linear">(x, , s) }', True),
        ('(int8[2,2] x) => (y) <float[2] s = {2,2}> { y = Resize<mode="cubic">(x, , s) }', False),
    ],
)
def test_a_node_gets_the_outcome_of_the_call_with_its_settings(support, tmp_path, graph, runs):
    path = write_model(tmp_path, graph)
    assert outcomes([path], "CPU", sys.executable)[0][0] == ("runs" if runs else "fails")
    assert check_model(str(path), support, "CPU").supported is runs


def test_nearly_every_operator_with_a_standard_kernel_has_a_sample(support):
    standard = (op for op in support.catalog.operators if op.domain.startswith("ai.onnx"))
    missed = {op.name for op in standard if op.implementations and not op.observations}
    assert missed <= {"MemcpyFromHost", "MemcpyToHost"}


def test_a_value_that_python_cannot_feed_is_no_refusal(support):
    calls = support.operators["ai.onnx.ml", "DictVectorizer"].observations
    assert {call.outcome for call in calls} == {"ran"}


def test_claims_are_tried_once_for_a_build_and_need_no_onnx_package(tmp_path, monkeypatch, support):
    """Modules that only a worker sees, and that fail, show what it imports and if it starts."""
    files = {"onnx/__init__.py": "raise ImportError('no onnx here')"}
    only_in_workers = "import sys\nif '/host.py' in ' '.join(sys.orig_argv): sys.path[:0] = [%r]\n"
    write(tmp_path / "hidden", files)
    write(tmp_path / "site", {"sitecustomize.py": only_in_workers % str(tmp_path / "hidden")})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    arguments = "-s", "onnxruntime", "--device", "cpu", "--only", "LSTM", "-o", "cpu.opatlas"
    done = run("opatlas", "measure", *arguments, cwd=tmp_path)
    assert "measured 1 of 1 operators on CPU" in done.stdout, done.stderr
    measured = Support(read_snapshot(tmp_path / "cpu.opatlas"))
    assert answer(measured, "LSTM", "CPU", 22, "bfloat16").evidence == "measured"

    write(tmp_path / "hidden", {"onnxruntime.py": "raise RuntimeError('no worker may start')"})
    report = Report()
    cached = project("onnxruntime", report=report).collect()
    assert (report.notes, any(op.observations for op in cached.operators)) == ([], True)

    monkeypatch.setenv("OPATLAS_CLAIMS_CACHE", str(tmp_path / "empty"))
    untried = project("onnxruntime", report=report).collect()
    assert not any(op.observations for op in untried.operators)
    assert "no worker may start" in report.notes[0]


def test_a_provider_that_the_build_lacks_is_an_error(tmp_path, support):
    arguments = "-s", "onnxruntime", "--device", "QNN", "-o", "qnn.opatlas"
    done = run("opatlas", "measure", *arguments, cwd=tmp_path)
    assert (done.returncode, os.listdir(tmp_path)) == (2, [])
    assert "no such provider. Choose from CPU," in done.stderr


@pytest.mark.corpus
def test_answers_for_the_cpu_agree_with_running_the_model(support, tmp_path):
    counts, misses = compare(support.catalog, "CPU", sys.executable, 2000, 0, tmp_path)
    by_type, by_model = counts.values()
    assert by_type["right"] + by_type["partial"] >= 0.998 * by_type.total() > 1500, misses
    # A mode that its opset does not have, such as `reduction=mean` at 26, is said to be untried.
    assert by_model["right"] + min(by_model["unknown"], 2) >= 0.999 * by_model.total(), misses


@pytest.mark.corpus
def test_answers_for_openvino_agree_with_running_the_model(tmp_path):
    python = Path(corpus.environment("onnxruntime-openvino==1.24.1"), "bin", "python")
    names = "Add", "Conv", "Det", "Gather", "LSTM", "Pad", "ReduceSum", "Reshape", "Unsqueeze"
    arguments = ["-s", "onnxruntime", "--python", python, "--device", "openvino"]
    arguments += [word for name in names for word in ("--only", f"ai.onnx:{name}")]
    done = run("opatlas", "measure", *arguments, "-o", "ov.opatlas", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    catalog = read_snapshot(tmp_path / "ov.opatlas")
    support = Support(catalog)
    statuses = [answer(support, "Add", "OpenVINO", 14, t).status for t in ("float32", "float64")]
    assert statuses == ["native", "fallback"]
    pad = answer(support, "Pad", "OpenVINO", 13, "float32")
    assert (pad.status, "in a larger model" in pad.reason) == ("fallback", True)
    total = answer(support, "ReduceSum", "OpenVINO", 13, "float32")
    assert (total.partial, "not with a scalar or an empty tensor" in total.reason) == (False, True)
    more = "a = Add(r, r)  b = Add(a, a)  y = Add(b, b)"
    for nodes, truth in (("y = Reshape(x, s)", "fallback"), (f"r = Reshape(x, s)  {more}", "runs")):
        path = write_model(tmp_path, f"(float[1] x, int64[2] s) => (y) {{ {nodes} }}")
        assert outcomes([path], "OpenVINO", python)[0][0] == truth
        assert check_model(str(path), support, "OpenVINO").supported is (truth == "runs")
    counts, misses = compare(catalog, "OpenVINO", python, 200, 0, tmp_path, names)
    by_type, by_model = counts.values()
    assert by_type["wrong"] + by_type["unknown"] < 0.01 * by_type.total(), misses
    assert by_model["right"] > 0.99 * by_model.total() > 130, misses
