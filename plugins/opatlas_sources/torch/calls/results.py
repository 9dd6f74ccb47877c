"""Comparing a call's results with those of PyTorch's CPU."""

from __future__ import annotations

import re
from contextlib import nullcontext
from functools import partial
from typing import Any, Callable, Iterator, NamedTuple

import torch

from opatlas.collect.measuring.comparing import Reference, Subject, Wider, compare, tensors
from opatlas.collect.measuring.script_library import Condition, MakeAttempt, SampleTensor, equals
from opatlas.collect.measuring.trial_inputs import LONG, Inputs, Trial, enlarged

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
_MOST_ELEMENTS = 20_000


class Consumer(NamedTuple):
    """The device or the backend whose results are compared."""

    run: Callable[[ComparedCall, Inputs], Any]
    script: Callable[[ComparedCall, Inputs], str]
    computes_in: dict[str, str]
    is_reference: bool = False
    rounds_inputs: bool = False


def on_device(device: str, on_host: Any) -> Consumer:
    """`on_host` names the arguments that stay on the CPU."""
    ending = "result = call(*inputs)\n"
    return Consumer(
        lambda call, inputs: call.results(inputs, {}, device, on_host),
        lambda call, inputs: call.script(inputs, device, on_host) + ending,
        {},
        is_reference=device == "cpu",
        rounds_inputs=True,
    )


