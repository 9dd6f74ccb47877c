import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opatlas_sources.tensorflow.registration import op_from_calls
from tests.scanning.cpp.trees import scan


def schema(*calls):
    return op_from_calls("Op", [(method, rest) for method, *rest in calls], None).schemas[0]


@pytest.mark.parametrize(
    ("spec", "kind", "default", "allowed", "minimum"),
    [
        ("a: int", "int", None, (), None),
        ("a : int >= -2 = 0", "int", "0", (), -2),
        ("a: float = 0.1", "float", "0.1", (), None),
        ("a: float = -inf", "float", "-inf", (), None),
        ("a: bool = false", "bool", "False", (), None),
        ("a: string = ''", "string", "", (), None),
        (r"a: string = 'it\'s DT_FLOAT # <<x'", "string", "it's DT_FLOAT # <<x", (), None),
        ("a: {'x', \"y}\", } = 'x'", "string", "x", ("x", "y}"), None),
        ("a: {half, float} = DT_HALF", "type", "float16", ("float32", "float16"), None),
        ("a: list({int64, bool}) >= 0 = []", "list(type)", "[]", ("int64", "bool"), 0),
        ("a: list(type) = [DT_DOUBLE]", "list(type)", "[float64]", (), None),
        ("a: list(string) = ['p', 'q']", "list(string)", '["p", "q"]', (), None),
        ("a: shape = { unknown_rank: true }", "shape", "unknown rank", (), None),
        ("a: shape = { dim { size: 2 } dim { size: -1 } }", "shape", "[2, None]", (), None),
        ("a: list(func) = []", "list(func)", "[]", (), None),
        ("a: func = { name: 'f' }", "func", "f", (), None),
        ("a: quaternion = 1+2i", "quaternion", "1+2i", (), None),
    ],
)
def test_attr(spec, kind, default, allowed, minimum):
    (attr,) = schema(("Attr", spec)).attributes
    assert (attr.type, attr.default, attr.allowed, attr.minimum) == (
        kind,
        default,
        allowed,
        minimum,
    )
    assert attr.required == (default is None)


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ([("Attr", "T type")], "expected `NAME: TYPE"),
        ([("Attr", "T: {flaot}")], "`flaot` is no element type"),
        ([("Attr", "a: float >= 1")], "only an int or a list"),
        ([("Attr", "a: int = 'x'")], "is no valid int"),
        ([("Attr", "a: list(int) = 1")], "square brackets"),
        ([("Attr", "a: int"), ("Attr", "a: bool")], "more than one attr named `a`"),
        ([("Input", "x: T")], "`T` is neither"),
        ([("Input", "x: N * float")], "`N`, which is no attr of type int"),
        ([("Input", "x: a"), ("Attr", "a: int")], "no attr of type type"),
        ([("Output", "y: Ref(float")], "expected `name: TYPE`"),
        ([("Doc", "Hi.\n\nx: gone")], "describes `x`"),
        ([("Deprecated", "kVersion", "why")], "not a number"),
        ([("Input",)], "wrong number"),
    ],
)
def test_bad_spec_names_the_operator_and_the_cause(calls, cause):
    with pytest.raises(ValueError, match="Op") as error:
        schema(*calls)
    assert cause in str(error.value)


def test_doc_is_split_among_the_members_wherever_it_stands():
    found = schema(
        ("Doc", "\r\nAdds.  \r\n\r\nAt length.\r\n\r\nx: The first\r\n  of all.\r\ny:= A sum.\r\n"),
        ("Input", "x: float"),
        ("Output", "y: float"),
        ("SetShapeFn",),
    )
    assert found.doc == "Adds.\n\nAt length."
    assert found.inputs[0].description == "The first\nof all."
    assert found.outputs[0].description == "A sum."


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Eigen::half", "float16"),
        ("int64_t", "int64"),
        ("::tensorflow::int32", "int32"),
        ("std :: complex < double >", "complex128"),
        ("tstring", "string"),
        ("unsigned  char", "uint8"),
        ("Eigen::QUInt8", "quint8"),
        ("DT_DOUBLE", "float64"),
    ],
)
def test_kernel_types_have_the_shared_spelling(tmp_path, spelling, name):
    builder = f'Name("Op").Device(::tensorflow::DEVICE_GPU).TypeConstraint<{spelling}>("T")'
    found = scan(tmp_path, f'REGISTER_KERNEL_BUILDER({builder}.Label("fast"), K);')
    assert found.kernels("Op", "device", "engine", "types") == [("GPU", "fast", {"T": (name,)})]


PIECES = st.sampled_from(
    [
        *"a T N x : : = >= * { } ( ) [ ] , ' \" \\ # <<E 1 -1 1e99 99999999999999999999".split(),  # noqa: SIM905
        *("list", "Ref", "int", "float", "type", "shape", "tensor", "func", "string", "numbertype"),
        *("DT_FLOAT", "DT_NEW", "dim", "size", " ", "\n", "é", "\0", "\\xff", "\\U99999999", "nan"),
    ]
)
STARTS = [
    "",
    "a: ",
    "a: list(",
    "a: {",
    "a: tensor = {",
    "a: string = '",
    "a: float = ",
    "a: int = ",
]
SPECS = st.builds(str.__add__, st.sampled_from(STARTS), st.lists(PIECES, max_size=8).map("".join))


@settings(max_examples=400)
@given(st.sampled_from(["Attr", "Attr", "Input", "Output", "Doc"]), SPECS)
def test_any_spec_gives_a_schema_or_a_cause(method, spec):
    try:
        found = schema(("Attr", "T: type"), ("Attr", "N: int"), (method, spec))
    except ValueError as error:
        assert "Op" in str(error)
    else:
        members = len(found.attributes) + len(found.inputs) + len(found.outputs)
        assert members == (2 if method == "Doc" else 3)


@given(st.lists(st.integers(-(2**63), 2**63 - 1), max_size=4), st.text(" \t\n", max_size=2))
def test_spacing_does_not_change_a_spec(numbers, gap):
    tokens = ["a", ":", "list", "(", "int", ")", ">=", "0", "=", str(numbers)]
    (attr,) = schema(("Attr", gap.join(tokens))).attributes
    assert (attr.type, attr.minimum, attr.default) == ("list(int)", 0, str(numbers))
