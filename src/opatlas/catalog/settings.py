"""The options of one catalogue, whether they come from `mkdocs.yml`, flags or Python."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from opatlas.collect.spec import SourceEntry
from opatlas.plumbing.files import text_as_name


class Tier(Struct, frozen=True, forbid_unknown_fields=True):
    """One step of `priority`. It takes what any pattern matches, or the rest if it has none."""

    label: str
    paths: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


class Site(Struct, frozen=True):
    """What a catalogue takes from the site around it."""

    name: str = ""
    url: str = ""
    # Each function says whether `exclude_docs` or `draft_docs` leaves out a path.
    left_out: tuple[Callable[[str], bool], ...] = ()
    use_directory_urls: bool = True
    repository: str = ""  # its `repo_url`
    # Only exports use these fields. A build reads them from MkDocs.
    docs_dir: str = "docs"
    site_dir: str = "site"
    lists_every_page: bool = False  # it has neither `nav` nor `not_in_nav`
    extensions: dict[str, dict[str, Any]] | None = None  # Markdown's; `None` for the defaults


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    sources: tuple[SourceEntry, ...]
    title: str = "Operators"
    path: str = "operators"
    priority: tuple[Tier, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    notes: str = ""
    baseline: SourceEntry | tuple[SourceEntry, ...] = ()
    sections: tuple[str, ...] = ()

    def notes_folder(self, base: Path) -> Path | None:
        return base / text_as_name(self.notes) if self.notes else None

    @property
    def own_sections(self) -> list[str]:
        """The user's `module:function` sections, which may read anything and have effects."""
        return [section for section in self.sections if ":" in section]

    @property
    def baseline_sources(self) -> tuple[SourceEntry, ...]:
        return self.baseline if isinstance(self.baseline, tuple) else (self.baseline,)
