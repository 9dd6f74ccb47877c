"""A merged catalogue as it is published: chosen, ranked, and with a page for each operator."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import Struct

from opatlas.catalog.paths import operator_pages
from opatlas.catalog.tiers import NO_SCHEMA, name_matcher, tier_chooser
from opatlas.errors import OpatlasError, Report, suggest
from opatlas.model import CORE, Catalog, Operator
from opatlas.settings import Settings

T = TypeVar("T")
_MOST_SUGGESTIONS = 20  # each one reads every name


class Entry(Struct, frozen=True, gc=False):
    operator: Operator
    rank: int
    tier: str
    page: str  # relative to the catalogue's folder


class Reference:
    """What formatters and pages work from."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings | None = None,
        *,
        baseline: Catalog | None = None,
        base: Path = Path(),
        report: Report | None = None,
    ) -> None:
        self.catalog = catalog  # whole: a published function may need an excluded operator
        self.settings = settings or Settings(sources=())
        self.baseline = baseline
        self.base = base  # relative paths in the settings start here
        self.report = report or Report()
        self.tiers, self.entries = _rank(catalog, self.settings)
        self._derived: dict[object, Any] = {}
        self._suggestions = 0

    def drop(self, is_dropped: Callable[[str], bool]) -> None:
        """Leave out operators by the path of their page, before anything is derived."""
        self.entries = tuple(entry for entry in self.entries if not is_dropped(entry.page))

    def derived(self, build: Callable[["Reference"], T]) -> T:
        """`build(self)`, worked out once: for an index that many pages share."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast(T, self._derived[build])

    @cached_property
    def by_key(self) -> dict[tuple[str, str], Entry]:
        return {entry.operator.key: entry for entry in self.entries}

    @cached_property
    def by_tier(self) -> dict[str, list[Entry]]:
        """The tiers that have operators, in rank order."""
        tiers: dict[str, list[Entry]] = {}
        for entry in self.entries:
            tiers.setdefault(entry.tier, []).append(entry)
        return tiers

    @cached_property
    def _by_spelling(self) -> dict[str, list[Entry]]:
        spellings: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for spelling in {spelling.casefold() for spelling in _spellings(entry.operator)}:
                spellings.setdefault(spelling, []).append(entry)
        return spellings

    def candidates(self, name: str) -> list[Entry]:
        """The entries that a bare or qualified name may mean. Its exact letter case wins."""
        found = self._by_spelling.get(name.strip().casefold(), [])
        return [entry for entry in found if name in _spellings(entry.operator)] or found

    def find(self, name: str) -> Entry:
        found = self.candidates(name)
        if len(found) == 1:
            return found[0]
        if found:
            choices = ", ".join(f"{e.operator.domain}:{e.operator.name}" for e in found)
            raise OpatlasError(f"The name `{name}` is ambiguous. Write one of {choices}.")
        remedy = self.suggestion(name) or " `opatlas list` shows the names."
        raise OpatlasError(f"There is no operator named `{name}`.{remedy}")

    def suggestion(self, name: str) -> str:
        """A sentence with the names that are near one that was not found, for the first few."""
        self._suggestions += 1
        if self._suggestions > _MOST_SUGGESTIONS:
            return ""
        operators = (entry.operator for entry in self.entries)
        return suggest(name, (op.qualified_name if ":" in name else op.name for op in operators))


def _spellings(operator: Operator) -> tuple[str, ...]:
    domain, name = operator.key
    return name, f"{domain}:{name}", f"{domain}::{name}"


def _rank(catalog: Catalog, settings: Settings) -> tuple[tuple[str, ...], tuple[Entry, ...]]:
    included, excluded = name_matcher(settings.include or ["*"]), name_matcher(settings.exclude)
    operators = [op for op in catalog.operators if included(op) and not excluded(op)]
    if catalog.operators and not operators:
        raise OpatlasError(
            f"`include` and `exclude` leave none of the {len(catalog.operators)} operators. "
            "Their patterns match a name or `domain:name`, in its letter case."
        )
    declared = [tier.label for tier in settings.priority] or catalog.tiers or [CORE]
    choose = tier_chooser(settings.priority) if settings.priority else None
    labels = [
        NO_SCHEMA if not op.schemas else choose(op) if choose else op.tier or declared[0]
        for op in operators
    ]
    tiers = [label for label in dict.fromkeys((*declared, *labels)) if label != NO_SCHEMA]
    tiers += [NO_SCHEMA] if NO_SCHEMA in labels else []
    ranks = {label: rank for rank, label in enumerate(tiers)}
    pages = operator_pages(operator.key for operator in operators)
    entries = [
        Entry(operator, ranks[label], label, pages[operator.key])
        for operator, label in zip(operators, labels, strict=True)
    ]
    entries.sort(key=lambda entry: (entry.rank, entry.operator.name, entry.operator.domain))
    return tuple(tiers), tuple(entries)
