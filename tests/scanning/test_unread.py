"""What a scan passes over is never published, and holds back only the answers that it bears on."""

import json

import pytest

from opatlas.model import Catalog, Inspection, Operator, Unread
from opatlas.model.migrations import migrated
from opatlas.scanning import tree
from tests.helpers import git, project, run, write

CPP = """TORCH_LIBRARY(acme, m) { m.def("a() -> ()"); m.def("b() -> ()"); }
TORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl("a", f); m.impl("b", f); }
TORCH_LIBRARY_IMPL(acme, CUDA, m) { m.impl("a", f); }"""
PYTHON = """from opatlas import Registry
ops = Registry("acme")
@ops.register
def a(): ...
@ops.register
def b(): ...
ops.implement("a", "CUDA")(a)"""
USE = "from core import ops, b\n"
LIBRARY = {"cpp": {"lib/core.cc": CPP}, "python": {"lib/core.py": PYTHON}}
KERNEL = {
    "cpp": ("cu", 'TORCH_LIBRARY_IMPL(acme, CUDA, m) { m.impl("b", g); }'),
    "python": ("py", USE + 'ops.implement("b", "CUDA")(b)'),
}


def scan(folder, kind, files, **options):
    """The devices of `b`, and the names and devices of each thing that was not read."""
    write(folder, LIBRARY[kind] | files)
    catalog = project({"kind": kind, "target": "lib", **options}, base=folder).collect()
    assert "CUDA" in catalog.inspected[-1].devices
    kernels = next(op for op in catalog.operators if op.name == "b").implementations
    gaps = catalog.inspected[-1].unread
    assert not any(str(folder) in gap.reason for gap in gaps)
    return {kernel.device for kernel in kernels}, [(gap.names, gap.devices) for gap in gaps]


@pytest.mark.parametrize("kind", KERNEL)
@pytest.mark.parametrize("stem", ["lib/b_test", "lib/gen_b", "lib/gen_all/b", "lib/build/b", "x/b"])
def test_a_kernel_that_is_passed_over_is_unread(tmp_path, kind, stem):
    suffix, code = KERNEL[kind]
    write(tmp_path, {"lib/.gitignore": "gen_*\n", "x/README": ""})
    (tmp_path / "lib/linked").symlink_to("../x")
    devices, gaps = scan(tmp_path, kind, {f"{stem}.{suffix}": code})
    assert "CUDA" not in devices and gaps == [(("acme:b",), ("CUDA",))]


@pytest.mark.parametrize("kind", KERNEL)
def test_a_link_within_the_repository_is_followed(tmp_path, kind):
    suffix, code = KERNEL[kind]
    write(tmp_path, {f"gpu/b.{suffix}": code, "lib/README": ""})
    (tmp_path / "lib/gpu").symlink_to("../gpu")
    (tmp_path / "gpu/back").symlink_to("../gpu")
    git(tmp_path, "init")
    devices, gaps = scan(tmp_path, kind, {})
    assert "CUDA" in devices and not gaps


@pytest.mark.parametrize(
    ("kind", "name", "code"),
    [
        ("cpp", "tests/b.cc", 'TEST(b, runs) { call("acme::b"); }'),
        ("cpp", "b_test.cc", CPP.replace("acme", "scratch")),
        ("cpp", "build/core.cc", CPP),
        ("cpp", "b.cu", 'void f() {\n  CHECK_CUDA(x, "b");\n}\n// BIND("b")\nC10_FLAG(level);'),
        ("cpp", "b.cc", 'REGISTER_OP("C").Doc(made());'),
        ("python", "test_b.py", USE + 'def test():\n    ops.implement("b", device)(b)'),
    ],
)
def test_ordinary_tests_and_copies_hold_nothing_back(tmp_path, kind, name, code):
    assert scan(tmp_path, kind, {f"lib/{name}": code})[1] == []


@pytest.mark.parametrize(
    ("name", "code", "names"),
    [
        ("b.cu", 'namespace {\n  BIND_CUDA("acme::b", &g)\n}', ("b",)),
        ("b.cu", "TORCH_LIBRARY_IMPL(acme, CUDA, m) { m.impl(name, g); }", ()),
        ("b.cu", " " * (tree.SOURCE_SIZE_LIMIT + 1), ()),
        ("vendor/b.cu", 'TORCH_LIBRARY_IMPL(acme, KEY, m) { m.impl("b", g); }', ("b",)),
        ("vendor/b.cu", "b" + " " * tree.SOURCE_SIZE_LIMIT, ("b",)),
    ],
    ids=["outside macro", "computed", "too large", "ignored", "ignored and too large"],
)
def test_what_cannot_be_read_concerns_the_operators_that_it_may_name(tmp_path, name, code, names):
    assert scan(tmp_path, "cpp", {f"lib/{name}": code}, ignore=["vendor/"])[1] == [(names, ())]


def test_looking_into_ignored_files_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_FILE_LIMIT", 1)
    files = {"lib/.gitignore": "gen/", "lib/gen/a.cc": "", "lib/gen/more/b.cc": ""}
    assert scan(tmp_path, "cpp", files)[1] == [((), ())]


