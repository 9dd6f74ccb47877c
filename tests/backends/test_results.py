"""Wrong results are found, right ones are not accused, and the scripts repeat what was found."""

import json
import os
import re
import subprocess
import sys

import onnx.parser
import pytest

from opatlas.model.cases import describe_cases
from tests import corpus
from tests.alarms import compared_calls
from tests.faulty import planted_in_onnx, planted_in_torch
from tests.helpers import run, write


def differing(comparisons):
    return [each for each in comparisons if each and each.result == "differs"]


def printed_by(script, folder, python=sys.executable, **variables):
    """What a script prints as its result and as the expected value."""
    write(folder, {"repeat.py": script})
    environment = {**os.environ, "PYTHONPATH": str(planted_in_onnx.BACKEND.parent), **variables}
    done = subprocess.run(
        [python, "repeat.py"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split("expected:")


def test_a_right_backend_agrees_and_a_random_operator_is_not_compared(tmp_path):
    names = "CumSum", "ArgMax", "Acosh", "BitShift", "RandomNormalLike"
    found = planted_in_onnx.measure("none", names, tmp_path, "common")
    assert not any(found.pop("RandomNormalLike"))
    results = {name: {each.result for each in of if each} for name, of in found.items()}
    assert results == {name: {"agrees"} for name in names[:-1]}


def test_an_ignored_attribute_is_found_named_and_repeated(tmp_path):
    found = planted_in_onnx.measure("ignores attributes", ["LeakyRelu", "Relu"], tmp_path)
    assert not differing(found["Relu"])
    worst = differing(found["LeakyRelu"])[0]
    assert not worst.only_extreme_inputs and str(tmp_path.parent) not in worst.script
    result, expected = printed_by(worst.script, tmp_path)
    # Its first input is -1.921875. The default slope is 0.01, and the other one 0.305.
    assert "-0.019218" in result and "-0.58617" in expected

    graph = "(float[2] x) => (float[2] z) { [a] y = LeakyRelu(x) [b] z = LeakyRelu<alpha=0.2>(y) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g {graph}')
    onnx.save(model, tmp_path / "m.onnx")
    asked = "check-model", "-s", "npu.opatlas", "--device", "NPU", "m.onnx"
    (outcome,) = json.loads(run("opatlas", *asked, "--json", cwd=tmp_path).stdout)
    assert outcome["supported"] and [node["node"] for node in outcome["differing"]] == ["b"]
    assert "but its result differs" in run("opatlas", *asked, cwd=tmp_path).stdout


def test_a_fault_for_large_inputs_is_told_apart_and_the_snapshot_repeats(tmp_path):
    found = planted_in_onnx.measure("saturates", ["Neg"], tmp_path)
    assert {each.only_extreme_inputs for each in found["Neg"]} == {True}
    first = (tmp_path / "npu.opatlas").read_bytes()
    planted_in_onnx.measure("saturates", ["Neg"], tmp_path)
    assert (tmp_path / "npu.opatlas").read_bytes() == first


@pytest.mark.frameworks
def test_faults_in_a_pytorch_device_are_found_and_repeated(tmp_path):
    planted = {**planted_in_torch.REAL_MISTAKES, "sort.stable": "none", "sqrt": "none"}
    found = planted_in_torch.measure(planted, tmp_path)
    assert {name for name, of in found.items() if differing(of)} == {
        *planted_in_torch.REAL_MISTAKES
    }
    assert all(each.only_extreme_inputs for each in differing(found["sum.dim_IntList"]))
    worst = differing(found["tanh"])[0]
    script = f"import torch_device\n{worst.script}"
    result, expected = printed_by(script, tmp_path, PLANTED=json.dumps(planted))
    assert "-" not in result and "-0." in expected


def measured(folder, *options):
    done = run("opatlas", "measure", *options, "--jobs", "1", "-o", "x.opatlas", cwd=folder)
    assert done.returncode == 0, done.stderr
    return differing(compared for _, _, compared in compared_calls(folder / "x.opatlas"))


@pytest.mark.backends
@pytest.mark.parametrize(
    "source, backend, operator, cases",
    [
        ("onnx", "tract", "GlobalLpPool", ""),
        ("torch", "onnx", "aten:avg_pool2d", "with divisor_override"),
        ("torch", "onnx", "aten:batch_norm", "training=True, with running_mean"),
        ("tensorflow", "onnx", "TruncateDiv", ""),
    ],
)
def test_a_real_fault_is_found_and_its_script_repeats_it(
    tmp_path, source, backend, operator, cases
):
    options = "-s", source, "--backend", backend, "--only", operator, "--types", "float32"
    worst = measured(tmp_path, *options)[0]
    assert describe_cases(worst.cases) == cases and "opatlas" not in worst.script
    result, expected = printed_by(worst.script, tmp_path)

    def first_number(text):
        return float(re.search(r"\[\s*(-?[\d.]+(e[-+]\d+)?)", text)[1])

    assert first_number(result) == pytest.approx(first_number(worst.worst_result), rel=1e-3)
    assert first_number(result) != pytest.approx(first_number(expected), rel=1e-2)


@pytest.mark.backends
def test_bfloat16_from_openvino_is_not_taken_for_float16(tmp_path):
    assert not measured(tmp_path, "-s", "onnx", "--backend", "openvino", "--only", "Relu")
    calls = compared_calls(tmp_path / "x.opatlas")
    assert any(compared for _, call, compared in calls if call.types["T"] == "bfloat16")


@pytest.mark.corpus
def test_the_sum_of_one_input_is_garbage_on_openvinos_provider(tmp_path):
    python = corpus.environment("onnxruntime-openvino==1.24.1") / "bin" / "python"
    options = "-s", "onnxruntime", "--python", python, "--device", "openvino", "--only", "Sum"
    found = measured(tmp_path, *options)
    assert {describe_cases(each.cases) for each in found} == {"a single input"}


@pytest.mark.backends
def test_a_program_with_constants_agrees_on_executorch(tmp_path):
    options = "-s", "torch", "--backend", "executorch", "--types", "float32"
    assert not measured(tmp_path, *options, "--only", "aten:sinc")
    assert [each.result for *_, each in compared_calls(tmp_path / "x.opatlas")] == ["agrees"]
