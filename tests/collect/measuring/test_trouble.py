"""`opatlas measure` on a device, a disk or a machine that is in trouble."""

import json
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from opatlas.collect import Measurement, Request
from opatlas.collect.spec import SourceSpec
from tests.helpers import project, run, write

SOURCE = """
from pathlib import Path
from opatlas.collect import MeasurableSource
from opatlas.model import Catalog, Implementation, Inspection, Operator

class Acme(MeasurableSource):
    def collect(self, request):
        kernels = {"Add": (Implementation("NPU", types_known=True),)}
        names = ("Add", "Mul", "Sub")
        operators = [Operator(n, "acme", implementations=kernels.get(n, ())) for n in names]
        return Catalog(tuple(operators), (Inspection("acme", "1.0"),))

    def measure(self, request, catalog, measurement):
        names = [operator.name for operator in measurement.wanted(catalog)]
        return measurement.run(Path("calls.py").absolute(), names, package="acme", seconds=1)
"""
CALLS = """
import fcntl, os, pathlib, subprocess, sys, time

def is_first(name):
    try:
        os.mkdir(name)
    except FileExistsError:
        return False
    return True

def start(device):
    return {"device": "NPU", "hardware": "Acme 1"}

def call(name, kind):
    pass

def measure(name, attempt):
    for kind in ("float32", "int8"):
        attempt(lambda: call(name, kind), operator=f"acme:{name}", types={"T": kind})
"""
ALL_RAN = {(name, kind): "ran" for name in ("Add", "Mul", "Sub") for kind in ("float32", "int8")}
CONFIG = "site_name: x\nplugins:\n  - opatlas:\n      sources: [{kind: 'source.py:Acme'}]\n"


def prepare(folder, habits):
    calls = CALLS + textwrap.dedent(habits)
    write(folder, {"source.py": SOURCE, "calls.py": calls, "mkdocs.yml": CONFIG})
    return "measure", "--device", "NPU"


def measure(folder, habits="", *more, output="npu.opatlas"):
    return run("opatlas", *prepare(folder, habits), "-o", output, *more, cwd=folder)


def outcomes(folder):
    operators = project(str(folder / "npu.opatlas")).collect().operators
    return {(op.name, c.types.get("T")): c.outcome for op in operators for c in op.observations}


def test_options_reach_the_device_and_are_recorded_without_folders(tmp_path):
    habits = """
        def start(device, options):
            assert options == {"mode": "a=b", "path": "/home/ann/sdk/libnpu.so"}
            return {"device": "NPU"}
    """
    options = "--option", "path=/home/ann/sdk/libnpu.so", "--option", "mode=a=b"
    assert measure(tmp_path, habits, *options).stderr == ""
    builds = project(str(tmp_path / "npu.opatlas")).collect().inspected
    assert [b.options for b in builds if b.measured] == [{"mode": "a=b", "path": "libnpu.so"}]


@pytest.mark.parametrize(
    ("habits", "arguments", "words"),
    [
        ("", ("--option", "fast"), "`fast` is not KEY=VALUE"),
        ("", ("--option", "fast=1"), "take no --option"),
        ("def call(*_): raise OSError(28, 'No space left on device')", (), "Make room in"),
        (
            "def start(device): return {'is_proven': False}\n"
            "def call(*_): return {'outcome': 'fallback'}",
            (),
            "no call ran there",
        ),
    ],
)
def test_a_run_that_cannot_be_trusted_writes_nothing(tmp_path, habits, arguments, words):
    done = measure(tmp_path, habits, *arguments)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "npu.opatlas").exists()


def test_jobs_sets_the_number_of_workers(tmp_path):
    habits = "def start(device): os.mkdir(f'worker-{os.getpid()}'); return {}"
    assert measure(tmp_path, habits, "--jobs", "3").returncode == 0
    assert len(list(tmp_path.glob("worker-*"))) == 3


