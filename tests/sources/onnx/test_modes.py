"""Attribute values and quantized nodes, against running each model."""

import sys

import numpy
import onnx
import pytest
from onnx import helper, numpy_helper

from opatlas.catalog.support.check_model import check_model
from tests.sources.onnx.measured_agreement import outcomes
from tests.sources.onnx.test_measuring import answer


def ones(kind, *shape):
    return numpy.ones(shape, kind)


def save(folder, name, fed, constants=(), outputs=1, **attributes):
    domain, _, name = name.rpartition(":")
    weights = [numpy_helper.from_array(array, f"w{n}") for n, array in enumerate(constants)]
    results = [f"y{n}" for n in range(outputs)]
    inputs = ["x", *(weight.name for weight in weights)]
    node = helper.make_node(name, inputs, results, domain=domain, **attributes)
    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(fed.dtype), fed.shape)
    graph = helper.make_graph([node], "g", [x], [onnx.ValueInfoProto(name=y) for y in results])
    graph.initializer.extend(weights)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    path = folder / f"{len(list(folder.glob('*.onnx')))}.onnx"
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    numpy.savez(f"{path}.npz", x=fed)
    return path


def n_bits(folder, kind, bits, size):
    weights = ones("u1", 8, 512 // size, size * bits // 8), ones(kind, 8 * 512 // size)
    settings = {"K": 512, "N": 8, "bits": bits, "block_size": size, "accuracy_level": 4}
    return save(folder, "com.microsoft:MatMulNBits", ones(kind, 1, 512), weights, **settings)


def test_check_model_agrees_with_the_kernels(support, tmp_path):
    paths = [
        n_bits(tmp_path, kind, bits, size)
        for kind in ("f4", "f2")
        for bits in (2, 3, 4, 6, 8)
        for size in (16, 32, 128, 256)
    ]
    gates = ones("f4", 1, 8, 3), ones("f4", 1, 8, 2)
    for layout in (0, 1):
        paths.append(
            save(tmp_path, "LSTM", ones("f4", 1, 1, 3), gates, hidden_size=2, layout=layout)
        )
    for metric in ("euclidean", "sqeuclidean", "cosine"):
        points = ones("f4", 2, 3)
        paths.append(save(tmp_path, "com.microsoft:CDist", points, [points], metric=metric))
    for kind in ("u1", "i1"):
        scale, matrix, image = ones("f4"), ones(kind, 3, 3), ones(kind, 1, 1, 3, 3)
        pair = scale, ones(kind)
        paths += [
            save(tmp_path, "QuantizeLinear", ones("f4", 3), pair, axis=0),
            save(tmp_path, "DequantizeLinear", matrix, pair),
            save(tmp_path, "MatMulInteger", matrix, [matrix]),
            save(tmp_path, "ConvInteger", image, [image], auto_pad="SAME_UPPER"),
            save(tmp_path, "QLinearMatMul", matrix, [*pair, matrix, *pair, *pair]),
            save(tmp_path, "QLinearConv", image, [*pair, image, *pair, *pair], group=1),
            save(tmp_path, "com.microsoft:QLinearAdd", matrix, [*pair, matrix, *pair, *pair]),
            save(
                tmp_path, "com.microsoft:DynamicQuantizeMatMul", ones("f4", 3, 3), [matrix, scale]
            ),
        ]
    paths.append(save(tmp_path, "DynamicQuantizeLinear", ones("f4", 3), outputs=3))
    truths = [outcome == "runs" for outcome, _ in outcomes(paths, "CPU", sys.executable)]
    assert 40 < sum(truths) < len(truths) - 10
    assert [check_model(str(path), support, "CPU").supported for path in paths] == truths


@pytest.mark.parametrize(("bits", "size", "words"), [(1, 32, "bits=1"), (4, 8, "block_size=8")])
def test_a_value_that_no_call_had_is_said_to_be_untried(support, tmp_path, bits, size, words):
    outcome = check_model(str(n_bits(tmp_path, "f4", bits, size)), support, "CPU")
    assert outcome.supported is None
    assert f"not tried with {words}" in outcome.blockers[0].reason


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [("LSTM", 17, "layout=1"), ("com.microsoft:MatMulNBits", 1, "bits=3")],
)
def test_a_value_that_is_refused_in_every_type_makes_the_yes_partial(support, name, version, words):
    found = answer(support, name, "CPU", version, "float32")
    assert (found.status, found.partial, words in found.reason) == ("native", True, True)
