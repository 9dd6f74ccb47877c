"""`opatlas explain`, on a small library that is measured like PyTorch."""

import io
import json
import shlex
import textwrap

import pytest
import yaml

from tests.cli.running import opatlas
from tests.helpers import write

CONV = "RuntimeError: \"slow_conv2d_cpu\" not implemented for 'Half'"
SPELLED = {"float16": "Half", "int8": "Char"}


def measured(name, kernel, refused, **more):
    calls = [
        {"device": "CPU", "types": {"self": kind}, "outcome": "ran"}
        for kind in ("float32", "float16", "int8")
    ]
    for call in calls:
        if (kind := call["types"]["self"]) in refused:
            message = f"\"{kernel}\" not implemented for '{SPELLED[kind]}'"
            call |= {"outcome": "refused", "message": message}
    return {"name": name, "observations": calls, **more}


def library(version, refused):
    quantized = [{"device": "CPU", "engine": "Quantized"}]
    message = "quantile() input tensor must be either float or double dtype"
    operators = [
        measured("_slow_conv2d_forward", "slow_conv2d_cpu", refused),
        measured("conv1d", "slow_conv2d_cpu", refused, aliases=["torch.nn.functional.conv1d"]),
        measured("conv2d", "slow_conv2d_cpu", refused, aliases=["torch.nn.functional.conv2d"]),
        measured("sort", "odd_name", refused),
        measured("quantile", "", ["int8"]),
        {"name": "add", "overload": "out"},
        {"name": "add", "domain": "quantized", "implementations": quantized},
        {"name": "layer_norm", "aliases": ["torch.layer_norm"]},
        measured("matrix_exp", "baddbmm_with_gemm", refused),
        {"name": "baddbmm"},
        {"name": "abs", "implementations": [{"device": "CPU", "symbol": "magnitude_cpu"}]},
    ]
    operators[4]["observations"][2]["message"] = message
    plain = {"domain": "aten", "inputs": [{"name": "self"}], "implementations": [{"device": "CPU"}]}
    inspected = [{"framework": "torch", "version": version, "devices": ["CPU"]}]
    return yaml.safe_dump({"operators": [plain | op for op in operators], "inspected": inspected})


@pytest.fixture
def folder(tmp_path):
    old, new = library("2.1", ["float16", "int8"]), library("2.10", ["int8"])
    return write(tmp_path, {"old.yaml": old, "new.yaml": new})


@pytest.fixture
def explain(folder):
    def run(text, options="-s manifest:new.yaml"):
        result = opatlas(f"explain {options} --json {shlex.quote(text)}", folder)
        found = json.loads(result.out)
        assert result.status == (0 if found["recognised"] else 1)
        return found

    return run


def traceback(line, error):
    return f'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    {line}\n{error}'


def test_a_kernel_is_traced_to_the_operator_that_people_call(explain, folder):
    found = explain(CONV)
    asked = opatlas("support -s manifest:new.yaml conv2d --type half --json", folder)
    assert json.loads(asked.out).items() <= found.items()
    assert (found["status"], found["found_by"]) == ("native", "measured")
    assert found["also"] == ["aten:conv1d", "aten:_slow_conv2d_forward"]
    assert "older release" in found["notes"][-1]


@pytest.mark.parametrize(
    "text",
    [
        f"\x1b[31m{CONV[:20]}\x1b[0m{CONV[20:]}\r\n",
        "RuntimeError: “slow_conv2d_cpu” not implemented for ‘Half’",
        json.dumps(json.dumps({"error": f"\x1b[0m\n{CONV}\n"})),
        repr(CONV),
        CONV.replace('"', "&quot;").replace("'", "&#39;"),
        CONV.replace('"', "").replace("'", ""),
        "\n".join(f"│ {line} │" for line in textwrap.wrap(CONV, 34)),
        "\n".join(f"E   {line}" for line in textwrap.wrap(CONV, 34)),
        f"--------\n{CONV}",
        f"Could not run 'aten::abs' with arguments from the 'CUDA' backend\n{CONV}\nExiting",
        *("\r\n".join(CONV[n : n + width] for n in range(0, 70, width)) for width in (7, 19, 54)),
    ],
)
def test_the_way_that_it_was_pasted_changes_nothing(explain, text):
    found = explain(text)
    assert (found["operator"], found["types"]) == ("conv2d", {"self": "float16"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_standard_input(folder, monkeypatch, encoding):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CONV.encode(encoding))))
    lines = opatlas("explain -s manifest:new.yaml", folder).out.splitlines()
    assert lines[0] == "aten:conv2d on CPU: native"
    command = "opatlas show -s manifest:new.yaml aten:conv2d"
    assert lines[-1] == f"Page: operators/aten/conv2d.md, or run `{command}`"


