"""An operator in a few words, for its page, the lists and the search."""

from opatlas.catalog.reference import Reference
from opatlas.model import Operator, Schema
from opatlas.prose import Prose, is_documented, summary


class _Summaries(dict[tuple[str, str], str]):
    """Each is worked out when it is asked for, so that one page does not parse every doc."""

    def __init__(self, reference: Reference) -> None:
        self._entries = reference.by_key

    def __missing__(self, key: tuple[str, str]) -> str:
        schemas = documented(self._entries[key].operator)
        self[key] = summary(Prose(schemas[0].doc, schemas[0].doc_syntax)) if schemas else ""
        return self[key]


def summaries(reference: Reference) -> _Summaries:
    """Gives an operator's first sentence for `[key]`. Call it through `reference.derived`."""
    return _Summaries(reference)


def documented(operator: Operator) -> list[Schema]:
    """The current schemas that have a doc, each doc once."""
    by_doc: dict[str, Schema] = {}
    for schema in operator.current:
        if schema.doc not in by_doc and is_documented(schema.doc):
            by_doc[schema.doc] = schema
    return list(by_doc.values())
