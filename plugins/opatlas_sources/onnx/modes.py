"""The attributes that choose a kernel's mode, and the values that each may have."""

import re
from collections.abc import Mapping, Sequence

from opatlas.model import Attribute, Condition, Schema

_PADDING = {"auto_pad": ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "")}
_RECURRENT = {"layout": ("0",), "direction": ("forward", "reverse", "bidirectional")}
_TRANSFORMS = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
    *("tf_half_pixel_for_nn", "tf_crop_and_resize"),
)
# ONNX Runtime's kernels take only these values. They check in code, so no registry shows it.
ACCEPTED: Mapping[str, Mapping[str, Sequence[str]]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "ConvInteger", "QLinearConv"), _PADDING),
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), _PADDING),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), _RECURRENT),
    "BitShift": {"direction": ("LEFT", "RIGHT")},
    "DepthToSpace": {"mode": ("DCR", "CRD")},
    "Gelu": {"approximate": ("none", "tanh")},
    "GridSample": {"padding_mode": ("zeros", "border", "reflection")},
    "LpNormalization": {"p": ("1", "2")},
    "Normalizer": {"norm": ("MAX", "L1", "L2")},
    "Pad": {"mode": ("constant", "reflect", "edge", "wrap")},
    "Resize": {
        "mode": ("nearest", "linear", "cubic"),
        "coordinate_transformation_mode": _TRANSFORMS,
        "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
        "nearest_mode": ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", ""),
    },
    "TensorScatter": {"mode": ("linear", "circular")},
}
# Integers that change the layout of weights. The samples try these values, and some others.
_USUAL = {
    "bits": ("4", "8"),
    "expert_weight_bits": ("4", "8"),
    "quant_type": ("0", "1"),
    "MatMulNBits.block_size": ("16", "32", "64", "128", "256"),
}
_QUOTED = re.compile(r"""['"`]([A-Za-z]\w*),?['"`]""")
_QUANTITY = re.compile(r"axis|batch_dims|group|precision|^k$|(size|dim|type|height|width|length)$")


def choices(operator: str, attribute: Attribute) -> Sequence[str]:
    """The values of a flag or of a string that chooses a mode. Other attributes have none."""
    if attribute.type == "int":
        is_flag = attribute.default in ("0", "1") and not _QUANTITY.search(attribute.name)
        return ("0", "1") if is_flag else ()
    if attribute.type != "string":
        return ()
    quoted = tuple(dict.fromkeys(_QUOTED.findall(attribute.description)))
    listed = quoted if attribute.default in quoted and len(quoted) > 1 else ()
    return ACCEPTED.get(operator, {}).get(attribute.name, listed)


def rare_values(operator: str, schema: Schema, given: Mapping[str, str]) -> list[Condition]:
    """The given values that are not among the known ones of an attribute that chooses a mode."""
    found = []
    for attribute in (each for each in schema.attributes if each.name in given):
        name = attribute.name
        known = _USUAL.get(name) or _USUAL.get(f"{operator}.{name}", ())
        if attribute.type == "string":
            known = tuple(choices(operator, attribute))
        if known and given[name] not in known:
            found.append(Condition("equals", (name,), given[name]))
    return found
