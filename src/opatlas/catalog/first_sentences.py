"""An operator in a few words, for its page, the lists and the search."""

from opatlas.model import Operator, Schema
from opatlas.prose import Prose, is_documented, summary


def first_sentence(operator: Operator) -> str:
    schemas = documented(operator)
    return summary(Prose(schemas[0].doc, schemas[0].doc_syntax)) if schemas else ""


def documented(operator: Operator) -> list[Schema]:
    """The current schemas that have a doc, each doc once."""
    by_doc: dict[str, Schema] = {}
    for schema in operator.current:
        if schema.doc not in by_doc and is_documented(schema.doc):
            by_doc[schema.doc] = schema
    return list(by_doc.values())
