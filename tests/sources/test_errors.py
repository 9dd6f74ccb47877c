"""The frameworks' errors: wordings as people report them, and errors that are provoked here."""

import json
import subprocess
import sys

import pytest

from opatlas.catalog.explain.explanation import explain
from opatlas.catalog.explain.text import error_text
from opatlas_sources.llama_cpp.errors import LlamaCppErrors
from opatlas_sources.onnx.consumers import OnnxConsumerErrors
from opatlas_sources.onnx.errors import OnnxRuntimeErrors
from opatlas_sources.paddle.errors import PaddleErrors
from opatlas_sources.tensorflow.errors import TensorFlowErrors
from opatlas_sources.torch.errors import TorchErrors
from opatlas_sources.torch.kernel_names import operator_names
from tests.helpers import project

READERS = (
    LlamaCppErrors,
    OnnxConsumerErrors,
    OnnxRuntimeErrors,
    PaddleErrors,
    TensorFlowErrors,
    TorchErrors,
)
REPORTED = {
    "Provider type for Relu node with name '/act/Relu' is not set.": "Relu CPU",
    "LookUpKernel[WebGpuExecutionProvider] no kernel for Cast(c): (node_version: 21). "
    "but the node in the model has the following type (tensor(int64))": "Cast WebGpu int64",
    "Non-zero status code returned while running Gather node. Name:'g' Status Message: "
    "Program Gather requires f16 but the device does not support it.": "Gather WebGpu",
    "RuntimeError: convolution_overrideable not implemented. You are": "convolution",
    "The operator 'aten::index.Tensor_out' is not current implemented for the MPS device.": (
        "index MPS"
    ),
    "The operator 'aten::nonzero' is not currently supported on the MPS backend and": "nonzero MPS",
    "Operation 'neg_out_mps()' does not support input type 'int64' in MPS backend.": (
        "neg_out_mps MPS int64"
    ),
    "RuntimeError: nms_impl: implementation for device cuda:0 not found.": "nms CUDA",
    "RuntimeError: MPS device does not support mm for non-float inputs": "mm MPS",
    "Cannot convert a MPS Tensor to float64 dtype as the MPS framework": "MPS",
    "The operator 'aten::linalg_eig on the XPU backend is falling back to": "linalg_eig XPU",
    "RuntimeError: derivative for aten::heaviside is not implemented": "heaviside",
    "the derivative for 'linalg_lstsq' is not implemented.": "linalg_lstsq",
    "\"addmm_sparse_cuda\" not implemented for 'Half'": "addmm_sparse_cuda SparseCUDA float16",
    "\"add_cpu/sub_cpu\" not implemented for 'Half'": "add_cpu CPU float16",
    '"sigmoid" is not implemented for type torch.LongTensor': "sigmoid CPU int64",
    "\"abs\" not implemented for 'torch.cuda.CharTensor'": "abs CUDA int8",
    "_th_fill_ is not implemented for type torch.cuda.sparse.FloatTensor": (
        "_th_fill_ SparseCUDA float32"
    ),
    '"floor" "_vml_cpu" not implemented for \'Int\'': "floor_vml_cpu CPU int32",
    "Exporting the operator var to ONNX opset version 10 is not supported.": "var ONNX",
    "Exporting the operator 'aten::tril' to ONNX opset version 13 is not supported.": "tril ONNX",
    "Trying to use forward AD with mul_out that does not support it because": "mul",
    "cannot resolve operator 'Erf' with opsets: ai.onnx v15": "Erf WebGL",
    "(op_type:Pad): pads typestr: tensor(int64), has unsupported type: tensor(float)": (
        "Pad CPU float32"
    ),
    "error: 'tf.Conv2D' op is neither a custom op nor a flex op": "Conv2D LiteRT",
    "Node number 0 (FlexPad) failed to prepare.": "Pad LiteRT",
    "Tensorflow op [model/solve: MatrixSolve] is not supported": "MatrixSolve ONNX",
    "No ONNX function found for <OpOverload(op='aten.cummax', overload='default')>": "cummax ONNX",
    "PyTorch convert function for op 'fft_rfft' not implemented.": "fft_rfft CoreML",
    "Operator torch._ops.aten.cummax.default is not in Core ATen opset (": "cummax ExecuTorch",
    "[method.cpp:749] Missing operator: [0] aten::sort.values": "sort ExecuTorch",
    "-- No conversion rule found for operations: Det-18\nTo facilitate": "Det OpenVINO",
    'Translating node #1 "y" Unimplemented(Det) ToTypedTranslator': "Det tract",
    'Can\'t create layer "n/1" of type "Range" in function \'getLayerInstance\'': "Range OpenCV",
    "Cannot assign a device for operation a/Qr_1: Could not satisfy explicit device specification "
    "'/device:GPU:0' because no supported kernel for GPU devices is available.": "Qr GPU",
    "in a buffer (CUDA0) that cannot run the operation (SET_ROWS)": "SET_ROWS CUDA",
    "list of unsupported ops (backend=CUDA0): warmup: IM2COL: type = f32": "IM2COL CUDA",
    "Can only calculate the mean of floating types. Got Long instead.": "mean int64",
    "RuntimeError: _th_addmm not supported on CPUType for Half": "_th_addmm CPU float16",
    "RuntimeError: operator torchvision::nms does not exist": "nms",
    "'_OpNamespace' '_C' object has no attribute 'rms_norm'": "rms_norm",
    "Failed to find kernel for com.microsoft.Gelu(1) (node:'a' ep:'CUDAExecutionProvider'). "
    "but the node in the model has the following type (tensor(double))": "Gelu CUDA float64",
    "Could not find an implementation for the node a/b:0:Where(9)": "Where CPU",
    "Could not find an implementation for the node Mul(6)": "Mul CPU",
    "The node is not placed on any Execution Provider. OneHot(11) (node a).": "OneHot CPU",
    "CUDA kernel not found in registries for Op type: Pad node name: a": "Pad CUDA",
    "Fatal error: Trilu is not a registered function/op": "Trilu CPU",
    "No OpKernel was registered to support Op 'Switch' with these attrs.  Registered devices: "
    "[CPU,XLA_CPU], Registered kernels:\n device='GPU'; T in [DT_FLOAT]\n\n"
    " [[Node: a/b = Switch[T=DT_BOOL_REF, k=[1, 2]](c, d)]]": "Switch CPU bool",
    "No registered 'Sin' OpKernel for 'GPU' devices compatible with node {{node a}}\n\t "
    "(OpKernel was found, but attributes didn't match) Requested Attributes: T=DT_HALF)": (
        "Sin GPU float16"
    ),
    "because no supported kernel for GPU devices is available.\nOp: Qr\n"
    "Node attrs: full_matrices=false, T=DT_HALF\nRegistered kernels:": "Qr GPU float16",
    "Could not find valid device for node. Node: {{node Sin}}": "Sin",
    "Default MaxPoolingOp only supports NHWC on device type CPU": "MaxPool CPU",
    "Operator (matmul) does not have kernel for {data_type[::paddle::platform::float16]; "
    "data_layout[Undefined(AnyLayout)]; place[Place(cpu)]; library": "matmul CPU float16",
    "Operator reshape2 does not have kernel for data_type[int64_t]:data_layout[ANY_LAYOUT]:"
    "place[CUDAPlace(0)]:library_type[PLAIN].": "reshape2 CUDA int64",
    "The kernel with key (CPU, NCHW, bool) of kernel `add_raw` is not registered.": "add CPU bool",
    "(NotFound) The kernel with key (GPUDNN, NCHW, uint8) of kernel `conv2d` is not registered.": (
        "conv2d GPU uint8"
    ),
    "ggml_metal_encode_node: error: unsupported op 'IM2COL'": "IM2COL Metal",
    "ggml_backend_cuda_graph_compute: op not supported node_5 (PAD)": "PAD CUDA",
}
PROVOKE = """
import json, sys
exec(sys.argv[1])
messages = []
for call in sys.argv[2:]:
    try:
        eval(call)
    except Exception as error:
        messages.append(str(error))
print(json.dumps(messages))
"""


