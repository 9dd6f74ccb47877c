from opatlas_sources.torch.schema import parse_schema
from opatlas_sources.torch.schema_docs import documented

DOC = """
pick(mask, input) -> Tensor

Args:
    mask (Tensor): chooses the elements
    input (Tensor): the values

Returns:
    the chosen values

.. function:: pick(mask, limit) -> Tensor
   :noindex:

Args:
    mask (Tensor): is counted
    limit (int): the most to count
"""


def descriptions(text, **options):
    schema = documented(parse_schema(text).schemas[0], DOC, **options)
    assert schema.doc == DOC
    return [item.description for item in (*schema.inputs, *schema.attributes, *schema.outputs)]


def test_each_overload_takes_the_part_that_describes_it():
    first = descriptions("pick(Tensor mask, Tensor self) -> Tensor")
    assert first == ["chooses the elements", "the values", "the chosen values"]
    second = descriptions("pick.n(Tensor mask, int limit) -> Tensor")
    assert second == ["is counted", "the most to count", ""]


def test_a_tensors_description_is_not_given_to_a_number():
    assert descriptions("pick.s(Tensor mask, Scalar self) -> ()") == ["chooses the elements", ""]


def test_a_wrapper_describes_only_tensors():
    assert descriptions("pick(Tensor mask, int limit) -> ()", is_wrapper=True) == ["is counted", ""]
