"""Joins the notes from all files of the tree into operators, their schemas and their kernels."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from opatlas.model import CONTRIB, Implementation, Operator, Schema, replace, version_key
from opatlas.scanning.cpp import Condition, Finding, Findings, Unresolved, all_of, any_of, doubted
from opatlas_sources.onnx.convert import STANDARD_TIERS, domain_tier
from opatlas_sources.onnx.tree.build_conditions import CALL, FUNCTION, Callers, in_ordinary_build
from opatlas_sources.onnx.tree.directml import ROW
from opatlas_sources.onnx.tree.kernels import DEFINED, HAND_MADE, LISTED
from opatlas_sources.onnx.tree.schemas import FILLER, SCHEMA
from opatlas_sources.onnx.tree.type_lists import TYPES, TypeLists

Key = tuple[str, str]  # a domain and a name
Slot = tuple[str, Key, str]  # a device, an operator and a variant, which identify a kernel
Built = tuple[Implementation, Condition]  # a kernel, and the builds that contain it

HAS_LIST = "has list"  # starts a note with a device whose list of kernels was read

# A ROCm build generates each kernel that it has no file for from the CUDA one.
_MADE_FROM = {"ROCM": "CUDA"}


class NoteJoiner:
    def __init__(self, findings: list[Finding]) -> None:
        self._notes: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._notes[finding.note[0] if finding.note else ""].append(finding)
        self._callers = Callers(self._notes[FUNCTION], self._notes[CALL])
        self._lists = TypeLists(
            each for each in self._notes[TYPES] if in_ordinary_build(each.condition) is not False
        )
        self._problems: dict[tuple[str, str], Finding] = {}

    def findings(self) -> Iterator[Finding]:
        schemas: defaultdict[Key, list[tuple[Schema, Condition]]] = defaultdict(list)
        kernels: defaultdict[Key, list[Built]] = defaultdict(list)
        for key, schema, condition in self._schemas():
            schemas[key].append((schema, condition))
        for key, built in self._kernels():
            kernels[key] += built
        for key in sorted(schemas.keys() | kernels.keys()):
            yield from _parts(key, schemas[key], kernels[key])
        yield from self._coverage()
        yield from self._notes[""]
        yield from self._problems.values()

    def _schemas(self) -> Iterator[tuple[Key, Schema, Condition]]:
        fillers = {each.note[1]: each for each in self._notes[FILLER]}
        for registered in self._notes[SCHEMA]:
            source = fillers.get(registered.note[1]) if registered.note[1] else registered
            if not (source and source.operator and registered.operator):
                why = f"`{registered.note[1]}` is not defined in what was read"
                self._complain(registered, why)
            elif (condition := self._callers.condition(registered)) is not False:
                key = source.operator.domain, registered.operator.name
                yield key, source.operator.schemas[0], condition

    def _kernels(self) -> Iterator[tuple[Key, list[Built]]]:
        defined, listed = _by_slot(self._notes[DEFINED]), _by_slot(self._notes[LISTED])
        with_lists = {device for device, _, _ in listed}
        unlisted = {slot: of for slot, of in defined.items() if slot[0] not in with_lists}
        for (device, key, _), definitions in (unlisted | _by_slot(self._notes[ROW])).items():
            yield from ((key, self._built(each, device, each.condition)) for each in definitions)
        for (device, key, variant), entries in listed.items():
            wanted = any_of([self._callers.condition(each) for each in entries])
            if wanted is False:
                continue
            own = defined.get((device, key, variant))
            definitions = own or defined.get((_MADE_FROM.get(device, ""), key, variant), [])
            if not definitions:
                self._complain(
                    entries[0], f"no definition was found for a listed kernel of {key[1]}"
                )
                yield key, [(_kernel(entries[0]), wanted)]
            for each in definitions:
                # A listed kernel must be defined, so a sole definition's own `#if` adds nothing.
                chosen = each.condition if definitions[1:] else True
                yield key, self._built(each, device, all_of(wanted, chosen))

    def _built(self, definition: Finding, device: str, condition: Condition) -> list[Built]:
        """Look up a kernel's types. Return nothing if no ordinary build contains the kernel."""
        if (condition := in_ordinary_build(condition, device)) is False:
            return []
        kernel, problem, types = _kernel(definition), definition.note[2], {}
        for name, listed in kernel.types.items():
            try:
                types[name] = self._lists.resolve(listed)
            except Unresolved as error:
                problem = str(error)
        if problem:
            self._complain(definition, f"the types of a kernel are not known: {problem}")
        is_known = kernel.types_known and not problem
        return [(replace(kernel, device=device, types=types, types_known=is_known), condition)]

    def _complain(self, at: Finding, problem: str) -> None:
        """Record a problem once for each file, as macros repeat it for every type and version."""
        told = Finding(at.path, at.line, problem=problem, hides=False)
        self._problems.setdefault((at.path, problem), told)

    def _coverage(self) -> Iterator[Finding]:
        """Note which providers have kernel lists, and report code that may add other kernels."""
        lists = sorted({(each.path, _kernel(each).device) for each in self._notes[LISTED]})
        yield from (Finding(path, 1, note=(HAS_LIST, device)) for path, device in lists)
        for call in self._callers.missing():
            reason = f"{call.path} calls `{call.note[1]}`, which is not defined in what was read"
            devices = [device for path, device in lists if path == call.path]
            yield from (doubted(call, reason, "", [device]) for device in devices)
        for each in self._notes[HAND_MADE]:
            reason = f"{each.path} builds a kernel without the usual macros"
            yield doubted(each, reason, each.note[2], [each.note[1]])


def _kernel(finding: Finding) -> Implementation:
    assert finding.operator
    return finding.operator.implementations[0]


def _by_slot(findings: list[Finding]) -> dict[Slot, list[Finding]]:
    slots: dict[Slot, list[Finding]] = {}
    for each in findings:
        if operator := each.operator:
            slots.setdefault((_kernel(each).device, operator.key, each.note[1]), []).append(each)
    return slots


def _parts(key: Key, schemas: list[tuple[Schema, Condition]], kernels: list[Built]) -> Findings:
    domain, name = key
    schemas.sort(key=lambda each: version_key(each[0].version))
    # Kernels newer than the runtime's last schema show that ONNX has adopted the operator.
    starts = (version_key(kernel.versions[0]) for kernel, _ in kernels if kernel.versions)
    is_own = schemas and max(starts, default=()) <= version_key(schemas[-1][0].version)
    tier = CONTRIB if is_own and domain in STANDARD_TIERS else domain_tier(domain)
    for schema, condition in schemas:
        yield Finding("", 0, Operator(name, domain, tier, (schema,)), condition=condition)
    for condition, group in groupby(kernels, key=lambda each: each[1]):
        part = Operator(name, domain, tier, (), tuple(kernel for kernel, _ in group))
        yield Finding("", 0, part, condition=condition)
