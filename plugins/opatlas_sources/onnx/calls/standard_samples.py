"""Samples for ai.onnx. A key `Name@10` is only for that version of the operator.

An operator that is not here gets a matrix for each input.
"""

from __future__ import annotations

from typing import Any

from opatlas.collect.measuring.script_library import SampleTensor, data, table

from . import wire_format
from .sample import IMAGE, MATRIX, SCALE, SEQUENCE, ZERO, Changes, Entry, OnnxSample, Types, given
from .sample import weight as w
from .tensors import element_type

_PAIRS = data([0, 1], 2, 4)
_REDUCTIONS = [{"reduction": name} for name in ("add", "mul", "max", "min")]
_INTERPOLATIONS: list[Changes] = [
    {"mode": "linear"},
    {"mode": "cubic"},
    {"mode": "linear", "antialias": 1},
    {"coordinate_transformation_mode": "tf_crop_and_resize"},
]
_WHOLE_IMAGE = given([0, 0, 0, 0, 1, 1, 1, 1])
_OF_A_VECTOR = {"inputs": [(4,)], "axes": [0], "keepdims": 0}
_SHAPE = [2, 4]


def _recurrent(gates: int) -> OnnxSample:
    def inputs(directions: int) -> list[Any]:
        return [(2, 1, 3), w(directions, 2 * gates, 3), w(directions, 2 * gates, 2)]

    both_ways = {"direction": "bidirectional", "inputs": inputs(2)}
    return OnnxSample(*inputs(1), hidden_size=2, variants=[both_ways])


def _of_one_element_type(sample: OnnxSample) -> Entry:
    """Use a sample only where containers and their tensors have the same element type."""

    def entry(types: Types) -> OnnxSample | None:
        elements = {element_type(kind) for name, kind in types.items() if name not in ("I", "B")}
        return sample if len(elements) == 1 else None

    return entry


def _optional(types: Types) -> OnnxSample | None:
    return OnnxSample(MATRIX) if types["O"] in (types["V"], f"optional({types['V']})") else None


def _body(
    kinds: list[tuple[str, tuple[int, ...]]], first_result: int = 0
) -> wire_format.GraphProto:
    """A subgraph that returns its inputs, from `first_result` on."""
    results = list(enumerate(kinds))[first_result:]
    return wire_format.graph(
        [wire_format.node("Identity", "", [f"in{n}"], [f"out{n}"], {}) for n, _ in results],
        [wire_format.value_info(f"in{n}", *kind) for n, kind in enumerate(kinds)],
        [wire_format.value_info(f"out{n}", *kind) for n, kind in results],
    )


def _if(types: Types) -> OnnxSample:
    def branch(name: str) -> wire_format.GraphProto:
        copy = wire_format.node("Identity", "", ["outer"], [name], {})
        return wire_format.graph([copy], [], [wire_format.value_info(name, types["V"], MATRIX)])

    outer = SampleTensor(MATRIX, type="V")
    return OnnxSample((), captured=outer, then_branch=branch("yes"), else_branch=branch("no"))


def _loop(types: Types) -> OnnxSample:
    body = _body([("int64", ()), ("bool", ()), (types["V"], MATRIX)], 1)
    return OnnxSample(given(2), given(1), MATRIX, body=body)


def _sequence_map(types: Types) -> OnnxSample | None:
    element = element_type(types["S"])
    return OnnxSample(MATRIX, body=_body([(element, MATRIX)]))


