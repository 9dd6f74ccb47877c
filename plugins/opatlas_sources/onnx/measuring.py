"""Choosing which of ONNX Runtime's operators to call, at which opsets and in which types."""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from opatlas.collect import Attempt, BackendMeasurement, Measurement, Request, with_claims_tried
from opatlas.model import INTERNAL, Catalog, Operator, Parameter, Schema, replace, version_key
from opatlas_sources.onnx.convert import DEFAULT_DOMAIN
from opatlas_sources.onnx.modes import choices
from opatlas_sources.onnx.rules import OnnxRuntimeRules

_SCRIPT = Path(__file__).with_name("calls") / "worker.py"
_BACKEND_SCRIPT = _SCRIPT.with_name("backend_worker.py")
FIRST_LISTING = "1.16.0"  # the first release that lists its schemas and kernels
_OLDEST_OPSET = 7  # the runtime does not support older opsets of ai.onnx
_USUAL_OPSET = 17
_COMPILED_MODELS = ("EPContext", "Snpe")


def try_claims(request: Request, catalog: Catalog, build: object) -> Catalog:
    """Call the CPU's kernels, since some refuse a registered type, as LSTM does float64."""
    schemas = ((operator, schema) for operator in catalog.operators for schema in operator.schemas)
    functions = sorted((op.key, _since(schema)) for op, schema in schemas if schema.expansions)
    code = [Path(__file__), Path(__file__).with_name("modes.py"), *_SCRIPT.parent.glob("*.py")]
    call = partial(call_operators, catalog, claims_only=True)
    return with_claims_tried(request, catalog, (build, functions), code, call)


def call_operators(
    catalog: Catalog, measurement: Measurement, *, claims_only: bool = False
) -> list[Attempt]:
    """Measure the operators. With `claims_only`, try only types that have a CPU kernel."""
    registry = catalog.inspected[0]
    is_listed = measurement.device.casefold() in map(str.casefold, registry.devices)
    newest = {opset.domain: opset.newest for opset in registry.opsets}
    # Such a release has a later one's list of kernels, and lacks some of those for its last opset.
    is_guessed = version_key(registry.version) < version_key(FIRST_LISTING)
    claims_only, tasks = claims_only and not is_guessed, []
    for operator in measurement.wanted(catalog):
        if operator.name in _COMPILED_MODELS:
            measurement.leave_out(operator, "it loads a compiled model from a file")
        elif operator.tier == INTERNAL or operator.name.startswith("Memcpy"):
            measurement.leave_out(operator, "only the optimizer uses it")
        else:
            ranges = {s.version: of for s, of in _ranges(operator, newest.get(operator.domain, 0))}
            for schema, opsets in _versions(operator, newest.get(operator.domain, 0)):
                kernels = _kernels(operator, schema, measurement.device) if is_listed else None
                if is_guessed and schema.version == operator.current[0].version:
                    opsets = sorted({*opsets, newest[operator.domain]})
                task = _task(operator, schema) | {"opsets": opsets, "kernels": kernels}
                # A function's body may run types that no kernel has.
                task["claims_only"] = claims_only and is_listed and not schema.expansions
                task["is_guessed"] = is_guessed
                task["last_opset"] = ranges[schema.version][-1]
                task["compares"] = not claims_only
                task["ir_version"] = registry.model_format or 8
                if kernels or not task["claims_only"]:
                    tasks.append(task)
    return measurement.run(_SCRIPT, tasks, package="onnxruntime")


