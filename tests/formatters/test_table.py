import json

import pytest

import opatlas
from opatlas.formatters.table import END, START
from tests.helpers import project, run, write

RESULTS = """\
operator,device,result
Relu,CPU,pass
Relu,NPU,fail
Conv,CPU,partial
Conv,NPU,fallback
a|b,CPU,pass
Secret,CPU,pass
"""
MANIFEST = """\
operators:
  - {name: Scale, domain: acme, implementations: [{device: CPU}, {device: CUDA}]}
  - {name: Shift, domain: acme, implementations: [{device: CPU}]}
inspected: [{framework: acme, devices: [CPU, CUDA]}]
"""


def export(folder, *more):
    command = "export", "-s", "manifest:ops.yaml", "--format", "table", "--to", "ops.md"
    return run("opatlas", *command, *more, cwd=write(folder, {"ops.yaml": MANIFEST}))


def verdicts(reference):
    summaries = {key: reference.verdicts[key] for key in reference.by_key}
    return {
        (key, device): (verdict.status, verdict.brief)
        for key, summary in summaries.items()
        for device in ("CPU", "NPU")
        for verdict in [summary.overall(device, summary.stage_of(device))]
    }


def test_the_table_reads_back_as_the_same_verdicts(tmp_path):
    write(tmp_path, {"a.csv": RESULTS})
    reference = project("results:a.csv", base=tmp_path, exclude=["Secret"]).reference()
    opatlas.export(reference, "table", tmp_path / "ops.md")
    assert "| `Relu` | ✓ | ✗ |" in (tmp_path / "ops.md").read_text("utf-8")
    read_back = verdicts(project("results:ops.md", base=tmp_path).reference())
    assert read_back == verdicts(reference) and len(read_back) == 6


def test_only_the_lines_between_the_markers_change(tmp_path):
    before, after = (
        b"\xef\xbb\xbfcaf\xe9\n\r\n" + START.encode() + b"\r\n",
        END.encode() + b"\n\tEnd",
    )
    file = write(tmp_path, {"real.md": before + b"stale\r\n" + after}) / "real.md"
    file.chmod(0o640)
    (tmp_path / "ops.md").symlink_to(file)
    assert export(tmp_path, "--check").returncode == 1
    assert file.read_bytes() == before + b"stale\r\n" + after
    assert export(tmp_path).returncode == 0
    text = file.read_bytes()
    assert text.startswith(before) and text.endswith(after) and b"stale" not in text
    assert "| `Shift` | ✓ | ✗ |\r\n".encode() in text
    assert file.stat().st_mode & 0o777 == 0o640
    assert export(tmp_path, "--check").returncode == 0


@pytest.mark.parametrize("text", ["# Ours\n", f"{END}\n{START}\n", f"{START}\n{END}\n" * 2])
def test_a_file_without_one_pair_of_markers_is_left_alone(tmp_path, text):
    done = export(write(tmp_path, {"ops.md": text}))
    assert done.returncode == 2 and START in done.stderr
    assert (tmp_path / "ops.md").read_text() == text


def test_diff_shows_where_a_table_has_drifted(tmp_path):
    def changes():
        done = run("opatlas", "diff", "results:ops.md", "manifest:ops.yaml", "--json", cwd=tmp_path)
        return json.loads(done.stdout)["changes"]

    export(tmp_path)
    assert changes() == []
    write(
        tmp_path,
        {"ops.md": "| Op | cpu | CUDA |\n|-|-|-|\n| scale | ✅ | ❌ |\n| Shift | ✅ | ✅ |\n"},
    )
    assert sorted((change["name"], change["kind"]) for change in changes()) == [
        ("Scale", "added"),
        ("Shift", "removed"),
    ]
