"""Reading what earlier formats stored. Only here is stored text parsed into facts."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from opatlas.model.cases import PHRASES, describe_cases
from opatlas.model.evidence import with_evidence
from opatlas.model.facts import (
    SOURCE_TREE,
    Case,
    Catalog,
    Condition,
    Evidence,
    Inspection,
    Observation,
    Unread,
    version_key,
)
from opatlas.model.private import private_gap, without_private_names

FORMAT = 3  # of snapshots, manifests and `catalog.json`

# Format 2 did not check files in the last three places against git, so they may be private.
_PRIVATE_FILE = re.compile(
    r"(?s).+ (is (?:ignored by git|behind a link that leaves the repository|in a build folder"
    r"|in a hidden folder|included from outside the scan)) (?:and|may) "
)
_PUBLIC_FILE = re.compile(
    r"(?s)(.+?) (?:is (?:named like a test|a template|under `ignore`) and |calls the macro `"
    r"|could not be read in full$|cannot be read: |is not named in UTF-8$|does not lead to a file$)"
)


def migrated(catalog: Catalog, stored_format: int) -> Catalog:
    if stored_format < 2:
        catalog = with_evidence(catalog, _evidence_in_format_1)
    if stored_format < 3:
        catalog = _with_unread_files(catalog)
        operators = (
            replace(op, observations=tuple(map(_with_cases, op.observations)))
            for op in catalog.operators
        )
        catalog = replace(catalog, operators=tuple(operators))
    return catalog


def versions_by_name(texts: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """`Opset.schemas` from a list of texts such as "Conv 11"."""
    found: dict[str, list[int]] = {}
    for text in texts:
        name, _, version = text.rpartition(" ")
        found.setdefault(name or version, []).extend(version_key(version) if name else ())
    return {name: tuple(versions) for name, versions in found.items()}


def _with_unread_files(catalog: Catalog) -> Catalog:
    """Format 2 named an unread file only in the reason, even if the file was private."""

    def typed(gap: Unread) -> Unread:
        if private := _PRIVATE_FILE.match(gap.reason):
            return private_gap(private[1], gap.names, gap.devices)
        public = _PUBLIC_FILE.match(gap.reason)
        return replace(gap, file=gap.file or public[1]) if public else gap

    inspected = (replace(seen, unread=tuple(map(typed, seen.unread))) for seen in catalog.inspected)
    return without_private_names(replace(catalog, inspected=tuple(inspected)))


def _evidence_in_format_1(inspection: Inspection) -> Evidence:
    """Format 1 has no evidence, but only a live registry gave a repository or a build."""
    if inspection.build == SOURCE_TREE:
        return "source"
    return "registered" if inspection.repository or inspection.build else "declared"


def _with_cases(observation: Observation) -> Observation:
    """Format 2 has the cases as words in `detail`: "mode=a, with bias (default); a scalar"."""
    if not observation.detail or observation.cases:
        return observation
    cases, detail = _parse_detail(observation.detail)
    return replace(observation, cases=cases, detail=detail)


@lru_cache(maxsize=4096)
def _parse_detail(detail: str) -> tuple[tuple[Case, ...], str]:
    """The cases, and the detail too unless the cases give the same words."""
    cases = []
    for text in detail.split("; "):
        usage: Any = next((u for u in ("default", "unusual") if text.endswith(f" ({u})")), "")
        parts = text.removesuffix(f" ({usage})").split(", ")
        cases.append(Case(tuple(map(_parse_condition, parts)), usage))
    if not any(case.usage or {c.kind for c in case.conditions} != {"other"} for case in cases):
        return (), detail
    return tuple(cases), "" if describe_cases(cases) == detail else detail


def _parse_condition(text: str) -> Condition:
    kind: Any
    for kind, phrase in PHRASES.items():
        names = r"(?P<names>[^\s=>]+(?: (?:and|or) [^\s=>]+)*)"
        if found := re.fullmatch(phrase.format(names=names, value="(?P<value>.*)"), text, re.S):
            parts = found.groupdict("")
            return Condition(
                kind, tuple(parts.get("names", "").split()[::2]), parts.get("value", "")
            )
    raise AssertionError("the phrase of `other` matches any text")
