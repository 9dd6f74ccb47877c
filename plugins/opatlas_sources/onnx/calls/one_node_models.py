"""Building the one-node models that test a schema, one for each combination of types."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from opatlas.collect.measuring.script_library import Condition, SampleTensor, adds_one_type, equals

from . import contrib_samples, ml_samples, standard_samples, wire_format
from .sample import MATRIX, Changes, Entry, OnnxSample, Types
from .tensors import NUMBERS, element_type, feed

_TABLES = {
    "": [standard_samples.SAMPLES],
    "ai.onnx.ml": [ml_samples.SAMPLES],
    "ai.onnx.preview": [standard_samples.PREVIEW_SAMPLES],
    "ai.onnx.preview.training": [standard_samples.PREVIEW_SAMPLES],
    "com.microsoft": [contrib_samples.SAMPLES, standard_samples.SAMPLES],
}
MOST_COMBINATIONS = 200
_INDEX_TYPES = (["int64"], ["int32", "int64"])
_NEIGHBOURS = 3  # OpenVINO's provider counts a graph of up to three nodes as a lone node
_RESULT_TYPE = ("to", "dtype", "output_dtype", "output_datatype")


class NodeCall(NamedTuple):
    task: dict[str, Any]  # the schema and its kernels, as `measuring.py` sends them
    sample: OnnxSample
    types: Types
    opset: int
    computes_shapes: bool = False
    has_neighbours: bool = False  # the first input passes through Identity nodes first
    has_schema_names: bool = False  # shape and axis inputs have their schema names

    def inputs(self) -> dict[str, tuple[SampleTensor, str]]:
        """The tensor and the type of each input, by the input's name."""
        return {
            name: (tensor, self.types.get(kind, kind))
            for name, tensor, kind in _inputs(self.task, self.sample)
        }

    def fed(self) -> dict[str, tuple[SampleTensor, str]]:
        """The inputs that the model does not hold as constants."""
        computed = self.shapes() if self.computes_shapes else ()
        return {n: x for n, x in self.inputs().items() if not x[0].is_constant or n in computed}

    def feeds(self, runtime: Any = None) -> dict[str, Any]:
        return {name: feed(*typed, runtime) for name, typed in self.fed().items()}

    def sample_name(self, variant: tuple[Condition, ...]) -> str:
        words = (word for kind, names, value in variant for word in (kind, *names, value) if word)
        return " ".join((str(self.task["since"]), *words))

    def has_kernel(self) -> bool:
        return any(_fits(self.types, kernel) for kernel in self.task["kernels"] or ())

    def changed(self, changes: Changes) -> NodeCall:
        old = self.sample
        settings = {**old.attributes, "outputs": old.outputs, "captured": old.captured, **changes}
        return self._replace(sample=OnnxSample(*settings.pop("inputs", old.inputs), **settings))

    def variants(self) -> dict[tuple[Condition, ...], NodeCall]:
        """The sample's variants by their conditions, without those that this version cannot set."""
        found = {}
        for changes in self.sample.variants:
            names = [name for name in changes if name not in ("inputs", "outputs")]
            # A version that lacks an attribute behaves as if it were 0.
            names = [
                name for name in names if name in self.task["attributes"] or changes[name] != 0
            ]
            conditions = [
                Condition("given", (name,))
                if isinstance(changes[name], list) or name == "ignore_index"  # any value acts alike
                else equals(name, changes[name])
                for name in names
            ]
            if omitted := self._omitted_inputs(changes):
                conditions.append(Condition("omitted", omitted))
            if conditions and set(names) <= set(self.task["attributes"]):
                found[tuple(conditions)] = self.changed(changes)
        return found

    def defaults(self) -> list[Condition]:
        """The sample's own values for the attributes and inputs that its variants change."""
        variants = self.sample.variants
        varied = {name for changes in variants for name in changes} & {*self.task["attributes"]}
        settings = [equals(k, v) for k, v in self.sample.attributes.items() if k in varied]
        omitted = filter(None, map(self._omitted_inputs, variants))
        return settings + [Condition("given", names) for names in omitted]

    def _omitted_inputs(self, changes: Changes) -> tuple[str, ...]:
        kept = len(changes.get("inputs", self.sample.inputs))
        return tuple(self.task["input_names"][kept : len(self.sample.inputs)])

    def shape_names(self) -> tuple[str, ...]:
        return tuple(self.shapes().values())

    def label(self, name: str) -> str:
        """The name that an input has in the model."""
        return self.shapes().get(name, name) if self.has_schema_names else name

    def shapes(self) -> dict[str, str]:
        """The constant inputs that hold a shape or axes, each with its name in the schema."""
        return {
            name: self.task["input_names"][int(name[1:])]
            for name, tensor, kind in _inputs(self.task, self.sample)
            if tensor.is_constant and self.task["constraints"].get(kind, [kind]) in _INDEX_TYPES
        }

    def nodes(self) -> list[tuple[str, str, list[str], list[str], dict[str, Any]]]:
        """Each node's operator, domain, inputs, outputs and attributes."""
        task, inputs, results = self.task, self.inputs(), self._results()
        attributes = {k: v for k, v in self.sample.attributes.items() if k in task["attributes"]}
        if selector := _selector(task):
            attributes[selector] = NUMBERS[element_type(results["y0"])]
        count = max((int(name[1:]) + 1 for name in inputs if name != "outer"), default=0)
        arguments = [self.label(f"x{n}") if f"x{n}" in inputs else "" for n in range(count)]
        nodes: list[Any] = []
        for number in range(_NEIGHBOURS if self.has_neighbours else 0):
            nodes.append(("Identity", "", arguments[:1], [f"copy{number}"], {}))
            arguments[0] = f"copy{number}"
        return [*nodes, (task["name"], task["domain"], arguments, list(results), attributes)]

    def _results(self) -> dict[str, str]:
        kinds = enumerate(_outputs(self.task, self.sample))
        return {f"y{number}": self.types.get(kind, kind) for number, kind in kinds}

    def opsets(self) -> dict[str, int]:
        """The model always imports ai.onnx, which a function's body may need."""
        return {"": self.task["usual_opset"], self.task["domain"]: self.opset}

    def model(self) -> bytes:
        task, inputs, fed = self.task, self.inputs(), self.fed()
        graph = wire_format.graph(
            [wire_format.node(*node) for node in self.nodes()],
            [wire_format.value_info(n, k, x.shape) for n, (x, k) in fed.items()],
            [
                wire_format.value_info(name, "" if kind in task["constraints"] else kind)
                for name, kind in self._results().items()
            ],
            [wire_format.tensor_proto(*inputs[n], self.label(n)) for n in inputs if n not in fed],
        )
        return wire_format.model(graph, self.opsets(), task["ir_version"])


