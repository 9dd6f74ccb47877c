import time

import pytest

from tests.helpers import write
from tests.serving import Server
from tests.sites import contents, make_site, manifest, op

KERNELS = (
    '// {doc}\nTORCH_LIBRARY(acme, m) {{\n  // {doc}\n  m.def("blur(Tensor x) -> Tensor");\n}}\n'
)


@pytest.fixture
def server(tmp_path):
    options = {"sources": ["manifest:ops.json", "cpp:."], "notes": "notes"}
    files = {"notes/A.md": "First note.", "csrc/ops.cpp": KERNELS.format(doc="Blurs.")}
    folder = make_site(tmp_path / "project", [op("A")], options=options, files=files)
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("Serving on")
        yield server


def test_each_edit_rebuilds_once_and_a_broken_source_recovers(tmp_path, server):
    folder = tmp_path / "project"
    write(folder, {"csrc/ops.cpp": KERNELS.format(doc="Softens.")})
    server.wait_for("Softens.", "operators/acme/blur/")
    write(folder, {"notes/A.md": "Second note."})
    server.wait_for("Second note.", "operators/A/")
    write(folder, {"ops.json": '{"operators": ['})
    server.wait_for("opatlas: ops.json")
    write(folder, {"ops.json": manifest(op("A", "Mended."))})
    server.wait_for("Mended.", "operators/A/")
    time.sleep(1.5)  # three rounds of MkDocs' polling, in which a stray rebuild would start
    assert server.log.read_text().count("Building documentation...") == 5
    assert "Traceback" not in server.log.read_text()
    assert list(contents(folder / "docs")) == ["index.md"]
