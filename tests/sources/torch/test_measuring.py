"""`opatlas measure` on the real PyTorch."""

import json
from collections import Counter
from pathlib import Path

import pytest

import opatlas
from opatlas.catalog.support.question import ask
from opatlas.model.cases import describe
from opatlas.snapshot.codec import read_snapshot
from tests.helpers import run, write
from tests.sources.torch import toy_backend
from tests.sources.torch.compiling import compile_library

pytestmark = pytest.mark.frameworks


def measure(folder, *options, name="out.opatlas", **keywords):
    """The operators by name, and the finished command."""
    done = run("opatlas", "measure", *options, "-o", name, cwd=folder, **keywords)
    assert done.returncode == 0, done.stderr
    operators = read_snapshot(folder / name).operators
    return {operator.qualified_name: operator for operator in operators}, done


def only(*names):
    return [word for name in names for word in ("--only", name)]


def calls(operator, dtype, overload=""):
    """By outcome, those whose first typed argument has this type."""
    return {
        seen.outcome: seen
        for seen in operator.observations
        if seen.overload == overload and next(iter(seen.types.values())) == dtype
    }


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    found, _ = measure(folder, "-s", "torch", "--device", "CPU")
    return found, folder / "out.opatlas"


@pytest.fixture(scope="module")
def status(whole):
    reference = opatlas.load(f"snapshot:{whole[1]}")

    def status(name, dtype):
        match = reference.choose(name)
        operator = reference.by_key[match.key].operator
        return ask(reference.support, operator, "CPU", None, [dtype], match.overload)[0].status

    return status


def test_answers_agree_with_calling_the_public_functions(status):
    done = run("python", Path(__file__).with_name("public_calls.py"), check=True)
    counts = Counter()
    for function, outcomes in json.loads(done.stdout).items():
        assert any(outcomes.values()), f"the call of {function} is at fault"
        for dtype, has_run in outcomes.items():
            said = status(function, dtype)
            is_right = (said in ("native", "function")) == has_run
            counts["unknown" if said == "unknown" else "right" if is_right else "wrong"] += 1
    print(dict(counts))
    assert counts.total() > 7000
    assert counts["right"] >= 0.97 * counts.total()
    assert counts["wrong"] < 0.005 * counts.total()


def test_operators_with_a_python_name_have_an_answer_by_type(whole, status):
    public = [name for name, operator in whole[0].items() if operator.aliases]
    answered = [name for name in public if status(name, "float16") != "unknown"]
    print(len(answered), "of", len(public))
    assert len(public) > 900
    assert len(answered) >= 0.95 * len(public)


def test_the_command_line_gives_a_composite_as_a_function(whole):
    question = "torch.nn.functional.conv2d", "--device", "CPU", "--type", "float16", "--json"
    answer = json.loads(run("opatlas", "support", "-s", whole[1], *question, check=True).stdout)
    assert (answer["status"], answer["evidence"]) == ("function", "measured")
    assert "aten:convolution" in calls(whole[0]["aten:conv2d"], "float16")["ran"].calls


