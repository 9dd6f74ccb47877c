"""Samples made from a schema: with the arguments of a related operator, or from nothing.

Most guesses are wrong. Only one that runs becomes a sample.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Any, Iterator, NamedTuple

import torch

from .kernel_modes import shortcut_risk
from .samples import FrozenTensor, Overload, SchemaArgument, TorchSample, Unusable, frozen, leaves

_SIZE = 4
_PUBLIC = re.compile(r"aten::(?!_|.*backward).*")
_SYNONYMS = ({"self", "input", "A", "x", "a"}, {"other", "exponent", "scalar", "scalars", "b"})
_INDEX = re.compile(
    r"ind(ex|ices)|offsets|lengths|pivots|sorter|zero_point|repeats|_sizes?$|^dims?$"
)
_MASK = re.compile(r"(^|_)mask$|condition")
_VECTOR = re.compile(
    r"bias|mean|var$|std|scale|zero_point|vec\d?$|^b_|offsets|lengths|sum_dy|count"
)
_FROM_ZERO = re.compile(
    r"dim0?$|axis|pad|offset|start|index|zero_point|min$|low|from|diagonal|^dim1$"
)
_SHAPE = re.compile(r"^(sizes?|shape|input_sizes?|self_sizes?|normalized_shape)$")


class _Style(NamedTuple):
    """The type, shape and other choices from which one guessed sample is built."""

    dtype: Any
    shape: tuple[int, ...]
    number: int = 2  # the value of integer arguments; 1 comes last, as it often skips the kernel
    by_name: bool = True  # names choose types and shapes: `indices` are integers, `bias` a vector
    layout: Any = torch.strided  # the first tensor's layout
    is_uniform: bool = False  # every tensor has that layout, not only the first
    fills_options: bool = False


def adapted_from(overload: Overload, donor: TorchSample) -> Iterator[TorchSample]:
    """Adapt a related operator's sample, such as that of `add` for `add_` or `_foreach_add`."""
    first = next(leaves(list(donor.arguments.values()), FrozenTensor), None)
    style = _Style(first.dtype, first.shape) if first else _Style(torch.float32, (_SIZE,))
    arguments = {}
    try:
        for argument in overload.inputs:
            names = next((names for names in _SYNONYMS if argument.name in names), set())
            offered = [
                donor.arguments[n] for n in (argument.name, *sorted(names)) if n in donor.arguments
            ]
            fitting = [value for given in offered for value in _fitted(argument, given, style)]
            is_gradient = argument.name.startswith("grad") and donor.result
            own = style._replace(shape=donor.result) if is_gradient else style
            arguments[argument.name] = fitting[0] if fitting else _value(argument, own, False)
    except Unusable:
        return
    yield TorchSample(
        arguments,
        max(donor.shortcut_risk, shortcut_risk(overload, arguments)),
        donor.depth,
        donor.result,
    )


def _fitted(argument: SchemaArgument, value: Any, style: _Style) -> list[Any]:
    """A list with the value converted for this argument, or an empty list if it does not fit."""
    if value is None:
        return [None] if argument.is_optional else []
    if argument.kind.startswith("List["):
        item = argument._replace(kind=argument.kind[5:-1].replace("Optional[Tensor]", "Tensor"))
        items = value if isinstance(value, list) else [value] * (argument.length or 1)
        fitted = [[None] if each is None else _fitted(item, each, style) for each in items]
        return [[each[0] for each in fitted]] if all(fitted) else []
    kinds: dict[str, Any] = {"Tensor": FrozenTensor, "int": int, "bool": bool, "str": str}
    kinds.update(number=(int, float, complex), float=(int, float), ScalarType=torch.dtype)
    return [value] if isinstance(value, kinds.get(argument.kind, ())) else []


def ordinary_calls(overload: Overload) -> Iterator[TorchSample]:
    """Samples of a public operator on a matrix and on a vector, with default settings."""
    required = [argument for argument in overload.inputs if not argument.has_default]
    if _PUBLIC.fullmatch(overload.name) and {argument.kind for argument in required} == {"Tensor"}:
        for shape in ((_SIZE, _SIZE), (_SIZE,)):
            yield _guess(overload, _Style(torch.float32, shape))


def with_flags_on(overload: Overload, sample: TorchSample) -> Iterator[TorchSample]:
    """Copies of a sample with one flag such as `training` turned on, to reach more kernels."""
    for name, value in sample.arguments.items():
        if value is False and name != "pin_memory" and _PUBLIC.fullmatch(overload.name):
            yield sample._replace(arguments={**sample.arguments, name: True})


