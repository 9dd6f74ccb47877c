"""Collecting over a snapshot keeps what this machine cannot see, or refuses."""

import json

import pytest

from opatlas.catalog.builds import choose
from opatlas.snapshot.codec import read_snapshot
from tests.cli.running import opatlas
from tests.helpers import anonymous, write

COLLECT = "collect -s manifest:ops.json -o ops.opatlas"
CHECK = "check -s manifest:ops.json --against ops.opatlas"
RAN = {"device": "CPU", "outcome": "ran", "types": {"T": "int8"}}


def machine(folder, devices, version="1", calls=(), others=(), doc="Scales.", **seen):
    scale = {"name": "Scale", "doc": doc, "implementations": devices, "observations": calls}
    measured = sorted({call["device"] for call in calls})
    seen = {"framework": "rt", "version": version, "devices": devices, "measured": measured, **seen}
    manifest = {"operators": [scale, *others], "inspected": [seen]}
    write(folder, {"ops.json": json.dumps(manifest)})


def held(folder):
    return {
        op.name: op for op in anonymous(choose(read_snapshot(folder / "ops.opatlas"))).operators
    }


@pytest.mark.parametrize("version", ["0.9", "1", "2"])
def test_the_advised_refresh_on_a_cpu_machine_keeps_cuda_and_satisfies_check(tmp_path, version):
    others = [
        {"name": "Nccl", "domain": "gpu", "doc": "Sends.", "implementations": ["CUDA"]},
        {"name": "Old", "doc": "Goes.", "implementations": ["CPU", "CUDA"]},
    ]
    machine(tmp_path, ["CPU", "CUDA"], calls=[RAN | {"device": "CUDA"}], others=others)
    opatlas(COLLECT, tmp_path)
    before = held(tmp_path)
    machine(tmp_path, ["CPU"], version, doc="Scales each element.")
    assert f"Refresh it with: opatlas {COLLECT}" in opatlas(CHECK, tmp_path).out
    said = opatlas(COLLECT, tmp_path).err
    assert "CUDA is kept" in said and "removed from ops.opatlas: Old." in said
    after = held(tmp_path)
    assert after.keys() == {"Scale", "Nccl"} and after["Nccl"] == before["Nccl"]
    assert after["Scale"].schemas[0].doc == "Scales each element."
    assert after["Scale"].implementations == before["Scale"].implementations
    assert after["Scale"].observations == before["Scale"].observations
    assert opatlas(CHECK, tmp_path).status == 0
    written = (tmp_path / "ops.opatlas").read_bytes()
    opatlas(COLLECT, tmp_path)
    assert (tmp_path / "ops.opatlas").read_bytes() == written


def test_a_new_run_replaces_all_that_was_measured_of_the_operators_that_it_tried(tmp_path):
    other = {"name": "Shift", "observations": [RAN]}
    machine(tmp_path, ["CPU"], "1", [RAN, RAN | {"types": {"T": "bool"}}], [other], hardware="A")
    opatlas(COLLECT, tmp_path)
    machine(tmp_path, ["CPU"], "1", [RAN | {"outcome": "refused"}], ["Shift"], hardware="A")
    assert "What else was measured on CPU is kept" in opatlas(COLLECT, tmp_path).err
    found = {
        n: [(c.types["T"], c.outcome) for c in op.observations] for n, op in held(tmp_path).items()
    }
    assert found == {"Scale": [("int8", "refused")], "Shift": [("int8", "ran")]}


@pytest.mark.parametrize("row", ["Abs,NPU,skip,float32|int8\n", "Abs,NPU,pass,int8\n", ""])
def test_a_row_that_no_longer_passes_leaves_the_snapshot_and_fails_the_gate(tmp_path, row):
    table = "operator,device,result,types\nRelu,NPU,pass,float32\nNeg,NPU,pass,float32\n"
    collect = "collect -s results:npu.csv -o npu.opatlas"
    write(tmp_path, {"npu.csv": f"{table}Abs,NPU,pass,float32|int8\n"})
    opatlas(collect, tmp_path)
    write(tmp_path, {"npu.csv": table + row})
    assert opatlas("diff npu.opatlas results:npu.csv --fail-on any", tmp_path).status == 1
    assert opatlas("check -s results:npu.csv --against npu.opatlas", tmp_path).status == 1
    assert opatlas(collect, tmp_path).status == 0
    kept = read_snapshot(tmp_path / "npu.opatlas").operators
    ran = [(op.name, call.types[""]) for op in kept for call in op.observations]
    assert ("Relu", "float32") in ran and ("Abs", "float32") not in ran