TAKE_THE_DEVICE = """
lock = None
def take():
    global lock
    lock = lock or open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
"""
PASSING = {
    "one process may start": TAKE_THE_DEVICE + "def start(device): take(); return {}",
    "one process may call": TAKE_THE_DEVICE + "def call(*_): take()",
    "no memory": "def call(*a):\n if is_first(str(a)): raise RuntimeError('CUDA out of memory')",
    "killed": "def call(_, kind):\n if is_first(kind): os.kill(os.getpid(), 9)",
    "slow": "def call(*a):\n if a == ('Add', 'int8'): time.sleep(1.2)",
}


@pytest.mark.parametrize("trouble", PASSING)
def test_a_call_that_may_pass_is_made_again_alone(tmp_path, trouble):
    done = measure(tmp_path, PASSING[trouble], "--jobs", "3")
    assert done.returncode == 0, done.stderr
    assert outcomes(tmp_path) == ALL_RAN


def test_a_call_that_always_lacks_memory_is_left_out_with_a_note(tmp_path):
    done = measure(tmp_path, "def call(_, kind):\n if kind == 'int8': raise MemoryError")
    assert "Left out 3 calls that lacked memory" in done.stderr
    assert outcomes(tmp_path) == {key: "ran" for key in ALL_RAN if key[1] == "float32"}


def test_an_operator_that_now_always_fails_loses_its_yes_and_stops_the_gate(tmp_path):
    def answer(name):
        question = "support", "-s", "npu.opatlas", name, "--type", "float32", "--json"
        found = json.loads(run("opatlas", *question, cwd=tmp_path).stdout)
        return found["status"], found["caveat"], "no such function" in found["reason"]

    for output in ("old.opatlas", "npu.opatlas"):
        measure(tmp_path, output=output)
    measure(tmp_path, "def call(name, _):\n if name != 'Sub': raise NameError('no such function')")
    assert answer("Add") == ("native", "no sample ran", True)
    assert answer("Mul") == ("unknown", "no sample ran", True)
    assert answer("Sub") == ("native", "", False)
    gate = "--fail-on", "breaking"
    done = run("opatlas", "diff", "old.opatlas", "npu.opatlas", *gate, cwd=tmp_path)
    assert (done.returncode, done.stdout.count("now fails with every sample")) == (1, 2)
    assert run("opatlas", "diff", "npu.opatlas", "old.opatlas", *gate, cwd=tmp_path).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(tmp_path, ending):
    habits = """
        import signal
        def call(*_):
            signal.alarm(0)
            child = subprocess.Popen(["sleep", "60"])
            pathlib.Path("new").write_text(f"{os.getpid()} {os.getppid()} {child.pid}")
            os.rename("new", "pids")
            child.wait()
    """
    command = [Path(sys.executable).with_name("opatlas"), *prepare(tmp_path, habits)]
    with subprocess.Popen([*command, "--jobs", "1", "-o", "x.opatlas"], cwd=tmp_path) as process:
        while not (tmp_path / "pids").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(ending)

    def alive():
        listed = ["ps", "-o", "stat=", "-p", ",".join((tmp_path / "pids").read_text().split())]
        states = subprocess.run(listed, capture_output=True, text=True).stdout.split()
        return [state for state in states if not state.startswith("Z")]

    deadline = time.monotonic() + 20
    while alive() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert alive() == []


def test_two_runs_never_share_a_work_folder(tmp_path):
    def measurement():
        return Measurement(Request(SourceSpec("onnx"), tmp_path, cache_folder=tmp_path), "CPU")

    first, second = measurement(), measurement()
    (first.folder / "samples").touch()
    assert second.folder != first.folder
    second.finish()
    assert (first.folder / "samples").exists()
    first.finish()
    third = measurement()
    assert third.folder == first.folder
    third.finish()


def test_children_start_with_telemetry_off(tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    check = """
        import importlib.util, os
        assert os.environ["ORT_DISABLE_TELEMETRY"] == os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"
        assert not importlib.util.find_spec("openvino_telemetry")
        def probe(): return "silent"
    """
    write(tmp_path, {"openvino_telemetry.py": "", "probe.py": textwrap.dedent(check)})
    assert measure(tmp_path, check).stderr == ""
    request = Request(SourceSpec("onnx"), tmp_path)
    assert request.probe(tmp_path / "probe.py", package="acme") == "silent"
