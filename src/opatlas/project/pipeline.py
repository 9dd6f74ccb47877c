"""From settings to a ranked reference."""

from pathlib import Path
from typing import NamedTuple

from opatlas.catalog.merge import merge
from opatlas.catalog.reference import Reference
from opatlas.catalog.settings import Settings, Site
from opatlas.collect.links import Checkout
from opatlas.collect.request import Request, completed, run_source
from opatlas.collect.spec import SourceEntry, SourceSpec, parse_source
from opatlas.model import DOC_LIMIT, UNRELEASED, Catalog, replace
from opatlas.model.builds import as_release
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.project.tagged import library_name, repository_of, with_history

CACHE_FOLDER = Path(".cache/plugin/opatlas")
"""Where a project's cache lives, relative to its `mkdocs.yml`."""


class Collected(NamedTuple):
    """The facts of one source."""

    request: Request
    catalog: Catalog


class Project:
    """One catalogue's settings, and the folder that their relative paths start from."""

    def __init__(
        self,
        settings: Settings,
        base: Path,
        report: Report | None = None,
        *,
        cache_folder: Path | None = None,
        python: str = "",
        site: Site | None = None,
    ) -> None:
        """`python` is the interpreter for live sources that name none."""
        self.settings = settings
        self.base = base.absolute()
        self.report = report or Report()
        self.cache_folder = cache_folder
        self.python = python
        self.site = site
        self.watched: set[Path] = set()  # what the sources read, even those that failed

    def site_repository(self) -> str:
        return self.site.repository if self.site else ""

    def collect(self) -> Catalog:
        """The merged facts of all sources."""
        return self.merged(list(map(self.run, self.settings.sources)))

    def reference(self) -> Reference:
        catalog, baseline = self.collect(), self.settings.baseline_sources
        return self.ranked(catalog, list(map(self.run, baseline)))

    def ranked(self, catalog: Catalog, baseline: list[Collected]) -> Reference:
        return Reference(
            catalog,
            self.settings,
            baseline=self.merged(baseline) if baseline else None,
            base=self.base,
            report=self.report,
            site=self.site,
        )

    def merged(self, sources: list[Collected]) -> Catalog:
        return self.completed(merge([source.catalog for source in sources], self.report), sources)

    def completed(self, merged: Catalog, sources: list[Collected]) -> Catalog:
        requests = [source.request for source in sources]
        try:
            catalog = completed(merged, requests)
            libraries: dict[Path, tuple[Checkout, list[Request]]] = {}
            for request in requests:
                if request.spec.releases and (checkout := repository_of(request)):
                    libraries.setdefault(checkout.root, (checkout, []))[1].append(request)
            for checkout, own in libraries.values():
                catalog = with_history(catalog, checkout, own, self.report)
            return catalog
        finally:
            self.watched.update(*(request.watched for request in requests))

    def request(self, entry: SourceEntry) -> Request:
        spec = parse_source(entry)
        spec = replace(spec, python=spec.python or self.python)
        return Request(spec, self.base, self.report, self.cache_folder, self.site_repository)

    def run(self, entry: SourceEntry) -> Collected:
        request = self.request(entry)
        try:
            catalog = run_source(request)
        finally:
            self.watched |= request.watched
        _refuse_long_docs(catalog, request.spec)
        if library := self._library(request):
            catalog = as_release(catalog, library, UNRELEASED)
        return Collected(request, catalog)

    def _library(self, request: Request) -> str:
        """Name the library whose history includes a source. A repository's scans share one."""
        spec = request.spec
        dated = [e for e in self.settings.sources if parse_source(e).releases]
        if not (spec.releases or (dated and request.source.evidence == "source")):
            return ""
        if not (checkout := repository_of(request)):
            if not spec.target:
                raise OpatlasError(
                    f"`releases` names git tags, and `{spec}` is not in a repository. Run `opatlas "
                    f"collect -s {spec} --release R -o FILE.opatlas`, and use that file instead."
                )
            if spec.releases:
                self.report.note(f"`{spec}` is not in a git checkout, so it has no `releases`.")
            return ""
        for other in map(self.request, () if spec.releases else dated):
            if (theirs := repository_of(other)) and theirs.root == checkout.root:
                request.spec = replace(spec, releases=other.spec.releases)
        return library_name(checkout) if request.spec.releases else ""


def _refuse_long_docs(catalog: Catalog, spec: SourceSpec) -> None:
    for operator in catalog.operators:
        for schema in operator.schemas:
            is_long = len(schema.doc) > DOC_LIMIT
            for members in (schema.inputs, schema.outputs, schema.attributes):
                for member in members:
                    is_long |= len(member.description) > DOC_LIMIT
            if is_long:
                raise OpatlasError(
                    f"In the source `{spec}`, a doc of {operator.qualified_name} is longer than "
                    f"the limit of {DOC_LIMIT:,} characters. Shorten it, and link to the rest."
                )