def gist(text):
    [said] = [found for reader in READERS for found in reader().read(error_text(text))]
    return " ".join(filter(None, (said.name or said.kernel, said.device, *said.types.values())))


@pytest.mark.parametrize(("text", "expected"), REPORTED.items())
def test_reported_wordings_even_if_wrapped(text, expected):
    assert gist(text) == expected
    for cut in range(1, len(text)):
        assert gist(f"{text[:cut]}\n{text[cut:]}") == expected, text[:cut]


def test_the_derivative_for_an_argument_names_no_operator():
    assert not TorchErrors().read(error_text("the derivative for 'indices' is not implemented"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ggml_vulkan: Error: Missing op: ARGSORT\nGGML_ASSERT: false", "ARGSORT Vulkan"),
        ("No such operator torchvision::nms\nexit code 1", "nms"),
        ("Batching rule not implemented for aten::alias\nFile", "alias"),
        ("Unsupported: unsupported operator: aten.unique_dim.default\nfrom user", "unique_dim"),
        ("GetCapability\nCUDA kernel not found in registries for Op type: If node name", "If CUDA"),
        ("OK\nABS(type=f16,ne_a=[5,7],v=0): not supported [Vulkan0]", "ABS Vulkan f16"),
        ("# Op Qr is not available\n# in GraphDef version 9", "Qr"),
    ],
)
def test_a_name_does_not_run_into_another_line(text, expected):
    assert gist(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("function state object for: igammac_dense_float2_float2", "igammac MPS complex64"),
        ("function state object for: exp2_strided_float_uchar", "exp2 MPS uint8"),
        ("function state object for: upsample_bicubic2d_long", "upsample_bicubic2d MPS int64"),
        ("webgpu kernel not found in registries for Op type: Pad", "Pad WebGpu"),
    ],
)
def test_a_name_that_ends_the_line(text, expected):
    assert gist(f"Failed to create {text}\nNext") == expected


