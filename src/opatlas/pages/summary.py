"""An operator in a few words, for its page, the lists and the search."""

from opatlas.catalog.reference import Reference
from opatlas.model import Operator, Schema
from opatlas.prose import Prose, is_documented, summary


def summaries(reference: Reference) -> dict[tuple[str, str], str]:
    """Each operator's first sentence, by key. Call it through `reference.derived`."""
    return {entry.operator.key: _summary(entry.operator) for entry in reference.entries}


def documented(operator: Operator) -> list[Schema]:
    """The current schemas that have a doc, each doc once."""
    by_doc: dict[str, Schema] = {}
    for schema in operator.current:
        if schema.doc not in by_doc and is_documented(schema.doc):
            by_doc[schema.doc] = schema
    return list(by_doc.values())


def devices(operator: Operator) -> tuple[str, ...]:
    """Those that have a kernel of their own, at some version."""
    return tuple(sorted({kernel.device for kernel in operator.implementations} - {""}))


def _summary(operator: Operator) -> str:
    schemas = documented(operator)
    return summary(Prose(schemas[0].doc, schemas[0].doc_syntax)) if schemas else ""
