"""The tags of a git repository, checked out one after another in a clone of our own."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from opatlas.collect.links import run_git
from opatlas.model import Release, release_key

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


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the names that match a pattern. If none does, `1.20` means the last 1.20.x."""
    names, bare = sorted(names, key=release_key), release_name(pattern)
    found = [n for n in names if fnmatchcase(n, pattern) or fnmatchcase(release_name(n), bare)]
    return found or [name for name in names if release_name(name).startswith(f"{bare}.")][-1:]


def find_tags(root: Path, patterns: Sequence[str]) -> tuple[list[Tag], list[str]]:
    """The matching tags, oldest first, and the patterns that match none."""
    listing = run_git(root, "tag", "--format=%(refname:strip=2) %(objectname) %(*objectname)")
    rows = map(str.split, os.fsdecode(listing.stdout).splitlines())
    commits = {row[0]: row[-1] for row in rows}  # the last word is what an annotated tag points to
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
