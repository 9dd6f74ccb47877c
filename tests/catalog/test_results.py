"""A call that runs and gives a wrong result keeps its status, and every output says so."""

import pytest

from opatlas.catalog.diff import compare
from opatlas.catalog.queries import support
from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Model, Node, Use
from opatlas.catalog.support.check_model import judge_model
from opatlas.formatters.csv import CsvFormatter
from opatlas.formatters.table import TableFormatter
from opatlas.model import (
    Attribute,
    Call,
    Catalog,
    Comparison,
    Inspection,
    Observation,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
)
from opatlas.pages.blocks import CodeBlock, Details
from opatlas.pages.operator.page import operator_page
from tests.catalogues import WITH_MODE
from tests.helpers import project, write

TYPES = ("float32", "float16", "int8", "int32")
AGREES = Comparison("agrees")
EXTREME = Comparison("differs", only_extreme_inputs=True)
WRONG = Comparison("differs", "NumPy", False, "x = [3, 4]", "[3.54]", "[5]", "print(5)", WITH_MODE)


def catalog(*compared):
    schema = Schema(
        inputs=(Parameter("x", "T"),),
        attributes=(Attribute("mode", "string", "b"),),
        type_constraints=(TypeConstraint("T", TYPES),),
    )
    calls = (
        Observation("NPU", "ran", {"T": kind}, comparison=comparison)
        for kind, comparison in zip(TYPES, compared, strict=False)
    )
    build = Inspection("acme", domains=("d",), evidence="measured", measured=("NPU",))
    return Catalog((Operator("Pool", "d", schemas=(schema,), observations=(*calls,)),), (build,))


MIXED = catalog(WRONG, EXTREME, AGREES, None)
ANSWERS = [("differs", False), ("differs", True), ("agrees", False), (None, False)]


def results(reference):
    answers = [support(reference, "Pool", "NPU", types=kind) for kind in TYPES]
    assert {answer.status for answer in answers} == {"native"}
    return [(answer.result, answer.only_extreme_inputs) for answer in answers]


def test_each_type_has_its_own_result_and_no_type_hides_a_difference():
    assert results(Reference(MIXED)) == ANSWERS
    overall = support(Reference(MIXED), "Pool", "NPU")
    assert (overall.result, overall.caveat) == ("differs", "but its result differs in some types")
    assert (
        "T=float32, but its result differs from that of NumPy, in this case: mode=a"
        in overall.reason
    )


def test_a_table_that_was_exported_keeps_the_results(tmp_path):
    write(tmp_path, dict(CsvFormatter().format(Reference(MIXED))))
    assert results(project("results:support.csv", base=tmp_path).reference()) == ANSWERS


def test_a_grid_that_was_exported_keeps_a_difference(tmp_path):
    write(tmp_path, dict(TableFormatter().format(Reference(catalog(WRONG)))))
    answer = support(project("results:support.md", base=tmp_path).reference(), "Pool", "NPU")
    assert (answer.status, answer.result) == ("native", "differs")


def test_a_model_is_told_only_of_the_nodes_that_may_differ():
    settings = {"same": (("mode", "a"),), "default": (), "other": (("mode", "c"),)}
    nodes = [
        Node(name, Use(Call("Pool", "d", ("float32",)), attributes=attributes))
        for name, attributes in settings.items()
    ]
    outcome = judge_model("m", Model(nodes), Reference(MIXED).support, ["NPU"])
    assert outcome.supported
    assert [node.node for node in outcome.differing] == ["same", "other"]


@pytest.mark.parametrize(
    "old, new, breaking",
    [
        (AGREES, WRONG, [True]),
        (AGREES, EXTREME, [True]),
        (EXTREME, WRONG, [True]),
        (WRONG, AGREES, [False]),
        (None, WRONG, [False]),
        (WRONG, None, [False]),
        (None, AGREES, []),
        (WRONG, Comparison("differs"), []),
    ],
)
def test_a_new_difference_is_breaking(old, new, breaking):
    assert [change.breaking for change in compare(catalog(old), catalog(new)).changes] == breaking


def test_the_page_shows_the_worst_case_and_its_script():
    reference = Reference(MIXED)
    blocks = operator_page(reference.entries[0], reference).blocks
    assert CodeBlock("Input:    x = [3, 4]\nResult:   [3.54]\nExpected: [5]", "text") in blocks
    assert Details("A script that repeats it", (CodeBlock("print(5)", "python"),)) in blocks
