"""Models that ONNX Runtime refuses, and nodes that it never looks up. It runs each of them here."""

import onnx
import pytest

from opatlas.catalog.support.check_model import check_model
from opatlas_sources.onnx.modes import ACCEPTED
from tests.real_models import make_onnx
from tests.real_models.outcomes import recorded
from tests.real_models.random_graphs import random_models

HEADER = '<ir_version: 10, opset_import: ["": 22, "com.microsoft": 1]> g '
PLAIN = "(float[1] x, bool c) => (y) { %s }"
IF = "y = If(c) <then_branch = t () => (float[1] %s) {%s}, else_branch = e () => (e) {e=Abs(x)}>"
NARROW = "a = Cast<to = 16>(x)"


@pytest.fixture
def judged(support, tmp_path):
    """Gives our outcome, once it has agreed with the runtime."""

    def judge(model):
        model = onnx.parser.parse_model(HEADER + model) if isinstance(model, str) else model
        onnx.save(model, path := tmp_path / "m.onnx")
        make_onnx.run(path)
        ((_, error),) = recorded(tmp_path)
        outcome = check_model(str(path), support, "CPU")
        assert outcome.supported is (not error), (error, outcome.blockers)
        return outcome

    return judge


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (PLAIN % "y = Add(x, nowhere)", "input nowhere comes from nowhere"),
        (PLAIN % "a = Add(x, y)  y = Relu(a)", "input y depends on a cycle"),
        (PLAIN % "y = Add(x, y)", "input y depends on a cycle"),
        (PLAIN % "z = Relu(x)", "no node of the graph gives its output y"),
        (PLAIN % "y = Relu(x)  y = Abs(x)", "output y is already defined"),
        (PLAIN % "a = Relu(x)  c = Abs(x)  y = Abs(a)", "output c is already defined"),
        (PLAIN % "[n] a = Relu(x)  [n] y = Relu(a)", "two nodes are named n"),
        (PLAIN % (IF % ("a", "a = Abs(nowhere)")), "nowhere (in then_branch"),
        (PLAIN % (IF % ("x", "")), "gives its output x (in then_branch"),
        (PLAIN % ("a = Relu(x) " + IF % ("a", "a = Abs(x)")), "output a is already defined"),
        (PLAIN % (IF % ("a", "a = Abs(x)")).replace("<", "<odd = 1, "), "no attribute odd"),
        (PLAIN % "y = com.microsoft.Gelu<odd = 1>(x)", "no attribute odd"),
        (PLAIN % "y = com.microsoft.QuickGelu<alpha = 1>(x)", "alpha must be float, not int"),
        (PLAIN % "y = Elu<alpha = 1.0, alpha = 2.0>(x)", "sets an attribute twice"),
        (PLAIN % "y = Mod(x, x)", "needs fmod 1"),
        (PLAIN % f"{NARROW}  b = Relu(a)  y = Relu(x)", "for T=bfloat16"),
        (PLAIN % f"{NARROW}  y = Dropout(a)", "no kernel for T=bfloat16"),
        (PLAIN % f"{NARROW}  b, y = Dropout(a)", "no kernel for T=bfloat16"),
        ("(float[1] x, float[1] x) => (y) { y = Relu(x) }", "two inputs are named x"),
        ("(float[1] x, float[1] w) => (y) <int64[1] w = {1}> { y = Add(x, w) }", "holds int64"),
        ("(float[1] x) => (int64[1] y) { y = com.microsoft.Gelu(x) }", "both float32 and int64"),
        ("(float[2,3] x) => (y) { [m] y = MatMul(x, x) }", "MatMul node m cannot take its inputs"),
    ],
)
def test_what_the_runtime_refuses(judged, graph, reason):
    assert reason in " ".join(blocker.reason for blocker in judged(graph).blockers)


@pytest.mark.parametrize(
    "graph",
    [
        PLAIN % (IF % ("y", "y = Abs(x)")),
        PLAIN % (IF % ("b", "a = Abs(x)  b = Abs(a)") + " a = Relu(y)"),
        PLAIN % "y = Elu<__remark = 1>(x)",
        PLAIN % "y = LayerNormalization<odd = 1>(x, x)",
        PLAIN % "y = ai.onnx.ml.Binarizer(x)",  # of a domain that is not imported
        PLAIN % "y = Mod<fmod = 1>(x, x)",
        "(float[1] x) => (y) <int64[2] pads = {1, 1}> { y = Pad(x, pads) }",  # without its axes
        "(float[2,3] x) => (float[4] y) { y = Relu(x) }",
        "(float[1] x) => (float[1] x) {}",
    ],
)
def test_what_the_runtime_lets_pass(judged, graph):
    assert judged(graph).supported


