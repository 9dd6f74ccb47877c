"""Test results and lone kernels beside another source."""

import pytest

from opatlas.plumbing.errors import Report
from tests.helpers import operators, write

MANIFEST = """
inspected: [{framework: acme, devices: [CPU]}]
operators:
  - name: Gather
    domain: acme.nn
    version: 13
    aliases: [acme.take]
    inputs: [{name: data, type: T}, {name: indices, type: Tind}]
    type_constraints: [{name: T}, {name: Tind}]
    implementations: [{device: CPU}]
  - {name: Gather, domain: extra, tier: Contrib, doc: Another.}
  - {name: Twin, domain: one, doc: One.}
  - {name: Twin, domain: two, doc: Two.}
  - {name: sum, domain: paddle, doc: Adds tensors.}
  - {name: reduce_sum, domain: paddle, doc: Adds elements., aliases: [sum]}
"""
KNOWN = {"acme.nn:Gather", "extra:Gather", "one:Twin", "two:Twin"}
KNOWN |= {"paddle:sum", "paddle:reduce_sum"}


def merged(folder, rows, sources=("manifest:ops.yaml", "results:a.csv")):
    write(folder, {"ops.yaml": MANIFEST, "a.csv": f"operator,device,result,types\n{rows}"})
    report = Report()
    return operators(*sources, base=folder, report=report), report


@pytest.mark.parametrize(
    "name", ["Gather", "gather", "acme.nn:Gather", "acme.nn.Gather", "Gather(13)", "acme.take"]
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_row_joins_the_operator_in_any_spelling(tmp_path, name, order):
    sources = ("manifest:ops.yaml", "results:a.csv")[::order]
    found, report = merged(tmp_path, f"{name},cpu,pass,indices=i64 DATA=f16", sources)
    assert (set(found), report.warnings, report.notes) == (KNOWN, [], [])
    (seen,) = found["acme.nn:Gather"].observations
    assert (seen.device, [*seen.types.items()]) == ("CPU", [("T", "float16"), ("Tind", "int64")])


def test_an_unknown_or_ambiguous_name_stays_apart_and_is_reported(tmp_path):
    found, report = merged(tmp_path, "Mine,NPU,pass\nTwin,NPU,pass")
    assert set(found) == KNOWN | {"Mine", "Twin"}
    assert "one:Twin, two:Twin" in report.warnings[0]
    assert "Mine" in report.notes[0]


def test_spellings_of_a_device_are_one_device(tmp_path):
    rows = "A,npu:0,pass\nA,NPU:1,fail\nA,Edge,pass\nA,EDGE,pass"
    found, _ = merged(tmp_path, rows, ["results:a.csv"])
    assert [(seen.device, seen.detail) for seen in found["A"].observations] == [
        ("Edge", ""),
        ("NPU", "1 of 2 calls"),
        ("NPU", "1 of 2 calls"),
    ]


def test_a_kernel_of_a_tree_joins_the_operator_that_has_its_name_now(tmp_path):
    write(tmp_path, {"csrc/a.cc": "PD_REGISTER_PLUGIN_KERNEL(sum, npu, ALL_LAYOUT, S, float) {}"})
    found, _ = merged(tmp_path, "", ["manifest:ops.yaml", "cpp:csrc"])
    assert [kernel.device for kernel in found["paddle:reduce_sum"].implementations] == ["npu"]
    assert not found["paddle:sum"].implementations
