import pytest

from opatlas.catalog.builds import choose
from opatlas.catalog.support import Support
from opatlas.snapshot.codec import read_snapshot, write_snapshot
from tests.helpers import project


@pytest.fixture(scope="session")
def probe_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("probes")


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory, probe_cache):
    path = tmp_path_factory.mktemp("onnx") / "cpu.opatlas"
    write_snapshot(project("onnx", "onnxruntime", cache=probe_cache).collect(), path)
    return path


@pytest.fixture(scope="session")
def support(snapshot):
    return Support(choose(read_snapshot(snapshot)))