def hand_to_backend(
    request: Request, catalog: Catalog, measurement: BackendMeasurement
) -> list[Attempt]:
    """Measure each schema at its first opset, and again where the backend's opsets start or end."""
    operators, specification = measurement.wanted(catalog), catalog.inspected[0]
    newest = {opset.domain: opset.newest for opset in specification.opsets}
    every = range(_OLDEST_OPSET, newest[DEFAULT_DOMAIN] + 1)
    surveyed = measurement.survey(_BACKEND_SCRIPT, {"opsets": list(every)})
    if not measurement.backend.command and {"lacks_reference": True} in (a.value for a in surveyed):
        request.report.note("To find wrong results too, install onnxruntime beside onnx.")
    taken = {int(a.version) for a in surveyed if a.version and a.outcome == "ran"} or set(every)
    newest[DEFAULT_DOMAIN] = max(taken)
    measurement.opsets = tuple(replace(o, newest=newest[o.domain]) for o in specification.opsets)
    tasks = []
    for operator in operators:
        for schema, (first, *later) in _ranges(operator, newest.get(operator.domain, 0)):
            opsets = [first, *(n for n in later if (n in taken) != (n - 1 in taken))]
            task = _task(operator, schema) | {"kernels": None, "claims_only": False}
            task["usual_opset"] = min(taken, key=lambda opset: abs(opset - _USUAL_OPSET))
            task["defaults"] = {
                a.name: int(a.default) if a.type == "int" else a.default
                for a in schema.attributes
                if a.default and a.type in ("int", "string")
            }
            is_standard = operator.domain == DEFAULT_DOMAIN
            tasks.append(task | {"opsets": opsets if is_standard else [first], "ir_version": 8})
    return measurement.run_rounds(_BACKEND_SCRIPT, tasks)


def _ranges(operator: Operator, newest: int) -> Iterator[tuple[Schema, range]]:
    """Each schema that is in force in some opset up to `newest`, with those opsets."""
    schemas = sorted(operator.schemas, key=_since)
    for schema, following in zip_longest(schemas, schemas[1:]):
        first = max(_since(schema), _OLDEST_OPSET if operator.domain == DEFAULT_DOMAIN else 1)
        last = min(_since(following) - 1, newest) if following else newest
        if first <= last:
            yield schema, range(first, last + 1)


def _versions(operator: Operator, newest: int) -> Iterator[tuple[Schema, list[int]]]:
    """Each schema, with the opsets at which to measure it."""
    for schema, opsets in _ranges(operator, newest):
        if operator.domain == DEFAULT_DOMAIN and not schema.borrowed:
            # The runtime's own additions to ai.onnx declare opset 1, but need a later one.
            yield schema, [max(opsets[0], min(opsets[-1], _USUAL_OPSET))]
        else:
            # A function's body may work at only some of a schema's opsets, so try each.
            yield schema, list(opsets if schema.expansions else opsets[:1])


def _since(schema: Schema) -> int:
    return int(schema.version or 1)


def _task(operator: Operator, schema: Schema) -> dict[str, Any]:
    def formals(parameters: tuple[Parameter, ...]) -> list[tuple[str, bool, bool]]:
        return [(p.type, p.optional, bool(p.variadic)) for p in parameters]

    return {
        "operator": operator.qualified_name,
        "name": operator.name,
        "domain": "" if operator.domain == DEFAULT_DOMAIN else operator.domain,
        "since": _since(schema),
        "usual_opset": _USUAL_OPSET,
        "inputs": formals(schema.inputs),
        "input_names": [parameter.name for parameter in schema.inputs],
        "outputs": formals(schema.outputs),
        "attributes": [attribute.name for attribute in schema.attributes],
        "choices": list(_choices(operator, schema)),
        "other_values": list(_other_values(schema)),
        "constraints": {c.name: c.types for c in schema.type_constraints},
    }


def _choices(operator: Operator, schema: Schema) -> Iterator[tuple[str, str | int]]:
    """The non-default values of each attribute that chooses a mode."""
    for attribute in schema.attributes:
        for value in choices(operator.name, attribute):
            if value not in (attribute.default, ""):
                yield attribute.name, int(value) if attribute.type == "int" else value


def _other_values(schema: Schema) -> Iterator[tuple[str, float]]:
    """A value that is not the default for each number, flag and axis, to compare results with."""
    for attribute in schema.attributes:
        if attribute.type == "float" and attribute.default:
            yield attribute.name, round(float(attribute.default) * 0.5 + 0.3, 3)
        elif attribute.type == "int" and attribute.default in ("0", "1", "-1"):
            yield attribute.name, 1 if attribute.default == "0" else 0
        elif attribute.name == "p" and attribute.default == "2":
            yield attribute.name, 1


def _kernels(operator: Operator, schema: Schema, device: str) -> list[dict[str, tuple[str, ...]]]:
    """The registered types of each of the device's kernels for a schema."""
    serves = OnnxRuntimeRules().serves
    return [
        kernel.types
        for kernel in operator.implementations
        if kernel.device.casefold() == device.casefold()
        and serves(kernel.versions or (1, None), operator.schemas, schema, schema.version)
    ]
