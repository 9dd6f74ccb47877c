"""Walking a model's graphs and functions, and giving every value a type."""

from collections import ChainMap
from collections.abc import Container, Mapping, MutableMapping, Sequence
from functools import partial
from typing import Any

import onnx
from msgspec import Struct

from opatlas import OpatlasError
from opatlas.catalog.support import Model, Node, Support, Use, completed, output_types, schema_at
from opatlas.model import UNKNOWN_TYPE, Call, Opset, Schema, replace
from opatlas_sources.onnx.attributes import (
    GRAPH,
    attribute_problem,
    attribute_values,
    attributes_key,
    with_attributes,
)
from opatlas_sources.onnx.contrib import contrib_types
from opatlas_sources.onnx.control_flow import passed_types, returned_types
from opatlas_sources.onnx.convert import domain_name
from opatlas_sources.onnx.folding import Folder
from opatlas_sources.onnx.graph_checks import Layer, Wiring, graph_problems, in_order, weights
from opatlas_sources.onnx.inference import (
    declared_type,
    element_name,
    first_known,
    infer,
    standard_body,
    standard_schema,
    type_proto,
)
from opatlas_sources.onnx.shapes import infer_shapes

DEPTH_LIMIT = 100
EXPANSION_LIMIT = 100_000


class GraphScope(Struct, frozen=True):
    opsets: Mapping[str, int]
    types: MutableMapping[str, str]
    declared: Mapping[str, onnx.TypeProto]
    found: list[Node]
    attributes: Mapping[str, onnx.AttributeProto] = {}  # the calling node's attributes
    within: str = ""
    callers: tuple[object, ...] = ()  # the functions and subgraphs around it
    taken: Container[str] = ()  # the names that no further value may have
    layer: Layer | None = None  # none inside the body of a standard function


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {domain_name(str(opset.domain)): opset.version for opset in owner.opset_import}