@pytest.mark.parametrize(
    "files",
    [
        {"lib/b.cu.in": "{}"},
        {"lib/b.cu.j2": "{{% if cuda %}}\n{}\n{{% endif %}}"},
        {"lib/b.cu": '#include "../made/b.h"', "made/b.h": "{}"},
        {"lib/b.cu": '#include "b.table"', "lib/b.table": "{}"},
        {"lib/b.cu": '#include ".made/b.h"', "lib/.made/b.h": "{}"},
    ],
)
def test_a_template_or_an_included_file_beyond_the_scan_is_unread(tmp_path, files):
    filled = {name: text.format(KERNEL["cpp"][1]) for name, text in files.items()}
    devices, gaps = scan(tmp_path, "cpp", filled)
    assert "CUDA" not in devices
    assert gaps and {names for names, _ in gaps} <= {("b",), ("acme:b",)}
    harmless = {name: text.format("int b();") for name, text in files.items()}
    assert scan(tmp_path, "cpp", harmless)[1] == []


@pytest.mark.parametrize(
    "block", ['m.impl("@OP@", g);', 'm.impl("b{{ kind }}", g);', "@KERNELS@", "${kernels}"]
)
def test_a_template_that_fills_in_names_may_register_any_kernel(tmp_path, block):
    files = {"lib/b.cpp.in": f"TORCH_LIBRARY_IMPL(acme, CUDA, m) {{ {block} }}"}
    assert ((), ()) in scan(tmp_path, "cpp", files)[1]
    assert ((), ()) not in scan(tmp_path, "cpp", files, ignore=["*.in"])[1]


@pytest.mark.parametrize("kind", KERNEL)
def test_a_kernel_in_a_hidden_folder_is_unread_unless_a_tool_owns_it(tmp_path, kind):
    suffix, code = KERNEL[kind]
    assert scan(tmp_path, kind, {f"lib/.tox/b.{suffix}": code})[1] == []
    devices, gaps = scan(tmp_path, kind, {f"lib/.made/b.{suffix}": code})
    assert "CUDA" not in devices and gaps


@pytest.mark.parametrize("kind", KERNEL)
def test_what_a_sparse_checkout_lacks_is_unread(tmp_path, kind):
    suffix, code = KERNEL[kind]
    write(tmp_path, LIBRARY[kind] | {f"lib/gpu/b.{suffix}": code, "lib/text/README": ""})
    for command in ("init", "add .", "commit -m Start", "sparse-checkout set lib/gpu"):
        git(tmp_path, *command.split())
    assert scan(tmp_path, kind, {})[1] == []
    git(tmp_path, "sparse-checkout", "set", "lib/text")
    assert scan(tmp_path, kind, {})[1] == [((), ())]


def test_a_submodule_that_is_not_checked_out_is_unread_unless_it_is_another_project(tmp_path):
    git(tmp_path, "init")
    for folder in ("lib/gpu", "lib/third_party/fmt"):
        (tmp_path / folder).mkdir(parents=True)
        git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{folder}")
    assert scan(tmp_path, "cpp", {})[1] == [((), ())]
    assert scan(tmp_path, "cpp", {}, ignore=["gpu"])[1] == []
    assert scan(tmp_path, "cpp", {"lib/gpu/README": ""})[1] == []


