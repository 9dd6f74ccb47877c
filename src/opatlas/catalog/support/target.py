"""The one rule: the verdict for an operator on a device at a version, in given types."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Protocol

from opatlas.catalog.support.axes import OTHER_TYPES, Axes
from opatlas.catalog.support.candidate_kernels import Candidates
from opatlas.catalog.support.function_bodies import in_force, stored_body
from opatlas.catalog.support.inspected import Inspected
from opatlas.catalog.support.kernels import needs, serving
from opatlas.catalog.support.measured import Measured, observations_at
from opatlas.catalog.support.runtime import PLAIN_RULES
from opatlas.catalog.support.specification import Forbidden, check_types, defaults, schema_at
from opatlas.catalog.support.use import Body, Use
from opatlas.catalog.support.verdict import Caveat, Limit, Status, Verdict, for_types, unknown
from opatlas.model import (
    ELEMENT_TYPES,
    EVIDENCE,
    ON_HOST,
    UNKNOWN_TYPE,
    Evidence,
    Implementation,
    Operator,
    Schema,
    Version,
    replace,
    type_order,
    version_key,
)


class Judge(Protocol):
    """What a target needs to know of the rest of the catalogue."""

    inspected: Inspected

    def judge(self, use: Use, device: str) -> Verdict: ...
    def types_on(self, device: str) -> set[str]: ...
    def axes(self, operator: Operator, schema: Schema | None) -> Axes: ...


class Target:
    """One overload on one device at one version (by default, the newest that the device has).

    With `engine`, only that engine's kernels count. With `attributes`, it stands for real calls
    that set them, so only the kernels that such a call reaches count.
    """

    def __init__(
        self,
        support: Judge,
        operator: Operator,
        device: str,
        version: Version | None = None,
        overload: str = "",
        engine: str = "",
        attributes: Mapping[str, str] | None = None,
    ) -> None:
        self.support, self.operator, self.device = support, operator, device
        self.overload, self.engine, self._is_real = overload, engine, attributes is not None
        runtime, self._is_listed = support.inspected.runtime(operator, device)
        self.runtime, self.rules = runtime, runtime.rules if runtime else PLAIN_RULES
        self._unread = ""
        if runtime and self._is_listed:
            self._unread = support.inspected.unread(operator, device, runtime.build)
        self.casts, self.built_in = self.rules.casts(device), self.rules.built_in(*operator.key)
        if version is None:
            version = default_version(operator, runtime.ceiling if runtime else None, overload)
        self.version = version
        self.schema = specified = schema_at(operator, version, overload)
        self.lag = ""  # how the runtime is behind the specification on this operator
        if runtime and specified:
            self.schema = self.rules.own_schema(runtime.opset, operator, specified)
            if self.schema is not specified:
                self.lag = f"{runtime.name} lacks version {specified.version} of {operator.name}"
        self._choose_kernels(attributes)
        self.expansions = in_force(self.schema.expansions, version) if self.schema else []
        self.refusal = self._refusal()
        self.measured = None
        if operator.observations and specified and not (engine or self.refusal):
            is_ordinary = self.rules.ordinary_overload(operator) in (None, overload)
            calls = observations_at(
                operator, device, self.schema or specified, version, is_ordinary
            )
            self.measured = Measured(calls, specified, self.axes) if calls else None

    def _choose_kernels(self, attributes: Mapping[str, str] | None) -> None:
        operator, schema = self.operator, self.schema
        nearby = [k for k in operator.implementations if k.device in ("", self.device)]
        self._has_kernels = any(kernel.device for kernel in nearby)  # of any version or overload
        served = (
            serving(nearby, operator.schemas, schema, self.version, self.rules) if schema else []
        )
        values = {**defaults(schema), **attributes} if schema and attributes is not None else None
        self.candidates = Candidates(served, self.rules, self.engine, values)
        self.kernels, self.generic = self.candidates.own, self.candidates.generic
        is_uncovered = self._has_kernels and not (self.kernels.kernels or self.engine)
        self._uncovered = self.version if is_uncovered else None

    @cached_property
    def axes(self) -> Axes:
        """Where any type is allowed, they also name those that this device treats apart."""
        axes = self.support.axes(self.operator, self.schema)
        apart = {*self.casts, *(ELEMENT_TYPES if self.expansions else ())}
        apart.update(self.support.types_on(self.device) if self.built_in else ())
        return {
            name: (*sorted(apart.union(of[:-1]), key=type_order), OTHER_TYPES)
            if apart and OTHER_TYPES in of
            else of
            for name, of in axes.items()
        }

    def of(self, operator: Operator) -> "Target":
        """The same for an operator that is like this one, and has its own names."""
        if operator is self.operator:
            return self
        return Target(self.support, operator, self.device, self.version, self.overload)

    def forbidden(self, reason: str) -> Verdict:
        if self.lag:
            return self._no_kernel(f"{self.lag}, and {reason}")
        return self.invalid(reason)

    def invalid(self, reason: str, *caveats: Caveat) -> Verdict:
        evidence = self.support.inspected.evidence(self.operator.domain)
        return Verdict("invalid", reason, evidence, caveats)

    def _no_kernel(self, reason: str) -> Verdict:
        return Verdict("no-kernel", reason, self._evidence)

    @property
    def _evidence(self) -> Evidence:
        return self.runtime.build.evidence if self.runtime else ""

    def _refusal(self) -> Verdict | None:
        """The verdict, if the version alone decides it."""
        if not (self.schema or self.lag):
            since = next(s.version for s in self.operator.schemas if s.overload == self.overload)
            reason = f"{self.operator.name} does not exist before version {since}"
            return self.invalid(reason, Caveat(Limit.NOT_YET, str(since)))
        if self.runtime and (reason := self.runtime.refusal(self.version)):
            return self._no_kernel(reason)
        if self.schema and (reason := self.rules.refusal(self.schema)):
            version = self.version
            is_spared = version is not None and self.rules.predates_refusal(self.schema, version)
            return None if is_spared else self.invalid(reason)
        return None if self.schema else self._no_kernel(self.lag)

    def verdict(self, types: Mapping[str, str], use: Use | None = None) -> Verdict:
        """A type parameter that `types` leaves out is one that the call does not use."""
        try:
            if self.schema:
                check_types(self.schema, types)
        except Forbidden as error:
            return (self.lag and self.refusal) or self.forbidden(str(error))
        if self.refusal:
            return self.refusal
        if UNKNOWN_TYPE in types.values():
            names = ", ".join(name for name, kind in types.items() if kind == UNKNOWN_TYPE)
            return unknown(f"the type of {names} could not be inferred", Limit.TYPES_UNKNOWN)
        claimed = self._claim(types, use.body if use else None)
        # The calls that were measured say nothing of an attribute's value that no kernel takes.
        if claimed.is_refusal and claimed.has(Limit.CONDITIONAL):
            return claimed
        objection = self.rules.objection(use, self.device) if use else ""
        if objection and claimed.status in ("native", "cast"):
            return Verdict("no-kernel", objection, claimed.evidence, (Caveat(Limit.RAISES),))
        if not self.measured:
            return claimed
        if objection and not self._is_listed:
            return unknown("it was not tried with these attributes, which kernels often refuse")
        # Nor do they say anything of a body that differs from the one for default attributes.
        is_own_body = use and use.body and claimed.status != "unknown"
        if is_own_body and claimed.runs != self._claim(types, None).runs:
            return claimed
        # A kernel that is registered for any type, and refuses some, vouches for none.
        free = types.keys() - self.kernels.listed.keys() - self.generic.listed.keys()
        if claimed.status == "native" and any(self.measured.doubts(n, types[n]) for n in free):
            claimed = unknown(claimed.reason)
        meets = partial(self.rules.meets, use, self.schema or Schema()) if use else None
        return self.measured.verdict(types, claimed, meets)

    def _claim(self, types: Mapping[str, str], body: Body | None) -> Verdict:
        """What the registrations say."""
        kernels, is_certain = self.kernels.match(types)
        if not kernels and self.generic.kernels:
            kernels, is_certain = self.generic.match(types)
        is_special = all(map(self.candidates.special_engine, kernels))
        if self.candidates.raising and is_special:
            reason = f"its kernel for {self.device} only raises an error"
            return Verdict(
                "no-kernel", reason, self.candidates.raising[0].evidence, (Caveat(Limit.RAISES),)
            )
        # A composite kernel serves whatever does not ask for one of the device's special engines.
        if not kernels or (self.candidates.is_composite and is_special):
            return self._without_kernel(types, body)
        if all(kernel.condition for kernel in kernels) and (cast := self._cast(types)):
            computing, _ = self.kernels.match(self._computed(types))
            if not all(kernel.condition for kernel in computing):
                build = f"a build with {kernels[0].condition} has a kernel"
                return replace(cast, reason=f"{cast.reason}; {build}")
        return self._with_kernels(kernels, types, is_certain)

    def _with_kernels(
        self, kernels: list[Implementation], types: Mapping[str, str], is_certain: bool
    ) -> Verdict:
        evidence = min([kernel.evidence for kernel in kernels], key=EVIDENCE.index)
        status: Status = "native" if is_certain else "unknown"
        reason, caveats = f"{self.device} has a kernel{for_types(types)}", []
        if is_certain and all(map(_is_plain, kernels)):  # as most are
            return Verdict(status, reason, evidence)
        if not is_certain and (hinted := [k for k in kernels if _is_hinted(k, types)]):
            kernels, status, evidence = hinted, "native", "hinted"
            reason = f"the body of a {self.device} kernel has a case{for_types(types)}"
        elif not (is_certain and any(kernel.types or kernel.types_known for kernel in kernels)):
            named = kernels[0].types
            which = f" for {', '.join(name for name in types if name not in named)}" * bool(named)
            reason = f"{self.device} has a kernel, but its types{which} are unknown"
            caveats.append(Caveat(Limit.TYPES_UNKNOWN))
        engines = [self.candidates.special_engine(kernel) for kernel in kernels]
        wants = [needs(kernel, engine) for kernel, engine in zip(kernels, engines, strict=True)]
        if self._is_real and all(kernel.constraints for kernel in kernels):
            status = "unknown"  # the call does not say what the kernels ask about
        if all(wants):
            reason += f"; it needs {', or '.join(sorted(set(wants)))}"
            only = Caveat(Limit.ENGINE_ONLY, " or ".join(sorted(set(engines))))
            caveats.insert(0, only if all(engines) else Caveat(Limit.CONDITIONAL))
        ordinary = [k for k, engine in zip(kernels, engines, strict=True) if not engine] or kernels
        if self.device != "CPU" and all(ON_HOST in kernel.traits for kernel in ordinary):
            reason += "; it computes on the CPU"
            status = "fallback"  # in whichever types it takes
        return Verdict(status, reason, evidence, tuple(caveats))

    def _without_kernel(self, types: Mapping[str, str], body: Body | None) -> Verdict:
        if self.candidates.is_composite:
            reason = "it is composite: it runs where the operators that it calls do"
            if not self._is_listed:  # most have a kernel of their own on a device that a build has
                reason = f"{self.device} was not inspected; without a kernel there, {reason}"
            return unknown(reason, Limit.COMPOSITE)
        if self.candidates.deviceless:
            return unknown("it has a kernel whose device is not known")
        lack = for_types(types) if self.kernels.kernels else ""
        missing = f"{self.device} has no {f'{self.engine} ' * bool(self.engine)}kernel{lack}"
        if self._uncovered is not None:
            missing = f"version {self._uncovered} is not covered by a {self.device} kernel"
        caveats: tuple[Caveat, ...] = ()
        computed = self._computed(types)
        if (
            others := self.candidates.passed_over.match(types)[0]
            or self.candidates.passed_over.match(computed)[0]
        ):
            wants = sorted(
                {needs(kernel, self.candidates.special_engine(kernel)) for kernel in others}
            )
            missing = f"{self.device}'s kernel{for_types(types)} needs {', or '.join(wants)}"
            if not all(map(self.candidates.special_engine, others)):
                caveats = (Caveat(Limit.CONDITIONAL),)
        if not (self._is_listed and self.runtime and self.schema):
            reason = f"{self.device} was not inspected"
            reason += f" in full; as far as it was, {missing}" if self._has_kernels else ""
            return unknown(reason, Limit.NOT_INSPECTED)
        if self._unread:
            reason = f"{missing} in what was read, but {self._unread}"
            return unknown(reason, Limit.NOT_INSPECTED)
        cast = self._cast(types)
        # A runtime replaces a node by its body before it thinks of casting.
        if expanded := self._expand(types, body):
            if cast and expanded.status == "unknown":
                return cast
            return replace(expanded, reason=f"{missing}, and {expanded.reason}")
        if self.built_in and self.support.types_on(self.device).issuperset(types.values()):
            return Verdict("native", self.built_in, self._evidence)
        return cast or replace(self._no_kernel(missing), caveats=caveats)

    def _computed(self, types: Mapping[str, str]) -> dict[str, str]:
        return {name: self.casts.get(kind, kind) for name, kind in types.items()}

    def _cast(self, types: Mapping[str, str]) -> Verdict | None:
        changed = {name: self.casts[kind] for name, kind in types.items() if kind in self.casts}
        if not (self.schema and any(formal.type in changed for formal in self.schema.inputs)):
            return None
        if not self.kernels.match(self._computed(types))[1]:
            return None
        steps = dict.fromkeys(f"{types[name]} in {kind}" for name, kind in changed.items())
        return Verdict("cast", f"{self.device} computes {' and '.join(steps)}", self._evidence)

    def _expand(self, types: Mapping[str, str], body: Body | None) -> Verdict | None:
        if not self.expansions:
            return None
        uses = body() if body else None
        if uses is not None and not uses:
            return self._no_kernel("its function body cannot be built for these inputs")
        if not (uses := uses or stored_body(self.expansions, types, self.version)):
            return unknown("it may be a function whose body was not collected")
        verdicts = [(use.call.name, self.support.judge(use, self.device)) for use in uses]
        failures = [(name, verdict) for name, verdict in verdicts if not verdict.runs]
        if not failures:
            names = ", ".join(sorted({name for name, _ in verdicts}))
            caveats = tuple(dict.fromkeys(c for _, verdict in verdicts for c in verdict.caveats))
            return Verdict(
                "function", f"it expands into {names}, which run", self._evidence, caveats
            )
        name, verdict = min(failures, key=lambda failure: failure[1].status == "unknown")
        reason = f"its function body needs {name}: {verdict.reason}"
        return unknown(reason) if verdict.status == "unknown" else self._no_kernel(reason)


def default_version(operator: Operator, ceiling: int | None, overload: str) -> Version | None:
    """The newest that a runtime with this ceiling loads, or else the newest that is known."""
    if ceiling and schema_at(operator, ceiling, overload):
        return ceiling
    versions = [s.version for s in operator.schemas if s.overload == overload]
    versions += [kernel.versions[0] for kernel in operator.implementations if kernel.versions]
    versions += [call.version for call in operator.observations]
    return max(dict.fromkeys(versions), key=version_key, default=None)


def _is_plain(kernel: Implementation) -> bool:
    has_limits = kernel.engine or kernel.condition or kernel.constraints or kernel.traits
    return kernel.types_known and not has_limits


def _is_hinted(kernel: Implementation, types: Mapping[str, str]) -> bool:
    tested = [kind in kernel.hints[name] for name, kind in types.items() if name in kernel.hints]
    return bool(tested) and all(tested)
