"""Any storage that fsspec reaches, as a destination."""

import contextlib
import mimetypes
import posixpath
import secrets
from typing import Any

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import RECORD_PREFIX
from opatlas.uploaders import Uploader

_PARTIAL = ".opatlas-partial"

# Python's own table, without this machine's additions, so that every machine gives the same.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".gz": "application/gzip",
    ".js": "text/javascript",
    ".map": "application/json",
    ".md": "text/markdown",
    ".mjs": "text/javascript",
    ".otf": "font/otf",
    ".ttf": "font/ttf",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".xml": "application/xml",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


def content_type(path: str) -> str:
    kind = _TYPES.get(posixpath.splitext(path)[1].lower(), "application/octet-stream")
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


class FsspecUploader(Uploader):
    """Credentials come from where each library looks for them, such as `AWS_*` variables."""

    def open(self) -> None:
        try:
            import fsspec
        except ImportError:
            raise OpatlasError(f"{self.target} needs fsspec. Run `pip install fsspec`.") from None
        try:
            self._storage, root = fsspec.core.url_to_fs(self.target)
        except ImportError as error:
            raise OpatlasError(f"{self.target} needs another package. {error}.") from None
        self._root = root.rstrip("/")
        protocol = self._storage.protocol
        self._protocols = {protocol} if isinstance(protocol, str) else set(protocol)
        if self._protocols & {"http", "https"}:
            raise OpatlasError(
                f"{self.target} is a web address, which takes no uploads. Name the storage behind "
                "it, such as s3://BUCKET/FOLDER or git:BRANCH."
            )
        # Object stores have no folders, replace a file in one step, and take many calls at once.
        self._objects = bool(self._protocols & {"s3", "gs", "gcs", "abfs", "az"})
        self.workers = 16 if self._objects else 1
        self._abandoned = [] if self._objects else self._partials()

    def read(self, path: str) -> bytes | None:
        whole = f"{self._root}/{path}"
        try:
            if not self._objects and self._storage.info(whole)["type"] != "file":
                return None
            return bytes(self._storage.cat_file(whole))
        except (FileNotFoundError, NotADirectoryError):
            # An upload may have stopped between the two moves that replace its record.
            is_record = path.startswith(RECORD_PREFIX) and not path.endswith(_PARTIAL)
            return self.read(path + _PARTIAL) if is_record and not self._objects else None

    def obstacles(self, path: str) -> list[str]:
        return [path] if not self._objects and self._storage.isdir(f"{self._root}/{path}") else []

    def write(self, path: str, content: bytes) -> None:
        whole = f"{self._root}/{path}"
        if self._objects:
            self._storage.pipe_file(whole, content, **self._metadata(content_type(path)))
            return
        self._storage.makedirs(posixpath.dirname(whole), exist_ok=True)
        partial = f".next-{secrets.token_hex(8)}{_PARTIAL}"
        self._storage.pipe_file(f"{self._root}/{partial}", content)
        try:
            self._move(partial, path)
        except Exception:  # some stores refuse to overwrite, each with its own error class
            if not all(map(self._storage.exists, (whole, f"{self._root}/{partial}"))):
                raise
            aside = (path if path.startswith(RECORD_PREFIX) else partial) + _PARTIAL
            if self._storage.exists(f"{self._root}/{aside}"):
                self.delete(aside)
            self._move(path, aside)
            self._move(partial, path)
            self.delete(aside)

    def delete(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._storage.rm_file(f"{self._root}/{path}")  # `rm` would read `*` and `[` as patterns

    def commit(self, message: str) -> None:
        """Clear away the half-written files of an upload that was killed."""
        for name in set(self._abandoned and self._partials()).intersection(self._abandoned):
            self.delete(name)

    def _move(self, source: str, target: str) -> None:
        self._storage.mv(f"{self._root}/{source}", f"{self._root}/{target}")
        if self._storage.exists(f"{self._root}/{source}"):  # HDFS declines without an error
            raise FileExistsError(target)

    def _partials(self) -> list[str]:
        if not self._storage.isdir(self._root):
            return []
        names = map(posixpath.basename, self._storage.ls(self._root, detail=False))
        return [name for name in names if name.startswith(".next") and name.endswith(_PARTIAL)]

    def _metadata(self, kind: str) -> dict[str, Any]:
        """Each library has its own spelling of a content type."""
        if "s3" in self._protocols:
            return {"ContentType": kind}
        if "abfs" in self._protocols:
            from importlib import import_module

            settings = import_module("azure.storage.blob").ContentSettings(content_type=kind)
            return {"content_settings": settings}
        return {"content_type": kind}
