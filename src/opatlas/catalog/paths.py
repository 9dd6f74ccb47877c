"""Page paths that are distinct and legal on every file system, whatever the names are."""

import hashlib
import re
from collections.abc import Iterable

FRONT_PAGE = "index.md"
SUPPORT_PAGE = "support.md"
CHANGES_PAGE = "changes.md"
RELEASES_PAGE = "changes/releases.md"
TIERS_FOLDER = "tiers"
VERSIONS_FOLDER = "opsets"

_SPECIAL = re.compile(r"(?i)(index|readme|con|prn|aux|nul|com\d|lpt\d)(\.|$)")
_TOP_LEVEL = {"support", "changes", "summary", "templates", TIERS_FOLDER, VERSIONS_FOLDER}


def slugs(names: Iterable[str], taken: Iterable[str] = (), *, dots: bool = False) -> dict[str, str]:
    """Choose each name's file name: the name itself if that is legal, or else one with its hash.

    So a page's address depends on no other operator, unless the two differ only in letter case.
    """
    used = {name.lower() for name in taken}
    legal = re.compile(r"\w[\w-]*(\.[\w-]+)*" if dots else r"\w[\w-]*", re.ASCII)
    ordered = sorted(set(names))
    result = {}
    for name in ordered:
        plain = legal.fullmatch(name) and len(name) <= 100 and not _SPECIAL.match(name)
        if plain and name.lower() not in used:
            result[name] = name
            used.add(name.lower())
    for name in ordered:
        if name not in result:
            stem = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:80] or "op"
            suffix = hashlib.sha256(name.encode()).hexdigest()
            length = next(n for n in range(6, 65) if f"{stem}-{suffix[:n]}".lower() not in used)
            result[name] = f"{stem}-{suffix[:length]}"
            used.add(result[name].lower())
    return result


def operator_pages(keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """`domain/Name.md` for each `(domain, name)`; `Name.md` for the empty domain."""
    domains: dict[str, list[str]] = {}
    for domain, name in keys:
        domains.setdefault(domain, []).append(name)
    folders = slugs(filter(None, domains), _TOP_LEVEL, dots=True)
    pages = {}
    for domain, names in domains.items():
        prefix = f"{folders[domain]}/" if domain else ""
        for name, slug in slugs(names, () if domain else _TOP_LEVEL).items():
            pages[domain, name] = f"{prefix}{slug}.md"
    return pages


def release_pages(releases: Iterable[str]) -> dict[str, str]:
    names = slugs(releases, ["releases"], dots=True)
    return {release: f"changes/{name}.md" for release, name in names.items()}


def tier_pages(labels: Iterable[str]) -> dict[str, str]:
    labels = list(labels)
    words = {label: label.lower().replace(" ", "-") for label in labels}
    if len(set(words.values())) < len(labels):
        words = {label: label for label in labels}
    names = slugs(words.values())
    return {label: f"{TIERS_FOLDER}/{names[words[label]]}.md" for label in labels}
