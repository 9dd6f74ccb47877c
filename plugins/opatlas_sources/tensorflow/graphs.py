"""Walking a graph, and the functions that it calls."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from opatlas import OpatlasError
from opatlas.catalog.support import Model, Node, Support, Use
from opatlas.collect import shown
from opatlas.model import UNKNOWN_TYPE, Call, replace
from opatlas_sources.tensorflow.convert import DOMAIN, op_operator
from opatlas_sources.tensorflow.data_types import type_name
from opatlas_sources.tensorflow.nodes import Interface, Typed
from opatlas_sources.tensorflow.saved_model import SavedGraph, read_programs

EXPANSION_LIMIT = 100_000
_ASKED, _COMPILED = "{}", "XLA_{}_JIT"


class Instance(NamedTuple):
    """One way of calling a function."""

    name: str
    attributes: Mapping[str, Any]
    device: str


def read_graphs(path: Path, support: Support) -> Model:
    walkers = [GraphDefWalker(program, support, shown(path)) for program in read_programs(path)]
    for walker in walkers:
        walker.walk()
    nodes = [node for walker in walkers for node in walker.nodes]
    return Model(nodes, problems=[problem for walker in walkers for problem in walker.problems])


class GraphDefWalker:
    def __init__(self, program: SavedGraph, support: Support, file: str) -> None:
        self._program, self._support, self._file = program, support, file
        self._functions = {f.signature.name: f for f in program.graph.library.function}
        self._interfaces: dict[str, Interface | None] = {}
        self._typed: dict[object, Typed] = {}
        self._called = [Instance(name, {}, _ASKED) for name in program.functions]
        self.nodes: list[Node] = []
        self.problems: list[str] = []

    def walk(self) -> None:
        graph = self._program.graph
        self._body(self._needed(graph.node), {}, Instance("", {}, _ASKED))
        seen: dict[str, set[object]] = {}
        expanded = 0
        for call in self._called:  # this list grows as the functions' bodies are walked
            if not (function := self._functions.get(call.name)):
                continue
            names = [attribute.name for attribute in function.signature.attr]
            key = call.device, _key(call.attributes, names)
            if key in (earlier := seen.setdefault(call.name, set())):
                continue
            expanded += len(function.node_def) if earlier else 0
            earlier.add(key)
            if expanded > EXPANSION_LIMIT:
                raise OpatlasError(
                    f"The functions of {self._file} expand to more than the limit of "
                    f"{EXPANSION_LIMIT} nodes. Check its parts as separate models."
                )
            self._function(function, call)

    def _needed(self, nodes: Sequence[Any]) -> list[Any]:
        by_name = {node.name: node for node in nodes}
        wanted = list(dict.fromkeys(map(_source, self._program.outputs)))
        self.problems += [f"no node gives the output {n}" for n in wanted if n not in by_name]
        found = set(wanted)
        for name in wanted:
            sources = set(map(_source, by_name[name].input)) - found if name in by_name else set()
            found |= sources
            wanted += sources
        return [node for node in nodes if node.name in found]

    def _function(self, function: Any, call: Instance) -> None:
        """All its nodes count: TensorFlow places them before it drops those that nothing reads."""
        signature = function.signature
        defaults = {a.name: a.default_value for a in signature.attr if a.HasField("default_value")}
        arguments = {
            argument.name: [type_name(argument.type) if argument.type else UNKNOWN_TYPE]
            for argument in signature.input_arg
        }
        lists = (a.name for a in signature.input_arg if a.number_attr or a.type_list_attr)
        device = _COMPILED if _is_compiled(function.attr) else call.device
        call = Instance(call.name, {**defaults, **call.attributes}, device)
        self._body(function.node_def, arguments | dict.fromkeys(lists), call)

    def _body(
        self, nodes: Sequence[Any], arguments: Mapping[str, list[str] | None], call: Instance
    ) -> None:
        within = call.name and f"function {call.name}"
        typed = [self._node(node, call) for node in nodes]
        by_name = {node.name: one for node, one in zip(nodes, typed, strict=True)}
        for node, one in zip(nodes, typed, strict=True):
            problem = one.use.problem or _input_problem(node, one, by_name, arguments)
            if problem or node.op not in self._functions:
                use = replace(one.use, problem=problem) if problem else one.use
                self.nodes.append(Node(node.name, use, within, device=_device(node, call)))
        if problem := _order_problem(nodes):
            self.problems.append(f"{problem} (in {within})" if within else problem)

    def _node(self, node: Any, call: Instance) -> Typed:
        given = _filled(node.attr, call.attributes)
        device = _COMPILED if _is_compiled(given) else _device(node, call)
        if node.op in self._functions:
            self._called.append(Instance(node.op, given, device))
        absent = ""
        for callee in _callees(given):
            if callee.name in self._functions:
                attributes = _filled(callee.attr, call.attributes)
                self._called.append(Instance(callee.name, attributes, device))
            elif (DOMAIN, callee.name) not in self._support.operators:
                absent = f"it calls the function {callee.name}, which the file lacks"
        if absent or not (interface := self._interface(node.op)):
            return Typed(Use(Call(node.op, DOMAIN), problem=absent, types=()), None, None)
        if (key := (node.op, _key(given, [*interface.attributes, "_kernel"]))) not in self._typed:
            typed = interface.typed(given)
            if interface.is_deprecated:  # a deprecated operator still loads in an old graph
                version = self._program.graph.versions.producer
                typed = typed._replace(use=replace(typed.use, version=version))
            self._typed[key] = typed
        return self._typed[key]

    def _interface(self, name: str) -> Interface | None:
        if name not in self._interfaces:
            function = self._functions.get(name)
            known = self._support.operators.get((DOMAIN, name))
            operator = op_operator(function.signature) if function else known
            schema = operator.schemas[-1] if operator and operator.schemas else None
            self._interfaces[name] = Interface(name, schema) if schema else None
        return self._interfaces[name]


def _source(reference: str) -> str:
    """The node or argument in `^node`, `node:1` or `node:output:1`."""
    return reference.lstrip("^").partition(":")[0]


def _filled(attributes: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the placeholders in a function's attributes by the caller's values."""
    pairs = ((name, attributes[name]) for name in attributes)
    return {name: given.get(v.placeholder, v) if v.placeholder else v for name, v in pairs}


