"""A merged catalogue as it is published: chosen, ranked, and with a page for each operator."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from opatlas.catalog.builds import Choice, choose
from opatlas.catalog.entries import Entries, Entry
from opatlas.catalog.names import Key
from opatlas.catalog.partial_update import swapped, with_operators
from opatlas.catalog.patterns import Patterns
from opatlas.catalog.publication import Publication, choose_pages
from opatlas.catalog.settings import Settings, Site
from opatlas.catalog.tiers import NO_SCHEMA, tier_chooser
from opatlas.model import CORE, Catalog, Operator, Release, replace
from opatlas.plumbing.errors import Report
from opatlas.plumbing.extensions import load_extension

if TYPE_CHECKING:  # a command imports only the indexes that it uses
    from opatlas.catalog.history import History
    from opatlas.catalog.notes import Notes
    from opatlas.catalog.related import Relations
    from opatlas.catalog.support import Support
    from opatlas.catalog.support.summary import SupportSummaries
    from opatlas.catalog.timeline import Timelines

T = TypeVar("T")
_BY_SHAPE = {
    "by_page",
    "names",
    "notes",
    "relations",
}  # indexes that stay valid while no operator's name, tier or page changes


class _Index(dict[Key, T]):
    def __init__(self, make: Callable[[Key], T]) -> None:
        self._make = make

    def __missing__(self, key: Key) -> T:
        return self.setdefault(key, self._make(key))


class Reference(Entries):
    """What formatters and pages work from. Each index is worked out when it is first used."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings | None = None,
        *,
        baseline: Catalog | None = None,
        base: Path = Path(),
        report: Report | None = None,
        site: Site | None = None,
        release: Release = "",
    ) -> None:
        self.settings = settings or Settings(sources=())
        self.base = base  # relative paths in the settings start here
        self.report = report or Report()
        self.site = site or Site()
        self.release = release  # the one that was asked for, if any
        # These hold all builds and the hidden operators, so no output may show them as they are.
        self.collected = catalog, baseline
        self._choice = Choice(catalog, release, report=self.report)
        catalog, baseline = self._choice.catalog, baseline and choose(baseline)
        present = {operator.key for operator in catalog.operators}
        removed = {op.key: op for op in (baseline or Catalog()).operators if op.key not in present}
        patterns = Patterns([*catalog.operators, *removed.values()], self.report)
        pages = choose_pages(present, set(removed), self.settings, patterns, self.leaves_out)
        both = (op for side in self.collected if side for op in side.operators)
        self._hidden = [operator for operator in both if operator.key not in pages]
        self._publication = Publication(catalog, self._hidden)
        self.catalog = self._publication.catalog
        self.baseline = baseline and self.published(baseline).catalog
        self.tiers, entries = _rank(self.catalog, self.settings, patterns, pages)
        super().__init__(entries)

    def revised(self, operators: Sequence[Operator]) -> Self:
        """A copy with the operators that `changed_operators` gave, in the place of their namesakes.

        An index that is not carried over here is worked out anew, so a new one cannot go stale.
        """
        new = copy.copy(self)
        if not operators:
            return new
        indexes = {name: vars(new).pop(name) for name in vars(self) if hasattr(type(self), name)}
        new.collected = with_operators(self.collected[0], operators), self.collected[1]
        new._publication, shown = self._publication.revised(
            list(map(self._choice.operator, operators))
        )
        new.catalog = new._publication.catalog
        changed = {op.key: replace(self.by_key[op.key], operator=op) for op in shown}
        new.entries = swapped(self.entries, changed.values(), _order)
        new.by_key = self.by_key | changed
        vars(new).update({name: indexes[name] for name in indexes.keys() & _BY_SHAPE})
        new.summaries.update(self.summaries)
        for key in changed:
            new.summaries.pop(key, None)
        return new

    def forget_notes(self) -> None:
        """Drop the cached notes, so that their files are read again."""
        vars(self).pop("notes", None)

    def leaves_out(self, path: str) -> bool:
        """Whether the site leaves out a page or an attachment of the catalogue's folder."""
        return any(test(f"{self.settings.path}/{path}".lstrip("/")) for test in self.site.left_out)

    @cached_property
    def support(self) -> "Support":
        return _support(self._publication)

    def published(self, catalog: Catalog) -> Publication:
        """Apply this reference's hiding of operators to another catalogue, such as the baseline."""
        return Publication(catalog, self._hidden, self._publication)

    @cached_property
    def history(self) -> "History":
        return self.history_of(self.collected[0])

    @cached_property
    def timelines(self) -> "Timelines":
        from opatlas.catalog.timeline import Timelines

        return Timelines(self.history, self.verdicts)

    def history_of(self, merged: Catalog) -> "History":
        from opatlas.catalog.history import History

        return History(_support(self.published(merged)))

    @property
    def has_history(self) -> bool:
        """Whether the sources have several releases of some software."""
        return self._choice.has_history

    def at(self, release: str) -> "Reference":
        """The same reference as one release answers. `release` is spelled as a user types it."""
        if not release:
            return self
        merged, baseline = self.collected
        found = self.history.find(release)
        return Reference(
            merged, self.settings, baseline=baseline, base=self.base, site=self.site, release=found
        )

    @cached_property
    def verdicts(self) -> "SupportSummaries":
        from opatlas.catalog.support.summary import SupportSummaries

        return SupportSummaries(
            self.support, self.history.merged.operators if self.has_history else None
        )

    @cached_property
    def own_sections(self) -> dict[str, Any]:
        """The user's functions, by their `module:function`."""
        names = self.settings.own_sections
        return {name: load_extension("section", name, self.base) for name in names}

    @cached_property
    def summaries(self) -> dict[Key, str]:
        """Each operator's first sentence."""
        from opatlas.catalog.first_sentences import first_sentence

        return _Index(lambda key: first_sentence(self.by_key[key].operator))

    def index(self, make: Callable[[Key, "Reference"], T]) -> dict[Key, T]:
        """What `make` gives for each operator. It is called when a key is first looked up."""
        if make not in self._indexes:
            self._indexes[make] = _Index(lambda key: make(key, self))
        return self._indexes[make]

    @cached_property
    def _indexes(self) -> dict[object, dict[Key, Any]]:
        return {}

    @cached_property
    def relations(self) -> "Relations":
        from opatlas.catalog.related import Relations

        return Relations(list(self.by_key))

    @cached_property
    def notes(self) -> "Notes":
        from opatlas.catalog.notes import Notes

        folder = self.settings.notes_folder(self.base)
        return Notes(folder, self, self.collected[0], self.leaves_out, self.report)


