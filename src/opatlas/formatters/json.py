"""The whole catalogue as JSON, which reads back as a manifest."""

from collections.abc import Iterator

from msgspec.json import encode
from msgspec.structs import asdict

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.formatters import Formatter
from opatlas.model import replace
from opatlas.model.cases import describe
from opatlas.model.migrations import FORMAT


class JsonFormatter(Formatter):
    def format(self, reference: Reference) -> Iterator[tuple[str, bytes]]:
        head = {"format": FORMAT, **asdict(reference.catalog), "tiers": reference.tiers}
        del head["operators"]
        # A line per operator keeps the file small, and shows in version control which ones changed.
        operators = b",\n".join(map(_operator, reference.entries))
        yield "catalog.json", b'%b,"operators":[\n%b\n]}\n' % (encode(head)[:-1], operators)


def _operator(entry: Entry) -> bytes:
    domain, name = entry.operator.key
    place = {"rank": entry.rank, "tier": entry.tier, "page": entry.page}
    worded = [replace(o, detail=describe(o)) if o.cases else o for o in entry.operator.observations]
    facts = asdict(entry.operator) | {"observations": worded}
    return encode({"domain": domain, "name": name} | place | facts | place)
