"""Merging and comparing what was measured."""

from itertools import permutations

from opatlas.catalog.builds import choose
from opatlas.catalog.diff import compare
from opatlas.catalog.diff.reports import described
from opatlas.catalog.merge import merge
from opatlas.model import Catalog, Implementation, Inspection, Observation, Operator, replace
from opatlas.plumbing.errors import Report
from opatlas.snapshot.codec import read_snapshot, write_snapshot


def machine(device, version="1", hardware="Chip", name="Add", **outcomes):
    calls = tuple(Observation(device, outcome, {"T": t}) for t, outcome in outcomes.items())
    seen = Inspection("rt", version, domains=("",), evidence="measured", hardware=hardware)
    return Catalog((Operator(name, observations=calls),), (replace(seen, measured=(device,)),))


def build(version, *devices):
    kernels = tuple(Implementation(device, symbol=version) for device in devices)
    seen = Inspection("rt", version, devices=devices, domains=("",))
    return Catalog((Operator("Add", implementations=kernels),), (seen,))


def test_machines_merge_in_any_order():
    parts = [
        machine("CPU", hardware="Chip", int8="ran", bool="ran"),
        machine("CUDA", hardware="Big card", int8="ran"),
        machine("CUDA", hardware="Small card", int8="ran", bool="refused"),
    ]
    first, *others = map(merge, permutations(parts))
    assert all(other == first for other in others)
    assert {seen.hardware for seen in first.inspected} == {"Chip", "Big card", "Small card"}
    assert len(first.operators[0].observations) == 4


def test_a_newer_release_drops_older_observations_of_its_devices_only():
    old = merge([machine("CPU", "1.9", int8="ran"), machine("CUDA", "1.9", int8="ran")])
    for new, left in ((build("1.10", "CPU"), []), (machine("CPU", "1.10", bool="ran"), ["bool"])):
        for order in permutations([old, new]):
            report = Report()
            merged = choose(merge(order), report=report)
            found = [(seen.device, seen.types["T"]) for seen in merged.operators[0].observations]
            assert found == [*(("CPU", name) for name in left), ("CUDA", "int8")]
            assert [s.measured for s in merged.inspected if s.version == "1.9"] == [("CUDA",)]
            assert len(report.notes) == (0 if left else 1)


def test_a_refreshed_snapshot_speaks_for_each_device_with_that_devices_release():
    refreshed = merge([build("3", "CPU"), build("1", "CPU", "CUDA")])
    kernels = choose(merge([refreshed, build("2", "CPU")])).operators[0].implementations
    assert [(kernel.device, kernel.symbol) for kernel in kernels] == [("CPU", "3"), ("CUDA", "1")]


def test_outcomes_are_compared_by_type():
    old = machine("GPU", float32="ran", float64="ran", int8="refused", bool="ran", int32="ran")
    new = machine("GPU", float32="refused", float64="refused", int8="ran", bool="fallback")
    assert {(change.breaking, described(change)) for change in compare(old, new).changes} == {
        (True, "GPU: `T` = float32, float64 is now refused; before, it ran. (measured)"),
        (False, "GPU: `T` = bool now runs on another device; before, it ran. (measured)"),
        (False, "GPU: `T` = int8 now runs; before, it was refused. (measured)"),
    }


def test_what_one_side_did_not_measure_is_no_change():
    old = merge([machine("CPU", int8="ran"), machine("GPU", name="Mul", int8="ran")])
    diff = compare(old, machine("CPU", bool="refused"))
    assert diff.changes == []
    assert [gap.sentence for gap in diff.uncompared] == [
        "Only the new side measured some calls on CPU, of Add.",
        "Only the old side measured some calls on CPU, of Add.",
        "Only the old side measured some calls on GPU, of Mul.",
    ]
    assert compare(merge([build("1", "CPU"), old]), build("1", "CPU")).changes == []


def test_an_operator_may_have_more_observations_than_one_record_holds(tmp_path):
    calls = tuple(Observation("CPU", "refused", message=f"{n:5000}") for n in range(2000))
    catalog = Catalog((Operator("A", aliases=("a",), observations=calls), Operator("B")))
    write_snapshot(catalog, tmp_path / "a.opatlas")
    assert read_snapshot(tmp_path / "a.opatlas") == catalog
