"""What `--release` means to `collect` and `measure`: git tags, or releases in a package index."""

import copy
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from opatlas.catalog.merge import merge
from opatlas.collect.environments import Environments
from opatlas.collect.measuring.source import MeasurableSource
from opatlas.collect.request import Request
from opatlas.collect.spec import SourceSpec, as_entry
from opatlas.collect.tags import UNSHALLOW, find_tags, is_shallow, matching, release_name
from opatlas.model import Catalog, Release, release_key, release_parts, replace
from opatlas.plumbing.errors import OpatlasError, Report, some
from opatlas.project.pipeline import Collected, Project
from opatlas.project.tagged import repository_of

Show = Callable[[str], None]
_MOST_AT_ONCE = 4  # each release that is being read holds a framework in memory


def collect_releases(project: Project, patterns: Sequence[str], show: Show) -> Catalog:
    """The patterns name tags if any matches. Otherwise they name releases of a framework."""
    requests = list(map(project.request, project.settings.sources))
    roots = {r: checkout.root for r in requests if (checkout := repository_of(r))}
    tagged = {r: replace(r.spec, releases=tuple(patterns)) for r in roots}
    tagged = {r: spec for r, spec in tagged.items() if find_tags(roots[r], patterns)[0]}
    if tagged:
        dated = _with_sources(project, [tagged.get(r, r.spec) for r in requests])
        return dated.merged(list(map(dated.run, dated.settings.sources)))
    if roots and not any(map(_is_framework, requests)):
        remedy = UNSHALLOW if any(map(is_shallow, roots.values())) else "`git tag` lists the tags."
        raise OpatlasError(f"No tag matches {some(patterns)}. {remedy}")
    frameworks = _frameworks(requests)
    others = {r: project.run(as_entry(r.spec)) for r in requests if r not in frameworks}
    found: list[Collected] = []
    for r in requests:
        found += [others[r]] if r in others else _installed(project, r, patterns, show).values()
    merged = merge([source.catalog for source in found], project.report)
    return project.completed(merged, list(others.values()))


def release_projects(
    project: Project, patterns: Sequence[str], show: Show
) -> Iterator[tuple[str, Project]]:
    """The name of each release of a framework, and the project that has it as its source."""
    requests = list(map(project.request, project.settings.sources))
    frameworks = _frameworks(requests)
    for framework in frameworks:
        others = [r for r in requests if r is framework or r not in frameworks]
        for release, found in _installed(project, framework, patterns, show).items():
            specs = [found.request.spec if r is framework else r.spec for r in others]
            yield f"{framework.spec} {release}", _with_sources(project, specs)


def _is_framework(request: Request) -> bool:
    return bool(request.source.package and not request.spec.target)


def _frameworks(requests: Sequence[Request]) -> list[Request]:
    """In `-s onnx -s onnxruntime --release 1.20`, only the runtime is meant."""
    if not (found := list(filter(_is_framework, requests))):
        raise OpatlasError(
            "--release needs a framework, as in `-s onnxruntime`. `collect` also takes a folder "
            "or a manifest in a git checkout."
        )
    return [request for request in found if isinstance(request.source, MeasurableSource)] or found


def _installed(
    project: Project, request: Request, patterns: Sequence[str], show: Show
) -> dict[Release, Collected]:
    """Each release that can be installed and read, newest first."""
    environments, report = Environments(request), project.report
    package = environments.package
    show(f"Looking up the releases of {package}")
    reports = {release: Report() for release in _wanted(environments, patterns, report)}

    def read(release: Release) -> Collected:
        spec = replace(request.spec, python=environments.python(release))
        return _with_sources(project, [spec], reports[release]).run(as_entry(spec))

    found: dict[Release, Collected] = {}
    pool = ThreadPoolExecutor(min(_MOST_AT_ONCE, os.cpu_count() or 1))
    try:
        pending = {pool.submit(read, release): release for release in reports}
        show(f"Installing and reading {package}")
        for done, future in enumerate(as_completed(pending), 1):
            show(f"Installing and reading {package}: {done} of {len(pending)} releases")
            try:
                found[pending[future]] = future.result()
            except OpatlasError as error:
                report.warn(f"{package} {pending[future]} is left out. {error}")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    for warning in dict.fromkeys(text for each in reports.values() for text in each.warnings):
        report.warn(warning)
    for note in dict.fromkeys(text for each in reports.values() for text in each.notes):
        report.note(note)
    if not found:
        raise OpatlasError(
            f"No release of {package} could be read. Correct --release, or name with --python "
            "a version of Python that those releases support."
        )
    return {release: found[release] for release in reports if release in found}


def _wanted(environments: Environments, patterns: Sequence[str], report: Report) -> list[Release]:
    """A release that is written in full needs no index once it is installed."""
    names = list(map(release_name, patterns))
    wanted = {name for name in names if re.fullmatch(r"\d+\.\d+\.\d[\w.+]*", name)}
    loose = [name for name in names if name not in wanted]
    known = sorted(environments.releases(), key=release_key) if loose else []
    for pattern in loose:
        if not (found := matching(pattern, known)):
            report.warn(
                f"No release of {environments.package} matches `{pattern}`. For this Python, "
                f"the index has {known[0]} to {known[-1]}."
            )
        wanted.update([name for name in found if not release_parts(name)[1]] or found)
    return sorted(wanted, key=release_key, reverse=True)


def _with_sources(
    project: Project, specs: Sequence[SourceSpec], report: Report | None = None
) -> Project:
    other = copy.copy(project)
    other.settings = replace(project.settings, sources=tuple(map(as_entry, specs)))
    other.report = report or project.report
    return other
