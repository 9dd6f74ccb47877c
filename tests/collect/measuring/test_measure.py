"""`opatlas measure`, on a framework that crashes, hangs and spoils its device on purpose."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opatlas.collect import Request
from opatlas.collect.measuring.attempts import public_words
from opatlas.collect.measuring.verify_cpu_kernels import with_claims_tried
from opatlas.collect.spec import SourceSpec
from opatlas.model import Case, Catalog, Condition, Operator
from tests.helpers import project, run, write

MKDOCS = "site_name: x\nplugins:\n  - opatlas:\n      sources: [{kind: 'toy_source.py:Toy'}]\n"
QUICK = ["--only", "toy:[!H]*"]  # all but Hang


def toy_site(folder):
    shutil.copytree(Path(__file__).with_name("toy"), folder, dirs_exist_ok=True)
    (folder / "mkdocs.yml").write_text(MKDOCS)
    return folder


def measure(folder, *arguments, device="toy", output="toy.opatlas"):
    return run("opatlas", "measure", "--device", device, "-o", output, *arguments, cwd=folder)


def read(folder):
    return project(str(folder / "toy.opatlas")).collect()


def outcomes(folder, name):
    operator = next(op for op in read(folder).operators if op.name == name)
    return [(seen.types.get("T"), seen.outcome) for seen in operator.observations]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = toy_site(tmp_path_factory.mktemp("toy"))
    done = measure(folder, *QUICK)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


@pytest.mark.parametrize(
    ("name", "half"),
    [("NoHalf", "refused"), ("Crash", "crashed"), ("Spoil", "crashed"), ("Damage", "ran")],
)
def test_a_failure_costs_only_the_call_that_caused_it(measured, name, half):
    assert outcomes(measured[0], name) == [("float32", "ran"), ("float16", half), ("int8", "ran")]


def test_a_hang_costs_only_its_call(tmp_path):
    assert measure(toy_site(tmp_path), "--only", "hang").returncode == 0
    expected = [("float32", "ran"), ("float16", "crashed"), ("int8", "ran")]
    assert outcomes(tmp_path, "Hang") == expected
    assert outcomes(tmp_path, "Fine") == []


@pytest.mark.parametrize("spelling", ["toy.Fine", "toy::Fine", "Fine(1)"])
def test_only_takes_a_name_as_programs_spell_it(tmp_path, spelling):
    assert "measured 1 of 1 operators" in measure(toy_site(tmp_path), "--only", spelling).stdout


def test_a_failure_is_a_refusal_only_if_the_same_call_ran_elsewhere(measured):
    assert outcomes(measured[0], "BadSample") == [(None, "failed")]
    assert outcomes(measured[0], "Control") == [("int8", "refused")]


def test_calls_that_differ_in_one_type_say_how(measured):
    mixed = next(op for op in read(measured[0]).operators if op.name == "Mixed")
    assert [(s.types["T"], s.outcome, s.detail, s.message) for s in mixed.observations] == [
        ("float32", "ran", "", ""),
        ("float16", "ran", "2-D input", ""),
        ("float16", "refused", "5-D input", "half.cc:7: no half at 0x…"),
        ("int8", "ran", "", ""),
    ]


def test_a_script_states_conditions_and_the_stage_that_failed(measured):
    staged = next(op for op in read(measured[0]).operators if op.name == "Staged")
    (failed,) = (seen for seen in staged.observations if seen.outcome == "refused")
    assert (failed.types, failed.sample, failed.stage) == ({"T": "int8"}, "b", "load")
    assert failed.cases == (Case((Condition("equals", ("mode",), "b"),)),)


def test_the_device_and_its_hardware_are_recorded(measured):
    (seen,) = (seen for seen in read(measured[0]).inspected if seen.evidence == "measured")
    assert (seen.framework, seen.version, seen.devices) == ("toy", "1.0", ())
    assert (seen.measured, seen.hardware) == (("TOY",), "Toy 1")


def test_it_ends_by_saying_what_was_covered(measured):
    assert "measured 11 of 13 operators on TOY (Toy 1)" in measured[1]
    assert "No sample that runs (1): toy:BadSample." in measured[1]
    assert "because it touches files (1): toy:Write." in measured[1]
    assert "KeyError: 'shape'" in measured[1]


def test_an_interrupted_run_resumes_and_gives_the_same_file(measured, tmp_path):
    (toy_site(tmp_path) / "wait").touch()
    log = tmp_path / "calls.log"
    log.touch()
    command = [Path(sys.executable).with_name("opatlas"), "measure", "--device", "toy", *QUICK]
    with subprocess.Popen([*command, "-o", "toy.opatlas"], cwd=tmp_path) as process:
        while "Wait" not in log.read_text() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not (tmp_path / "toy.opatlas").exists()
    log.unlink()
    os.remove(tmp_path / "wait")
    assert measure(tmp_path, *QUICK).returncode == 0
    assert "Wait" in log.read_text()
    assert len({line.split()[0] for line in log.read_text().splitlines()}) < 5
    assert (tmp_path / "toy.opatlas").read_bytes() == (measured[0] / "toy.opatlas").read_bytes()


@pytest.mark.parametrize(
    ("device", "arguments", "words"),
    [
        ("NPU", (), "This machine has no such device. Choose CPU or TOY."),
        ("CPU", ("--only", "Fien"), "matches no operator. Did you mean Fine?"),
        ("CPU", ("-s", "manifest:ops.yml"), "cannot be called. With --backend"),
    ],
)
def test_a_mistake_is_an_error_and_writes_nothing(tmp_path, device, arguments, words):
    done = measure(toy_site(tmp_path), *arguments, device=device)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "toy.opatlas").exists()


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ('failed at "/home/ann/src/ops.cc":12', 'failed at "ops.cc":12'),
        (r"C:\Users\ann\ops.cc(12): failed", "ops.cc(12): failed"),
        ("no /users/Ann Lee/ops.cc in /users/Ann Lee", "no ops.cc in /home"),
        (r"C:\Users\Bo Li\ops.cc(12): failed", "ops.cc(12): failed"),
        ("no file:///home/bo/ops.cc in /Users/bo", "no file:ops.cc in /home"),
        ("see https://x.org/home/a/b", None),
        ("takes float/half/double, see https://x.org/a/b", None),
    ],
)
def test_messages_lose_the_folders_of_a_machine(message, kept, monkeypatch):
    monkeypatch.setenv("HOME", "/users/Ann Lee")
    assert public_words(message) == (kept or message)


def test_a_site_may_list_its_measurements_among_its_sources(tmp_path):
    table = "operator,device,result,types\ntoy:Fine,NPU,pass,int8\n"
    sources = MKDOCS.replace("}]", "}, toy.opatlas, 'results:npu.csv']")
    write(toy_site(tmp_path), {"mkdocs.yml": sources, "npu.csv": table})
    assert measure(tmp_path, "--only", "NoHalf").returncode == 0
    calls = tmp_path / "toy_calls.py"
    calls.write_text(calls.read_text().replace('"NoHalf"', '"Repaired"'))
    assert measure(tmp_path, "--only", "NoHalf").returncode == 0
    assert outcomes(tmp_path, "NoHalf") == [("float32", "ran"), ("float16", "ran"), ("int8", "ran")]
    assert outcomes(tmp_path, "Fine") == []


def test_measuring_gives_the_facts_that_collecting_gives(tmp_path):
    source = toy_site(tmp_path) / "toy_source.py"
    complete = (
        "    def complete(self, request, catalog):\n"
        "        added = Operator('Added', 'toy')\n"
        "        return Catalog((*catalog.operators, added), catalog.inspected)\n\n"
    )
    source.write_text(source.read_text().replace("    def measure", f"{complete}    def measure"))
    assert measure(tmp_path, "--only", "Fine").returncode == 0
    assert "Added" in [operator.name for operator in read(tmp_path).operators]


def test_a_claim_that_runs_out_of_time_is_not_remembered_as_a_crash(tmp_path, monkeypatch):
    monkeypatch.setenv("OPATLAS_CLAIMS_CACHE", str(tmp_path / "claims"))
    request = Request(SourceSpec("onnx"), toy_site(tmp_path))

    def call(measurement):
        return measurement.run(tmp_path / "toy_calls.py", ["Hang"], package="toy", seconds=1)

    catalog = with_claims_tried(request, Catalog((Operator("Hang", "toy"),)), "1.0", [], call)
    found = [(seen.types["T"], seen.outcome) for seen in catalog.operators[0].observations]
    assert found == [("float32", "ran"), ("int8", "ran")]
