"""Overloads joined into operators, and the tiers of PyTorch's own."""

import re
from collections.abc import Callable, Iterable

from opatlas.model import CORE, EXTENDED, INTERNAL, Operator, Schema

_PRIVATE_NAME = re.compile(r"_(?!_\w+__$)")
_INTERNAL_NAMESPACE = re.compile(r"_|test|debug|inductor|static_runtime|profiler|rngprims")
_SPECIALIZED = re.compile(r"(_|cudnn|miopen|mkldnn|mps|fbgemm|thnn|slow)_|.*_backward")


def join_overloads(
    parts: Iterable[Operator], tier: Callable[[str, str], str]
) -> tuple[Operator, ...]:
    """Join overloads into operators. `tier` gives the tier for a namespace and a name."""
    groups: dict[tuple[str, str], list[Operator]] = {}
    for part in parts:
        groups.setdefault(part.key, []).append(part)
    return tuple(
        Operator(
            name,
            namespace,
            tier(namespace, name),
            tuple(sorted((schema for part in group for schema in part.schemas), key=_prominence)),
            tuple(kernel for part in group for kernel in part.implementations),
            aliases=group[0].aliases,
        )
        for (namespace, name), group in groups.items()
    )


def builtin_tier(namespace: str, name: str) -> str:
    if _PRIVATE_NAME.match(name) or _INTERNAL_NAMESPACE.match(namespace):
        return INTERNAL
    return CORE if namespace == "aten" and not _SPECIALIZED.match(name) else EXTENDED


def custom_tier(namespace: str, name: str) -> str:
    """A library's namespace says nothing of its importance: vLLM's main one is `_C`."""
    return INTERNAL if _PRIVATE_NAME.match(name) else CORE


def writes_out(schema: Schema) -> bool:
    return any({"keyword-only", "mutated"} <= set(tensor.traits) for tensor in schema.inputs)


def _prominence(schema: Schema) -> tuple[bool, bool, bool, str]:
    """A sort key: the default overload, then those on tensors, and last those with `out`."""
    overload = schema.overload
    return bool(overload), writes_out(schema), not overload.startswith("Tensor"), overload
