"""Tracing an operator: which other operators it calls, and whether it falls back to the CPU."""

from __future__ import annotations

from numbers import Number
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .devices import dispatch_key
from .samples import COMPOSITES, Overload, leaves, overload_named

_DEEPEST = 8


class QuietMode(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # `True` would wrap each call, and import the compiler, which is slow


def look_inside(mode: Any, overload: Overload, args: Any, kwargs: dict[str, Any]) -> Any:
    """Call an operator so that `mode`, which is handling the call, sees the calls that it makes."""
    key = _kernel_key(overload, list(leaves([*args, *kwargs.values()], torch.Tensor)))
    if not key:
        return overload.function(*args, **kwargs)
    with mode:
        return overload.function._op_dk(torch._C._dispatch_key_parse(key), *args, **kwargs)


def _kernel_key(overload: Overload, tensors: list[Any]) -> str:
    """The dispatch key of the kernel that a call reaches; empty unless that is certain."""
    if not all(map(_is_ordinary, tensors)):
        return ""
    devices = {tensor.device.type for tensor in tensors} - {"cpu"}
    own = dispatch_key(min(devices, default="cpu"))
    # A factory, such as `zeros`, gets its device from an option and not from a tensor.
    is_factory = not tensors or overload.has_kernel("BackendSelect")
    if overload.has_kernel(own):
        return "" if is_factory else own
    if composite := next(filter(overload.has_kernel, COMPOSITES), ""):
        return composite
    has_fallback = torch._C._dispatch_has_backend_fallback(torch._C._dispatch_key_parse(own))
    return own if has_fallback and not is_factory else ""


def _is_ordinary(tensor: Any) -> bool:
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    is_lazy = tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor()
    return is_plain and not (is_lazy or tensor.is_quantized or tensor.is_nested)


class Tracer(QuietMode):
    """Traces the operators that one call runs."""

    def __init__(self, dtype: Any, is_deep: bool) -> None:
        super().__init__()
        self.calls: set[str] = set()  # the operators that it calls directly, as `domain:name`
        self.used_host = False
        self._dtype = dtype
        self._limit = _DEEPEST if is_deep else 1
        self._depth = 0
        self._fetched = False  # data has been copied from the device

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.name()
        # PyTorch unwraps scalar tensors to Python numbers here, so wrap them again.
        args = [
            torch.tensor(value)
            if argument.kind == "Tensor" and isinstance(value, Number)
            else value
            for argument, value in zip(overload_named(name).arguments, args)
        ]
        if self._depth == 1:
            self.calls.add(name.partition(".")[0].replace("::", ":"))
        if name == "aten::_to_cpu" and self._depth:  # PyTorch's `cpu_fallback` calls this first
            self.used_host = True
        if self._depth >= self._limit:
            return func(*args, **kwargs)
        self._depth += 1
        try:
            result = look_inside(self, overload_named(name), args, kwargs)
        except Exception:  # some kernels fail under a dispatch mode
            result = func(*args, **kwargs)
        finally:
            self._depth -= 1
        if self._depth:
            self._notice(list(leaves(args, torch.Tensor)), list(leaves(result, torch.Tensor)))
        return result

    def _notice(self, inputs: list[Any], results: list[Any]) -> None:
        """Detect a CPU fallback: the data is copied to the CPU, and a result is copied back.

        A copy in one direction is not enough, since kernels also copy lengths and small tables.
        """
        if any(t.is_cpu and t.dtype == self._dtype and t.numel() > 1 for t in results):
            self._fetched |= not all(tensor.is_cpu for tensor in inputs)
        elif self._fetched and not all(tensor.is_cpu for tensor in results):
            self.used_host |= any(tensor.is_cpu for tensor in inputs)
