import msgspec
import pytest

from opatlas.catalog.diff.schemas import compare_schemas
from opatlas.model import Attribute, Expansion, Location, Parameter, Schema, TypeConstraint, replace

X, W = Parameter("X", "T"), Parameter("W", "T")
AXIS = Attribute("axis", "int", "1")
T = TypeConstraint("T", ("float32", "int8"))
OLD = Schema(doc="Does it.", inputs=(X, W), attributes=(AXIS,), type_constraints=(T,))

CASES = [
    ({"location": Location("moved.cc", 9), "doc_base": "x", "doc": "  Does\nit.\n"}, []),
    ({"doc": "Does more."}, ["The description changed."]),
    ({"inputs": (X,)}, ["! Input `W` was removed."]),
    ({"inputs": (X, W, Parameter("B"))}, ["! New required input `B`."]),
    ({"inputs": (X, W, Parameter("B", optional=True))}, ["New optional input `B`."]),
    ({"inputs": (X, Parameter("K", "T"))}, ["! Input `W` is now named `K`."]),
    ({"inputs": (X, Parameter("K", "T")), "version": 2}, ["Input `W` is now named `K`."]),
    (
        {"inputs": (W, X)},
        ["! Input `W` moved from position 2 to 1.", "! Input `X` moved from position 1 to 2."],
    ),
    ({"inputs": (X, replace(W, optional=True))}, ["Input `W` is now optional."]),
    ({"inputs": (X, replace(W, description="Weights."))}, ["The description of W changed."]),
    (
        {"inputs": (X, replace(W, type="int8"))},
        [
            "The type of input `W` changed from `T` to `int8`.",
            "! Input `W` no longer allows float32.",
        ],
    ),
    (
        {"inputs": (X, W, Parameter("axis", optional=True)), "attributes": ()},
        ["! Attribute `axis` became an optional input."],
    ),
    ({"inputs": (X,), "attributes": (AXIS, Attribute("W"))}, ["! Input `W` became an attribute."]),
    (
        {"attributes": (replace(AXIS, default="-1"),)},
        ["! The default of attribute `axis` changed from `1` to `-1`."],
    ),
    (
        {"attributes": (replace(AXIS, default=None, required=True),)},
        [
            "! The default of attribute `axis` was `1`, and is no longer given.",
            "! Attribute `axis` is now required.",
        ],
    ),
    (
        {"attributes": (replace(AXIS, allowed=("0", "1")),)},
        ["! Attribute `axis` now allows only 0, 1."],
    ),
    (
        {"attributes": (Attribute("{}", default=""), AXIS)},
        ['New optional attribute `{}`, by default `""`.'],
    ),
    (
        {"attributes": (AXIS, Attribute("N", required=True, inferred_from=("X",)))},
        ["New attribute `N`."],
    ),
    (
        {"type_constraints": (replace(T, types=("int8", "bfloat16")),)},
        ["! Type `T` no longer allows float32.", "Type `T` also allows bfloat16."],
    ),
    ({"type_constraints": (replace(T, types=T.types[::-1]),)}, []),
    ({"deprecated": True}, ["It is now deprecated."]),
]


@pytest.mark.parametrize(("edits", "expected"), CASES)
def test_sentences_and_what_breaks(edits, expected):
    changes = compare_schemas(OLD, replace(OLD, **edits))
    assert ["! " * change.breaking + change.sentence for change in changes] == expected


def test_a_renamed_type_parameter_breaks_nothing():
    inputs = replace(X, type="U"), replace(W, type="U")
    changes = compare_schemas(
        OLD, replace(OLD, inputs=inputs, type_constraints=(replace(T, name="U"),))
    )
    assert changes
    assert not any(change.breaking for change in changes)


def others(fact, skipped=()):
    """The fact with each of its fields changed in turn."""
    special = {"variadic": "mixed", "facts": {"a": ("b",)}, "expansions": (Expansion(),)}
    for field in msgspec.structs.fields(fact):
        value = getattr(fact, field.name)
        if field.name not in skipped:
            other = {str: "other", bool: not value, tuple: ("other",)}.get(type(value), 1)
            yield replace(fact, **{field.name: special.get(field.name, other)})


def test_no_field_changes_unnoticed():
    lists = ("inputs", "outputs", "attributes", "type_constraints")
    incidental = ("version", "overload", "location", "doc_base", "doc_syntax", "borrowed")
    incidental += ("builds",)  # they say who reported it
    incidental += ("definition",)  # it only prints the expansions, which are compared
    edited = [
        *others(OLD, lists + incidental),
        *(replace(OLD, inputs=(X, other)) for other in others(W)),
        *(replace(OLD, attributes=(other,)) for other in others(AXIS)),
        *(replace(OLD, type_constraints=(other,)) for other in others(T)),
        replace(OLD, outputs=(X,)),
    ]
    assert [
        new for new in edited if not (compare_schemas(OLD, new) and compare_schemas(new, OLD))
    ] == []
