"""Whether an operator runs on a device, in given types, at a version."""

from opatlas.catalog.support.error_reader import (
    Complaint,
    ErrorReader,
    ErrorText,
    Found,
    backend_complaint,
)
from opatlas.catalog.support.model_reader import Model, ModelReader, Node
from opatlas.catalog.support.runtime import RuntimeRules
from opatlas.catalog.support.specification import completed, output_types, schema_at
from opatlas.catalog.support.support import Support
from opatlas.catalog.support.use import Use
from opatlas.catalog.support.verdict import Status, Verdict

__all__ = [
    "Complaint",
    "ErrorReader",
    "ErrorText",
    "Found",
    "Model",
    "ModelReader",
    "Node",
    "RuntimeRules",
    "Status",
    "Support",
    "Use",
    "Verdict",
    "backend_complaint",
    "completed",
    "output_types",
    "schema_at",
]
