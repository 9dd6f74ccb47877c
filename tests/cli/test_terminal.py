import json
import os
import signal
import subprocess
import sys
from unittest import mock

import pytest

from opatlas.cli import COMMANDS
from opatlas.prose import summary
from tests.cli.running import OPERATORS, PROGRAM, on_terminal, opatlas
from tests.helpers import run, write

SOURCE = "-s manifest:ops.yaml"


@pytest.fixture
def here(tmp_path):
    return write(tmp_path, {"ops.yaml": OPERATORS})


@pytest.mark.parametrize("command", ["", *COMMANDS, "config show", "config get", "config set"])
def test_each_help_has_an_example(command, here):
    result = opatlas(f"{command} --help", here)
    assert result.status == 0
    assert f"opatlas {command}" in result.out.partition("Example")[2]


def test_help_imports_no_command():
    script = (
        "import sys, opatlas.cli\n"
        "opatlas.cli.opatlas(['--help'], standalone_mode=False)\n"
        "print({'msgspec', 'yaml', 'opatlas.cli.options'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).endswith(b"set()\n")


def test_list_groups_by_domain_and_prefix(here):
    assert opatlas(f"list {SOURCE}", here).out == (
        "acme (3)\n  Abs\n  Conv:\n    Conv\n    ConvTranspose\n\nother (2)\n  Able\n  Abs\n"
    )


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("TRANS", ["ConvTranspose"]), ("c*v", ["Conv"]), ("other:ab?", ["Abs"])],
)
def test_list_patterns(here, pattern, names):
    assert opatlas(f"list {SOURCE} {pattern}", here).out.split()[2:] == names


@pytest.mark.parametrize("name", ["conv", "ACME:CONV", "acme::Conv"])
def test_show(here, name):
    lines = [line.split() for line in opatlas(f"show {SOURCE} {name}", here).out.splitlines()]
    assert lines[0] == ["Conv"]
    assert ["stride", "int", "1", "The", "step."] in lines
    assert ["conv(x)"] in lines


def test_a_narrow_terminal_gets_rows_as_records(here, monkeypatch):
    monkeypatch.setenv("COLUMNS", "26")
    assert "stride\n  Type: int\n  Default: 1\n" in opatlas(f"show {SOURCE} Conv", here).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"show {SOURCE} Cnov", "Did you mean Conv?"),
        (f"show {SOURCE} abs", "acme:Abs, other:Abs"),
        (f"list {SOURCE} Cnov", "Did you mean Conv?"),
        (f"collect {SOURCE} -o ops.yaml", "ends in .opatlas"),
        (f"export {SOURCE} --format markdwn --to out", "Did you mean markdown?"),
        (f"export {SOURCE} --format os:getcwd --to out", "not a formatter"),
        (f"support {SOURCE} Conv cuda", "argument (cuda). See"),
        ("shwo", "Did you mean show?"),
        ("publish site --to out ftp://me:secret@host", "ftp://***@host"),
        ("list", "no source was given"),
    ],
)
def test_bad_usage(here, line, message):
    result = opatlas(line, here)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("error: ")
    assert message in result.err


def test_registry_text_cannot_act_on_a_terminal(tmp_path):
    text = "x\x1b]0;title\x07\x9b2J\r\u202e"
    operator = {
        "name": f"Op{text}",
        "domain": text,
        "doc": f"{text}\n\n&#27;[2J",
        "inputs": [{"name": text, "type": text, "description": text}],
        "examples": [{"title": text, "code": text}],
    }
    write(tmp_path, {"ops.json": json.dumps({"operators": [operator]})})
    for line in ("list", f"show 'Op{text}'", "show Opx"):
        result = opatlas(f"{line} -s manifest:ops.json", tmp_path)
        assert result.status == (2 if line == "show Opx" else 0)
        assert not set(result.out + result.err) & set("\x1b\x07\x9b\r\u202e")


def test_an_ascii_locale(here):
    def show(**variables):
        return run("opatlas", "show", *SOURCE.split(), "acme:Abs", cwd=here, env=variables).stdout

    assert "Takes |x| – é." in show(**os.environ | {"LC_ALL": "C"})
    assert "Takes |x|" in show(**os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"})


def test_colour_and_pager_are_for_terminals_and_can_be_refused(here):
    show, paged = f"show {SOURCE} Conv", {"LINES": "5", "PAGER": "sed s/^/paged:/"}
    screen = on_terminal(show, here, **paged)[1]
    assert "paged:\x1b[36m" in screen
    assert "\x1b[1m" not in on_terminal(show, here, NO_COLOR="1")[1]
    opatlas("config set color no", here)
    opatlas("config set pager no", here)
    screen = on_terminal(show, here, **paged)[1]
    assert "Convolves" in screen
    assert "paged:" not in screen
    assert "\x1b[1m" not in screen


def test_a_closed_pipe_is_quiet(here):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAM, "list", *SOURCE.split()]
    result = subprocess.run(command, cwd=here, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_full_disk_behind_the_output(here):
    with open("/dev/full", "w") as full:
        command = [PROGRAM, "list", *SOURCE.split()]
        result = subprocess.run(command, cwd=here, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith("error: ")
    assert result.stderr.count("\n") == 1


def test_long_work_shows_progress_and_ctrl_c_ends_it(tmp_path):
    os.mkfifo(tmp_path / "slow.opatlas")
    status, screen = on_terminal(
        "collect -s slow.opatlas -o out.opatlas",
        tmp_path,
        when="Reading slow.opatlas",
        act=lambda process: process.send_signal(signal.SIGINT),
    )
    assert status == 130
    assert screen.endswith("\r\x1b[K")
    assert os.listdir(tmp_path) == ["slow.opatlas"]


def test_less_is_told_to_pass_colours_on(here):
    paged = {"LINES": "5", "PAGER": "sh -c 'echo options: $LESS; cat'", "LESS": "-i"}
    assert "options: -R -i" in on_terminal(f"show {SOURCE} Conv", here, **paged)[1]


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_stream_is_no_fault(here, descriptor):
    line = f'"$0" list {SOURCE} {descriptor}>&-'
    assert subprocess.run(["sh", "-c", line, PROGRAM], cwd=here).returncode == 0


def test_show_finds_similar_operators_without_parsing_their_docs(tmp_path):
    docs = {
        "gru": "gru(input, hidden) -> Tensor\n\nRuns a recurrent layer. It has gates.",
        "lstm": "lstm(x,\n    y)\n\nA :class:`recurrent` layer with memory.",
        "norm": "norm(input, hidden) -> Tensor\n\nScales. Follows a recurrent layer.",
    }
    operators = [{"name": name, "doc": doc, "doc_syntax": "rst"} for name, doc in docs.items()]
    write(tmp_path, {"ops.yaml": json.dumps({"operators": operators})})
    with mock.patch("opatlas.catalog.first_sentences.summary", wraps=summary) as parsed:
        assert opatlas(f"show {SOURCE} gru", tmp_path).out.endswith("- Similar: lstm\n")
    assert [call.args[0].text for call in parsed.call_args_list] == [docs["gru"]]
