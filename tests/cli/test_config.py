import pytest

from opatlas.cli.preferences import preferences_file
from tests.cli.running import OPERATORS, opatlas
from tests.helpers import write


def store(content):
    file = preferences_file()
    write(file.parent, {file.name: content})
    return file


@pytest.mark.parametrize("pair", ["1/0", "TRUE/false", "t/F", "Yes/nO", "y/n", "ON/off"])
def test_booleans(tmp_path, pair):
    for word, value in zip(pair.split("/"), ("true\n", "false\n"), strict=True):
        assert opatlas(f"config set pager {word}", tmp_path).status == 0
        assert opatlas("config get pager", tmp_path).out == value


def test_set_marks_its_key_and_keeps_comments(tmp_path):
    file = store("\ufeff# mine\r\npager = false\r\n")
    lines = opatlas("config set Colour off", tmp_path).out.splitlines()
    assert [line.partition("#")[0].rstrip() for line in lines[1:]] == [
        "* color = false",
        "  pager = false",
        "  sources =",
    ]
    assert file.read_text().startswith("# mine\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("get pagre", "Did you mean pager?"),
        ("set nothing 1", "Choose from color"),
        ("set pager maybe", "yes/no"),
        ("set sources onxx", "Did you mean onnx"),
        ("set sources missing.opatlas", "does not exist"),
    ],
)
def test_mistakes_save_nothing(tmp_path, line, message):
    result = opatlas(f"config {line}", tmp_path)
    assert result.status == 2
    assert message in result.err
    assert not preferences_file().exists()


@pytest.mark.parametrize(
    ("content", "mode"),
    [
        (b"pager = ", 0o644),
        (b"pager = 3", 0o644),
        (b"pagre = false", 0o644),
        (b"\xff", 0o644),
        (b"pager = " + b"[" * 5000, 0o644),
        (b"pager = false", 0o444),
    ],
    ids=["syntax", "type", "key", "bytes", "nesting", "read-only"],
)
def test_a_bad_file_gives_the_defaults_and_stays(tmp_path, content, mode):
    file = store(content)
    file.chmod(mode)
    result = opatlas("config get pager", tmp_path)
    assert (result.status, result.out, result.err.count("warning:")) == (0, "true\n", 1)
    assert opatlas("config set pager off", tmp_path).status == 2
    assert file.read_bytes() == content


def test_default_sources_hold_anywhere_but_in_a_project(tmp_path):
    site = "plugins: [{opatlas: {sources: ['manifest:own.yaml']}}]"
    files = {"site/mkdocs.yml": site, "site/own.yaml": "operators: [{name: Own}]"}
    write(tmp_path, {"ops.yaml": OPERATORS, "elsewhere/file": "", **files})
    opatlas("config set sources manifest:ops.yaml", tmp_path)
    assert "Conv" in opatlas("list", tmp_path / "elsewhere").out
    assert opatlas("list", tmp_path / "site").out == "no domain (1)\n  Own\n"
    opatlas("config set sources ''", tmp_path)
    assert opatlas("list", tmp_path / "elsewhere").status == 2
