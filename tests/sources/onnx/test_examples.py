"""ONNX's test cases, as the examples that pages show."""

import json
import math
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest

from opatlas_sources.onnx import example_probe
from tests.helpers import operators

RUN_EACH_TWICE = """
import contextlib, io, json, sys, warnings
warnings.simplefilter("ignore")
for name, code in json.load(sys.stdin) * 2:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {"__name__": "__main__"})
    shown = [line[1:] for line in code.splitlines() if line.startswith("#")]
    if not printed.getvalue() or (shown and " ".join(shown).split() != printed.getvalue().split()):
        print(name)
"""


@pytest.fixture(scope="module")
def examples(probe_cache):
    found = operators("onnx", cache=probe_cache).values()
    return {operator.name: operator.examples for operator in found if operator.examples}


def test_every_example_runs_twice_and_prints_what_it_shows(examples):
    programs = [(f"{name} {e.title}", e.code) for name, of in examples.items() for e in of]
    assert len(programs) > 400 and len(examples) > 180
    command = [sys.executable, "-c", RUN_EACH_TWICE]
    done = subprocess.run(command, input=json.dumps(programs), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr


def test_an_example_is_with_the_operator_that_it_uses(examples):
    assert "OptionalGetElement" in examples
    for name, of in examples.items():
        for example in of:
            made = re.findall(r'make_node\(\s*"(\w+)"', example.code)
            assert made == [name], (name, example.title)


def test_the_plain_example_comes_first_and_is_short(examples):
    first = examples["Softmax"][0]
    assert first.title == "softmax" and len(first.code.splitlines()) < 10
    assert "[[-1.0, 0.0, 1.0]]" in first.code
    result = [float(number) for number in re.findall(r"0\.\d+", first.code.splitlines()[-1])]
    assert result == pytest.approx([math.exp(x) / (1 / math.e + 1 + math.e) for x in (-1, 0, 1)])


def test_a_program_whose_result_is_not_the_expected_one_is_refused():
    node, x = onnx.helper.make_node("Neg", ["x"], ["y"]), np.array([1, 2])
    assert example_probe._program(node, [x], [-x]).endswith("# [-1 -2]")
    with pytest.raises(AssertionError):
        example_probe._program(node, [x], [x])
