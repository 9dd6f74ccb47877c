"""Recording the operator calls that a program makes, to use them as samples."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

import torch
from torch.overrides import TorchFunctionMode

from .kernel_modes import modes, shortcut_risk
from .samples import FrozenTensor, Overload, TorchSample, Unusable, frozen, leaves, overload_named
from .tracing import QuietMode, look_inside

_DEEPEST = 5
_MOST_MODES = 40


class Recorder(QuietMode):
    """Keeps one call for each overload and combination of modes."""

    def __init__(self, opens: Callable[[str], bool]) -> None:
        """`opens(name)` says whether to record the calls inside that overload too."""
        super().__init__()
        self.samples: dict[str, dict[object, TorchSample]] = {}
        self.count = 0  # how many calls were kept
        self._opens = opens
        self._depth = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.name()
        noted = self.note(name, args, kwargs)
        if noted and self._depth < _DEEPEST and self._opens(name):
            self._depth += 1
            try:
                result = look_inside(self, overload_named(name), args, kwargs)
            except Exception:  # some kernels fail under a dispatch mode
                result = func(*args, **kwargs)
            finally:
                self._depth -= 1
        else:
            result = func(*args, **kwargs)
        if "empty" in name and self._opens(name):
            with contextlib.suppress(Exception):
                result.zero_()  # uninitialized memory would make later samples vary
        if noted:
            self.keep(name, noted, result)
        return result

    def note(self, name: str, args: Any, kwargs: dict[str, Any]) -> TorchSample | None:
        """Make a sample of a call. `None` if an equally good one with the same settings is kept."""
        try:
            overload = overload_named(name)
            arguments = _bound(overload, args, kwargs)
            sample = TorchSample(arguments, shortcut_risk(overload, arguments), self._depth)
            kept = self.samples.setdefault(name, {})
            known = kept.get(modes(overload, arguments))
            if (known[1:3] <= sample[1:3]) if known else len(kept) >= _MOST_MODES:
                return None
            return sample._replace(arguments={k: frozen(v) for k, v in arguments.items()})
        except (Unusable, AttributeError, RuntimeError, TypeError):
            return None

    def keep(self, name: str, sample: TorchSample, result: Any) -> None:
        overload = overload_named(name)
        output = next(leaves(result, torch.Tensor), None)
        if output is not None and not output.is_nested:
            risk = 2 if _is_trivial(sample, output) else sample.shortcut_risk
            sample = sample._replace(result=tuple(output.shape), shortcut_risk=risk)
        kept, key = self.samples[name], modes(overload, sample.arguments)
        if key not in kept or sample[1:3] < kept[key][1:3]:
            kept[key] = sample
            self.count += 1


class LibraryCalls(TorchFunctionMode):  # type: ignore[misc]
    """Records a library's composite operators, which autograd expands before a `Recorder` runs."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if isinstance(func, torch._ops.OpOverloadPacket):
            candidates = [getattr(func, name) for name in func.overloads()]
        else:
            candidates = [func] if isinstance(func, torch._ops.OpOverload) else []
        names = [op.name() for op in candidates if op.namespace not in ("aten", "prim")]
        if not names:
            return func(*args, **kwargs)
        # Record the call for every overload. Where it does not fit, its later trial rejects it.
        with torch._C._DisableTorchDispatch():
            noted = [(name, self._recorder.note(name, args, kwargs)) for name in names]
        result = func(*args, **kwargs)
        with torch._C._DisableTorchDispatch():
            for name, sample in noted:
                if sample:
                    self._recorder.keep(name, sample, result)
        return result


def _bound(overload: Overload, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    given = {**dict(zip((argument.name for argument in overload.arguments), args)), **kwargs}
    arguments = {a.name: given.get(a.name, a.default) for a in overload.inputs}
    for argument in overload.inputs:
        if argument.kind == "Tensor" and isinstance(
            arguments[argument.name], (int, float, complex)
        ):
            raise Unusable  # `x + 1` reaches `add.Tensor` with a number in place of a tensor
    return arguments


def _is_trivial(sample: TorchSample, output: Any) -> bool:
    """Whether the result may have been made without the kernel.

    Padding by nothing gives back the input, dropping everything gives zeros, and a window of
    length one is a constant.
    """
    first = next(leaves(list(sample.arguments.values()), FrozenTensor), None)
    if first is None or not output.numel():
        return bool(output.numel() <= 1)
    if first.shape != tuple(output.shape) or first.dtype != output.dtype:
        return False
    try:
        return bool(frozen(output) == first or not output.any())
    except (Unusable, RuntimeError):
        return False
