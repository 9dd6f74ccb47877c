import subprocess
import sys
import time
from pathlib import Path

import pytest

from opatlas.collect import Request, probe
from opatlas.collect.spec import SourceSpec
from opatlas.plumbing.errors import OpatlasError
from tests.helpers import write

HANGING = """
import os, re
def probe():
    with open("pid.partial", "w") as file:
        file.write(str(os.getpid()))
    os.rename("pid.partial", "pid")
    re.match("(a*)*b", "a" * 99)  # holds the interpreter's lock, as hanging native code does
"""


def ask(folder, script=None, python=""):
    if script:
        write(folder, {"probe.py": script})
    request = Request(SourceSpec("onnx", python=python), folder, cache_folder=folder / ".cache")
    return request.probe(folder / "probe.py", package="the-framework")


def test_noise_does_not_reach_the_answer(tmp_path):
    script = "import os\ndef probe():\n    os.write(1, b'{\\xff'); print('x' * 99999); return ['é']"
    assert ask(tmp_path, script) == ["é"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("import absent_framework", "needs the module absent_framework.*Install the-framework"),
        ("import os; print('last words', flush=True); os.abort()", "crashed.*last words"),
        ("import os; os._exit(0)", "without an answer"),
        ("raise SystemExit('no device')", "SystemExit: no device"),
        ("import sys; sys.path.insert(0, ''); import broken", r"broken.py:2: ZeroDivisionError"),
    ],
)
def test_a_failure_is_one_clear_error(tmp_path, body, message):
    write(tmp_path, {"broken.py": "\n1 / 0"})
    with pytest.raises(OpatlasError, match=message):
        ask(tmp_path, f"def probe():\n    {body}")


@pytest.mark.parametrize(
    ("python", "message"), [("envs/none/python", "no such program"), ("false", "is Python 3.8")]
)
def test_a_wrong_interpreter(tmp_path, python, message):
    with pytest.raises(OpatlasError, match=message):
        ask(tmp_path, "def probe(): pass", python)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state


def wait_until(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_a_hanging_probe_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "TIME_LIMIT", 2)
    with pytest.raises(OpatlasError, match="no answer within 2 s"):
        ask(tmp_path, HANGING)
    assert not is_running((tmp_path / "pid").read_text())


def test_a_probe_does_not_outlive_a_killed_parent(tmp_path):
    write(tmp_path, {"probe.py": HANGING})
    code = f"from {__name__} import *; ask(Path({str(tmp_path)!r}))"
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as parent:
        started = wait_until((tmp_path / "pid").exists)
        parent.kill()
    assert started
    assert wait_until(lambda: not is_running((tmp_path / "pid").read_text()))
