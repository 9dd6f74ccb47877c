import pytest

from opatlas.plumbing.errors import OpatlasError, Report
from tests.helpers import operators, write

MARKDOWN = """\
# Support

| Symbol | Meaning |
|---|---|
| ✅ | Yes |

```text
| Operator | CPU |
|---|---|
| Quoted | yes |
```

Some prose.
| ONNX Operator | Since | Cpu Backend | CUDA (fp16) | Deprecated | Restrictions |
|---|---|:-:|:-:|---|---|
| **Activations** |
| [`Relu`](relu.md), Elu | 1 | :heavy_check_mark: | ❌ | no | |
| Conv | 1 | ✅<sup>1</sup> | ⚠️ | no | 2D |

## On the NPU

| Layer | FP16 | INT8 |
|---|---|---|
| Relu | O | X |
"""


def read(folder, name, text, report=None, **options):
    entry = {"kind": "results", "target": name, **options}
    found = operators(entry, base=write(folder, {name: text}), report=report)
    return {
        name: {(seen.device, *seen.types.values(), seen.outcome) for seen in op.observations}
        for name, op in found.items()
    }


def test_tables_amid_prose(tmp_path):
    relu = {("CPU", "ran"), ("CUDA", "float16", "refused")}
    assert read(tmp_path, "ops.md", MARKDOWN) == {
        "Relu": relu | {("NPU", "float16", "ran"), ("NPU", "int8", "refused")},
        "Elu": relu,
        "Conv": {
            *(("CPU", outcome) for outcome in ("ran", "refused")),
            *(("CUDA", "float16", outcome) for outcome in ("ran", "refused")),
        },
    }


@pytest.mark.parametrize(
    "text",
    [
        "Operator,NPU fp16,NPU int8\nRelu,yes,no\n",
        "\ufeffOur table;;\r\n\r\nop;device;float16;int8\r\nRelu;NPU;✓;✗\r\n",
        "\tNPU (half)\tNPU (i8)\nRelu\t1\t0\n",
        'Op,NPU,NPU int8\nRelu,"yes (fp16 only)",no\nElu,,\nRelu,fp16,\n',
    ],
)
def test_csv_layouts_agree(tmp_path, text):
    expected = {"Relu": {("NPU", "float16", "ran"), ("NPU", "int8", "refused")}}
    assert read(tmp_path, "a.csv", text) == expected


def test_a_table_without_a_device_takes_the_option(tmp_path):
    text = "| Operator | Supported | Supported Types |\n|-|-|-|\n| Abs | Y | FP16, |\n| Det | N |\n"
    assert read(tmp_path, "a.md", text, device="DSP") == {
        "Abs": {("DSP", "float16", "ran")},
        "Det": {("DSP", "refused")},
    }
    assert read(tmp_path, "a.md", text)["Det"] == {("default", "refused")}


def test_an_x_among_blanks_is_a_tick(tmp_path):
    assert read(tmp_path, "a.csv", "op,CPU,GPU\nAbs,x,\n") == {"Abs": {("CPU", "ran")}}


def test_an_unclear_cell_is_named_and_left_out(tmp_path):
    report = Report()
    found = read(tmp_path, "a.csv", "op,CPU,GPU\nAbs,y,y\nAdd,y,soon\nElu,y,n\n", report)
    assert found["Add"] == {("CPU", "ran")}
    assert "`soon` of Add on GPU" in report.warnings[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# Notes\n\n| Op | Summary |\n|-|-|\n| Abs | Text |\n"),
        ("a.csv", "name,paid\nA,yes\n"),
    ],
)
def test_another_table_is_refused(tmp_path, name, text):
    with pytest.raises(OpatlasError, match="for each device or type"):
        read(tmp_path, name, text)
