"""TensorFlow's `REGISTER_OP` and `REGISTER_KERNEL_BUILDER`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from opatlas.model import ANY_DEVICE, ON_HOST, Implementation, Operator, canonical_types, replace
from opatlas.scanning.cpp import (
    CppArgument,
    CppCall,
    Dialect,
    Finding,
    Findings,
    Registration,
    Tokens,
    Unresolved,
    element_type,
    found,
    location,
    nest_templates,
    spell,
    texts,
    unresolved,
)

_OPS = ("REGISTER_OP", "REGISTER_SYSTEM_OP")
_SPECS = ("Attr", "Input", "Output", "ControlOutput")
_ONE_TYPE = re.compile(r"TF_CALL_([a-z][a-z0-9_]*)")
_TYPE = re.compile(
    r"DT_[A-Z0-9_]+|(q?u?int|QU?Int)\d+(_t)?|b?float(\d\w*)?|double|half|bool|t?string|complex.+"
    r"|[vV]ariant|resource|ResourceHandle|(un)?signed( char| short| int| long long)?"
    r"|short|int|long long"
)
_OWN_TYPES = {"tstring": "string", "ResourceHandle": "resource", "Variant": "variant"}
_TYPE_LIST = re.compile(r"TF_CALL_[A-Z][A-Z0-9_]*")


class TensorFlow(Dialect):
    name = "tensorflow"
    words = frozenset((*_OPS, "REGISTER_KERNEL_BUILDER", "REGISTER_SYSTEM_KERNEL_BUILDER"))
    methods_that_compute = ("Compute", "ComputeAsync")
    harmless = re.compile(r"REGISTER_(NO_)?(OP_)?(NO_)?GRADIENT\w*")
    lookalikes = re.compile(
        r"REGISTER(?<!\wREGISTER)"
        r"(?:_[A-Z_]{0,40}(?:KERNELS?|OP_SHIM)(?=\()|\d?(?=\(\w+, ?[CG]PU, ?\"))"
    )

    def macro(self, name: str) -> str | None:
        if one := _ONE_TYPE.fullmatch(name):
            return f"(m) m({one[1]})"
        # The types in such a list differ between releases, so treat it as one unknown type.
        return f"(m) m({name})" if _TYPE_LIST.fullmatch(name) else None

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        if call.name.text not in _OPS:
            yield from _kernel(call)
        elif len(call.arguments) < 2:  # with more, it is a project's own macro of that name
            yield from _op(registration)

    def finish(self, findings: list[Finding], root: Path) -> Iterator[Finding]:
        """Mark a device kernel as running on the host if all its tensors are in host memory."""
        parts = (finding.operator for finding in findings if finding.operator)
        formals = {p.name: (*s.inputs, *s.outputs) for p in parts for s in p.schemas}
        for finding in findings:
            if (part := finding.operator) and part.implementations:
                [kernel], own = part.implementations, formals.get(part.name, ())
                is_data = any("resource" not in (each.type, *each.traits) for each in own)
                on_host = is_data and {each.name for each in own} <= set(finding.note)
                if kernel.device != "CPU" and (on_host or "CPUDevice" in kernel.symbol):
                    kernel = replace(kernel, traits=(*kernel.traits, ON_HOST))
                    finding = replace(finding, operator=replace(part, implementations=(kernel,)))
            yield finding


def _op(registration: Registration) -> Findings:
    from opatlas_sources.tensorflow.registration import op_from_calls  # protobuf is slow to load

    at, name = registration.call.name, registration.call.argument(0).text()
    calls: list[tuple[str, list[str]]] = []
    for call in registration.chain():
        method = call.name.text
        if method in _SPECS:
            calls.append((method, [argument.text() for argument in call.arguments]))
        elif method not in ("Doc", "Deprecated"):
            calls.append((method, [a.code for a in call.arguments if len(a.nodes) == 1]))
        else:
            try:
                version = [str(call.argument(0).integer())] if method == "Deprecated" else []
                calls.append((method, [*version, call.argument(len(version)).text()]))
            except Unresolved as error:
                yield unresolved(at, f"the `{method}` of {name} is missing: {error}", hides=False)
    try:
        yield found(at, op_from_calls(name, calls, location(at)))
    except ValueError as error:
        yield unresolved(at, str(error).rstrip("."), "Correct it: TensorFlow would refuse it too.")


def _kernel(call: CppCall) -> Findings:
    from opatlas_sources.tensorflow.convert import DOMAIN  # protobuf is slow to load

    methods, at = call.argument(0).chain("Name"), call.name
    name, device, label = methods[0].argument(0).text(), "", ""
    types: dict[str, list[str]] = {}
    values: dict[str, tuple[str, ...]] = {}
    unknown: list[str] = []
    on_host: list[str] = []
    for method in methods[1:]:
        match method.name.text:
            case "Device":
                device = _device(method.argument(0))
            case "HostMemory":
                with suppress(Unresolved):
                    on_host.append(method.argument(0).text())
            case "Label":
                label = method.argument(0).text()
            case "TypeConstraint":
                attr = method.argument(0).text()
                for spelling in _types(method):
                    if _is_type(spelling):
                        types.setdefault(attr, []).append(_type_name(spelling))
                    else:
                        unknown.append(spelling)
            case "AttrConstraint":
                values[method.argument(0).text()] = _values(method.argument(1))
    kernel = Implementation(
        device.rpartition("::")[2].strip().removeprefix("DEVICE_"),
        label,
        ", ".join(argument.code for argument in call.arguments[1:]),
        types={attr: canonical_types(types[attr]) for attr in sorted(types)},
        types_known=not unknown,
        constraints=values,
        location=location(at),
    )
    if kernel.device == "DEFAULT":
        kernel = replace(kernel, device="", traits=(ANY_DEVICE,))
    yield found(at, Operator(name, DOMAIN, implementations=(kernel,)), *on_host)
    for spelling in unknown[:1]:
        remedy = (
            f"Give `{spelling}(m)` under `defines`, as your TensorFlow has it."
            if _TYPE_LIST.fullmatch(spelling)
            else "Name the type directly, or give it under `defines`."
        )
        why = f"the types of {name} are unknown: `{spelling}` is not in the tree"
        yield unresolved(at, why, remedy, hides=False)


def _device(argument: CppArgument) -> str:
    known = r"(::)?(tensorflow::)?DEVICE_(CPU|GPU|TPU|DEFAULT|SYCL|TPU_SYSTEM)"
    return argument.code if re.fullmatch(known, argument.code) else argument.text()


def _types(call: CppCall) -> list[str]:
    """The types of `TypeConstraint<T>("T")` or `TypeConstraint("T", {DT_FLOAT, ...})`."""
    branch = call.argument(0).branch
    if not call.template:
        return [part.code for part in _listed(call.argument(1))]
    nodes: Tokens = call.template
    for _ in range(8):  # follow up to eight type aliases
        if len(nodes) > 1 or _is_type(spell(nodes)):
            break
        if not (alias := branch.declaration(nodes[0], ())) or alias.kind != "value":
            break
        nodes = nest_templates(branch.expand(alias.body)) or nodes
    return [spell(nodes)]


def _values(argument: CppArgument) -> tuple[str, ...]:
    literal = re.compile(r"true|false|-?\d+")
    return tuple(p.code if literal.fullmatch(p.code) else p.text() for p in _listed(argument))


def _listed(argument: CppArgument) -> list[CppArgument]:
    return argument.items() if texts(argument.nodes) == ["{"] else [argument]


def _type_name(spelling: str) -> str:
    bare = spelling.rpartition("::")[2]
    if re.fullmatch(r"DT_\w+|QU?Int\d+", bare):  # TensorFlow's enum, and Eigen's quantized types
        return bare.removeprefix("DT_").lower()
    return _OWN_TYPES.get(bare) or element_type(bare)


def _is_type(spelling: str) -> bool:
    return bool(_TYPE.fullmatch(spelling.rpartition("::")[2]))
