"""Finds the file that an `#include` means, without knowing the build's search path."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from functools import cache


class IncludeFinder:
    def __init__(self, root: str, paths: Collection[str]) -> None:
        """`root` lets an include such as `project/core/a.h` match in a scan of `project`."""
        self._root = root.rstrip("/")
        self._paths = paths
        self._by_name: dict[str, list[str]] = {}
        self._find = cache(self._search)
        for path in paths:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def resolve(self, includer: str, names: Iterable[str]) -> dict[str, str]:
        """Map included names to the tree's files. Each name starts with its opening `"` or `<`."""
        folder = includer.rpartition("/")[0]
        return {name: path for name in names if (path := self._find(folder, name))}

    def _search(self, folder: str, included: str) -> str:
        quoted, name = included[0] == '"', included[1:]
        if not (namesakes := self._by_name.get(name.rpartition("/")[2])):
            return ""
        if quoted and (beside := posixpath.normpath(posixpath.join(folder, name))) in self._paths:
            return beside
        endings: tuple[str, ...] = (f"/{posixpath.normpath(name)}",)
        if not quoted and "/" not in name:  # <math.h> is not the tree's utils/math.h
            endings = (f"/include/{name}", f"{self._root}/{name}")
        closeness = {
            path: (shared_depth(f"{folder}/", path), -path.count("/"))
            for path in namesakes
            if f"{self._root}/{path}".endswith(endings)
        }
        closest = max(closeness.values(), default=None)
        best = [path for path, score in closeness.items() if score == closest]
        return best[0] if len(best) == 1 else ""


def shared_depth(first: str, second: str) -> int:
    """How many folders, from the root on, hold both files."""
    return posixpath.commonprefix([first, second]).count("/")


def includers(includes: Mapping[str, Mapping[str, str]], paths: Iterable[str]) -> set[str]:
    """The given files, and all that include one of them, however indirectly."""
    users: dict[str, list[str]] = {}
    for path, headers in includes.items():
        for header in headers.values():
            users.setdefault(header, []).append(path)
    reached = set(paths)
    pending = list(reached)
    while pending:
        new = set(users.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return reached
