"""Code links: the right repository, revision, file and line, and never a local path."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from opatlas.collect.hosting import file_url, is_public, repository_of_page, web_url
from opatlas.model import Location
from opatlas.plumbing.errors import command_line
from opatlas.plumbing.files import name_as_text

if TYPE_CHECKING:
    from subprocess import CompletedProcess


class Repository(Struct, frozen=True):
    """A repository's web address at one revision. Without an address, locations have no link."""

    url: str = ""
    revision: str = ""

    @property
    def files_url(self) -> str:
        return file_url(self.url, self.revision, "")

    def location(self, path: str, line: int | None = None) -> Location:
        """`path` is relative to the repository's root."""
        return Location(name_as_text(path), line or None, self._link(path, line))

    def _link(self, path: str, line: int | None) -> str | None:
        return file_url(self.url, self.revision, path, line) if self.url else None


class _CheckedOut(Repository, frozen=True):
    """Links only the files that the remote shows as they are on disk."""

    commit: str = ""
    unchanged: frozenset[str] | None = None  # `None`: the user named the revision, so link all
    submodules: tuple[tuple[str, Repository], ...] = ()  # by folder, with a slash after it

    def _link(self, path: str, line: int | None) -> str | None:
        for folder, submodule in self.submodules:
            if path.startswith(folder):
                return submodule._link(path.removeprefix(folder), line)
        is_there = self.url and (self.unchanged is None or path in self.unchanged)
        return file_url(self.url, self.commit, path, line) if is_there else None


def run_git(folder: str | Path, *arguments: str) -> "CompletedProcess[bytes]":
    import subprocess  # reading a snapshot need not import it

    # Switch off the file monitor: through it, a checkout's configuration could run a program.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", *arguments]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, check=False)
    except OSError:
        return subprocess.CompletedProcess(command, 1, b"", b"")


