"""Links each registration to the C++ function that it names, anywhere in the tree."""

from collections.abc import Iterator, Sequence

from opatlas.model import ANY_DEVICE, RAISES, Implementation, Location, Operator, Schema, replace
from opatlas.scanning.cpp.call_graph import CallGraph, ReachedFunction
from opatlas.scanning.cpp.conditions import Condition, all_of, describe
from opatlas.scanning.cpp.device_inference import devices_tested, starts_by_device
from opatlas.scanning.cpp.dialect import Dialect
from opatlas.scanning.cpp.file_symbols import Symbol
from opatlas.scanning.cpp.findings import Finding, doubted
from opatlas.scanning.cpp.own_macros import OwnMacroDialect
from opatlas.scanning.cpp.signatures import bound_schema, python_type
from opatlas.scanning.cpp.symbol_index import CppFunction, SymbolIndex, closeness, plain_name
from opatlas.scanning.cpp.word_search import words_in

_DEVICE_ENDINGS = ("Cpu", "CPU", "_cpu", "Cuda", "CUDA", "_cuda")
_FUNCTION_KINDS = ("function", "prototype")


class FunctionLinker:
    def __init__(
        self, functions: SymbolIndex, dialects: Sequence[Dialect], read: list[Finding]
    ) -> None:
        self._functions, self._dialects = functions, {dialect.name: dialect for dialect in dialects}
        self._calls = CallGraph(functions, {k: v for d in dialects for k, v in d.forwarded.items()})
        self._read = [finding for finding in read if not finding.of_function]
        self._registered: dict[str, list[Finding]] = {}
        for finding in read:
            if finding.operator and finding.of_function:
                name = plain_name(finding.operator.name).rpartition("::")[2]
                self._registered.setdefault(name, []).append(finding)
        # These operators have device kernels, so their bound function is not listed as a kernel.
        parts = (f.operator for f in read if f.operator and f.dialect == OwnMacroDialect.name)
        self._placed = {part.key for part in parts if any(k.device for k in part.implementations)}
        self.callers: dict[str, set[str]] = {}
        """For each function of a device registry, the names of the operators that call it."""
        self._schemas: dict[object, Schema] = {}

    def joined(self) -> Iterator[Finding]:
        read = [self._with_schema(finding) for finding in self._read]
        for part in filter(None, (finding.operator for finding in read)):
            self._schemas |= {(part.key, schema.overload): schema for schema in part.schemas}
        for finding in read:
            yield from self._with_kernels(finding)
        for name in sorted(self._registered.keys() - self.callers.keys()):
            first = self._registered[name][0]
            if first.operator and not first.operator.domain and self._is_stray(first, name):
                why = f"no bound function calls `{name}`, so its kernels are not listed"
                yield Finding(first.path, first.line, problem=why, hides=False, quiet=True)
                continue
            for finding in self._registered[name]:
                yield from self._with_kernels(finding)

    def _is_stray(self, registration: Finding, name: str) -> bool:
        """Whether to drop a registered function that no operator calls, instead of listing it."""
        if self.callers or registration.dialect == OwnMacroDialect.name:
            return bool(self.callers)
        found = (self._functions.find(name, registration.path, kind) for kind in _FUNCTION_KINDS)
        return any(finding.operator for finding in self._read) and not any(found)

    def _function(
        self, finding: Finding, code: str, device: str = "", kind: str = "function"
    ) -> CppFunction | None:
        """Find the function that `code` names. The binding's argument count picks an overload."""
        binding = finding.binding
        if binding and binding.inline:
            at = Symbol("", "", "function", finding.line, 0, 0, 0, 0)
            return CppFunction(at, finding.path, binding.inline)
        found = self._functions.find(code, finding.path, kind, device) if code else []
        read = [self._functions.read(*each) for each in found]
        if len(read) > 1 and binding and binding.count is not None:
            read = [each for each in read if len(each.parameters) == binding.count]
        # A build without some library may get a stub that only raises.
        read = [each for each in read if not each.only_raises] or read
        types = {tuple(python_type(p.type) for p in each.parameters) for each in read}
        is_one = len(types) == 1 and (kind == "prototype" or len({each.path for each in read}) == 1)
        return read[0] if is_one else None

    def _with_schema(self, finding: Finding) -> Finding:
        part, binding = finding.operator, finding.binding
        if not (part and binding and part.schemas):
            return finding
        forms = [self._function(finding, binding.function, kind=k) for k in _FUNCTION_KINDS]
        known = [form for form in forms if form]
        doc = next(filter(None, (form.doc for form in reversed(known))), "")
        for ending in _DEVICE_ENDINGS if known and not doc else ():
            sibling = self._function(finding, known[0].name + ending, kind="prototype")
            doc = doc or (sibling.shared_doc if sibling else "")
        schema = bound_schema(part.name, part.schemas[0], binding, next(iter(known), None), doc)
        return replace(finding, operator=replace(part, schemas=(schema,)))

    def _with_kernels(self, finding: Finding) -> Iterator[Finding]:
        dialect = self._dialects.get(finding.dialect)
        if not (part := finding.operator) or (dialect and dialect.finds_bodies):
            yield finding
            return
        kernels: list[Implementation] = []
        for kernel in part.implementations:
            function = (
                self._function(finding, kernel.symbol, kernel.device) if not kernel.types else None
            )
            if not function:
                kernels.append(replace(kernel, body=kernel.body or self._place(finding, kernel)))
                continue
            names = self._arguments(part, kernel, function)
            steps = self._calls.reach(function, names, kernel.device, self._registered)
            own = self._described(kernel, function, steps)
            if kernel.device or kernel.composite or ANY_DEVICE in kernel.traits:
                kernels.append(own)
            elif found := list(self._from_registry(finding, part.name, kernel, steps)):
                kernels += found
                # A function that tests for a device may serve it without the registry.
                if devices := devices_tested(steps) - {each.device for each in found}:
                    why = f"`{part.name}` also chooses a device by itself"
                    yield doubted(finding, why, part.qualified_name, devices)
            elif guessed := list(self._guessed(own, steps)):
                kernels += guessed
            elif part.key not in self._placed:
                kernels.append(own)
        yield replace(finding, operator=replace(part, implementations=tuple(kernels)))

    def _place(self, finding: Finding, kernel: Implementation) -> Location | None:
        """Locate a kernel's function. For a class, locate its compute method or else the class."""
        dialect, name = self._dialects.get(finding.dialect), plain_name(kernel.symbol)
        methods = [
            (f"{name}::{m}", "function") for m in (dialect.methods_that_compute if dialect else ())
        ]
        for code, kind in [(name, "function"), *methods, (name, "class")] if name else ():
            found = self._functions.find(code, finding.path, kind, kernel.device)
            if len({path for path, _ in found}) == 1:
                return Location(found[0][0], found[0][1].line)
        return None

    def _arguments(
        self, part: Operator, kernel: Implementation, function: CppFunction
    ) -> dict[str, str]:
        """Map the function's tensor parameters to the names of the schema's inputs."""
        schema = part.schemas[0] if part.schemas else self._schemas.get((part.key, kernel.overload))
        tensors = [each.name for each in function.parameters if "Tensor" in python_type(each.type)]
        inputs = [each.name for each in schema.inputs] if schema else tensors
        if len(inputs) == len(tensors):
            return dict(zip(tensors, inputs, strict=True))
        return {name: name for name in tensors if name in inputs}

    def _described(
        self, kernel: Implementation, function: CppFunction, steps: list[ReachedFunction]
    ) -> Implementation:
        def types_named(words: set[str]) -> set[str]:
            return {kind for each in self._dialects.values() for kind in each.types_named(words)}

        if self._functions.always_raises(function):
            kernel = replace(kernel, traits=(*kernel.traits, RAISES))
        return replace(kernel, body=function.location, hints=self._calls.hints(steps, types_named))

    def _from_registry(
        self, bound: Finding, name: str, entry: Implementation, steps: list[ReachedFunction]
    ) -> Iterator[Implementation]:
        """Yield the device kernels that are registered for the functions which `bound` calls."""
        keys = {
            step.function.name: step for step in steps if step.function.name in self._registered
        }
        for step in steps:
            keys = (
                dict.fromkeys(sorted(words_in(step.function.body) & self._registered.keys()), step)
                | keys
            )
        for key in keys:
            self.callers.setdefault(key, set()).add(name)
        nearest: dict[tuple[str, str, str, Condition], tuple[Finding, Implementation]] = {}
        for key in keys:
            for finding in sorted(
                self._registered[key], key=lambda f: closeness(f.path, bound.path)
            ):
                for kernel in finding.operator.implementations if finding.operator else ():
                    nearest[key, kernel.device, kernel.engine, finding.condition] = finding, kernel
        served = {place[:2] for place in nearest}
        for (key, device, *_), (finding, kernel) in nearest.items():
            lacking = [
                f"no kernel for its call of {other}"
                for other in keys
                if (other, device) not in served
            ]
            needs = describe(all_of(bound.condition, finding.condition))
            kernel = replace(
                kernel, overload=entry.overload, condition=needs, traits=tuple(lacking)
            )
            if function := self._function(finding, kernel.symbol, device):
                step = keys[key]
                given = (
                    step.function.parameters if step.function.name == key else function.parameters
                )
                pairs = zip(function.parameters, given, strict=False)
                names = {own.name: step.names.get(other.name, "") for own, other in pairs}
                kernel = self._described(
                    kernel, function, self._calls.reach(function, names, device)
                )
            yield kernel

    def _guessed(
        self, kernel: Implementation, steps: list[ReachedFunction]
    ) -> Iterator[Implementation]:
        """Infer the devices of a function that is registered without one, from its code."""
        starts = starts_by_device(steps, self._functions.is_hip_tree)
        for device, start in starts.items():
            others = [each for each in starts.values() if each not in (start, steps[0].function)]
            own = [s for s in steps if start in s.trail and not any(o in s.trail for o in others)]
            guess = replace(kernel, device=device, evidence="hinted")
            if start is not steps[0].function:
                guess = replace(guess, symbol=start.name)
            if not start.only_raises:
                yield self._described(guess, start, own)
