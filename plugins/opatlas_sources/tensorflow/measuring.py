"""Choosing which of TensorFlow's operators to call, and in which types."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from opatlas.collect import Attempt, BackendMeasurement, Measurement, Request, with_claims_tried
from opatlas.model import (
    ANY_DEVICE,
    INTERNAL,
    ON_HOST,
    Attribute,
    Catalog,
    Implementation,
    Operator,
    Schema,
    canonical_types,
    replace,
)
from opatlas_sources.tensorflow.data_types import NUMBERS, type_name
from opatlas_sources.tensorflow.nodes import graph_names
from opatlas_sources.tensorflow.rules import TensorFlowRules

_SCRIPT = Path(__file__).with_name("calls") / "worker.py"
_HANDLES = {"resource", "variant"}
_NUMBERS = {type_name(number): number for name, number in NUMBERS.items() if name not in _HANDLES}
_PLACE = re.compile(r"url|file|path|_dir|directory|address|region|shared_name")
_DEPENDENT_VALUES = ("EXPLICIT", "HALF_TO_EVEN")  # these need another attribute to be set too
_RANDOM = ("Random", "Multinomial", "TruncatedNormal", "ParameterizedTruncatedNormal")
_COPIES = ("DeepCopy", "Empty", "GuaranteeConst")  # stateful only so that no optimizer merges them


def try_claims(request: Request, catalog: Catalog, build: object) -> Catalog:
    """Call the CPU's kernels, since some refuse a registered type, as Where does float16."""
    code = [Path(__file__), *_SCRIPT.parent.glob("*.py")]
    call = partial(call_operators, catalog, claims_only=True)
    one_dnn = os.environ.get("TF_ENABLE_ONEDNN_OPTS")  # this switches the CPU's kernels
    return with_claims_tried(request, catalog, (build, one_dnn), code, call)


def call_operators(
    catalog: Catalog, measurement: Measurement, *libraries: str, claims_only: bool = False
) -> list[Attempt]:
    """Measure the operators. With `claims_only`, try only types that have a CPU kernel."""
    operators = {operator.qualified_name: operator for operator in catalog.operators}
    tasks = _tasks(catalog, measurement, claims_only)
    attempts = measurement.run(_SCRIPT, tasks, *libraries, package="tensorflow")
    return [
        replace(attempt, outcome="fallback")
        if _computed_on_the_host(operators[attempt.operator], attempt, measurement.device)
        else attempt
        for attempt in attempts
    ]


def hand_to_backend(catalog: Catalog, measurement: BackendMeasurement) -> list[Attempt]:
    script, tasks = _SCRIPT.with_name("backend_worker.py"), _tasks(catalog, measurement, False)
    measurement.survey(script, {})
    return measurement.run_rounds(script, tasks)


def _tasks(catalog: Catalog, measurement: Measurement, claims_only: bool) -> list[dict[str, Any]]:
    tasks = []
    for operator in measurement.wanted(catalog):
        if reason := why_not_called(operator):
            measurement.leave_out(operator, reason)
        else:
            tasks.append({**_task(operator, operator.schemas[0]), "claims_only": claims_only})
    return tasks


def why_not_called(operator: Operator) -> str:
    """Why an operator is skipped. Empty if it only computes numbers from numbers.

    Text, a function or a handle could carry a file name, an address or a program.
    """
    if not operator.schemas or operator.tier == INTERNAL:
        return "only TensorFlow itself uses it"
    schema = operator.schemas[0]
    if TensorFlowRules().refusal(schema):
        return "it was removed"
    members = (*schema.inputs, *schema.outputs)
    has_state = schema.stateful and not (
        operator.name.startswith(_RANDOM) or operator.name in _COPIES
    )
    if (
        has_state
        or not schema.outputs
        or any(member.type in _HANDLES or "reference" in member.traits for member in members)
        or any(member.type == "string" for member in schema.inputs)
        or any("func" in a.type or _PLACE.search(a.name) for a in schema.attributes)
    ):
        return "it has state or takes text, so it may touch files, the network or other processes"
    if operator.name == "Bitcast" or any(member.variadic == "mixed" for member in members):
        return "no one sample suits all its types"
    return ""


def _task(operator: Operator, schema: Schema) -> dict[str, Any]:
    in_graph = graph_names(schema)
    allowed = {
        constraint.name: [k for k in constraint.types or canonical_types(_NUMBERS) if k in _NUMBERS]
        for constraint in schema.type_constraints
    }
    lengths = {p.length: None for p in (*schema.inputs, *schema.outputs) if p.length}
    settings = [
        (name, attribute.required)
        for attribute in schema.attributes
        if (name := in_graph.get(attribute.name, attribute.name)) not in allowed | lengths
    ]
    kernels = [k.types for k in operator.implementations if _serves(k, "CPU")]
    is_built_in = TensorFlowRules().built_in(operator.domain, operator.name)
    return {
        "operator": operator.qualified_name,
        "name": operator.name,
        "inputs": [
            {"name": in_graph.get(p.name, p.name), "type": p.type, "length": p.length}
            for p in schema.inputs
        ],
        "outputs": [output.length for output in schema.outputs],
        "lengths": list(lengths),
        "attributes": [name for name, _ in settings],
        "required": [name for name, required in settings if required],
        "choices": [
            (in_graph.get(attribute.name, attribute.name), value)
            for attribute in schema.attributes
            for value in attribute.allowed
            if attribute.type == "string" and value not in (attribute.default, *_DEPENDENT_VALUES)
        ],
        "other_values": [
            (in_graph.get(a.name, a.name), value)
            for a in schema.attributes
            if (value := _other_value(a)) is not None
        ],
        "allowed": allowed,
        "cpu_kernels": [{}] if is_built_in else kernels,
        "numbers": _NUMBERS,
    }


def _other_value(attribute: Attribute) -> bool | float | None:
    """A value of a flag or a number that is not its default, to compare results with."""
    if not attribute.default or attribute.name == "sorted":
        return None
    if attribute.type == "bool":
        return attribute.default.lower() == "false"
    return round(float(attribute.default) * 0.5 + 0.3, 3) if attribute.type == "float" else None


def _serves(kernel: Implementation, device: str) -> bool:
    return not kernel.engine and (kernel.device == device or ANY_DEVICE in kernel.traits)


def _computed_on_the_host(operator: Operator, attempt: Attempt, device: str) -> bool:
    if device == "CPU" or attempt.device or attempt.outcome != "ran":
        return False
    fitting = [
        kernel
        for kernel in operator.implementations
        if _serves(kernel, device)
        and all(kind in kernel.types.get(name, (kind,)) for name, kind in attempt.types.items())
    ]
    chosen = [kernel for kernel in fitting if kernel.device] or fitting
    return bool(chosen) and all(ON_HOST in kernel.traits for kernel in chosen)
