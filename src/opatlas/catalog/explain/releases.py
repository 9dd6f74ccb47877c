"""The answer of each release among the sources."""

from collections.abc import Callable

from msgspec import Struct

from opatlas.catalog.builds import choose
from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Status, Support
from opatlas.catalog.support.question import Answer
from opatlas.model import Catalog, Release, release_key


class ReleaseAnswer(Struct, frozen=True):
    framework: str
    version: Release
    status: Status
    reason: str


def releases(
    reference: Reference, merged: Catalog, framework: str, answer: Callable[[Support], Answer]
) -> list[ReleaseAnswer]:
    """Oldest first; none unless there are several."""
    known = {build.version for build in merged.inspected if build.framework == framework} - {""}
    found = []
    for release in sorted(known, key=release_key) if len(known) > 1 else ():
        said = answer(reference.support_of(choose(merged, release)))
        found.append(ReleaseAnswer(framework, release, said.status, said.reason))
    return found
