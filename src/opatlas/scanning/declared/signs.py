"""The words that tell a registry of operators from any other repeated call or table."""

import posixpath
import re
from functools import cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


REGISTERS = _words("register registers registry registrar registration registerer reg")
ADDS = REGISTERS | _words("add define def declare create make")
CONVERTS = _words(
    "convert converter converters conversion conversions lower lowering lowerings importer "
    "translate translator translation translations handler handlers parser parsers mapper visitor "
    "builder builders emitter dispatch supported implements"
)
OPERATORS = _words("op ops operator operators operation operations layer layers builtin primitive")
FACTORIES = _words("creator factory")
TELLING = REGISTERS | CONVERTS | OPERATORS | _words("map mapping table dict") | FACTORIES
COMPUTES = _words("eval forward compute run")
# A registry with one of these words says something about operators, and does not implement them.
OTHER_PURPOSE = _words(
    "no not non un unsupported unimplemented skip skipped exclude excluded ignore ignored deny "
    "blacklist blocklist deprecated legacy stub stubs dummy mock test testing tester grad gradient "
    "backward vjp jvp shape shapes infer meta fake abstract decomp decompose "
    "decomposition decompositions pass passes pattern patterns fusion fuse rewrite transforms "
    "optimizer optimizers annotator annotate annotation annotators quantizer flop flops cost "
    "profile profiler check checker checks validator verifier log debug error option options "
    "flag flags config attr attribute param params property type types dtype dtypes enum "
    "instantiate serialize serializer printer sample shader"
)
# These words say the same in a head, and nothing in a path.
OTHER_HEAD = OTHER_PURPOSE | _words(
    "is use buffer hook inference layout precision resource condition"
)
# Folders that do not hold the library itself.
ASIDE = re.compile(
    r"(?i)(^|/)(examples?|samples?|demos?|tutorials?|benchmarks?|docs?|(build_)?tools|scripts|testing"
    r"|(third|3rd)[_-]?party|external|deps|backup\w*)/|_test(er|ing|_\w+)\.|_pb2\.|\.pb[.-]|_generated\."
)
DEVICES = {
    name.lower(): name
    for name in _words(
        "CPU GPU CUDA HIP ROCm Metal MPS Vulkan OpenCL OpenGL WebGPU WebGL WebNN SYCL XPU NPU MLU "
        "TPU DSP MUSA Ascend CANN CoreML NNAPI QNN XNNPACK TensorRT OpenVINO Hexagon Arm x86 MIPS "
        "RISCV LoongArch WASM"
    )
} | {"vk": "Vulkan", "ocl": "OpenCL"}
ARCHITECTURES = _words("Arm x86 MIPS RISCV LoongArch WASM")
_AROUND_DEVICE = _words("k device type target backend execution provider")
_HOLDS_BACKENDS = _words("backend backends delegates providers vendors device devices targets")
_USUAL_NAMES = _words(
    "abs acos acosh add addmm arange argmax argmin asin asinh atan atanh averagepool avgpool "
    "avgpool2d batchnorm batchnormalization batchmatmul biasadd bmm broadcastto cast cat ceil "
    "clamp clip concat concatenate concatenation conv conv1d conv2d conv3d convolution "
    "convtranspose cos cosh crop cumsum deconvolution dense depthtospace depthwiseconv2d "
    "dequantize div divide dropout einsum eltwise elu embedding equal erf exp expand expanddims "
    "flatten floor floordiv fullyconnected gather gathernd gelu gemm globalaveragepool greater "
    "greaterequal groupnorm gru hardsigmoid hardswish hardtanh innerproduct instancenorm "
    "layernorm leakyrelu less lessequal linear log log1p logicaland logicalnot logicalor "
    "logsoftmax lrn lstm matmul maximum maxpool maxpool2d mean minimum mish mm mul multiply neg "
    "negative nonzero notequal onehot pad permute pool2d pooling pow prelu quantize reciprocal "
    "reducemax reducemean reducemin reduceprod reducesum relu relu6 reshape resize resizebilinear "
    "rmsnorm rnn roialign round rsqrt scatter scatternd selu sigmoid sign silu sin sinh slice "
    "softmax softplus softsign spacetodepth split sqrt square squeeze stridedslice sub subtract "
    "sum tan tanh tile topk transpose unsqueeze upsample where"
)


@cache
def words_of(text: str) -> frozenset[str]:
    """The lower-case words of names in any style, such as `add` and `op` of `addOp`."""
    return frozenset(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)))


def plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def is_usual(name: str) -> bool:
    """Whether operators often have this name. It may have a namespace and an overload."""
    return not _USUAL_NAMES.isdisjoint(re.split(r"[.:]", plain(name)))


def is_device(code: str) -> bool:
    """Whether an argument is a device, such as `kCUDA` or `Runtime::RT_CPU`."""
    name = code.split(":")[-1]
    is_constant = name.isupper() and name.count("_") == 1
    return bool(device_in(name)) and (is_constant or len(words_of(name) - _AROUND_DEVICE) == 1)


def device_in(text: str) -> str:
    """The device that a name mentions, if it mentions only one."""
    found = {DEVICES.get(word) for word in {*words_of(text), *text.lower().split("_")}} - {None}
    return str(found.pop()) if len(found) == 1 else ""


@cache
def backend_of(path: str) -> tuple[str, str]:
    """The device that a file's folder or suffix names, and a pattern for all such files."""
    *folders, file = path.split("/")
    for depth, (above, folder) in enumerate(zip(["", *folders], folders, strict=False)):
        if folder.lower() in DEVICES or above in _HOLDS_BACKENDS:
            inner = [name for name in folders[depth:] if name.lower() in DEVICES]
            folder = inner[0] if inner else folder
            end = folders.index(folder, depth) + 1
            return DEVICES.get(folder.lower(), folder), "/".join(folders[:end])
    stem, extension = posixpath.splitext(file)
    _, mark, suffix = stem.rpartition("_")
    if mark and suffix.lower() in DEVICES:
        return DEVICES[suffix.lower()], f"*_{suffix}.*"
    return ("CUDA", "*.cu") if extension == ".cu" else ("", "")
