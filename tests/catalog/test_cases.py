"""Format 2 stored an observation's cases as words."""

from hypothesis import given
from hypothesis import strategies as st

from opatlas.model import Case, Catalog, Condition, Observation, Operator
from opatlas.model.cases import describe, describe_cases
from opatlas.model.migrations import migrated
from tests.catalogues import cases, cases_of


def read(detail, stored_format):
    stored = Catalog((Operator("A", observations=(Observation("CPU", "ran", detail=detail),)),))
    return migrated(stored, stored_format).operators[0].observations[0]


def test_words_of_format_2_become_cases():
    first = Condition("alone"), Condition("constant", ("starts", "ends"))
    second = Condition("equals", ("mode",), "a=b"), Condition("omitted", ("min", "max"))
    words = "alone, constant starts and ends (default); mode=a=b, without min or max; odd (unusual)"
    assert read(words, 2).cases == (
        Case(first, "default"),
        Case(second),
        Case((Condition("other", value="odd"),), "unusual"),
    )


def test_free_words_and_those_of_format_3_are_not_parsed():
    assert not read("8 of 20 calls: those with v=1, 2 or 3", 2).cases
    assert not read("mode=a (default)", 3).cases


@given(st.lists(cases, min_size=1, max_size=3).map(tuple))
def test_any_cases_are_read_back_from_their_words(written):
    assert cases_of(describe_cases(written)) == written


@given(
    st.lists(st.sampled_from(["with ", "a", " and ", " or ", ", ", "; ", "=", " (default)", "\n"]))
)
def test_a_reader_sees_the_words_that_were_stored(parts):
    assert describe(read("".join(parts), 2)) == "".join(parts)
