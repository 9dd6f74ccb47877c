import random
import re

import pytest

import opatlas
from opatlas.plumbing.errors import OpatlasError
from opatlas.results.failure_summary import difference
from tests.helpers import operators, project, write
from tests.sites import manifest

HEADER = "operator,device,result,types,version,message\n"
CLEAN = HEADER + "Relu,NPU,pass,float16,13,\nRelu,NPU,fail,int8,13,no kernel\n"


def read(folder, text):
    return operators("results:a.csv", base=write(folder, {"a.csv": text}))


def observed(folder, text):
    (operator,) = read(folder, text).values()
    return operator.observations


def test_rows_become_observations_that_are_measured(tmp_path):
    catalog = project("results:a.csv", base=write(tmp_path, {"a.csv": CLEAN})).collect()
    assert [(s.evidence, s.measured, s.devices) for s in catalog.inspected] == [
        ("measured", ("NPU",), ())
    ]
    seen = catalog.operators[0].observations
    assert [(s.device, s.outcome, s.types, s.version, s.message) for s in seen] == [
        ("NPU", "ran", {"": "float16"}, 13, ""),
        ("NPU", "refused", {"": "int8"}, 13, "no kernel"),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        'Results, "nightly\n,,,\n' + CLEAN.replace("\n", ",,\n\n") + "Made by hand\n",
        CLEAN + CLEAN,
        CLEAN.replace(HEADER, "Op Name,Backend,STATUS,dtype,Opset,Notes\n"),
        CLEAN.replace(",13,\n", ",13.0\n").replace(",13,", ",opset 13,"),
    ],
)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "words, outcomes",
    [
        (["PASSED", "ok", "Yes", "TRUE", "1", "✔️", "✅ Pass", "supported"], ["ran"]),
        (["Failed", "Not supported", "no-kernel", "0", "❌", "fail (shape)"], ["refused"]),
        (["CPU fallback", "fallback"], ["fallback"]),
        (["Timed out", "segfault"], ["crashed"]),
        (["Partial", "🟡"], ["ran", "refused"]),
        (["skipped", "N/A", "", "-", "?"], []),
    ],
)
def test_words_for_a_result(tmp_path, words, outcomes):
    for word in words:
        seen = observed(tmp_path, f"{HEADER}A,NPU,{word}\n")
        assert [each.outcome for each in seen] == outcomes, word


@pytest.mark.parametrize(
    "text, combinations",
    [
        ("FP16", [{"": "float16"}]),
        ("torch.half; DT_FLOAT", [{"": "float32"}, {"": "float16"}]),
        ("at::kLong", [{"": "int64"}]),
        ("Float 32 and q4_K", [{"": "float32"}, {"": "q4_K"}]),
        ("T=f16,Tind=i64", [{"T": "float16", "Tind": "int64"}]),
        ("{'T': 'f16', 'U': ['i8']}", [{"T": "float16", "U": "int8"}]),
        ("T = tensor(float), tensor(double)", [{"T": "float32"}, {"T": "float64"}]),
        ("S=seq(tensor(float))", [{"S": "seq(float32)"}]),
        ("f32 -> i8", [{"": "float32", "output": "int8"}]),
        ("all", [{}]),
    ],
)
def test_ways_to_write_types(tmp_path, text, combinations):
    assert [s.types for s in observed(tmp_path, f'{HEADER}A,NPU,pass,"{text}"')] == combinations


