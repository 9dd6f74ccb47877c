"""The site owner's notes: one Markdown file per operator."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from opatlas.catalog.entries import Entries, Entry
from opatlas.catalog.note_text import (
    front_matter_fault,
    plain_text,
    without_comments,
    without_front_matter,
)
from opatlas.model import Catalog
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.plumbing.files import (
    MEGABYTE,
    name_as_text,
    read_bytes,
    read_text,
    shown,
    text_as_name,
)

SIZE_LIMIT = 1 * MEGABYTE
ATTACHMENT_LIMIT = 100 * MEGABYTE
LINK_TARGET = re.compile(r"(\](?:\(|: +))(?:<([^<>\n]+)>|([^\s()#?]+))")
_HEADING = re.compile(r"^([ \t]*(?:```+|~~~+))(?s:.*?)(?:^\1|\Z)|^(#{1,6})(?= )", re.MULTILINE)


class Notes:
    """`texts` holds each note by its operator's key."""

    def __init__(
        self,
        folder: Path | None,
        published: Entries,
        whole: Catalog,
        leaves_out: Callable[[str], bool],
        report: Report,
    ) -> None:
        self.folder = folder
        self._published, self._whole, self._report = published, whole, report
        self._leaves_out = leaves_out
        self._files = self._find(folder) if folder else {}
        self.texts = {key: self._read(path) for key, path in self._files.items()}

    def plain_text(self, key: tuple[str, str]) -> str:
        """An operator's note for a search index; empty if it has none."""
        return plain_text(self.texts.get(key, ""))

    @cached_property
    def attachments(self) -> dict[str, Path]:
        """The files that notes link to, such as images, by their path in the catalogue."""
        folder = (self.folder or Path()).resolve()
        found: dict[str, Path] = {}
        for key, text in self.texts.items():
            page = self._published.by_key[key].page
            for link in (unquote(match[2] or match[3]) for match in LINK_TARGET.finditer(text)):
                file = self._files[key].parent / text_as_name(link)
                if link.lower().endswith(".md") or not os.path.isfile(file):
                    continue
                path = posixpath.normpath(posixpath.join(page, "..", link))
                if path.startswith(("../", "/")) or not file.resolve().is_relative_to(folder):
                    continue
                if self._leaves_out(path):
                    continue
                if not (first := found.setdefault(path, file)).samefile(file):
                    raise OpatlasError(
                        f"{shown(first)} and {shown(file)} would both be published as {path}. "
                        "Rename one of them."
                    )
        return found

    def attached_files(self, folder: str = "") -> Iterator[tuple[str, bytes]]:
        """Each attachment's path and content, for pages under `folder`."""
        for path, file in self.attachments.items():
            yield folder + path, read_bytes(file, ATTACHMENT_LIMIT)

    def _find(self, folder: Path) -> dict[tuple[str, str], Path]:
        if not folder.is_dir():
            raise OpatlasError(
                f"The notes folder {shown(folder)} does not exist. Create it, or correct `notes`."
            )
        paths: dict[tuple[str, str], Path] = {}
        for path in sorted(folder.rglob("*.[mM][dD]")):
            relative = path.relative_to(folder).with_suffix("")
            if path.is_dir() or any(part.startswith(".") for part in relative.parts):
                continue
            key = self._published.by_page.get(f"{relative.as_posix()}.md")
            entry = self._published.by_key[key] if key else self._named(path, relative)
            if entry and (first := paths.setdefault(entry.operator.key, path)) != path:
                raise OpatlasError(
                    f"{shown(first)} and {shown(path)} are both notes for "
                    f"{entry.operator.qualified_name}. Join them into one file."
                )
        return paths

    def _named(self, path: Path, relative: Path) -> Entry | None:
        name = name_as_text(":".join(relative.parts))
        meant = [entry.operator.key for entry in self._everything.candidates(name)]
        is_hidden = meant and not any(key in self._published.by_key for key in meant)
        if is_hidden or (not meant and relative.name.lower() == "readme"):
            return None
        try:
            return self._published.find(name)
        except OpatlasError as error:
            self._report.warn(
                f"The note {shown(path)} is not shown. {error} "
                "A note's file is NAME.md or DOMAIN/NAME.md."
            )
            return None

    @cached_property
    def _everything(self) -> Entries:
        """All operators, since a note may be for one that is not published."""
        if len(self._whole.operators) == len(self._published.entries):
            return self._published
        return Entries(tuple(Entry(operator, 0, "", "") for operator in self._whole.operators))

    def _read(self, path: Path) -> str:
        text = read_text(path, SIZE_LIMIT)
        if fault := front_matter_fault(text):  # broken front matter must not be shown as text
            raise OpatlasError(
                f"{shown(path)}:{fault}. Write `key: value` lines between two lines of `---`, "
                "or remove the first `---` to show the text."
            )
        body = without_front_matter(text)
        if body != text and text[0].isupper():  # the removed `Key: value` line may be a sentence
            self._report.note(
                f"{shown(path)} starts with `{text.partition(':')[0]}:`, which is front matter to "
                "MkDocs and is not shown. To show it, put a blank line above it."
            )
        return without_comments(body).strip("\n")


def demoted(text: str) -> str:
    """Shift a note's headings so that the highest is at level three, under the page's own."""
    shift = 3 - min((len(marks) for _, marks in _HEADING.findall(text) if marks), default=3)
    return _HEADING.sub(lambda m: "#" * min(6, len(m[2]) + shift) if m[2] else m[0], text)
