"""Dumps the typed bodies of ONNX's function operators. Runs in the framework's interpreter."""

from __future__ import annotations

import itertools
from contextlib import suppress
from typing import Any, Iterator

# A body that serves several types is inferred once, with one of these standing for each parameter.
_STAND_INS = ("complex64", "complex128", "uint16", "int16", "uint32")
_OUTPUT_TYPE_ATTRIBUTES = ("dtype", "output_dtype", "output_datatype", "output_type")


def probe() -> list[dict[str, Any]]:
    import onnx

    schemas: Any = onnx.defs.get_all_schemas_with_history()
    return [
        {
            "domain": schema.domain,
            "name": schema.name,
            "version": schema.since_version,
            "bodies": _bodies(schema),
            "definition": _definition(schema),
        }
        for schema in schemas
        if schema.has_function or schema.has_context_dependent_function
    ]


def function_body(schema: Any, opset: int, node: Any, input_types: list[Any]) -> Any:
    """The FunctionProto that defines a node at an opset; `None` if there is none."""
    import onnx

    if opset >= min(schema.context_dependent_function_opset_versions, default=opset + 1):
        body = schema.get_context_dependent_function_with_opset_version(
            opset, node.SerializeToString(), [kind.SerializeToString() for kind in input_types]
        )
    elif opset >= min(schema.function_opset_versions, default=opset + 1):
        body = schema.get_function_with_opset_version(opset)
    else:
        return None
    return onnx.FunctionProto.FromString(body) if body else None


def type_name(kind: Any) -> str:
    """A TypeProto as the schemas spell it, without `tensor(...)`; `?` if it is incomplete."""
    import onnx

    field = kind.WhichOneof("value")
    inner: Any = getattr(kind, field) if field else None
    elements = onnx.TensorProto.DataType
    if field in ("tensor_type", "sparse_tensor_type") and inner.elem_type in elements.values()[1:]:
        name = str(elements.Name(inner.elem_type)).lower()
        return name if field == "tensor_type" else f"sparse_tensor({name})"
    if field in ("sequence_type", "optional_type"):
        name = f"{'seq' if field == 'sequence_type' else 'optional'}({type_name(inner.elem_type)})"
    elif field == "map_type" and inner.key_type in elements.values():
        name = f"map({elements.Name(inner.key_type).lower()},{type_name(inner.value_type)})"
    else:
        return "?"
    return "?" if "?" in name else name


def _definition(schema: Any) -> str:
    """The newest body in ONNX's text format. One that depends on the node is shown for floats."""
    import onnx

    with suppress(Exception):  # the release may be old, or the body may need a real model
        opset = max(
            *schema.function_opset_versions, *schema.context_dependent_function_opset_versions, 0
        )
        types = {
            constraint.type_param_str: min(constraint.allowed_type_strs, key=_plain_first)[7:-1]
            for constraint in schema.type_constraints
        }
        inputs = _inputs(schema)
        node = _node(schema, inputs, sum(o.option.name != "Optional" for o in schema.outputs))
        for rank in (4, 3):
            if body := function_body(
                schema, opset, node, [_tensor(n, types, rank) for n in inputs]
            ):
                given = [f"{name} = {types[name]}" for name in types if name in inputs]
                given += (
                    f"{a.name} = {a.i}"
                    for a in node.attribute
                    if schema.attributes[a.name].required
                )
                varies = opset in schema.context_dependent_function_opset_versions
                note = f", for {', '.join(given)} and default attributes" if varies else ""
                text = onnx.printer.to_text(body).split(">\n", 1)[1]  # without its imports
                return f"# At opset {opset}{note}\n{text}"
    return ""


def _plain_first(spelling: str) -> tuple[bool, bool, str]:
    return spelling != "tensor(float)", spelling != "tensor(int64)", spelling


def _bodies(schema: Any) -> list[dict[str, Any]]:
    try:
        opsets = {
            *schema.function_opset_versions,
            *schema.context_dependent_function_opset_versions,
        }
        return [body for opset in sorted(opsets) for body in _bodies_at(schema, opset)]
    except Exception:  # an old release, or a body that cannot be built without a real model
        return []


