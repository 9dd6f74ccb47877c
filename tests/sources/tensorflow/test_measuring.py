"""Answers about TensorFlow, against calls of its public functions."""

import pytest

from opatlas.catalog.support import Support
from opatlas.catalog.support.question import ask
from opatlas.snapshot.codec import read_snapshot
from opatlas_sources.tensorflow.measuring import why_not_called
from tests.helpers import project, run

pytestmark = pytest.mark.frameworks

TYPES = "float32 float16 bfloat16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"
CALLS = {
    "Where": lambda ops, x: ops.Where(condition=x),
    "Tile": lambda ops, x: ops.Tile(input=x, multiples=[3, 1]),
    "AddV2": lambda ops, x: ops.AddV2(x=x, y=x),
    "TruncateMod": lambda ops, x: ops.TruncateMod(x=x, y=x),
    "InplaceAdd": lambda ops, x: ops.InplaceAdd(x=ops.DeepCopy(x=x), i=[0, 1, 2], v=x),
    "MatMul": lambda ops, x: ops.MatMul(a=x, b=x),
    "Sum": lambda ops, x: ops.Sum(input=x, axis=1),
    "Cumsum": lambda ops, x: ops.Cumsum(x=x, axis=1),
    "Transpose": lambda ops, x: ops.Transpose(x=x, perm=[1, 0]),
    "Pad": lambda ops, x: ops.Pad(input=x, paddings=[[1, 0], [0, 2]]),
    "ReverseV2": lambda ops, x: ops.ReverseV2(tensor=x, axis=[1]),
    "TopKV2": lambda ops, x: ops.TopKV2(input=x, k=2),
    "ConcatV2": lambda ops, x: ops.ConcatV2(values=[x, x], axis=1),
    "Softmax": lambda ops, x: ops.Softmax(logits=x),
    "Identity": lambda ops, x: ops.Identity(input=x),
    "BatchMatrixInverse": lambda ops, x: ops.BatchMatrixInverse(input=x),
    "AccumulateNV2": lambda ops, x: ops.AccumulateNV2(inputs=[x, x], shape=[3, 3]),
}


@pytest.fixture(scope="module")
def support():
    return Support(project("tensorflow").collect())


def operator(support, name):
    return support.operators["tensorflow", name]


@pytest.mark.parametrize("name", CALLS)
def test_answers_agree_with_calls(support, name):
    import tensorflow as tf

    def call(x):
        return CALLS[name](tf.raw_ops, x)

    for kind in TYPES.split():
        try:
            x = tf.cast(tf.eye(3) + 1, kind)
            (tf.function(call, autograph=False) if name == "AccumulateNV2" else call)(x)
            runs = True
        except (tf.errors.OpError, TypeError):
            runs = False
        answer = ask(support, operator(support, name), "CPU", None, [f"T={kind}"])[0]
        assert answer.status in (("native",) if runs else ("no-kernel", "invalid")), kind


def test_cast_is_tried_for_every_pair_of_types(support):
    def status(source, result):
        types = [f"SrcT={source}", f"DstT={result}"]
        return ask(support, operator(support, "Cast"), "CPU", None, types)[0].status

    assert (status("string", "float64"), status("int16", "float64")) == ("no-kernel", "native")


def test_a_removed_operator_says_so(support):
    (answer,) = ask(support, operator(support, "TileGrad"), "CPU", None, ["float32"])
    assert "removed in GraphDef version 3" in answer.reason


def test_a_kernel_whose_data_is_all_in_host_memory_is_a_fallback(support):
    def status(name, kind):
        return ask(support, operator(support, name), "GPU", None, [f"T={kind}"])[0].status

    assert (status("AddV2", "int32"), status("Shape", "float32")) == ("fallback", "native")


@pytest.mark.parametrize(
    ("name", "usual"),
    [
        ("AddV2", "tf.math.add"),
        ("Conv2D", "tf.nn.conv2d"),
        ("Mul", "tf.math.multiply"),
        ("Sum", "tf.math.reduce_sum"),
        ("Transpose", "tf.transpose"),
        ("Add", "tf.raw_ops.Add"),
    ],
)
def test_the_usual_python_name_comes_first(support, name, usual):
    aliases = operator(support, name).aliases
    assert (aliases[0], aliases[-1]) == (usual, f"tf.raw_ops.{name}")


def test_nothing_that_reaches_outside_the_process_is_called(support):
    names = """ReadFile WriteFile MatchingFiles SaveV2 RestoreV2 ImmutableConst PyFuncStateless
    EagerPyFunc PrintV2 Abort DebugIdentity GenerateVocabRemapping LoadAndRemapMatrix Send
    TFRecordDataset CollectiveReduce FixedUnigramCandidateSampler InitializeTableFromTextFileV2"""
    for name in names.split():
        assert why_not_called(operator(support, name)), name
        assert not operator(support, name).observations, name


def test_measure_tries_unregistered_types_too_and_refuses_a_missing_device(support, tmp_path):
    arguments = "-s", "tensorflow", "--only", "tf.nn.relu", "-o", "tf.opatlas"
    assert run("opatlas", "measure", *arguments, "--device", "cpu", cwd=tmp_path).returncode == 0
    relu = operator(Support(read_snapshot(tmp_path / "tf.opatlas")), "Relu")
    assert len(relu.observations) > len(operator(support, "Relu").observations) > 8
    done = run("opatlas", "measure", *arguments, "--device", "NPU", cwd=tmp_path)
    assert (done.returncode, "no such device here. Choose from CPU" in done.stderr) == (2, True)


def test_a_layout_that_a_kernel_refuses_is_named(support):
    import tensorflow as tf

    image, weights = tf.ones([1, 3, 4, 4], "float64"), tf.ones([2, 2, 3, 1], "float64")
    with pytest.raises(tf.errors.OpError, match="only supports the NHWC"):
        tf.nn.conv2d(image, weights, 1, "VALID", data_format="NCHW")
    answer = ask(support, operator(support, "Conv2D"), "CPU", None, ["T=float64"])[0]
    assert (answer.partial, "data_format=NCHW" in answer.reason) == (True, True)


@pytest.mark.parametrize("name", ["DeepCopy", "ToBool", "GuaranteeConst", "Rank"])
def test_claims_are_tried_in_rare_types(support, name):
    import numpy
    import tensorflow as tf

    kind = tf.as_dtype("float8_e4m3fn")
    x = tf.constant(numpy.ones((), kind.as_numpy_dtype), kind)
    try:
        getattr(tf.raw_ops, name)(**{"x" if name == "DeepCopy" else "input": x})
        status = "native"
    except tf.errors.OpError:
        status = "no-kernel"
    answer = ask(support, operator(support, name), "CPU", None, ["T=float8_e4m3fn"])[0]
    assert (answer.status, answer.evidence) == (status, "measured")


def test_calls_reach_a_device_whose_name_is_not_cpu_or_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_XLA_FLAGS", "--tf_xla_enable_xla_devices")
    arguments = "-s", "tensorflow", "--device", "XLA_CPU", "--only", "Relu", "-o", "xla.opatlas"
    assert run("opatlas", "measure", *arguments, cwd=tmp_path).returncode == 0
    support = Support(read_snapshot(tmp_path / "xla.opatlas"))
    answer = ask(support, operator(support, "Relu"), "XLA_CPU", None, ["float32"])[0]
    assert (answer.status, answer.evidence) == ("native", "measured")
