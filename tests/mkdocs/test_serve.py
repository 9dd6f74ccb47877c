import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.helpers import write
from tests.sites import contents, make_site, manifest, op

KERNELS = (
    '// {doc}\nTORCH_LIBRARY(acme, m) {{\n  // {doc}\n  m.def("blur(Tensor x) -> Tensor");\n}}\n'
)


class Server:
    def __init__(self, folder, log):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.log = log
        with log.open("w") as output:
            command = [sys.executable, "-m", "mkdocs", "serve", "-a", self.address]
            self.process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)

    def wait_for(self, text, page=None):
        for _ in range(600):
            with suppress(OSError):
                if text in (self.get(page) if page else self.log.read_text()):
                    return
            time.sleep(0.05)
        pytest.fail(f"{text!r} did not appear:\n{self.log.read_text()}")

    def get(self, page):
        with build_opener(ProxyHandler({})).open(
            f"http://{self.address}/{page}", timeout=30
        ) as reply:
            return reply.read().decode()


@pytest.fixture
def server(tmp_path):
    options = {"sources": ["manifest:ops.json", "cpp:."], "notes": "notes"}
    files = {"notes/A.md": "First note.", "csrc/ops.cpp": KERNELS.format(doc="Blurs.")}
    folder = make_site(tmp_path / "project", [op("A")], options=options, files=files)
    server = Server(folder, tmp_path / "serve.log")
    try:
        server.wait_for("Serving on")
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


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