def test_a_tensor_that_only_holds_data_is_no_operator():
    text = "in a buffer (CUDA0) that cannot run the operation (NONE)"
    assert not list(LlamaCppErrors().read(error_text(text)))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            "Could not run 'aten::nonzero' with arguments from the 'SparseCUDA' backend. "
            "'aten::nonzero' is only available for these backends: [CPU, CUDA, Autograd, Tracer].",
            ["to_dense()", "has it for CPU, CUDA."],
        ),
        (
            "The operator 'aten::nonzero' is not currently supported on the MPS backend and will "
            "fall back to run on the CPU.",
            ["This is a warning"],
        ),
        (
            "No OpKernel was registered to support Op 'CudnnRNN' with these attrs. Registered "
            "devices: [CPU], Registered kernels:\n device='GPU'; T in [DT_HALF]\n device='TPU'",
            ["has it for GPU, TPU."],
        ),
        (
            "Type (tensor(float16)) of output arg (a) of node (b) does not match expected type "
            "(tensor(float)).",
            ["check-model"],
        ),
    ],
)
def test_what_the_error_itself_tells(text, advice):
    [said] = [found for reader in READERS for found in reader().read(error_text(text))]
    assert all(words in note for words, note in zip(advice, said.notes, strict=True))


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        ("addmm_impl_cpu_", "addmm"),
        ("GeluCUDAKernelImpl", "gelu"),
        ("upsample_nearest2d_out_frame", "upsample_nearest2d"),
        ("log_vml_cpu", "log"),
        ("log_softmax_lastdim_kernel_impl", "log_softmax"),
        ("dot_xpu_mkl", "dot"),
        ("nll_loss_forward_no_reduce_cuda_kernel_index", "nll_loss"),
        ("mse_cpu", "mse_loss"),
        ("mse_backward_cuda", "mse_loss_backward"),
        ("LayerNormBackwardKernelImpl", "native_layer_norm_backward"),
        ("ufunc_add_CUDA", "add"),
        ("ConvTranspose 3D", "conv_transpose3d"),
        ("triu_tril_cuda_template", "triu"),
        ("baddbmm_with_gemm", "baddbmm"),
        ("cholesky_cusolver", "cholesky"),
        ("nll_loss_forward_reduce_cuda_kernel_2d_index", "nll_loss"),
    ],
)
def test_the_operator_in_a_kernels_name(kernel, name):
    assert name in operator_names(kernel)


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("setup", "calls"),
    [
        (
            "import torch; x = torch.eye(2); q = torch.quantize_per_tensor(x, 1, 0, torch.qint8)",
            {
                "torch.linalg.inv(x.half())": "linalg_inv float16",
                "x.long().mean()": "mean int64",
                "x.bool().softmax(1)": "softmax_lastdim_kernel_impl bool",
                "q.sin()": "sin QuantizedCPU",
                "torch.embedding(x, x)": "embedding float32",
                "torch.ops.aten.nothing": "nothing",
                "x.bool() - x.bool()": "sub bool",
                "-x.bool()": "neg bool",
                "x.gather(0, x)": "gather",
                "torch.heaviside(x.clone().requires_grad_(), x).sum().backward()": "heaviside",
                "torch.func.jvp(lambda y: torch.cdist(y, y), (x,), (x,))": "_cdist_forward",
                "torch.vmap(torch.equal)(x, x)": "equal",
                "torch.equal(x.to('meta'), x.to('meta'))": "equal",
            },
        ),
        (
            "import tensorflow as tf; x = tf.eye(2, dtype='float16')",
            {
                "tf.linalg.cholesky(x)": "Cholesky float16",
                "tf.function(tf.linalg.cholesky)(x)": "Cholesky CPU float16",
                "tf.sin(tf.constant(1))": "Sin int32",
                "x + tf.eye(2)": "AddV2",
                "tf.function(lambda: x * tf.eye(2), autograph=False)()": "Mul",
                "tf.raw_ops.BatchCholesky(input=tf.eye(2))": "BatchCholesky",
            },
        ),
        ("import paddle", {"paddle.erf(paddle.ones([2], 'bool'))": "erf CPU bool"}),
    ],
    ids=["torch", "tensorflow", "paddle"],
)
def test_provoked_errors(setup, calls):
    done = subprocess.run([sys.executable, "-c", PROVOKE, setup, *calls], capture_output=True)
    messages = json.loads(done.stdout.splitlines()[-1])
    assert list(map(gist, messages)) == list(calls.values())


