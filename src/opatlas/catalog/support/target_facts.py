"""The facts that bear on one overload, on one device, at one version."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Protocol

from opatlas.catalog.support.axes import OTHER_TYPES, Axes
from opatlas.catalog.support.candidate_kernels import Candidates
from opatlas.catalog.support.function_bodies import StoredBody, in_force
from opatlas.catalog.support.inspected import Inspected
from opatlas.catalog.support.kernels import serving
from opatlas.catalog.support.reasons import Reason, Why
from opatlas.catalog.support.runtime import PLAIN_RULES
from opatlas.catalog.support.specification import defaults, schema_at
from opatlas.catalog.support.turning_points import TurningPoints
from opatlas.catalog.support.use import Use
from opatlas.catalog.support.verdict import Caveat, Verdict
from opatlas.model import (
    ELEMENT_TYPES,
    Call,
    Evidence,
    Operator,
    Schema,
    Version,
    type_order,
    version_key,
)


class Judge(Protocol):
    """What a target needs to know of the rest of the catalogue."""

    inspected: Inspected
    turning_points: TurningPoints
    operators: Mapping[tuple[str, str], Operator]

    def judge(self, use: Use, device: str) -> Verdict: ...
    def judge_stored(self, call: Call, version: Version | None, device: str) -> Verdict: ...
    def types_on(self, device: str) -> set[str]: ...
    def axes(self, operator: Operator, schema: Schema | None) -> Axes: ...


class TargetFacts:
    """The schema, kernels and runtime for one question. The default version is the newest.

    With `engine`, only that engine's kernels count. With `attributes`, the target is a real call
    that sets them, so only the kernels that such a call reaches count.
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
        self.overload, self.engine, self.is_real_call = overload, engine, attributes is not None
        runtime, self.is_seen_in_full = support.inspected.runtime(operator, device)
        self.runtime, self.rules = runtime, runtime.rules if runtime else PLAIN_RULES
        self.is_backend = bool(runtime and runtime.build.is_backend)
        self.evidence: Evidence = runtime.build.evidence if runtime else ""
        self.casts, self.built_in = self.rules.casts(device), self.rules.built_in(*operator.key)
        if version is None:
            version = default_version(operator, runtime.ceiling if runtime else None, overload)
        self.version = version
        self.schema = self.specified = schema_at(operator, version, overload)
        self.lag: Reason | None = None  # set if the runtime has an older schema than the specified
        if runtime and self.specified:
            self.schema = self.rules.own_schema(runtime.opset, operator, self.specified)
            if self.schema is not self.specified:
                self.lag = Why.LAGS(runtime.name, self.specified.version, operator.name)
        self._choose_kernels(attributes)
        bodies = self.schema.expansions if self.schema and not self.is_backend else ()
        self.expansions = in_force(bodies, version)

    def _choose_kernels(self, attributes: Mapping[str, str] | None) -> None:
        operator, schema = self.operator, self.schema
        kernels = () if self.is_backend else operator.implementations
        nearby = [kernel for kernel in kernels if kernel.device in ("", self.device)]
        self.has_any_kernel = any(kernel.device for kernel in nearby)  # of any version or overload
        served = (
            serving(nearby, operator.schemas, schema, self.version, self.rules) if schema else []
        )
        values = {**defaults(schema), **attributes} if schema and attributes is not None else None
        self.candidates = Candidates(served, self.rules, self.engine, values)
        self.kernels, self.generic = self.candidates.own, self.candidates.generic

    @cached_property
    def axes(self) -> Axes:
        """The types to try, by parameter.

        If a parameter allows any type, list also those that the runtime casts or runs without a
        kernel.
        """
        axes = self.support.axes(self.operator, self.schema)
        apart = {*self.casts, *(ELEMENT_TYPES if self.expansions else ())}
        apart.update(self.support.types_on(self.device) if self.built_in else ())
        return {
            name: (*sorted(apart.union(of[:-1]), key=type_order), OTHER_TYPES)
            if apart and OTHER_TYPES in of
            else of
            for name, of in axes.items()
        }

    @cached_property
    def bodies(self) -> list[StoredBody]:
        judge = partial(self.support.judge_stored, version=self.version, device=self.device)
        return [StoredBody(expansion, judge) for expansion in self.expansions]

    def forbidden(self, cause: Reason) -> Verdict:
        """`invalid`; but `no-kernel` if only the runtime's older schema forbids the call."""
        return self.no_kernel(Why.AND(self.lag, cause)) if self.lag else self.invalid(cause)

    def invalid(self, cause: Reason, *caveats: Caveat) -> Verdict:
        evidence = self.support.inspected.evidence(self.operator.domain)
        return Verdict("invalid", cause, evidence, caveats)

    def no_kernel(self, cause: Reason, *caveats: Caveat) -> Verdict:
        return Verdict("no-kernel", cause, self.evidence, caveats)


def default_version(operator: Operator, ceiling: int | None, overload: str) -> Version | None:
    """The newest that a runtime with this ceiling loads, or else the newest that is known."""
    if ceiling and schema_at(operator, ceiling, overload):
        return ceiling
    versions = [s.version for s in operator.schemas if s.overload == overload]
    versions += [kernel.versions[0] for kernel in operator.implementations if kernel.versions]
    versions += [call.version for call in operator.observations]
    return max(dict.fromkeys(versions), key=version_key, default=None)