def test_a_pointer_of_git_lfs_is_unread(tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
    assert scan(tmp_path, "cpp", {"lib/b.cu": pointer})[1] == [((), ())]


@pytest.mark.parametrize("kind", KERNEL)
def test_where_a_link_leads_is_watched(tmp_path, kind):
    write(tmp_path, LIBRARY[kind] | {"gpu/README": ""})
    (tmp_path / "lib/gpu").symlink_to("../gpu")
    scanned = project(f"{kind}:lib", base=tmp_path)
    scanned.collect()
    assert (tmp_path / "gpu").resolve() in scanned.watched


@pytest.mark.parametrize("kind", KERNEL)
@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize(
    "stem",
    [
        "lib/secret",
        "lib/build/secret",
        "lib/.made/secret",
        "lib/secret/b",
        "secret/b",
        "shared/secret",
        "../outside/secret",
    ],
)
def test_no_fact_names_a_private_file_or_its_operators(tmp_path, kind, in_git, stem):
    root, (suffix, code) = tmp_path / "project", KERNEL[kind]
    code += "\n" + code.replace('"b"', '"secret_op"')
    files = {".gitignore": "secret*", "lib/.gitignore": "secret*", f"{stem}.{suffix}": code}
    write(root, LIBRARY[kind] | files | {"lib/.made/README": ""})
    if not stem.startswith("lib/"):
        (root / "lib/linked").symlink_to((root / stem).parent.resolve())
    if in_git:
        git(root, "init")
    scanned = project(f"{kind}:lib", base=root)
    catalog = scanned.collect()
    assert "secret" not in repr(catalog) and "linked" not in repr(catalog)
    gaps = [(gap.names, gap.file, gap.private) for gap in catalog.inspected[-1].unread]
    assert gaps == [(("acme:b",), "", True)]
    assert any(f".{suffix} is " in note for note in scanned.report.notes)


def test_an_ignored_file_that_is_included_is_not_named(tmp_path):
    files = {".gitignore": "made/", "lib/b.cu": '#include "../made/secret.h"'}
    write(tmp_path, LIBRARY["cpp"] | files | {"made/secret.h": KERNEL["cpp"][1]})
    git(tmp_path, "init")
    (gap,) = project("cpp:lib", base=tmp_path).collect().inspected[-1].unread
    assert gap.private and "secret" not in repr(gap)


@pytest.mark.parametrize(
    ("reason", "file"),
    [
        ("a b/c.cu could not be read in full", "a b/c.cu"),
        ("gpu cannot be read: Permission denied", "gpu"),
        ("c.cu calls the macro `M`, which is not read", "c.cu"),
        ("c.cu is under `ignore` and calls the macro `M`, which is not read", "c.cu"),
        ("c.cu.in is a template and registers a kernel", "c.cu.in"),
        ("git did not check out gpu/", ""),
        ("secret.cu is ignored by git and registers a kernel", None),
        ("secret.cu is in a build folder and calls the macro `SECRET`, which is not read", None),
        ("secret is behind a link that leaves the repository and cannot be read: No", None),
        ("a file that is ignored by git may register a kernel", None),
    ],
)
def test_the_reasons_of_format_2_become_fields(reason, file):
    seen = Inspection("acme", unread=(Unread(reason, ("a", "secret_op")),))
    (gap,) = migrated(Catalog((Operator("a"),), (seen,)), 2).inspected[0].unread
    if file is None:
        assert gap.private and gap.names == ("a",) and "secret" not in repr(gap).lower()
    else:
        assert gap == Unread(reason, ("a", "secret_op"), file=file)


@pytest.mark.parametrize(
    ("name", "code", "status"),
    [
        ("gpu.py.in", 'ARCH = "@ARCH@"\n@register_kernel("acme::b", "cuda")', "unknown"),
        ("gpu.py.in", 'ARCH = @ARCH@\n@register_kernel("acme::b", "cuda")', "unknown"),
        ("gpu.py.in", '@register_kernel("acme::b", "@DEVICE@")', "unknown"),
        ("gpu.py.j2", '{% if x %}\n@register_kernel(torch.ops.acme.b.default, "cuda")', "unknown"),
        ("gpu.py.j2", '@register_kernel("acme::{{ name }}", "cuda")', "unknown"),
        ("gpu.py.j2", '{% if x %}\n@register_kernel("acme::a", "cuda")', "no-kernel"),
        ("version.py.in", "b = @VERSION@", "no-kernel"),
    ],
)
def test_a_kernel_in_a_python_template_is_not_denied(tmp_path, name, code, status):
    host = 'from torch.library import register_kernel\n@register_kernel("acme::a", "xpu")\n'
    template = f"from torch.library import register_kernel\n{code}\ndef kernel(x): ..."
    write(tmp_path, LIBRARY["cpp"] | {"py/host.py": f"{host}def a(): ...", f"py/{name}": template})
    sources = ("-s", "cpp:lib", "-s", "python:py")
    answer = run("opatlas", "support", *sources, "b", "--device", "CUDA", "--json", cwd=tmp_path)
    assert json.loads(answer.stdout)["status"] == status


def test_a_template_may_import_its_registry_from_its_package(tmp_path):
    code = KERNEL["python"][1].replace("from core", "from .core").replace('"b"', "NAME")
    files = {"lib/__init__.py": "", "lib/b.py.in": f'NAME = "b"\n{code}'}
    assert scan(tmp_path, "python", files)[1] == [(("acme:b",), ("CUDA",))]


@pytest.mark.parametrize(
    ("kind", "name", "code"),
    [
        ("cpp", "secret.cc", 'TORCH_LIBRARY(other, m) { m.def("secret_op() -> ()"); }'),
        ("python", "secret.py", USE + "@ops.register\ndef secret_op(): ..."),
    ],
)
def test_a_file_that_git_now_ignores_is_not_a_removal(tmp_path, kind, name, code):
    def opatlas(*arguments):
        return run("opatlas", *arguments, cwd=tmp_path, check=False)

    write(tmp_path, LIBRARY[kind] | {f"lib/{name}": code})
    git(tmp_path, "init")
    collect = ("collect", "-s", f"{kind}:lib", "-o", "old.opatlas")
    diff = ("diff", "old.opatlas", f"{kind}:lib", "--fail-on", "breaking")
    assert opatlas(*collect).returncode == 0
    write(tmp_path, {".gitignore": f"{name}\n"})
    assert "secret" not in repr(project(f"{kind}:lib", base=tmp_path).collect())
    compared = opatlas(*diff)
    assert compared.returncode == 0 and "ignored by git" in compared.stdout
    refused = opatlas(*collect)
    assert refused.returncode != 0 and "ignored by git" in refused.stderr
    # An ignored copy somewhere else does not hide a real removal.
    (tmp_path / "lib" / name).unlink()
    write(tmp_path, {f"lib/build/{name}": code})
    assert opatlas(*diff).returncode == 1
