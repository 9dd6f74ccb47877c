"""Output types that ONNX Runtime's own operators work out in code, where no schema shows them."""

from collections.abc import Mapping, Sequence

from opatlas.model import UNKNOWN_TYPE, Call, Schema
from opatlas_sources.onnx.inference import element_name


def contrib_types(call: Call, schema: Schema, attributes: Mapping[str, str]) -> Sequence[str]:
    """Work out the type of each output of the schema."""
    given = dict(zip((formal.name for formal in schema.inputs), call.inputs, strict=False))
    values = {item.name: item.default or "" for item in schema.attributes} | dict(attributes)
    types = _parameters(call, given, values)
    return [types.get(formal.type) or UNKNOWN_TYPE for formal in schema.outputs]


def _parameters(call: Call, given: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    def named_by(attribute: str) -> str:
        code = values.get(attribute, "")
        return element_name(int(code)) if code.isdecimal() else UNKNOWN_TYPE

    first = call.inputs[0] if call.inputs else UNKNOWN_TYPE
    match call.domain, call.name:
        case "com.microsoft", "QGemm":
            return {"TY": given.get("y_zero_point") or "float32"}
        case "com.microsoft", "QuantizeLinear":
            return {"T2": given.get("y_zero_point") or "uint8"}
        case "com.microsoft", "MatMulInteger16":
            return {"T3": "uint32" if set(call.inputs) == {"uint16"} else "int32"}
        case "com.microsoft", "MurmurHash3":
            return {"T2": "int32" if values.get("positive") == "0" else "uint32"}
        case "com.microsoft", "GridSample":
            return {"T2": first}
        case "com.microsoft", "GatherPacked":
            return {"T2": named_by("output_dtype")}
        case "com.microsoft", "GroupQueryAttention":
            return {"T_CACHE": given.get("past_key") or first}
        case "com.microsoft", "LinearAttention":
            return {"S": given.get("past_state") or first}
        case "com.microsoft", "MultiHeadAttention" | "DecoderMaskedMultiHeadAttention":
            return {"QK": first}
        case "ai.onnx", "LayerNormalization" | "SimplifiedLayerNormalization":
            return {"U": named_by("stash_type")}
    return {}
