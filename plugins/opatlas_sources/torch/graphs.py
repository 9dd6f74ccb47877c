"""Walking an exported program and its subgraphs."""

import re
from collections.abc import Iterator
from pathlib import Path

from opatlas.catalog.support import Model, Node, Support, Use, schema_at
from opatlas.collect import shown
from opatlas.model import UNKNOWN_TYPE, Call, Condition, Schema, canonical_type, replace
from opatlas_sources.torch.archive import (
    DEPTH_LIMIT,
    ExportedNode,
    ExportedValue,
    Graph,
    Input,
    Subgraph,
    read_graphs,
    too_deep,
)
from opatlas_sources.torch.promotion import CallTypes, Operand, working_types

# The numbers are those of `torch._export.serde.schema`.
_FIRST_TYPES = """uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64
    complex128 bool bfloat16"""
_LATER_TYPES = """uint16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu
    uint32 uint64"""
_TYPES = dict(enumerate(_FIRST_TYPES.split(), 1)) | dict(enumerate(_LATER_TYPES.split(), 28))
_ENGINES = {1: "Sparse", **dict.fromkeys((2, 3, 4, 5), "SparseCsr"), 6: "Mkldnn"}  # by layout
_REDUCTIONS = ("none", "mean", "sum")
_FEW_ROWS = 25
_PREFIX, _HIGHER_ORDER = "torch.ops.", "higher_order"
# These operators only run subgraphs. Any other, such as flex_attention, has its own kernel.
_CONTROL = (
    *("associative_scan", "cond", "hints_wrapper", "invoke_subgraph", "map_impl", "scan"),
    *("strict_mode", "tag_activation_checkpoint", "while_loop", "wrap", "wrap_with_autocast"),
    *("wrap_activation_checkpoint", "wrap_with_set_grad_enabled"),
)
_WRAPPERS = ("auto_functionalized", "auto_functionalized_v2", "with_effects")  # each wraps one call


class ExportWalker:
    def __init__(self, path: Path, support: Support) -> None:
        self._path, self._support = path, support
        self._nodes: list[Node] = []
        self._problems: list[str] = []
        self._uses: dict[object, Use] = {}

    def read(self) -> Model:
        graphs = read_graphs(self._path)
        for name, graph in graphs.items():
            self._walk(graph, f"program {name}" if len(graphs) > 1 else "", False, 0)
        return Model(self._nodes, problems=self._problems)

    def _walk(self, graph: Graph, within: str, is_autocast: bool, depth: int) -> None:
        if depth > DEPTH_LIMIT:
            raise too_deep(shown(self._path))
        defined = {name for value in graph.inputs for name in value.tensors}
        for position, step in enumerate(graph.nodes):
            results = [name for value in step.outputs for name in value.tensors]
            name = step.name or next(iter(results), f"#{position}")
            tensors = [name for item in step.inputs for name in item.arg.tensors]
            absent = [name for name in tensors if name not in defined]
            defined.update(results)
            # Skip arithmetic on sizes and picking from a tuple, which Python does itself.
            if not (step.target.startswith(_PREFIX) and (tensors or results or _subgraphs(step))):
                continue
            domain, operator, _ = _split(step.target)
            for subgraph in _subgraphs(step):
                # wrap_with_autocast takes a device type, a data type, and whether it is enabled.
                flags = step.inputs[2:3] if operator == "wrap_with_autocast" else ()
                is_enabled = next((bool(flag.arg.as_bool) for flag in flags), is_autocast)
                place = f"{subgraph.name} of {operator} {name}"
                self._walk(subgraph.graph, place, is_enabled, depth + 1)
            if absent:
                problem = f"its input {absent[0]} comes from nowhere"
                use = Use(Call(operator, domain), problem=problem, types=())
            elif domain == _HIGHER_ORDER and operator in _CONTROL:
                continue
            else:
                is_wrapper = domain == _HIGHER_ORDER and operator in _WRAPPERS
                use = self._use(self._unwrapped(step) if is_wrapper else step, graph, is_autocast)
            self._nodes.append(Node(name, use, within))
        results = [name for value in graph.outputs for name in value.tensors]
        self._problems += [f"no node gives the output {n}" for n in results if n not in defined]

    def _schema(self, target: str) -> Schema | None:
        domain, name, overload = _split(target)
        operator = self._support.operators.get((domain, name))
        return schema_at(operator, None, overload) if operator else None

    def _unwrapped(self, step: ExportedNode) -> ExportedNode:
        """The call of the operator that a wrapper is given, with names for its tensors."""
        target = next(filter(None, (item.arg.as_operator for item in step.inputs)), step.target)
        names = [formal.name for formal in (self._schema(target) or Schema()).inputs]
        after = next((n + 1 for n, item in enumerate(step.inputs) if item.arg.as_operator), 0)
        inputs = [item for item in step.inputs[after:] if item.name in names]
        free = [name for name in names if all(item.name != name for item in inputs)]
        unnamed = (item.arg for item in step.inputs[after:] if item.name == "")
        values = [value for value in unnamed if value.tensors or value.as_none]
        bases = (item.arg.as_tensors or () for item in step.inputs if item.name == "_all_bases")
        values += [ExportedValue(tensor) for tensors in bases for tensor in tensors]
        return ExportedNode(target, [*map(Input, free, values), *inputs], step.outputs)

    def _use(self, step: ExportedNode, graph: Graph, is_autocast: bool) -> Use:
        operands, engine, dtype, has_fraction = [], "", "", False
        for item in step.inputs:
            if names := item.arg.tensors:
                operands.append((item.name, tuple(dict.fromkeys(_operands(names, graph)))))
                tensors = filter(None, map(graph.tensor_values.get, names))
                engine = max([engine, *(_ENGINES.get(tensor.layout, "") for tensor in tensors)])
            elif item.name == "dtype" and item.arg.as_scalar_type is not None:
                dtype = _type_name(item.arg.as_scalar_type)
            has_fraction |= item.arg.as_float is not None or bool(item.arg.as_sym_float)
        results = _operands([name for value in step.outputs for name in value.tensors], graph)
        result = next((operand.type for operand in results), "")
        site = CallTypes(tuple(operands), result, dtype, has_fraction, is_autocast)
        if (key := (step.target, site, engine)) not in self._uses:
            self._uses[key] = self._typed(step.target, site, engine)
        use = self._uses[key]
        attributes = *use.attributes, *_attributes(step)
        if step.target == f"{_PREFIX}aten.cdist.default":
            attributes = _cdist_settings(step, graph, dict(attributes))
        return replace(use, attributes=attributes, traits=tuple(_traits(step, graph)))

    def _typed(self, target: str, site: CallTypes, engine: str) -> Use:
        domain, name, overload = _split(target)
        use = Use(Call(name, domain), overload=overload, engine=engine)
        if not (schema := self._schema(target)):
            return use
        types, problem = working_types(site, self._support.operators[domain, name], schema)
        # A loss that does not say how to reduce takes the mean, which its schema gives as a number.
        if any(attribute.name == "reduction" for attribute in schema.attributes):
            use = replace(use, attributes=(("reduction", "mean"),))
        return replace(use, types=types, problem=problem)


