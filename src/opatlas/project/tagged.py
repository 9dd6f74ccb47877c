"""The history of a library: what its sources find at each of its git tags."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from opatlas.catalog.merge import merge
from opatlas.collect.links import Checkout
from opatlas.collect.packed import Packed, pack, unpack
from opatlas.collect.request import Request, completed, run_source
from opatlas.collect.tags import UNSHALLOW, Tag, check_out, find_tags, is_shallow, predecessors
from opatlas.model import Catalog, Unread, replace
from opatlas.model.builds import as_release
from opatlas.plumbing.errors import OpatlasError, Report, some

_LEFT_OUT = "Left out of the history."


class _Read(Struct):
    """What one tag gave."""

    catalog: Packed | None = None
    problem: str = ""


def repository_of(request: Request) -> Checkout | None:
    """The git checkout that holds a source's target, if it is a path that can have a history."""
    if not request.spec.target or request.spec.kind == "snapshot":
        return None
    try:
        path = request.path.resolve()
    except OpatlasError:
        return None
    checkout = request.checkout(path if path.is_dir() else path.parent)
    return checkout if checkout.in_git else None


def library_name(checkout: Checkout) -> str:
    return checkout.url.rpartition("/")[2] or checkout.root.name


def with_history(
    catalog: Catalog, checkout: Checkout, requests: Sequence[Request], report: Report
) -> Catalog:
    """Add a repository's tags to a catalogue, and record which release each of them follows."""
    merged = merge([catalog, _tagged(checkout, requests, report)], report)
    if is_shallow(checkout.root):  # it may lack the tag that a release follows
        return merged
    library = library_name(checkout)
    releases = {build.version for build in merged.inspected if build.library == library}
    before = predecessors(checkout.root, releases)
    inspected = (
        replace(build, follows=before.get(build.version, "")) if build.library == library else build
        for build in merged.inspected
    )
    return replace(merged, inspected=tuple(inspected))


def _tagged(checkout: Checkout, requests: Sequence[Request], report: Report) -> Catalog:
    """The merged facts of the tags that the `releases` of one repository's sources name."""
    library, cache = library_name(checkout), requests[0].cache
    patterns = list(dict.fromkeys(p for request in requests for p in request.spec.patterns))
    tags, unmatched = find_tags(checkout.root, patterns)
    if is_shallow(checkout.root) and (unmatched or any("*" in pattern for pattern in patterns)):
        report.warn(f"{library} is a shallow clone, so it may lack tags. {UNSHALLOW}")
    elif unmatched:
        report.note(f"No tag of {library} matches {some(unmatched)}. Try `git fetch --tags`.")
    slot = "tags", checkout.root, [replace(request.spec, releases=()) for request in requests]
    key = checkout.url, library
    known = cache.get(slot, (key, tags), tuple[Packed, dict[str, list[str]]])
    if not known:
        reads, is_lasting = [], True
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            clone = Path(scratch).resolve() / "clone" / checkout.root.name
            clone.parent.mkdir()
            for tag in tags:
                if not (read := cache.get((slot, tag.name), (key, tag), _Read)):
                    if failure := check_out(checkout.root, tag, clone):
                        read, is_lasting = _Read(problem=f"{_LEFT_OUT} {failure}"), False
                    else:
                        read = _read(tag, checkout, requests, clone)
                        cache.put((slot, tag.name), (key, tag), read)
                reads.append(read)
        problems: dict[str, list[str]] = {}
        for tag, read in zip(tags, reads, strict=True):
            if read.problem:
                problems.setdefault(read.problem, []).append(tag.name)
        known = pack(merge([unpack(r.catalog) for r in reversed(reads) if r.catalog])), problems
        if is_lasting:
            cache.put(slot, (key, tags), known)
    for problem, names in known[1].items():
        report.note(f"{library} at {some(names, 10)}: {problem}")
    return unpack(known[0])


def _read(tag: Tag, checkout: Checkout, sources: Sequence[Request], clone: Path) -> _Read:
    """A tag's warnings are dropped, since nobody can correct a tag. Its gaps are still recorded."""
    requests, lacking = [], {}
    for source in sources:
        path = source.path.resolve().relative_to(checkout.root)
        spec = replace(source.spec, target=str(clone / path), revision=tag.name)
        spec = replace(spec, repository=spec.repository or checkout.url)
        if (clone / path).exists():
            requests.append(Request(spec, source.base, cache_folder=clone.parents[1] / "cache"))
        else:
            lacking[path.as_posix()] = source
    absence = f"There is no {some(list(lacking))}." if lacking else ""
    if not requests:
        return _Read(problem=f"{_LEFT_OUT} {absence}")
    try:
        library = library_name(checkout)
        found = [as_release(run_source(request), library, tag.release) for request in requests]
        catalog = completed(merge(found), requests)
    except OpatlasError as error:
        cause = str(error).replace(f"{clone}/", "").replace(str(clone), ".")
        return _Read(problem=f"{_LEFT_OUT} {absence or cause}")
    # Code may have been elsewhere, so a kernel that is not found is unknown.
    if any(source.source.evidence == "source" for source in lacking.values()):
        gap = Unread(f"this release has no {some(list(lacking))}")
        inspected = (replace(build, unread=(*build.unread, gap)) for build in catalog.inspected)
        catalog = replace(catalog, inspected=tuple(inspected))
    return _Read(pack(catalog), absence and f"Read in part. {absence}")
