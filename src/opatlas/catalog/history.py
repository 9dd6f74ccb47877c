"""The releases of a merged catalogue, and what each of them has and answers."""

from collections.abc import Container, Iterable, Sequence
from functools import cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from opatlas.catalog.builds import Choice, builds_of
from opatlas.catalog.names import Key
from opatlas.catalog.support import Support
from opatlas.catalog.support.spelling import find_setup
from opatlas.model import SOURCE_TREE, UNRELEASED, Inspection, Release, release_key, release_parts
from opatlas.plumbing.errors import OpatlasError, some

_MOST_NAMED = 30


class Onset(NamedTuple):
    """The first known release that has something, and the known release before it."""

    release: Release
    before: Release
    is_exact: bool  # the release just before it is known to lack that

    def __str__(self) -> str:
        return self.release if self.is_exact else f"{self.release} or earlier"


Series = Sequence[tuple[Release, bool | None]]
"""Each release's answer, oldest first. `None` means unknown."""


def since(answers: Series, adjacent: Container[Release]) -> Onset | None:
    """Where the last run of yes begins. `adjacent` is as `History.adjacent` gives it."""
    start = len(answers)
    while start and answers[start - 1][1]:
        start -= 1
    if start == len(answers):
        return None
    release, (before, said) = answers[start][0], answers[start - 1] if start else ("", None)
    return Onset(release, before, said is not None and release in adjacent)


def _is_next_number(before: Release, release: Release) -> bool:
    """Whether only patches can lie between two releases. After 1.9, both 1.10 and 2.0 may come."""
    (old, old_stage, _), (new, _, _) = release_parts(before), release_parts(release)
    pairs = list(zip_longest(old, new, fillvalue=0))
    at = next((at for at, (was, now) in enumerate(pairs) if was != now), None)
    if at is None or release == UNRELEASED:
        return at is None and bool(new)
    is_major = at == 0 and len(pairs) > 1
    return not (is_major or old_stage or any(new[at + 1 :])) and new[at] == pairs[at][0] + 1


