"""Reading what earlier formats stored. Only here is stored text parsed into facts."""

from opatlas.model.evidence import with_evidence
from opatlas.model.facts import SOURCE_TREE, Catalog, Evidence, Inspection

FORMAT = 3  # of snapshots, manifests and `catalog.json`


def migrated(catalog: Catalog, stored_format: int) -> Catalog:
    if stored_format < 2:
        catalog = with_evidence(catalog, _evidence_in_format_1)
    return catalog


def _evidence_in_format_1(inspection: Inspection) -> Evidence:
    """Format 1 has no evidence, but only a live registry gave a repository or a build."""
    if inspection.build == SOURCE_TREE:
        return "source"
    return "registered" if inspection.repository or inspection.build else "declared"
