"""Running the sample inputs that PyTorch's wheel ships for its own tests."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import itertools
import math
import random
import sys
import unittest
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Iterator
from unittest.mock import MagicMock

import torch

from .handwritten_samples import recipes
from .recording import Recorder
from .samples import leaves

_MOST_SAMPLES = 150
_MOST_MODULE_SAMPLES = 6
# An operator's samples are recorded in the first of these types that it supports.
_TYPES = (torch.float32, torch.complex64, torch.int32, torch.int64, torch.float64, torch.bfloat16)
SampleRunner = Callable[[Recorder, str], None]  # runs samples on a device, under a recorder


def programs() -> tuple[dict[str, SampleRunner], str]:
    """The sample runners by name, and the error if PyTorch's own samples cannot be imported."""
    found: dict[str, SampleRunner] = {
        name: functools.partial(_run_recipe, recipe) for name, recipe in recipes().items()
    }
    try:
        with _stand_ins():
            internal = "torch.testing._internal"
            operators = importlib.import_module(f"{internal}.common_methods_invocations").op_db
            modules = importlib.import_module(f"{internal}.common_modules").module_db
    except Exception as error:
        return found, f"{type(error).__name__}: {error}"
    for info in operators:
        if not info.name.startswith("jiterator"):  # jiterator samples call no operator
            name = f"{info.name} {info.variant_test_name} {info.aten_name}"
            found[name] = functools.partial(_run_operator, info)
    for info in modules:
        found[info.name] = functools.partial(_run_module, info)
    return found, ""


class _AnyAttribute(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return MagicMock()


@contextlib.contextmanager
def _stand_ins() -> Iterator[None]:
    """Mock NumPy and expecttest if missing: PyTorch's tests import them, but hardly use them."""
    importlib.import_module("torch._dynamo")  # import it before NumPy is mocked
    added: dict[str, Any] = {}
    if not importlib.util.find_spec("expecttest"):
        added["expecttest"] = ModuleType("expecttest")
        vars(added["expecttest"]).update(TestCase=unittest.TestCase, ACCEPT=False)
    if not importlib.util.find_spec("numpy"):
        numpy = MagicMock(__spec__=ModuleSpec("numpy", None), __version__="2.0.0")
        numpy.configure_mock(ndarray=_AnyAttribute("ndarray", (), {}), prod=math.prod)
        numpy.configure_mock(inf=math.inf, nan=math.nan, pi=math.pi)
        numpy.lib.NumpyVersion = str
        added.update({"numpy": numpy, "numpy.typing": numpy.typing})
    before = dict(sys.modules)
    sys.modules.update(added)
    try:
        yield
    finally:
        for name in added:
            del sys.modules[name]
        sys.modules.update(before)


def _seed() -> None:
    torch.manual_seed(0)
    random.seed(0)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(0)


def _each(make: Callable[[], Any], most: int) -> list[Any]:
    """Take at most `most` samples, and stop at the first that raises."""
    made: list[Any] = []
    _seed()
    with contextlib.suppress(Exception):
        made.extend(itertools.islice(make(), most))
    return made


def _types(supported: Any, device: str) -> list[Any]:
    first = [dtype for dtype in _TYPES if dtype in supported][:1] or sorted(supported, key=str)[:1]
    # An accelerator has kernels that only half precision reaches, such as flash attention.
    return [*first, torch.float16] if device != "cpu" and torch.float16 in supported else first


def _run_operator(info: Any, recorder: Recorder, device: str) -> None:
    for dtype in _types(info.supported_dtypes(device.partition(":")[0]), device):
        has_gradient = info.supports_autograd and (dtype.is_floating_point or dtype.is_complex)
        make = functools.partial(info.sample_inputs_func, info, device, dtype, has_gradient)
        for sample in _each(make, _MOST_SAMPLES):
            inputs = [sample.input, *sample.args]
            call = functools.partial(info.op, *inputs, **sample.kwargs)
            _record(recorder, call, [*inputs, *sample.kwargs.values()])


def _run_module(info: Any, recorder: Recorder, device: str) -> None:
    for dtype, training in itertools.product(_types(info.dtypes, device), (True, False)):
        make = functools.partial(info.module_inputs_func, info, device, dtype, training, training)
        for sample in _each(make, _MOST_MODULE_SAMPLES):
            with contextlib.suppress(Exception):
                built, given = sample.constructor_input, sample.forward_input
                module = info.module_cls(*built.args, **built.kwargs).to(device, dtype)
                call = functools.partial(module.train(training), *given.args, **given.kwargs)
                _record(recorder, call, [*given.args, *module.parameters()])


def _run_recipe(recipe: Callable[[], Any], recorder: Recorder, device: str) -> None:
    _seed()
    if device == "cpu":
        _record(recorder, recipe, [])


def _record(recorder: Recorder, call: Callable[[], Any], inputs: list[Any]) -> None:
    """Record a call and its backward pass. Autograd is bypassed, as it would expand `conv2d`."""
    before = recorder.count
    with contextlib.suppress(Exception):
        with torch._C._AutoDispatchBelowAutograd(), torch.no_grad(), recorder:
            call()
        wanted = [tensor for tensor in leaves(inputs, torch.Tensor) if tensor.requires_grad]
        if wanted and recorder.count > before:
            outputs = [tensor for tensor in leaves(call(), torch.Tensor) if tensor.requires_grad]
            gradients = [torch.ones_like(output) for output in outputs]
            with torch._C._AutoDispatchBelowAutograd(), recorder:
                torch.autograd.grad(outputs, wanted, gradients, allow_unused=True)
