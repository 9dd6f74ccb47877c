"""The options of one catalogue, whether they come from `mkdocs.yml`, flags or Python."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from opatlas.errors import OpatlasError
from opatlas.validation import convert

SourceEntry = str | dict[str, Any]
"""`KIND`, `KIND:TARGET`, the path of a snapshot, or a mapping with `kind` and options."""


class SourceSpec(Struct, frozen=True):
    kind: str
    target: str = ""
    python: str = ""
    repository: str = ""
    revision: str = ""
    options: dict[str, Any] = {}  # those of this kind alone

    def __str__(self) -> str:
        if self.kind == "snapshot":
            return self.target
        return f"{self.kind}:{self.target}" if self.target else self.kind


class Tier(Struct, frozen=True, forbid_unknown_fields=True):
    """One step of `priority`. Any one pattern places an operator; with none, it takes the rest."""

    label: str
    paths: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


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

    @property
    def own_sections(self) -> list[str]:
        """The user's `module:function` sections, which may read anything and have effects."""
        return [section for section in self.sections if ":" in section]

    @property
    def baseline_sources(self) -> tuple[SourceEntry, ...]:
        return self.baseline if isinstance(self.baseline, tuple) else (self.baseline,)


def parse_settings(options: Mapping[str, Any], where: str) -> Settings:
    settings = convert(dict(options), Settings, where)
    if not settings.sources:
        raise OpatlasError(f"{where}: `sources` is empty. Name at least one, such as `onnx`.")
    path = PurePosixPath(settings.path.replace("\\", "/").strip("/"))
    if any(part.startswith(".") or ":" in part for part in path.parts):
        raise OpatlasError(
            f"{where}: `path: {settings.path}` is not a visible folder inside the site. "
            "Use a name such as `operators`."
        )
    labels = [tier.label for tier in settings.priority]
    if repeated := next((label for label in labels if labels.count(label) > 1), None):
        raise OpatlasError(
            f"{where}: `priority` has two tiers labelled {repeated}. Join them, or rename one."
        )
    return replace(settings, path="/".join(path.parts))


def parse_source(entry: SourceEntry, where: str = "source") -> SourceSpec:
    if isinstance(entry, dict):
        if "kind" not in entry and _is_snapshot(str(entry.get("target"))):
            entry = {**entry, "kind": "snapshot"}
        common = set(SourceSpec.__struct_fields__) - {"options"}
        fields = {key: value for key, value in entry.items() if key in common}
        options = {key: value for key, value in entry.items() if key not in common}
        return convert({**fields, "options": options}, SourceSpec, where)
    if short := re.fullmatch(r"([\w-]{2,}):(.*)", entry):  # one letter would be a Windows drive
        return SourceSpec(short[1].lower(), short[2].strip())
    if _is_snapshot(entry):
        return SourceSpec("snapshot", entry)
    if Path(entry).suffix or "/" in entry:
        raise OpatlasError(
            f"{where}: `{entry}` needs a kind. Write KIND:TARGET, as in `manifest:{entry}`; "
            "only a snapshot, whose name ends in .opatlas, needs none."
        )
    return SourceSpec(entry.lower())


def _is_snapshot(target: str) -> bool:
    return target.lower().endswith(".opatlas")