class History:
    def __init__(self, merged: Support) -> None:
        """`merged` wraps the catalogue with all builds. `at` gives the answers of one release."""
        self.merged = merged
        self._builds: dict[object, dict[Release, list[Inspection]]] = {}  # by lineage
        dated = (build for build in merged.catalog.inspected if build.version)
        for build in sorted(dated, key=lambda build: release_key(build.version)):
            self._builds.setdefault(build.lineage, {}).setdefault(build.version, []).append(build)
        self.all_releases = sorted({n for of in self._builds.values() for n in of}, key=release_key)
        self.choice, self.at = cache(self._choice), cache(self._at)
        self.builds, self.adjacent = cache(self._builds_of), cache(self._adjacent)
        self._follows = {b.version: b.follows for b in merged.catalog.inspected if b.follows}

    def find(self, word: str) -> Release:
        """The release that a user means. `1.20` means the newest of 1.20.0, 1.20.1 and so on.

        A specification's releases count only if no runtime has several for the same domain.
        """
        builds = [build for build in self.merged.catalog.inspected if build.version]
        domains = {domain for build in builds for domain in build.domains or [""]}
        with_history = {name for domain in domains for name in self.releases([domain])}
        runtimes = {b.version for b in builds if b.known_devices or b.library}
        meant = with_history | runtimes if with_history else self.all_releases
        known = sorted(meant, key=release_key)
        bare = word.strip().lower().removeprefix("v")
        exact = [name for name in known if name == word or name.lower().removeprefix("v") == bare]
        if found := exact or [name for name in known if name.startswith(f"{bare}.")]:
            return max(reversed(found), key=lambda name: not release_parts(name)[1])
        has = f"They have {some(known[::-1], _MOST_NAMED)}." if known else "They name no release."
        raise OpatlasError(
            f"The sources have no release `{word}`. {has} Add it with `opatlas collect --release`."
        )

    def select(self, device: str, release: str) -> tuple[str, Release, str]:
        """The device, the release and the `Inspection.setup` that a user's words mean.

        Hardware such as `T4` means by default the newest release that was measured on it.
        """
        device, setup = find_setup(self.merged, device)
        if setup and not release and all(b.setup != setup for b in self.choice("").inspected):
            measured = (b.version for b in self.merged.catalog.inspected if b.setup == setup)
            return device, max(measured, key=release_key), setup
        return device, release and self.find(release), setup

    def _choice(self, release: Release, setup: str = "") -> Choice:
        return Choice(self.merged.catalog, release, setup)

    def _at(self, release: Release, setup: str = "") -> Support:
        """The answers of one release; of the newest for each device if `release` is empty."""
        return self.merged.for_choice(self.choice(release, setup))

    def _builds_of(self, domain: str, device: str = "") -> dict[Release, list[Inspection]]:
        """The releases that know a domain, and a device if one is given, oldest first.

        If several kinds of software have releases, one that has devices is preferred.
        """
        found = []
        for releases in self._builds.values():
            fitting = {
                name: own
                for name, builds in releases.items()
                if (own := [build for build in builds if _knows(build, domain, device)])
            }
            has_devices = any(b.known_devices for of in fitting.values() for b in of)
            found.append((len(fitting) > 1, has_devices, fitting))
        return max(found, key=lambda each: each[:2])[2] if found else {}

    def releases(self, domains: Iterable[str], device: str = "") -> list[Release]:
        """Oldest first; none unless there are several."""
        known = {name for domain in domains for name in self.builds(domain, device)}
        return sorted(known, key=release_key) if len(known) > 1 else []

    def presence(self, key: Key) -> list[tuple[Release, bool]]:
        """Whether each release has an operator. A release that was not read for it is left out."""
        operator = self.merged.operators[key]
        ids, found = set().union(*builds_of(operator)), []
        devices = {kernel.device for kernel in operator.implementations} - {""}
        for release, builds in self.builds(key[0]).items():
            is_there = any(build.id in ids for build in builds)
            listing = [build for build in builds if build.evidence != "measured"]
            gaps = (gap for build in listing for gap in build.unread if gap.names)
            is_seen = not devices or any(_knows(b, key[0], d) for b in listing for d in devices)
            if is_there or (
                listing and is_seen and not any(g.may_concern(operator, "") for g in gaps)
            ):
                found.append((release, is_there))
        return found if len(found) > 1 else []

    def _adjacent(self, releases: tuple[Release, ...]) -> frozenset[Release]:
        """Those that directly follow the one listed before them, by their tags or their numbers."""

        def is_next(before: Release, release: Release) -> bool:
            if follows := self._follows.get(release):
                return release_key(before) >= release_key(follows)
            return _is_next_number(before, release)

        return frozenset(later for before, later in pairwise(releases) if is_next(before, later))

    def since(self, answers: Series) -> Onset | None:
        return since(answers, self.adjacent(tuple([release for release, _ in answers])))

    def turns(self, key: Key) -> list[tuple[Onset, bool]]:
        """Each release that added (true) or removed (false) an operator, oldest first."""
        steps = pairwise(self.presence(key))
        return [
            (Onset(release, before, release in self.adjacent((before, release))), is_there)
            for (before, was_there), (release, is_there) in steps
            if was_there != is_there
        ]

    def added(self, key: Key) -> Onset | None:
        """The last release that added an operator; None if no known release did."""
        return next((onset for onset, is_added in reversed(self.turns(key)) if is_added), None)

    def deprecated(self, key: Key) -> Onset | None:
        if not any(schema.deprecated for schema in self.merged.operators[key].schemas):
            return None
        present = (release for release, is_there in self.presence(key) if is_there)
        schemas = ((release, self.at(release).operators[key].current) for release in present)
        found = self.since([(n, bool(of) and all(s.deprecated for s in of)) for n, of in schemas])
        return found if found and found.before else None


def _knows(build: Inspection, domain: str, device: str) -> bool:
    """Whether a build has facts for a domain and a device. A source tree has all its devices."""
    is_whole = build.build == SOURCE_TREE or build.library or not build.known_devices
    has_device = not device or is_whole or device in build.known_devices
    return bool(has_device and (build.covers(domain) or build.library))
