"""Which operators are never called, going by their names and schemas."""

import re

from opatlas.model import Operator, Schema

TOUCHES = "they may touch files, the network or other processes"
_WORDS = (
    "files?|save|dump|print|socket|https?|url|download|upload|spawn|exec|shell|profiler"
    "|i?send|i?recv|barrier|rendezvous|all_?reduce|all_?gather|reduce_scatter|all_?to_?all"
    "|c10d|dtensor|fsdp|nccl|nvshmem|symm_mem|rpc|ipc|shm|get_gradients"
)
_NAME = re.compile(rf"(?<![a-z])({_WORDS})(?![a-z])")
# These words suggest input or output only if the operator also takes a string, such as a path.
_TRANSFER = re.compile(r"(?<![a-z])(load|read|write|store|open|fetch|log(?!_))(?![a-z])")
_PLACE = re.compile(
    r"path|file|dir$|directory|folder|ur[il]|host|address|endpoint|command|group_name"
)


def has_side_effects(operator: Operator) -> bool:
    name = operator.qualified_name.lower()
    strings = [a.name for s in operator.schemas for a in s.attributes if a.type.startswith("str")]
    return bool(
        _NAME.search(name)
        or (operator.domain != "aten" and not all(map(_has_result, operator.schemas)))
        or (strings and _TRANSFER.search(name))
        or any(_PLACE.search(string.lower()) for string in strings)
    )


def _has_result(schema: Schema) -> bool:
    """Whether it returns something or writes to a tensor. If not, it exists for a side effect."""
    return bool(schema.outputs) or any("mutated" in tensor.traits for tensor in schema.inputs)
