"""Finding, naming and waiting for the device on which the calls are made."""

from __future__ import annotations

import inspect
import sys
from typing import Any, Iterable

import torch

_OTHER_NAMES = {"rocm": "cuda", "hip": "cuda", "metal": "mps"}
_DEFERRING = ("lazy", "xla", "hpu")  # these compute a result only when it is read


def find_device(asked: str) -> str:
    """PyTorch's name for a device. Exits with a message if the machine lacks the device."""
    kind, colon, index = asked.lower().partition(":")
    vendor = _vendor()
    kind = {**_OTHER_NAMES, "privateuse1": vendor}.get(kind, kind)
    present = [name for name in ("cpu", "cuda", "mps", "xpu", "mtia", vendor) if _is_present(name)]
    device = kind if kind == "cpu" else f"{kind}{colon}{index}"
    try:
        if kind == "meta":
            raise RuntimeError("it works out shapes, and computes nothing")
        torch.ones(2).to(device).cpu()
        if index and hasattr(_module(device), "set_device"):
            _module(device).set_device(int(index))  # a kernel may allocate on the current device
    except Exception as error:
        cause = "" if kind not in present else f" ({str(error).strip().splitlines()[0][:200]})"
        sys.exit(
            f"PyTorch {torch.__version__} has no such device on this machine{cause}. "
            f"Choose one of {', '.join(map(device_name, present))}, or use a build that has it."
        )
    return device


def device_name(device: str) -> str:
    """The catalog's name for a PyTorch device, such as "CUDA" for "cuda:0"."""
    kind = device.partition(":")[0]
    return "PrivateUse1" if kind == "privateuseone" else kind.upper()


def dispatch_key(device: str) -> str:
    kind = device.partition(":")[0]
    return "PrivateUse1" if kind == _vendor() else {"lazy": "Lazy"}.get(kind, kind.upper())


def hardware(device: str) -> str:
    """The device's product name. Empty for the CPU, whose name the host finds itself."""
    describe = getattr(_module(device), "get_device_name", None)
    return str(describe(torch.device(device))) if describe and device != "cpu" else ""


def synchronize(device: str, tensors: Iterable[Any] = ()) -> None:
    """Wait for the device, so that an error belongs to the call that caused it."""
    if device == "cpu":
        return
    kind, module = device.partition(":")[0], _module(device)
    if kind in _DEFERRING or not hasattr(module, "synchronize"):
        for tensor in tensors:
            tensor.cpu()
    elif inspect.signature(module.synchronize).parameters:
        module.synchronize(torch.device(device))
    else:
        module.synchronize()


def _module(device: str) -> Any:
    return getattr(torch, device.partition(":")[0], None)


def _vendor() -> str:
    return str(getattr(torch._C, "_get_privateuse1_backend_name", lambda: "privateuseone")())


def _is_present(kind: str) -> bool:
    return kind == "cpu" or bool(getattr(_module(kind), "is_available", bool)())
