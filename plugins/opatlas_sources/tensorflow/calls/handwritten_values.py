"""Handwritten inputs and attributes, for operators whose values cannot be guessed from names."""

from __future__ import annotations

from typing import Any

from opatlas.collect.measuring.script_library import data, table

_IDENTITY = data([1, 0, 0, 1], 2, 2)
_CHANNELS = data(1, 2)
_ORIGIN = data(0, 1, 2)
_IMAGE = {"rank": 4}
_SEEDED = {"seed": [1, 2], "key": [1], "counter": [1, 2], "alg": 1}
_VOLUME = {"rank": 5}


def _convolution(rank: int, channels: int = 2) -> dict[str, Any]:
    return {"rank": rank, "out_backprop": data(1, 2, *[1] * (rank - 2), channels)}


_ENTRIES: dict[str, dict[str, Any]] = {
    "Cholesky Eig SelfAdjointEigV2 Lu MatrixInverse MatrixDeterminant LogMatrixDeterminant Qr Svd "
    "MatrixSolve MatrixTriangularSolve MatrixSolveLs MatrixSquareRoot MatrixExponential "
    "MatrixLogarithm": {"rank": 2, "input": _IDENTITY, "matrix": _IDENTITY, "l2_regularizer": 0},
    "Conv2D DepthwiseConv2dNative QuantizedConv2D": _IMAGE,
    "Conv2DBackpropInput Conv2DBackpropFilter": _convolution(4),
    "DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter": _convolution(4, 4),
    "Conv3DBackpropInputV2 Conv3DBackpropFilterV2": _convolution(5),
    "Conv3D AvgPool3D MaxPool3D AvgPool3DGrad MaxPool3DGrad MaxPool3DGradGrad "
    "ExtractVolumePatches": _VOLUME,
    "Dilation2D Dilation2DBackpropInput Dilation2DBackpropFilter": {
        **_IMAGE,
        "filter": data(1, 1, 1, 2),
    },
    "AvgPool MaxPool MaxPoolV2 AvgPoolGrad MaxPoolGrad MaxPoolGradV2 MaxPoolGradGrad "
    "MaxPoolGradGradV2 MaxPoolWithArgmax ExtractImagePatches SpaceToDepth LRN LRNGrad": _IMAGE,
    "DepthToSpace": {**_IMAGE, "input": data(1, 1, 1, 1, 4)},
    "BiasAdd BiasAddV1": {"bias": _CHANNELS},
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 FusedBatchNormGrad FusedBatchNormGradV2 "
    "FusedBatchNormGradV3": {
        **_IMAGE,
        **dict.fromkeys(("scale", "offset", "mean", "variance"), _CHANNELS),
        **{f"reserve_space_{number}": _CHANNELS for number in (1, 2, 3)},
    },
    "ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor": {**_IMAGE, "size": [3, 3]},
    "ResizeNearestNeighborGrad": {**_IMAGE, "size": [3, 3]},
    "ScaleAndTranslate": {**_IMAGE, "size": [3, 3], "scale": [1, 1], "translation": [0, 0]},
    "CropAndResize": {
        **_IMAGE,
        "boxes": data([0, 0, 1, 1], 1, 4),
        "box_ind": [0],
        "crop_size": [2, 2],
    },
    "AdjustContrastv2": {**_IMAGE, "contrast_factor": 2},
    "AdjustHue AdjustSaturation HSVToRGB RGBToHSV": {
        "images": data(1, 2, 2, 3),
        "delta": 0.5,
        "scale": 2,
    },
    "NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5": {
        "rank": 0,
        "boxes": data([0, 0, 1, 1], 2, 4),
        "scores": _CHANNELS,
        "max_output_size": 1,
    },
    "SpaceToBatchND BatchToSpaceND": {
        "rank": 3,
        "block_shape": [2],
        "paddings": _ORIGIN,
        "crops": _ORIGIN,
    },
    "SpaceToBatch BatchToSpace": {
        "input": data(1, 4, 2, 2, 1),
        "paddings": data(0, 2, 2),
        "crops": data(0, 2, 2),
    },
    "MirrorPad": {"mode": "REFLECT"},
    "MirrorPadGrad": {"input": data(1, 4, 4), "mode": "REFLECT"},
    "ArgMax ArgMin": {"dimension": -2},  # unlike 0, -2 fails if it is read as another type
    "ToBool": {"rank": 0},  # for a larger tensor, the kernel reads only the size
    "Fill": {"value": 1},
    "BroadcastTo": {"rank": 2, "input": data(1, 1, 2)},
    "Reverse": {"dims": [1, 1]},
    "ReverseV2": {"axis": [0]},
    "ReverseSequence": {"seq_lengths": [2, 2], "seq_dim": 1},
    "Roll": {"shift": 1},
    "Slice StridedSlice": {"rank": 2, "input": data(1, 3, 3)},
    "StridedSliceGrad": {"rank": 2, "dy": data(1, 1, 1)},
    "TensorStridedSliceUpdate": {"rank": 2, "value": data(1, 1, 1)},
    "Split": {"split_dim": 1},
    "SplitV": {"size_splits": [1, 1], "split_dim": 1},
    "Range": {"start": 1, "limit": 4, "delta": 1},
    "LinSpace": {"start": 1, "stop": 4},
    "OneHot": {"indices": [0, 1], "axis": -1},
    "GatherNd ScatterNd ScatterNdNonAliasingAdd TensorScatterAdd TensorScatterSub "
    "TensorScatterMax TensorScatterMin TensorScatterUpdate": {"indices": data([0, 1], 2, 1)},
    "MatrixBandPart": {"num_lower": 0, "num_upper": 0},
    "MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MatrixDiagV2 MatrixDiagV3 MatrixDiagPartV2 "
    "MatrixDiagPartV3": {"diagonal": _CHANNELS, "k": 0, "num_rows": -1, "num_cols": -1},
    "Cross": {"a": data(1, 3), "b": data(1, 3)},
    "Einsum": {"equation": "ij,jk->ik"},
    "NthElement": {"n": 1},
    "Bincount DenseBincount": {"rank": 1, "size": 2},
    "Bucketize": {"boundaries": [0.5]},
    "HistogramFixedWidth": {"value_range": [0, 2], "nbins": 2},
    "UniqueV2 UniqueWithCountsV2": {"axis": [0]},
    "SparseToDense": {"rank": 2},
    "SparseTensorDenseMatMul": {"rank": 2},
    "RFFT IRFFT": {"fft_length": [2]},
    "RFFT2D IRFFT2D": {"fft_length": [2, 2]},
    "RFFT3D IRFFT3D": {"fft_length": [2, 2, 2]},
    "TridiagonalSolve": {"diagonals": data([0, 0, 1, 1, 0, 0], 3, 2)},
    "ParallelConcat": {"values": data(1, 1, 2), "rank": 2},
    "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal StatelessMultinomial "
    "StatelessRandomUniformFullInt StatelessRandomPoisson StatelessRandomGammaV2": _SEEDED,
    "StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessShuffle "
    "StatelessRandomUniformFullIntV2 StatelessRandomGammaV3": _SEEDED,
    "SparseConcat SparseSplit SparseSlice SparseFillEmptyRows": {
        "rank": 2,
        "indices": _ORIGIN,
        "values": [1],
        "shapes": [2, 2],
        "start": [0, 0],
    },
    "SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad": {"output_dim0": 2},
    # These operators crash the process with most other shapes.
    "QuantizedMatMulWithBiasAndRequantize QuantizedMatMulWithBiasAndReluAndRequantize "
    "QuantizedMatMulWithBiasAndDequantize LSTMBlockCell": {"rank": 2},
    "QuantizedAvgPool QuantizedMaxPool": _IMAGE,
    "RandomUniformInt": {"minval": 0, "maxval": 2},
    "StatelessRandomUniformInt StatelessRandomUniformIntV2": {
        **_SEEDED,
        "minval": 0,
        "maxval": 2,
    },
}
KNOWN = table(_ENTRIES)
