"""Running a user's script or tests, to record their calls."""

from __future__ import annotations

import importlib.util
import os
import re
import runpy
import sys
import traceback

import torch

from .recording import LibraryCalls, Recorder

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")


def run_script(path: str, recorder: Recorder) -> str:
    """Run a script or tests under the recorder. Returns the failure, or empty text."""
    torch.manual_seed(0)
    sys.argv = [path]
    try:
        with recorder, LibraryCalls(recorder):
            if os.path.isdir(path) or _TEST_FILE.fullmatch(os.path.basename(path)):
                return _run_tests(path)
            sys.path.insert(0, os.path.dirname(path))
            runpy.run_path(path, run_name="__main__")
    except SystemExit as ending:
        return f"it ended with status {ending.code}" if ending.code else ""
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        place = f"line {lines[-1]}" if lines else "it"
        return f"{place} raised {type(error).__name__}: {error}"
    return ""


def _run_tests(path: str) -> str:
    pytest = importlib.import_module("pytest")
    # Turn pytest-xdist off, since calls in its worker processes would not be recorded.
    in_process = ["-n0"] if importlib.util.find_spec("xdist") else []
    sys.path.insert(0, os.getcwd())  # `python -m pytest` would do this too
    status = pytest.main([path, "-q", "-p", "no:cacheprovider", *in_process])
    return f"pytest ended with {getattr(status, 'name', status)}" if status else ""
