"""Finds PyTorch's own kernels that only raise an error. Runs in the framework's interpreter.

Such a kernel ignores its arguments: calls that differ in every way get one and the same error.
"""

from __future__ import annotations

import os
import warnings
from typing import Any

_SECONDS = 10
_MOST_CRASHES = 50
# Rank, length of each axis, element type, length of a list, a number.
_TRIALS = (
    (2, 2, "float32", 2, 1),
    (1, 1, "int64", 1, 0),
    (4, 8, "bfloat16", 4, 2),
    (3, 3, "int8", 3, -1),
    (0, 1, "bool", 0, 4),
    (5, 2, "float64", 6, 8),
    (2, 32, "uint8", 5, 32),
    (1, 4, "int32", 2, 3),
    (3, 1, "complex64", 1, 1),
    (2, 16, "float16", 3, 0),
    (2, 16, "float8_e4m3fn", 2, 0),
    (1, 0, "float32", 0, 1),
)


def stubs(torch: Any) -> set[tuple[str, str]]:
    """The overload and dispatch key of each kernel that always raises on dense CPU tensors."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    keys = {name: key for key in ("CompositeExplicitAutograd", "CPU") for name in registered(key)}
    calls = sorted(pair for pair in keys.items() if pair[0].startswith("aten::"))
    found: set[tuple[str, str]] = set()
    for _ in range(_MOST_CRASHES if hasattr(os, "fork") else 0):
        lines = _in_child(torch, calls)
        found |= {call for call, line in zip(calls, lines) if line == "True"}
        calls = calls[len(lines) + 1 :]  # past the one that crashed or hung
        if not calls:
            break
    # If a sparse operator's dense CPU kernel only raises, its dense CUDA kernel does too.
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    sparse = [name for name, key in found if key == "CPU" and has_kernel(name, "SparseCUDA")]
    return found | {(name, "CUDA") for name in sparse}


def _in_child(torch: Any, calls: list[tuple[str, str]]) -> list[str]:
    """Senseless arguments may take a process down, so a copy of this one makes the calls."""
    import resource
    import signal

    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            warnings.simplefilter("ignore")
            torch.set_num_threads(1)
            for call in calls:
                signal.alarm(_SECONDS)
                os.write(writing, f"{_always_raises(torch, *call)}\n".encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as answers:
        lines = answers.read().split()
    os.waitpid(child, 0)
    return lines


def _always_raises(torch: Any, name: str, key: str) -> bool:
    operator, _, overload = name.partition(".")
    call = torch._C._get_operation_overload(operator, overload)[0]
    schema = torch._C._dispatch_find_schema_or_throw(operator, overload).schema()
    arguments = [a for a in schema.arguments if not (a.kwarg_only and a.has_default_value())]
    messages = set()
    for trial in _TRIALS:
        try:
            values = {a.name: _value(torch, str(a.real_type), *trial) for a in arguments}
        except KeyError:  # no value can be made up for this type, such as a string
            return False
        except AttributeError:  # an older release lacks this element type
            continue
        try:
            call(**values)
        except Exception as error:
            messages.add(str(error).partition("\n")[0])
        else:
            return False
        if len(messages) > 1:
            return False
    if key == "CPU":
        return True
    # A composite may pass on the error of another operator, or build tensors of another layout.
    is_own = messages.pop().startswith(f"{operator.partition('::')[2]} ")
    return is_own and not any(a.name in ("layout", "out") for a in schema.arguments)


def _value(
    torch: Any, kind: str, rank: int, size: int, dtype: str, length: int, number: int
) -> Any:
    trial = rank, size, dtype, length, number
    wrapper, _, inner = kind[:-1].partition("[")
    if wrapper == "List":
        return [_value(torch, inner, *trial) for _ in range(length)]
    if wrapper == "Optional":
        return _value(torch, inner, *trial) if size > 1 else None
    if kind == "Tensor":
        return torch.zeros([size] * rank, dtype=getattr(torch, dtype))
    numbers = {"int": number, "number": number, "float": number / 2, "bool": number % 2 == 0}
    return {**numbers, "ScalarType": getattr(torch, dtype)}[kind]
