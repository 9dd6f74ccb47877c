"""Guessing inputs and attributes for an operator. The first guess that runs is its sample."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from opatlas.collect.measuring.script_library import SampleTensor, data, table

from .handwritten_values import KNOWN

LIST_LENGTH = 2
_RANKS = (2, 1, 4, 0, 3, 5)
_WEIGHT = re.compile(r"^(filter|bias|scale|offset|mean|variance)$")
_FED_INDICES = ("indices", "segment_ids", "labels", "targets")
_INTEGERS = {"int16", "int32", "int64", "uint16", "uint32", "uint64"}


class TensorFlowSample(NamedTuple):
    inputs: list[tuple[str, SampleTensor]]  # pairs of a type or type parameter, and a tensor
    attributes: dict[str, Any]


def candidates(task: dict[str, Any]) -> Iterator[TensorFlowSample]:
    """Guess samples. Each axis has length 2, and other values are chosen by parameter name."""
    known = KNOWN.get(task["name"], {})
    seen = []
    for rank in (known["rank"],) if "rank" in known else _RANKS:
        for indices in (data([0, 1]), data(0), data([0])):
            values = {**_by_name(rank), **known}
            inputs = []
            for formal in task["inputs"]:
                plain = indices if is_index(task, formal) else SampleTensor((2,) * rank)
                tensor = _as_tensor(values.get(formal["name"], plain))
                inputs += [(formal["type"], tensor)] * (LIST_LENGTH if formal["length"] else 1)
            if any(name not in values for name in task["required"]):
                return
            attributes = {name: values[name] for name in task["required"]}
            attributes.update({name: known[name] for name in task["attributes"] if name in known})
            attributes.update(dict.fromkeys(task["lengths"], LIST_LENGTH))
            if (sample := TensorFlowSample(inputs, attributes)) not in seen:
                seen.append(sample)
                yield sample


def is_index(task: dict[str, Any], formal: dict[str, str]) -> bool:
    return set(task["allowed"].get(formal["type"], [formal["type"]])) <= _INTEGERS


def fed_positions(task: dict[str, Any]) -> list[int]:
    """The inputs that a model is fed: at least one. Weights, axes and shapes are its constants."""

    def is_data(formal: dict[str, str]) -> bool:
        name = formal["name"]
        return name in _FED_INDICES or not (_WEIGHT.search(name) or is_index(task, formal))

    owners = [f for f in task["inputs"] for _ in range(LIST_LENGTH if f["length"] else 1)]
    return [n for n, formal in enumerate(owners) if is_data(formal)] or [*range(len(owners))][:1]


def keywords(
    task: dict[str, Any], operator: Any, inputs: list[Any], settings: dict[str, Any]
) -> dict[str, Any]:
    """The arguments for a function of `tf.raw_ops`, which infers some attributes itself."""
    taken, remaining = inspect.signature(operator).parameters, iter(inputs)
    grouped = (
        [next(remaining) for _ in range(LIST_LENGTH)] if formal["length"] else next(remaining)
        for formal in task["inputs"]
    )
    return {**dict(zip(taken, grouped)), **{k: v for k, v in settings.items() if k in taken}}


def _as_tensor(value: Any) -> SampleTensor:
    return value if isinstance(value, SampleTensor) else data(value)


def _by_name(rank: int) -> dict[str, Any]:
    """Values by parameter name. They avoid no-ops, like tiling once, which skip the kernel."""
    groups: dict[str, Any] = {
        "shape dims multiples input_sizes filter_sizes orig_input_shape tensor_in_sizes "
        "input_shape output_shape dense_shape sp_shape a_shape b_shape": [2] * rank,
        "ksize ksizes strides rates size end": [1] * rank,
        "begin": [0] * rank,
        "perm": list(reversed(range(rank))),
        "paddings": SampleTensor((rank, 2)),
        "padding": "VALID",
        "axis dim dimension concat_dim split_dim reduction_indices seed seed2": 0,
        "k num num_segments num_split num_partitions depth block_size num_samples": 2,
        "min_input input_min min_range min_x min_y min_a min_b min_features min_filter min": 0,
        "max_input input_max max_range max_x max_y max_a max_b max_features max_filter max": 1,
        "sp_indices a_indices b_indices input_indices sparse_indices": SampleTensor(
            (1, rank), (0,)
        ),
        "sp_values a_values b_values input_values sparse_values": [1],
        "default_value constant_values on_value off_value padding_value thresh": 1,
    }
    return table(groups)
