"""`diff`, `check-model`, `support` and the pages agree on what a change did to each call."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from opatlas.catalog.diff import compare
from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Use
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.placement import Placer
from opatlas.catalog.support.question import ask
from opatlas.model import Call, Catalog, Inspection, replace
from tests.catalogues import COMPARISONS, DEVICES, NAMES, TYPES, examples, operators

RUNS = ("native", "cast", "function")


@st.composite
def releases(draw):
    """Two releases with the same schemas, but for function bodies, and other kernels or calls."""
    old = [draw(operators(name)) for name in NAMES]
    new = []
    for operator in old:
        changes = {
            "implementations": tuple(k for k in operator.implementations if draw(st.booleans())),
            "observations": tuple(
                replace(
                    call,
                    outcome=draw(st.sampled_from([call.outcome, "ran", "refused"])),
                    comparison=draw(st.sampled_from(COMPARISONS)),
                )
                for call in operator.observations
            ),
            "schemas": tuple(replace(schema, expansions=()) for schema in operator.schemas),
        }
        new.append(replace(operator, **{k: v for k, v in changes.items() if draw(st.booleans())}))
    framework = draw(st.sampled_from(["acme", "onnxruntime"]))
    build = Inspection(framework, "1", "", DEVICES, ("d",), evidence="registered")
    sides = [Catalog(tuple(side), (build,)) for side in (old, new)]
    return sides[:: draw(st.sampled_from([1, -1]))]


def answer(reference, name, device, schema, types):
    """That of `support`, after checking that `check-model` and the pages do not contradict it."""
    operator, support = reference.find(name).operator, reference.support
    words = [f"{parameter}={kind}" for parameter, kind in types.items()]
    said = ask(support, operator, device, schema.version, words, schema.overload)[0]
    use = Use(Call(name, "d"), schema.version, overload=schema.overload, types=(*types.items(),))
    placed = Placer(support, [device], 1).place(use).verdict
    if said.status in RUNS and not said.caveat:
        assert placed.runs
    if placed.runs and said.status in RUNS:
        assert placed.result.brief == said.result
    assert not (said.status == "no-kernel" and placed.runs)
    if len(types) == 1:
        summary = reference.verdicts[operator.key]
        begun = [s for s in summary.stages if (s.since or 0) <= (schema.version or 0)]
        cells = summary.on(device, (begun or summary.stages)[-1], schema.overload).by_type
        cell = cells.get(*types.values()) or cells[OTHER_TYPES]
        assert (cell.status, cell.result.brief) == (said.status, said.result)
    return said


def calls(catalog):
    for operator, device in product(catalog.operators, DEVICES):
        for schema in operator.schemas:
            names = [constraint.name for constraint in schema.type_constraints]
            for kinds in product(TYPES, repeat=len(names)) if names else ():
                yield operator.name, device, schema, dict(zip(names, kinds, strict=True))


def concerns(change, name, device, schema, types):
    def has(combination):
        return all({kind, OTHER_TYPES} & {*combination.get(n, [kind])} for n, kind in types.items())

    place = change.name, change.device, change.overload
    return place == (name, device, schema.overload) and any(map(has, change.types or [{}]))


@examples(150)
@given(releases())
def test_a_call_that_stops_running_is_breaking_and_one_that_still_runs_is_not(sides):
    changes = [change for change in compare(*sides).changes if not change.engine]
    references = [Reference(side) for side in sides]
    for call in calls(sides[0]):
        before, after = (answer(reference, *call) for reference in references)
        if (before.evidence == "measured") != (after.evidence == "measured"):
            continue  # only one side made the call, so it is not compared
        breaking = [change for change in changes if change.breaking and concerns(change, *call)]
        ran = before.status in RUNS and "only" not in before.caveat
        if ran and after.status in ("no-kernel", "invalid"):
            assert breaking, (call, before, after)
        if (before.result, after.result) == ("agrees", "differs"):
            assert breaking, (call, before, after)
        version = call[2].version
        if after.status in RUNS and not after.caveat:
            exact = [c for c in breaking if version is None or version in c.versions]
            assert not [c for c in exact if OTHER_TYPES not in repr(c.types)], (call, after)
