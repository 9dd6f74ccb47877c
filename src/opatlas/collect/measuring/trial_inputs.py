"""Inputs that can show a wrong result. It needs only the standard library of Python 3.8."""

from __future__ import annotations

import math
import random
import re
from typing import Any, Collection, Dict, Iterator, NamedTuple

from opatlas.collect.measuring.script_library import SampleTensor

Inputs = Dict[str, SampleTensor]  # each tensor has its element type
LONG = 4096  # a float16 sum of ones stops growing at 2048
_RANGES = ((-3, 3), (0, 3), (0, 1), (1, 3))  # the first that the operator is defined on is used
_STEP = 64  # the floats are odd multiples of 1/64, which even bfloat16 holds exactly
_LARGE = 32
_ORDINARY_TRIALS = 3
# Seeded values miss the points at which these operators are most often wrong.
_SPECIAL_VALUES = {
    "round|rint|ceil|floor|trunc|sign": (0.5, 0.0, -1.0, 2.5, -0.5, 1.5, 2.0, -2.5),
    "is_?(nan|inf|finite)": (math.nan, math.inf, 0.0, -math.inf),
}


class Trial(NamedTuple):
    inputs: Inputs
    is_extreme: bool = False
    is_exact: bool = False  # the result must be right for these very values, and not nearby ones


def seeded_trials(
    inputs: Inputs, free: Collection[str], types: Collection[str], is_small: bool = False
) -> Iterator[list[Trial]]:
    """Trials for each range of values in turn. Only the inputs in `free` get new values.

    Constants stay the same within a range, so that one compiled model serves all its trials.
    `is_small` keeps floats from 0 to 1 and integers from 1 to 3, as colours and shifts need.
    """
    is_unsigned = any(kind.startswith("uint") for kind in types)
    is_long = any(math.prod(tensor.shape) >= LONG for tensor in inputs.values())
    is_fed = any(not inputs[name].is_constant for name in free)
    first = 2 if is_small else 1 if is_unsigned or is_long else 0
    for low, high in _RANGES[first:]:
        trials = []
        for number in range(_ORDINARY_TRIALS if is_fed and not is_long else 1):
            changed = {name: _seeded(inputs[name], name, number, low, high) for name in free}
            trials.append(Trial({**inputs, **changed}, is_long))
        if (
            is_fed
            and not (is_long or is_small)
            and (large := enlarged(trials[0].inputs, free, _LARGE))
        ):
            trials.append(large)
        yield trials


def _seeded(tensor: SampleTensor, name: str, trial: int, low: int, high: int) -> SampleTensor:
    """The values are distinct as far as the range allows, since a tie has no one right result."""
    count, trial = math.prod(tensor.shape), 0 if tensor.is_constant else trial
    pool: list[Any] = [0, 1]
    if is_float(tensor.type):
        pool = [n / _STEP for n in range(low * _STEP + 1, high * _STEP, 2)]
    elif "int" in tensor.type:
        scale = 3 if high == 1 else min(max(math.ceil(count / (high - low)), 3), 40)
        pool = [n for n in range(low * scale, high * scale + 1) if n]
    # The last trial starts every input with one value, so that comparisons also see equal values.
    first = pool.pop() if trial == _ORDINARY_TRIALS - 1 and len(pool) > 2 else None
    generator = random.Random(f"{name} {trial}")
    if tensor.type == "bool":
        pool *= count
    pool.sort(key=lambda _: generator.random())  # only `random` is the same in every Python
    values = pool[:count] if first is None else [first, *pool][:count]
    return tensor._replace(values=tuple(values))


def special_trials(operator: str, inputs: Inputs) -> Iterator[Trial]:
    for pattern, values in _SPECIAL_VALUES.items():
        if re.fullmatch(pattern, operator, re.IGNORECASE):
            for name, tensor in inputs.items():
                if "float" in tensor.type:
                    yield Trial({**inputs, name: tensor._replace(values=values)}, is_exact=True)


def enlarged(inputs: Inputs, names: Collection[str], factor: float) -> Trial | None:
    """A trial whose fed floats are multiplied by a power of two. `None` if there are none."""
    large = {
        name: tensor._replace(values=tuple(value * factor for value in tensor.values))
        for name, tensor in inputs.items()
        if name in names and is_float(tensor.type) and not tensor.is_constant
    }
    return Trial({**inputs, **large}, True) if large else None


def nudged(inputs: Inputs, amount: float, seed: int) -> Inputs:
    """Change each float by up to a fraction. Equal values at one position stay equal."""

    def moved(tensor: SampleTensor) -> SampleTensor:
        generator = random.Random(seed)
        values = (value * (1 + amount * (2 * generator.random() - 1)) for value in tensor.values)
        return tensor._replace(values=tuple(values))

    return {name: moved(x) if is_float(x.type) else x for name, x in inputs.items()}


def is_float(kind: str) -> bool:
    return "float" in kind or "complex" in kind


def array_code(tensor: SampleTensor) -> str:
    """A NumPy expression for a tensor, for a script."""
    values = re.sub(r"\b(inf|nan)\b", r"np.\1", str(list(tensor.values[: math.prod(tensor.shape)])))
    return f"np.resize(np.array({values}, {tensor.type!r}), {tuple(tensor.shape)})"