def _key(given: Mapping[str, Any], names: Sequence[str]) -> tuple[object, ...]:
    """Make a key that is equal for attributes that differ only in their tensors."""
    return tuple(
        None if value is None else value.HasField("tensor") or value.SerializeToString()
        for value in map(given.get, names)
    )


def _callees(given: Mapping[str, Any]) -> Iterator[Any]:
    for name in sorted(given):
        if not name.startswith("_"):  # attributes such as a gradient function are not called
            yield from (f for f in (given[name].func, *given[name].list.func) if f.name)


def _is_compiled(attributes: Mapping[str, Any]) -> bool:
    return "_XlaMustCompile" in attributes and bool(attributes["_XlaMustCompile"].b)


def _device(node: Any, call: Instance) -> str:
    return "CPU" if "CPU:" in node.device.upper() and call.device == _ASKED else call.device


def _input_problem(
    node: Any, typed: Typed, nodes: Mapping[str, Typed], arguments: Mapping[str, list[str] | None]
) -> str:
    passed: list[str] = []
    is_counted = typed.inputs is not None
    for reference in node.input:
        name, _, output = reference.lstrip("^").partition(":")
        if name not in nodes and name not in arguments:
            return f"its input {reference} comes from nowhere"
        if not reference.startswith("^"):
            is_argument = name in arguments and not (output and name in nodes)
            kinds = arguments[name] if is_argument else _output_types(nodes[name], output)
            if kinds == [] and output.rpartition(":")[2].isdecimal():
                return f"its input {reference} is no output of that node"
            is_counted &= kinds is not None
            passed += kinds or ()
    if not is_counted or typed.inputs is None:
        return ""
    if len(passed) != len(typed.inputs):
        return f"it has {len(passed)} inputs, and takes {len(typed.inputs)}"
    for position, pair in enumerate(zip(typed.inputs, passed, strict=True)):
        if pair[0] != pair[1] and UNKNOWN_TYPE not in pair:
            return f"its input {position} must be {pair[0]}, not {pair[1]}"
    return ""


def _output_types(typed: Typed, output: str) -> list[str] | None:
    """`output` is a number in a graph. In a function it is a name, with a number for one tensor."""
    if typed.outputs is None:
        return None
    name, _, number = output.partition(":")
    if not name or name.isdecimal():
        kinds, number = [kind for of in typed.outputs.values() for kind in of], name or "0"
    elif name in typed.outputs:
        kinds = typed.outputs[name]
    else:
        return None
    return kinds[int(number[:9]) :][:1] if number.isdecimal() else kinds


def _order_problem(nodes: Sequence[Any]) -> str:
    sources: dict[str, set[str]] = {}
    for node in nodes:
        if node.name in sources:
            return f"two nodes are named {node.name}"
        is_loop = node.op in ("NextIteration", "RefNextIteration")  # only these may close a cycle
        sources[node.name] = set() if is_loop else set(map(_source, node.input))
    try:
        TopologicalSorter(sources).prepare()
    except CycleError as error:
        return f"the node {min(error.args[1])} is in a cycle"
    return ""