class ComparedCall:
    """One call in one type. Its tensors are the inputs that the trials change."""

    def __init__(
        self, overload: Overload, arguments: dict[str, Any], outs: OutTensors, dtype: Any
    ) -> None:
        """`arguments` are on the CPU, without `out` tensors. `dtype` is that of the data."""
        self._overload, self._arguments = overload, arguments
        self._outs, self._dtype = outs, dtype
        self._tensors = {
            f"{name}[{number}]" if isinstance(value, list) else name: tensor
            for name, value in arguments.items()
            for number, tensor in enumerate(leaves(value, torch.Tensor))
        }
        self._is_integral = bool(dtype) and not (dtype.is_floating_point or dtype.is_complex)

    def compare(self, consumer: Consumer, attempt: MakeAttempt) -> None:
        if not self._is_specified():
            return
        dtypes = [*leaves(list(self._arguments.values()), torch.dtype), self._dtype]
        dtypes += [tensor.dtype for tensor in self._tensors.values()]
        types = [type_name(dtype) for dtype in dtypes if dtype]
        types += [consumer.computes_in.get(kind, kind) for kind in types]
        reference = Reference("PyTorch's CPU", self.results, is_measured=consumer.is_reference)
        run, script = partial(consumer.run, self), partial(consumer.script, self)
        compare(
            attempt, Subject(run, [reference], script, types), self._trials(consumer.rounds_inputs)
        )

    def with_other_numbers(self) -> Iterator[tuple[Condition, ComparedCall]]:
        """The call with each number that has its default set to another value."""
        for argument in self._overload.inputs:
            name, default = argument.name, argument.default
            is_number = argument.kind in ("number", "float") and isinstance(default, (int, float))
            if is_number and self._arguments[name] == default:
                value = int(default) + 2 if self._is_integral else round(default * 0.5 + 0.3, 3)
                changed = {**self._arguments, name: value}
                yield (
                    equals(name, value),
                    ComparedCall(self._overload, changed, self._outs, self._dtype),
                )

    def _is_specified(self) -> bool:
        name, given, held = self._overload.name, self._arguments, self._tensors.values()
        if _UNSPECIFIED.search(name) or given.get("sorted") is False:
            return False
        if self._is_integral and _UNSPECIFIED_IN_INTEGERS.search(name):
            return False
        if "nondeterministic_seeded" in self._tags() and given.get(
            "dropout_p", given.get("dropout", 1)
        ):
            return False
        if any(
            x.layout != torch.strided or x.is_quantized or x.numel() > _MOST_ELEMENTS for x in held
        ):
            return False
        indices = (x for key, x in self._tensors.items() if key.startswith(("index", "indices")))
        if _OVERWRITING.search(name) and not given.get("accumulate"):
            return all(len(set(x.flatten().tolist())) == x.numel() for x in indices)
        return True

    def _tags(self) -> set[str]:
        return {tag.name for tag in getattr(self._overload.function, "tags", ())}

    def _trials(self, is_rounded: bool) -> Iterator[list[Trial]]:
        """The sample's own values, since only those are known to be valid. Then changed ones."""
        torch.default_generator.manual_seed(0)
        inputs = {
            name: tensors(_rounded(x) if is_rounded else x)[0] for name, x in self._tensors.items()
        }
        if any(value != value for tensor in inputs.values() for value in tensor.values):
            return
        name, trials = self._overload.name, [Trial(inputs)]
        data = [key for key, tensor in self._tensors.items() if tensor.dtype == self._dtype]
        takes_any = self._tags() & {"pointwise", "reduction"} or _OF_ANY_SIZE.search(name)
        if self._is_integral and self._dtype.is_signed:  # its sample has only positive values
            negated = {key: _some_negated(inputs[key], n + 2) for n, key in enumerate(data)}
            trials.append(Trial({**inputs, **negated}))
        elif takes_any and "backward" not in name and (large := enlarged(inputs, data, 8)):
            trials.append(large)
        if self._dtype == torch.float16 and _SUMMING.search(name) and inputs[data[0]].shape:
            first = inputs[data[0]]
            values = tuple(abs(value) / 8 for value in first.values)
            long = first._replace(shape=(*first.shape[:-1], LONG), values=values)
            if len(first.values) <= first.shape[-1] * 8:
                trials.append(Trial({**inputs, data[0]: long}, True))
        yield trials

    def arguments(
        self, inputs: Inputs, wider: Wider, device: str = "cpu", on_host: Any = ()
    ) -> dict[str, Any]:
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
                name: made(value, "cpu" if name in on_host else device, remaining)
                for name, value in self._arguments.items()
            }

        dtype = self._dtype and widened(self._dtype)
        return {**without_outs(dtype, device), **self._outs.tensors(without_outs, dtype, device)}

    def results(self, inputs: Inputs, wider: Wider, device: str = "cpu", on_host: Any = ()) -> Any:
        with nullcontext() if self._overload.name.startswith("aten::") else guarded():
            arguments = self.arguments(inputs, wider, device, on_host)
            result = self._overload.call(arguments)
        written = [arguments[name] for name in self._overload.written] if result is None else result
        return [
            x.cpu().resolve_conj().resolve_neg()
            for x in self.judged([*leaves(written, torch.Tensor)])
        ]

    def judged(self, results: list[Any]) -> list[Any]:
        """The results that have only one right value."""
        name = self._overload.name
        is_work_space = (
            name.startswith("aten::") and "backward" not in name and _WORK_SPACE.search(name)
        )
        return (
            results[:1] if is_work_space or (self._is_integral and _TIED.search(name)) else results
        )

    def script(self, inputs: Inputs, device: str, on_host: Any = (), constants: Any = ()) -> str:
        """Python that defines `call` and its `inputs`, which leave out the `constants`."""
        tensors: dict[str, list[str]] = {"x": [], "constants": []}

        def code(value: Any, name: str, is_out: bool) -> str:
            if isinstance(value, list):
                return f"[{', '.join(code(item, name, is_out) for item in value)}]"
            if not isinstance(value, torch.Tensor):
                return (
                    f"torch.device({device!r})"
                    if isinstance(value, torch.device)
                    else _literal(value)
                )
            values = _literal((torch.zeros_like(value) if is_out else value).flatten().tolist())
            moved = "" if device == "cpu" or name in on_host else f".to({device!r})"
            made = f"torch.tensor({values}, dtype={value.dtype}).reshape({list(value.shape)})"
            group = "constants" if name in constants else "x"
            tensors[group].append(f"\n    {made}{moved},  # {name}")
            return f"{group}[{len(tensors[group]) - 1}]"

        given, (namespace, _, name) = (
            self.arguments(inputs, {}),
            self._overload.name.partition("::"),
        )
        words = [
            (f"{a.name}=" if a.is_keyword else "") + code(given[a.name], a.name, a.is_out)
            for a in self._overload.arguments
        ]
        is_built_in = namespace == "aten" and device.startswith(("cpu", "cuda", "mps", "xpu"))
        operator = f"torch.ops.{namespace}.{name if '.' in name else name + '.default'}"
        call = f"{operator}({', '.join(words)})"
        lines = [
            "import torch",
            "" if is_built_in else "# Import the library that has this operator and this device.",
            f"inputs = [{''.join(tensors['x'])}\n]",
            f"constants = [{''.join(tensors['constants'])}\n]\n" if tensors["constants"] else "",
            "def call(*x):",
            f"    return {call}"
            if self._overload.function._schema.returns
            else f"    {call}\n    return x",
        ]
        return "\n".join(lines) + "\n\n"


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