class OnnxWalker:
    def __init__(self, model: onnx.ModelProto, support: Support, file: str) -> None:
        self._model, self._support, self._file = model, support, file
        self._functions = {
            (domain_name(function.domain), function.name, function.overload): function
            for function in model.functions
        }
        self._uses: dict[object, Use] = {}
        self._results: dict[object, list[str]] = {}
        self._bodies: dict[object, list[Use]] = {}
        self._expanded = 0
        self._inputs = {value.name: value.type for value in model.graph.input}
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self._layers: list[Layer] = []
        self._problems: dict[str, None] = {}
        known = (opset for seen in support.catalog.inspected for opset in seen.opsets)
        self._known = {opset.domain for opset in known}

    def read(self) -> Model:
        opsets, nodes = opsets_of(self._model), list[Node]()
        self._graph(self._model.graph, (), GraphScope(opsets, {"": ""}, {}, nodes))
        is_sound = not self._problems and not any(node.use.problem for node in nodes)
        shapes, misfit = infer_shapes(self._model) if is_sound else ({}, "")
        for layer in self._layers:
            Folder(layer, shapes if layer is self._layers[0] else {}, self._support).mark(nodes)
        imported = tuple(Opset(*pair) for pair in opsets.items())
        problems = [*self._problems, *filter(None, [misfit])]
        return Model(nodes, imported, self._model.ir_version, problems)

    def _graph(self, graph: onnx.GraphProto, passed: Sequence[str], outer: GraphScope) -> list[str]:
        types = {"": ""} | {
            value.name: kind for value, kind in zip(graph.input, passed, strict=False)
        }
        for tensor in weights(graph):
            types[tensor.name] = element_name(tensor.data_type)
        for value in graph.input:
            types[value.name] = first_known(declared_type(value.type), types.get(value.name))
        values = (*graph.input, *graph.value_info, *graph.output)
        place = f" (in {outer.within})" if outer.within else ""
        self._problems |= {
            problem + place: None for problem in graph_problems(graph, not outer.callers)
        }
        inputs = {value.name for value in graph.input}
        stored = {tensor.name for tensor in weights(graph)}
        # From IR version 4 on, a weight that is also an input is only a default.
        stored -= inputs if self._model.ir_version >= 4 else set()
        tensors = {tensor.name: tensor for tensor in graph.initializer if tensor.name in stored}
        layer = Layer({value.name for value in graph.output}, stored, inputs, outer.layer, tensors)
        visible = ChainMap(types, outer.types) if outer.callers else types
        scope = replace(
            outer,
            layer=layer if outer.layer or not outer.callers else None,
            taken=visible if outer.taken is outer.types else types,
            types=visible,
            declared={value.name: value.type for value in values},
        )
        self._walk(graph.node, scope)
        return [scope.types.get(value.name, UNKNOWN_TYPE) for value in graph.output]

    def _walk(self, nodes: Sequence[onnx.NodeProto], scope: GraphScope) -> None:
        if len(scope.callers) > DEPTH_LIMIT:
            raise OpatlasError(
                f"{self._file} nests functions and subgraphs deeper than the limit of "
                f"{DEPTH_LIMIT}. Inline its functions with onnx.inliner."
            )
        wiring = Wiring(nodes, scope.types, scope.taken)
        self._layers += [scope.layer] if scope.layer else []
        for position in in_order(nodes):
            node = with_attributes(nodes[position], scope.attributes)
            name = str(node.name) or f"#{position} -> {', '.join(map(str, node.output))}"
            outputs = self._node(node, name, scope, wiring.problem(node))
            scope.types.update(pair for pair in zip(node.output, outputs, strict=False) if pair[0])

    def _version(self, domain: str, scope: GraphScope) -> int | None:
        """A runtime takes its newest for a domain that the model does not import."""
        if domain in scope.opsets:
            return scope.opsets[domain]
        return self._support.inspected.ceiling(domain, "CPU") or None

    def _node(
        self, node: onnx.NodeProto, name: str, scope: GraphScope, fault: str
    ) -> Sequence[str]:
        domain, operator = domain_name(str(node.domain)), str(node.op_type)
        version = self._version(domain, scope)
        inputs = tuple(scope.types.get(value, UNKNOWN_TYPE) for value in node.input)
        declared = tuple(
            declared_type(scope.declared[value]) if value in scope.declared else UNKNOWN_TYPE
            for value in node.output
        )
        known = self._support.operators.get((domain, operator))
        schema = schema_at(known, version) if known else None
        schema = completed(known, schema) if known and schema else None
        function = None if schema else self._functions.get((domain, operator, node.overload))
        call = Call(operator, domain, inputs, declared)
        if function and not fault:
            return self._local_call(function, node, name, call, scope)
        if any(attribute.type == GRAPH for attribute in node.attribute):
            inferred, clash = self._subgraphs(node, name, call, scope)
            use = self._use(node, call, schema, scope, inferred)
            use = replace(use, problem=use.problem or clash)
        else:
            shapes = self._shapes(node, scope) if schema and schema.expansions else ()
            key = (call, version, tuple(map(bool, node.output)), attributes_key(node), shapes)
            use = self._uses.get(key) or self._uses.setdefault(
                key, self._use(node, call, schema, scope)
            )
        if scope.layer:
            scope.layer.steps.append((node, len(scope.found)))
        judged = Use(Call(operator, domain), version, problem=fault, types=()) if fault else use
        scope.found.append(Node(name, judged, scope.within))
        return use.call.outputs

    def _use(
        self,
        node: onnx.NodeProto,
        call: Call,
        schema: Schema | None,
        scope: GraphScope,
        inferred: Sequence[str] = (),
    ) -> Use:
        version = self._version(call.domain, scope)
        standard = standard_schema(call.domain, call.name, version) if version else None
        problem = ""
        if standard and not inferred and UNKNOWN_TYPE not in call.inputs:
            inferred, problem = infer(standard, node, call.inputs)
            # Ignore onnx's complaint if its schema is of another version, or is deprecated.
            if not schema or schema.version != standard.since_version or standard.deprecated:
                problem = ""
        count, given = len(node.output), attribute_values(node)
        if schema and not standard:
            inferred = inferred or contrib_types(call, schema, dict(given))
        inferred = [*inferred, *[UNKNOWN_TYPE] * count]
        implied = output_types(schema or Schema(), call.inputs, count)
        outputs = []
        for value, *kinds in zip(node.output, call.outputs, inferred, implied, strict=False):
            if call.name == "Constant":
                kinds.reverse()  # a Constant loads as an initializer, whose own type counts
            elif kinds[0] != kinds[1] and UNKNOWN_TYPE not in kinds[:2]:
                problem = problem or f"an output is declared as {kinds[0]}, but is {kinds[1]}"
            outputs.append(first_known(*kinds) if value else "")
        if schema:
            is_complete = call.domain in self._known and bool(schema.location or schema.borrowed)
            problem = attribute_problem(node, schema, is_complete) or problem
        body = None
        if standard and schema and schema.expansions:
            body = partial(self._standard_body, standard, node, call, scope)
        return Use(replace(call, outputs=tuple(outputs)), version, body, problem, given)

    def _subgraphs(
        self, node: onnx.NodeProto, name: str, call: Call, scope: GraphScope
    ) -> tuple[list[str], str]:
        """Walk a node's subgraphs. Return its output types, and any conflict between them."""
        graphs = [attribute for attribute in node.attribute if attribute.type == GRAPH]
        passed, results = passed_types(call, graphs[0].g), []
        for attribute in graphs:
            within = f"{attribute.name} of {call.name} {name}"
            inner = replace(scope, within=within, callers=(*scope.callers, None))
            results.append(self._graph(attribute.g, passed, inner))
        return returned_types(node, graphs[0].g, passed, results)

    def _local_call(
        self,
        function: onnx.FunctionProto,
        node: onnx.NodeProto,
        name: str,
        call: Call,
        scope: GraphScope,
    ) -> Sequence[str]:
        """A function's nodes are reported once for each distinct way of calling it."""
        identity = (function.domain, function.name, function.overload)
        if identity in scope.callers:
            use = Use(call, problem="the function calls itself")
            scope.found.append(Node(name, use, scope.within))
            return call.outputs
        key = (identity, call.inputs, attributes_key(node))
        if key not in self._results:
            attributes = {item.name: item for item in (*function.attribute_proto, *node.attribute)}
            inner = replace(
                scope,
                # A runtime inlines the body, and then goes by the model's opsets.
                opsets={**opsets_of(function), **scope.opsets},
                attributes=attributes,
                within=f"function {function.name}, called by {name}",
                callers=(*scope.callers, identity),
                layer=scope.layer and Layer(set(function.output), set(), set(function.input)),
            )
            self._results[key] = self._function(function, call.inputs, inner)
        return list(map(first_known, self._results[key], call.outputs))

    def _shapes(self, node: onnx.NodeProto, scope: GraphScope) -> tuple[bytes | None, ...]:
        """Some function bodies depend on shapes. Those of the model's inputs and weights are all
        that a runtime knows of them; those of other values it would infer."""
        return tuple(None if scope.callers else self._shape(value) for value in node.input)

    def _shape(self, value: str) -> bytes | None:
        kind = self._inputs.get(value)
        if tensor := self._weights.get(value):
            kind = onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        return None if kind is None else kind.SerializeToString()

    def _standard_body(
        self, standard: Any, node: onnx.NodeProto, call: Call, scope: GraphScope
    ) -> list[Use] | None:
        shapes = self._shapes(node, scope)
        inputs = [
            onnx.TypeProto.FromString(shape) if shape else type_proto(kind)
            for shape, kind in zip(shapes, call.inputs, strict=True)
        ]
        opset = self._version(call.domain, scope) or 1
        function, attributes = standard_body(standard, opset, node, inputs)
        if not function:
            is_final = all(shape for shape, kind in zip(shapes, call.inputs, strict=True) if kind)
            return [] if is_final else None
        key = (function.SerializeToString(), opset, call.inputs, attributes_key(node))
        if key not in self._bodies:
            inner = replace(
                scope, found=[], layer=None, attributes=attributes, callers=(*scope.callers, None)
            )
            self._function(function, call.inputs, inner)
            self._bodies[key] = [found.use for found in inner.found]
        return self._bodies[key]

    def _function(
        self, function: onnx.FunctionProto, inputs: Sequence[str], outer: GraphScope
    ) -> list[str]:
        self._expanded += len(function.node)
        if self._expanded > EXPANSION_LIMIT:
            raise OpatlasError(
                f"The functions of {self._file} expand to more than the limit of "
                f"{EXPANSION_LIMIT} nodes. Check its parts as separate models."
            )
        types = dict.fromkeys(("", *function.input), "")
        types.update(zip(function.input, inputs, strict=False))
        # A body may hold a graph from its caller's attributes, which sees the caller's values.
        has_graph = any(attribute.type == GRAPH for attribute in outer.attributes.values())
        declared = {value.name: value.type for value in function.value_info}
        visible = ChainMap(types, outer.types) if has_graph else types
        self._walk(function.node, replace(outer, types=visible, declared=declared, taken=types))
        return [types.get(name, UNKNOWN_TYPE) for name in function.output]
