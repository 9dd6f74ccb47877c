"""What is published of a catalogue. It is decided here, once, and every output starts from it."""

import copy
import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import filterfalse
from typing import Self

from opatlas.catalog.names import Key
from opatlas.catalog.partial_update import with_operators
from opatlas.catalog.paths import operator_pages
from opatlas.catalog.patterns import Patterns
from opatlas.catalog.published_fields import published
from opatlas.catalog.settings import Settings
from opatlas.model import (
    Call,
    Case,
    Catalog,
    Comparison,
    Condition,
    Inspection,
    Observation,
    Operator,
    Opset,
    Schema,
    Unread,
    replace,
)
from opatlas.plumbing.errors import OpatlasError

UNPUBLISHED = "unpublished"


def choose_pages(
    present: set[Key],
    removed: set[Key],
    settings: Settings,
    patterns: Patterns,
    leaves_out: Callable[[str], bool],
) -> dict[Key, str]:
    """The page of each operator that may be shown; for a `removed` one, the page it would have."""
    keys = patterns.names(settings.include, "`include`") if settings.include else present | removed
    keys -= patterns.names(settings.exclude, "`exclude`")
    if present and not keys & present:
        raise OpatlasError(
            f"`include` and `exclude` leave none of the {len(present)} operators. "
            "Their patterns match a name or `domain:name`."
        )
    pages = operator_pages(keys & removed) | operator_pages(keys & present)
    return {key: page for key, page in pages.items() if not leaves_out(page)}