_STEP = data(0.1), data(1), MATRIX, MATRIX, MATRIX  # a rate, a count, weights, gradients, a state
PREVIEW_SAMPLES: dict[str, Entry] = {
    "FlexAttention": OnnxSample(IMAGE, IMAGE, IMAGE),
    "Adagrad": OnnxSample(*_STEP, outputs=2),
    "Adam": OnnxSample(*_STEP, MATRIX, outputs=3),
    "Momentum": OnnxSample(
        *_STEP, outputs=2, alpha=0.9, beta=1.0, mode="standard", norm_coefficient=0.0
    ),
}
SAMPLES: dict[str, Entry] = table(
    {
        # Elementwise operators
        "BitShift": OnnxSample(MATRIX, MATRIX, direction="LEFT"),
        "Mod": lambda t: OnnxSample(MATRIX, MATRIX, fmod=int("float" in t["T"])),
        "Max Min Sum Mean": OnnxSample(MATRIX, MATRIX),
        "Clip": OnnxSample(MATRIX, ZERO, given(2), variants=[{"inputs": [MATRIX]}]),
        "Gelu": OnnxSample(MATRIX, approximate="none", variants=[{"approximate": "tanh"}]),
        "PRelu": OnnxSample(MATRIX, w(4)),
        # Shapes and indices
        "Concat": OnnxSample(MATRIX, MATRIX, axis=0),
        "Split": OnnxSample(MATRIX, given([1, 1]), outputs=2),
        "Reshape": OnnxSample(MATRIX, given([4, 2])),
        "Expand": OnnxSample((1, 4), given(_SHAPE)),
        "Tile": OnnxSample(MATRIX, given([2, 1])),
        "Squeeze": OnnxSample(
            SEQUENCE, given([0]), axes=[0], scalar={"inputs": [(1,), given([0])]}
        ),
        "Unsqueeze": OnnxSample(MATRIX, given([0]), axes=[0]),
        "Slice DynamicSlice": OnnxSample(
            MATRIX, given([0, 1]), given([2, 3]), starts=[0, 1], ends=[2, 3]
        ),
        "Pad": OnnxSample(MATRIX, given([0, 1, 0, 1]), None, given([0, 1]), pads=[0, 1, 0, 1]),
        "CenterCropPad": OnnxSample(
            MATRIX, given([2, 2]), variants=[{"axes": [1], "inputs": [MATRIX, given([2])]}]
        ),
        "Trilu": OnnxSample(MATRIX, ZERO),
        "Crop": OnnxSample(IMAGE, border=[1, 1, 1, 1]),
        "Compress": OnnxSample(MATRIX, data([1, 0]), axis=0),
        "Gather": OnnxSample(MATRIX, data([1, 0])),
        "GatherElements": OnnxSample(MATRIX, _PAIRS),
        "GatherND": OnnxSample(MATRIX, data([0, 1], 2, 1)),
        "Scatter ScatterElements": OnnxSample(
            MATRIX, data([0, 1], 1, 4), (1, 4), variants=_REDUCTIONS
        ),
        "ScatterND": OnnxSample(MATRIX, data(0, 1, 1), (1, 4), variants=_REDUCTIONS),
        "TensorScatter": OnnxSample((1, 1, 4, 2), (1, 1, 1, 2), data([0])),
        "OneHot": OnnxSample(data([0, 1]), given(3), given([0, 1])),
        "ReverseSequence": OnnxSample(MATRIX, data(2, 4)),
        "DepthToSpace": OnnxSample((1, 4, 2, 2), blocksize=2),
        "SpaceToDepth": OnnxSample(IMAGE, blocksize=2),
        "Col2Im": OnnxSample((1, 4, 4), given([3, 3]), given([2, 2])),
        "TopK": OnnxSample(MATRIX, given([2]), k=2, outputs=2),
        "CumSum CumProd": OnnxSample(MATRIX, ZERO),
        "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
        "ReduceProd ReduceSum ReduceSumSquare": OnnxSample(
            MATRIX, given([1]), axes=[1], scalar=_OF_A_VECTOR
        ),
        "ArgMax ArgMin": OnnxSample(MATRIX, scalar=_OF_A_VECTOR),
        # Operators that create tensors
        "Constant": lambda t: OnnxSample(
            value=wire_format.tensor_proto(SampleTensor(MATRIX), t["T"])
        ),
        "ConstantOfShape": lambda t: OnnxSample(
            data(_SHAPE), value=wire_format.tensor_proto(SampleTensor((1,)), t["T2"])
        ),
        "Range": OnnxSample(data(1), data(4), data(1)),
        "RandomNormal RandomUniform": OnnxSample(shape=_SHAPE),
        "Pack": OnnxSample(MATRIX, bits=4),
        "Unpack": OnnxSample((2, 2), given(4), bits=4),
        "DequantizePacked": OnnxSample((34,), format="gguf:q8_0", shape=[1, 32]),
        # Matrices and signals
        "GroupedMatMul": OnnxSample(MATRIX, w(2, 4, 3), data([0, 1], 2, 1)),
        "MatMul": OnnxSample(MATRIX, (4, 3), scalar={"inputs": [(4,), (4,)]}),
        "Gemm": OnnxSample(MATRIX, w(4, 3), w(3)),
        "Einsum": OnnxSample(MATRIX, (4, 3), equation="ij,jk->ik", scalar={"equation": "ij,jk->"}),
        "Det": OnnxSample(data([1, 0, 0, 1], 2, 2)),
        "BlackmanWindow HammingWindow HannWindow": OnnxSample(data(8)),
        "DFT": OnnxSample((1, 4, 1), given(4), given(1)),
        "STFT": OnnxSample((1, 8, 1), given(2), w(4), given(4)),
        "MelWeightMatrix": OnnxSample(data(2), data(8), data(100), data(0), data(50)),
        # Images
        "Conv ConvTranspose": OnnxSample(IMAGE, w(2, 2, 3, 3)),
        "DeformConv": OnnxSample(IMAGE, w(2, 2, 2, 2), data(0, 1, 8, 3, 3)),
        "AveragePool LpPool MaxPool": OnnxSample(IMAGE, kernel_shape=[2, 2]),
        "GlobalAveragePool GlobalLpPool GlobalMaxPool MeanVarianceNormalization": OnnxSample(IMAGE),
        "MaxUnpool": OnnxSample((1, 1, 1, 1), data(0, 1, 1, 1, 1), kernel_shape=[2, 2]),
        "MaxRoiPool": OnnxSample(IMAGE, data([0, 0, 0, 2, 2], 1, 5), pooled_shape=[2, 2]),
        "RoiAlign": OnnxSample(IMAGE, data([0, 0, 2, 2], 1, 4), data([0])),
        "GridSample": OnnxSample(IMAGE, data(0, 1, 2, 2, 2)),
        "AffineGrid": OnnxSample((1, 2, 3), given(list(IMAGE))),
        "Resize": OnnxSample(IMAGE, _WHOLE_IMAGE, given([1, 1, 2, 2]), variants=_INTERPOLATIONS),
        "Resize@10 Upsample": OnnxSample(IMAGE, given([1, 1, 2, 2]), scales=[1.0, 1.0, 2.0, 2.0]),
        "NonMaxSuppression": OnnxSample(data([0, 0, 1, 1], 1, 2, 4), (1, 1, 2), given([2])),
        "ImageScaler": OnnxSample(IMAGE, bias=[0.0, 0.0], scale=1.0),
        # Neural network layers and losses
        "BatchNormalization": OnnxSample(
            IMAGE, w(2), w(2), w(2), w(2), variants=[{"training_mode": 1, "outputs": 3}]
        ),
        "InstanceNormalization": OnnxSample(IMAGE, w(2), w(2)),
        "GroupNormalization": OnnxSample(IMAGE, w(2), w(2), num_groups=2),
        "LayerNormalization RMSNormalization SimplifiedLayerNormalization": OnnxSample(
            MATRIX, w(4)
        ),
        "LRN": OnnxSample(IMAGE, size=3),
        "ParametricSoftplus ScaledTanh": OnnxSample(MATRIX, alpha=1.0, beta=1.0),
        "Scale": OnnxSample(MATRIX, scale=2.0),
        "RNN": _recurrent(1),
        "GRU": _recurrent(3),
        "LSTM": _recurrent(4),
        "Attention": OnnxSample(IMAGE, IMAGE, IMAGE),
        "RotaryEmbedding": OnnxSample(
            IMAGE,
            w(4, 2),
            w(4, 2),
            data([0, 1, 2, 3], 1, 4),
            variants=[{"inputs": [IMAGE, w(1, 4, 2), w(1, 4, 2)]}],
        ),
        "CausalConvWithState": OnnxSample(SEQUENCE, w(2, 1, 2), outputs=2),
        "LinearAttention": OnnxSample(
            *[SEQUENCE] * 3,
            (1, 1, 4, 4),
            outputs=2,
            update_rule="linear",
            q_num_heads=1,
            kv_num_heads=1,
        ),
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": OnnxSample(
            MATRIX,
            data([0, 1]),
            reduction="mean",
            variants=[{"reduction": "none"}, {"reduction": "sum"}, {"ignore_index": 1}],
        ),
        # Quantization
        "QuantizeLinear DequantizeLinear": OnnxSample(MATRIX, SCALE, ZERO),
        "DynamicQuantizeLinear": OnnxSample(MATRIX, outputs=3),
        "ConvInteger": OnnxSample(IMAGE, w(2, 2, 3, 3), ZERO),
        "MatMulInteger": OnnxSample(MATRIX, w(4, 3), ZERO),
        "QLinearConv": OnnxSample(IMAGE, SCALE, ZERO, w(2, 2, 3, 3), SCALE, ZERO, SCALE, ZERO),
        "QLinearMatMul": OnnxSample(MATRIX, SCALE, ZERO, w(4, 3), SCALE, ZERO, SCALE, ZERO),
        # Text
        "RegexFullMatch": OnnxSample(MATRIX, pattern="1"),
        "StringNormalizer": OnnxSample((4,), locale="C"),
        "StringSplit": OnnxSample((4,), outputs=2),
        "TfIdfVectorizer": lambda t: OnnxSample(
            (4,),
            mode="TF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=[0],
            **({"pool_strings": ["1"]} if t["T"] == "string" else {"pool_int64s": [1]}),
        ),
        # Containers and control flow
        "SequenceConstruct SequenceInsert": _of_one_element_type(OnnxSample(MATRIX, MATRIX)),
        "SequenceAt SequenceErase": _of_one_element_type(OnnxSample(MATRIX, ZERO)),
        "SplitToSequence": _of_one_element_type(OnnxSample(MATRIX, given(1))),
        "ConcatFromSequence": _of_one_element_type(OnnxSample(MATRIX, axis=0)),
        "Optional": lambda t: _optional(t) if t["O"] != t["V"] else None,
        "OptionalGetElement": lambda t: None if "optional" in t["V"] else _optional(t),
        "OptionalHasElement": OnnxSample(MATRIX),
        "SequenceMap": _sequence_map,
        "If": _if,
        "Loop": _loop,
        "Scan": lambda t: OnnxSample(MATRIX, num_scan_inputs=1, body=_body([(t["V"], (4,))])),
        "Scan@8": lambda t: OnnxSample(
            None, SEQUENCE, num_scan_inputs=1, body=_body([(t["V"], (4,))])
        ),
    }
)
