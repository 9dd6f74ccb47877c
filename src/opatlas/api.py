"""What the command line does, for Python programs. `opatlas` exports these names."""

import os
import re
from pathlib import Path
from typing import Any

from opatlas.catalog.reference import Reference
from opatlas.collect.spec import SourceEntry
from opatlas.formatters import Formatter
from opatlas.formatters.table import TableFormatter, with_table
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.plumbing.extensions import start_extension
from opatlas.plumbing.files import MEGABYTE, read_bytes, shown, write_atomically
from opatlas.plumbing.garbage import without_garbage_collection
from opatlas.project import CACHE_FOLDER, Project
from opatlas.project.options import parse_settings
from opatlas.project.site_config import read_settings, read_site
from opatlas.uploaders import Uploader
from opatlas.uploaders.destination import uploader_for
from opatlas.uploaders.folder import FolderUploader
from opatlas.uploaders.origin import Origin
from opatlas.uploaders.site import SiteFiles
from opatlas.uploaders.sync import Changes, Progress, sync

Destination = str | os.PathLike[str] | Uploader


def load(*sources: SourceEntry, report: Report | None = None, **options: Any) -> Reference:
    """Collect, merge and rank. `options` are the plugin's; paths start at the working folder."""
    settings = parse_settings({"sources": sources, **options}, "opatlas.load")
    with without_garbage_collection():
        return Project(settings, Path.cwd(), report).reference()


def load_site(
    config_file: str | os.PathLike[str] = "mkdocs.yml",
    catalog: str | None = None,
    *,
    report: Report | None = None,
) -> Reference:
    """A site's catalogue; among several, the one whose `path` is `catalog`."""
    file = Path(config_file).absolute()
    settings = read_settings(file, catalog)
    cache, site = file.parent / CACHE_FOLDER, read_site(file)
    with without_garbage_collection():
        return Project(settings, file.parent, report, cache_folder=cache, site=site).reference()


def export(
    reference: Reference,
    format: str | Formatter,
    to: Destination,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Changes:
    """Format a reference and upload the files. Warnings go to the reference's report."""
    formatter = formatter_for(format) if isinstance(format, str) else format
    uploader = _uploader(to)
    files = _format(formatter, reference)
    if isinstance(formatter, TableFormatter) and isinstance(uploader, FolderUploader):
        place = uploader.root
        if place.is_file() or (place.suffix and not place.exists()):
            return _update_table(b"".join(files.values()), place, dry_run)
    # Each format has its own record, so that several can share a destination.
    name = type(formatter).__name__.lower()
    owner = re.sub(r"[^a-z0-9]", "-", name.removesuffix("formatter") or name)
    return sync(
        files,
        uploader,
        owner,
        origin=Origin(reference),
        dry_run=dry_run,
        overwrite=overwrite,
        report=reference.report,
        progress=progress,
    )


def publish(
    folder: str | os.PathLike[str],
    to: Destination,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
    report: Report | None = None,
    progress: Progress | None = None,
) -> Changes:
    """Upload a built site, or an export."""
    files, uploader = SiteFiles(Path(folder), report or Report()), _uploader(to)
    if isinstance(uploader, FolderUploader) and uploader.root.is_relative_to(files.root):
        raise OpatlasError(
            f"The destination {shown(uploader.root)} is inside the folder that is being "
            "published. Choose one outside it."
        )
    return sync(
        files,
        uploader,
        "published",
        stamp=files.stamp,
        dry_run=dry_run,
        overwrite=overwrite,
        report=report,
        progress=progress,
    )


def formatter_for(name: str) -> Formatter:
    formatter: Formatter = start_extension("formatter", name, Path.cwd(), Formatter)
    return formatter


def _update_table(table: bytes, file: Path, dry_run: bool) -> Changes:
    old = read_bytes(file, 64 * MEGABYTE) if file.exists() else b""
    if (new := with_table(old, table, file)) == old:
        return Changes((), (), (file.name,))
    if not dry_run:
        write_atomically(file, new, keep_mode=file.exists())
    return Changes((file.name,), (), ())


def _uploader(to: Destination) -> Uploader:
    if isinstance(to, Uploader):
        return to
    return uploader_for(to) if isinstance(to, str) else FolderUploader(os.fspath(to))


@without_garbage_collection()
def _format(formatter: Formatter, reference: Reference) -> dict[str, bytes]:
    name = type(formatter).__name__
    files: dict[str, bytes] = {}
    spellings: dict[str, str] = {}
    try:
        for path, content in formatter.format(reference):
            if earlier := spellings.get(path.casefold()):
                raise OpatlasError(
                    f"{name} makes both {earlier} and {path}, which are one file on Windows and "
                    "macOS. Give each file its own name."
                )
            spellings[path.casefold()] = path
            files[path] = content if isinstance(content, bytes) else content.encode()
    except OpatlasError:
        raise
    except Exception as error:  # it may be someone else's code, and raise anything
        raise OpatlasError(
            f"{name} failed: {type(error).__name__}: {error}. Nothing was written. "
            "To see the traceback, call opatlas.export from Python."
        ) from error
    if not files:  # uploading that would remove the earlier export
        raise OpatlasError(f"{name} made no files. Its `format` must yield (path, content) pairs.")
    return files