def test_a_node_that_the_runtime_removes_is_counted_apart(judged):
    outcome = judged(PLAIN % f"{NARROW}  b, unread = Dropout(a)  y = Cast<to = 1>(b)")
    assert outcome.nodes == {"native": 2, "removed": 1}


IMAGE = "float[1,4,2,2] x"
CALLS = {
    **dict.fromkeys(("Conv", "ConvTranspose"), ("float[1,1,2,2] x", "x, x", "")),
    "ConvInteger": ("uint8[1,1,2,2] x", "x, x", ""),
    "QLinearConv": ("uint8[1,1,2,2] x, float s, uint8 z", "x, s, z, x, s, z, s, z", ""),
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), (IMAGE, "x", ", kernel_shape = [1, 1]")),
    **{
        name: (f"float[1,1,1] x, float[1,{gates},1] w", "x, w, w", ", hidden_size = 1")
        for name, gates in (("GRU", 3), ("LSTM", 4), ("RNN", 1))
    },
    "BitShift": ("uint8[1] x", "x, x", ""),
    "DepthToSpace": (IMAGE, "x", ", blocksize = 2"),
    "GridSample": (f"{IMAGE}, float[1,1,1,2] grid", "x, grid", ""),
    "Pad": ("float[3] x, int64[2] pads", "x, pads", ""),
    "Resize": ("float[2,2] x, float[2] scales", 'x, "", scales', ""),
    "TensorScatter": ("float[1,2,2] x", "x, x", ""),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_an_attribute_value_that_no_kernel_takes(judged, name):
    inputs, arguments, others = CALLS.get(name, ("float[1,2] x", "x", ""))
    operator = f"ai.onnx.ml.{name}" if name == "Normalizer" else name
    for attribute, (usual, *_) in ACCEPTED[name].items():
        values = (usual, int(usual) * 2 + 1) if usual.isdecimal() else (f'"{usual}"', '"odd"')
        node = f"y = {operator}<{attribute} = %s{others}>({arguments})"
        header = HEADER.replace("22", "24") if name == "TensorScatter" else HEADER
        texts = (f"{header}({inputs}) => (y) {{ {node % value} }}" for value in values)
        outcomes = [judged(onnx.parser.parse_model(text)) for text in texts]
        assert [outcome.supported for outcome in outcomes] == [True, False]


@pytest.mark.parametrize(
    ("inputs", "node", "kind"),
    [
        ("uint8[1,1] q, float s, uint8 z", "QGemm(q, s, z, q, s, z)", "float"),
        ("uint8[1,1] q, float s, uint8 z", 'QGemm(q, s, z, q, s, z, "", s, z)', "uint8"),
        ("float[1] x, float s", "QuantizeLinear(x, s)", "uint8"),
        ("int16[1,1] x", "MatMulInteger16(x, x)", "int32"),
        ("int32[1] x", "MurmurHash3(x)", "uint32"),
        ("int32[1] x", "MurmurHash3<positive = 0>(x)", "int32"),
        ("float[1,1,1,2] x", "GridSample(x, x)", "float"),
    ],
)
def test_output_types_that_only_the_runtimes_code_shows(judged, inputs, node, kind):
    graph = f"({inputs}) => (%s y) {{ y = com.microsoft.{node} }}"
    assert judged(graph % "").supported
    declarable = ("float", "uint8", "int32", "uint32")
    assert [name for name in declarable if judged(graph % f"{name}[]").supported] == [kind]


def test_what_the_runtimes_own_tools_write(support, tmp_path):
    graph = """(float[1,1,16,16] x) => (float[16,16] y) <int64[2] flat = {16, 16}> {
        c = Conv(x, k)  s = Sigmoid(c)  a = Add(s, c)  r = Reshape(a, flat)
        m = MatMul(r, w)  g = Gemm(m, w, b)  h = Relu(g)  y = Softmax(h) }"""
    model = onnx.parser.parse_model(HEADER.replace("22", "21") + graph)
    for name, shape in (("k", [1, 1, 1, 1]), ("w", [16, 16]), ("b", [16])):
        values = [n / 100 for n in range(shape[0] * shape[-1] if name == "w" else shape[0])]
        model.graph.initializer.append(onnx.helper.make_tensor(name, 1, shape, values))
    onnx.save(model, source := tmp_path / "network-small.onnx")
    make_onnx.rewrite(
        source, (make_onnx.optimize, make_onnx.quantize_statically, make_onnx.quantize_and_fuse)
    )
    operators = set()
    for path, error in recorded(tmp_path):
        assert (check_model(str(path), support, "CPU").supported, error) == (True, "")
        operators |= {node.op_type for node in onnx.load(path).graph.node}
    assert {"FusedGemm", "QGemm", "QLinearAdd", "QLinearSigmoid"} <= operators


def test_seeded_graphs_of_several_nodes(judged):
    outcomes = [judged(model).supported for _, model in random_models(150, seed=1)]
    assert 40 < sum(outcomes) < 110
