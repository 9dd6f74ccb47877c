"""Samples of the operators of ai.onnx.ml."""

from __future__ import annotations

from typing import Any

from opatlas.collect.measuring.script_library import SampleTensor, data, table

from .sample import MATRIX, Entry, OnnxSample, Types
from .wire_format import tensor_proto

_ROW = [1.0] * 4
_STUMP: dict[str, Any] = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [0, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_values": [0.5, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}


def _leaves(prefix: str) -> dict[str, Any]:
    values = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 0], "weights": [0.0, 1.0]}
    return {f"{prefix}_{name}": value for name, value in values.items()}


def _labels(kind: str) -> dict[str, Any]:
    """Class labels under every attribute name that one of the classifiers uses for them."""
    if "string" in kind:
        return {"classlabels_strings": ["a", "b"]}
    return {"classlabels_ints": [0, 1], "classlabels_int64s": [0, 1]}


def _label_encoder(types: Types) -> OnnxSample:
    lists = {"string": ("strings", ["1"]), "int64": ("int64s", [1]), "float32": ("floats", [1.0])}
    attributes: dict[str, Any] = {}
    for prefix, kind in (("keys", types["T1"]), ("values", types["T2"])):
        suffix, value = lists.get(kind) or ("tensor", tensor_proto(SampleTensor((1,)), kind))
        attributes[f"{prefix}_{suffix}"] = value
    if types["T2"] not in lists:
        attributes["default_tensor"] = attributes["values_tensor"]
    return OnnxSample(MATRIX, **attributes)


def _between_text_and_numbers(types: Types) -> OnnxSample | None:
    default = {"default_string": "none"} if types["T2"] == "string" else {"default_int64": 0}
    lists: dict[str, Any] = {"classes_strings": ["1"], "cats_strings": ["1"], "cats_int64s": [1]}
    return None if types["T1"] == types["T2"] else OnnxSample(MATRIX, **lists, **default)


def _dict_vectorizer(types: Types) -> OnnxSample | None:
    key, value = types["T1"][len("map(") : -1].split(",")
    vocabulary = {f"{key}_vocabulary": ["1"] if key == "string" else [1]}
    return OnnxSample((), **vocabulary) if value == types["T2"] else None


def _imputer(types: Types) -> OnnxSample:
    if "float" in types["T"]:
        return OnnxSample(MATRIX, imputed_value_floats=[2.0], replaced_value_float=1.0)
    return OnnxSample(MATRIX, imputed_value_int64s=[2], replaced_value_int64=1)


def _tree_ensemble(types: Types) -> OnnxSample:
    return OnnxSample(
        MATRIX,
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=[0],
        nodes_modes=tensor_proto(SampleTensor((1,), (0,)), "uint8"),
        nodes_splits=tensor_proto(SampleTensor((1,)), types["T"]),
        nodes_truenodeids=[0],
        nodes_trueleafs=[1],
        nodes_falsenodeids=[1],
        nodes_falseleafs=[1],
        leaf_targetids=[0, 0],
        leaf_weights=tensor_proto(SampleTensor((2,)), types["T"]),
    )


_CASTS = {"float32": "TO_FLOAT", "int64": "TO_INT64", "string": "TO_STRING"}
_LINEAR_KERNEL: dict[str, Any] = {"kernel_params": [1.0, 0.0, 3.0], "rho": [0.0]}

SAMPLES: dict[str, Entry] = table(
    {
        "ArrayFeatureExtractor": OnnxSample(MATRIX, data([0, 1])),
        "CastMap": lambda t: OnnxSample((), cast_to=_CASTS[t["T2"]]),
        "CategoryMapper LabelEncoder@1": _between_text_and_numbers,
        "DictVectorizer": _dict_vectorizer,
        "FeatureVectorizer": OnnxSample(MATRIX, inputdimensions=[4]),
        "Imputer": _imputer,
        "LabelEncoder": _label_encoder,
        "LinearClassifier": lambda t: OnnxSample(
            MATRIX, outputs=2, coefficients=_ROW * 2, intercepts=[0.0, 0.0], **_labels(t["T2"])
        ),
        "LinearRegressor": OnnxSample(MATRIX, coefficients=_ROW, intercepts=[0.0], targets=1),
        "Normalizer": OnnxSample(MATRIX, norm="L2"),
        "OneHotEncoder": lambda t: OnnxSample(
            MATRIX, **({"cats_strings": ["1"]} if t["T"] == "string" else {"cats_int64s": [1]})
        ),
        "Scaler": OnnxSample(MATRIX, offset=[0.0], scale=[2.0]),
        "SVMClassifier": lambda t: OnnxSample(
            MATRIX, outputs=2, coefficients=_ROW * 2, **_LINEAR_KERNEL, **_labels(t["T2"])
        ),
        "SVMRegressor": OnnxSample(MATRIX, coefficients=_ROW, n_supports=0, **_LINEAR_KERNEL),
        "TreeEnsemble": _tree_ensemble,
        "TreeEnsembleClassifier": lambda t: OnnxSample(
            MATRIX, outputs=2, **_STUMP, **_leaves("class"), **_labels(t["T2"])
        ),
        "TreeEnsembleRegressor": OnnxSample(MATRIX, n_targets=1, **_STUMP, **_leaves("target")),
        "ZipMap": lambda t: OnnxSample((2, 2), **_labels(t["T"])),
    }
)
