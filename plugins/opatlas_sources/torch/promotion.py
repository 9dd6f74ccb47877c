"""The types in which a call really computes, by argument, which is how calls are measured."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opatlas.model import Operator, Schema, version_key

# These operators promote mixed types to the result's, although they are not tagged pointwise.
_PROMOTING = re.compile(
    r"_*(cat|concat|concatenate|[hvd]?stack|column_stack|row_stack|block_diag|where|outer|ger|kron"
    r"|rsub|subtract|multiply|divide|true_divide|floor_divide|i?(and|or|xor|[lr]shift)|max|min|diff"
    r"|eq|ne|lt|le|gt|ge|greater|less|(not|greater|less)_equal|equal|isin|bucketize|searchsorted"
    r"|cosine_similarity|pairwise_distance|dist|(mse|l1|smooth_l1|huber)_loss|copy|fill|masked_fill"
    r"|index_fill|(slice|select|diagonal|as_strided)_scatter|addr|binary_cross_entropy_with_logits"
    r"|(margin_ranking|soft_margin|triplet_margin)_loss)_*"
)
# These give one tensor the shape or the type of another, whatever the two types are.
_LIKE_ANOTHER = re.compile(r"(type|view|expand|reshape|resize)_as_?|to")
_ONE_TYPE = re.compile(
    r"(add|badd)?b?mm|(add)?mv|v?dot|matmul|(bi)?linear|conv(_transpose)?[123]d|_?convolution"
    r"|scaled_dot_product_attention|heaviside|(linalg_)?cross|index_(add|copy|put)_?"
)
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
# Arguments that select elements, and hold no data. Exporting has checked their types.
_SELECTORS = ("attn_mask", "index", "indices", "mask", "offsets", "repeats")


class Operand(NamedTuple):
    type: str
    has_axes: bool


class CallTypes(NamedTuple):
    """All that decides the types of one call."""

    operands: tuple[tuple[str, tuple[Operand, ...]], ...]
    result: str  # the type of the first tensor that it gives, if any
    dtype: str  # its `dtype` argument, if any
    has_fraction: bool  # one of its arguments is a Python float
    is_autocast: bool


def working_types(
    site: CallTypes, operator: Operator, schema: Schema
) -> tuple[tuple[tuple[str, str], ...], str]:
    """Each argument's type, and why PyTorch would refuse their mixture, if it would."""
    if not site.operands:
        has_dtype = any(attribute.name == "dtype" for attribute in schema.attributes)
        return (("dtype", site.result),) if has_dtype and site.result else (), ""
    selectors = ["condition", *(name for name, _ in site.operands[1:] if name in _SELECTORS)]
    if operator.domain == "aten" and _LIKE_ANOTHER.fullmatch(operator.name):
        tried = [p for p in site.operands if _was_tried(operator, schema, {p[0]: p[1][0].type})]
        site = site._replace(operands=(*tried, *site.operands)[:1])
    data = {name: operands for name, operands in site.operands if name not in selectors}
    common = _common_type(site, [one for of in data.values() for one in of], operator, schema)
    types = [(name, common or one.type) for name, operands in data.items() for one in operands]
    kinds = list(dict.fromkeys(kind for _, kind in types))
    # `index_put` may take one number in any type.
    is_filling = any(not one.has_axes for one in data.get("values", ()))
    if len(kinds) > 1 and _takes_one_type(operator, schema) and not is_filling:
        return (), f"its tensors must have one type, but have {' and '.join(kinds)}"
    for name, operands in site.operands:
        for kind in (one.type for one in operands if name in selectors):
            if _category(kind) > 1 or _was_tried(
                operator, schema, dict([*types[:1], (name, kind)])
            ):
                types.append((name, common if common and _category(kind) > 1 else kind))
    return tuple(dict.fromkeys(types)), ""


def _common_type(
    site: CallTypes, data: Sequence[Operand], operator: Operator, schema: Schema
) -> str:
    """The one type that all of its data is converted to first, if there is one."""
    if site.dtype or not data:
        return site.dtype
    kinds = {operand.type for operand in data}
    real = _PARTS.get(site.result, site.result)
    if site.is_autocast and all(_category(kind) == 2 for kind in (*kinds, real)):
        return real
    if _takes_one_type(operator, schema):
        return ""
    is_known = operator.domain == "aten" and _PROMOTING.fullmatch(operator.name)
    is_mixed = len(kinds) > 1 or (site.has_fraction and all(_category(k) < 2 for k in kinds))
    if not (is_mixed and (is_known or "pointwise" in schema.tags)):
        return ""
    if site.result not in ("", "bool"):
        return site.result
    # Within a category, the type of a tensor with axes takes priority over that of a scalar.
    return max(data, key=lambda o: (_category(o.type), o.has_axes, version_key(o.type))).type


def _takes_one_type(operator: Operator, schema: Schema) -> bool:
    is_listed = operator.domain == "aten" and _ONE_TYPE.fullmatch(operator.name)
    return bool(is_listed) and "dtype" not in schema.overload


def _category(kind: str) -> int:
    """PyTorch promotes bool to integers, those to floats, and those to complex numbers."""
    return 3 if "complex" in kind else 2 if "float" in kind else int(kind != "bool")


def _was_tried(operator: Operator, schema: Schema, types: Mapping[str, str]) -> bool:
    calls = (call for call in operator.observations if call.overload == schema.overload)
    return any(types.items() <= call.types.items() for call in calls)
