"""Code links of files that were not all committed and pushed when they were collected.

A snapshot is committed along with such files, so it cannot name their revision. It leaves the
revision open, and its links take the one that is checked out when it is read.
"""

import re

from opatlas.collect import Repository, Request
from opatlas.collect.hosting import UNPINNED
from opatlas.model import Catalog, Location, replace
from opatlas.model.places import places, with_places


def unpinned(catalog: Catalog) -> Catalog:
    """Remove the commit from the code links of each repository that has no recorded revision."""
    for url, domains in _open(catalog).items():

        def unpin(place: Location, url: str = url) -> Location:
            commit = re.search(r"[0-9a-f]{40,64}", place.url or "")
            if commit and Repository(url, commit[0]).location(place.path, place.line) == place:
                return Repository(url).location(place.path, place.line)
            return place

        operators = (with_places(o, unpin) if o.domain in domains else o for o in catalog.operators)
        catalog = replace(catalog, operators=tuple(operators))
    return catalog


def pinned(catalog: Catalog, request: Request) -> Catalog:
    if not (domains := _open(catalog)):
        return catalog
    checkouts = map(request.checkout, (request.path.parent, request.base))
    if not (checkout := next((c for c in checkouts if c.url in domains), None)):
        return catalog
    url = checkout.url

    def is_open(place: Location) -> bool:
        if not place.url or place.url.startswith(f"{url}/blob/{UNPINNED}/"):  # as in format 1
            return True
        return place == Repository(url).location(place.path, place.line)

    def pin(place: Location) -> Location:
        return repository.location(place.path, place.line) if is_open(place) else place

    own = {op.key: op for op in catalog.operators if op.domain in domains[url]}
    repository = checkout.repository(p.path for op in own.values() for p in places(op))
    operators = (with_places(op, pin) if op.key in own else op for op in catalog.operators)
    inspected = (
        replace(seen, revision=seen.revision or repository.revision)
        if seen.repository == url
        else seen
        for seen in catalog.inspected
    )
    return replace(catalog, operators=tuple(operators), inspected=tuple(inspected))


def _open(catalog: Catalog) -> dict[str, set[str]]:
    """The domains of each repository that has no revision."""
    domains: dict[str, set[str]] = {}
    every = {operator.domain for operator in catalog.operators}
    for seen in catalog.inspected:
        if seen.repository and not seen.revision:
            domains.setdefault(seen.repository, set()).update(seen.domains or every)
    return domains
