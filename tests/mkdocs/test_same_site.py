"""A site is the same whichever form its facts came in, and tells nothing of the machine."""

import pytest

from tests.helpers import git, run, write
from tests.sites import build, contents, make_site

KERNELS = """
TORCH_LIBRARY(acme, m) {
  // Blurs a picture.
  m.def("blur(Tensor x, int radius=2) -> Tensor");
}
TORCH_LIBRARY_IMPL(acme, CUDA, m) { m.impl("blur", blur_cuda); }
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, {"csrc/ops.cpp": KERNELS})
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "https://me:hunter2@github.com/acme/kernels.git")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    return tmp_path


def test_live_snapshot_and_json_give_the_same_site(folder):
    def site(source):
        return contents(build(make_site(folder, options={"sources": [source]})))

    live = site("cpp:csrc")
    run("opatlas", "collect", "-o", "ops.opatlas", cwd=folder, check=True)
    run("opatlas", "export", "--format", "json", "--to", "out", cwd=folder, check=True)
    revision = git(folder, "rev-parse", "HEAD")
    link = f"https://github.com/acme/kernels/blob/{revision}/csrc/ops.cpp#L4"
    assert link.encode() in live["operators/acme/blur/index.html"]
    for content in (*live.values(), *contents(folder / "out").values()):
        assert b"hunter2" not in content
        assert bytes(folder) not in content
    (folder / "csrc/ops.cpp").unlink()
    assert site("ops.opatlas") == live
    assert site("manifest:out/catalog.json") == live
