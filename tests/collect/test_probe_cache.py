"""An installed framework is read once. The user's own code is read each time, and is watched."""

import sys
from contextlib import suppress

import pytest

from opatlas.collect import Request
from opatlas.collect.spec import SourceSpec
from opatlas.plumbing.errors import OpatlasError
from tests.helpers import write

PROBE = """
import os, sys
def probe(*folders):
    sys.path[:0] = folders
    import framework
    return [framework.VALUE, os.getpid()]
"""


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Runs the probe, and gives its value, its process and the watched files."""
    packages = tmp_path / "site-packages"
    write(packages, {"probe.py": PROBE, "framework.py": "VALUE = 1"})
    write(tmp_path, {"project/mkdocs.yml": "", "checkout/README": ""})
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'checkout'}:{packages}")

    def run(*arguments, **entry):
        spec = SourceSpec("onnx", **entry)
        request = Request(spec, tmp_path / "project", cache_folder=tmp_path / "cache")
        answer = [None, None]
        with suppress(OpatlasError):
            answer = request.probe(packages / "probe.py", *arguments, package="it")
        return *answer, request.watched

    return run


def test_an_installed_framework_is_read_once(ask, tmp_path, monkeypatch):
    first = ask()
    monkeypatch.setenv("UNRELATED", "1")
    write(tmp_path, {"project/site/index.html": "built", "checkout/notes.txt": ""})
    assert first[0] == 1
    assert ask() == first


@pytest.mark.parametrize(
    "file",
    ["site-packages/framework.py", "checkout/framework.py", "checkout/framework/__init__.py"],
)
def test_an_edited_or_shadowed_framework_is_read_again(ask, tmp_path, file):
    ask()
    write(tmp_path, {file: "VALUE = 2"})
    assert ask()[0] == 2


def test_a_new_package_or_variable_ends_the_cached_answer(ask, tmp_path, monkeypatch):
    processes = {ask()[1]}
    write(tmp_path, {"site-packages/plugin-1.dist-info/METADATA": ""})
    processes.add(ask()[1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    assert len({*processes, ask()[1]}) == 3


def test_own_code_is_never_cached(ask, tmp_path):
    assert ask(target="mine") != ask(target="mine")
    launcher = write(tmp_path, {"shim": f'#!/bin/sh\nexec {sys.executable} "$@"'}) / "shim"
    launcher.chmod(0o755)
    assert ask(python=str(launcher)) != ask(python=str(launcher))
    write(tmp_path, {"checkout/framework.py": "VALUE = 2"})
    assert ask() != ask()


@pytest.mark.parametrize("fault", ["", "def f(:", "1 / 0", "import os; os.abort()", None])
def test_what_own_code_reads_is_watched_even_if_it_fails(ask, tmp_path, fault):
    code = "import os\nopen('log', 'w'), open('log'), open('data'), os.listdir('ops')\nimport extra"
    files = {"framework.py": f"{code}\nVALUE = 2", "data": "", "ops/a": ""}
    project = write(tmp_path / "project", files if fault is None else {**files, "extra.py": fault})
    watched = ask(str(project))[2]
    assert {project / name for name in ("framework.py", "extra.py", "data", "ops")} <= watched
    assert not watched & {project, project / "log", project / "mkdocs.yml"}


def test_the_file_of_an_own_source_is_watched_even_if_it_is_broken(tmp_path):
    write(tmp_path, {"mine.py": "class Mine(:"})
    request = Request(SourceSpec("mine:Mine"), tmp_path)
    with suppress(OpatlasError):
        assert not request.source
    assert request.watched == {tmp_path / "mine.py"}
