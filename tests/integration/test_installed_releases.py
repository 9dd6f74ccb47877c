"""`--release` for a framework, with the real uv and a folder of wheels as the only index."""

import os
import shutil
import zipfile

import pytest

from opatlas.snapshot.codec import read_snapshot
from tests.cli.running import opatlas
from tests.helpers import write

pytestmark = pytest.mark.integration
SOURCE = """
from pathlib import Path
from opatlas.collect import Source
from opatlas.model import Catalog, Implementation, Inspection, Operator

class Toy(Source):
    package = "toy"

    def collect(self, request):
        version, names = request.probe(Path(__file__).with_name("probe.py"), package="toy")
        operators = (Operator(n, "toy", implementations=(Implementation("CPU"),)) for n in names)
        return Catalog(tuple(operators), (Inspection("toy", version, devices=("CPU",)),))
"""
FILES = {
    "toy_source.py": SOURCE,
    "probe.py": "def probe():\n import toy\n return toy.version, toy.names\n",
    "mkdocs.yml": "plugins: [opatlas: {sources: [kind: 'toy_source.py:Toy']}]",
}
NAMES = {"1.9.0": "['a']", "1.10.0": "1 / 0", "1.10.1": "['a', 'b']", "2.0.0": "['b']"}
NAMES["1.11.0.dev1"] = "['a']"  # uv offers a pre-release last


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "wheels").mkdir()
    for version, names in NAMES.items():
        with zipfile.ZipFile(tmp_path / f"wheels/toy-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("toy.py", f"version, names = {version!r}, {names}")
            info = f"toy-{version}.dist-info"
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: toy\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    config = f"[global]\nno-index = true\nfind-links = {tmp_path / 'wheels'}\n"
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return write(tmp_path, {**FILES, "pip.conf": config})


def collect(flags, here):
    result = opatlas(f"collect {flags} -o h.opatlas", here)
    return result, [build.version for build in read_snapshot(here / "h.opatlas").inspected]


def test_releases_that_fail_are_named_and_the_rest_are_kept(here):
    result, found = collect("--release '1.*' --release 3.0.0 --release 4", here)
    assert (result.status, found) == (0, ["1.10.1", "1.9.0"])
    assert "the index has 1.9.0 to 2.0.0." in result.err
    for words in ("toy 1.10.0 is left out", "toy 3.0.0 is left out", "matches `4`"):
        assert words in result.err


def test_a_pre_release_counts_if_nothing_else_matches(here):
    assert collect("--release '1.11*'", here)[1] == ["1.11.0.dev1"]


def test_a_release_is_added_and_is_installed_only_once(here):
    assert collect("--release 1.10", here)[1] == ["1.10.1"]
    assert collect("--release v2.0.0", here)[1] == ["2.0.0", "1.10.1"]
    before = (here / "h.opatlas").read_bytes()
    shutil.rmtree(here / "wheels")
    assert collect("--strict --release 1.10.1", here)[0].status == 0
    assert (here / "h.opatlas").read_bytes() == before