@pytest.fixture(scope="module")
def runtime():
    return project("onnxruntime").reference()


@pytest.mark.integration
@pytest.mark.parametrize(
    ("opset", "kind", "node", "expected"),
    [
        (14, "int16", "Relu(x)", ("Relu", "native", "")),
        (13, "int32", "Relu(x)", ("Relu", "invalid", "opset 14")),
        (13, "float", "Gather(x, x)", ("Gather", "invalid", "Tind=int32")),
        (13, "int32", "Reshape(x, x)", ("Reshape", "invalid", "")),
        (13, "float", "Pad(x, x)", ("Pad", "invalid", "")),
        (13, "float", "Gelu(x)", ("Gelu", "invalid", "operator com.microsoft:Gelu")),
        (13, "float", "my.Own(x)", ("Own", "unknown", "")),
        (99, "float", "Relu(x)", ("", "no-kernel", "")),
    ],
)
def test_provoked_errors_of_onnx_runtime(runtime, opset, kind, node, expected):
    import onnx
    import onnxruntime

    header = f'<ir_version: 8, opset_import: ["": {opset}, "my": 1]>'
    model = onnx.parser.parse_model(f"{header} g ({kind}[2] x) => ({kind}[2] y) {{ y = {node} }}")
    with pytest.raises(Exception, match="ONNXRuntimeError") as raised:
        onnxruntime.InferenceSession(model.SerializeToString())
    found = explain(runtime, str(raised.value))
    assert (found.operator, found.status) == expected[:2]
    assert expected[2] in ("", *found.alternatives)
    assert "operator com.microsoft:Pad" not in found.alternatives  # its pads are int64 too
    assert all(kind not in each.types["T"] for each in found.combinations)


@pytest.mark.integration
def test_the_name_of_a_value_tells_which_input_it_is(runtime):
    text = (
        "Type 'tensor(float16)' of input parameter (w_scale) of operator (DequantizeLinear) in node"
    )
    found = explain(runtime, text)
    assert "x_scale may be float16 from 19 on." in found.notes[-1]


def test_wordings_that_end_with_the_operators_name():
    assert gist("Unsupported fx node cummax_1, kind cummax\nDone") == "cummax CoreML"
    assert gist("Unsupported operations:\n> \tGlobalLpPool\n> ") == "GlobalLpPool OpenCV"
