"""A new field of the model cannot be published before someone has decided how."""

from opatlas import model
from opatlas.catalog.published_fields import AS_THEY_ARE, published

# `Publication` removes hidden names from these, and test_publication.py plants one in each.
CLEANED = {
    model.Call: "name domain",
    model.Case: "conditions",
    model.Catalog: "operators inspected tiers",
    model.Comparison: "reference worst_input worst_result worst_expected script cases",
    model.Condition: "names value",
    model.Expansion: "calls",
    model.Inspection: "domains opsets only unread options",
    model.Observation: "message detail calls cases sample comparison",
    model.Operator: "schemas conflicts observations",
    model.Opset: "schemas",
    model.Schema: "facts expansions definition",
    model.Unread: "reason names file",
}


def test_every_field_is_published_as_it_is_or_cleaned():
    kinds = [
        kind for kind in model.Fact.__subclasses__() if kind.__module__ == model.Fact.__module__
    ]
    for kind in kinds:
        known = f"{AS_THEY_ARE.get(kind, '')} {CLEANED.get(kind, '')}".split()
        assert sorted(known) == sorted(kind.__struct_fields__), kind


def test_a_field_that_is_not_listed_is_left_empty():
    call = model.Observation("CPU", "ran", message="a secret")
    assert published(call) == model.Observation("CPU", "ran")