def test_a_log_past_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(bytes(33 << 20))))
    result = opatlas("explain -s manifest:new.yaml", folder)
    assert result.status == 2 and "32 MB" in result.err


@pytest.mark.parametrize(
    ("text", "operator", "found_by"),
    [
        (traceback("return F.conv1d(x, w)", CONV), "conv1d", "measured"),
        (f"----> 5 y = F.conv1d(x, w)\n      6 z = F.conv2d(y, w)\n{CONV}", "conv1d", "measured"),
        (traceback("return self.conv1d(x)", CONV), "conv2d", "measured"),
        ("\"odd_name\" not implemented for 'Half'", "sort", "measured"),
        ("\"baddbmm_with_gemm\" not implemented for 'Half'", "baddbmm", "kernel name"),
        ("\"magnitude_cpu\" not implemented for 'Half'", "abs", "symbol"),
        ("\"LayerNormKernelImpl\" not implemented for 'Half'", "layer_norm", "kernel name"),
        ("quantile() input tensor must be either\nfloat or double dtype", "quantile", "measured"),
        (
            traceback("y = torch.layer_norm(x, s)", "expected scalar type Half but found Float"),
            "layer_norm",
            "traceback",
        ),
    ],
)
def test_how_the_operator_is_found(explain, text, operator, found_by):
    found = explain(text)
    assert (found["operator"], found["found_by"]) == (operator, found_by)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "CUDA out of memory in conv2d, with Half on the CPU",
        "NotImplementedError: sort not implemented for Integer",
        "TypeError: abs not implemented for bool",
        pytest.param("Type '" + "a(" * 50_000 + "operator" * 20_000, id="endless words"),
        "\"my_add_cpu\" not implemented for 'Half'",
        "expected scalar type Half but found Float",
        traceback("y = w @ torch.layer_norm(x, s)", "expected scalar type Half but found Float"),
    ],
)
def test_it_does_not_guess(explain, text):
    found = explain(text)
    assert found["reason"].startswith("not recognised") and not found["operator"]


def test_a_refused_type_comes_with_those_that_run(explain):
    found = explain(CONV.replace("Half", "Char"))
    assert found["status"] == "no-kernel"
    assert [each["types"] for each in found["runs_in"]] == [{"self": ["float32", "float16"]}]


def test_another_operator_serves_quantized_tensors(explain):
    found = explain("Could not run 'aten::add.out' with arguments from the 'QuantizedCPU' backend")
    assert (found["overload"], found["status"]) == ("out", "no-kernel")
    assert found["alternatives"] == ["operator quantized:add"]
    reverse = explain("Could not run 'quantized::add' with arguments from the 'CPU' backend")
    assert reverse["status"] == "no-kernel"


@pytest.mark.parametrize(("name", "backend"), [("abs", "Meta"), ("abs", "MPS"), ("new", "CPU")])
def test_what_the_sources_lack_is_unknown(explain, name, backend):
    found = explain(f"Could not run 'aten::{name}' with arguments from the '{backend}' backend")
    assert (found["recognised"], found["operator"], found["status"]) == (True, name, "unknown")


@pytest.mark.parametrize(
    "options",
    ["-s manifest:old.yaml -s manifest:new.yaml", "-s manifest:new.yaml -s manifest:old.yaml", ""],
)
def test_each_release_answers(explain, folder, options):
    plugin = {"sources": ["manifest:new.yaml"], "baseline": "manifest:old.yaml"}
    write(folder, {"mkdocs.yml": yaml.safe_dump({"plugins": [{"opatlas": plugin}]})})
    found = explain(CONV, options)
    said = [(each["version"], each["status"]) for each in found["releases"]]
    assert said == [("2.1", "no-kernel"), ("2.10", "native")]
    assert found["status"] == "native" and "A newer release has it" in found["notes"][-1]


@pytest.mark.parametrize(("as_folders", "end"), [(True, "conv2d/"), (False, "conv2d.html")])
def test_a_site_gives_the_address_and_hides_what_it_excludes(explain, folder, as_folders, end):
    plugin = {"sources": ["manifest:new.yaml"], "path": "ops", "exclude": ["conv1d"]}
    site = {"site_url": "https://example.org/a", "use_directory_urls": as_folders}
    write(folder, {"mkdocs.yml": yaml.safe_dump({**site, "plugins": [{"opatlas": plugin}]})})
    found = explain(CONV, "")
    assert found["url"] == f"https://example.org/a/ops/aten/{end}"
    assert "aten:conv1d" not in found["also"]