def ignored_by_git(folder: str | Path) -> set[str] | None:
    """List ignored paths relative to the folder; folders end in a slash. `None` outside git."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    done = run_git(folder, *listing)
    return None if done.returncode else set(os.fsdecode(done.stdout).split("\0"))


def not_checked_out(folder: str | Path) -> list[str]:
    """List the files that a sparse checkout lacks, and empty submodules, which end in a slash."""
    listing = os.fsdecode(run_git(folder, "ls-files", "-z", "-t", "--stage").stdout)
    found = re.findall(r"\0(?:. (16)0000|S \d+) [^\t]*\t([^\0]+)", f"\0{listing}")
    files = [path for link, path in found if not (link or os.path.lexists(Path(folder, path)))]
    empty = (path for link, path in found if link and not any(Path(folder, path).glob("*")))
    return [*files, *(f"{path}/" for path in empty)]


class Checkout:
    """The working tree that holds a folder, or the folder alone where git does not track it."""

    def __init__(
        self,
        folder: Path,
        *,
        url: str = "",
        revision: str = "",
        base: Path | None = None,
        public: str = "",
        warn: Callable[[str], object] = lambda message: None,
    ):
        """`url` and `revision` override what git says. Outside git, paths start at `base`.

        `public` is the `repo_url` of the site in `base`.
        """
        self.root = folder = folder.resolve()
        self._revision, self._warn = revision, warn
        answer = run_git(folder, "rev-parse", "--show-toplevel")
        top = os.fsdecode(answer.stdout).rstrip("\n")
        # An ignored folder, such as a virtual environment, is no part of the repository around it.
        self.in_git = bool(top) and not self._git("check-ignore", str(folder))
        is_installed = "site-packages" in folder.parts
        if self.in_git:
            self.root = Path(top).resolve()
        elif b"safe.directory" in answer.stderr and not is_installed:
            self.root = next(
                (f for f in (folder, *folder.parents) if (f / ".git").exists()), folder
            )
            if not (url and revision):
                warn(
                    f"Code links are left out: git refuses {self.root} because of its ownership "
                    "(it belongs to another user). If you trust it, run: "
                    f"git config --global --add safe.directory {command_line(str(self.root))}"
                )
        elif base and folder.is_relative_to(base.resolve()) and not is_installed:
            self.root = base.resolve()
        remotes = self._git("remote").split() if self.in_git else []
        self._public = repository_of_page(public)
        urls = {name: self._remote_url(name) for name in remotes}
        # Prefer the remote that the site links to, since readers can open only its commits.
        named = (name for name in remotes if self._public and urls[name] == self._public)
        self._remote = next(named, "origin" if "origin" in remotes else next(iter(remotes), ""))
        self.url = web_url(url) if url else self._for_readers(urls.get(self._remote, ""), base)

    def _for_readers(self, url: str, base: Path | None) -> str:
        """A remote may be an internal mirror of the repository that the site names."""
        if not (self._public and self._remote):
            return url
        holds_site = base and base.resolve().is_relative_to(self.root)
        is_namesake = url.rpartition("/")[2] == self._public.rpartition("/")[2]
        if holds_site or (is_namesake and not is_public(url)):
            return self._public
        return "" if is_public(self._public) and not is_public(url) else url

    def path(self, file: Path) -> str | None:
        """The repository-relative path of a file; `None` if the repository cannot have it."""
        file = file.resolve()
        if not file.is_relative_to(self.root):
            return None
        path = file.relative_to(self.root).as_posix()
        files, folders = self._ignored
        return None if path in files or path.startswith(folders) else path

    @cached_property
    def _ignored(self) -> tuple[set[str], tuple[str, ...]]:
        names = (ignored_by_git(self.root) if self.in_git else None) or set()
        return names, tuple(name for name in names if name.endswith("/"))

    def repository(self, paths: Iterable[str] = ()) -> Repository:
        """Choose the target of links. It has a revision only if all the given files are pushed."""
        if not self.in_git:
            return Repository(self.url, self._revision)
        wanted, commit = set(paths), self._pushed_commit()
        entries = [e.split("\t", 1) for e in self._names("ls-tree", "-rz", commit or "HEAD")]
        # Git's mode 160000 is a submodule, and 100... a plain file.
        folders = (f"{path}/" for mode, path in entries if mode.startswith("160000"))
        submodules = tuple((folder, self._submodule(folder, wanted)) for folder in folders)
        if self._revision:
            return _CheckedOut(self.url, self._revision, self._revision, None, submodules)
        changed = {
            e[3:] for e in self._names("status", "--porcelain", "-z", "--no-renames", "-uall")
        }
        changed.update(self._names("diff-tree", "-r", "-z", "--name-only", commit, "HEAD"))
        files = frozenset(path for mode, path in entries if mode.startswith("100"))
        revision = "" if wanted & changed else commit
        return _CheckedOut(self.url, revision, commit, files - changed, submodules)

    def _submodule(self, folder: str, paths: set[str]) -> Repository:
        inside = [path.removeprefix(folder) for path in paths if path.startswith(folder)]
        if not (inside and (self.root / folder / ".git").exists()):
            return Repository()
        return Checkout(self.root / folder, public=self._public, warn=self._warn).repository(inside)

    def _pushed_commit(self) -> str:
        """The newest commit of this branch that the remote is known to have.

        A CI job may fetch one commit and no branch. Then `HEAD` is taken to be pushed.
        """
        remotes = f"--remotes={self._remote}", "--remotes=pull"  # GitHub Actions uses `pull`
        if self._remote and self._git("rev-parse", *remotes):
            unpushed = self._git("rev-list", "--boundary", "HEAD", "--not", *remotes)
            if boundary := re.search(r"^-(\w+)", unpushed, re.MULTILINE):
                return boundary[1]
        return self._git("rev-parse", "--verify", "-q", "HEAD")

    def _remote_url(self, remote: str) -> str:
        """Prefer the configured address, since `insteadOf` may rewrite it to a private mirror."""
        written = self._git("config", "--get-all", f"remote.{remote}.url").partition("\n")[0]
        if url := web_url(written):
            return "" if re.match(r"https?://(localhost\b|127\.|\[::1])", url) else url
        expanded = web_url(self._git("remote", "get-url", remote))  # git expands `gh:acme/ops`
        return expanded if is_public(expanded) else ""

    def _names(self, *arguments: str) -> list[str]:
        return self._git(*arguments).split("\0")[:-1]

    def _git(self, *arguments: str) -> str:
        """What git prints; empty if it fails, or is not installed."""
        done = run_git(self.root, *arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).rstrip("\n")
