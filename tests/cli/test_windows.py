"""What Windows needs of the command line."""

import sys

import pytest

from opatlas.plumbing.errors import command_line
from tests.cli.running import OPERATORS, opatlas
from tests.faults.test_encodings import ASCII
from tests.helpers import run, write


@pytest.mark.parametrize("pattern", ["conv*", "\"'conv*'\""])
def test_a_pattern_of_operators_is_left_alone(tmp_path, monkeypatch, pattern):
    write(tmp_path, {"ops.yaml": OPERATORS, "convert.py": ""})
    opatlas("list -s manifest:ops.yaml", tmp_path)  # some imports depend on the platform
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr("opatlas.cli.projects.platformdirs.user_cache_path", lambda name: None)
    assert "ConvTranspose" in opatlas(f"list -s manifest:ops.yaml {pattern}", tmp_path).out


def test_redirected_output_is_utf8_in_any_locale(tmp_path):
    write(tmp_path, {"ops.yaml": OPERATORS})
    done = run("opatlas", "show", "-s", "manifest:ops.yaml", "acme:Abs", cwd=tmp_path, env=ASCII)
    assert "– é" in done.stdout


def test_suggested_commands_have_double_quotes(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = "-s", "cpp:a\\b", "my ops\\", 'a"b', "x&y"
    assert command_line(*words) == '-s cpp:a\\b "my ops\\\\" "a""b" "x&y"'
