"""What PyTorch does besides looking up a kernel."""

from types import MappingProxyType
from typing import ClassVar

from opatlas.catalog.support import RuntimeRules, Use
from opatlas.model import Condition, Operator, Schema
from opatlas_sources.torch.operators import writes_out

_ON_TENSORS = ("Tensor", "Tensor_Tensor", "self", "input")


class TorchRules(RuntimeRules):
    devices = ("CPU", "CUDA", "HIP", "HPU", "MPS", "MTIA", "PrivateUse1", "XLA", "XPU")
    device_aliases = MappingProxyType({"privateuseone": "PrivateUse1"})
    automatic_engines = ("Autograd",)  # the dispatcher goes there first for any tensor
    short_names: ClassVar = {
        r"F\.(\w+)": (r"functional.\1",),
        r"\w\.(\w+)": (r"Tensor.\1", r"\1"),  # one letter is a variable, as in `x.add`
        r"torch(?:\._\w*)+\.(\w+)": (r"torch.\1", r"aten:\1"),  # as in `torch._C._nn.gelu`
    }

    def ordinary_overload(self, operator: Operator) -> str | None:
        schemas = operator.schemas
        return min(schemas, key=_rarity).overload if schemas else None

    def meets(self, use: Use, schema: Schema, condition: Condition) -> bool | None:
        is_trait = condition.kind in ("rank", "integer", "floating")
        if is_trait or condition.names in (("groups",), ("dilation",)):
            own = [trait for trait in use.traits if trait.names == condition.names]
            if own or is_trait:
                return condition in own if own else None
            return condition.kind == "equals"  # a call that leaves it out has 1
        return super().meets(use, schema, condition)


def _rarity(schema: Schema) -> tuple[object, ...]:
    """A sort key: the default overload is first, then those on tensors with fewest arguments."""
    overload = schema.overload
    # `where(condition)` and `repeat_interleave(repeats)` have no data to work on.
    has_data = any(tensor.name in ("self", "input") for tensor in schema.inputs)
    return (
        writes_out(schema),
        not has_data,
        bool(overload),
        "name" in overload.lower(),  # overloads for named dimensions come later
        len(schema.inputs) + sum(attribute.required for attribute in schema.attributes),
        overload not in _ON_TENSORS,
        overload,
    )
