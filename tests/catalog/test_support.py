from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opatlas.catalog.support import Support
from opatlas.catalog.support.coverage import cover
from opatlas.catalog.support.question import ask
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.verdict import Limit
from opatlas.model import (
    Call,
    Catalog,
    Expansion,
    Implementation,
    Inspection,
    Operator,
    Opset,
    Parameter,
    Schema,
    TypeConstraint,
    replace,
)
from tests.helpers import project, write

TYPES = ("float32", "float16", "int8", "int32")
CPU = Inspection("acme", "1", devices=("CPU",))


def schema(version=None, **more):
    return Schema(
        version,
        inputs=(Parameter("X", "T"),),
        outputs=(Parameter("Y", "T"),),
        type_constraints=(TypeConstraint("T", TYPES),),
        **more,
    )


def kernel(*types, device="CPU", **more):
    return Implementation(device, types={"T": types}, types_known=True, **more)


def answer(operator, *others, device="CPU", version=None, types=(), seen=CPU):
    return ask(Support(Catalog((operator, *others), (seen,))), operator, device, version, types)[0]


@pytest.mark.parametrize(
    ("versions", "covered"),
    [((11, None), [11]), ((11, 12), [11, 12]), ((12, 20), [12, 13, 14]), ((14, None), [14])],
)
def test_which_versions_a_kernel_covers(versions, covered):
    operator = Operator(
        "A",
        schemas=tuple(map(schema, (11, 12, 13))),
        implementations=(kernel("int8", versions=versions),),
    )
    statuses = {n: answer(operator, version=n).status for n in range(10, 15)}
    assert statuses == {10: "invalid"} | {
        n: "native" if n in covered else "no-kernel" for n in range(11, 15)
    }


@pytest.mark.parametrize(
    ("inspected", "status"),
    [("", "unknown"), ("inspected: [{framework: acme, devices: [CPU]}]", "no-kernel")],
)
def test_a_manifest_with_an_open_ended_kernel(tmp_path, inspected, status):
    manifest = f"""{inspected}
operators:
  - name: A
    schemas: [{{version: 11}}, {{version: 12}}, {{version: 13}}]
    implementations: [{{device: CPU, versions: [11, null]}}]
"""
    catalog = project("manifest:o.yaml", base=write(tmp_path, {"o.yaml": manifest})).collect()
    at_11, at_12 = (ask(Support(catalog), catalog.operators[0], "CPU", n)[0] for n in (11, 12))
    assert (at_11.status, at_12.status) == ("native", status)
    assert "version 12 is not covered" in at_12.reason


def test_a_kernel_without_types_says_yes_only_until_a_type_is_asked():
    operator = Operator("a", schemas=(Schema(),), implementations=(Implementation("CPU"),))
    assert (answer(operator).status, answer(operator).caveat) == ("native", "types unknown")
    assert answer(operator, types=["T=float16"]).status == "unknown"


def test_no_kernel_is_only_said_of_what_was_seen_in_full():
    operator = Operator(
        "A", "x", schemas=(schema(),), implementations=(kernel("int8", device="GPU"),)
    )
    assert answer(operator).status == "no-kernel"
    assert answer(operator, seen=replace(CPU, domains=("y",))).status == "unknown"
    assert answer(operator, device="GPU", types=["int8"]).status == "native"
    assert answer(operator, device="GPU", types=["int32"]).status == "unknown"
    for deviceless in (Implementation(composite=True), Implementation()):
        assert answer(replace(operator, implementations=(deviceless,))).status == "unknown"


@pytest.mark.parametrize(
    ("more", "clause"),
    [
        ({"engine": "CUDNN"}, "engine CUDNN"),
        ({"condition": "USE_X"}, "a build with USE_X"),
        ({"constraints": {"layout": ("NCHW",)}}, "layout NCHW"),
    ],
)
def test_a_condition_is_named_unless_a_plain_kernel_serves(more, clause):
    kernels = (kernel("int8", "int32", **more), kernel("int32"))
    operator = Operator("A", schemas=(schema(),), implementations=kernels)
    assert answer(operator, types=["int8"]).reason.endswith(f"it needs {clause}")
    assert not answer(operator, types=["int32"]).caveat


