"""The tags of a git repository, checked out one after another in a clone of our own."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from opatlas.collect.links import run_git
from opatlas.model import Release, release_key, release_parts

UNSHALLOW = "Run `git fetch --unshallow --tags`; in GitHub Actions, set `fetch-depth: 0`."
# A checkout must not run the user's hooks, or download files with Git LFS.
_NO_PROGRAMS = (
    *("-c", f"core.hooksPath={os.devnull}", "-c", "filter.lfs.required=false"),
    *("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge="),
)


class Tag(NamedTuple):
    release: Release
    name: str
    commit: str


def release_name(tag: str) -> Release:
    return tag[1:] if tag[:1] in "vV" and tag[1:2].isdigit() else tag


def series_of(release: Release) -> str:
    """What comes before a release's number: nothing in `1.2`, and `python-v` in `python-v1.2`."""
    return re.split(r"\d", release, maxsplit=1)[0]


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the names that match a pattern. If none does, `1.20` means the last 1.20.x.

    `v*` means `v1.2`, and not `vendor-drop` or `viable/123`, which have no place in its order.
    """
    names, bare = sorted(names, key=release_key), release_name(pattern)
    found = [n for n in names if fnmatchcase(n, pattern) or fnmatchcase(release_name(n), bare)]
    if found:
        plain = [name for name in found if not series_of(release_name(name))]
        return plain or [name for name in found if release_parts(name)[0]] or found
    patches = [name for name in names if release_name(name).startswith(f"{bare}.")]
    return ([name for name in patches if not release_parts(name)[1]] or patches)[-1:]


def _commits(root: Path) -> dict[str, str]:
    listing = run_git(root, "tag", "--format=%(refname:strip=2) %(objectname) %(*objectname)")
    rows = map(str.split, os.fsdecode(listing.stdout).splitlines())
    return {row[0]: row[-1] for row in rows}  # the last word is what an annotated tag points to


def predecessors(root: Path, releases: set[Release]) -> dict[Release, Release]:
    """The release before each of these. Among the other tags, pre-releases do not count."""
    series = set(map(series_of, releases))
    tagged = (name for name in map(release_name, _commits(root)) if series_of(name) in series)
    known = releases.union(name for name in tagged if not release_parts(name)[1])
    return {later: earlier for earlier, later in pairwise(sorted(known, key=release_key))}


def find_tags(root: Path, patterns: Sequence[str]) -> tuple[list[Tag], list[str]]:
    """The matching tags, oldest first, and the patterns that match none."""
    commits = _commits(root)
    found = {pattern: matching(pattern, commits) for pattern in patterns}
    names = {release_name(name): name for of in found.values() for name in of}
    tags = [Tag(r, names[r], commits[names[r]]) for r in sorted(names, key=release_key)]
    return tags, [pattern for pattern in found if not found[pattern]]


def is_shallow(root: Path) -> bool:
    return run_git(root, "rev-parse", "--is-shallow-repository").stdout.strip() == b"true"


def check_out(root: Path, tag: Tag, clone: Path) -> str:
    """Return what went wrong. Git leaves unchanged files alone, so scanners' caches know them."""
    steps = [["-C", str(clone), "checkout", "-q", "--force", "--detach", tag.commit]]
    if not clone.exists():
        steps.insert(0, ["clone", "-q", "--shared", "--no-checkout", "--", str(root), str(clone)])
    for step in steps:
        done = run_git(clone.parent, *_NO_PROGRAMS, *step)
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        if "unable to read" in said:  # git may still end with status 0
            return "Git lacks some of its files, as after `git clone --filter`. Use a full clone."
        if done.returncode or said.startswith("error: "):
            return f"Git cannot check it out: {said}"
    return ""
