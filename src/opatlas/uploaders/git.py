"""A git branch as a destination. The working tree and the index are never touched."""

import contextlib
import functools
import os
import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path

from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.uploaders import Uploader, github_pages
from opatlas.uploaders.record import is_safe
from opatlas.uploaders.redact import redact

_FILE_MODES = ("100644", "100755")


class GitUploader(Uploader):
    """One commit on `BRANCH` or `BRANCH:FOLDER`; with `push`, on that remote too."""

    def __init__(
        self, target: str, *, push: str = "", repository: str | os.PathLike[str] = "."
    ) -> None:
        super().__init__(f"git:{target}")
        self.branch, _, folder = target.partition(":")
        self.remote = push
        self.repository = Path(repository)
        folder = folder.removeprefix("./").strip("/")
        self._prefix = f"{folder}/" if folder not in ("", ".") else ""
        self._ref = f"refs/heads/{self.branch}"
        self._needs_nojekyll = False
        self._reader: subprocess.Popen[bytes] | None = None

    def open(self) -> None:
        self._check_destination()
        self._local = self._commit_of(self._ref)
        self._upstream = self._fetch() if self.remote else self._tracked()
        self._parent = self._newest()
        listing = self._git("ls-tree", "-rtz", "--full-tree", self._parent) if self._parent else ""
        self._tree: dict[str, tuple[str, str]] = {}
        for line in listing.split("\0")[:-1]:
            details, _, path = line.partition("\t")
            mode, _, name = details.split()
            self._tree[path] = mode, name
        self._changes: dict[str, bytes | None] = {}
        self._reader = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self.repository,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def read(self, path: str) -> bytes | None:
        mode, name = self._tree.get(self._prefix + path, ("", ""))
        if mode not in _FILE_MODES:
            return None
        assert self._reader and self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{name}\n".encode())
        self._reader.stdin.flush()
        size = int(self._reader.stdout.readline().split()[2])
        return self._reader.stdout.read(size + 1)[:-1]

    def obstacles(self, path: str) -> Iterator[str]:
        whole = self._prefix + path
        parts = whole.split("/")
        places = ["/".join(parts[:length]) for length in range(1, len(parts))]
        if whole in self._tree and self._tree[whole][0] not in _FILE_MODES:
            places += [other for other in self._tree if f"{other}/".startswith(f"{whole}/")]
        for place in places:
            if place in self._tree and self._tree[place][0] != "040000":
                yield place.removeprefix(self._prefix)

    def inherited(self) -> Iterator[str]:
        if self._parent:
            options = "--format=%x01%s", "--name-only", "--no-renames", "--no-relative", "-z"
            log = self._git("log", *options, "--root", "--no-show-signature", self._parent, "--")
            yield from github_pages.deployed(log, self._prefix, self._tree)

    def review(self, paths: Collection[str], report: Report) -> None:
        whole = [self._prefix + path for path in paths]
        self._needs_nojekyll = github_pages.needs_nojekyll(whole, self._tree, report)

    def write(self, path: str, content: bytes) -> None:
        self._changes[self._prefix + path] = content

    def delete(self, path: str) -> None:
        self._changes[self._prefix + path] = None

    def commit(self, message: str) -> None:
        if self._needs_nojekyll:
            self._changes.setdefault(".nojekyll", b"")
        tip = self._store(message) if self._changes else self._parent
        # Push before moving the local branch, so that a rejected push changes nothing here.
        if self.remote and tip != self._upstream:
            self._git(
                *("push", "--quiet", "--", self.remote, f"{tip}:{self._ref}"),
                failure=f"The push of {self.branch} to {self.remote} failed",
                remedy="Nothing was changed. If someone else pushed first, run the command again; "
                "otherwise check your access to the branch.",
            )
        if tip != self._local:
            self._git(
                *("update-ref", "-m", message, self._ref, tip, self._local),
                failure=f"Cannot move the branch {self.branch}",
                remedy="If another upload came first, run the command again.",
            )

    def close(self) -> None:
        if self._reader:
            assert self._reader.stdout
            with contextlib.suppress(BrokenPipeError), self._reader:
                self._reader.stdout.close()
            self._reader = None

    def _check_destination(self) -> None:
        if self._prefix and not is_safe(self._prefix[:-1]):
            raise OpatlasError(
                f"{self.target} names no folder inside the branch. Write git:BRANCH:FOLDER, "
                "as in git:gh-pages:1.2."
            )
        legal = self._run("check-ref-format", self._ref).returncode == 0
        if not legal or self.branch == "HEAD" or self.branch.startswith(("-", "refs/")):
            raise OpatlasError(f"{self.target} names no branch. Write one as in git:gh-pages.")
        trees = self._git(
            *("worktree", "list", "--porcelain"),
            failure=f"{self.target} needs a git repository",
            remedy="Run the command inside one.",
        )
        remote, slash, rest = self.branch.partition("/")
        if slash and remote in self._git("remote").split():
            raise OpatlasError(
                f"{self.target} starts with the name of a remote. "
                f"Write git:{rest} --push --remote {remote}."
            )
        if f"branch {self._ref}" in trees.splitlines():
            raise OpatlasError(
                f"The branch {self.branch} is checked out, and a commit would put its working "
                "tree out of step. Name another branch, or name the folder and commit it yourself."
            )

    def _fetch(self) -> str:
        """The remote's commit for the branch, now in this repository; empty if it has none."""
        ask = functools.partial(
            self._git,
            failure=f"Cannot read the remote {self.remote}",
            remedy="Check its name or address, and your credentials.",
        )
        lines = ask("ls-remote", "--", self.remote, self._ref).splitlines()
        tip = next((line.split()[0] for line in lines if line.split()[1] == self._ref), "")
        if tip and not self._commit_of(tip):
            ask("fetch", "--quiet", "--no-tags", "--", self.remote, self._ref)
        return tip

    def _tracked(self) -> str:
        return self._commit_of(f"refs/remotes/origin/{self.branch}")

    def _newest(self) -> str:
        local, upstream = self._local, self._upstream
        if not (local and upstream):
            return local or upstream
        shared = self._run("merge-base", local, upstream).stdout.decode().strip()
        if shared == local:
            return upstream
        if shared != upstream and self.remote:
            raise OpatlasError(
                f"The branch {self.branch} has different commits here and on {self.remote}, and "
                "opatlas never forces a push. Merge the two, or drop the local one with "
                f"`git branch -D {self.branch}`."
            )
        return local

    def _store(self, message: str) -> str:
        """Make the commit, on no branch yet."""
        known = self._run("var", "GIT_COMMITTER_IDENT").stdout.strip()
        committer = known or b"opatlas <> now"  # a CI job often has no identity
        scratch = b"refs/opatlas/upload"
        stream = [b"commit " + scratch, b"mark :1", b"committer " + committer]
        stream += [_data(message.encode())]
        stream += [b"from " + self._parent.encode()] if self._parent else []
        for path, content in self._changes.items():
            quoted = b'"%b"' % path.encode().replace(b'"', b'\\"').replace(b"\n", b"\\n")
            if content is None:
                stream.append(b"D " + quoted)
            else:
                stream += [b"M 100644 inline " + quoted, _data(content)]
        stream += [b"", b"get-mark :1", b"reset " + scratch, b"", b"done", b""]
        dates = f"--date-format={'raw' if known else 'now'}"
        return self._git("fast-import", "--quiet", "--done", dates, feed=b"\n".join(stream)).strip()

    def _commit_of(self, name: str) -> str:
        found = self._run("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        return found.stdout.decode().strip()

    def _git(
        self,
        *arguments: str,
        feed: bytes = b"",
        failure: str = "",
        remedy: str = "Run the command again once that is put right.",
    ) -> str:
        result = self._run(*arguments, feed=feed)
        if result.returncode:
            lines = result.stderr.decode(errors="replace").splitlines()
            said = " ".join(
                " ".join(line for line in lines if not line.startswith("hint:")).split()
            )
            message = f"{failure or f'git {arguments[0]} failed'}: {said.rstrip('.')}. {remedy}"
            address = self._run("ls-remote", "--get-url", "--", self.remote or "origin").stdout
            raise OpatlasError(redact(message, self.remote, os.fsdecode(address).strip()))
        return result.stdout.decode(errors="surrogateescape")

    def _run(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                # Ignoring case, the removal of `Abs.md` would take the new `abs.md` with it.
                ["git", "-c", "core.ignoreCase=false", *arguments],
                cwd=self.repository,
                input=feed,
                capture_output=True,
            )
        except FileNotFoundError as error:
            raise OpatlasError(
                f"{self.target} needs git and a repository, but {error.filename} was not found. "
                "Install git, or correct the path."
            ) from None


def _data(content: bytes) -> bytes:
    return b"data %d\n%b" % (len(content), content)
