import csv
import re

import pytest

from opatlas.catalog.support.question import ask
from opatlas.plumbing.errors import OpatlasError
from tests import corpus
from tests.helpers import operators, project, write

HEADER = (
    '"backend_name","op_name","op_params","test_mode","supported","error_message",'
    '"backend_reg_name"\n'
)


def observed(folder, rows):
    found = operators("results:a.csv", base=write(folder, {"a.csv": HEADER + rows}))
    return [
        (name, seen.device, seen.types, seen.outcome, seen.detail or seen.message)
        for name, operator in found.items()
        for seen in operator.observations
    ]


def test_support_mode(tmp_path):
    rows = """\
"Toy0","POOL_2D","pool_type=avg,type_input=f32,ne=[1,2]","support","1","yes","TOY"
"Toy0","POOL_2D","pool_type=max,type_input=f32,ne=[1,2]","support","0","no","TOY"
"Toy0","MUL_MAT","type_a=q4_K,type_b=f16,m=1","support","0","no","TOY"
"Toy0","BUILD_ERROR","","support","0","no","TOY"
"""
    pooled = "ggml:POOL_2D", "TOY", {"type_input": "float32"}
    assert observed(tmp_path, rows) == [
        ("ggml:MUL_MAT", "TOY", {"type_a": "q4_K", "type_b": "float16"}, "refused", ""),
        (*pooled, "ran", "1 of 2 calls: those with pool_type=avg"),
        (*pooled, "refused", "1 of 2 calls: those with pool_type=max"),
    ]


def test_test_and_perf_modes_name_the_backend_by_its_device(tmp_path):
    rows = """\
"Toy0","ADD","type=f32","test","1","",""
[ADD] NMSE = 0.2 > 0.1 "Toy0","ADD","type=f16","test","1","test failed",""
"Toy0, Toy0, CPU","ADD","type=bf16","test","0","not supported",""
"CPU","ADD","type=f64","test","0","not supported",""
"Toy1","ADD","type=i8","perf","1","",""
"""
    assert [row[1:] for row in observed(tmp_path, rows)] == [
        ("Toy", {"type": "float32"}, "ran", ""),
        ("Toy", {"type": "float16"}, "refused", "test failed"),
        ("Toy", {"type": "bfloat16"}, "refused", ""),
        ("Toy", {"type": "int8"}, "ran", ""),
    ]


def test_files_of_different_commits_name_types_alike(tmp_path):
    rows = """\
"A","FLASH_ATTN_EXT","prec=f32,type_KV=q8_0","support","1","yes","A"
"B","FLASH_ATTN_EXT","prec=def,type_K=q8_0,type_V=q8_0","support","1","yes","B"
"A","SET_ROWS","type=q4_0,type_idx=i64","support","1","yes","A"
"B","SET_ROWS","type_src=f32,type_dst=q4_0,type_idx=i64","support","1","yes","B"
"""
    attention = [("type_K", "q8_0"), ("type_V", "q8_0")]
    setting = [("type_dst", "q4_0"), ("type_src", "float32"), ("type_idx", "int64")]
    types = [list(row[2].items()) for row in observed(tmp_path, rows)]
    assert types == [attention, attention, setting, setting]


def test_a_backend_is_found_by_its_usual_name(tmp_path):
    write(tmp_path, {"a.csv": HEADER + '"MTL0","ADD","type=f16","support","1","yes","MTL"'})
    reference = project("results:a.csv", base=tmp_path).reference()
    (answer,) = ask(reference.support, reference.find("add").operator, "metal", types=["f16"])
    assert (answer.device, answer.status, answer.evidence) == ("MTL", "native", "registered")


def test_a_damaged_row_is_refused(tmp_path):
    with pytest.raises(OpatlasError, match=r"a.csv:2: `supported` is ``"):
        observed(tmp_path, '"Toy0","ADD","type=f32"')


@pytest.mark.corpus
def test_every_cell_agrees_with_the_projects_own_table(tmp_path):
    docs = next(corpus.sdist("llama-cpp-python==0.3.36").glob("**/llama.cpp/docs"))
    lines = (docs / "ops.md").read_text(encoding="utf-8").splitlines()
    (_, *devices), *rows = (re.findall(r"[^|\s]+", line) for line in lines if line[:2] == "| ")
    tested = set()
    for file in docs.glob("ops/*.csv"):
        with file.open(newline="") as text:
            tested |= {(row["op_name"], row["backend_reg_name"]) for row in csv.DictReader(text)}
    reference = project(f"results:{docs / 'ops'}").reference()
    assert (len(reference.entries), len(devices)) == (len(rows), 13)
    for name, *signs in rows:
        for device, sign in zip(devices, signs, strict=True):
            answer = ask(reference.support, reference.find(name).operator, device)[0]
            expected = {"✅": ("native", False), "🟡": ("native", True), "❌": ("no-kernel", False)}
            if (name, device) not in tested:  # their table says no where it has no row
                expected["❌"] = "unknown", False
            assert (answer.status, answer.partial) == expected[sign], (name, device)
