"""Comparing a call's results with those of PyTorch's CPU."""

from __future__ import annotations

import re
from contextlib import nullcontext
from functools import partial
from typing import Any, Collection, Iterator, NamedTuple

import torch

from opatlas.collect.measuring.comparing import (
    Consumer,
    Reference,
    Subject,
    Wider,
    compare,
    tensors,
)
from opatlas.collect.measuring.script_library import Condition, MakeAttempt, SampleTensor, equals
from opatlas.collect.measuring.trial_inputs import LONG, Inputs, Trial, enlarged

from .one_operator_programs import constant_names
from .out_tensors import OutTensors
from .samples import Overload, leaves, type_name
from .side_effect_guard import guarded

# These operators have several right results, or results that depend on the device by design.
_UNSPECIFIED = re.compile(
    r"empty|resize|::set_|svd(?!vals)|_eig(h|vals)?\b|_qr\b|::qr|geqrf|(ldl|lu)_factor|_lu(_with|\b)"
    r"|lstsq|unique|::mode|_pack|quant(?!ile)|nested|sparse|mkldnn|cudnn|miopen|hash"
    r"|view(_copy)?\.dtype|as_strided|_reshape_alias"
)
_UNSPECIFIED_IN_INTEGERS = re.compile(
    r"argsort|shift|mean|avg_pool|upsample|linspace|logspace|shrink|pow|_reduce"
)
# The further results of these are work space, or the indices of values that may be tied.
_WORK_SPACE = re.compile(r"::_(?!foreach)|::native_|_forward|_with_update|embedding_bag")
_TIED = re.compile(r"max|min|sort|topk|kthvalue|median")
# Given a repeated index, these operators may write any one of the values.
_OVERWRITING = re.compile(r"index_put|index_copy|::put|scatter_?\.src|max_unpool")
_OF_ANY_SIZE = re.compile(r"softmax$|softmax\.|logsumexp|logcumsumexp|layer_norm$")
_SUMMING = re.compile(r"::(sum|mean|cumsum|var|std|linalg_vector_norm|_?softmax)(\.|$)")
_LARGEST = 20_000  # elements in one tensor


def on_device(device: str) -> Consumer:
    run = partial(ComparedCall.results, wider={}, device=device)
    return Consumer(run, "result = call(*inputs)\n", {}, device)


