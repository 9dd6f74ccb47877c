"""The whole catalogue as JSON, which reads back as a manifest."""

from collections.abc import Iterator

from msgspec.json import encode
from msgspec.structs import asdict

from opatlas.catalog.builds import Choice
from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.formatters import Formatter
from opatlas.model import Inspection, Operator, Release, replace
from opatlas.model.builds import FACT_FIELDS
from opatlas.model.cases import describe
from opatlas.model.migrations import FORMAT


class JsonFormatter(Formatter):
    def format(self, reference: Reference) -> Iterator[tuple[str, bytes]]:
        merged = reference.published(reference.collected[0]).catalog
        inspected = list(map(_inspection, merged.inspected))
        head = {"format": FORMAT, "inspected": inspected, "tiers": reference.tiers}
        choice = Choice(merged)
        operators = merged.operators if choice.has_history else ()
        earlier = {operator.key: choice.passed_over(operator) for operator in operators}

        def line(entry: Entry) -> bytes:
            key = entry.operator.key
            added = reference.history.added(key) if choice.has_history else None
            return _operator(entry, earlier.get(key), added and added.release)

        # A line per operator keeps the file small, and shows in version control which ones changed.
        lines = b",\n".join(map(line, reference.entries))
        yield "catalog.json", b'%b,"operators":[\n%b\n]}\n' % (encode(head)[:-1], lines)


def _inspection(build: Inspection) -> dict[str, object]:
    opsets = [asdict(opset) | {"schemas": opset.stored_schemas} for opset in build.opsets]
    return asdict(build) | {"opsets": opsets}


def _operator(entry: Entry, earlier: Operator | None, since: Release | None) -> bytes:
    domain, name = entry.operator.key
    place = {"rank": entry.rank, "tier": entry.tier, "page": entry.page}
    worded = [replace(o, detail=describe(o)) if o.cases else o for o in entry.operator.observations]
    history = earlier and {field: getattr(earlier, field) for field in FACT_FIELDS}
    facts = asdict(entry.operator) | {"observations": worded, "since": since, "earlier": history}
    return encode({"domain": domain, "name": name} | place | facts | place)
