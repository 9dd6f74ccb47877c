"""Which files of a source tree are the project's own."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opatlas.collect.links import ignored_by_git, not_checked_out
from opatlas.model import CORE, EXTENDED, Operator, Unread, replace
from opatlas.model.private import declaration_digest, private_gap
from opatlas.plumbing.errors import OpatlasError, Report, some
from opatlas.plumbing.files import MEGABYTE, name_as_text, read_text, shown

SOURCE_SIZE_LIMIT = 4 * MEGABYTE
TEST = "is named like a test"

_IGNORED = "is ignored by git"
_LINKED_OUT = "is behind a link that leaves the repository"

# A scan looks into at most this many folders and files that it passes over.
_FOLDER_LIMIT = 20_000
_FILE_LIMIT = 5_000

_TOO_MANY = Unread("too many files are ignored or linked to look into them all")
_FOREIGN_NAME = re.compile(r"bazel-.*|.*\.egg-info|node_modules|__pycache__|site-packages|venv")
_TOOLS_NAME = re.compile(
    r"\.(git|hg|svn|jj|[tn]ox|eggs|local|history|ipynb_checkpoints|.*cache|.*env)"
)
_FOREIGN_MARKS = {"pyvenv.cfg", "conda-meta", "CMakeCache.txt"}
_BUILD_NAME = re.compile(r"_?build|cmake-build-.*")
TEMPLATE_SUFFIX = re.compile(r"\.(?:in|j2|jinja2?|tmpl|template|mako)$")
_VENDORED = re.compile(r"(^|/)(\.|(third|3rd)[_-]?party/|(extern|external|vendor|deps|docs?)/)")
_EXAMPLE = re.compile(r"(?i)(^|/)examples?/")
_TEST = re.compile(
    r"(^|/)(tests?|unit_?tests?|testdata)/|(^|/)(tests?_[^/]*|conftest|[^/]*_(unit)?tests?)\.[^/]+$"
)

Ignored = Callable[[str], bool]
"""Says whether git ignores an absolute path. A folder's path ends in a slash."""


def is_test(relative_path: str) -> bool:
    return bool(_TEST.search(relative_path.lower()))


def is_own(relative_path: str) -> bool:
    """False for tests, docs and copies of other projects."""
    return not (is_test(relative_path) or _VENDORED.search(relative_path.lower()))


def ranked(operator: Operator, relative_path: str) -> Operator:
    """An example that is inside the scanned tree is not Core."""
    is_example = _EXAMPLE.search(relative_path) and operator.tier in ("", CORE)
    return replace(operator, tier=EXTENDED) if is_example else operator


