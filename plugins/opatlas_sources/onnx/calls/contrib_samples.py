"""Samples for com.microsoft. An operator that is not here uses the ai.onnx sample of its name."""

from __future__ import annotations

from typing import Any

from opatlas.collect.measuring.script_library import data, table

from .sample import IMAGE, MATRIX, SCALE, SEQUENCE, ZERO, Entry, OnnxSample, Types, given
from .sample import weight as w

_QUANTIZED = MATRIX, SCALE, ZERO
_QUANTIZED_IMAGE = IMAGE, SCALE, ZERO, SCALE, ZERO
_CONCAT_PART = data(1, *MATRIX, type="T8"), given(1, type="TF"), given(0, type="T8")
_TOKENS = data([0, 1], 1, 2)
_HEADS = (1, 2, 16)  # batch size, sequence length, and the size of the only head


def _qgemm(types: Types) -> OnnxSample | None:
    factors = *_QUANTIZED, w(4, 3), SCALE, ZERO
    if types["TY"] == "float32":
        return OnnxSample(*factors)
    return OnnxSample(*factors, None, SCALE, ZERO) if types["TYZ"] == types["TY"] else None


def _group_query_attention(types: Types) -> OnnxSample | None:
    if types.get("T_CACHE", types["T"]) != types["T"]:
        return None  # a quantized cache would need scales and a different layout
    past, lengths = (1, 1, 4, 16), (data([1]), data([2]))
    heads = {"num_heads": 1, "kv_num_heads": 1}
    return OnnxSample(_HEADS, _HEADS, _HEADS, past, past, *lengths, outputs=3, **heads)