class ComparedCall(NamedTuple):
    """One call in one type. Its tensors are the inputs that the trials change."""

    overload: Overload
    given: dict[str, Any]  # the arguments, on the CPU and without `out` tensors
    outs: OutTensors
    dtype: Any  # that of the data
    on_host: Collection[str]  # the arguments that stay on the CPU

    @property
    def _tensors(self) -> dict[str, Any]:
        return {
            f"{name}[{number}]" if isinstance(value, list) else name: tensor
            for name, value in self.given.items()
            for number, tensor in enumerate(leaves(value, torch.Tensor))
        }

    @property
    def _is_integral(self) -> bool:
        return bool(self.dtype) and not (self.dtype.is_floating_point or self.dtype.is_complex)

    def compare(self, consumer: Consumer, attempt: MakeAttempt) -> None:
        """The consumer's `run` takes this object and the inputs."""
        if not self._is_specified():
            return
        dtypes = [*leaves(list(self.given.values()), torch.dtype), self.dtype]
        dtypes += [tensor.dtype for tensor in self._tensors.values()]
        subject = Subject(
            partial(consumer.run, self),
            [Reference("PyTorch's CPU", self.results, is_measured=consumer.is_reference)],
            partial(self._script, consumer),
            consumer.with_narrowed([type_name(dtype) for dtype in dtypes if dtype]),
            may_omit=True,
            operator=self.overload.name.partition("::")[2],
        )
        compare(attempt, subject, self._trials(is_rounded=bool(consumer.device)))

    def with_other_numbers(self) -> Iterator[tuple[Condition, ComparedCall]]:
        """The call with each number that has its default set to another value."""
        for argument in self.overload.inputs:
            name, default = argument.name, argument.default
            is_number = argument.kind in ("number", "float") and isinstance(default, (int, float))
            if is_number and self.given[name] == default:
                value = int(default) + 2 if self._is_integral else round(default * 0.5 + 0.3, 3)
                yield equals(name, value), self._replace(given={**self.given, name: value})

    def _is_specified(self) -> bool:
        name, given, held = self.overload.name, self.given, self._tensors.values()
        if _UNSPECIFIED.search(name) or given.get("sorted") is False:
            return False
        if self._is_integral and _UNSPECIFIED_IN_INTEGERS.search(name):
            return False
        dropout = given.get("dropout_p", given.get("dropout", 1))
        if "nondeterministic_seeded" in self._tags() and dropout:
            return False
        if any(x.layout != torch.strided or x.is_quantized or x.numel() > _LARGEST for x in held):
            return False
        indices = (x for key, x in self._tensors.items() if key.startswith(("index", "indices")))
        if _OVERWRITING.search(name) and not given.get("accumulate"):
            return all(len(set(x.flatten().tolist())) == x.numel() for x in indices)
        return True

    def _tags(self) -> set[str]:
        return {tag.name for tag in getattr(self.overload.function, "tags", ())}

    def _trials(self, is_rounded: bool) -> Iterator[list[Trial]]:
        """The sample's own values, since only those are known to be valid. Then changed ones."""
        torch.default_generator.manual_seed(0)
        inputs = {
            name: tensors(_rounded(x) if is_rounded else x)[0] for name, x in self._tensors.items()
        }
        if any(value != value for tensor in inputs.values() for value in tensor.values):
            return
        name, trials = self.overload.name, [Trial(inputs)]
        data = [key for key, tensor in self._tensors.items() if tensor.dtype == self.dtype]
        takes_any = self._tags() & {"pointwise", "reduction"} or _OF_ANY_SIZE.search(name)
        if self._is_integral and self.dtype.is_signed:  # its sample has only positive values
            negated = {key: _some_negated(inputs[key], n + 2) for n, key in enumerate(data)}
            trials.append(Trial({**inputs, **negated}))
        elif takes_any and "backward" not in name and (large := enlarged(inputs, data, 8)):
            trials.append(large)
        if self.dtype == torch.float16 and _SUMMING.search(name) and inputs[data[0]].shape:
            first = inputs[data[0]]
            values = tuple(abs(value) / 8 for value in first.values)
            long = first._replace(shape=(*first.shape[:-1], LONG), values=values)
            if len(first.values) <= first.shape[-1] * 8:
                trials.append(Trial({**inputs, data[0]: long}, True))
        yield trials

    def arguments(self, inputs: Inputs, wider: Wider, device: str = "cpu") -> dict[str, Any]:
        """All the arguments, with the inputs' values."""

        def widened(dtype: Any) -> Any:
            return getattr(torch, wider.get(type_name(dtype), type_name(dtype)))

        def made(value: Any, place: str, remaining: Iterator[SampleTensor]) -> Any:
            if isinstance(value, torch.Tensor):
                tensor = next(remaining)
                flat = torch.tensor(tensor.elements(), dtype=widened(value.dtype))
                return flat.reshape(tensor.shape).to(place)
            if isinstance(value, list):
                return [made(item, place, remaining) for item in value]
            if isinstance(value, torch.device):
                return torch.device(place)
            return widened(value) if isinstance(value, torch.dtype) else value

        def without_outs(dtype: Any, device: str) -> dict[str, Any]:
            remaining = iter(inputs.values())
            return {
                name: made(value, "cpu" if name in self.on_host else device, remaining)
                for name, value in self.given.items()
            }

        dtype = self.dtype and widened(self.dtype)
        return {**without_outs(dtype, device), **self.outs.tensors(without_outs, dtype, device)}

    def results(self, inputs: Inputs, wider: Wider, device: str = "cpu") -> Any:
        with nullcontext() if self.overload.name.startswith("aten::") else guarded():
            arguments = self.arguments(inputs, wider, device)
            result = self.overload.call(arguments)
        written = [arguments[name] for name in self.overload.written] if result is None else result
        judged = self.judged([*leaves(written, torch.Tensor)])
        return [x.cpu().resolve_conj().resolve_neg() for x in judged]

    def judged(self, results: list[Any]) -> list[Any]:
        """The results that have only one right value."""
        name = self.overload.name
        is_forward = name.startswith("aten::") and "backward" not in name
        if (is_forward and _WORK_SPACE.search(name)) or (self._is_integral and _TIED.search(name)):
            return results[:1]
        return results

    def _script(self, consumer: Consumer, inputs: Inputs) -> str:
        """It defines `call` and its `inputs`, which leave out a backend's constants."""
        given, device = self.arguments(inputs, {}), consumer.device or "cpu"
        constants = [] if consumer.device else constant_names(given)
        tensors: dict[str, list[str]] = {"x": [], "constants": []}

        def code(value: Any, name: str, is_out: bool) -> str:
            if isinstance(value, list):
                return f"[{', '.join(code(item, name, is_out) for item in value)}]"
            if isinstance(value, torch.device):
                return f"torch.device({device!r})"
            if not isinstance(value, torch.Tensor):
                return _literal(value)
            values = _literal((torch.zeros_like(value) if is_out else value).flatten().tolist())
            moved = "" if device == "cpu" or name in self.on_host else f".to({device!r})"
            made = f"torch.tensor({values}, dtype={value.dtype}).reshape({list(value.shape)})"
            group = "constants" if name in constants else "x"
            tensors[group].append(f"\n    {made}{moved},  # {name}")
            is_copied = not consumer.device and name in self.overload.written  # as in its model
            return f"{group}[{len(tensors[group]) - 1}]{'.clone()' if is_copied else ''}"

        namespace, _, name = self.overload.name.partition("::")
        words = [
            (f"{a.name}=" if a.is_keyword else "") + code(given[a.name], a.name, a.is_out)
            for a in self.overload.arguments
        ]
        is_built_in = namespace == "aten" and device.startswith(("cpu", "cuda", "mps", "xpu"))
        operator = f"torch.ops.{namespace}.{name if '.' in name else name + '.default'}"
        call, schema = f"{operator}({', '.join(words)})", self.overload.function._schema
        lines = [
            "import torch",
            "" if is_built_in else "# Import the library that has this operator and this device.",
            f"inputs = [{''.join(tensors['x'])}\n]",
            f"constants = [{''.join(tensors['constants'])}\n]\n" if not consumer.device else "",
            "def call(*x):" if consumer.device else "def call(constants, *x):",
            f"    return {call}" if schema.returns else f"    {call}\n    return x",
        ]
        return consumer.code and "\n".join([*lines, "", consumer.code])


def _rounded(tensor: Any) -> Any:
    """Keep 11 bits, so that a GPU's TF32 multiplication does not round the inputs again."""
    if not tensor.is_floating_point():
        return tensor
    fraction, exponent = torch.frexp(tensor.double())
    return torch.ldexp((fraction * 2048).round() / 2048, exponent).to(tensor.dtype)


def _some_negated(tensor: SampleTensor, period: int) -> SampleTensor:
    values = (value if number % period else -value for number, value in enumerate(tensor.values))
    return tensor._replace(values=tuple(values))


def _literal(value: Any) -> str:
    text = repr(value)
    return text if isinstance(value, str) else re.sub(r"\b(inf|nan)\b", r"torch.\1", text)
