"""A manifest as a source."""

from pathlib import Path

from opatlas.catalog.tiers import NO_SCHEMA
from opatlas.collect import Request, Source
from opatlas.manifest.forms import Misfit
from opatlas.manifest.handwritten import Completer
from opatlas.manifest.layout import operator_of, read_manifest
from opatlas.model import TIERS, Catalog, Operator, replace
from opatlas.model.migrations import FORMAT, migrated
from opatlas.plumbing.documents import Document, KeyPath
from opatlas.plumbing.documents.json import read_json
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import shown


class ManifestSource(Source):
    target = "required"
    evidence = "declared"

    def targets_in(self, folder: Path) -> list[str]:
        names = (stem + end for stem in ("operators", "ops") for end in (".yaml", ".yml", ".json"))
        return [name for name in names if (folder / name).is_file()]

    def collect(self, request: Request) -> Catalog:
        path = request.path
        document = _read(path)

        def where(keys: KeyPath) -> str:
            spelled = "".join(
                f"[{key}]" if isinstance(key, int) else f".{key:.100}" for key in keys
            )
            return f"{shown(path)}:{document.line(keys)}: {spelled[1:]}".removesuffix(": ")

        try:
            catalog = _catalog(document.data, request)
        except Misfit as misfit:
            raise OpatlasError(f"{where(misfit.keys)}: {misfit}") from None
        positions: dict[tuple[str, str], int] = {}
        for position, operator in enumerate(catalog.operators):
            if (first := positions.setdefault(operator.key, position)) != position:
                request.report.warn(
                    f"{where(('operators', position))}: {operator.qualified_name} is already "
                    f"listed on line {document.line(('operators', first))}. Join the two entries."
                )
                break  # finding a line in JSON takes a pass over the file
        return catalog


def _read(path: Path) -> Document:
    if path.suffix.lower() == ".json":
        return read_json(path)
    from opatlas.plumbing.documents.yaml import read_yaml  # slow to import, and JSON does without

    return read_yaml(path)


def _catalog(data: object, request: Request) -> Catalog:
    if not isinstance(data, dict):
        raise Misfit("a manifest is a mapping with the key `operators`. Start with that key.")
    if isinstance(given := data.get("format"), int) and given > FORMAT:
        raise Misfit(
            f"{given} is newer than this opatlas reads (format {FORMAT}). Upgrade opatlas.",
            "format",
        )
    manifest = read_manifest(data)
    listed = manifest.operators
    if manifest.tiers is None:
        tiers = _tiers_by_rank({item.rank: item.tier for item in listed if item.tier})
    else:
        tiers = dict(enumerate(manifest.tiers))
    operators: list[Operator] = []
    try:
        operators += map(operator_of, listed)
        # Only an export gives an operator a `page`.
        plain, operators = list(zip(listed, operators, strict=True)), []
        completer = Completer(request, [operator for item, operator in plain if not item.page])
        for item, operator in plain:
            rank = item.rank
            tier = item.tier or ("" if rank is None else tiers.setdefault(rank, f"Rank {rank}"))
            operator = replace(operator, tier="" if tier == NO_SCHEMA else tier)
            operators.append(operator if item.page else completer.complete(operator))
    except Misfit as misfit:
        raise misfit.under(len(operators)).under("operators") from None
    labels = dict.fromkeys(tiers[rank] for rank in sorted(tiers) if tiers[rank] != NO_SCHEMA)
    catalog = Catalog(tuple(operators), completer.inspected(manifest.inspected), tuple(labels))
    if manifest.format == 1 and any(item.page for item in listed):
        return migrated(catalog, 1)
    # A hand-written manifest need not state its format, and format 1 differs only in exports.
    return migrated(catalog, max(manifest.format or 2, 2))


def _tiers_by_rank(named: dict[int | None, str]) -> dict[int, str]:
    """The usual tiers, but for those that operators place with both a `rank` and a `tier`."""
    placed = {rank: label for rank, label in named.items() if rank is not None}
    usual = {rank: label for rank, label in enumerate(TIERS) if label not in placed.values()}
    return usual | placed
