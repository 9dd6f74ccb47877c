"""How a runtime chooses a kernel, and what an inspection says of it."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import ClassVar

from opatlas.catalog.support.reasons import Reason, Why
from opatlas.catalog.support.specification import defaults, is_same_value
from opatlas.catalog.support.use import Use
from opatlas.model import Condition, Inspection, Operator, Opset, Schema, Version, version_key
from opatlas.plumbing.extensions import installed, start_extension


class RuntimeRules:
    """What a runtime does besides looking up a kernel.

    Register a subclass in `opatlas.runtimes`, under the name in its `Inspection.framework`.
    """

    devices: ClassVar[tuple[str, ...]] = ()  # those that some build of it has
    device_aliases: ClassVar[Mapping[str, str]] = {}  # other names for them
    disabled_engines: ClassVar[tuple[str, ...]] = ()  # those that are off in an ordinary program
    automatic_engines: ClassVar[tuple[str, ...]] = ()  # those that a caller need not ask for
    # Maps a pattern for a short Python name to the names to try for it: ends of aliases, or
    # `DOMAIN:NAME`. It applies to aliases that start with the name of the framework.
    short_names: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    optimizes: ClassVar[bool] = False  # it drops a model's `Node.spare` nodes before placing any
    # These operators only hold a model together, so a backend resolves them as it reads the model.
    scaffolding: ClassVar[frozenset[str]] = frozenset()
    # By a backend's package: the endings of the names of nodes that it fuses with their neighbours.
    fused: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def serves(
        self,
        versions: tuple[Version, Version | None],
        schemas: Sequence[Schema],
        schema: Schema,
        version: Version | None,
    ) -> bool:
        """Whether a kernel for `versions` serves `schema`, which is in force at `version`."""
        first, last = versions
        start, since = version_key(first), version_key(schema.version)
        if start > since:
            at = version_key(version)
            is_reached = start <= at and (last is None or at <= version_key(last))
            return last is None if version is None else is_reached
        if last is not None:
            return since <= version_key(last)
        # An open range was written for one schema, and says nothing of later ones.
        oldest = next((other for other in schemas if other.overload == schema.overload), schema)
        return start == since or oldest.version == schema.version

    def own_schema(self, opset: Opset, operator: Operator, specified: Schema) -> Schema | None:
        """The schema that the runtime uses in place of `specified`, if it has an older copy."""
        return specified

    def ordinary_overload(self, operator: Operator) -> str | None:
        """The overload that an ordinary call reaches. Without one, the best overload answers."""
        return None

    def casts(self, device: str) -> Mapping[str, str]:
        """Input types that it converts for want of a kernel, and what it converts them to."""
        return {}

    def refusal(self, schema: Schema) -> str:
        """Why the runtime rejects every use of a schema; empty if it does not."""
        return ""

    def predates_refusal(self, schema: Schema, version: Version) -> bool:
        """Whether a model of this version still runs, although `refusal` rejects its schema."""
        return False

    def built_in(self, domain: str, name: str) -> str:
        """Why an operator runs without a kernel, in any type that the device has, if it does."""
        return ""

    def objection(self, use: Use, device: str) -> str:
        """Why a kernel that is registered for a use would refuse its attributes, if it would."""
        return ""

    def rare_values(self, use: Use, schema: Schema) -> list[Condition]:
        """A use's attribute values that get a yes only if a measured call had them too."""
        return []

    def meets(self, use: Use, schema: Schema, condition: Condition) -> bool | None:
        """Whether a use meets a condition of a measured call; `None` if that cannot be told.

        If the attribute has another value, the answer is False only for the default value, since
        only that one is sure to have been measured.
        """
        given = dict(use.attributes)
        if condition.kind in ("given", "omitted"):
            is_given = any(name in given for name in condition.names)
            return is_given == (condition.kind == "given") or None
        if condition.kind != "equals" or len(condition.names) != 1:
            return None
        name, wanted = condition.names[0], condition.value
        default = defaults(schema).get(name)
        value = given.get(name, default)
        if value is None:
            return None
        if is_same_value(value, wanted):
            return True
        return False if default is not None and is_same_value(value, default) else None


PLAIN_RULES = RuntimeRules()


class BackendRules(RuntimeRules):
    """A backend reads a framework's calls as the framework does, and has none of its kernels."""

    def __init__(self, framework: RuntimeRules, package: str) -> None:
        self._framework, self._fused = framework, framework.fused.get(package, ())

    def removes(self, operator: str, node: str) -> bool:
        return operator in self._framework.scaffolding or node.endswith(self._fused)

    def ordinary_overload(self, operator: Operator) -> str | None:
        return self._framework.ordinary_overload(operator)

    def rare_values(self, use: Use, schema: Schema) -> list[Condition]:
        return self._framework.rare_values(use, schema)

    def meets(self, use: Use, schema: Schema, condition: Condition) -> bool | None:
        return self._framework.meets(use, schema, condition)


@cache
def runtime_rules(framework: str) -> RuntimeRules:
    is_known = framework in installed("runtime")
    return start_extension("runtime", framework, Path()) if is_known else PLAIN_RULES


class Runtime:
    """One inspected build, in one domain."""

    def __init__(self, build: Inspection, domain: str) -> None:
        self.build, self.name = build, build.name
        rules = runtime_rules(build.framework)
        self.rules = BackendRules(rules, build.library) if build.is_backend else rules
        self.opset = next((of for of in build.opsets if of.domain == domain), Opset(domain))
        self.ceiling = self.opset.newest if build.opsets else None  # 0: it lacks the domain

    def refusal(self, version: Version | None) -> Reason | None:
        """Why it loads nothing of this version, if that is so."""
        if self.ceiling == 0:
            return Why.LACKS_DOMAIN(self.name, self.opset.domain)
        if self.ceiling and version_key(version) > (self.ceiling,):
            return Why.OPSET_TOO_NEW(self.name, self.opset.domain, self.ceiling)
        return None
