"""From the notes on a tree's files to its operators."""

from collections import defaultdict
from collections.abc import Iterator

from opatlas.model import CONTRIB, Implementation, Operator, Schema, replace, version_key
from opatlas.scanning.cpp import BUILD_CONDITION, Finding, Unresolved
from opatlas_sources.onnx.convert import STANDARD_TIERS, domain_tier
from opatlas_sources.onnx.tree.build_conditions import CALL, FUNCTION, Callers, all_of, any_of
from opatlas_sources.onnx.tree.directml import ROW
from opatlas_sources.onnx.tree.kernels import DEFINED, HAND_MADE, LISTED
from opatlas_sources.onnx.tree.schemas import FILLER, SCHEMA
from opatlas_sources.onnx.tree.type_lists import TYPES, TypeLists

Key = tuple[str, str]  # a domain and a name
Slot = tuple[str, Key, str]  # a device, an operator and a variant: what names a kernel's class

HAS_LIST = "has list"  # the note: a device
GAP = "gap"  # the note: a reason, a device and an operator; the last two may be empty

# A build for ROCm rewrites the CUDA files that ROCm has no version of.
_MADE_FROM = {"ROCM": "CUDA"}
_GIVEN = {"ROCM": "defined(USE_ROCM)", "CUDA": "!defined(USE_ROCM)"}


class NoteJoiner:
    def __init__(self, findings: list[Finding]) -> None:
        self._notes: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._notes[finding.note[0] if finding.note else ""].append(finding)
        self._callers = Callers(self._notes[FUNCTION], self._notes[CALL])
        self._lists = TypeLists(
            each for each in self._notes[TYPES] if all_of(each.condition) is not None
        )
        self._problems: dict[tuple[str, str], Finding] = {}

    def findings(self) -> Iterator[Finding]:
        schemas: defaultdict[Key, list[Schema]] = defaultdict(list)
        kernels: defaultdict[Key, list[Implementation]] = defaultdict(list)
        for key, schema in self._schemas():
            schemas[key].append(schema)
        for key, kernel in self._kernels():
            kernels[key].append(kernel)
        for key in sorted(schemas.keys() | kernels.keys()):
            yield Finding("", 0, _operator(key, schemas[key], kernels[key]))
        yield from self._coverage()
        yield from self._notes[""]
        yield from self._problems.values()

    def _schemas(self) -> Iterator[tuple[Key, Schema]]:
        fillers = {each.note[1]: each for each in self._notes[FILLER]}
        for registered in self._notes[SCHEMA]:
            source = fillers.get(registered.note[1]) if registered.note[1] else registered
            if not (source and source.operator and registered.operator):
                self._complain(
                    registered, f"`{registered.note[1]}` is not defined in what was read"
                )
                continue
            name, schema = registered.operator.name, source.operator.schemas[0]
            own = registered.operator.schemas[0].facts.get(BUILD_CONDITION, ())
            if (condition := self._callers.condition(registered, "".join(own))) is None:
                continue
            facts = schema.facts | {BUILD_CONDITION: (condition,)}
            facts = {label: values for label, values in facts.items() if any(values)}
            yield (source.operator.domain, name), replace(schema, facts=facts)

    def _kernels(self) -> Iterator[tuple[Key, Implementation]]:
        defined, listed = _by_slot(self._notes[DEFINED]), _by_slot(self._notes[LISTED])
        with_lists = {device for device, _, _ in listed}
        unlisted = {slot: of for slot, of in defined.items() if slot[0] not in with_lists}
        for (device, key, _), definitions in (unlisted | _by_slot(self._notes[ROW])).items():
            for each in definitions:
                yield from ((key, kernel) for kernel in self._built(each, device, _condition(each)))
        for (device, key, variant), entries in listed.items():
            wanted = any_of(self._callers.condition(each, _condition(each)) for each in entries)
            if wanted is None:
                continue
            own = defined.get((device, key, variant))
            definitions = own or defined.get((_MADE_FROM.get(device, ""), key, variant), [])
            if not definitions:
                self._complain(
                    entries[0], f"no definition was found for a listed kernel of {key[1]}"
                )
                yield key, replace(_kernel(entries[0]), condition=wanted)
            for each in definitions:
                # A build that lists a kernel also defines it, or it would not link.
                chosen = _condition(each) if definitions[1:] else ""
                yield from ((key, kernel) for kernel in self._built(each, device, wanted, chosen))

    def _built(
        self, definition: Finding, device: str, *conditions: str
    ) -> Iterator[Implementation]:
        """A definition with its types looked up, unless no ordinary build has it."""
        condition = all_of(*conditions, given=_GIVEN.get(device, "")) if any(conditions) else ""
        if condition is None:
            return
        kernel, problem, types = _kernel(definition), definition.note[2], {}
        for name, listed in kernel.types.items():
            try:
                types[name] = self._lists.resolve(listed)
            except Unresolved as error:
                problem = str(error)
        if problem:
            self._complain(definition, f"the types of a kernel are not known: {problem}")
        is_known = kernel.types_known and not problem
        yield replace(kernel, device=device, condition=condition, types=types, types_known=is_known)

    def _complain(self, at: Finding, problem: str) -> None:
        """Once for each file: a macro tends to repeat a fault for every type and version."""
        told = Finding(at.path, at.line, problem=problem, hides=False)
        self._problems.setdefault((at.path, problem), told)

    def _coverage(self) -> Iterator[Finding]:
        """Which providers have lists, and what may register kernels besides those."""
        lists = sorted({(each.path, _kernel(each).device) for each in self._notes[LISTED]})
        yield from (Finding(path, 1, note=(HAS_LIST, device)) for path, device in lists)
        for call in self._callers.missing():
            reason = f"{call.path} calls `{call.note[1]}`, which is not defined in what was read"
            devices = [device for path, device in lists if path == call.path]
            yield from (replace(call, note=(GAP, reason, device, "")) for device in devices)
        for each in self._notes[HAND_MADE]:
            reason = f"{each.path} builds a kernel without the usual macros"
            yield replace(each, note=(GAP, reason, *each.note[1:]))


def _kernel(finding: Finding) -> Implementation:
    assert finding.operator
    return finding.operator.implementations[0]


def _condition(finding: Finding) -> str:
    return _kernel(finding).condition


def _by_slot(findings: list[Finding]) -> dict[Slot, list[Finding]]:
    slots: dict[Slot, list[Finding]] = {}
    for each in findings:
        if operator := each.operator:
            slots.setdefault((_kernel(each).device, operator.key, each.note[1]), []).append(each)
    return slots


def _operator(key: Key, schemas: list[Schema], kernels: list[Implementation]) -> Operator:
    domain, name = key
    schemas.sort(key=lambda schema: version_key(schema.version))
    # An operator that ONNX has taken over has kernels for versions after the runtime's schema.
    starts = (version_key(kernel.versions[0]) for kernel in kernels if kernel.versions)
    is_own = schemas and max(starts, default=()) <= version_key(schemas[-1].version)
    tier = CONTRIB if is_own and domain in STANDARD_TIERS else domain_tier(domain)
    return Operator(name, domain, tier, tuple(schemas), tuple(kernels))
