import pytest

from opatlas.model import Operator
from opatlas_sources.torch.rules import TorchRules
from opatlas_sources.torch.schema import parse_schema
from opatlas_sources.torch.side_effects import has_side_effects


@pytest.mark.parametrize(
    ("ordinary", "overloads"),
    [
        ("Tensor", [".Scalar(Tensor self, Scalar other)", ".Tensor(Tensor self, Tensor other)"]),
        ("int", [".Dimname(Tensor self, str dim)", ".int(Tensor self, int dim)"]),
        ("", [".dim(Tensor self, int dim)", "(Tensor self)"]),
        ("self", ["(Tensor condition)", ".self(Tensor condition, Tensor self, Tensor other)"]),
        ("float", [".Tensor(Tensor self, Tensor p)", ".float(Tensor self, float p=0.5)"]),
        ("two", [".out(Tensor self, *, Tensor(a!) out)", ".two(Tensor self, int a, int b)"]),
    ],
)
def test_the_overload_that_an_ordinary_call_reaches(ordinary, overloads):
    schemas = tuple(parse_schema(f"f{text} -> Tensor").schemas[0] for text in overloads)
    assert TorchRules().ordinary_overload(Operator("f", schemas=schemas)) == ordinary


@pytest.mark.parametrize(
    ("schema", "is_left_out"),
    [
        ("image::read_file(str name)", True),
        ("acme::load_table(Tensor x, str name)", True),
        ("acme::lookup(Tensor x, str tablePath)", True),
        ("_C::custom_all_reduce(int handle, Tensor x)", True),
        ("acme::shard(Tensor x, str group_name)", True),
        ("acme::write_cache(Tensor x, Tensor cache)", False),
        ("acme::log_softmax(Tensor x, str how)", False),
        ("acme::profile_mask(Tensor x)", False),
    ],
)
def test_a_name_or_an_argument_shows_side_effects(schema, is_left_out):
    assert has_side_effects(parse_schema(f"{schema} -> Tensor")) == is_left_out


def test_an_operator_with_no_result_is_there_for_its_side_effects():
    assert has_side_effects(parse_schema("acme::report(Tensor x) -> ()"))
    assert not has_side_effects(parse_schema("acme::scale(Tensor(a!) x) -> ()"))
