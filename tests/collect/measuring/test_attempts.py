"""What is said to set a failure apart."""

from opatlas.collect import Attempt
from opatlas.collect.measuring.observations import observations
from opatlas.model import Comparison
from opatlas.model.cases import describe
from tests.catalogues import cases_of


def conditions(words):
    return cases_of(words)[0].conditions if words else ()


def details(*calls, **fields):
    attempts = [Attempt("a:A", end, conditions=conditions(words), **fields) for end, words in calls]
    return {seen.outcome: describe(seen) for seen in observations(attempts, "CPU")["a:A"]}


def test_every_setting_that_failed_is_kept():
    failed = [("refused", f"mode={number}") for number in range(5)]
    assert details(("ran", ""), *failed)["refused"] == "mode=0; mode=1; mode=2; mode=3; mode=4"


def test_no_setting_is_blamed_if_the_plain_call_failed_too():
    found = details(("refused", ""), ("refused", "mode=a"), ("ran", "mode=b"))
    assert found == {"ran": "mode=b", "refused": ""}


def test_of_fully_described_calls_only_what_decides_the_outcome_is_kept():
    found = details(
        ("refused", "with bias, how=mean, 2-D x"),
        ("ran", "with bias, how=sum, 3-D x"),
        ("ran", "without bias, how=max, 2-D x"),
        defaults=conditions("how=mean"),
        fully_described=True,
    )
    assert found == {"refused": "how=mean (default)", "ran": "how=sum; how=max"}


def test_an_observation_has_the_worst_comparison():
    extreme = Comparison("differs", only_extreme_inputs=True)
    compared = [None, Comparison("agrees"), extreme, Comparison("differs"), extreme]
    attempts = [Attempt("a:A", "ran", sample=n, comparison=c) for n, c in enumerate(compared)]
    (seen,) = observations(attempts, "CPU")["a:A"]
    assert seen.comparison == Comparison("differs")
