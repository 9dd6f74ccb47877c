"""Reading what earlier formats stored. Only here is stored text parsed into facts."""

import re

from msgspec.structs import replace

from opatlas.model.evidence import with_evidence
from opatlas.model.facts import SOURCE_TREE, Catalog, Evidence, Inspection, Unread
from opatlas.model.private import private_gap, without_private_names

FORMAT = 3  # of snapshots, manifests and `catalog.json`

# Format 2 did not ask git about files in the last three places, so those may be private too.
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
    return catalog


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