class Tree:
    """Lists the files under `root` that have one of the given lower-case suffixes.

    It leaves out tools' hidden folders, environments and CMake's output, unless `root` is one.
    A file is private if git ignores it or it is outside the repository. No fact may name it.
    """

    def __init__(self, target: Path, suffixes: tuple[str, ...], report: Report) -> None:
        """If `target` is a file, the tree has that file alone."""
        self.root = root = target if target.is_dir() else target.parent
        self.files: list[str] = []
        self.passed_over: dict[str, str] = {}  # for each file that is not published, the reason
        self.linked: list[Path] = []  # the targets of its links, outside `root`
        self.gaps: list[Unread] = []
        self._privacy: dict[str, str] = {}  # for each listed path, why it is private, or ""
        self._withheld: list[str] = []  # the reasons that only the terminal may show
        self._suffixes, self._report = suffixes, report
        self._real = root.resolve()
        around = (self._real, *self._real.parents)
        self._repository = next((f for f in around if os.path.exists(f / ".git")), self._real)
        self._start = len(os.path.join(root, ""))
        if root != target:
            self.files, self._privacy = [target.name], {target.name: ""}
            return
        self._pending = [_Folder(str(root), _nothing, _is_in_sdist(root))]
        folders = 0
        while self._pending:
            folder = self._pending.pop()
            folders += bool(folder.why)
            if not folder.why or (folders < _FOLDER_LIMIT and len(self.passed_over) < _FILE_LIMIT):
                self._list(folder)
            else:
                self.gaps.append(_TOO_MANY)
        self.files.sort()

    def miss(
        self, path: str, problem: str, names: Iterable[str] = (), devices: tuple[str, ...] = ()
    ) -> None:
        """Record that a file may hold kernels that were not read. `problem` is a clause."""
        name, operators = name_as_text(path) or ".", tuple(sorted(names))
        why = self.passed_over.get(path)
        reason = f"{name} {why} and {problem}" if why else f"{name} {problem}"
        private = self._privacy.get(path)
        if private is None:
            private = self._why_private(self.root / path, "is outside the repository")
        if private:
            self._withheld.append(reason)
            self.gaps.append(private_gap(private, operators, devices))
        else:
            self.gaps.append(Unread(reason, operators, devices, file=name))

    def miss_declarations(self, path: str, operators: list[Operator]) -> None:
        """Record what a private file declares, so that `diff` does not take it for removed."""
        if private := self._privacy.get(path):
            digests = sorted({declaration_digest(path, operator) for operator in operators})
            self.gaps.append(replace(private_gap(private), digests=tuple(digests)))

    def unread(self) -> tuple[Unread, ...]:
        """The gaps that were recorded. The names of private files go to the terminal only."""
        if withheld := sorted(set(self._withheld)):
            self._report.note(f"{some(withheld)}. Pages and exports do not name such a file.")
            self._withheld.clear()
        return tuple(dict.fromkeys(self.gaps))

    def absent(self, submodules: bool = False) -> list[str]:
        """The project's own files that git tracks and did not check out."""
        endings = (*self._suffixes, "/") if submodules else self._suffixes
        paths = (path for path in not_checked_out(self.root) if path.lower().endswith(endings))
        return list(filter(is_own, paths))

    def lacks(self, absent: list[str], remedy: str = "") -> None:
        if absent:
            named = some(list(map(name_as_text, absent)))
            self.gaps.append(Unread(f"git did not check out {named}"))
            self._report.note(
                f"Git did not check out {named}, so a kernel that is not found is unknown. "
                f"Use `git submodule update --init` or `git sparse-checkout disable`{remedy}."
            )

    def _list(self, folder: "_Folder") -> None:
        path, ignored, settled, why, private = folder
        try:
            entries = {entry.name: entry for entry in os.scandir(path)}
        except OSError as error:
            self._cannot_list(folder, f"cannot be read: {error.strerror}", "Check its permissions.")
            return
        is_top, name = path == str(self.root), os.path.basename(path)
        is_package = is_top or "__init__.py" in entries
        if not is_top and not _FOREIGN_MARKS.isdisjoint(entries):
            return
        if not is_package and _FOREIGN_NAME.fullmatch(name):
            return
        if not is_package and _BUILD_NAME.fullmatch(name):
            why = why or "is in a build folder"
        # Every file in an sdist was published on purpose, so `.gitignore` does not apply there.
        if private or ("PKG-INFO" in entries and ".git" not in entries):
            ignored, settled = _nothing, True
        elif (".git" in entries or (is_top and not settled)) and (git := _ask_git(path)):
            ignored, settled = git, True
        if not settled and ".gitignore" in entries:
            ignored = _read_gitignore(path, ignored, self._report)
        for name, entry in sorted(entries.items()):
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            made, is_template = TEMPLATE_SUFFIX.subn("", "" if is_folder else name.lower())
            if not (is_folder or made.endswith(self._suffixes)):
                continue
            place = _Folder(entry.path, ignored, settled, why, private)
            is_real_folder = entry.is_dir(follow_symlinks=False)
            if ignored(entry.path + os.sep if is_real_folder else entry.path):
                place = place._replace(why=_IGNORED, private=_IGNORED)
            elif is_template and not why:
                place = place._replace(why="is a template")
            if name.startswith("."):
                if place.why or not is_real_folder or _TOOLS_NAME.fullmatch(name):
                    continue
                place = place._replace(why="is in a hidden folder")
            self._add(entry, place, is_folder)

    def _add(self, entry: os.DirEntry[str], place: "_Folder", is_folder: bool) -> None:
        relative = self._relative(entry.path)
        if entry.is_symlink() and os.path.exists(entry):
            real = Path(entry).resolve()
            listed = any(map(real.is_relative_to, (self._real, *self.linked)))
            if listed or self._real.is_relative_to(real):
                return
            self.linked.append(real)
            if private := place.private or self._why_private(real, _LINKED_OUT):
                place = place._replace(why=private, private=private)
            elif is_folder:
                place = place._replace(ignored=_ask_git(entry.path) or place.ignored)
        if is_folder:
            self._pending.append(place)
        elif "\ufffd" in name_as_text(relative):
            self._cannot_list(place, "is not named in UTF-8", "Rename it.")
        elif not os.path.isfile(entry):
            self._cannot_list(place, "does not lead to a file", "Correct it, or remove it.")
        else:
            self._privacy[relative] = place.private
            if place.why:
                self.passed_over[relative] = place.why
            else:
                self.files.append(relative)

    def _why_private(self, path: Path, if_outside: str) -> str:
        """Why a path that was not listed is private, as a clause. Empty if it is public."""
        real = path.resolve()
        if not real.is_relative_to(self._repository):
            return if_outside
        inside = (each for each in (real, *real.parents) if self._repository in each.parents)
        spelled = (f"{each}{os.sep}" if each.is_dir() else str(each) for each in inside)
        return _IGNORED if any(map(self._ignored_in_repository, spelled)) else ""

    @cached_property
    def _ignored_in_repository(self) -> Ignored:
        top = str(self._repository)
        if (git := _ask_git(top)) or not (self._repository / ".gitignore").exists():
            return git or _nothing
        return _read_gitignore(top, _nothing, Report())

    def _relative(self, path: str) -> str:
        return path[self._start :].replace(os.sep, "/")

    def _cannot_list(self, place: "_Folder", problem: str, remedy: str) -> None:
        relative = self._relative(place.path)
        self._privacy[relative] = place.private
        self.miss(relative, f"{place.why} and {problem}" if place.why else problem)
        if not place.why:
            self._report.warn(f"{name_as_text(shown(Path(place.path)))} {problem}. {remedy}")