def test_a_measured_source_is_not_told_to_measure(whole):
    done = run(
        "opatlas", "support", "-s", "torch", "-s", whole[1], "aten:relu", cwd=whole[1].parent
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_refusal_keeps_the_kernels_name(whole):
    (refusal,) = calls(whole[0]["aten:avg_pool3d"], "float16").values()
    assert refusal.message == "\"avg_pool3d_out_frame\" not implemented for 'Half'"


def test_outcomes_that_differ_by_mode_say_how(whole):
    seen = calls(whole[0]["aten:div"], "complex64", "Tensor_mode")
    assert describe(seen["ran"]) == "rounding_mode=None"
    assert set(describe(seen["refused"]).split("; ")) == {
        "rounding_mode=floor",
        "rounding_mode=trunc",
    }


@pytest.mark.parametrize(
    ("name", "overload", "dtype", "outcome"),
    [
        ("sin", "out", "int32", "ran"),  # into a float32 tensor
        ("sin_", "", "int32", "refused"),
        ("max", "dim_max", "float16", "ran"),  # one of its `out` tensors holds indices
        ("add", "Tensor", "int8", "ran"),  # the samples' `alpha` is a fraction
        ("add", "Scalar", "uint16", "refused"),  # a fraction would promote it
        ("floor_divide", "", "int8", "ran"),  # no fraction has become a zero divisor
        ("dropout", "", "int32", "refused"),  # p=0, p=1 and train=False skip the kernel
        ("hann_window", "", "complex64", "refused"),  # so does a length of one
        ("gelu_backward", "", "bfloat16", "ran"),
        ("gelu_backward", "", "int64", "refused"),
        # Its `logsumexp` stays float32.
        ("_scaled_dot_product_flash_attention_for_cpu_backward", "", "bfloat16", "ran"),
    ],
)
def test_a_sample_is_not_mistaken_for_its_type(whole, name, overload, dtype, outcome):
    assert list(calls(whole[0][f"aten:{name}"], dtype, overload)) == [outcome]


def test_the_mixtures_that_models_use_are_tried(whole):
    def ran(name):
        seen = whole[0][f"aten:{name}"].observations
        return {tuple(call.types.values())[:2] for call in seen if call.outcome == "ran"}

    assert {("bfloat16", "bfloat16"), ("bfloat16", "float32")} <= ran("layer_norm")
    assert {("float32", "int64"), ("float32", "float32")} <= ran("cross_entropy_loss")
    assert describe(calls(whole[0]["aten:rrelu"], "float16")["refused"]) == "training=True"


def test_operators_that_leave_the_process_are_not_called(whole):
    for name in ("aten:from_file", "aten:_print", "debugprims:load_tensor", "c10d:allreduce_"):
        assert whole[0][name].observations == ()


def test_it_needs_no_numpy_and_repeats_itself(tmp_path, whole, monkeypatch):
    write(tmp_path, {"site/sitecustomize.py": "import sys; sys.modules['numpy'] = None"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    options = "-s", "torch", "--device", "CPU", *only("aten:conv2d", "linalg_cholesky")
    found, done = measure(tmp_path, *options)
    assert "could not be loaded" not in done.stderr
    for name in ("aten:conv2d", "aten:linalg_cholesky"):
        assert [(s.overload, s.types, s.outcome) for s in found[name].observations] == [
            (s.overload, s.types, s.outcome) for s in whole[0][name].observations
        ]
    measure(tmp_path, *options, name="again.opatlas")
    assert (tmp_path / "again.opatlas").read_bytes() == (tmp_path / "out.opatlas").read_bytes()


@pytest.mark.parametrize("device", ["CUDA:99", "meta", "nonsense"])
def test_a_device_that_the_machine_lacks_is_an_error(tmp_path, device):
    options = "-s", "torch", "--device", device, *only("prims:abs"), "-o", "out.opatlas"
    done = run("opatlas", "measure", *options, cwd=tmp_path)
    assert done.returncode
    assert "has no such device" in done.stderr and "Choose one of CPU" in done.stderr
    assert not (tmp_path / "out.opatlas").exists()


def test_on_another_device(tmp_path):
    write(tmp_path, {"toy.cpp": toy_backend.CPP, "toy.py": toy_backend.PYTHON})
    compile_library(tmp_path / "toy.cpp", tmp_path / "libtoy.so")
    names = "relu", "tanh", "sin", "cos", "softmax", "mul", "gcd"
    options = "-s", "torch", "-s", "torch:toy.py", "--device", "toy"
    found, done = measure(tmp_path, *options, *only(*(f"aten:{name}" for name in names)))
    assert "on TOY (Toy 1)" in done.stdout
    assert {seen.device for operator in found.values() for seen in operator.observations} == {"TOY"}

    def outcomes(name, *dtypes, overload=""):
        return [" ".join(calls(found[f"aten:{name}"], dtype, overload)) for dtype in dtypes]

    assert outcomes("relu", "float32", "float16", "float64") == ["ran", "refused", "refused"]
    assert outcomes("tanh", "float32", "float8e5m2") == ["fallback", "refused"]
    assert outcomes("sin", "float32", "int32") == ["fallback", "fallback"]
    assert outcomes("softmax", "float32", overload="int") == ["fallback"]
    assert outcomes("mul", "float32", overload="Scalar") == ["fallback"]
    # A call that spoils the device costs no other.
    assert outcomes("cos", "float32", "float16", "bfloat16") == ["ran", "crashed", "ran"]
    # It runs in no type there: the CPU shows that the sample is not at fault.
    assert outcomes("gcd", "int32") == ["refused"]


LIBRARY = """\
import torch

@torch.library.custom_op("acme::pool", mutates_args=())
def pool(x: torch.Tensor, boxes: torch.Tensor, how: str) -> torch.Tensor:
    assert boxes.shape[1] == 7 and boxes.dtype == torch.int32
    return {"mean": x.mean, "sum": x.sum}[how](0)

@torch.library.custom_op("acme::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x + x

@torch.library.custom_op("acme::note", mutates_args=())
def note(x: torch.Tensor) -> torch.Tensor:
    try:
        open("written", "w").close()
    except Exception:
        pass
    return x.clone()

@torch.library.custom_op("acme::keep", mutates_args=())
def keep(x: torch.Tensor) -> torch.Tensor:
    torch.save(x, "kept")
    return x.clone()

library = torch.library.Library("acme", "FRAGMENT")
library.define("edge(Tensor x, str side) -> Tensor")
library.impl("edge", lambda x, side: x.relu(), "CompositeImplicitAutograd")
"""
CALLS = """\
import torch, acme

def test_all():
    for how in ("mean", "sum"):
        acme.pool(torch.rand(3, 2), torch.ones(2, 7, dtype=torch.int32), how)
    torch.ops.acme.edge(torch.rand(3, 2), "left")

if __name__ == "__main__":
    test_all()
"""


@pytest.mark.parametrize("script", ["demo.py", "test_acme.py"])
def test_a_librarys_operators_are_replayed_from_a_script(tmp_path, script):
    write(tmp_path, {"acme.py": LIBRARY, script: CALLS})
    found, done = measure(tmp_path, "-s", "torch:acme", "--device", "CPU", "--samples", script)
    assert calls(found["acme:pool"], "float16")["ran"].types == {"x": "float16", "boxes": "int32"}
    whole_numbers = calls(found["acme:pool"], "int64")
    assert {k: describe(seen) for k, seen in whole_numbers.items()} == {
        "ran": "how=sum",
        "refused": "how=mean",
    }
    assert calls(found["acme:edge"], "float32")["ran"].calls == ("aten:relu",)
    assert list(calls(found["acme:double"], "uint16")) == ["refused"]  # from its schema
    assert "other processes (2): acme:keep, acme:note." in done.stdout
    assert not (tmp_path / "written").exists() and not (tmp_path / "kept").exists()


def test_a_script_that_fails_is_an_error_with_its_line(tmp_path):
    write(tmp_path, {"acme.py": LIBRARY, "demo.py": "import acme\nacme.missing()\n"})
    options = "-s", "torch:acme", "--device", "CPU", "--samples", "demo.py", "-o", "out.opatlas"
    done = run("opatlas", "measure", *options, cwd=tmp_path)
    assert done.returncode
    assert "demo.py could not be recorded: line 2 raised AttributeError" in done.stderr
