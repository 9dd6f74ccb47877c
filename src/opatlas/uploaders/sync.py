"""The one routine that brings a destination up to date, whatever the uploader."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from opatlas.plumbing.errors import OpatlasError, Report, some
from opatlas.uploaders import Uploader, record
from opatlas.uploaders.ledger import Disturbed, Ledger
from opatlas.uploaders.redact import redact

if TYPE_CHECKING:  # `publish` need not import the catalogue
    from opatlas.uploaders.origin import Origin

ATTEMPTS = 5
T = TypeVar("T")
Progress = Callable[[str], object]
"""Takes a line such as "Writing 20 of 300 files", or "" when an uploader may ask for a password."""


class Changes(NamedTuple):
    """What an upload did, or what a dry run would do."""

    written: tuple[str, ...]
    removed: tuple[str, ...]
    unchanged: tuple[str, ...]


class _Found(NamedTuple):
    digest: str
    ours: bool  # opatlas wrote it, and nobody has edited it


def sync(
    files: Mapping[str, bytes],
    uploader: Uploader,
    owner: str,
    *,
    origin: "Origin | None" = None,
    stamp: record.Stamp | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    report: Report | None = None,
    progress: Progress | None = None,
) -> Changes:
    """Write the files that changed, and remove those that the same `owner` no longer makes.

    An export names its `origin`, and a copy of one only its `stamp`. Every refusal and warning
    comes before the first change.
    """
    progress = progress or (lambda line: None)
    for path in files:
        if not record.is_safe(path) or record.is_bookkeeping(path):
            raise OpatlasError(
                f"Cannot upload a file named {path!r}. A path must be relative UTF-8 text with `/` "
                "between folders, without `..` or `.git`, and not the name of an upload's record."
            )
    try:
        with closing(uploader):
            progress("")
            uploader.open()
            ledger = Ledger(uploader, owner, origin.stamp if origin else stamp)
            upload = _Upload(files, uploader, owner, ledger, origin, overwrite, progress)
            return upload.run(report or Report(), dry_run)
    # The cause is dropped, because a traceback would show it with its credentials.
    except OpatlasError as error:
        message = str(error)
    except Exception as error:  # each storage library has its own error classes
        message = (
            f"Cannot upload to {uploader.target}: {type(error).__name__}: {str(error).rstrip('.')}."
            " Check the address, the credentials and the permissions, then run the command again."
        )
    raise OpatlasError(redact(message, uploader.target))


def _is_site(paths: Collection[str]) -> bool:
    return any(path.rpartition("/")[2] == "sitemap.xml" for path in paths)


@dataclass
class _Upload:
    files: Mapping[str, bytes]
    uploader: Uploader
    owner: str
    ledger: Ledger
    origin: "Origin | None"
    overwrite: bool
    progress: Progress

    def __post_init__(self) -> None:
        self.wanted = {path: record.digest(self.files[path]) for path in sorted(self.files)}

    def run(self, report: Report, dry_run: bool) -> Changes:
        """Start again if another upload came between, so that the site is left whole."""
        for _ in range(ATTEMPTS):
            earlier = self.ledger.read()
            try:
                self._compare(earlier)
                changes = self._plan(report)
                if not dry_run:
                    self._apply(changes)
                break
            except Exception as error:  # a refusal or a failure may be the other upload's doing
                if not (isinstance(error, Disturbed) or self.ledger.is_disturbed()):
                    raise
                self.ledger.restore_claims()
        else:
            raise OpatlasError(
                f"Other uploads keep changing {self.uploader.target}. Run the command again."
            )
        if not dry_run:
            self.progress("")
            counts = f"{len(changes.written)} written, {len(changes.removed)} removed"
            self.uploader.commit(f"Update the {self.owner} files: {counts}")
        return changes

    def _compare(self, earlier: record.Record | None) -> None:
        if not self.overwrite:
            self._check_record(earlier)
        self.recorded = record.joined(earlier.overtaken, earlier.files) if earlier else {}
        takes_over = self.overwrite and "sitemap.xml" in self.wanted
        self.inherited = set(self.uploader.inherited() if takes_over else ())
        paths = sorted({*self.wanted, *self.recorded, *self.inherited})
        looks = zip(paths, self._each("Comparing", self._look, paths), strict=True)
        self.found = {path: found for path, found in looks if found}
        self.in_the_way: set[str] = set()  # stale files that must go before others can come

    def _check_record(self, earlier: record.Record | None) -> None:
        target = self.uploader.target
        if earlier is None:
            raise OpatlasError(
                f"{self.ledger.path} in {target} is damaged, so opatlas cannot tell "
                "which files it wrote. Restore it, or start a new record with --overwrite."
            )
        if _is_site(earlier.files) and not _is_site(self.wanted):
            raise OpatlasError(
                f"{target} holds a built site, and what would replace it has no sitemap.xml. "
                "Nothing was changed. Name the folder of a finished build, choose another "
                "destination, or replace the site with --overwrite."
            )
        stamp, own = earlier.catalogue, self.ledger.stamp
        if self.origin:
            if stamp and self.origin.continues(stamp):
                return
        elif not (stamp and own) or own.is_like(stamp):
            return
        contents = list(filter(None, map(self.uploader.read, earlier.files)))
        if contents and (stamp or not (self.origin and self.origin.resembles(contents))):
            raise OpatlasError(
                f"{target} holds the {self.owner} export of another catalogue, which this one "
                "would remove. Nothing was changed. Give each catalogue a folder of its own, or "
                "replace that one with --overwrite."
            )

    def _plan(self, report: Report) -> Changes:
        stale = [path for path in self.found if path not in self.wanted]
        removed = [path for path in stale if self.found[path].ours]
        self._find_renamed(removed)
        same = {path for path, found in self.found.items() if found.digest == self.wanted.get(path)}
        written = [path for path in self.wanted if path not in same]
        self._check_room(written, set(removed))
        if edited := [path for path in stale if not self.found[path].ours]:
            report.warn(
                f"Kept in {redact(self.uploader.target)}, because of edits made there: "
                f"{some(edited)}. opatlas no longer writes these; remove them if you do not "
                "need them."
            )
        self.uploader.review(self.wanted, report)
        return Changes(tuple(written), tuple(removed), tuple(sorted(same)))

    def _apply(self, changes: Changes) -> None:
        # An equal file that we did not write stays out of the record, so we never remove it.
        kept = (path for path in changes.unchanged if path in self.recorded or self.overwrite)
        final = {path: [self.wanted[path]] for path in (*kept, *changes.written)}
        claimed = dict(final)
        for path in (*changes.written, *changes.removed):
            if (found := self.found.get(path)) and found.ours:
                claimed[path] = [found.digest, *final.get(path, [""])]
        if changes.written or changes.removed:
            self.ledger.claim(claimed)
        later = [path for path in changes.removed if path not in self.in_the_way]
        self._each("Removing", self.uploader.delete, sorted(self.in_the_way))
        self._each("Writing", self._write, changes.written)
        self._each("Removing", self.uploader.delete, later)
        self.ledger.settle(final)

    def _look(self, path: str) -> _Found | None:
        if (content := self.uploader.read(path)) is None:
            return None
        digest, known = record.digest(content), self.recorded.get(path, ())
        # A checkout that changed the line ends is not an edit.
        ours = digest in known or record.digest(content.replace(b"\r\n", b"\n")) in known
        return _Found(digest, ours or path in self.inherited)

    def _write(self, path: str) -> None:
        self.uploader.write(path, self.files[path])

    def _find_renamed(self, removed: list[str]) -> None:
        """If storage ignores case, a stale `Abs.md` looks like a new `abs.md`. Remove it first."""
        twins = {path.casefold(): path for path in removed}
        for path in self.wanted:
            twin, found = twins.get(path.casefold()), self.found.get(path)
            if twin and found and found.digest == self.found[twin].digest:
                self.in_the_way.add(twin)
                del self.found[path]

    def _check_room(self, written: list[str], removed: set[str]) -> None:
        target = self.uploader.target
        for path in written if self.recorded else (self.ledger.path, *written):
            obstacles = () if path in self.found else sorted(self.uploader.obstacles(path))
            if foreign := [obstacle for obstacle in obstacles if obstacle not in removed]:
                raise OpatlasError(
                    f"Cannot write {path} in {target}: a file, folder or link that opatlas did "
                    f"not write is in the way ({some(foreign)}). Move it, or choose another "
                    "destination."
                )
            self.in_the_way.update(obstacles)
        taken = [path for path in written if path in self.found and not self.found[path].ours]
        if taken and not self.overwrite:
            named = [f"{path} (edited)" if path in self.recorded else path for path in taken]
            raise OpatlasError(
                f"Refusing to overwrite what this upload did not write in {target}: "
                f"{some(named)}. Nothing was changed. Move those files, choose another "
                "destination, or replace them with --overwrite."
            )

    def _each(self, verb: str, act: Callable[[str], T], paths: Collection[str]) -> list[T]:
        pool = ThreadPoolExecutor(self.uploader.workers)
        results: list[T] = []
        try:
            for result in pool.map(act, paths) if self.uploader.workers > 1 else map(act, paths):
                results.append(result)
                self.progress(f"{verb} {len(results)} of {len(paths)} files")
        finally:
            pool.shutdown(cancel_futures=True)
        return results