def _guess(overload: Overload, style: _Style) -> TorchSample:
    first = next((a.name for a in overload.inputs if "Tensor" in a.kind), "")
    arguments = {a.name: _value(a, style, a.name == first) for a in overload.inputs}
    lists = [a for a in overload.inputs if a.kind.startswith("List[") and a.kind != "List[int]"]
    if [argument.kind for argument in lists] == ["List[Tensor]"] and arguments[lists[0].name]:
        arguments[lists[0].name] *= 2  # a list of one tensor may skip the kernel
    return TorchSample(arguments, shortcut_risk(overload, arguments))


def guesses(overload: Overload, is_accelerator: bool) -> Iterator[TorchSample]:
    seen = []
    with contextlib.suppress(Unusable):
        for style in _styles(overload, is_accelerator):
            if (sample := _guess(overload, style)) not in seen:
                seen.append(sample)
                yield sample


def _styles(overload: Overload, is_accelerator: bool) -> Iterator[_Style]:
    axes = re.search(r"([123])d", overload.name)
    ranks = (int(axes[1]) + 2, int(axes[1]) + 1) if axes else (2, 1, 4, 3, 0)
    shapes = [(_SIZE,) * rank for rank in ranks]
    dtypes = [torch.float32, torch.int64, torch.uint8]
    if is_accelerator:
        dtypes.insert(1, torch.float16)
    if "quant" in overload.name or overload.has_kernel("QuantizedCPU"):
        dtypes.insert(1, torch.quint8)
    for dtype, fills, by_name, number, shape in itertools.product(
        dtypes, (False, True), (True, False), (2, 1), shapes
    ):
        if dtype == torch.float32 or (by_name and number == 2):
            yield _Style(dtype, shape, number, by_name, fills_options=fills)
    yield _Style(torch.complex64, shapes[0])
    layouts = {
        "Sparse": [torch.sparse_coo],
        "SparseCsr": [torch.sparse_csr, torch.sparse_csc],
        "Mkldnn": [torch._mkldnn],
    }
    for prefix, its_own in layouts.items():
        is_named = re.search(
            "mkldnn" if prefix == "Mkldnn" else "sp|indices|values|coal", overload.name
        )
        if is_named or overload.has_kernel(f"{prefix}CPU"):
            for layout, is_uniform in itertools.product(its_own, (False, True)):
                yield _Style(torch.float32, shapes[0], 2, True, layout, is_uniform)


def _value(argument: SchemaArgument, style: _Style, is_first: bool) -> Any:
    name, kind = argument.name, argument.kind
    is_filled = style.fills_options and kind in ("Tensor", "number", "List[int]")
    if argument.has_default and not (is_filled and argument.default is None):
        return argument.default
    if argument.is_optional and not is_filled:
        return None
    if kind in ("Tensor", "List[Tensor]", "List[Optional[Tensor]]"):
        tensor = _tensor(name, style, is_first)
        return tensor if kind == "Tensor" else [tensor]
    if kind == "List[int]":
        return _integers(argument, style)
    if kind.startswith("List["):
        return [_value(argument._replace(kind=kind[5:-1]), style, False)] * (argument.length or 1)
    if kind == "int":
        return 0 if _FROM_ZERO.search(name) else 1 if name == "groups" else style.number
    plain = {"number": 1 if _FROM_ZERO.search(name) else 2, "float": 0.5, "bool": style.number == 2}
    plain.update(ScalarType=style.dtype, Layout=style.layout, MemoryFormat=torch.contiguous_format)
    if kind not in plain:
        raise Unusable  # a string could be a path, so none is invented
    return plain[kind]


def _integers(argument: SchemaArgument, style: _Style) -> list[int]:
    name = argument.name
    if _SHAPE.match(name):
        return list(style.shape)
    length = argument.length or max(len(style.shape) - 2, 1)
    if _FROM_ZERO.search(name) or name.endswith("dims"):
        return [0] * length
    is_step = re.search("stride|dilation", name) or (name == "kernel_size" and style.number == 2)
    return [1 if is_step else _SIZE] * length


def _tensor(name: str, style: _Style, is_first: bool) -> FrozenTensor:
    dtype, shape = style.dtype, style.shape
    if style.by_name and not is_first:
        dtype = torch.int64 if _INDEX.search(name) else torch.bool if _MASK.search(name) else dtype
        shape = shape[-1:] if _VECTOR.search(name) else shape
    count = torch.Size(shape).numel()
    if dtype in (torch.int64, torch.bool) and dtype != style.dtype:
        dense = torch.full(shape, dtype == torch.bool, dtype=dtype)
    elif dtype == torch.quint8 or dtype.is_floating_point or dtype.is_complex:
        # These values are valid probabilities, and form an invertible matrix.
        dense = (torch.arange(count) ** 3 % 17 + 1).div(20).reshape(shape)
    else:
        dense = torch.ones(shape)
    values: FrozenTensor = frozen(dense if str(dtype).startswith("torch.q") else dense.to(dtype))
    layout = style.layout if is_first or style.is_uniform else torch.strided
    return values._replace(dtype=dtype, layout=layout)
