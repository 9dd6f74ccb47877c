"""Questions in the words of programs."""

import pytest

import opatlas
from opatlas.catalog.reference import Reference
from opatlas.model import (
    Catalog,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
)


def operator(name, inputs, allowed, *aliases):
    formals = tuple(Parameter(f"x{n}", kind) for n, kind in enumerate(inputs.split()))
    kinds = tuple(allowed.split())
    schema = Schema(inputs=formals, type_constraints=(TypeConstraint("T", kinds),))
    kernel = Implementation(device="GPU", types={"T": kinds}, types_known=True)
    return Operator(name, "tensorflow", "", (schema,), (kernel,), aliases=aliases)


OPERATORS = (
    operator("Abs", "T", "float16 int8 int64", "tf.abs"),
    operator("ComplexAbs", "T", "complex64", "tf.abs"),
    operator("All", "bool T", "int32 int64"),
    operator("PoolGrad", "int32 T", "float16 float32"),
)
SEEN = Inspection("tensorflow", devices=("GPU",)), Inspection("torch", domains=("aten",))
REFERENCE = Reference(Catalog(OPERATORS, SEEN[:1]))


@pytest.mark.parametrize(
    "device",
    ["CUDA", "/physical_device:GPU:0", "DEVICE_GPU", "Place(gpu:0)", "paddle.CUDAPlace(0)"],
)
def test_a_device_as_programs_write_it(device):
    found = opatlas.support(REFERENCE, "Abs", device)
    assert (found.device, found.status) == ("GPU", "native")


@pytest.mark.parametrize(
    "device", ["torch.device('cuda:0')", "device(type='cuda', index=0)", "AutogradCUDA"]
)
def test_a_device_of_pytorch(device):
    reference = Reference(Catalog((Operator("sin", "aten", "", (Schema(),)),), SEEN[1:]))
    assert [one.device for one in opatlas.support(reference, "sin", device).answers] == ["CUDA"]


@pytest.mark.parametrize(
    ("word", "meant"),
    [("torch.long", "int64"), ("int8_t", "int8"), ("at::kHalf", "float16"), ("DT_HALF", "float16")],
)
def test_a_type_as_programs_write_it(word, meant):
    assert opatlas.support(REFERENCE, "Abs", types=word).types == {"T": meant}


def test_a_fixed_first_input_is_the_data_if_only_an_index_may_vary():
    assert opatlas.support(REFERENCE, "All", types="bool").status == "native"
    assert opatlas.support(REFERENCE, "All", types="float32").status == "invalid"
    assert opatlas.support(REFERENCE, "PoolGrad", types="int32").status == "invalid"


def test_a_function_picks_its_operator_by_the_type():
    assert opatlas.support(REFERENCE, "tf.abs", types="int8").operator == "Abs"
    assert opatlas.support(REFERENCE, "tf.abs", types="complex64").operator == "ComplexAbs"
    assert opatlas.support(REFERENCE, "Abs", types="complex64").status == "invalid"


def test_a_device_known_from_its_calls_is_answered_at_their_version():
    calls = Observation("NPU", "ran", version=14), Observation("CPU", "ran", version=19)
    relu = Operator("Relu", "d", "", (Schema(version=6), Schema(version=13)), observations=calls)
    answers = opatlas.support(Reference(Catalog((relu,))), "Relu").answers
    assert {one.device: one.version for one in answers} == {"NPU": 14, "CPU": 19}
