import random

from opatlas.catalog.partial_update import changed_operators
from opatlas.catalog.reference import Reference
from opatlas.catalog.settings import Settings
from opatlas.model import Catalog, Implementation, Operator, Schema, replace
from opatlas.pages.operator.page import operator_page

WORDS = [a + b for a in ("ta", "ro", "mi", "su") for b in ("les", "wan", "kor", "pit")]


def test_a_revised_reference_gives_the_pages_of_a_fresh_one():
    chance, settings = random.Random(0), Settings((), exclude=("Op0[0-4]",))

    def operator(number):
        schema = Schema(doc=f"{' '.join(chance.sample(WORDS, 4))}.")
        kernel = Implementation("CPU", symbol=chance.choice(WORDS))
        return Operator(f"Op{number:02}", schemas=(schema,), implementations=(kernel,))

    def pages(reference):
        return reference.catalog, [operator_page(entry, reference) for entry in reference.entries]

    operators = [operator(number) for number in range(40)]
    reference = Reference(Catalog(tuple(operators)), settings)
    for _ in range(15):
        before, earlier = pages(reference), reference
        numbers = chance.sample(range(40), 3)
        for number in numbers:
            operators[number] = operator(number)
        reference = reference.revised([operators[number] for number in numbers])
        assert pages(reference) == pages(Reference(Catalog(tuple(operators)), settings))
        assert pages(earlier) == before


def test_what_changes_a_shape():
    plain = Operator("A", schemas=(Schema(doc="One."),))
    reworded, other = replace(plain, schemas=(Schema(doc="Two."),)), Operator("B")
    assert changed_operators(Catalog((plain, other)), Catalog((reworded, other))) == [reworded]
    assert changed_operators(Catalog((plain,)), Catalog((plain, other))) is None
    for change in (
        {"tier": "Extra"},
        {"aliases": ("lib.a",)},
        {"schemas": (Schema(version=2),)},
        {"implementations": (Implementation("NPU"),)},
    ):
        assert changed_operators(Catalog((plain,)), Catalog((replace(plain, **change),))) is None