def test_another_table_does_not_replace_most_of_a_devices_results(tmp_path):
    for name, rows in (("a", "ABC"), ("b", "D")):
        lines = "".join(f"{operator},NPU,pass\n" for operator in rows)
        write(tmp_path, {f"{name}.csv": f"operator,device,result\n{lines}"})
        done = opatlas(f"collect -s results:{name}.csv -o npu.opatlas", tmp_path)
    assert done.status == 2 and "Name all of its tables" in " ".join(done.err.split())


@pytest.mark.parametrize(
    ("later", "loss"),
    [
        ({"version": "2"}, "what was measured on CPU with rt 1, which does not hold for 2"),
        ({"framework": "other"}, "what came from rt 1"),
        ({"unread": [{"reason": "a.cc is broken"}]}, "facts of Shift, since a.cc is broken"),
    ],
)
def test_what_cannot_be_kept_is_not_lost(tmp_path, later, loss):
    machine(tmp_path, ["CPU"], calls=[RAN], others=[{"name": "Shift", "doc": "Shifts."}])
    opatlas(COLLECT, tmp_path)
    written = (tmp_path / "ops.opatlas").read_bytes()
    machine(tmp_path, ["CPU"], **later)
    refusal = opatlas(COLLECT, tmp_path)
    assert refusal.status == 2 and loss in " ".join(refusal.err.split())
    assert (tmp_path / "ops.opatlas").read_bytes() == written
    assert opatlas(f"{COLLECT} --replace", tmp_path).status == 0
    assert held(tmp_path).keys() == {"Scale"}


@pytest.mark.parametrize(
    "lost", [{"name": "B", "implementations": "CUDA"}, {"name": "B", "domain": "other"}]
)
def test_sources_that_do_not_say_what_they_inspected_lose_no_device_or_domain(tmp_path, lost):
    for operators, status in ((["A", lost], 0), (["A"], 2)):
        write(tmp_path, {"ops.json": json.dumps({"operators": operators})})
        assert opatlas(COLLECT, tmp_path).status == status


def test_a_few_calls_with_a_new_release_do_not_replace_a_whole_measurement(tmp_path):
    measured = [{"name": name, "observations": [RAN]} for name in "ABC"]
    machine(tmp_path, ["CPU"], calls=[RAN], others=measured)
    opatlas(COLLECT, tmp_path)
    for calls in ([RAN], []):  # as after `--only`, and after a run in which every call failed
        machine(tmp_path, ["CPU"], "2", calls, others=list("ABC"), measured=["CPU"])
        assert "what was measured on CPU with rt 1" in " ".join(
            opatlas(COLLECT, tmp_path).err.split()
        )
        assert held(tmp_path)["A"].observations
    machine(tmp_path, ["CPU"], "2", [RAN], others=[*measured[1:], "A"])
    assert opatlas(COLLECT, tmp_path).status == 0
    assert not held(tmp_path)["A"].observations


def test_one_hardware_does_not_replace_another(tmp_path):
    ask = "support -s ops.opatlas Scale --device CPU --type T=int8 --json"
    for name, outcome, is_partial in (
        ("A", "ran", False),
        ("B", "refused", True),
        ("B", "ran", False),
    ):
        machine(tmp_path, ["CPU"], calls=[RAN | {"outcome": outcome}], hardware=name)
        opatlas(COLLECT, tmp_path)
        answer = json.loads(opatlas(ask, tmp_path).out)
        assert answer["partial"] == is_partial == ("on B, a call was refused" in answer["reason"])
    inspected = read_snapshot(tmp_path / "ops.opatlas").inspected
    assert {build.hardware for build in inspected} == {"A", "B"}


@pytest.mark.parametrize(
    ("second", "lost"),
    [
        ({"name": "Shift"}, "Shift"),
        ({"name": "Scale", "implementations": ["CUDA"]}, "the CUDA kernel of Scale"),
        ({"name": "Scale", "doc": "Scales."}, "the description of Scale"),
    ],
)
def test_leaving_out_one_of_two_like_sources_is_not_taken_for_a_removal(tmp_path, second, lost):
    first = [{"name": "Scale"}, {"name": "Sum", "implementations": ["CUDA"]}]
    files = {"ops.json": first, "more.json": [second]}
    write(tmp_path, {name: json.dumps({"operators": ops}) for name, ops in files.items()})
    both = f"{COLLECT} -s manifest:more.json"
    opatlas(both, tmp_path)
    before = held(tmp_path)
    assert f"It would lose {lost}. " in opatlas(COLLECT, tmp_path).err
    assert held(tmp_path) == before
    write(tmp_path, {"more.json": json.dumps({"operators": first})})
    assert f"removed from ops.opatlas: {lost}." in opatlas(both, tmp_path).err
    opatlas(COLLECT, tmp_path)  # the second source no longer adds anything