def _gather_block_quantized(types: Types) -> OnnxSample:
    rest = data([0, 1]), w(2, 2)
    if types["T1"] != "uint8":
        return OnnxSample(w(2, 32), *rest, block_size=16)
    variants = [{"bits": bits, "inputs": [w(2, 32 * bits // 8), *rest]} for bits in (2, 8)]
    return OnnxSample(w(2, 32 * 4 // 8), *rest, block_size=16, variants=variants)


def _matmul_n_bits() -> OnnxSample:
    def inputs(bits: int, size: int) -> list[Any]:
        blocks = 256 // size
        return [(2, 256), w(4, blocks, size * bits // 8), w(4 * blocks)]

    variants = [{"bits": bits, "inputs": inputs(bits, 32)} for bits in (2, 3, 5, 6, 7)]
    # Release 1.22 takes 8 bits at only one accuracy level.
    variants += [{"bits": 8, "accuracy_level": n, "inputs": inputs(8, 32)} for n in range(5)]
    variants += [{"block_size": size, "inputs": inputs(4, size)} for size in (16, 64, 128, 256)]
    return OnnxSample(*inputs(4, 32), K=256, N=4, bits=4, block_size=32, variants=variants)


SAMPLES: dict[str, Entry] = table(
    {
        # Activations and normalization
        "BiasGelu FastGelu BiasDropout": OnnxSample(MATRIX, w(4)),
        "BiasSoftmax": OnnxSample(MATRIX, MATRIX, axis=1, is_inner_broadcast=0),
        "BiasAdd": OnnxSample((1, 2, 320), w(320), (1, 2, 320)),
        "BiasSplitGelu": OnnxSample((1, 2, 2560), w(2560)),
        "GroupNorm": OnnxSample((1, 4, 4, 32), w(32), w(32), groups=4, activation=0),
        "SkipLayerNormalization SkipSimplifiedLayerNormalization": OnnxSample(
            SEQUENCE, SEQUENCE, w(4)
        ),
        "EmbedLayerNormalization": OnnxSample(
            _TOKENS, None, w(2, 4), w(2, 4), None, w(4), w(4), outputs=2
        ),
        "GatedAdd": OnnxSample(MATRIX, MATRIX, (2, 1)),
        "GatedRMSNorm": OnnxSample(MATRIX, w(4), MATRIX),
        # Matrices and convolutions
        "FusedMatMul TransposeMatMul GemmFastGelu MatMulInteger16": OnnxSample(MATRIX, w(4, 4)),
        "FusedGemm": OnnxSample(MATRIX, w(4, 3), activation="Relu"),
        "FusedConv": OnnxSample(IMAGE, w(2, 2, 3, 3), activation="Relu"),
        "NhwcConv": OnnxSample((1, 4, 4, 2), w(2, 3, 3, 2)),
        "ConvTransposeWithDynamicPads": OnnxSample(IMAGE, w(2, 2, 3, 3), data(0, 4)),
        "NhwcMaxPool": OnnxSample((1, 4, 4, 2), kernel_shape=[2, 2]),
        "MaxpoolWithMask": OnnxSample(IMAGE, IMAGE, kernel_shape=[2, 2]),
        "CropAndResize": OnnxSample(IMAGE, data([0, 0, 1, 1], 1, 4), data([0]), given([2, 2])),
        "Inverse": OnnxSample(data([1, 0, 0, 1], 2, 2)),
        "ComplexMul ComplexMulConj": OnnxSample((4, 2), (4, 2)),
        "Irfft": OnnxSample((2, 3, 2)),
        "WordConvEmbedding": OnnxSample(MATRIX, w(2, 1, 2, 3), w(2), w(2, 3)),
        # Shapes and text
        "ExpandDims": OnnxSample(MATRIX, ZERO),
        "UnfoldTensor": OnnxSample(MATRIX, size=2),
        "Unique": OnnxSample((4,), outputs=3),
        "MurmurHash3": lambda t: OnnxSample(MATRIX, positive=int(t["T2"] == "uint32")),
        "Tokenizer": OnnxSample((2,), mark=0, mincharnum=1, pad_value="#", separators=[" "]),
        "NGramRepeatBlock": OnnxSample(data([0, 1], 2, 4), MATRIX, ngram_size=2),
        "BifurcationDetector": OnnxSample((4,), (2,), data([0]), outputs=2),
        # Attention and recurrence
        "Attention": OnnxSample(_HEADS, w(16, 48), w(48), num_heads=1),
        "MultiHeadAttention": OnnxSample(_HEADS, _HEADS, _HEADS, num_heads=1),
        "GroupQueryAttention": _group_query_attention,
        "LinearAttentionGate": OnnxSample(SEQUENCE, w(4), w(4)),
        "RotaryEmbedding": OnnxSample(IMAGE, data([0, 1, 2, 3], 1, 4), w(4, 2), w(4, 2)),
        "AttnLSTM": OnnxSample(
            *((2, 1, 3), w(1, 8, 5), w(1, 8, 2), None, None, None, None, None),
            *(w(1, 2, 2), w(1, 2, 2), w(1, 2), (1, 2, 2), data([2])),
            hidden_size=2,
        ),
        "MoE": OnnxSample((2, 16), (2, 2), w(2, 16, 16), None, w(2, 16, 16), k=2),
        # Quantization
        "DynamicQuantizeMatMul": OnnxSample(MATRIX, w(4, 3), SCALE),
        "MatMulIntegerToFloat": OnnxSample(MATRIX, w(4, 3), SCALE, SCALE),
        "MatMulNBits": _matmul_n_bits(),
        "MatMulBnb4": OnnxSample((2, 32), w(64), w(4), K=32, N=4, quant_type=1, block_size=32),
        "GatherBlockQuantized": _gather_block_quantized,
        "DynamicQuantizeLSTM": OnnxSample(
            *((2, 1, 3), w(1, 3, 8), w(1, 2, 8), None, None, None, None, None),
            *(w(1), given([0]), w(1), given([0])),
            hidden_size=2,
        ),
        "QAttention": OnnxSample(_HEADS, w(16, 48), w(48), SCALE, SCALE, num_heads=1),
        "QEmbedLayerNormalization": OnnxSample(
            *(_TOKENS, None, w(2, 4), w(2, 4), None, w(4), w(4), None),
            *(SCALE, SCALE, None, SCALE, SCALE, ZERO, ZERO, None, ZERO, ZERO),
            outputs=2,
        ),
        "QGemm": _qgemm,
        "QLinearAdd QLinearMul": OnnxSample(*_QUANTIZED, *_QUANTIZED, SCALE, ZERO),
        "QLinearLeakyRelu QLinearSigmoid QLinearSoftmax": OnnxSample(
            *_QUANTIZED, SCALE, ZERO, opset=13
        ),
        "QLinearAveragePool QLinearGlobalAveragePool": OnnxSample(
            *_QUANTIZED_IMAGE, kernel_shape=[2, 2]
        ),
        "QLinearConcat": OnnxSample(SCALE, ZERO, *_CONCAT_PART, *_CONCAT_PART, axis=0),
        "QLinearWhere": OnnxSample(MATRIX, *_QUANTIZED, *_QUANTIZED, SCALE, ZERO),
    }
)
