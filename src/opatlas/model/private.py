"""Keeping what a private file holds out of a catalogue."""

from hashlib import sha256

from msgspec.structs import replace

from opatlas.model.facts import Catalog, Inspection, Operator, Unread
from opatlas.model.places import places


def private_gap(why: str, names: tuple[str, ...] = (), devices: tuple[str, ...] = ()) -> Unread:
    """An `Unread` that does not name its file. `why` is a clause, such as "is ignored by git"."""
    return Unread(f"a file that {why} may register a kernel", names, devices, private=True)


def declaration_digest(path: str, operator: Operator) -> str:
    """Hash a path and an operator's name, so that they can be recognized but not read."""
    return sha256(ascii((path, operator.key)).encode()).hexdigest()[:12]


def declares(gap: Unread, operator: Operator) -> bool:
    """Whether the unread private file is the one in which this operator was declared."""
    # A digest's path starts at the scanned folder, which may be below the repository's root.
    paths = (place.path.split("/") for place in places(operator))
    endings = ("/".join(parts[start:]) for parts in paths for start in range(len(parts)))
    return any(declaration_digest(path, operator) in gap.digests for path in endings)


def without_private_names(catalog: Catalog) -> Catalog:
    """Remove the names of operators that only private files mention."""
    if not any(gap.private for seen in catalog.inspected for gap in seen.unread):
        return catalog
    known = {name for op in catalog.operators for name in (op.name, op.qualified_name)}

    def public(seen: Inspection) -> Inspection:
        gaps = []
        for gap in seen.unread:
            if not (gap.private and gap.names):
                gaps.append(gap)
            elif names := tuple(name for name in gap.names if name in known):
                gaps.append(replace(gap, names=names))
        return replace(seen, unread=tuple(dict.fromkeys(gaps)))

    return replace(catalog, inspected=tuple(map(public, catalog.inspected)))