def _bodies_at(schema: Any, opset: int) -> Iterator[dict[str, Any]]:
    """Each distinct body, with the types that give it."""
    import onnx

    inputs = _inputs(schema)
    outputs = [output.type_str for output in schema.outputs if output.option.name != "Optional"]
    chosen = next((name for name in _OUTPUT_TYPE_ATTRIBUTES if name in schema.attributes), None)
    choices = {
        constraint.type_param_str: [name[7:-1] for name in constraint.allowed_type_strs]
        for constraint in schema.type_constraints
        if constraint.type_param_str in (inputs + outputs[:1] if chosen else inputs)
    }
    node = _node(schema, inputs, len(outputs))
    if chosen and chosen not in [attribute.name for attribute in node.attribute]:
        node.attribute.append(onnx.helper.make_attribute(chosen, 0))
    settings = [attribute for attribute in node.attribute if attribute.name == chosen]
    found: dict[bytes, tuple[Any, Any, dict[str, set[str]]]] = {}
    for combination in itertools.product(*choices.values()):
        types = dict(zip(choices, combination))
        for setting in settings:
            setting.i = _element(types[outputs[0]])
        attempts = (
            function_body(schema, opset, node, [_tensor(name, types, rank) for name in inputs])
            for rank in (4, 3)  # some bodies need shapes
        )
        body = next(filter(None, attempts), None)
        key = node.SerializeToString() + (body.SerializeToString() if body else b"")
        if key not in found:
            found[key] = (body, onnx.NodeProto.FromString(node.SerializeToString()), {})
        for name, element in types.items():
            found[key][2].setdefault(name, set()).add(element)
    for body, caller, served in found.values():
        spare = iter(_STAND_INS)
        types = {name: next(spare) if len(of) > 1 else min(of) for name, of in served.items()}
        yield {
            "opset": opset,
            "until": None if schema.has_context_dependent_function else _last_opset(body, opset),
            "types": {name: sorted(elements) for name, elements in served.items()},
            "stand_ins": types,
            "calls": _calls(body, caller, [_tensor(name, types) for name in inputs])
            if body
            else [],
        }


def _last_opset(body: Any, opset: int) -> int | None:
    """A fixed body holds until one of the operators in it gets a new version."""
    import onnx

    for later in range(opset + 1, onnx.defs.onnx_opset_version() + 1):
        names = {node.op_type for node in body.node if not node.domain}
        if any(onnx.defs.get_schema(name, later).since_version == later for name in names):
            return later - 1
    return None


def _inputs(schema: Any) -> list[str]:
    """The types of the required inputs, and of the optional ones that bring a type parameter."""
    parameters = {constraint.type_param_str for constraint in schema.type_constraints}
    inputs: list[str] = []
    for formal in schema.inputs:
        brings = formal.type_str in parameters and formal.type_str not in inputs
        inputs.append(formal.type_str if formal.option.name != "Optional" or brings else "")
    while inputs and not inputs[-1]:
        inputs.pop()
    return inputs


def _node(schema: Any, inputs: list[str], outputs: int) -> Any:
    import onnx

    node = onnx.helper.make_node(
        schema.name,
        [f"input {position}" if kind else "" for position, kind in enumerate(inputs)],
        [f"output {position}" for position in range(outputs)],
    )
    for name, attribute in schema.attributes.items():
        if attribute.default_value.name:
            node.attribute.append(attribute.default_value)
        elif attribute.required and attribute.type.name == "INT":
            node.attribute.append(onnx.helper.make_attribute(name, 2))
    return node


def _element(name: str) -> int:
    import onnx

    return int(onnx.TensorProto.DataType.Value(name.upper()))


def _tensor(formal: str, types: dict[str, str], rank: int | None = None) -> Any:
    import onnx

    kind = onnx.TypeProto()
    if formal:
        kind.tensor_type.elem_type = _element(types.get(formal) or formal[7:-1])
        for _ in range(rank or 0):
            kind.tensor_type.shape.dim.add().dim_value = 4
    return kind


def _calls(body: Any, caller: Any, input_types: list[Any]) -> list[Any]:
    import onnx
    import onnx.inliner

    body.domain = caller.domain = "local"
    inputs = [onnx.helper.make_value_info(*pair) for pair in zip(caller.input, input_types)]
    graph = onnx.helper.make_graph([caller], "body", [value for value in inputs if value.name], [])
    if all(opset.domain for opset in body.opset_import):
        body.opset_import.add(domain="", version=onnx.defs.onnx_opset_version())
    opsets = [*body.opset_import, onnx.helper.make_opsetid("local", 1)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, functions=[body])
    typed = onnx.shape_inference.infer_shapes(onnx.inliner.inline_local_functions(model))
    return list(dict.fromkeys(_typed_nodes(typed.graph, {"": ""})))


def _typed_nodes(graph: Any, outer: dict[str, str]) -> Iterator[Any]:
    values = (*graph.input, *graph.value_info, *graph.output)
    types = {**outer, **{value.name: type_name(value.type) for value in values}}
    for node in graph.node:
        sides = (tuple(types.get(name, "?") for name in side) for side in (node.input, node.output))
        yield (node.domain, node.op_type, *sides)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _typed_nodes(attribute.g, types)