def test_a_special_engine_does_not_speak_for_its_device():
    sparse, dense = Implementation("CPU", "Sparse"), Implementation("CPU", overload="out")
    operator = Operator("a", schemas=(Schema(),), implementations=(sparse,))
    for types in ([], ["float32"]):
        assert answer(operator, types=types).caveat == "Sparse only, types unknown"
    assert answer(operator, device="CUDA").alternatives == ()
    composite = replace(operator, implementations=(sparse, Implementation(composite=True)))
    assert (answer(composite).status, answer(composite).caveat) == ("unknown", "composite")
    assert answer(replace(operator, implementations=(sparse, dense))).overload == "out"


def test_overloads_are_answered_apart():
    schemas = (schema(), schema(overload="out"))
    operator = Operator("a", schemas=schemas, implementations=(kernel("int8", overload="out"),))
    answers = ask(Support(Catalog((operator,), (CPU,))), operator)
    assert {a.overload: a.status for a in answers} == {"": "no-kernel", "out": "native"}


def function(name, callee, **more):
    body = Expansion(1, calls=(Call(callee, "", ("T",), ("T",)),), **more)
    return Operator(name, schemas=(schema(1, expansions=(body,)),))


def test_a_function_runs_in_the_types_that_its_body_does():
    leaf = Operator("Leaf", schemas=(schema(1),), implementations=(kernel("int8"),))
    operators = function("Outer", "Inner", until=4), function("Inner", "Leaf"), leaf
    assert answer(*operators, types=["int8"]).status == "function"
    assert answer(*operators, types=["int8"], version=5).status == "no-kernel"
    refused = answer(*operators, types=["int32"])
    assert (refused.status, refused.alternatives) == ("no-kernel", ("T=int8",))
    assert "needs Leaf" in refused.reason
    assert answer(function("Loop", "Loop"), types=["int8"]).status == "unknown"


def test_a_runtime_goes_by_the_schemas_that_it_has():
    kernels = (kernel("int8", versions=(1, None)),)
    operator = Operator("A", schemas=(schema(1), schema(2)), implementations=kernels)
    seen = replace(CPU, framework="onnxruntime", opsets=(Opset("", 2, {"A": (1,)}),))
    assert answer(operator, version=2, seen=seen).status == "native"
    assert "up to opset 2" in answer(operator, version=3, seen=seen).reason


some_types = st.lists(st.sampled_from(TYPES), min_size=1, unique=True).map(tuple)


@given(st.lists(st.dictionaries(st.sampled_from("ABC"), some_types), max_size=5))
def test_coverage_neither_invents_nor_loses_a_combination(registered):
    operator = Operator(
        "A",
        schemas=(Schema(type_constraints=tuple(TypeConstraint(name, TYPES) for name in "ABC")),),
        implementations=tuple(
            Implementation("CPU", types=of, types_known=True) for of in registered
        ),
    )
    target = Target(Support(Catalog((operator,), (CPU,))), operator, "CPU")
    coverage = cover(target)
    expected = {c for of in registered for c in product(*(of.get(name, TYPES) for name in "ABC"))}
    assert {c for r in coverage.boxes() if r.verdict.runs for c in product(*r.box)} == expected
    others = [{combination[at] for combination in expected} for at in (1, 2)]
    for kind, verdict in coverage.by_type("A").items():
        found = {combination[1:] for combination in expected if combination[0] == kind}
        assert verdict.runs == bool(found)
        is_mixed = bool(found) and found != set(product(*others))
        assert verdict.has(Limit.PARTIAL) == (is_mixed and (kind, kind) not in found)


def test_too_many_combinations_are_not_tried():
    names = [f"T{number}" for number in range(40)]
    operator = Operator(
        "A",
        schemas=(Schema(type_constraints=tuple(TypeConstraint(name, TYPES) for name in names)),),
        implementations=(Implementation("CPU", types=dict.fromkeys(names, ("int8",))),),
    )
    assert [c.status for c in answer(operator).combinations] == ["native", "unknown"]


def test_an_alternative_that_only_adds_to_another_is_left_out():
    kinds = ("int8", "uint8", "int16")
    schema = Schema(type_constraints=(TypeConstraint("A", kinds), TypeConstraint("B", kinds)))
    kernels = tuple(
        Implementation("CPU", types={"A": (kind,), "B": ("int8",)}, types_known=True)
        for kind in ("int8", "uint8")
    )
    operator = Operator("Mix", schemas=(schema,), implementations=kernels)
    support = Support(Catalog((operator,), (Inspection("acme", devices=("CPU",)),)))
    answer = ask(support, operator, "CPU", types=["A=uint8", "B=int16"])[0]
    assert answer.alternatives == ("B=int8",)
