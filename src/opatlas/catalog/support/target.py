"""The one rule: the verdict for an operator on a device at a version, in given types.

It has three steps. The call must be allowed. Then the registrations make a claim. Then the calls
that were measured overrule that claim.
"""

from functools import cached_property, partial

from opatlas.catalog.support.axes import Types
from opatlas.catalog.support.measured import Measured, observations_at
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.registered import registered
from opatlas.catalog.support.specification import Forbidden, check_types
from opatlas.catalog.support.target_facts import TargetFacts
from opatlas.catalog.support.use import Use
from opatlas.catalog.support.verdict import Caveat, Limit, Verdict, unknown
from opatlas.model import UNKNOWN_TYPE, Observation, Operator, Schema


class Target(TargetFacts):
    def verdict(self, types: Types, use: Use | None = None) -> Verdict:
        """A type parameter that `types` leaves out is one that the call does not use."""
        if stopped := self._not_allowed(types):
            return stopped
        claim = registered(self, types, use.body if use else None)
        if use and (settled := self._by_attributes(types, use, claim)):
            return settled
        verdict = self._by_measurements(types, use, claim)
        if use and (verdict.runs or verdict.status == "fallback"):
            for rare in self.rules.rare_values(use, self.schema or Schema()):
                if not (self.measured and self.measured.has_tried(rare)):
                    return unknown(Why.VALUE_NOT_TRIED(*rare.names, rare.value))
        return verdict

    def unmeasured_verdict(self, types: Types) -> Verdict:
        """The verdict from the schema and the registrations, ignoring measurements."""
        return self._not_allowed(types) or registered(self, types, None)

    def of(self, operator: Operator) -> "Target":
        """The same target for another operator with the same cache key."""
        if operator is self.operator:
            return self
        return Target(self.support, operator, self.device, self.version, self.overload)

    def _not_allowed(self, types: Types) -> Verdict | None:
        try:
            if self.schema:
                check_types(self.schema, types)
        except Forbidden as error:
            return (self.lag and self.refusal) or self.forbidden(Why.STATED(str(error)))
        if UNKNOWN_TYPE in types.values() and not self.refusal:
            names = ", ".join(name for name, kind in types.items() if kind == UNKNOWN_TYPE)
            return unknown(Why.NOT_INFERRED(names), Limit.TYPES_UNKNOWN)
        return self.refusal

    @cached_property
    def refusal(self) -> Verdict | None:
        """The verdict, if the version or the release alone decides it."""
        operator, runtime, version = self.operator, self.runtime, self.version
        if not self.specified:
            since = next(s.version for s in operator.schemas if s.overload == self.overload)
            return self.invalid(
                Why.NOT_YET(operator.name, since), Caveat(Limit.NOT_YET, str(since))
            )
        if lacking := self.support.inspected.lacking(operator, runtime, self.device):
            return Verdict("no-kernel", Why.REMOVED(lacking.name, operator.name), lacking.evidence)
        if runtime and (cause := runtime.refusal(version)):
            return self.no_kernel(cause)
        if not self.schema:
            return self.no_kernel(self.lag) if self.lag else None
        if not (words := self.rules.refusal(self.schema)):
            return None
        is_spared = version is not None and self.rules.predates_refusal(self.schema, version)
        return None if is_spared else self.invalid(Why.STATED(words))

    def _by_attributes(self, types: Types, use: Use, claim: Verdict) -> Verdict | None:
        """The verdict, if a real call's attributes make the measured calls irrelevant to it."""
        if claim.is_refusal and claim.has(Limit.CONDITIONAL):  # no kernel takes one of its values
            return claim
        if objection := self.rules.objection(use, self.device):
            if claim.status in ("native", "cast"):
                caveats = (Caveat(Limit.RAISES),)
                return Verdict("no-kernel", Why.STATED(objection), claim.evidence, caveats)
            if self.measured and not self.is_seen_in_full:
                return unknown(Why.ATTRIBUTES_NOT_TRIED())
        # The measured calls used the function body for the default attributes.
        has_own_body = self.measured and use.body and claim.status != "unknown"
        return claim if has_own_body and claim.runs != registered(self, types, None).runs else None

    def _by_measurements(self, types: Types, use: Use | None, claim: Verdict) -> Verdict:
        if not (measured := self.measured):
            return claim
        # If an unconstrained kernel failed in one type, untested types are unknown.
        free = types.keys() - self.kernels.listed.keys() - self.generic.listed.keys()
        if claim.status == "native" and any(measured.doubts(name, types[name]) for name in free):
            claim = unknown(claim.cause)
        meets = partial(self.rules.meets, use, self.schema or Schema()) if use else None
        return measured.verdict(types, claim, meets)

    @cached_property
    def calls(self) -> list[Observation]:
        """The measured calls for this device, overload and version."""
        operator, schema = self.operator, self.specified
        if not (operator.observations and schema) or self.engine or self.refusal:
            return []
        is_ordinary = self.rules.ordinary_overload(operator) in (None, self.overload)
        place = self.device, self.schema or schema, self.version
        return observations_at(operator, *place, is_ordinary)

    @cached_property
    def measured(self) -> Measured | None:
        if not (self.specified and self.calls):
            return None
        setups = self.support.inspected.setups(self.operator.domain, self.device)
        return Measured(self.calls, self.specified, self.axes, setups)
