"""Links, what counts as inspected, and the cache."""

import pytest

from opatlas import OpatlasError
from opatlas.catalog.support.support import Support, Use
from opatlas.model import Call
from opatlas.scanning.cpp import scan_tree as scanning
from tests.helpers import git, project, write
from tests.scanning.cpp.trees import rescan, scan

LIBRARY = 'TORCH_LIBRARY(acme, m) {\n m.def("a() -> ()");\n m.impl("a", at::kCPU, f);\n}\n'


def test_links_start_at_the_repository(tmp_path):
    write(tmp_path, {"csrc/a b.cc": LIBRARY})
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "https://code.example/acme/kernels.git")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "first")
    revision = git(tmp_path, "rev-parse", "HEAD")
    for target in ("csrc", "csrc/a b.cc"):
        catalog = project(f"cpp:{target}", base=tmp_path).collect()
        assert catalog.operators[0].schemas[0].location.url == (
            f"https://code.example/acme/kernels/blob/{revision}/csrc/a%20b.cc#L2"
        )
        assert (catalog.inspected[0].framework, catalog.inspected[0].revision) == (
            "torch",
            revision,
        )


@pytest.mark.parametrize(
    ("more", "name", "status"),
    [
        ("", "a", "no-kernel"),
        ("", "theirs", "unknown"),
        ('m.def("b() -> ()");', "b", "unknown"),
        ('m.impl("theirs", at::kCPU, f);', "theirs", "unknown"),
        ('m.impl("theirs", at::kCPU, f);', "a", "no-kernel"),
        ('m.def("theirs.x() -> ()"); m.impl("theirs.x", at::kCPU, f);', "theirs", "unknown"),
    ],
)
def test_a_tree_rules_out_a_device_only_for_its_own_operators(tmp_path, more, name, status):
    fragment = 'TORCH_LIBRARY_FRAGMENT(acme, m) { m.def("c() -> ()"); m.impl("c", at::kCUDA, f);'
    manifest = "operators: [{domain: acme, name: theirs, doc: Made elsewhere.}]"
    write(tmp_path, {"a.cc": f"{LIBRARY}{fragment} {more} }}", "ops.yaml": manifest})
    support = Support(project("cpp:.", "manifest:ops.yaml", base=tmp_path).collect())
    assert support.judge(Use(Call(name, "acme")), "CUDA").status == status


TREE = {
    "src/a.cc": '#include "names.h"\nOPERATOR_SCHEMA(A).SetDoc(DOC);\nWRAP(B);\n',
    "lib/names.h": '#include "deep.h"\n',
    "lib/deep.h": '#define DOC "old"\n',
    "c.cc": "OPERATOR_SCHEMA(C).SetDoc(missing);\n",
}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        ({"lib/deep.h": '#define DOC "new"\n'}, {}),
        ({"src/names.h": '#define DOC "nearer"\n'}, {}),
        ({"lib/names.h": '#include "deep.h"\n#define WRAP(n) OPERATOR_SCHEMA(n)\n'}, {}),
        ({"lib/deep.h": None}, {}),
        ({"c.cc": None}, {}),
        ({"c.cc": b"OPERATOR_SCHEMA(C); // \xff"}, {}),
        ({}, {"defines": {"missing": '"given"'}}),
        ({}, {"ignore": ["c.cc"]}),
    ],
)
def test_a_cached_scan_equals_a_cold_one(tmp_path, change, options):
    tree, cache = tmp_path / "tree", tmp_path / "cache"
    before = scan(tree, TREE, cache)
    assert before.warnings and rescan(tree, cache) == before
    for name, content in change.items():
        write(tree, {name: content}) if content else (tree / name).unlink()
    assert rescan(tree, cache, **options) == rescan(tree, **options) != before


def test_only_what_changed_is_read_again(tmp_path, monkeypatch):
    tree, cache = tmp_path / "tree", tmp_path / "cache"
    scan(tree, TREE, cache)
    write(tree, {"c.cc": "OPERATOR_SCHEMA(D);"})
    read, original = [], scanning.read_bytes
    monkeypatch.setattr(
        scanning, "read_bytes", lambda path, limit: read.append(path.name) or original(path, limit)
    )
    assert (list(rescan(tree, cache).operators), read) == (["A", "D"], ["c.cc"])


OWN = """// Adds up.
ACME_REGISTER_OP("sum", Sum);
ACME_REGISTER_KERNEL(sum, Device::kGpu, SumOnGpu, float, int64_t);
float Sum(Tensor x) {}"""


def test_a_projects_own_macros_are_named_until_they_are_declared(tmp_path):
    assert "ACME_REGISTER_OP (1, as at " in scan(tmp_path, OWN.replace("KERNEL", "K")).notes[-1]
    macros = [
        {"name": "ACME_REGISTER_OP", "domain": "acme", "function_argument": 1},
        {"name": "ACME_REGISTER_KERNEL", "domain": "acme", "device_argument": 1, "types_from": 3},
        "UNUSED",
    ]
    found = scan(tmp_path, OWN, macros=macros)
    assert found["sum"].schemas[0].signature == "sum(x: Tensor, /) -> float"
    assert (found["sum"].domain, found.doc("sum")) == ("acme", "Adds up.")
    assert found.kernels("sum", "device", "types") == [("GPU", {"T": ("float32", "int64")})]
    assert len(found.notes) == 1 and ["`UNUSED`" in each for each in found.warnings] == [True]


def test_a_tree_with_nothing_but_unknown_macros_says_how_to_declare_them(tmp_path):
    with pytest.raises(OpatlasError, match=r"ACME_REGISTER_OP .* under `macros`"):
        project("cpp:.", base=write(tmp_path, {"a.cc": OWN.replace("KERNEL", "K")})).collect()


def test_a_tolerated_file_gives_notes(tmp_path):
    found = scan(tmp_path, {"gen/a.cc": "OPERATOR_SCHEMA(A).SetDoc(x);"}, tolerate=["gen/*"])
    assert not found.warnings and "a.cc:1: unresolved" in found.notes[0]


def test_defines_win_over_the_tree(tmp_path):
    text = "#define NAME Draft\n#define OLD\n#ifndef OLD\n"
    text += "#define S(n) OPERATOR_SCHEMA(n)\nS(NAME);\n#endif"
    assert list(scan(tmp_path, text, defines={"NAME": "A", "OLD": False}).operators) == ["A"]


def test_a_macro_named_like_one_of_an_unused_framework_is_only_noted(tmp_path):
    found = scan(tmp_path, 'REGISTER_CPU_KERNEL(kAdd, Add);\nauto s = R"(\nREGISTER_NMS(a);\n)";')
    assert not found.warnings
    assert "REGISTER_CPU_KERNEL" in found.notes[-1] and "REGISTER_NMS" not in found.notes[-1]
