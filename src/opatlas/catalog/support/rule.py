"""The one rule behind pages, `opatlas support` and `opatlas check-model`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from opatlas.catalog.support.kernels import KernelSet, needs, serving
from opatlas.catalog.support.signature import Forbidden, bind, check_types, schema_at
from opatlas.catalog.support.verdict import (
    COMPOSITE,
    CONDITIONAL,
    NOT_INSPECTED,
    TYPES_UNKNOWN,
    RuntimeRules,
    Verdict,
    describe,
)
from opatlas.errors import suggest
from opatlas.extensions import installed, load_extension
from opatlas.model import (
    UNKNOWN_TYPE,
    Call,
    Catalog,
    Expansion,
    Inspection,
    Operator,
    Schema,
    Version,
    version_key,
)

NESTING_LIMIT = 50
Body = Callable[[], "Sequence[Use] | None"]


class Use(Struct, frozen=True):
    """A call at a version. Equal uses get one verdict."""

    call: Call
    version: Version | None = None
    body: Body | None = None  # its expansion under its own attributes, if that can be had
    problem: str = ""  # why it is invalid, if whoever read it found more than types can show


@cache
def runtime_rules(framework: str) -> RuntimeRules:
    is_known = framework in installed("runtime")
    return load_extension("runtime", framework, Path())() if is_known else RuntimeRules()


class Support:
    """Answers for one catalogue."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.operators = {operator.key: operator for operator in catalog.operators}
        self._in_full: dict[str, dict[str, Inspection]] = {}
        for seen in catalog.inspected:
            for domain in seen.domains or {domain for domain, _ in self.operators}:
                for device in seen.devices:
                    self._in_full.setdefault(domain, {}).setdefault(device, seen)
        self._targets: dict[object, Target] = {}
        self._verdicts: dict[tuple[Use, str], Verdict] = {}
        self._depth = 0

    @cached_property
    def devices(self) -> list[str]:
        named = {k.device for op in self.catalog.operators for k in op.implementations}
        return sorted(named.union(*self._in_full.values()) - {""})

    def in_full(self, domain: str) -> dict[str, Inspection]:
        """The devices whose kernels were all seen in a domain, and who saw them."""
        return self._in_full.get(domain, {})

    def devices_of(self, operator: Operator) -> list[str]:
        """Those of which more can be said than "not inspected"."""
        named = {kernel.device for kernel in operator.implementations}
        return sorted(named.union(self.in_full(operator.domain)) - {""})

    def ceiling(self, domain: str, device: str) -> int | None:
        """The newest opset that a device's runtime loads: 0 for none, `None` for no known limit."""
        seen = self.in_full(domain).get(device)
        if not (seen and seen.opsets):
            return None
        return next((opset.newest for opset in seen.opsets if opset.domain == domain), 0)

    def judge(self, use: Use, device: str) -> Verdict:
        if (use, device) not in self._verdicts:
            if self._depth > NESTING_LIMIT:
                return Verdict("unknown", "its function bodies nest without end")
            self._depth += 1
            self._verdicts[use, device] = self._judge(use, device)
            self._depth -= 1
        return self._verdicts[use, device]

    def _judge(self, use: Use, device: str) -> Verdict:
        call = use.call
        if not (operator := self.operators.get((call.domain, call.name))):
            return self._absent(use)
        key = (operator.key, device, use.version)
        if key not in self._targets:
            self._targets[key] = Target(self, operator, device, use.version)
        target = self._targets[key]
        try:
            types = bind(target.schema, call) if target.schema and operator.schemas else {}
        except Forbidden as error:
            return target.refusal or Verdict("invalid", str(error))
        verdict = target.verdict(types, use.body)
        if use.problem and verdict.status != "invalid":
            return Verdict("invalid", use.problem)
        return verdict

    def _absent(self, use: Use) -> Verdict:
        domain, name = use.call.domain, use.call.name
        if use.problem:
            return Verdict("invalid", use.problem)
        opsets = (opset for seen in self.catalog.inspected for opset in seen.opsets)
        newest = max((opset.newest for opset in opsets if opset.domain == domain), default=0)
        if newest and version_key(use.version) <= (newest,):
            near = suggest(name, (other for place, other in self.operators if place == domain))
            return Verdict("invalid", f"{domain} has no operator {name}{'.' if near else ''}{near}")
        return Verdict("unknown", f"no inspected source has {domain}:{name}", NOT_INSPECTED)


