"""Weights and removed nodes. Each expected answer comes from the installed runtime."""

import tracemalloc
from collections import Counter

import numpy
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from opatlas import OpatlasError
from opatlas.catalog.support.check_model import check_model
from opatlas_sources.onnx.models import OnnxModelReader

END = 2**63 - 1
SLICE = f"int64[1] s = {{0}}, int64[1] e = {{{END}}}, int64[1] o = {{1}}, int64[1] t = {{2}}"


def parse(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}')


def with_weight(place, width=1024):
    weight = numpy_helper.from_array(numpy.ones((width, width), "float32"), "w")
    branch = "() => (float[] b) { b = MatMul(x, w) }"
    body = f"If(c) <then_branch = t {branch}, else_branch = e () => (e) {{ e = Abs(x) }}>"
    body = body if place == "subgraph" else "MatMul(x, w)"
    model = parse(f"(float[1,{width}] x, bool c) => (y) {{ y = {body} }}")
    if place == "constant":
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=weight))
    else:
        graph = model.graph.node[0].attribute[0].g if place == "subgraph" else model.graph
        graph.initializer.append(weight)
    return model


def verdicts(path, support):
    outcome = check_model(str(path), support, "CPU")
    try:
        return outcome.supported, bool(onnxruntime.InferenceSession(str(path)))
    except Exception:
        return outcome.supported, False


@pytest.mark.parametrize("place", ["initializer", "constant", "subgraph"])
def test_weights_are_not_loaded_but_must_be_whole(support, tmp_path, place):
    onnx.save(with_weight(place), path := tmp_path / "m.onnx")
    assert verdicts(path, support) == (True, True)
    tracemalloc.start()
    OnnxModelReader().read(path, support)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10
    path.write_bytes(path.read_bytes()[:2_000_000])
    with pytest.raises(OpatlasError, match="cut short"):
        check_model(str(path), support, "CPU")

    options = {"save_as_external_data": True, "location": "abcm.data", "convert_attribute": True}
    onnx.save(with_weight(place, 64), path, **options)
    assert verdicts(path, support) == (True, True)
    whole = (tmp_path / "abcm.data").read_bytes()
    (tmp_path / "abcm.data").write_bytes(whole[:-1])
    assert verdicts(path, support) == (False, False)
    (tmp_path / "abcm.data").unlink()
    assert verdicts(path, support) == (False, False)
    (tmp_path / "m.data").write_bytes(whole)
    (tmp_path / "inner").mkdir()
    (inner := tmp_path / "inner/m.onnx").write_bytes(path.read_bytes().replace(b"abcm", b"../m"))
    assert verdicts(inner, support) == (False, False)


@pytest.mark.parametrize(
    ("node", "loads"), [("Reshape(x, s)", False), ("Slice(x, s, s)", False), ("Gather(x, s)", True)]
)
def test_a_shape_must_not_be_stored_outside(support, tmp_path, node, loads):
    model = parse(f"(float[4] x) => (y) {{ y = {node} }}")
    model.graph.initializer.append(numpy_helper.from_array(numpy.array([-1]), "s"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert verdicts(tmp_path / "m.onnx", support) == (loads, loads)


@pytest.mark.parametrize(
    ("constants", "nodes"),
    [
        *(("float c = {0}", f"a = {n}") for n in ("Add(c, x)", "Sub(x, c)", "Sub(c, x)")),
        *(("float c = {1}", f"a = {n}") for n in ("Mul(x, c)", "Div(x, c)", "Div(c, x)")),
        ("float c = {1}", "a = Mul(given, c)"),
        ("float c = {1}", "b = Identity(x)  a = Mul(b, c)"),
        ("float c = {1}", "b = Identity(given)  a = Mul(b, c)"),
        ("float c = {2}", "a = Mul(x, c)"),
        ("float[1,1,1] c = {1}", "a = Mul(x, c)"),
        ("float[3] c = {1, 1, 1}", "a = Mul(x, c)"),
        ("int8 c = {0}", "b = Cast<to = 3>(x)  a = Add(b, c)"),
        ("", "c = Constant<value_int = 1>()  f = Cast<to = 1>(c)  a = Mul(f, x)"),
        *((SLICE, f"a = Slice(x, {rest})") for rest in ("s, e", "s, e, o, o", "s, e, o, t")),
        *((SLICE, f"a = Slice({inputs})") for inputs in ("x, o, e", "x, s, t", "given, s, e")),
        ("int64[2] s = {1, 3}", "a = Expand(x, s)"),
        ("int64[3] s = {1, 2, 3}", "a = Expand(x, s)"),
        ("", "s = Shape(x)  a = Expand(x, s)"),
        ("int64[2] s = {2, 3}", "a = Reshape(x, s)"),
        ("", "a = Transpose<perm = [0, 1]>(x)"),
        ("", "a = Transpose<perm = [1, 0]>(x)"),
        ("", "b = Transpose<perm = [1, 0]>(x)  a = Transpose<perm = [1, 0]>(b)"),
        ("", "b = Relu(x)  a = Clip(b)"),
        ("", "m = ReduceMin<keepdims = 0>(x)  b = Relu(x)  a = Clip(b, m)"),
        ("", "c = IsNaN(x)  n = Not(c)  a = Where(n, x, given)"),
        ("", "n = NonZero(x)  b = Cast<to = 11>(n)  a = Shape(b)"),
    ],
)
def test_the_nodes_that_stay_are_those_that_the_optimizer_leaves(
    support, tmp_path, constants, nodes
):
    body = f"x = Softplus(given)  {nodes}  y = Concat<axis = 0>(a, a)"
    head = f"<{constants}>" if constants else ""
    onnx.save(parse(f"(float[2,3] given) => (y) {head} {{ {body} }}"), path := tmp_path / "m.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(str(path), options)
    theirs = Counter(node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node)
    ours = OnnxModelReader().read(path, support).nodes
    assert Counter(node.use.call.name for node in ours if not node.spare) == theirs
