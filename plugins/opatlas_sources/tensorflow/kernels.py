"""KernelDefs as implementations."""

from collections.abc import Iterable, Iterator
from typing import Any

from opatlas.model import ANY_DEVICE, ON_HOST, Implementation, Operator, canonical_types
from opatlas_sources.tensorflow import values
from opatlas_sources.tensorflow.convert import DOMAIN
from opatlas_sources.tensorflow.data_types import RESOURCE


def kernel_operators(kernels: Iterable[Any], ops: Iterable[Any]) -> Iterator[Operator]:
    """Group kernels by operator, sorted since the registry's order varies. `ops` are OpDefs."""
    definitions = {op.name: op for op in ops}
    by_op: dict[str, dict[str, Implementation]] = {}
    for kernel in kernels:
        implementation = _implementation(kernel, definitions.get(kernel.op))
        by_op.setdefault(kernel.op, {})[repr(implementation)] = implementation
    for name, found in by_op.items():
        yield Operator(name, DOMAIN, implementations=tuple(found[key] for key in sorted(found)))


def _computes_on_the_host(kernel: Any, op: Any) -> bool:
    """Whether all inputs and outputs are in host memory. Device kernels keep only some there."""
    if op is None or kernel.device_type == "CPU" or kernel.device_type.startswith("XLA_"):
        return False
    members = [*op.input_arg, *op.output_arg]
    has_data = any(member.type != RESOURCE for member in members)
    return has_data and all(member.name in kernel.host_memory_arg for member in members)


def _implementation(kernel: Any, op: Any) -> Implementation:
    types, constraints = {}, {}
    for constraint in sorted(kernel.constraint, key=lambda constraint: constraint.name):
        allowed = values.choices(constraint.allowed_values)
        if values.holds_types(constraint.allowed_values):
            types[constraint.name] = canonical_types(allowed)
        else:
            constraints[constraint.name] = allowed
    traits = {
        ANY_DEVICE: kernel.device_type == "DEFAULT",
        ON_HOST: _computes_on_the_host(kernel, op),
    }
    return Implementation(
        "" if traits[ANY_DEVICE] else kernel.device_type,
        kernel.label,
        types=types,
        types_known=True,
        constraints=constraints,
        traits=tuple(trait for trait, holds in traits.items() if holds),
    )
