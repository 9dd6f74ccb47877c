"""The verdicts of one catalogue, for the calls that a model or a function's body makes."""

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Self

from opatlas.catalog.builds import Choice
from opatlas.catalog.support.axes import Axes, type_axes
from opatlas.catalog.support.coverage import Coverage, cover
from opatlas.catalog.support.inspected import Inspected
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.specification import Forbidden, bind, completed
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.turning_points import TurningPoints
from opatlas.catalog.support.use import Use
from opatlas.catalog.support.verdict import Limit, Verdict, unknown
from opatlas.model import (
    SOURCE_TREE,
    Call,
    Catalog,
    Operator,
    Schema,
    Version,
    replace,
    version_key,
)
from opatlas.plumbing.errors import suggest

NESTING_LIMIT = 50
Key = tuple[str, str]


class _ChosenOperators(Mapping[Key, Operator]):
    """The operators as one choice of builds reports them, each worked out on first use."""

    def __init__(self, merged: Mapping[Key, Operator], choice: Choice) -> None:
        self._merged = merged
        self._chosen = cache(lambda key: choice.operator(merged[key]))

    def __getitem__(self, key: Key) -> Operator:
        return self._chosen(key)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._merged)

    def __len__(self) -> int:
        return len(self._merged)


class Support:
    """Answers for one catalogue."""

    def __init__(self, catalog: Catalog, operators: Mapping[Key, Operator] | None = None) -> None:
        self.catalog = catalog
        self.operators = operators or {operator.key: operator for operator in catalog.operators}
        self.inspected = Inspected(catalog)
        self.cover: Callable[[Target], Coverage] = cover
        self.turning_points = TurningPoints(self.inspected, self.called_by)
        self._axes: dict[object, Axes] = {}
        self._targets: dict[object, Target] = {}
        self._constrained: dict[tuple[str, str], set[str]] = {}  # attributes that kernels test
        self._verdicts: dict[tuple[Use, str], Verdict] = {}
        self._types: dict[str, set[str]] = {}
        self._depth = 0

    def for_choice(self, choice: Choice) -> Self:
        """For a merged catalogue: the answers of some of its builds."""
        new = copy.copy(self)
        operators = _ChosenOperators(self.operators, choice)
        Support.__init__(new, replace(self.catalog, inspected=choice.inspected), operators)
        new.inspected.devices = self.inspected.devices
        return new

    def types_on(self, device: str) -> set[str]:
        """The types that some kernel of a device takes."""
        if device not in self._types:
            kernels = (k for op in self.catalog.operators for k in op.implementations)
            lists = (of for k in kernels if k.device == device for of in k.types.values())
            self._types[device] = set().union(*lists)
        return self._types[device]

    def called_by(self, operator: Operator) -> list[Operator]:
        """The operators that its function bodies call, directly or not."""
        found = [operator]
        keys = {operator.key}
        for caller in found:
            bodies = (body for schema in caller.schemas for body in schema.expansions)
            called = {(call.domain, call.name) for body in bodies for call in body.calls} - keys
            keys |= called
            found += [self.operators[key] for key in sorted(called) if key in self.operators]
        return found[1:]

    def axes(self, operator: Operator, schema: Schema | None) -> Axes:
        key = operator.key, schema and schema.key
        if key not in self._axes:
            self._axes[key] = type_axes(operator, schema)
        return self._axes[key]

    def judge(self, use: Use, device: str) -> Verdict:
        if not (verdict := self._verdicts.get((use, device))):
            if self._depth > NESTING_LIMIT:
                return unknown(Why.ENDLESS())
            self._depth += 1
            verdict = self._verdicts[use, device] = self._judge(use, device)
            self._depth -= 1
        return verdict

    def judge_stored(self, call: Call, version: Version | None, device: str) -> Verdict:
        """Judge a call of a stored function body."""
        if operator := self.operators.get((call.domain, call.name)):
            version = self.turning_points.settled(operator, device, version)
        return self.judge(Use(call, version), device)

    def has_kernel(self, use: Use, device: str) -> bool:
        """Whether a device accepts a call, so that a runtime tries no other device."""
        target = self.target(use, device)
        try:
            return bool(target and all(map(target.candidates.take, _bindings(target, use))))
        except Forbidden:
            return False

    def target(self, use: Use, device: str) -> Target | None:
        if not (operator := self.operators.get((use.call.domain, use.call.name))):
            return None
        if operator.schemas and all(schema.is_placeholder for schema in operator.schemas):
            # No source lists the overloads, so assume that the one in the model exists.
            operator = replace(operator, schemas=(Schema(overload=use.overload, borrowed=True),))
        if operator.key not in self._constrained:
            names = (name for kernel in operator.implementations for name in kernel.constraints)
            self._constrained[operator.key] = set(names)
        values = tuple(p for p in use.attributes if p[0] in self._constrained[operator.key])
        place = device, use.version, use.overload, use.engine
        if (key := (operator.key, place, values)) not in self._targets:
            self._targets[key] = Target(self, operator, *place, dict(values))
        return self._targets[key]

    def _judge(self, use: Use, device: str) -> Verdict:
        if not (target := self.target(use, device)):
            return self._absent(use, device)
        try:
            verdicts = [target.verdict(types, use) for types in _bindings(target, use)]
        except Forbidden as error:
            return target.refusal or target.forbidden(Why.STATED(str(error)))
        verdict = max(verdicts, key=lambda verdict: (verdict.rank, verdict.result))
        # One real call either runs or not, so a partial yes leaves its answer unknown.
        if verdict.runs and verdict.has(Limit.TYPES_UNKNOWN, Limit.PARTIAL):
            verdict = replace(verdict, status="unknown")
        if target.lag and target.schema and not target.refusal:
            known = {attribute.name for attribute in target.schema.attributes}
            if extra := [name for name, _ in use.attributes if name not in known]:
                verdict = target.forbidden(Why.NO_ATTRIBUTE(extra[0]))
        if use.problem and verdict.status != "invalid":
            return target.invalid(Why.ILL_FORMED(use.problem))
        return verdict

    def _absent(self, use: Use, device: str) -> Verdict:
        domain, name = use.call.domain, use.call.name
        evidence = self.inspected.evidence(domain)
        if use.problem:
            return Verdict("invalid", Why.ILL_FORMED(use.problem), evidence)
        # A runtime's source tree states the opsets that it loads, but lacks their schemas.
        listing = (seen for seen in self.catalog.inspected if seen.build != SOURCE_TREE)
        opsets = (opset for seen in listing for opset in seen.opsets)
        newest = max((opset.newest for opset in opsets if opset.domain == domain), default=0)
        if newest and version_key(use.version) <= (newest,):
            near = suggest(name, (other for place, other in self.operators if place == domain))
            return Verdict("invalid", Why.NO_OPERATOR(domain, name, near and f".{near}"), evidence)
        runtime, _ = self.inspected.runtime(Operator(name, domain), device)
        if runtime and (cause := runtime.refusal(use.version)):
            return Verdict("no-kernel", cause, runtime.build.evidence)
        absent = Operator(name, domain, schemas=(Schema(borrowed=True),))
        if self.inspected.is_converter(absent, device):
            return Target(self, absent, device).verdict({})
        return unknown(Why.NO_SOURCE(domain, name), Limit.NOT_INSPECTED)


def _bindings(target: Target, use: Use) -> list[dict[str, str]]:
    """A use's types by parameter. Each further type in a list gives one more binding."""
    if target.schema and target.schema.is_placeholder:
        return [{}]
    if use.types is None:
        return [bind(completed(target.operator, target.schema), use.call) if target.schema else {}]
    first = dict(use.types)
    return [first, *(first | {name: kind} for name, kind in use.types if first[name] != kind)]
