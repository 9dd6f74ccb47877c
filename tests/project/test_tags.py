"""Histories from git tags. What each tag has is written out here, and compared with the answers."""

import json
from unittest import mock

import pytest

from opatlas.catalog.builds import choose
from opatlas.plumbing.errors import Report
from opatlas.scanning.cpp import scan_tree
from opatlas.snapshot.codec import read_snapshot
from tests.cli.running import opatlas
from tests.helpers import git, project, write

URL = "https://github.com/acme/kernels"
CPP = {"kind": "cpp", "target": "csrc", "releases": "v*"}


def operator(name, *devices):
    kernels = (f'TORCH_LIBRARY_IMPL(acme, {d}, m) {{ m.impl("{name}", &f); }}\n' for d in devices)
    schema = f'TORCH_LIBRARY_FRAGMENT(acme, m) {{ m.def("{name}(Tensor x) -> Tensor"); }}\n'
    return {f"csrc/{name}.cpp": schema + "".join(kernels)}


def manifest(**devices):
    listed = [
        {"name": name, "domain": "acme", "implementations": [{"device": d} for d in of.split()]}
        for name, of in devices.items()
    ]
    return {"ops.json": json.dumps({"operators": listed})}


def wrapper(doc):
    return {"acme/ops.py": f'import torch\ndef relu(x):\n "{doc}"\n return torch.ops.acme.relu(x)'}


@pytest.fixture
def library(tmp_path):
    root = tmp_path / "checkout"
    steps = {
        "v0.1": {"r.csv": "operator,device,result\nrelu,XPU,pass\n", ".gitignore": "*.opatlas\n"},
        "v0.9": operator("relu", "CPU", "CUDA") | manifest(relu="CPU NPU") | wrapper("Old."),
        "v0.10": operator("gelu", "CPU")
        | {"ops.json": "{", "csrc/bad.cpp": "TORCH_LIBRARY(x, m) {"},
        "v0.11": operator("relu", "CPU") | manifest(relu="CPU", gelu="CPU") | wrapper("New."),
    }
    git(tmp_path, "init", root)
    git(root, "remote", "add", "origin", URL)
    for tag, files in steps.items():
        (root / "csrc/bad.cpp").unlink(missing_ok=True)
        git(write(root, files), "add", "-A")
        git(root, "commit", "-m", tag)
        git(root, "tag", "-am", tag, tag)
    return write(root, operator("silu", "CPU"))


def kernels(catalog, release=""):
    operators = choose(catalog, release).operators
    return {op.name: " ".join(sorted({k.device for k in op.implementations})) for op in operators}


def releases(catalog):
    return list(dict.fromkeys(build.version for build in catalog.inspected))


def test_each_tag_has_its_own_operators_docs_and_links(library):
    report, before = Report(), git(library, "status", "--porcelain", "--branch")
    catalog = project(CPP, "python:acme", base=library, report=report).collect()
    assert git(library, "status", "--porcelain", "--branch") == before
    assert releases(catalog) == ["unreleased", "0.11", "0.10", "0.9"]
    assert {build.library for build in catalog.inspected} == {"kernels"}
    assert kernels(catalog, "0.9") == {"relu": "CPU CUDA"}
    assert kernels(catalog, "0.11") == {"relu": "CPU", "gelu": "CPU"}
    assert kernels(catalog) == {"relu": "CPU", "gelu": "CPU", "silu": "CPU"}
    old, new = (choose(catalog, release).operators[-1] for release in ("0.10", "0.11"))
    assert (old.schemas[0].doc, new.schemas[0].doc) == ("Old.", "New.")
    assert old.implementations[-1].location.url == f"{URL}/blob/v0.10/csrc/relu.cpp#L3"
    assert not report.warnings
    assert [note for note in report.notes if "v0.1:" in note and "csrc" in note]


def test_a_page_says_that_a_release_lacks_its_operator(library):
    opatlas("collect -s cpp:csrc --release 0.11 -o h.opatlas", library)
    shown = opatlas("show -s h.opatlas silu --release 0.11", library).out
    assert "Runs on: Nothing. It is not in kernels 0.11." in shown


def test_a_file_is_scanned_once_and_a_warm_build_reads_no_tag(library, tmp_path):
    def collect():
        with mock.patch.object(scan_tree, "symbols_of", wraps=scan_tree.symbols_of) as scanned:
            return project(CPP, base=library, cache=tmp_path / "c").collect(), scanned.call_count

    cold, count = collect()
    assert count == 3 + 4  # the working tree; then relu twice, gelu and the damaged file
    with mock.patch("opatlas.project.tagged.check_out", side_effect=AssertionError):
        assert collect() == (cold, 0)


def test_a_bare_manifest_has_a_build_for_each_tag_that_can_be_read(library):
    report, entry = Report(), {"kind": "manifest", "target": "ops.json", "releases": ["v0.*"]}
    catalog = project(entry, base=library, report=report).collect()
    assert releases(catalog) == ["unreleased", "0.11", "0.9"]
    assert kernels(catalog, "0.9") == {"relu": "CPU NPU"}
    assert kernels(catalog) == {"relu": "CPU", "gelu": "CPU"}
    assert [note for note in report.notes if "v0.10" in note and "ops.json" in note]
    assert not report.warnings