def _split(target: str) -> tuple[str, str, str]:
    """The namespace, the name and the overload."""
    domain, _, rest = target.removeprefix(_PREFIX).partition(".")
    name, _, overload = rest.partition(".")
    return domain, name, "" if overload == "default" else overload


def _subgraphs(step: ExportedNode) -> list[Subgraph]:
    return [item.arg.as_graph for item in step.inputs if item.arg.as_graph]


def _type_name(number: int) -> str:
    return canonical_type(_TYPES.get(number, UNKNOWN_TYPE))


def _operands(names: list[str], graph: Graph) -> Iterator[Operand]:
    for tensor in map(graph.tensor_values.get, names):
        yield Operand(_type_name(tensor.dtype if tensor else 0), bool(tensor and tensor.sizes))


def _cdist_settings(
    step: ExportedNode, graph: Graph, given: dict[str, str]
) -> tuple[tuple[str, str], ...]:
    """By default `cdist` multiplies matrices if it has many rows, and more types can do that."""
    tensors = (graph.tensor_values.get(name) for item in step.inputs for name in item.arg.tensors)
    rows = b" ".join(bytes(size) for one in tensors if one for size in one.sizes[-2:-1])
    has_many = any(int(n) > _FEW_ROWS for n in re.findall(rb'"as_int": ?(\d{1,18})', rows))
    if given.get("compute_mode", "0") == "0" and (has_many or given.get("p", "2.0") != "2.0"):
        given["compute_mode"] = "1"
    return tuple(given.items())


def _traits(step: ExportedNode, graph: Graph) -> Iterator[Condition]:
    """Ranks, groups, dilation and the kinds of numbers, as measured calls say them."""
    for item in step.inputs:
        tensors = [graph.tensor_values.get(name) for name in item.arg.tensors]
        if len(tensors) == 1 and tensors[0]:
            yield Condition("rank", (item.name,), str(len(tensors[0].sizes)))
        elif item.name in ("groups", "dilation"):
            is_one = set(item.arg.as_ints or [item.arg.as_int or 0]) == {1}
            yield Condition("equals" if is_one else "above", (item.name,), "1")
        elif item.arg.as_int is not None or item.arg.as_float is not None:
            yield Condition("floating" if item.arg.as_int is None else "integer", (item.name,))


def _attributes(step: ExportedNode) -> Iterator[tuple[str, str]]:
    """Yield the arguments as measured calls spell them. A list or a tensor has an empty value."""
    for item in step.inputs:
        plain = item.arg.as_bool, item.arg.as_int, item.arg.as_float, item.arg.as_string
        if item.name == "reduction" and item.arg.as_int in range(len(_REDUCTIONS)):
            yield item.name, _REDUCTIONS[item.arg.as_int or 0]
        elif not item.arg.as_none:
            yield item.name, next((str(value) for value in plain if value is not None), "")
