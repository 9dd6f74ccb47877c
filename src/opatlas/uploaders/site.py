"""The files of a built site, as input for an upload."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.plumbing.files import MEGABYTE, RECORD_PREFIX, read_bytes, shown, upload_records
from opatlas.uploaders.record import Stamp, decode, is_bookkeeping

FILE_LIMIT = 512 * MEGABYTE
_PROJECT = re.compile(
    r"(mkdocs|properdocs)\.ya?ml|(zensical|pyproject)\.toml|setup\.py|CMakeLists\.txt|package\.json"
)
_FOR_THE_WEB = {".nojekyll", ".well-known", ".htaccess", ".domains", ".spa", ".assets"}
_CLUTTER = re.compile(r"\.git.*|\.DS_Store|\.buildinfo|\.doctrees")
_SECRET = re.compile(r"\..*|.*\.(env|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)", re.I | re.DOTALL)


class SiteFiles(Mapping[str, bytes]):
    """Reads each file when it is asked for, so that a site need not fit in memory."""

    def __init__(self, folder: Path, report: Report) -> None:
        self.root = folder.resolve()
        self._report = report
        try:
            if problem := _why_no_site(self.root):
                raise OpatlasError(
                    f"{shown(folder)} is not a built site or an export: {problem}. Nothing was "
                    "uploaded. Build the site first, and name its folder, such as `site`."
                )
            self._files = {
                file.relative_to(self.root).as_posix(): file for file in self._walk(self.root, ())
            }
        except OSError as error:
            raise OpatlasError(
                f"Cannot read the folder {shown(Path(error.filename))}: {error.strerror}. "
                "Build the site first, and name its folder."
            ) from None
        if not self._files:  # publishing it would remove the whole site
            raise OpatlasError(f"{shown(folder)} has no files. Build the site first.")

    @property
    def stamp(self) -> Stamp | None:
        """The catalogue that the folder is an export of."""
        paths = () if "sitemap.xml" in self._files else sorted(upload_records(self.root))
        records = (decode(read_bytes(path, FILE_LIMIT)) for path in paths)
        return next((each.catalogue for each in records if each and each.catalogue), None)

    def _walk(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        above = (*above, folder.resolve())
        for entry in sorted(folder.iterdir()):
            if _CLUTTER.fullmatch(entry.name) or is_bookkeeping(entry.name):
                continue
            if _is_private(entry):
                self._report.warn(
                    f"{shown(entry)} is not published, because it may hold secrets. "
                    "Remove it from the site, or rename it."
                )
                continue
            if entry.is_symlink() and not (entry.exists() and self._may_follow(entry, above)):
                raise OpatlasError(
                    f"{shown(entry)} is a link that leads out of the site, round in a circle or "
                    "nowhere. Remove it, or replace it with a copy."
                )
            if entry.is_dir():
                yield from self._walk(entry, above)
            elif entry.is_file():
                yield entry

    def _may_follow(self, link: Path, above: tuple[Path, ...]) -> bool:
        target = link.resolve()
        if target in above or not target.is_relative_to(self.root):
            return False
        return not any(_is_private(p) for p in (target, *target.parents) if self.root in p.parents)

    def __getitem__(self, path: str) -> bytes:
        return read_bytes(self._files[path], FILE_LIMIT)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def _why_no_site(folder: Path, depth: int = 2) -> str:
    """MkDocs and its successors always write `sitemap.xml`, and mike `versions.json`."""
    names = {entry.name for entry in folder.iterdir()}
    is_built = not names.isdisjoint(("sitemap.xml", "versions.json"))
    # A project file marks a source folder, unless a built site only offers it for download.
    project = min(filter(_PROJECT.fullmatch, names), default="")
    if project and (not is_built or ".git" in names or any(folder.glob("docs/*.md"))):
        return f"it holds {project}, as a project does"
    if is_built or any(name.startswith(RECORD_PREFIX) for name in names):
        return ""
    if "index.html" in names:
        if any((above / "sitemap.xml.gz").is_file() for above in folder.parents[:3]):
            return "it is only a part of one"
        sources = (path for path in folder.rglob("*.md") if path.name != "README.md")
        return "it holds Markdown sources" if any(sources) else ""
    # A folder that holds only sites or exports is accepted too.
    parts = [folder / name for name in names if name[0] != "." and name != "CNAME"]
    if depth and parts and all(p.is_dir() and not _why_no_site(p, depth - 1) for p in parts):
        return ""
    return "it has no index.html or sitemap.xml" if names else "it has no files"


def _is_private(entry: Path) -> bool:
    if entry.name in _FOR_THE_WEB or (entry.name[0] != "." and not entry.is_file()):
        return False
    if entry.suffix.lower() in (".pem", ".key") and entry.is_file():
        return b"PRIVATE KEY-----" in read_bytes(entry, FILE_LIMIT)
    return bool(_SECRET.fullmatch(entry.name))
