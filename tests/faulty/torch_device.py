"""PyTorch's `lazy` device, with a fault planted in each operator that `PLANTED` names.

`PLANTED` is JSON: the name of a fault for each overload.
"""

import json
import os

import torch
import torch._lazy.ts_backend
from torch.utils._pytree import tree_map_only

torch._lazy.ts_backend.init()
LIBRARY = torch.library.Library("aten", "IMPL")


def _changed(x):
    return ~x if x.dtype == torch.bool else x + 1 + x.abs()


def _of_result(change):
    def fault(operator, *args, **kwargs):
        result = operator(*args, **kwargs)
        first = result[0] if isinstance(result, (list, tuple)) else result
        wrong = change(first.clone()).to(first.dtype) if first.numel() else first
        return type(result)([wrong, *result[1:]]) if first is not result else wrong

    return fault


def _last_element(x):
    flat = x.flatten()
    return torch.cat([flat[:-1], _changed(flat[-1:])]).reshape(x.shape)


def _sequential_sum(operator, x, dim=None, keepdim=False, **_):
    if x.dtype != torch.float16:
        return operator(x, dim, keepdim)
    total = torch.zeros_like(x[..., :1]) if x.dim() else x
    for part in x.split(1, -1) if x.dim() else ():
        total = total + part
    rest = torch.zeros_like(x)
    if x.dim() and (not dim or {-1, x.dim() - 1} & {*dim}):
        x = torch.cat([total, rest[..., 1:]], -1)
    return operator(x, dim, keepdim)


FAULTS = {
    "none": lambda operator, *args, **kwargs: operator(*args, **kwargs),
    # These suit any operator.
    "last element": _of_result(_last_element),
    "two percent": _of_result(lambda x: x * 1.02 + 0.002 if x.is_floating_point() else _changed(x)),
    "first half": _of_result(
        lambda x: torch.where(torch.arange(x.numel()).reshape(x.shape) % 2 == 0, _changed(x), x)
    ),
    # These are mistakes that kernels really make.
    "ignores sign": lambda operator, x, *args, **kwargs: operator(x.abs(), *args, **kwargs),
    "ignores keywords": lambda operator, *args, **kwargs: operator(*args),
    "ignores second": lambda operator, x, *args: operator(x),
    "truncates": lambda operator, x, y: torch.div(x, y, rounding_mode="trunc"),
    "as fmod": lambda operator, x, y: torch.fmod(x, y),
    "overwrites": lambda operator, x, dim, index, source: x.scatter(dim, index, source),
    "overflows": lambda operator, x, dim, _: x.exp() / x.exp().sum(dim, keepdim=True),
    "sums in float16": _sequential_sum,
}


def _plant(name, fault):
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")

    def kernel(*args, **kwargs):
        with torch._C._DisableTorchDispatch():  # measuring would take the copies for a fallback
            args, kwargs = tree_map_only(torch.Tensor, torch.Tensor.cpu, (args, kwargs))
            result = FAULTS[fault](operator, *args, **kwargs)
            return tree_map_only(torch.Tensor, lambda x: x.to("lazy"), result)

    LIBRARY.impl(name, kernel, "Lazy")


for _name, _fault in json.loads(os.environ["PLANTED"]).items():
    _plant(_name, _fault)
