import os

import pytest

from opatlas.plumbing.errors import Report
from opatlas.scanning.python import files as files_module
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT
from tests.helpers import ROOT, git, project, write

CORE = "from opatlas import Registry\nops = Registry('ops')\n@ops.register\ndef good(): ...\n"
USE = "from lib.core import ops\n"
ENTRY = USE + "@ops.register\ndef other(): ...\n"


def test_the_example_library():
    catalog = project("python:examples/tinykernels/python").collect()
    found = {op.name: op for op in catalog.operators}
    assert set(found) == {"greedy", "categorical", "top_k", "top_p"}
    kernels = [(k.device, k.engine) for k in found["top_k"].implementations]
    assert kernels == [("CPU", ""), ("CUDA", ""), ("CUDA", "Gumbel")]
    place = found["top_p"].schemas[0].location
    assert (ROOT / place.path).read_text().split("\n")[place.line].startswith("def top_p(")
    assert catalog.inspected[0].devices == ("CPU", "CUDA")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (
            "for n in 'ab':\n    ops.register(n)(len)",
            "3: a registration is left out, because it is made in a loop",
        ),
        ("for n in 'ab':\n    @ops.register\n    def f(): ...", "in a loop"),
        ("x = [ops.register(f) for f in fs]", "in a loop"),
        ("@ops.register(make_name())\ndef f(): ...", "its name is computed"),
        ("@ops.register(**options)\ndef f(): ...", "its name is computed"),
        ("N = 'a'\nif x:\n    N = 'b'\n@ops.register(N)\ndef f(): ...", "its name is computed"),
        ("def f(): ...\nf.__name__ = name\nops.register(f)", "its name is computed"),
        ("def add(name):\n    return ops.register(name)", "Declare `add`"),
        ("@ops.implement('good', device=pick())\ndef f(): ...", "its device is computed"),
        ("def setup(lib, schema):\n    lib.define(schema)", "its library is not known"),
    ],
)
def test_what_only_running_would_tell_is_reported(read, report, code, cause):
    assert set(read({"lib/core.py": CORE, "lib/a.py": USE + code})) == {"ops:good"}
    (warning,) = report.warnings
    assert "a.py:" in warning and cause in warning and "`registry:" in warning


def test_a_tolerated_file_gives_notes_and_counts_as_unread(tmp_path):
    code = "@ops.implement('good', 'CPU')\ndef f(): ...\nfor f in fs: ops.register(f)"
    write(tmp_path, {"lib/core.py": CORE + code})
    report, source = Report(), {"kind": "python", "target": ".", "tolerate": ["lib/c*.py"]}
    catalog = project(source, base=tmp_path, report=report).collect()
    assert (len(report.warnings), len(report.notes)) == (0, 1)
    assert [gap.names for gap in catalog.inspected[0].unread] == [()]


def test_what_the_registry_would_refuse(read, report):
    code = "@ops.register\ndef good(): ...\n@ops.implement('god', 'CPU')\ndef f(): ..."
    read({"lib/core.py": CORE, "lib/z.py": USE + code})
    twice, unknown = report.warnings
    assert "core.py:3 and at " in twice and "z.py:2." in twice
    assert "z.py:4 implements `god`" in unknown


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ENTRY + "def broken(:\n", "bad.py:4 is not Python 3."),
        (ENTRY.encode() + b"# \xff\n", "not UTF-8"),
        (ENTRY.encode("utf-16"), "not UTF-8"),
        (ENTRY.encode() + b"\0", "binary"),
        (ENTRY + "x = " + "(" * 5000, "is not Python"),
        (ENTRY + "x = " + "-" * 100_000 + "1", "nested"),
        (ENTRY + "#" * SOURCE_SIZE_LIMIT, "larger than the limit"),
    ],
    ids=["syntax", "latin-1", "utf-16", "binary", "parentheses", "signs", "size"],
)
def test_a_bad_file_affects_itself_alone(read, report, tmp_path, content, cause):
    write(tmp_path, {"lib/bad.py": content})
    assert set(read({"lib/core.py": CORE})) == {"ops:good"}
    (warning,) = report.warnings
    assert "bad.py" in warning and cause in warning


