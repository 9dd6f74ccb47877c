"""A sample: the arguments of one call, kept as plain data so that it can be made in any type."""

from __future__ import annotations

import ctypes
import functools
import re
from typing import Any, Iterator, NamedTuple

import torch

COMPOSITES = (
    "CompositeExplicitAutogradNonFunctional",
    "CompositeExplicitAutograd",
    "CompositeImplicitAutograd",
)
MOST_BYTES = 64 * 2**20
_PLAIN = (bool, int, float, complex, str, torch.dtype, torch.layout, torch.memory_format)


class Unusable(Exception):
    """An argument cannot be stored in a sample, such as a stream or an object of a C++ class."""


class FrozenTensor(NamedTuple):
    """A tensor as plain bytes. A sparse or quantized one is stored as its dense values."""

    dtype: Any
    shape: tuple[int, ...]
    data: bytes
    layout: Any = torch.strided


class TorchSample(NamedTuple):
    arguments: dict[str, Any]  # every argument except the device and the `out` tensors
    # How likely the call is to skip its kernel: 0 is not, 1 is a little, and 2 is very.
    shortcut_risk: int = 0
    depth: int = 0  # 0 for the program's own call, 1 for a call inside that operator, and so on
    result: tuple[int, ...] = ()  # the shape of the first result


class SchemaArgument(NamedTuple):
    name: str
    kind: str  # the type without `Optional`, such as `Tensor`, `List[int]` or `number`
    is_optional: bool
    has_default: bool
    default: Any
    length: int | None  # the length of a list, if the schema fixes it
    is_keyword: bool
    is_out: bool


class Overload(NamedTuple):
    name: str  # namespace::name.overload
    function: Any
    arguments: tuple[SchemaArgument, ...]

    @property
    def inputs(self) -> list[SchemaArgument]:
        return [a for a in self.arguments if not a.is_out and a.kind != "Device"]

    @property
    def written(self) -> list[str]:
        """The names of the arguments that it changes, sorted."""
        formals = self.function._schema.arguments
        return sorted(a.name for a in formals if a.alias_info and a.alias_info.is_write)

    def has_kernel(self, key: str) -> bool:
        return bool(torch._C._dispatch_has_kernel_for_dispatch_key(self.name, key))

    def is_composite_on(self, key: str) -> bool:
        return not self.has_kernel(key) and any(map(self.has_kernel, COMPOSITES))

    def call(self, values: dict[str, Any], function: Any = None) -> Any:
        """Call the overload. An argument that `values` lacks gets its default."""
        positional = [values.get(a.name, a.default) for a in self.arguments if not a.is_keyword]
        named = {
            a.name: values[a.name] for a in self.arguments if a.is_keyword and a.name in values
        }
        return (function or self.function)(*positional, **named)


@functools.lru_cache(maxsize=None)
def overload_named(name: str) -> Overload:
    namespace, _, rest = name.partition("::")
    operator, _, variant = rest.partition(".")
    function = getattr(getattr(getattr(torch.ops, namespace), operator), variant or "default")
    return Overload(name, function, tuple(map(_argument, function._schema.arguments)))


def _argument(argument: Any) -> SchemaArgument:
    written = str(argument.real_type).replace("SymInt", "int")
    kind = re.sub(r"^Optional\[(.*)\]$", r"\1", written)
    is_out = argument.kwarg_only and bool(argument.alias_info and argument.alias_info.is_write)
    default = argument.default_value
    if kind == "ScalarType":  # a schema gives the default as a number
        default = {4: torch.int64, 6: torch.float32}.get(default, default)
    has_default = argument.has_default_value()
    place = argument.N, argument.kwarg_only, is_out
    return SchemaArgument(argument.name, kind, kind != written, has_default, default, *place)


def leaves(value: Any, kind: Any) -> Iterator[Any]:
    """The instances of `kind` in a value and its lists."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from leaves(item, kind)


def frozen(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return _values(value)
    if isinstance(value, (list, tuple)):
        return [frozen(item) for item in value]
    if value is None or isinstance(value, torch.Generator):
        return None
    if isinstance(value, _PLAIN):
        return value
    raise Unusable


def _values(tensor: Any) -> FrozenTensor:
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.is_nested or tensor.is_meta:
        raise Unusable
    if tensor.numel() * tensor.element_size() > MOST_BYTES:
        raise Unusable
    dense = tensor.detach()
    if tensor.layout != torch.strided:
        dense = dense.to_dense()
    dense = dense.dequantize() if tensor.is_quantized else dense
    copy = torch.empty(dense.shape, dtype=dense.dtype, device="cpu").copy_(dense)
    data = ctypes.string_at(copy.data_ptr(), copy.numel() * copy.element_size())
    return FrozenTensor(tensor.dtype, tuple(tensor.shape), data, tensor.layout)


def is_quantized(dtype: Any) -> bool:
    return str(dtype).startswith("torch.q")


def type_name(dtype: Any) -> str:
    return str(dtype).partition(".")[2]


def data_type(overload: Overload, sample: TorchSample) -> Any:
    """The type of the tensors that hold the data, as opposed to indices and masks."""
    dtypes = [values.dtype for values in leaves(list(sample.arguments.values()), FrozenTensor)]
    for wanted in (
        lambda dtype: is_quantized(dtype) or dtype.is_floating_point or dtype.is_complex,
        lambda dtype: dtype != torch.bool,
        lambda dtype: True,
    ):
        for dtype in filter(wanted, dtypes):
            return dtype
    if any(a.is_out or a.name == "dtype" for a in overload.arguments):
        return sample.arguments.get("dtype") or torch.float32
    return None
