from hypothesis import given
from hypothesis import strategies as st

from opatlas.catalog.reference import Reference
from opatlas.formatters.markdown import MarkdownFormatter
from opatlas.model import Catalog, Operator, Schema, replace
from opatlas.pages.operator.inputs import page_inputs
from tests.catalogues import catalogues, examples, operators


def inputs_and_pages(catalog):
    reference = Reference(catalog)
    pages = dict(MarkdownFormatter().format(reference))
    inputs = page_inputs(reference.entries, reference)
    return {each.entry.page: (each, pages[each.entry.page]) for each in inputs}


@examples(60)
@given(catalogues, st.lists(operators("Mul"), max_size=1))
def test_a_page_changes_only_with_its_inputs(catalog, instead):
    before = inputs_and_pages(catalog)
    after = inputs_and_pages(replace(catalog, operators=(*catalog.operators[:2], *instead)))
    for path in before.keys() & after.keys():
        assert before[path][0] != after[path][0] or before[path][1] == after[path][1]


def test_a_new_operator_concerns_only_the_pages_that_link_to_it():
    old = Operator("Dye", schemas=(Schema(doc="See `Felt`."),)), Operator("Card"), Operator("Comb")
    before = inputs_and_pages(Catalog(old))
    after = inputs_and_pages(Catalog((*old, Operator("Felt"))))
    assert [path for path in before if before[path][0] != after[path][0]] == ["Dye.md", "Comb.md"]
