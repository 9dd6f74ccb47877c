"""Commands beside a site reveal no more than the site does."""

import json

import pytest

from opatlas.snapshot.codec import read_snapshot
from tests.cli.running import opatlas
from tests.helpers import git, write
from tests.sites import manifest, op

SITE = "site_name: Ops\nplugins:\n- opatlas:\n    sources: ['cpp:csrc']\n"
SIDES = {
    "old.json": manifest(op("Relu"), op("Hush1")),
    "new.json": manifest(op("Relu"), op("Hush2")),
}
DIFF = "diff manifest:old.json manifest:new.json --fail-on any"
CODE = 'TORCH_LIBRARY(acme, m) { m.def("blur(Tensor x) -> Tensor"); }'


@pytest.mark.parametrize(
    "option", ["    exclude: [Hush*]", "    include: [Relu]", "exclude_docs: Hush*"]
)
def test_diff_compares_what_the_site_publishes(tmp_path, option):
    write(tmp_path, SIDES | {"mkdocs.yml": SITE + option})
    done = opatlas(DIFF + " --strict", tmp_path)
    assert done.status == 0 and "Hush" not in done.out + done.err and "--all" in done.err
    assert "Hush2" in opatlas(DIFF + " --all", tmp_path).out
    opatlas("collect -s manifest:new.json --published -o a.opatlas", tmp_path)
    assert [each.name for each in read_snapshot(tmp_path / "a.opatlas").operators] == ["Relu"]


def test_diff_needs_the_catalogue_only_if_one_hides_something(tmp_path):
    two = SITE + "- opatlas:\n    sources: [onnx]\n    path: more\n"
    assert opatlas(DIFF, write(tmp_path, SIDES | {"mkdocs.yml": two})).status == 1
    write(tmp_path, {"mkdocs.yml": two + "    exclude: [Hush*]"})
    assert "--catalog" in opatlas(DIFF, tmp_path).err
    assert opatlas(DIFF + " --catalog more", tmp_path).status == 0


@pytest.mark.parametrize("sources", ["", "-s cpp:csrc"])
@pytest.mark.parametrize(
    ("checkout", "remote", "linked"),
    [
        (".", "https://git.corp.example/mirrors/x.git", "https://github.com/acme/ops"),
        (".", "git@github.com:acme-private/staging.git", "https://github.com/acme/ops"),
        ("csrc", "https://git.corp.example/mirrors/ops.git", "https://github.com/acme/ops"),
        ("csrc", "https://git.corp.example/mirrors/other.git", ""),
        ("csrc", "https://github.com/other/ops.git", "https://github.com/other/ops"),
    ],
)
def test_links_name_no_mirror(tmp_path, sources, checkout, remote, linked):
    config = SITE + "repo_url: https://github.com/acme/ops/tree/main/docs"
    folder = write(tmp_path, {"mkdocs.yml": config, "csrc/ops.cpp": CODE}) / checkout
    for step in ("init", "add .", "commit -m Start", f"remote add origin {remote}"):
        git(folder, *step.split())
    opatlas(f"export {sources} --format json --to out", tmp_path)
    text = (tmp_path / "out/catalog.json").read_text()
    location = json.loads(text)["operators"][0]["schemas"][0]["location"]
    assert (location.get("url") or "").partition("/blob/")[0] == linked
    assert "corp" not in text and "private" not in text
