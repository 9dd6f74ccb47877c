"""Casting a sample's arguments to another element type."""

from __future__ import annotations

import math
from typing import Any, Collection

import torch

from .samples import FrozenTensor, Overload, TorchSample, is_quantized, leaves

_LARGEST = 100  # a number that fits every element type


class Caster:
    """Makes one sample's arguments in any element type and on any device."""

    def __init__(self, overload: Overload, sample: TorchSample, base: Any) -> None:
        """`base` is the element type of the sample's data."""
        self._overload = overload
        self._sample = sample
        self._base = base
        tensors = {k: list(leaves(v, FrozenTensor)) for k, v in sample.arguments.items()}
        self.data = [name for name, held in tensors.items() if held and held[0].dtype == base]
        self.others = {
            k: held[0].dtype for k, held in tensors.items() if held and k not in self.data
        }
        self._cache: dict[tuple[int, bool], Any] = {}

    def arguments(
        self,
        dtype: Any,
        device: str,
        kept: Collection[str] = (),
        on_host: Collection[str] = (),
        numbers: str = "",
    ) -> dict[str, Any]:
        """Make the arguments in `dtype`, except those in `kept`. `_number` explains `numbers`."""
        made: dict[str, Any] = {}
        for argument in self._overload.arguments:
            name, value = argument.name, self._sample.arguments.get(argument.name)
            if argument.kind == "Device":
                made[name] = torch.device(device)
            elif argument.is_out:
                continue
            elif name in self.data or name in self.others:
                wanted = dtype if name in self.data and name not in kept else None
                is_on_host = name in on_host or name == "batch_sizes"  # RNNs expect it on the CPU
                made[name] = self._tensors(value, wanted, "cpu" if is_on_host else device)
            elif argument.kind == "ScalarType":
                follows = value == self._base or (name == "dtype" and not self.data)
                made[name] = dtype if follows and name not in kept else value
            elif argument.kind in ("number", "List[number]") and dtype != self._base:
                made[name] = _number(value, dtype, numbers)
            else:
                made[name] = value
        return made

    def _tensors(self, value: Any, dtype: Any, device: str) -> Any:
        if not isinstance(value, FrozenTensor):
            return value and [self._tensors(item, dtype, device) for item in value]
        dtype = dtype if dtype and value.dtype == self._base else value.dtype
        is_whole = dtype != value.dtype and is_integral(dtype)
        key = id(value), is_whole
        if key not in self._cache:
            dense = _dense(value)
            # Use integers from 1 to 9: a plain cast would give zero divisors and wrap negatives.
            self._cache[key] = (
                (dense.abs() if dense.is_complex() else dense.float().abs())
                .nan_to_num()
                .round()
                .clamp(1, 9)
                if is_whole
                else dense
            )
        tensor = self._cache[key]
        if is_quantized(dtype):
            return torch.quantize_per_tensor(tensor.float(), 0.1, 0, dtype).to(device)
        if value.layout == torch._mkldnn:
            return tensor.to(device, dtype).to_mkldnn()
        if value.layout != torch.strided:
            blocks = (1, 1) if value.layout in (torch.sparse_bsr, torch.sparse_bsc) else None
            tensor = tensor.to_sparse(layout=value.layout, blocksize=blocks)
        return tensor.to(dtype, copy=True).to(device)


def is_integral(dtype: Any) -> bool:
    return not (is_quantized(dtype) or dtype.is_floating_point or dtype.is_complex)


def _dense(values: FrozenTensor) -> Any:
    dtype = torch.float32 if is_quantized(values.dtype) else values.dtype
    if not values.data:
        return torch.empty(values.shape, dtype=dtype)
    return torch.frombuffer(bytearray(values.data), dtype=dtype).reshape(values.shape)


def _number(value: Any, dtype: Any, form: str) -> Any:
    """Adapt a scalar to a type. `form` may force it to be "small" (0 to 100) or a "bool"."""
    if isinstance(value, list):
        return [_number(item, dtype, form) for item in value]
    if isinstance(value, complex) and not dtype.is_complex:
        value = value.real
    if value is None or isinstance(value, complex) or not math.isfinite(value):
        return value
    if form:
        value = min(abs(value), _LARGEST)
    if form == "bool":
        return bool(value)
    if not is_integral(dtype) or value == int(value):
        return int(value) if is_integral(dtype) else value
    # Round away from 0 and 1, which often skip the kernel. A fraction would promote to float.
    return int(math.copysign(math.ceil(abs(value)) + 1, value))