@pytest.mark.parametrize(
    "text, message",
    [
        (f'{HEADER}A,NPU,ok,,,"two\nlines"\n\nB,NPU,pased', r"a.csv:5: `pased` is not a .*passed"),
        (f"{HEADER}A,NPU,0.1", "a.csv:2: `0.1` is not a result"),
        (f"{HEADER}A,NPU,✅ fail", "a.csv:2: .* is not a result"),
        (f"{HEADER},NPU,pass", "a.csv:2: the row has no operator"),
        (f"{HEADER}A,,pass", "a.csv:2: the row has no device"),
        (f"{HEADER}A,NPU,pass,T=", "a.csv:2: `T=` is not a list of types"),
        (f"{HEADER}A,NPU,pass,f32,7-12", "a.csv:2: `7-12` is not a version"),
        (f"{HEADER}A,NPU,pass,f32,1,a,b", "a.csv:2: the row has 7 cells"),
        (f'{HEADER}A,NPU,pass,"f32\nB,NPU,fail', "a.csv:2: the row cannot be read"),
        ("title\noperator,device,score\n", "a.csv:2 has no column named result"),
        ("operator,device,result,Result\n", "two columns are named result"),
        ("", "has no column named operator or device or result"),
        (HEADER, "found no operators"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(OpatlasError, match=message):
        read(tmp_path, text)


def test_a_folder_is_read_whole_and_again_after_an_edit(tmp_path):
    files = {"r/a.csv": CLEAN, "r/B.CSV": HEADER + "aten::add.out,CPU,ok", "r/~$a.csv": "lock"}
    arguments = {"base": write(tmp_path, files), "cache": tmp_path / "cache"}
    found = operators("results:r", **arguments)
    assert (list(found), found["aten:add"].observations[0].overload) == (
        ["Relu", "aten:add"],
        "out",
    )
    (tmp_path / "r/B.CSV").unlink()
    assert list(operators("results:r", **arguments)) == ["Relu"]


def test_mixed_outcomes_say_what_differs(tmp_path):
    rows = [
        f"Conv,NPU,{'fail' if k > 5 else 'pass'},f16,{k},{n}" for k in range(12) for n in (1, 2)
    ]
    seen = observed(tmp_path, "\n".join(["operator,device,result,types,kernel,batch", *rows]))
    assert [(each.outcome, each.detail) for each in seen] == [
        ("ran", "12 of 24 calls: those with kernel below 6"),
        ("refused", "12 of 24 calls: those with kernel above 5"),
    ]


def meets(call, condition):
    name, relation, rest = re.fullmatch(
        r"(\w)(=| other than | above | below )(.*)", condition
    ).groups()
    value, values = int(call[name]), list(map(int, re.findall(r"\d+", rest)))
    truths = value in values, value not in values, value > values[0], value < values[0]
    return truths[["=", " other than ", " above ", " below "].index(relation)]


def test_what_a_detail_says_is_true():
    rng, forms = random.Random(1), set()
    for _ in range(400):
        calls = [
            {n: str(rng.randrange(size)) for n, size in (("a", 2), ("b", 3), ("c", 9))}
            for _ in range(12)
        ]
        limit = rng.randrange(1, 9)
        hit = [c["a"] == "1" and int(c["c"]) >= limit or rng.random() < 0.1 for c in calls]  # noqa: RUF021
        these, others = (
            [c for c, h in zip(calls, hit, strict=True) if h == side] for side in (1, 0)
        )
        if not (these and others):
            continue
        text = difference(these, others)
        form, _, said = text.removeprefix(f"{len(these)} of 12 calls").partition(" with ")
        forms.add(form)
        if form:
            clauses = [clause.split(" and ") for clause in said.split(", or with ")]
            fits = [any(all(meets(c, part) for part in of) for of in clauses) for c in calls]
            assert form == ", including all" or all(f for f, h in zip(fits, hit, strict=True) if h)
            assert form == ", each" or all(h for f, h in zip(fits, hit, strict=True) if f)
    assert forms >= {": those", ", including all", ", each"}


@pytest.mark.parametrize("folder", ["/home/ann/rt/", "/builds/acme/rt/", "C:\\Users\\Ann Lee\\"])
@pytest.mark.parametrize("result", ["fail", "partial"])
def test_a_message_loses_the_folders_of_the_machine_that_ran_the_test(tmp_path, folder, result):
    seen = observed(tmp_path, f"{HEADER}Relu,NPU,{result},int8,13,at {folder}relu.cc:7\n")[-1]
    assert seen.message + seen.detail == "at relu.cc:7"


@pytest.mark.parametrize(
    ("result", "types", "note", "expected"),
    [
        ("Yes (CPU fallback)", "int8", "", "int8 fallback"),
        ("✅: runs on the CPU", "int8", "", "int8 fallback"),
        ("pass", "int8", "Falls back to the host", "int8 fallback"),
        ("pass", "int8", "does not fall back", "int8 ran"),
        ("Yes (static shapes only)", "int8", "", "int8 ran, int8 refused"),
        ("pass (3/4)", "int8", "", "int8 ran, int8 refused"),
        ("pass (4/4)", "int8 only", "", "int8 ran"),
        ("pass (12 ms)", "half, bool (no int8)", "", "float16 ran, int8 refused, bool ran"),
        ("pass", "All types except int8 and bool", "", "ran, int8 refused, bool refused"),
        ("pass", "not int8", "", "ran, int8 refused"),
        ("fail", "any but int8", "", "refused"),
    ],
)
def test_remarks_and_exceptions(tmp_path, result, types, note, expected):
    calls = observed(tmp_path, f'{HEADER}Relu,NPU,{result},"{types}",,{note}')
    assert ", ".join(" ".join([*call.types.values(), call.outcome]) for call in calls) == expected


@pytest.mark.parametrize("types", ["int8 unsupported", "half (int8 fails)", "int8 via fallback"])
def test_a_remark_is_not_taken_for_a_type(tmp_path, types):
    with pytest.raises(OpatlasError, match=r"a\.csv:2: .* is not a list of types"):
        observed(tmp_path, f"{HEADER}Relu,NPU,pass,{types},,")


def test_an_outcome_that_is_only_stated_keeps_its_evidence(tmp_path):
    rows = "Relu,NPU,pass,int8,declared\nRelu,NPU,fail,bool,source\nRelu,NPU,pass,half,source\n"
    write(tmp_path, {"a.csv": f"op,device,result,types,evidence\n{rows}Relu,NPU,fail,half,\n"})
    reference = project("results:a.csv", base=tmp_path).reference()
    answers = [opatlas.support(reference, "Relu", "NPU", types=t) for t in ("int8", "bool", "half")]
    assert [(each.status, each.evidence, "call" in each.reason) for each in answers] == [
        ("native", "declared", False),
        ("no-kernel", "source", False),
        ("no-kernel", "measured", True),
    ]


@pytest.mark.parametrize(("old", "new"), [("2.9", "2.10"), ("2.0", "3.0")])
def test_a_release_is_no_opset_and_its_rows_hold_until_the_next(tmp_path, old, new):
    rows = f"Relu,NPU,fail,int8,{old},\nRelu,NPU,pass,int8,{new},\nAbs,NPU,pass,int8,{old},\n"
    schemas = [{"version": 1}, {"version": 13}]
    listed = manifest(*({"name": name, "schemas": schemas} for name in ("Relu", "Abs")))
    write(tmp_path, {"a.csv": HEADER + rows, "ops.json": listed})
    reference = project("manifest:ops.json", "results:a.csv", base=tmp_path).reference()
    for name in ("Relu", "Abs"):
        answer = opatlas.support(reference, name, "NPU", version=17, types="int8")
        assert (answer.status, answer.partial) == ("native", False)
    assert f"NPU {new}" in [build.name for build in reference.catalog.inspected]


def test_no_page_calls_a_table_of_stated_outcomes_measured(tmp_path):
    write(tmp_path, {"a.csv": "op,device,result,types,evidence\nRelu,NPU,pass,int8,declared\n"})
    opatlas.export(
        project("results:a.csv", base=tmp_path).reference(), "markdown", tmp_path / "out"
    )
    text = "".join(page.read_text() for page in tmp_path.glob("out/*.md"))
    assert "declared (test results)" in text and "measured" not in text.lower()
