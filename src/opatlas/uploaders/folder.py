"""A folder on this machine as a destination."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import shown, write_atomically
from opatlas.uploaders import Uploader


class FolderUploader(Uploader):
    """Follows no link inside the folder, so that nothing outside it is read, written or removed."""

    def __init__(self, target: str) -> None:
        super().__init__(target)
        self.root = Path(os.path.realpath(os.path.expanduser(target)))

    def open(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise OpatlasError(f"{shown(self.root)} is a file. The destination must be a folder.")
        self._started = time.time()
        self._blockers: dict[str, str] = {"": ""}
        self._touched: set[Path] = set()

    def read(self, path: str) -> bytes | None:
        file = self.root / path
        if self._blocker(path) or file.is_symlink() or not file.is_file():
            return None
        return file.read_bytes()

    def obstacles(self, path: str) -> Iterator[str]:
        place = self.root / path
        if blocker := self._blocker(path):
            yield blocker
        elif _is_folder(place):
            # Skip folders that hold something: each is removed with its last file.
            for entry in (place, *place.rglob("*")):
                if not (_is_folder(entry) and any(entry.iterdir())):
                    yield entry.relative_to(self.root).as_posix()
        elif place.is_symlink() or (place.exists() and not place.is_file()):
            yield path

    def write(self, path: str, content: bytes) -> None:
        file = self.root / path
        self._touched.add(file.parent)
        write_atomically(file, content)

    def delete(self, path: str) -> None:
        (self.root / path).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # at the first folder that is not empty
            for folder in PurePosixPath(path).parents[:-1]:
                (self.root / folder).rmdir()

    def commit(self, message: str) -> None:
        """Clear away the half-written files of an upload that was killed."""
        for folder in self._touched:
            for partial in folder.glob(".*.opatlas-partial"):
                with contextlib.suppress(OSError):
                    if partial.lstat().st_mtime < self._started:
                        partial.unlink()

    def _blocker(self, path: str) -> str:
        """The first folder on the way to `path` that is really a link or a file."""
        folder = path.rpartition("/")[0]
        if folder not in self._blockers:
            place = self.root / folder
            blocked = os.path.lexists(place) and not _is_folder(place)
            self._blockers[folder] = self._blocker(folder) or (folder if blocked else "")
        return self._blockers[folder]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
