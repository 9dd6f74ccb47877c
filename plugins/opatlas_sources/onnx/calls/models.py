"""The one-node models of a schema: one for each combination of types."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from opatlas.collect.measuring.script_library import Condition, equals

from . import classical, contrib, standard, wire
from .sample import MATRIX, Changes, Entry, Sample, Types
from .tensors import NUMBERS, Tensor, element_type

_TABLES = {
    "": [standard.SAMPLES],
    "ai.onnx.ml": [classical.SAMPLES],
    "com.microsoft": [contrib.SAMPLES, standard.SAMPLES],
}
MOST_COMBINATIONS = 200
_INDEX_TYPES = (["int64"], ["int32", "int64"])
_NEIGHBOURS = 3  # OpenVINO's provider counts a graph of up to three nodes as a lone node
_RESULT_TYPE = ("to", "dtype", "output_dtype", "output_datatype")


class Call(NamedTuple):
    task: dict[str, Any]  # see `measuring.py`
    sample: Sample
    types: Types
    opset: int
    computes_shapes: bool = False
    has_neighbours: bool = False  # the first input passes through other nodes
    has_schema_names: bool = False  # its shapes and axes are named as in the schema

    def inputs(self) -> dict[str, tuple[Tensor, str]]:
        """By name, each with its type."""
        return {
            name: (tensor, self.types.get(kind, kind))
            for name, tensor, kind in _inputs(self.task, self.sample)
        }

    def fed(self) -> dict[str, tuple[Tensor, str]]:
        """The inputs that the model does not hold as constants."""
        computed = self.shapes() if self.computes_shapes else ()
        return {n: x for n, x in self.inputs().items() if not x[0].setting or n in computed}

    def has_kernel(self) -> bool:
        return any(_fits(self.types, kernel) for kernel in self.task["kernels"] or ())

    def changed(self, changes: Changes) -> Call:
        old = self.sample
        settings = {**old.attributes, "outputs": old.outputs, "captured": old.captured, **changes}
        return self._replace(sample=Sample(*settings.pop("inputs", old.inputs), **settings))

    def variants(self) -> dict[tuple[Condition, ...], Call]:
        """The sample's variants by their conditions, without those that this version cannot set."""
        found = {}
        for changes in self.sample.variants:
            names = [name for name in changes if name not in ("inputs", "outputs")]
            conditions = [
                Condition("given", (name,))
                if isinstance(changes[name], list)
                else equals(name, changes[name])
                for name in names
            ]
            if omitted := self._omitted_inputs(changes):
                conditions.append(Condition("omitted", omitted))
            if conditions and set(names) <= set(self.task["attributes"]):
                found[tuple(conditions)] = self.changed(changes)
        return found

    def defaults(self) -> list[Condition]:
        """The sample's own settings of whatever its variants change."""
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
        """What the model calls an input."""
        return self.shapes().get(name, name) if self.has_schema_names else name

    def shapes(self) -> dict[str, str]:
        """The settings that are shapes or axes, each with its name in the schema."""
        return {
            name: self.task["input_names"][int(name[1:])]
            for name, tensor, kind in _inputs(self.task, self.sample)
            if tensor.setting and self.task["constraints"].get(kind, [kind]) in _INDEX_TYPES
        }

    def model(self) -> bytes:
        task, inputs, fed = self.task, self.inputs(), self.fed()
        attributes = {k: v for k, v in self.sample.attributes.items() if k in task["attributes"]}
        results = [self.types.get(kind, kind) for kind in _outputs(task, self.sample)]
        if selector := _selector(task):
            attributes[selector] = NUMBERS[element_type(results[0])]
        count = max((int(name[1:]) + 1 for name in inputs if name != "outer"), default=0)
        arguments = [self.label(f"x{n}") if f"x{n}" in inputs else "" for n in range(count)]
        outputs = [f"y{n}" for n in range(len(results))]
        nodes = []
        for number in range(_NEIGHBOURS * self.has_neighbours):
            nodes.append(wire.node("Identity", "", arguments[:1], [f"copy{number}"], {}))
            arguments[0] = f"copy{number}"
        graph = wire.graph(
            [*nodes, wire.node(task["name"], task["domain"], arguments, outputs, attributes)],
            [wire.value_info(n, k, x.shape) for n, (x, k) in fed.items()],
            [
                wire.value_info(name, "" if kind in task["constraints"] else kind)
                for name, kind in zip(outputs, results)
            ],
            [wire.tensor_proto(*inputs[n], self.label(n)) for n in inputs if n not in fed],
        )
        opsets = {"": task["usual_opset"], task["domain"]: self.opset}  # a body may need ai.onnx
        return wire.model(graph, opsets, task["ir_version"])


def calls(task: dict[str, Any], opset: int) -> list[Call]:
    found = [Call(task, sample, types, opset) for sample, types in _combinations(task)]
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
    # The kernels answer for the rest: keep each type beside the first of the others, and itself.
    first = found[0].types
    return [
        call
        for call in found
        if len({kind for name, kind in call.types.items() if kind != first[name]}) <= 1
    ]


def _fits(types: Types, claim: dict[str, list[str]]) -> bool:
    return all(kind in claim.get(name, (kind,)) for name, kind in types.items())


def _combinations(task: dict[str, Any]) -> Iterator[tuple[Sample, Types]]:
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
    return Sample(*inputs, outputs=max(required, 1))


def _chosen(task: dict[str, Any], sample: Sample) -> list[str]:
    """The type parameters that a model can choose. The runtime infers those of other results."""
    names = {kind for _, _, kind in _inputs(task, sample)}
    for position, kind in enumerate(_outputs(task, sample)):
        if len(task["constraints"].get(kind, ())) == 1 or (position == 0 and _selector(task)):
            names.add(kind)
    return [name for name in task["constraints"] if name in names]


def _selector(task: dict[str, Any]) -> str:
    """The attribute that sets the type of the first result, unless an input's type does."""
    if any(kind == task["outputs"][0][0] for kind, _, _ in task["inputs"]):
        return ""
    return next((name for name in _RESULT_TYPE if name in task["attributes"]), "")


def _inputs(task: dict[str, Any], sample: Sample) -> Iterator[tuple[str, Tensor, str]]:
    kinds = _formal_types(task["inputs"], len(sample.inputs))
    for number, (tensor, kind) in enumerate(zip(sample.inputs, kinds)):
        if tensor:
            yield f"x{number}", tensor, tensor.type or kind
    if sample.captured:
        yield "outer", sample.captured, sample.captured.type


def _outputs(task: dict[str, Any], sample: Sample) -> list[str]:
    return _formal_types(task["outputs"], sample.outputs)


def _formal_types(formals: list[Any], count: int) -> list[str]:
    is_variadic = bool(formals) and formals[-1][2]
    kinds = [kind for kind, _, _ in formals]
    return (kinds + kinds[-1:] * count * is_variadic)[:count]


def _is_known(kind: str) -> bool:
    """Sparse tensors, and the types of a later ONNX, cannot be written."""
    return "sparse" not in kind and all(part in NUMBERS for part in element_type(kind).split(","))
