"""`examples/atlas`, on a machine that reaches no package index."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.integration


def test_the_atlas_goes_on_without_a_backend_and_repeats_only_what_failed(tmp_path):
    ignored = shutil.ignore_patterns(".cache", "site")
    atlas = shutil.copytree(ROOT / "examples/atlas", tmp_path / "an atlas", ignore=ignored)
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}

    def build(*arguments):
        command = [sys.executable, atlas / "build.py", "cpu", "tract", *arguments]
        done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "The step tract is left out" in done.stderr
        return done.stdout

    assert "measured 1 of 1 operators on CPU" in build("--only", "Relu")
    assert (atlas / "site/onnx/ai.onnx/Relu/index.html").is_file()
    assert not (atlas / "site/torch").exists()
    assert "measured" not in build("--only", "Relu", "--no-site")
    assert "measured 1 of 1" in build("--only", "Abs", "--no-site")