class Target:
    """One operator on one device at one version (by default, the newest that the device has)."""

    def __init__(
        self,
        support: Support,
        operator: Operator,
        device: str,
        version: Version | None = None,
        overload: str = "",
    ) -> None:
        self.support, self.operator, self.device = support, operator, device
        self.seen = support.in_full(operator.domain).get(device)
        self.rules = runtime_rules(self.seen.framework) if self.seen else RuntimeRules()
        self.casts = self.rules.casts(device)
        self._ceiling = support.ceiling(operator.domain, device)
        if version is None:
            is_reached = self._ceiling and schema_at(operator, self._ceiling, overload)
            version = self._ceiling if is_reached else _newest(operator, overload)
        self.version = version
        self.schema = schema_at(operator, version, overload)
        served = serving(operator, self.schema, version) if self.schema else []
        self.kernels = KernelSet([kernel for kernel in served if kernel.device == device])
        self._deviceless = [kernel for kernel in served if not kernel.device]
        self.expansions = _in_force(self.schema.expansions, version) if self.schema else []
        self.refusal = self._refusal()

    def _refusal(self) -> Verdict | None:
        """The verdict, if the version alone decides it."""
        if not self.schema:
            since = self.operator.schemas[0].version
            return Verdict("invalid", f"{self.operator.name} does not exist before version {since}")
        if self.schema.deprecated and self.rules.refuses_deprecated:
            return Verdict("invalid", f"it is deprecated as of version {self.schema.version}")
        if self.seen and self._ceiling is not None and version_key(self.version) > (self._ceiling,):
            runtime, domain = f"{self.seen.framework} {self.seen.version}", self.operator.domain
            if not self._ceiling:
                return Verdict("no-kernel", f"{runtime} does not have the domain {domain}")
            return Verdict("no-kernel", f"{runtime} loads {domain} up to opset {self._ceiling}")
        return None

    def verdict(self, types: Mapping[str, str], body: Body | None = None) -> Verdict:
        """A type parameter that `types` leaves out is one that the call does not use."""
        try:
            check_types(self.schema or Schema(), types)
        except Forbidden as error:
            return Verdict("invalid", str(error))
        if self.refusal:
            return self.refusal
        if open_types := [name for name, kind in types.items() if kind == UNKNOWN_TYPE]:
            reason = f"the type of {', '.join(open_types)} could not be inferred"
            return Verdict("unknown", reason, TYPES_UNKNOWN)
        kernel, is_possible = self.kernels.match(types)
        untyped = f"{self.device} has a kernel, but its types are unknown"
        if kernel and not (kernel.types or kernel.types_known):
            extra = f"; it needs {needs(kernel)}" if needs(kernel) else ""
            return Verdict("native", untyped + extra, CONDITIONAL if extra else TYPES_UNKNOWN)
        if kernel:
            reason = f"{self.device} has a kernel{_for(types)}"
            if condition := needs(kernel):
                return Verdict("native", f"{reason}; it needs {condition}", CONDITIONAL)
            return Verdict("native", reason)
        if is_possible:
            return Verdict("unknown", untyped, TYPES_UNKNOWN)
        return self._without_kernel(types, body)

    def _without_kernel(self, types: Mapping[str, str], body: Body | None) -> Verdict:
        if any(kernel.composite for kernel in self._deviceless):
            reason = "it is composite: it runs where the operators that it calls do"
            return Verdict("unknown", reason, COMPOSITE)
        if self._deviceless:
            return Verdict("unknown", "it has a kernel whose device is not known")
        has_others = any(kernel.device == self.device for kernel in self.operator.implementations)
        lack = _for(types) if self.kernels.kernels else ""
        if has_others and not lack and self.version is not None:
            lack = f" that covers version {self.version}"
        if not (self.seen and self.schema):
            partly = f" in full, and no kernel was seen{lack}" if has_others else ""
            return Verdict("unknown", f"{self.device} was not inspected{partly}", NOT_INSPECTED)
        missing = f"{self.device} has no kernel{lack}"
        cast = self._cast(self.schema, types)
        # A runtime replaces a node by its body before it thinks of casting.
        if expanded := self._expand(types, body):
            if cast and expanded.status == "unknown":
                return cast
            return Verdict(expanded.status, f"{missing}, and {expanded.reason}")
        special = self.rules.without_kernel(*self.operator.key, self.schema)
        return cast or special or Verdict("no-kernel", missing)

    def _cast(self, schema: Schema, types: Mapping[str, str]) -> Verdict | None:
        changed = {name: self.casts[kind] for name, kind in types.items() if kind in self.casts}
        if not any(formal.type in changed for formal in schema.inputs):
            return None
        if not self.kernels.match({**types, **changed})[0]:
            return None
        steps = dict.fromkeys(f"{types[name]} in {kind}" for name, kind in changed.items())
        return Verdict("cast", f"{self.device} computes {' and '.join(steps)}")

    def _expand(self, types: Mapping[str, str], body: Body | None) -> Verdict | None:
        if not self.expansions:
            return None
        uses = (body() if body else None) or self._stored_body(types)
        if not uses:
            return Verdict("unknown", "it may be a function whose body was not collected")
        verdicts = [(use.call.name, self.support.judge(use, self.device)) for use in uses]
        failures = [(name, verdict) for name, verdict in verdicts if not verdict.runs]
        if not failures:
            names = ", ".join(sorted({name for name, _ in verdicts}))
            return Verdict("function", f"it expands into {names}, which run")
        name, verdict = min(failures, key=lambda failure: failure[1].status == "unknown")
        reason = f"its function body needs {name}: {verdict.reason}"
        return Verdict("unknown" if verdict.status == "unknown" else "no-kernel", reason)

    def _stored_body(self, types: Mapping[str, str]) -> list[Use]:
        for expansion in self.expansions:
            if all(types.get(name, of[0]) in of for name, of in expansion.types.items() if of):
                bound = {name: UNKNOWN_TYPE for name in expansion.types} | dict(types)
                return [Use(_substituted(call, bound), self.version) for call in expansion.calls]
        return []


def _substituted(call: Call, types: Mapping[str, str]) -> Call:
    inputs, outputs = (tuple(map(types.get, side, side)) for side in (call.inputs, call.outputs))
    return Call(call.name, call.domain, inputs, outputs)


def _for(types: Mapping[str, str]) -> str:
    return f" for {describe(types)}" if types else ""


def _newest(operator: Operator, overload: str) -> Version | None:
    versions = [schema.version for schema in operator.schemas if schema.overload == overload]
    versions += [kernel.versions[0] for kernel in operator.implementations if kernel.versions]
    return max(versions, key=version_key, default=None)


def _in_force(expansions: Iterable[Expansion], version: Version | None) -> list[Expansion]:
    begun = [body for body in expansions if version_key(body.since) <= version_key(version)]
    latest = max((body.since or 0 for body in begun), default=0)
    return [body for body in begun if (body.since or 0) == latest]