class Publication:
    """A catalogue without the `hidden` operators and their names.

    A function body still calls a hidden operator, under a name such as "unpublished operator 1".
    """

    def __init__(self, whole: Catalog, hidden: list[Operator], like: Self | None = None) -> None:
        """With `like`, hidden operators get the same placeholder names as in that publication."""
        self._hidden = {operator.key for operator in hidden}
        self._stand_ins: dict[Key, Key] = dict(like._stand_ins) if like else {}
        self.catalog = self.judged = whole  # `judged` has the hidden ones too: verdicts need them
        if not self._hidden:
            return
        keys = {operator.key for operator in whole.operators} - self._hidden
        self._names = {op.name for op in hidden} - {name for _, name in keys}
        self._domains = {op.domain for op in hidden} - {domain for domain, _ in keys}
        shown = (op for op in whole.operators if op.key in keys)
        self._aliases = {name for op in hidden for name in op.aliases}.difference(
            *((op.name, *op.aliases) for op in shown)
        )
        self._qualified = {name for op in hidden for name in (op.qualified_name, *op.overloads)}
        operators = tuple(map(self._operator, whole.operators))
        inspected = tuple(map(self._without_reasons, whole.inspected))
        self.judged = replace(whole, operators=operators, inspected=inspected)
        emptied = {op.tier for op in hidden} - {op.tier for op in operators if op.key in keys}
        # The first tier also takes the operators that name none.
        tiers = (*whole.tiers[:1], *(tier for tier in whole.tiers[1:] if tier not in emptied))
        self.catalog = replace(
            whole,
            tiers=tiers,
            operators=tuple(op for op in operators if op.key in keys),
            inspected=tuple(filter(None, map(self._inspection, whole.inspected))),
        )

    def revised(self, operators: Sequence[Operator]) -> tuple[Self, list[Operator]]:
        """Return a copy in which these operators are replaced, and those of them that are shown."""
        new = copy.copy(self)
        judged = list(map(self._operator, operators) if self._hidden else operators)
        shown = [operator for operator in judged if operator.key not in self._hidden]
        new.judged = with_operators(self.judged, judged)
        new.catalog = with_operators(self.catalog, shown) if self._hidden else new.judged
        return new, shown

    @property
    def stand_ins(self) -> dict[Key, Operator]:
        """The hidden operators that are called, by the key under which they are called."""
        called = (op for op in self.judged.operators if op.key in self._stand_ins)
        return {self._stand_ins[op.key]: op for op in called}

    def _discreet(self, text: str, instead: str) -> str:
        """Return `text`, or `instead` if the text names a hidden operator."""
        return instead if text and self._masked(text) != text else text

    @cached_property
    def _masked(self) -> Callable[[str], str]:
        """Puts `…` for each hidden name in a text. Measured calls repeat their texts."""
        words = (self._names | self._aliases | self._domains) - {""}
        names = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
        mention = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)
        return cache(partial(mention.sub, "…"))

    def _operator(self, operator: Operator) -> Operator:
        conflicts = (self._discreet(text, "Another source differs.") for text in operator.conflicts)
        return published(
            operator,
            schemas=tuple(map(self._schema, operator.schemas)),
            observations=tuple(map(self._observation, operator.observations)),
            conflicts=tuple(dict.fromkeys(conflicts)),
        )

    def _schema(self, schema: Schema) -> Schema:
        bodies = [published(b, calls=tuple(map(self._call, b.calls))) for b in schema.expansions]
        facts = {
            label: kept
            for label, values in schema.facts.items()
            if (kept := tuple(filterfalse(self._is_hidden, values)))
        }
        definition = self._discreet(schema.definition, "")
        return published(schema, expansions=tuple(bodies), facts=facts, definition=definition)

    def _is_hidden(self, name: str) -> bool:
        """Whether a whole text is the name of a hidden operator, or of one in a hidden domain."""
        is_known = name in self._names or name in self._aliases or name in self._qualified
        return is_known or (":" in name and name.partition(":")[0] in self._domains)

    def _observation(self, seen: Observation) -> Observation:
        calls = tuple(filterfalse(self._is_hidden, seen.calls))
        return published(
            seen,
            calls=calls,
            message=self._discreet(seen.message, ""),
            detail=self._masked(seen.detail),
            cases=tuple(map(self._case, seen.cases)),
            sample=self._masked(seen.sample),
            comparison=seen.comparison and self._comparison(seen.comparison),
        )

    def _comparison(self, compared: Comparison) -> Comparison:
        return published(
            compared,
            reference=self._masked(compared.reference),
            worst_input=self._masked(compared.worst_input),
            worst_result=self._masked(compared.worst_result),
            worst_expected=self._masked(compared.worst_expected),
            script=self._discreet(compared.script, ""),
            cases=tuple(map(self._case, compared.cases)),
        )

    def _case(self, case: Case) -> Case:
        return published(case, conditions=tuple(map(self._condition, case.conditions)))

    def _condition(self, condition: Condition) -> Condition:
        """Masks hidden names, and keeps the condition, because verdicts depend on its case."""
        names = tuple(map(self._masked, condition.names))
        return published(condition, names=names, value=self._masked(condition.value))

    def _call(self, call: Call) -> Call:
        if (key := (call.domain, call.name)) in self._hidden:
            fresh = UNPUBLISHED, f"{UNPUBLISHED} operator {len(self._stand_ins) + 1}"
            key = self._stand_ins.setdefault(key, fresh)
        return published(call, domain=key[0], name=key[1])

    def _without_reasons(self, build: Inspection) -> Inspection:
        """Remove hidden names from a build's reasons only, since verdicts need its other lists."""
        unread = (self._unread(gap, gap.names) for gap in build.unread)
        return replace(build, unread=tuple(unread))

    def _unread(self, gap: Unread, names: tuple[str, ...]) -> Unread:
        reason = self._discreet(gap.reason, "some of the code could not be read")
        return published(gap, reason=reason, file=self._discreet(gap.file, ""), names=names)

    def _inspection(self, build: Inspection) -> Inspection | None:
        """None if the inspection saw nothing but hidden operators."""
        only = tuple(name for name in build.only if name not in self._qualified)
        domains = tuple(domain for domain in build.domains if domain not in self._domains)
        if (build.only and not only) or (build.domains and not domains):
            return None
        unread = []
        for gap in build.unread:
            names = tuple(filterfalse(self._is_hidden, gap.names))
            if names or not gap.names:
                unread.append(self._unread(gap, names))
        return published(
            build,
            only=only,
            domains=domains,
            opsets=tuple(self._opset(o) for o in build.opsets if o.domain not in self._domains),
            unread=tuple(unread),
            options={name: self._masked(value) for name, value in build.options.items()},
        )

    def _opset(self, opset: Opset) -> Opset:
        hidden = {name for domain, name in self._hidden if domain == opset.domain}
        had = {name: of for name, of in opset.schemas.items() if name not in hidden}
        if opset.schemas and not had:
            # without any entry, the runtime would seem to have every schema
            had = {UNPUBLISHED: (0,)}
        return published(opset, schemas=had)
