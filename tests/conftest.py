import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # tests also run ONNX Runtime themselves
# Live sources try their claims once for each build, which takes seconds. All tests share that.
os.environ.setdefault("OPATLAS_CLAIMS_CACHE", str(Path(__file__).parents[1] / ".cache" / "claims"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A corpus test that skips has checked nothing, so it fails. Only `reference` ones may skip."""
    report = yield
    marks = {mark.name for mark in item.iter_markers()}
    if report.skipped and "corpus" in marks and not marks & {"reference", "xfail"}:
        report.outcome, report.longrepr = "failed", f"A corpus test may not skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def private_user_folders(tmp_path_factory, monkeypatch):
    """No test sees the preferences or the cache of whoever runs it."""
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other projects' dumps, which is kept outside the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("OPATLAS_REFERENCE_DATA", default))
    if not folder.is_dir():
        pytest.skip("no reference data; OPATLAS_REFERENCE_DATA names its folder")
    return folder