def calls(task: dict[str, Any], opset: int) -> list[NodeCall]:
    found = [NodeCall(task, sample, types, opset) for sample, types in _combinations(task)]
    if task["claims_only"]:
        # The CPU runs float16 through a float32 kernel.
        claims = [
            {
                name: [*kinds, "float16"] if "float32" in kinds else kinds
                for name, kinds in k.items()
            }
            for k in task["kernels"]
        ]
        found = [call for call in found if any(_fits(call.types, claim) for claim in claims)]
    if task["kernels"] is None or len(found) <= MOST_COMBINATIONS:
        return found
    # There are too many combinations, so try a subset. The kernel registry covers the rest.
    first = found[0].types
    return [c for c in found if adds_one_type(c.types.values(), map(first.__getitem__, c.types))]


def _fits(types: Types, claim: dict[str, list[str]]) -> bool:
    return all(kind in claim.get(name, (kind,)) for name, kind in types.items())


def _combinations(task: dict[str, Any]) -> Iterator[tuple[OnnxSample, Types]]:
    entry, constraints = _entry(task), task["constraints"]
    seen = set()
    names = list(constraints) if callable(entry) else _chosen(task, entry)
    for kinds in itertools.product(*(filter(_is_known, constraints[name]) for name in names)):
        types = dict(zip(names, kinds))
        sample = entry(types) if callable(entry) else entry
        if sample and callable(entry):
            used = {kind for _, _, kind in _inputs(task, sample)} | set(_outputs(task, sample))
            types = {name: kind for name, kind in types.items() if name in used}
        if sample and tuple(types.items()) not in seen:
            seen.add(tuple(types.items()))
            yield sample, types


def _entry(task: dict[str, Any]) -> Entry:
    for samples in _TABLES.get(task["domain"], ()):
        for key in (f"{task['name']}@{task['since']}", task["name"]):
            if key in samples:
                return samples[key]
    required = sum(not optional for _, optional, _ in task["outputs"])
    inputs = (None if optional else MATRIX for _, optional, _ in task["inputs"])
    return OnnxSample(*inputs, outputs=max(required, 1))


def _chosen(task: dict[str, Any], sample: OnnxSample) -> list[str]:
    """The type parameters that a model sets itself. The runtime infers the others."""
    names = {kind for _, _, kind in _inputs(task, sample)}
    for position, kind in enumerate(_outputs(task, sample)):
        if len(task["constraints"].get(kind, ())) == 1 or (position == 0 and _selector(task)):
            names.add(kind)
    return [name for name in task["constraints"] if name in names]


def _selector(task: dict[str, Any]) -> str:
    """The attribute that sets the first result's type, such as Cast's `to`. Empty if none does."""
    if any(kind == task["outputs"][0][0] for kind, _, _ in task["inputs"]):
        return ""
    return next((name for name in _RESULT_TYPE if name in task["attributes"]), "")


def _inputs(task: dict[str, Any], sample: OnnxSample) -> Iterator[tuple[str, SampleTensor, str]]:
    kinds = _formal_types(task["inputs"], len(sample.inputs))
    for number, (tensor, kind) in enumerate(zip(sample.inputs, kinds)):
        if tensor:
            yield f"x{number}", tensor, tensor.type or kind
    if sample.captured:
        yield "outer", sample.captured, sample.captured.type


def _outputs(task: dict[str, Any], sample: OnnxSample) -> list[str]:
    return _formal_types(task["outputs"], sample.outputs)


def _formal_types(formals: list[Any], count: int) -> list[str]:
    kinds = [kind for kind, _, _ in formals]
    if formals and formals[-1][2]:  # the last parameter is variadic
        kinds += kinds[-1:] * count
    return kinds[:count]


def _is_known(kind: str) -> bool:
    """Whether we can write a tensor of this type. We cannot for sparse or newer types."""
    return "sparse" not in kind and all(part in NUMBERS for part in element_type(kind).split(","))