def test_what_is_not_scanned(read, report, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    folders = ("tests", "build", "env", "ignored")
    files = {
        "lib/core.py": CORE + "open('ran', 'w')",
        "lib/old.py": "print 'no concern of ours'",
        "lib/core_test.py": ENTRY,
        "lib/main.py": f"{USE}if __name__ == '__main__':\n    ops.register(len)",
        "lib/text.py": f'"""\n{ENTRY}"""\n# ops.register(len)',
        "env/pyvenv.cfg": "",
        ".gitignore": "ignored/",
        **{f"{folder}/a.py": ENTRY for folder in folders},
    }
    assert set(read(files)) == {"ops:good"}
    assert not report.warnings and not os.path.exists("ran")


def test_marks_line_ends_and_accents_change_nothing(tmp_path):
    text = CORE + '@ops.register\ndef größe(a="\\ud800"):\n    """Größe.\n\n    \\d \\udc00"""\n'
    write(tmp_path, {"a/m.py": text, "b é/m.py": "\ufeff" + text.replace("\n", "\r\n")})
    plain, odd = (project("python:.", base=tmp_path / name).collect() for name in ("a", "b é"))
    assert plain == odd
    assert plain.operators[1].schemas[0].doc == "Größe.\n\n\\d ?"


def test_links_and_tiers(read, tmp_path):
    write(tmp_path, {"lib/__init__.py": "", "lib/core.py": CORE, "lib/contrib/a.py": ENTRY})
    for command in ("init", "add .", "commit -m first", "remote add origin git@host.test:a/b.git"):
        git(tmp_path, *command.split())
    other = read({}, "python:lib/contrib")["ops:other"]  # its registry lies above the target
    commit = git(tmp_path, "rev-parse", "HEAD")
    url = f"https://host.test/a/b/blob/{commit}/lib/contrib/a.py#L2"
    assert (other.tier, other.schemas[0].location.url) == ("Contrib", url)


def test_a_rescan_reads_only_what_changed_and_equals_a_cold_scan(tmp_path, monkeypatch):
    def scan(cache):
        report = Report()
        return project(
            "python:lib", base=tmp_path, report=report, cache=cache
        ).collect(), report.warnings

    files = {"__init__.py": "", "core.py": CORE, "a.py": ENTRY, "b.py": ENTRY + "(", "c.py": ""}
    write(tmp_path / "lib", files)
    scan(tmp_path / "cache")
    write(tmp_path, {"lib/core.py": CORE.replace("'ops'", "'new'")})
    cold = scan(None)
    opened, real = set(), files_module.read_bytes
    monkeypatch.setattr(files_module, "read_bytes", lambda p, n: opened.add(p.name) or real(p, n))
    assert scan(tmp_path / "cache") == cold
    assert opened == {"core.py"}
    assert {op.domain for op in cold[0].operators} == {"new"} and len(cold[1]) == 1


def test_a_fallback_is_no_duplicate(read, report):
    code = """
        from lib.core import ops
        try:
            import triton
            ops.implement("good", "CUDA")(triton.kernel)
        except ImportError:
            ops.implement("good", "CUDA")(len)
    """
    good = read({"lib/core.py": CORE, "lib/a.py": code})["ops:good"]
    assert [kernel.condition for kernel in good.implementations] == ["", "on ImportError"]
    assert not report.warnings


def test_a_part_of_a_package_shows_no_device_in_full(tmp_path):
    kernel = USE + "@ops.implement('good', 'CUDA')\ndef f(): ..."
    write(tmp_path, {"lib/__init__.py": "", "lib/core.py": CORE, "lib/cuda/a.py": kernel})
    report = Report()
    catalog = project("python:lib/cuda", base=tmp_path, report=report).collect()
    assert (catalog.inspected[0].devices, report.warnings) == ((), [])


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        ("@ops.register\ncdef class A: pass", 1),
        ("ops.register('a')(A)", 1),
        ("atexit.register(close)\nx = registry.get('a')", 0),
    ],
)
def test_cython_is_reported_if_it_registers(read, report, text, warnings):
    assert list(read({"lib/core.py": CORE, "lib/fast.pyx": USE + text})) == ["ops:good"]
    assert ["fast.pyx" in warning for warning in report.warnings] == [True] * warnings


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("<<<<<<< HEAD\n=======\n>>>>>>> main\n", "merge conflict"), ("}\n", "is not Python")],
)
@pytest.mark.parametrize("damaged", ["alias", "by_alias", "by_helper", "table", "public"])
def test_damage_is_a_warning_in_every_file_that_adds_operators(
    read, report, damaged, damage, cause
):
    files = {
        "core": CORE + "def add(name):\n    ops.register(name)(good)\n",
        "alias": USE + "entry = ops.register\n",
        "by_alias": "from lib.alias import entry\n@entry\ndef a(): ...\n",
        "by_helper": "from lib.core import add\nadd('b')\n",
        "table": "NAMES = ['c']\n",
        "loop": USE + "from lib.table import NAMES\nfor n in NAMES:\n    ops.register(n)(len)\n",
        "public": "def d(x): ...\n",
    }
    tree = {f"lib/{name}.py": code for name, code in files.items()}
    assert len(read(tree, api=["lib.public"])) == 5 and not report.warnings
    assert len(read(tree | {f"lib/{damaged}.py": files[damaged] + damage}, api=["lib.public"])) < 5
    assert any(f"{damaged}.py:" in warning and cause in warning for warning in report.warnings)