class _Folder(NamedTuple):
    path: str
    ignored: Ignored
    settled: bool  # `ignored` is final, so `.gitignore` files further down are not read
    why: str = ""  # why its files are passed over, if they are
    private: str = ""  # why its files are private, if they are


def _nothing(path: str) -> bool:
    return False


def _is_in_sdist(folder: Path) -> bool:
    for parent in folder.resolve().parents:
        if os.path.exists(parent / ".git"):
            return False
        if os.path.exists(parent / "PKG-INFO"):
            return True
    return False


def _ask_git(folder: str) -> Ignored | None:
    """Ask git what it ignores, as a tracked file may match a pattern. `None` if it cannot say."""
    names = ignored_by_git(folder)
    if names is None or "./" in names:
        return None
    return {os.path.join(folder, name.replace("/", os.sep)) for name in names}.__contains__


def _read_gitignore(folder: str, outer: Ignored, report: Report) -> Ignored:
    """Apply a `.gitignore` without git, as in an unpacked archive."""
    from pathspec import GitIgnoreSpec

    path = Path(folder, ".gitignore")
    try:
        patterns = GitIgnoreSpec.from_lines(read_text(path, MEGABYTE).splitlines())
    except (OpatlasError, ValueError) as error:
        report.note(f"{shown(path)} is not applied: {error}")
        return outer
    start = len(os.path.join(folder, ""))

    def ignored(path: str) -> bool:
        verdict = patterns.check_file(path[start:]).include
        return outer(path) if verdict is None else verdict

    return ignored