def test_the_error_of_another_framework_is_not_answered(folder):
    text = "Could not find an implementation for abs(13) node"
    result = opatlas(f"explain -s manifest:new.yaml '{text}'", folder)
    assert result.status == 2 and "error of onnxruntime" in result.err


def test_no_release_names_a_hidden_operator(explain, folder):
    old = yaml.safe_load((folder / "old.yaml").read_text())
    old["operators"][2]["observations"][1]["message"] += ", as for sort"
    write(folder, {"old.yaml": yaml.safe_dump(old)})
    options = "{sources: ['manifest:new.yaml'], baseline: 'manifest:old.yaml', exclude: [sort]}"
    write(folder, {"mkdocs.yml": f"site_name: x\nplugins: [opatlas: {options}]\n"})
    found = explain(CONV, "")
    assert [release["status"] for release in found["releases"]] == ["no-kernel", "native"]
    assert "sort" not in json.dumps(found)


@pytest.mark.parametrize(
    "prefix",
    [
        "2024-01-02T10:11:12.1234567Z ",
        "(Worker_TP0 pid=12) ERROR 01-02 10:11:12 [core.py:708] ",
        "web-1  | [2024-01-02 10:11:12,345] ",
        "[rank1]: E0102 10:11:12.345000 77 torch/run.py:9] ",
    ],
)
def test_a_logs_prefix_on_every_line_does_no_harm(explain, prefix):
    lines = traceback("y = F.conv1d(x, w)", CONV.replace(" for", "\nfor")).splitlines()
    found = explain("\n".join(prefix + line for line in lines))
    assert (found["operator"], found["types"]) == ("conv1d", {"self": "float16"})


def test_a_missing_derivative_is_not_answered_by_the_forward_call(explain):
    found = explain("RuntimeError: derivative for aten::sort is not implemented")
    assert (found["operator"], found["status"]) == ("sort", "unknown")
    assert "derivative" in found["reason"]


def test_another_device_must_take_the_same_kind_of_tensor(explain):
    wording = "Could not run 'aten::abs' with arguments from the '{}' backend"
    assert explain(wording.format("CUDA"))["alternatives"] == ["device CPU"]
    assert explain(wording.format("QuantizedCUDA"))["alternatives"] == []


def test_no_device_is_assumed_for_what_is_not_about_one(folder):
    text = shlex.quote("Batching rule not implemented for aten::abs.")
    lines = opatlas(f"explain -s manifest:new.yaml {text}", folder).out.splitlines()
    assert lines[0].startswith("aten:abs: it has no batching rule")


def test_a_kernel_that_this_build_lacks_is_found_by_its_name(tmp_path):
    operators = [{"name": "fused", "domain": "paddle"}]
    inspected = [{"framework": "paddle", "version": "3", "devices": ["CPU"]}]
    write(tmp_path, {"p.yaml": yaml.safe_dump({"operators": operators, "inspected": inspected})})
    text = shlex.quote("(NotFound) The kernel `fused` is not registered.")
    assert opatlas(f"explain -s manifest:p.yaml {text}", tmp_path).out.startswith("paddle:fused on")


def test_a_function_that_is_called_by_its_bare_name_is_found(explain):
    assert explain(traceback("y = conv1d(x, w)", CONV))["operator"] == "conv1d"


def test_a_call_that_mixes_types_is_no_yes(explain):
    error = "RuntimeError: expected dtype float for `end` but got dtype c10::BFloat16"
    found = explain(traceback("y = torch.layer_norm(x, w)", error))
    assert (found["operator"], found["status"]) == ("layer_norm", "invalid")


def test_errors_of_onnx_runtime_that_say_little(explain, folder):
    kernel = {"device": "CUDA", "versions": "2-18", "types": {"T": "float32"}}
    pad = {"name": "Pad", "domain": "ai.onnx", "implementations": [kernel]}
    pad["schemas"] = [{"version": version} for version in (2, 19)]
    inspected = [{"framework": "onnxruntime", "devices": ["CUDA"], "domains": ["ai.onnx"]}]
    operators = [pad, {"name": "Unique2", "domain": "tensorflow"}]
    write(folder, {"new.yaml": yaml.safe_dump({"operators": operators, "inspected": inspected})})
    found = explain("CUDA kernel not found in registries for Op type: Pad")
    assert found["runs_in"][0]["types"] == {"T": ["float32"]} and "opset 18" in found["notes"][0]
    found = explain("No Op registered for Unique2 with domain_version of 18")
    assert "operator of tensorflow" in found["notes"][0]
