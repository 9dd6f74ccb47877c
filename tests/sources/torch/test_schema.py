import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opatlas.model import Attribute, Implementation, Parameter
from opatlas_sources.torch.dispatch import implementations
from opatlas_sources.torch.schema import parse_schema


def schema(text):
    return parse_schema(text).schemas[0]


def test_tensors_are_inputs_and_the_rest_are_attributes():
    text = "aten::add.out(Tensor self, Tensor? b=None, *, Scalar alpha=1, Tensor(a!) out)"
    operator = parse_schema(f"{text} -> Tensor(a!)", "ignored")
    (found,) = operator.schemas
    assert (operator.domain, operator.name, found.overload) == ("aten", "add", "out")
    assert found.inputs == (
        Parameter("self", "Tensor"),
        Parameter("b", "Tensor?", optional=True, default="None"),
        Parameter("out", "Tensor", traits=("keyword-only", "mutated")),
    )
    assert found.attributes == (Attribute("alpha", "Scalar", "1", traits=("keyword-only",)),)
    assert found.outputs == (Parameter("", "Tensor", traits=("alias of out",)),)


def test_the_signature_gains_its_namespace_and_loses_its_layout():
    operator = parse_schema(' f(Tensor x,\r\n     str s="a  b") -> ()\n', "lib")
    assert operator.schemas[0].signature == 'lib::f(Tensor x, str s="a  b") -> ()'


@pytest.mark.parametrize(
    ("written", "kind", "mutated"),
    [
        ("Tensor!", "Tensor", True),
        ("Tensor!?", "Tensor?", True),
        ("Tensor($0! -> )?", "Tensor?", True),
        ("Tensor(a!)[]", "Tensor[]", True),
        ("Tensor[](a!)", "Tensor[]", True),
        ("Tensor(a! -> a|b)", "Tensor", True),
        ("Tensor(a -> *)", "Tensor", False),
        ("Tensor?[]", "Tensor?[]", False),
        ("Dict(str,Tensor)", "Dict(str, Tensor)", False),
        ("(Tensor, int)[]", "(Tensor, int)[]", False),
    ],
)
def test_types_and_alias_annotations(written, kind, mutated):
    assert schema(f"f({written} x) -> ()").inputs == (
        Parameter("x", kind, traits=("mutated",) * mutated),
    )


@pytest.mark.parametrize(
    ("declared", "printed", "shown"),
    [
        ("float x=1e-05", "float x=1.0000000000000001e-05", "1e-05"),
        ("float x=1", "float x=1.", "1.0"),
        ("int x=Mean", "int x=1", "1"),
        ("ScalarType? x=long", "ScalarType? x=4", "int64"),
        ("MemoryFormat x=contiguous_format", "MemoryFormat x=0", "contiguous_format"),
        ("SymInt[2] x=1", "SymInt[2] x=[1, 1]", "1"),
        ("int[] x=[-2,-1]", "int[] x=[-2, -1]", "[-2, -1]"),
        ("str x='a, \"b\")'", 'str x="a, \\"b\\")"', 'a, "b")'),
        ("str x=''", 'str x=""', ""),
        ("DeviceIndex x=0", "int x=0", "0"),
    ],
)
def test_declared_and_printed_defaults_read_alike(declared, printed, shown):
    first, second = (schema(f"f({text}) -> ()").attributes for text in (declared, printed))
    assert first == second
    assert (first[0].default, first[0].required) == (shown, False)


def test_an_optional_type_without_a_default_must_be_passed():
    found = schema("f(Tensor? x, int? n) -> ()")
    assert (found.inputs[0].optional, found.attributes[0].required) == (False, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected the operator's name, but found the end"),
        ("f", r"expected `\(`"),
        ("f(Tensor x)", "expected `->`"),
        ("f(Tensor) -> ()", "the name of the Tensor argument"),
        ("f(Tensor x int y) -> ()", "found `int`"),
        ('f(str s="a) -> ()', r"expected `,` or `\)`"),
        ("f() -> Tensor x y", "the end of the schema"),
        pytest.param("f(" + "(" * 5000, "nested deeper than the limit", id="deep"),
        pytest.param("f(" + "int x, " * 20000, "longer than the limit", id="long"),
    ],
)
def test_a_malformed_schema_gives_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_schema(text)


PIECES = [*"()[],*!?=.|\"'\\-$ \n²٣", "->", "::", "...", "f", "Tensor", "int", "Dict", "1e999", "2"]


@given(st.sampled_from(["", "f(", "f(int x=", "f() -> "]), st.lists(st.sampled_from(PIECES)))
def test_any_text_parses_or_raises_value_error(start, pieces):
    with contextlib.suppress(ValueError):
        assert parse_schema(start + "".join(pieces)).name


ARGUMENTS = st.lists(
    st.tuples(
        st.sampled_from(["Tensor", "Tensor[]", "int[2]?", "Dict(str, int)", "a.b.Class"]),
        st.sampled_from(["", "(a)", "(a!)", "!"]),
        st.sampled_from([None, "None", "-1", "[1, 2, 3]"]),
    ),
    max_size=6,
)


@given(ARGUMENTS, st.integers(0, 6), st.sampled_from([", ", ",", " ,\n\t"]))
def test_what_is_written_is_read_back(arguments, star, comma):
    texts, expected = [], {}
    for n, (kind, alias, default) in enumerate(arguments):
        texts += ["*"] if n == star else []
        texts += [f"{kind}{alias} x{n}{f'={default}' if default else ''}"]
        traits = ("keyword-only",) if n >= star else ()
        traits += ("mutated",) if "!" in alias else ()
        expected[f"x{n}"] = (kind, default, traits)
    found = schema(f"f({comma.join(texts)}) -> ()")
    read = {a.name: (a.type, a.default, a.traits) for a in (*found.inputs, *found.attributes)}
    assert read == expected


@pytest.mark.parametrize(
    ("key", "device", "engine"),
    [
        ("CUDA", "CUDA", ""),
        ("cpu", "CPU", ""),
        ("npu", "NPU", ""),
        ("privateuseone", "PrivateUse1", ""),
        ("SparseCsrCUDA", "CUDA", "SparseCsr"),
        ("MkldnnCPU", "CPU", "Mkldnn"),
        ("", "", "CompositeImplicitAutograd"),
        ("default", "", "CompositeExplicitAutograd"),
    ],
)
def test_dispatch_keys(key, device, engine):
    assert implementations(key, "out", "f") == (
        Implementation(device, engine, "f", "out", composite=not device),
    )


@pytest.mark.parametrize(
    "key", ["Autograd", "AutogradCUDA", "AutocastCPU", "Tracer", "Meta", "meta", "SparseMeta"]
)
def test_other_keys_are_no_device(key):
    assert implementations(key) == ()
