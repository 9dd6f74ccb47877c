"""Rules for Python bindings that need all the findings of a tree: overloads and helpers."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from opatlas.model import EXTENDED, replace
from opatlas.scanning.cpp.findings import Finding
from opatlas.scanning.cpp.symbol_index import plain_name

_TENSOR = re.compile(r"\(.*(Tensor|[aA]rray|\bMat\b|\btensor\b)")


def with_overloads(findings: list[Finding]) -> list[Finding]:
    """Functions that are bound under one name become its overloads.

    The same function in several modules, such as one for each device, gets only one schema.
    """
    groups: dict[object, dict[object, list[Finding]]] = {}
    others = []
    for finding in findings:
        # Only a bound function has a schema and a kernel in one finding. Registries name their
        # own overloads, so their findings pass unchanged.
        if finding.binding and (part := finding.operator) and part.schemas and part.implementations:
            identity = finding.binding.function, finding.binding.inline, part.schemas[0].signature
            groups.setdefault(part.key, {}).setdefault(identity, []).append(finding)
        else:
            others.append(finding)
    for group in groups.values():
        labels = _labels([same[0] for same in group.values()])
        for label, same in zip(labels, group.values(), strict=True):
            others += _labelled(same, label)
    return others


def _labels(bound: list[Finding]) -> list[str]:
    """Name overloads after their functions, files or folders. Number them if none differ."""
    if len(bound) == 1:
        return [""]
    paths = [PurePosixPath(finding.path) for finding in bound]
    functions = [plain_name(f.binding.function).rpartition("::")[2] for f in bound if f.binding]
    for names in (functions, [path.stem for path in paths], [path.parent.name for path in paths]):
        labels = [re.sub(r"\W", "_", name) for name in names]
        if len(set(labels) - {""}) == len(bound):
            return labels
    return [str(number) for number in range(1, len(bound) + 1)]


def _labelled(same: list[Finding], label: str) -> Iterator[Finding]:
    conditions = set()
    served: set[object] = set()
    for finding in same:
        if not (part := finding.operator):
            continue
        condition = finding.condition
        schemas = tuple(
            replace(s, overload=label) for s in part.schemas if condition not in conditions
        )
        new = [
            kernel for kernel in part.implementations if (condition, kernel.device) not in served
        ]
        conditions.add(condition)
        served.update((condition, kernel.device) for kernel in new)
        if schemas or new:
            kernels = tuple(replace(kernel, overload=label) for kernel in new)
            yield replace(finding, operator=replace(part, schemas=schemas, implementations=kernels))


def without_helpers(findings: list[Finding], binding_dialects: set[str]) -> list[Finding]:
    """If most operators come from a registry, drop the bound functions that take no tensor."""
    names: list[set[object]] = [set(), set()]
    for finding in findings:
        if finding.operator:
            names[finding.dialect in binding_dialects].add(finding.operator.key)
    if len(names[False]) <= len(names[True]):
        return findings
    parts = filter(None, (finding.operator for finding in findings))
    take_tensors = {p.key for p in parts for s in p.schemas for i in s.inputs if "Tensor" in i.type}
    kept, left_out = [], []
    for finding in findings:
        part = finding.operator
        if finding.dialect not in binding_dialects:
            kept.append(finding)
        elif not part:
            kept.append(replace(finding, quiet=True))
        elif part.key in take_tensors:
            kept.append(finding)
        else:
            left_out.append(finding)
    for first in left_out[:1]:
        why = f"{len(left_out)} bound functions that take no tensor are left out, from here on"
        kept.append(Finding(first.path, first.line, problem=why, hides=False, quiet=True))
    return kept


def with_housekeeping_ranked(findings: list[Finding], binding_dialects: set[str]) -> list[Finding]:
    """A bound function is not Core unless it handles a tensor or has a kernel for a device."""
    parts = [f.operator for f in findings if f.operator and f.dialect in binding_dialects]
    keys = {part.key for part in parts}
    core = {part.key for part in parts if any(_TENSOR.search(s.signature) for s in part.schemas)}
    core |= {part.key for part in parts if any(k.device for k in part.implementations)}
    # A function whose types are not known is taken to be like most of the others.
    typed = {p.key for p in parts for s in p.schemas if re.search(r": |->|\(\)", s.signature)}
    if 2 * len(core) >= len(typed):
        core |= keys - typed
    minor = keys - core | {key for key in keys if key[1].startswith("__")}
    return [
        replace(f, operator=replace(f.operator, tier=f.operator.tier or EXTENDED))
        if f.operator and f.dialect in binding_dialects and f.operator.key in minor
        else f
        for f in findings
    ]
