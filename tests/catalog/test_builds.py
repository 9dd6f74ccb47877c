"""Merging loses nothing and has no order, and one choice of builds gives every answer."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import opatlas
from opatlas.catalog.builds import choose
from opatlas.catalog.merge import merge
from opatlas.catalog.reference import Reference
from opatlas.formatters.json import JsonFormatter
from opatlas.model import (
    SOURCE_TREE,
    Call,
    Catalog,
    Expansion,
    Implementation,
    Inspection,
    Location,
    Observation,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
    release_key,
    replace,
)
from opatlas.pages.blocks import Widget
from opatlas.pages.operator.page import operator_page
from opatlas.snapshot.codec import read_snapshot, write_snapshot
from tests.catalogues import DEVICES, NAMES, examples, operators
from tests.helpers import anonymous, project

RELEASES = ("1.9", "1.10rc1", "1.10")


@st.composite
def histories(draw):
    """Releases that each keep some operators of the one before, and change the others."""
    found, current = [], [draw(operators(name)) for name in NAMES]
    for release in RELEASES:
        current = [draw(operators(op.name)) if draw(st.booleans()) else op for op in current]
        build = Inspection("acme", release, "", DEVICES, ("d",), evidence="registered")
        found.append(Catalog(tuple(current), (replace(build, measured=DEVICES),)))
    return found


def facts(catalog):
    """By operator, in any order."""
    return {
        op.name: [sorted(map(repr, of)) for of in (op.schemas, op.implementations)]
        + [set(map(repr, op.observations))]
        for op in anonymous(catalog).operators
    }


@examples(40)
@given(histories())
def test_any_order_and_grouping_of_releases_gives_one_catalogue(releases):
    whole = merge(releases)
    for first, second, third in permutations(releases):
        assert merge([first, second, third]) == whole
        assert facts(merge([merge([first, second]), third])) == facts(whole)
    assert facts(merge([whole, releases[0]])) == facts(whole)


@examples(40)
@given(histories())
def test_each_release_comes_back_whole_from_a_snapshot_and_from_json(tmp_path_factory, releases):
    folder = tmp_path_factory.mktemp("history")
    write_snapshot(merge(releases), folder / "all.opatlas")
    [(name, content)] = JsonFormatter().format(Reference(merge(releases)))
    (folder / name).write_bytes(content)
    exported = project(f"manifest:{name}", base=folder).collect()
    for stored in (read_snapshot(folder / "all.opatlas"), exported):
        for release, catalog in zip(RELEASES, releases, strict=True):
            assert facts(choose(stored, release)) == facts(catalog)
        assert facts(choose(stored)) == facts(releases[-1])


def release(version, device, *types, line=1, name="Attend", **more):
    place = Location("a.cc", line)
    constraints = (TypeConstraint("T", types),)
    schema = Schema(1, inputs=(Parameter("X", "T"),), type_constraints=constraints, location=place)
    kernel = Implementation(device, types={"T": types}, types_known=True, location=place)
    build = Inspection("acme", version, "", (device,), ("d",), evidence="registered")
    return Catalog((Operator(name, "d", "", (schema,), (kernel,), **more),), (build,))


def test_a_fact_that_moved_is_stored_once_with_its_newest_place():
    [operator] = merge([release(str(n), "CPU", "int8", line=n) for n in range(1, 31)]).operators
    for [fact] in (operator.schemas, operator.implementations):
        assert (len(fact.builds), fact.location.line) == (30, 30)


@pytest.mark.parametrize("order", [1, -1])
def test_an_older_release_does_not_forbid_what_the_newer_runs(order):
    parts = [release("1.9", "CUDA", "float16"), release("1.10", "CPU", "float16", "int8")]
    reference = Reference(merge(parts[::order]))
    assert opatlas.support(reference, "Attend", "CPU", types="int8").status == "native"
    assert opatlas.support(reference, "Attend", "CUDA", types="float16").status == "native"
    assert not reference.find("Attend").operator.conflicts


def test_a_function_that_the_newest_release_lacks_does_not_run():
    old = release("1", "CPU", "int8")
    body = (Expansion(calls=(Call("Attend", "d", ("T",)),)),)
    function = Operator("Twice", "d", "", (replace(old.operators[0].schemas[0], expansions=body),))
    old = replace(old, operators=(*old.operators, function))
    assert opatlas.support(Reference(merge([old])), "Twice", "CPU").status == "function"
    answer = opatlas.support(Reference(merge([old, release("2", "CPU", "int8")])), "Twice", "CPU")
    assert (answer.status, answer.reason) == ("no-kernel", "acme 2 does not have Twice")


def on_hardware(name, **outcomes):
    calls = tuple(Observation("CUDA", outcome, {"T": kind}) for kind, outcome in outcomes.items())
    build = Inspection("acme", "1", evidence="measured", measured=("CUDA",), hardware=name)
    return Catalog((Operator("Add", observations=calls),), (build,))


def test_each_hardware_has_its_own_answer():
    small = on_hardware("Small card", float32="ran", bfloat16="refused")
    big = on_hardware("Big card", float32="ran", bfloat16="ran", int8="ran")
    reference = Reference(merge([small, big]))
    both, mixed, one = (
        opatlas.support(reference, "Add", "CUDA", types=kind)
        for kind in ("float32", "bfloat16", "int8")
    )
    assert (both.partial, both.reason) == (False, "a call ran on CUDA for T=float32")
    assert mixed.partial and "on Small card, a call was refused" in mixed.reason
    assert one.reason == "on Big card, a call ran on CUDA for T=int8"
    assert opatlas.support(reference, "Add", "small", types="bfloat16").status == "no-kernel"


def test_a_tree_is_not_called_by_the_name_of_its_framework():
    tree = release("", "CPU", "int8")
    build = replace(tree.inspected[0], framework="torch", build=SOURCE_TREE, evidence="source")
    [operator] = tree.operators
    kernels = (replace(operator.implementations[0], evidence="source"),)
    reference = Reference(merge([Catalog((replace(operator, implementations=kernels),), (build,))]))
    [grid] = [b for b in operator_page(reference.entries[0], reference).blocks if type(b) is Widget]
    assert "read in the source code of the library" in repr(grid.data)


def test_releases_sort_as_their_makers_mean_them():
    ordered = ["", "0.9", "1.9", "1.9.post1", "1.10.dev3", "1.10", "1.10.1", "10", "unreleased"]
    assert sorted(sorted(ordered), key=release_key) == ordered
