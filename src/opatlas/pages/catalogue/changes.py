"""The differences between two catalogues as a page: "What changed", or a pull request's comment."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from opatlas.catalog.diff import SECTIONS, Change, Diff, compare, in_sections
from opatlas.catalog.entries import Entry
from opatlas.catalog.names import Key
from opatlas.catalog.paths import CHANGES_PAGE, RELEASES_PAGE
from opatlas.catalog.reference import Reference
from opatlas.model import UNRELEASED, Catalog, Release, release_key
from opatlas.pages.blocks import Block, Bullets, Code, Heading, Inline, Link, Page, Paragraph, table
from opatlas.pages.operator.history import sentence

TITLE, RELEASES = "What changed", "Releases"


def changes_page(reference: Reference) -> Page:
    return diff_page(compare(reference.baseline or Catalog(), reference.catalog), reference.by_key)


def changes_of(key: Key, reference: Reference) -> dict[Release, list[Change]]:
    return reference.timelines.changes(key)


def release_diffs(reference: Reference) -> dict[Release, Diff]:
    """What each release but the oldest changed, newest first."""
    history, changes = reference.history, reference.index(changes_of)
    found: dict[Release, Diff] = {}
    for domain in sorted({domain for domain, _ in reference.by_key}):
        for (_, old), (release, new) in pairwise(history.builds(domain).items()):
            found.setdefault(release, Diff(tuple(old), tuple(new), [], []))
    for key in sorted(reference.by_key):
        for release, own in changes[key].items():
            found[release].changes.extend(own)
    newest_first = sorted(found, key=release_key, reverse=True)
    return {r: replace(found[r], changes=in_sections(found[r].changes)) for r in newest_first}


def release_title(release: Release) -> str:
    return (
        "What changed since the last release" if release == UNRELEASED else f"{TITLE} in {release}"
    )


def releases_page(diffs: Mapping[Release, Diff], paths: Mapping[Release, str]) -> Page:
    rows: list[tuple[Inline, ...]] = []
    for release, diff in diffs.items():
        counts = (str(len(diff.sections.get(title, ())) or "") for title in SECTIONS[:-1])
        rows.append((Link(release, paths[release]), *counts))
    lead = "What each release changed for a caller, compared with the known release before it."
    blocks = (
        Heading(1, RELEASES, "releases"),
        Paragraph(lead),
        *table(("Release", *SECTIONS[:-1]), rows),
    )
    return Page(RELEASES_PAGE, RELEASES, blocks, lead)


def release_page(release: Release, path: str, diff: Diff, reference: Reference) -> Page:
    _, *blocks = (page := diff_page(diff, reference.by_key)).blocks
    title, back = release_title(release), Paragraph(Link("All releases", RELEASES_PAGE))
    return Page(path, title, (Heading(1, title, "what-changed"), back, *blocks), page.summary)


def diff_page(diff: Diff, entries: Mapping[tuple[str, str], Entry]) -> Page:
    """The operators in `entries` are linked to their pages."""
    blocks: list[Block] = [Heading(1, TITLE, "what-changed"), Paragraph(diff.headline)]
    for title, changes in diff.sections.items():
        rows: list[tuple[Inline, ...]] = []
        for change in changes:
            name, entry = change.operator, entries.get((change.domain, change.name))
            operator = Link(name, entry.page, code=True) if entry else Code(name)
            rows.append((operator, change.scope, sentence(change), change.evidence))
        blocks.append(Heading(2, title, title.lower().replace(" ", "-")))
        blocks += table(("Operator", "Where", "Change", "Evidence"), rows, "changes")
    if diff.uncompared:
        notes = tuple(gap.sentence for gap in diff.uncompared)
        blocks += Heading(2, "Not compared", "not-compared"), Bullets(notes)
    return Page(CHANGES_PAGE, TITLE, tuple(blocks), diff.headline)
