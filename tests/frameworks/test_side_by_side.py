"""Protobuf has one pool of message names per process, and TensorFlow and ONNX both fill it."""

import subprocess
import sys

import pytest

from tests.helpers import run
from tests.sites import Html, make_site

pytestmark = pytest.mark.frameworks

OURS = """
import opatlas
from opatlas.snapshot.codec import read_snapshot, write_snapshot

def use_opatlas():
    catalog = opatlas.load("opdef:ops.pbtxt", "onnx").catalog
    write_snapshot(catalog, Path("both.opatlas"))
    assert read_snapshot(Path("both.opatlas")) == catalog

use_opatlas()
"""
THEIRS = """
import onnx
import tensorflow as tf
"""
TOGETHER = """
from mkdocs.commands.build import build
from mkdocs.config import load_config
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.framework import op_def_registry

Path("ops.pbtxt").write_text(str(OpList(op=[op_def_registry.get("MatMul")])))
use_opatlas()
build(load_config("mkdocs.yml", strict=True))
assert int(tf.add(2, 3)) == 5
assert onnx.NodeProto.FromString(b'"\\x04Relu').op_type == "Relu"
"""


def test_the_environment_meets_everyones_requirements():
    result = run("pip", "check")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("imports", [OURS + THEIRS, THEIRS + OURS], ids=["before", "after"])
def test_one_process_with_tensorflow_and_onnx(tmp_path, imports):
    options = {"sources": ["both.opatlas"], "include": ["MatMul"]}
    make_site(tmp_path, options=options, files={"ops.pbtxt": 'op { name: "First" }'})
    script = f"from pathlib import Path\n{imports}{TOGETHER}"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    pages = tmp_path / "site/operators"
    assert "transpose_a" in Html(pages / "tensorflow/MatMul/index.html").text
    assert "numpy.matmul" in Html(pages / "ai.onnx/MatMul/index.html").text
