"""An operator in a few words, for its page, the lists and the search."""

from opatlas.catalog.entries import Entry
from opatlas.model import Operator, Schema
from opatlas.prose import Prose, is_documented, summary


class Summaries(dict[tuple[str, str], str]):
    """First sentences by key. Each is found when asked for, so one page need not parse all docs."""

    def __init__(self, entries: dict[tuple[str, str], Entry]) -> None:
        self._entries = entries

    def __missing__(self, key: tuple[str, str]) -> str:
        schemas = documented(self._entries[key].operator)
        self[key] = summary(Prose(schemas[0].doc, schemas[0].doc_syntax)) if schemas else ""
        return self[key]


def documented(operator: Operator) -> list[Schema]:
    """The current schemas that have a doc, each doc once."""
    by_doc: dict[str, Schema] = {}
    for schema in operator.current:
        if schema.doc not in by_doc and is_documented(schema.doc):
            by_doc[schema.doc] = schema
    return list(by_doc.values())
