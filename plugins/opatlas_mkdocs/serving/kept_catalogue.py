"""One catalogue across the rebuilds of `mkdocs serve`. An edit redoes only what it touches."""

import os
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path

from opatlas.catalog.merge import merge
from opatlas.catalog.names import Key
from opatlas.catalog.partial_update import changed_operators, with_operators
from opatlas.catalog.reference import Reference
from opatlas.collect.spec import SourceEntry
from opatlas.model import Catalog, Operator, replace
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.project import Project
from opatlas_mkdocs.page_cache import Bodies
from opatlas_mkdocs.serving.own_code import OwnCode
from opatlas_mkdocs.serving.sources import KeptSource
from opatlas_mkdocs.site_build import SiteBuild
from opatlas_mkdocs.urls import options_key


class KeptCatalogue:
    def __init__(self) -> None:
        self.paths: set[Path] = set()  # what the latest build read, or tried to
        self.changed: set[Path] = set()  # the paths edited since the last successful read
        self._own_code = OwnCode()
        self._sources: dict[str, KeptSource] = {}
        self._merged: list[KeptSource] = []  # the sources that `_reference` is made of
        self._plain = Catalog()  # their merged facts, before the sources complete them
        self._reference: Reference | None = None
        self._bodies: Bodies | None = None  # none once the set of pages may have changed
        self._options: object = None
        self._warnings: list[str] = []  # the warnings from merging and ranking

    def add_to(self, build: SiteBuild, project: Project) -> list[str]:
        """Gives the errors of the sources that failed, and so kept their last good facts."""
        settings = project.settings
        entries = (*settings.sources, *settings.baseline_sources)
        kinds = [str(entry.get("kind")) for entry in entries if isinstance(entry, dict)]
        has_own_code = any(":" in name for name in (*kinds, *settings.sections))
        options = settings, options_key(build.config), build.config.site_name
        errors: list[str] = []
        try:
            with self._own_code.followed() if has_own_code else nullcontext():
                sources = [self._source(entry, project, errors) for entry in entries]
                self._update(sources, project, options)
                assert self._reference
                self._bodies = build.add(self._reference, project.cache_folder, self._bodies)
        finally:
            self.paths = project.watched | self._own_code.files | _note_paths(project)
        self.changed = set()
        return errors

    @property
    def new_warnings(self) -> list[str]:
        """Return the warnings that the sources did not give when the server started."""
        return [warning for kept in self._merged for warning in kept.last_good.new_warnings]

    def _source(self, entry: SourceEntry, project: Project, errors: list[str]) -> KeptSource:
        kept = self._sources.get(repr(entry))
        if kept and kept.is_current() and not self._has_changed(kept.paths, kept.ignores):
            project.watched |= kept.paths
            _repeat(kept.warnings, project.report)
            return kept
        try:
            self._sources[repr(entry)] = KeptSource(entry, project, kept)
        except OpatlasError as error:
            if not kept:
                raise
            errors.append(str(error))
            kept.is_failing = True
        return self._sources[repr(entry)]

    def _update(self, sources: list[KeptSource], project: Project, options: object) -> None:
        count, report = len(project.settings.sources), project.report
        collected = [source.collected for source in sources]
        known, plain = len(report.warnings), None
        kept = self._reference if options == self._options else None
        if kept and not _are_same(self._merged[count:], sources[count:]):
            kept = None
        if kept and _are_same(self._merged[:count], sources[:count]):
            plain, catalog = self._plain, kept.collected[0]
        else:
            if kept:
                plain = _merge_changes(self._merged[:count], sources[:count], self._plain, report)
            plain = plain or merge([source.catalog for source in sources[:count]], report)
            catalog = project.completed(plain, collected[:count])
        edited = changed_operators(kept.collected[0], catalog) if kept else None
        if kept and edited is not None:
            _repeat(self._warnings, report)
            reference = kept.revised(edited)
            reference.report = report
            if self._has_changed(_note_paths(project)):
                reference.forget_notes()
        else:
            reference = project.ranked(catalog, collected[count:])
            self._warnings, self._bodies = report.warnings[known:], None
        self._reference, self._merged, self._options = reference, sources, options
        self._plain = plain

    def _has_changed(self, inputs: Iterable[Path], ignored: tuple[str, ...] = ()) -> bool:
        """`ignored` are the endings of files that do not count where an input is their folder."""
        inputs = {Path(f(path)) for path in inputs for f in (os.path.abspath, os.path.realpath)}
        around = inputs.union(*(path.parents for path in inputs))
        return any(
            path in around or not (path.name.endswith(ignored) or inputs.isdisjoint(path.parents))
            for path in self.changed
        )


def _are_same(old: list[KeptSource], new: list[KeptSource]) -> bool:
    pairs = zip(old, new, strict=True)
    return all(a is b or (not b.completes and a.catalog == b.catalog) for a, b in pairs)


def _merge_changes(
    old: list[KeptSource], new: list[KeptSource], whole: Catalog, report: Report
) -> Catalog | None:
    """Merge only the operators that have changed. Return None if a full merge is needed."""
    keys: set[Key] = set()
    for before, after in zip(old, new, strict=True):
        parts = [] if before is after else changed_operators(before.catalog, after.catalog)
        if parts is None:
            return None
        keys.update(part.key for part in parts)
    were, now = _merged(keys, old, Report()), _merged(keys, new, report)
    with suppress(IndexError):  # `whole` has one of these operators under another name
        is_apart = with_operators(whole, were) == whole  # merging them needs no other operator
        if is_apart and [op.key for op in were] == [op.key for op in now]:
            return with_operators(whole, now)
    return None


def _merged(keys: set[Key], sources: list[KeptSource], report: Report) -> tuple[Operator, ...]:
    parts = ((s.catalog, [part for key in keys for part in s.parts.get(key, ())]) for s in sources)
    return merge([replace(whole, operators=tuple(some)) for whole, some in parts], report).operators


def _note_paths(project: Project) -> set[Path]:
    folder = project.settings.notes_folder(project.base)
    return {folder, *filter(Path.is_symlink, folder.rglob("*"))} if folder else set()


def _repeat(warnings: list[str], report: Report) -> None:
    """Report earlier warnings again, so that a strict rebuild fails as a first build would."""
    for warning in warnings:
        report.warn(warning)