@pytest.mark.parametrize("source", ["cpp:csrc", "manifest:ops.json", "cpp:csrc -s results:r.csv"])
def test_a_history_is_added_to_and_never_loses_a_release(library, source):
    def collect(flags, name="h.opatlas"):
        result = opatlas(f"collect --strict -s {source} {flags} -o {name}", library)
        assert result.status == 0, result
        return (library / name).read_bytes()

    collect("")
    collect("--release v0.9")
    whole = collect("--release 0.11")
    assert whole == collect("--release 0.9 --release v0.11", "once.opatlas") == collect("")
    check = f"check -s {source} --against h.opatlas"
    assert opatlas(check, library).status == 0
    write(library, operator("gelu", "CUDA") | manifest(relu="CPU", gelu="CUDA"))
    assert opatlas(check, library).status == 1
    collect("")
    catalog = read_snapshot(library / "h.opatlas")
    assert releases(catalog) == ["unreleased", "0.11", "0.9"]
    assert (kernels(catalog)["gelu"], kernels(catalog, "0.11")["gelu"]) == ("CUDA", "CPU")
    collect("--published --release 'v0.1?'")
    assert "0.11" in releases(read_snapshot(library / "h.opatlas"))


def test_a_manifest_outside_the_history_is_refreshed_as_usual(library, tmp_path):
    for name, flag in (("old", "--release 0.9"), ("newer", "--release 0.11"), ("newest", "")):
        write(tmp_path, manifest(**{name: "NPU"}))
        line = f"collect -s cpp:csrc -s manifest:../ops.json {flag} -o h.opatlas"
        assert opatlas(line, library).status == 0
        found = kernels(read_snapshot(library / "h.opatlas"), "0.9")
        assert found == {"relu": "CPU CUDA", name: "NPU"}


def test_a_history_is_stale_when_it_lacks_a_tag(library):
    write(library, {"mkdocs.yml": f"plugins: [opatlas: {{sources: [{json.dumps(CPP)}]}}]"})
    assert opatlas("collect -o h.opatlas", library).status == 0
    git(library, "tag", "v0.12")
    result = opatlas("check --against h.opatlas", library)
    assert (result.status, "kernels 0.12 is missing" in result.out) == (1, True)


def test_a_shallow_clone_is_told_how_to_get_its_tags(library, tmp_path):
    git(tmp_path, "clone", "--depth=1", "--no-tags", library.as_uri(), "shallow")
    result = opatlas("collect -s cpp:csrc --release 'v*' -o h.opatlas", tmp_path / "shallow")
    assert (result.status, "git fetch --unshallow --tags" in result.err) == (2, True)
    report = Report()
    assert releases(project(CPP, base=tmp_path / "shallow", report=report).collect())
    assert "fetch-depth: 0" in report.warnings[0]


TAGS = {
    "v0.1.0": "back",
    "v0.3.0": "kept",
    "v1.0.0-beta.2": "kept beta",
    "v1.0.0-rc.1": "kept beta",
    "v1.0.0": "kept beta back",
    "v1.5.0": "kept beta back mid",
    "v1.5.1rc1": "kept beta back mid late",
    "v2.0.0": "kept beta back mid late",
    "viable/99": "kept",
}


@pytest.mark.parametrize(
    ("patterns", "name", "words"),
    [
        ("v*", "kept", "Added in checkout 0.3.0. "),
        ("v*", "beta", "Added in checkout 1.0.0-beta.2. "),
        ("v*", "back", "Removed in checkout 0.3.0. Added again in checkout 1.0.0. "),
        ("v*", "new", "Added in checkout unreleased. "),
        ("1.0.0 2.0.0", "mid", "Added in checkout 2.0.0 or earlier. That was after 1.0.0."),
        ("1.0.0 1.5", "mid", "Added in checkout 1.5.0. "),
        ("1.0.0 1.5", "late", "Added in checkout unreleased or earlier. That was after 1.5.0."),
    ],
)
def test_added_in_is_exact_only_if_the_tag_before_was_read(tagged, patterns, name, words):
    flags = " ".join(f"--release {pattern}" for pattern in patterns.split())
    opatlas(f"collect -s manifest:ops.json {flags} --replace -o h.opatlas", tagged)
    assert words in " ".join(opatlas(f"show -s h.opatlas {name}", tagged).out.split())


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    root = tmp_path_factory.mktemp("tags") / "checkout"
    git(root.parent, "init", root)
    for tag, names in TAGS.items():
        git(write(root, manifest(**dict.fromkeys(names.split(), "CPU"))), "add", "-A")
        git(root, "commit", "--allow-empty", "-m", tag)
        git(root, "tag", tag)
    return write(root, manifest(**dict.fromkeys([*TAGS["v2.0.0"].split(), "new"], "CPU")))


def test_a_site_cannot_ask_for_a_download(tmp_path):
    config = "plugins: [opatlas: {sources: [{kind: onnxruntime, releases: '1.*'}]}]"
    result = opatlas("list", write(tmp_path, {"mkdocs.yml": config}))
    assert (result.status, "collect -s onnxruntime --release" in result.err) == (2, True)