def _support(publication: Publication) -> "Support":
    from opatlas.catalog.support import Support

    if publication.catalog is publication.judged:
        return Support(publication.catalog)
    from opatlas.catalog.published_support import PublishedSupport

    return PublishedSupport(publication)


def _rank(
    catalog: Catalog, settings: Settings, patterns: Patterns, pages: dict[tuple[str, str], str]
) -> tuple[tuple[str, ...], tuple[Entry, ...]]:
    operators = catalog.operators
    declared = [tier.label for tier in settings.priority] or catalog.tiers or [CORE]
    choose = tier_chooser(settings.priority, patterns) if settings.priority else None
    labels = [
        (choose(op) if choose else op.tier or declared[0])
        if op.schemas or op.observations
        else NO_SCHEMA
        for op in operators
    ]
    tiers = [label for label in dict.fromkeys((*declared, *labels)) if label != NO_SCHEMA]
    tiers += [NO_SCHEMA] if NO_SCHEMA in labels else []
    ranks = {label: rank for rank, label in enumerate(tiers)}
    entries = [
        Entry(operator, ranks[label], label, pages[operator.key])
        for operator, label in zip(operators, labels, strict=True)
    ]
    return tuple(tiers), tuple(sorted(entries, key=_order))


def _order(entry: Entry) -> tuple[int, str, str]:
    return entry.rank, entry.operator.name, entry.operator.domain
