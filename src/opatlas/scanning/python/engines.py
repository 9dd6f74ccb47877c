"""Inferring a kernel's engine and device from the code that its body launches."""

import builtins
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from opatlas.model import AUTOMATIC, Implementation, Unread, replace
from opatlas.scanning.python.dialect import Dialect, Engine, Registered
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.values import Value

_INFERRED = "device inferred"
_FOR_DEVICE = re.compile(
    r"_(cuda|hip)$"
)  # the ending of a compiled module's name that gives its device
_OUTSIDE_DEPTH = 2  # the most helpers to follow from a kernel to a call of compiled code
_DEPTH = 6  # the most calls to follow from a kernel to the code that it launches


class Engines:
    def __init__(self, program: Library, dialects: Sequence[Dialect]) -> None:
        self._program, self._dialects = program, dialects
        self._installed = [engine for dialect in dialects for engine in dialect.engines]
        frameworks = (name for dialect in dialects for name in dialect.frameworks)
        self._readable = {*frameworks, *sys.stdlib_module_names, *dir(builtins)}
        self._reached: dict[tuple[int, int], Engine | None] = {}

    def in_use(self) -> list[Engine]:
        """The engines whose package is mentioned somewhere in the tree."""
        return [e for e in self._installed if self._program.files.mentioning([e.package])]

    def compiling(self, value: Value) -> Engine | None:
        """The engine of `@jit def f`, or of `f = jit(g)`."""
        program, written = self._program, value.definition.decorators if value.definition else ()
        applied = [value] if program.call(value) else [program.at(value.path, d) for d in written]
        makers = [program.decoration(decorator).callee for decorator in applied]
        return next((e for e in self._installed for m in makers if m.is_named(*e.decorators)), None)

    def launched_by(self, value: Value, depth: int = _DEPTH) -> Engine | None:
        if engine := self.compiling(value):
            return engine
        function = self._program.body(value)
        key = id(function.node), depth
        if function.definition and depth and key not in self._reached:
            self._reached[key] = self._below(function, depth)
        return self._reached.get(key)

    def ports_of(self, value: Value) -> Iterator[Value]:
        """Yield the bodies of definitions with the same name in modules for other devices."""
        program, name = self._program, value.short_name
        words = {word for engine in self._installed for word, _ in engine.ports}
        for path in program.files.mentioning([name]):
            if path != value.path and words & set(re.split(r"[._]", program.files.module(path))):
                namesakes = (each for each in program.definitions(path) if each.short_name == name)
                yield from map(program.body, filter(self.launched_by, namesakes))

    def _below(self, function: Value, depth: int) -> Engine | None:
        program, path = self._program, function.path
        # Skip a function that only one branch of an `if` imports: the other may not use the engine.
        outline = program.outline(path)
        sites = [s for s in program.sites_in(function) if not outline.is_conditional(s.node)]
        called = [program.callee(path, site) for site in sites]
        # A helper may be handed the kernel: `launch(kernel, grid)`.
        arguments = (at for site in sites for at in outline.nodes[site.node].arguments)
        given = [program.at(path, at) for at in arguments if outline.plain(at).definition]
        launched = next(filter(None, map(self.compiling, (*called, *given))), None)
        if launched or any(d.operator(each) for d in self._dialects for each in called):
            return launched  # a compiled operator does the work, so do not search the helpers
        return next(filter(None, (self.launched_by(each, depth - 1) for each in called)), None)

    def _function(self, kernel: Implementation) -> Value:
        place = kernel.body or kernel.location
        return self._program.defined_at(place.path, place.line) if place else Value()

    def _unless_compiled(self, kernel: Implementation) -> Implementation:
        """Stop treating a kernel as composite if it calls code from outside the framework."""
        function = self._function(kernel) if kernel.composite else Value()
        if not (holders := list(self._outside(function, _OUTSIDE_DEPTH))):
            return kernel
        kernel = replace(kernel, device="", engine="", composite=False)
        devices = {found[1].upper() for holder in holders if (found := _FOR_DEVICE.search(holder))}
        return _inferred(kernel, devices.pop()) if len(devices) == 1 else kernel

    def _outside(self, function: Value, depth: int) -> Iterator[str]:
        """For each call of code outside the tree, such as `ext.run()`, yield its object: `ext`."""
        program, outline = self._program, self._program.outline(function.path)
        sites, known = program.sites_in(function), function.definition
        if depth < _OUTSIDE_DEPTH and known and known.decorators and not (sites or known.returns):
            yield ""  # the function has no body, so its decorator supplies the code
        for site in sites:
            called = outline.nodes[outline.nodes[site.node].parts[0]]
            holder = outline.nodes[called.parts[0]].text if called.kind == "attribute" else ""
            callee = program.callee(function.path, site)
            package = callee.name.partition(".")[0]
            if callee.definition:
                yield from self._outside(callee, depth - 1) if depth and callee.function else ()
            elif package not in self._readable and (
                callee.is_external or callee.node.kind == "parameter" or _FOR_DEVICE.search(holder)
            ):
                yield holder

    def applied(
        self, found: list[Registered], devices: Sequence[str], own: str
    ) -> tuple[list[Registered], list[Unread]]:
        """Give kernels their engine, and a device if their registration names none.

        Such a kernel is listed for each of `devices`. Without those it gets the device in its
        module's name, the tree's `own` device, or its engine's usual one, in that order.
        """
        inferred = [(use, k) for use, entry in found if entry.infers_engine for k in entry.kernels]
        in_use = bool(inferred and self.in_use())
        engines = {id(k): self.launched_by(self._function(k)) for _, k in inferred if in_use}
        # Count the engines of each statement's kernels: the commonest gives the others a device.
        tally: dict[tuple[str, int], Counter[Engine | None]] = defaultdict(Counter)
        for use, kernel in inferred:
            tally[use.path, use.site.line][engines.get(id(kernel))] += 1
        result: list[Registered] = []
        opened: set[str] = set()
        for use, entry in found:
            kernels = []
            for kernel in entry.kernels if entry.infers_engine else ():
                engine = engines.get(id(kernel))
                usual = engine or tally[use.path, use.site.line].most_common(1)[0][0]
                kernel = self._unless_compiled(_with_engine(kernel, engine))
                placed = _on_devices(kernel, devices, usual, own)
                if placed or _INFERRED in kernel.traits:
                    opened.add(entry.operator.qualified_name)
                kernels += placed or [kernel]
            result.append((use, replace(entry, kernels=tuple(kernels)) if kernels else entry))
        reason = "it has a kernel whose device is chosen at run time"
        return result, [Unread(reason, tuple(sorted(opened)))] if opened else []


def _with_engine(kernel: Implementation, engine: Engine | None) -> Implementation:
    if not engine or (kernel.engine and not kernel.composite):
        return kernel
    return replace(kernel, engine=engine.name, composite=False, traits=(*kernel.traits, AUTOMATIC))


def _inferred(kernel: Implementation, device: str) -> Implementation:
    return replace(kernel, device=device, traits=(*kernel.traits, _INFERRED))


def _on_devices(
    kernel: Implementation, devices: Sequence[str], usual: Engine | None, own: str
) -> list[Implementation]:
    """Copies of a kernel that has no device, one for each device that it probably runs on."""
    if kernel.device or kernel.composite:
        return []
    if devices or not usual:
        return [replace(kernel, device=device) for device in devices]
    words = re.split(r"[._]", kernel.symbol.rpartition(".")[0])
    device = next((device for word, device in usual.ports if word in words), own or usual.device)
    return [_inferred(kernel, device)]
