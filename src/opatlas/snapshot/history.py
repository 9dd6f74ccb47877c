"""Refreshing a snapshot that holds several releases. Each release is refreshed by itself."""

from opatlas.catalog.diff import compare
from opatlas.catalog.merge import merge
from opatlas.model import UNRELEASED, Catalog, Inspection, replace
from opatlas.model.builds import as_release, bare_domains, part_of, with_declared_build
from opatlas.snapshot.refreshing import Refresh, refreshed_release


def refreshed(held: Catalog, fresh: Catalog, adds: bool = False) -> Refresh:
    """A new release replaces a file's only one, unless `adds`. A history is always added to."""
    held, fresh = _with_working_tree(held, fresh), _with_working_tree(fresh, held)
    dated = {(build.lineage, build.version) for build in held.inspected if build.version}
    lineages = [lineage for lineage, _ in dated]
    histories = {lineage for lineage in lineages if adds or lineages.count(lineage) > 1}
    histories.update(b.lineage for b in fresh.inspected if b.library or (adds and b.version))
    if not histories:
        return refreshed_release(held, fresh)

    def by_release(catalog: Catalog) -> dict[object, list[Inspection]]:
        """The builds that are part of no history are under `None`."""
        found: dict[object, list[Inspection]] = {}
        for build in catalog.inspected:
            key = (build.lineage, build.version) if build.lineage in histories else None
            found.setdefault(key, []).append(build)
        return found | {None: found.get(None, [])} if bare_domains(catalog) else found

    old, new = by_release(held), by_release(fresh)
    results = []
    for key in old | new:  # the file's order says which source wins
        was = part_of(held, old.get(key, []), with_bare=not key)
        now = part_of(fresh, new.get(key, []), with_bare=not key)
        if key in old and (key in new or not (key or adds)):
            results.append(refreshed_release(was, _with_held_tag(now, was)))
        else:
            results.append(Refresh(was if key in old else now, [], []))
    kept = list(dict.fromkeys(text for result in results for text in result.kept))
    losses = list(dict.fromkeys(text for result in results for text in result.losses))
    if not kept and old.keys() <= new.keys():
        return Refresh(fresh, kept, losses)
    return Refresh(merge([result.catalog for result in results]), kept, losses)


def missing_releases(held: Catalog, result: Catalog) -> list[str]:
    """The releases that refreshing adds to a history."""
    had = {(build.lineage, build.version) for build in held.inspected}
    still = {b.lineage for b in result.inspected if b.version and (b.lineage, b.version) in had}
    new = (b for b in result.inspected if b.lineage in still and (b.lineage, b.version) not in had)
    return list(dict.fromkeys(build.name for build in new))


def _with_working_tree(catalog: Catalog, other: Catalog) -> Catalog:
    """Sources that were read without their tags are the working tree of the other's library."""
    named = {build.library for build in catalog.inspected}
    trees = [b for b in other.inspected if b.version == UNRELEASED and b.library not in named]
    for library in sorted({build.library for build in trees}):
        origins = {_origin(build) for build in trees if build.library == library}
        if ("declared", "", library) in origins:
            catalog = with_declared_build(catalog, library)
        own = [b for b in catalog.inspected if not b.library and _origin(b) in origins]
        catalog = as_release(catalog, library, UNRELEASED, own)
    return catalog


def _with_held_tag(now: Catalog, was: Catalog) -> Catalog:
    """A working tree that was read without its tags follows the same one, unless it has changed."""
    follows = next((b.follows for b in was.inspected if b.version == UNRELEASED), "")
    if not follows or any(build.follows for build in now.inspected) or compare(was, now).changes:
        return now
    return replace(now, inspected=tuple(replace(b, follows=follows) for b in now.inspected))


def _origin(build: Inspection) -> tuple[str, str, str]:
    """A tree is the same one even if it now registers operators with another framework."""
    return build.evidence, build.repository, "" if build.evidence == "source" else build.framework
