"""Comparing a call's results with those of TensorFlow's CPU."""

from __future__ import annotations

import re
from functools import partial
from typing import Any, Callable, Dict, Iterator, NamedTuple

from opatlas.collect.measuring.comparing import Consumer, Reference, Subject, Wider, compare
from opatlas.collect.measuring.script_library import Condition, MakeAttempt, SampleTensor, equals
from opatlas.collect.measuring.trial_inputs import LONG, Inputs, array_code, seeded_trials

from .samples import LIST_LENGTH, TensorFlowSample, fed_positions, is_index, keywords

Types = Dict[str, str]
Run = Callable[[TensorFlowSample, Types], Any]
# These operators have several right results, or need inputs that an earlier call computed.
_UNSPECIFIED = re.compile(
    r"Random|Multinomial|TruncatedNormal|Shuffle|Sampler|Fractional|Empty|Inplace|Eig|Svd|Qr|^Lu$"
    r"|ParallelDynamicStitch|FakeParam|Serialize|Approx|(MaxPool|LRN|BatchNorm|Dilation2D).*(Grad|Backprop)"
)
_UNSPECIFIED_IN_INTEGERS = re.compile(r"Mean|Norm|Avg|L2Loss|LinSpace")
_ACCUMULATING = re.compile(r"Segment(Sum|Prod|Max|Min)|^ScatterNd$|TensorScatter(Add|Sub|Max|Min)")
_OF_COLOURS = re.compile(r"HSV|Hue|Saturation")
_USUAL_TYPES = {"float32", "int32", "bool"}


class ComparedOperator(NamedTuple):
    task: dict[str, Any]
    consumer: Consumer  # its `run` is a `Run`
    on_cpu: Run

    def compare(self, sample: TensorFlowSample, types: Types, attempt: MakeAttempt) -> None:
        """Compare a call that ran. In the usual types, other settings are compared too."""
        name, kinds = self.task["name"], list(types.values())
        is_integral = "int" in types.get("T", "")
        if _UNSPECIFIED.search(name) or (is_integral and _UNSPECIFIED_IN_INTEGERS.search(name)):
            return
        samples: dict[tuple[Condition, ...], TensorFlowSample] = {(): sample}
        if _USUAL_TYPES.issuperset(kinds):
            samples.update(self._telling_settings(sample))
        if name in ("Sum", "Mean", "Cumsum") and "float16" in kinds:
            long = [(sample.inputs[0][0], SampleTensor((LONG, 2))), *sample.inputs[1:]]
            samples[(Condition("other", value="thousands of values"),)] = sample._replace(
                inputs=long
            )
        for conditions, each in samples.items():
            self._compare(each, types, partial(attempt, types=types, conditions=conditions))

    def _telling_settings(self, sample: TensorFlowSample) -> Iterator[tuple[Any, TensorFlowSample]]:
        others = [*self.task["choices"], *self.task["other_values"]]
        if "ksize" in sample.attributes and "Grad" not in self.task["name"]:
            others.append(("ksize", [1, *[2] * (len(sample.attributes["ksize"]) - 2), 1]))
        for name, value in others:
            changed = sample._replace(attributes={**sample.attributes, name: value})
            yield (equals(name, str(value).lower() if isinstance(value, bool) else value),), changed
        if _ACCUMULATING.search(self.task["name"]):
            inputs = [
                (k, x._replace(values=(0, 0)) if x.values == (0, 1) else x)
                for k, x in sample.inputs
            ]
            yield (Condition("other", value="repeated indices"),), sample._replace(inputs=inputs)

    def _compare(self, sample: TensorFlowSample, types: Types, attempt: MakeAttempt) -> None:
        inputs, free, consumer, fed = {}, [], self.consumer, fed_positions(self.task)
        for number, (name, (kind, tensor)) in enumerate(zip(self._names(), sample.inputs)):
            is_constant = not consumer.device and number not in fed
            inputs[name] = tensor._replace(type=types.get(kind, kind), is_constant=is_constant)
            is_ones = tensor.values == (1,) and len(tensor.elements()) > 1
            if (
                is_ones
                and inputs[name].type != "string"
                and not is_index(self.task, {"type": kind})
            ):
                free.append(name)

        def results(run: Run, inputs: Inputs, wider: Wider) -> Any:
            if wider and wider.keys().isdisjoint(types.values()):
                raise TypeError("its types are fixed")
            pairs = zip(sample.inputs, inputs.values())
            filled = sample._replace(inputs=[(kind, x._replace(type="")) for (kind, _), x in pairs])
            found = run(filled, {name: wider.get(kind, kind) for name, kind in types.items()})
            # The further results of a normalization are work space.
            return found[:1] if "BatchNorm" in self.task["name"] else found

        name, kinds = self.task["name"], [*types.values(), *(x.type for x in inputs.values())]
        on_cpu = partial(results, self.on_cpu)
        subject = Subject(
            partial(results, consumer.run, wider={}),
            [Reference("TensorFlow's CPU", on_cpu, is_measured=consumer.is_reference)],
            partial(self._script, sample, types),
            consumer.with_narrowed(kinds),
            operator=name,
        )
        may_overflow = name in ("LeftShift", "RightShift", "Pow") and "int" in kinds[0]
        is_small = may_overflow or bool(_OF_COLOURS.search(name))
        compare(attempt, subject, seeded_trials(inputs, free, kinds, is_small))

    def _names(self) -> Iterator[str]:
        for formal in self.task["inputs"]:
            suffixes = [f"_{n}" for n in range(LIST_LENGTH)] if formal["length"] else [""]
            yield from (formal["name"] + suffix for suffix in suffixes)

    def _script(self, sample: TensorFlowSample, types: Types, inputs: Inputs) -> str:
        import tensorflow as tf

        operator = getattr(tf.raw_ops, self.task["name"], None)
        if not (operator and self.consumer.code) or "bfloat16" in types.values():
            return ""
        settings = {name: repr(value) for name, value in sample.attributes.items()}
        settings.update({name: f"tf.{kind}" for name, kind in types.items()})
        given = keywords(self.task, operator, [f"x[{n}]" for n in range(len(inputs))], settings)
        words = [
            f"{k}=[{', '.join(v)}]" if isinstance(v, list) else f"{k}={v}" for k, v in given.items()
        ]
        return "\n".join(
            [
                "import numpy as np\nimport tensorflow as tf\n\ninputs = [",
                *(f"    {array_code(tensor)},  # {name}" for name, tensor in inputs.items()),
                "]\n\ndef call(*x):",
                f"    return tf.raw_ops.{self.task['name']}({', '.join(words)})\n",
                self.consumer.code,
            ]
        )
