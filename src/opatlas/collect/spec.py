"""One entry of `sources`."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.validation import convert

SourceEntry = str | dict[str, Any]
"""`KIND`, `KIND:TARGET`, the path of a snapshot, or a mapping with `kind` and options."""

_KINDS = {"": ("cpp", "python"), ".py": ("python",), ".td": ("tablegen",)}
_KINDS |= dict.fromkeys((".csv", ".tsv", ".md"), ("results",))


class SourceSpec(Struct, frozen=True):
    kind: str
    target: str = ""
    python: str = ""
    repository: str = ""
    revision: str = ""
    options: dict[str, Any] = {}  # the options that only this kind of source has
    releases: str | tuple[str, ...] = ()  # patterns of git tags

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.releases,) if isinstance(self.releases, str) else self.releases

    def __str__(self) -> str:
        if self.kind == "snapshot":
            return self.target
        return f"{self.kind}:{self.target}" if self.target else self.kind


def parse_source(entry: SourceEntry, where: str = "source") -> SourceSpec:
    if isinstance(entry, dict):
        if "kind" not in entry and _is_snapshot(str(entry.get("target"))):
            entry = {**entry, "kind": "snapshot"}
        if len(entry) == 1 and not entry.keys() & {"kind", "target"}:
            joined = "{}:{}".format(*next(iter(entry.items())))
            raise OpatlasError(f"{where}: write `{joined}`, with no space after the colon.")
        common = set(SourceSpec.__struct_fields__) - {"options"}
        fields = {key: value for key, value in entry.items() if key in common}
        options = {key: value for key, value in entry.items() if key not in common}
        return convert({**fields, "options": options}, SourceSpec, where)
    if short := re.fullmatch(r"([\w-]{2,}):(.*)", entry):  # one letter would be a Windows drive
        return SourceSpec(short[1].lower(), short[2].strip())
    if _is_snapshot(entry):
        return SourceSpec("snapshot", entry)
    if Path(entry).suffix or "/" in entry:
        kinds = _KINDS.get(Path(entry).suffix.lower(), ("manifest",))
        examples = " or ".join(f"`{kind}:{entry}`" for kind in kinds)
        raise OpatlasError(
            f"{where}: `{entry}` needs a kind. Write KIND:TARGET, as in {examples}; "
            "only a snapshot, whose name ends in .opatlas, needs none."
        )
    return SourceSpec(entry.lower())


def as_entry(spec: SourceSpec) -> SourceEntry:
    fields = structs.asdict(spec)
    return {**fields.pop("options"), **fields}


def _is_snapshot(target: str) -> bool:
    return target.lower().endswith(".opatlas")
