"""The converters that are built in, and their errors. `calls/backends.py` has their functions."""

import re
from collections.abc import Iterator
from pathlib import Path

from opatlas.catalog.support import Complaint, ErrorText, backend_complaint
from opatlas.collect import BuiltInBackend
from opatlas.model import Operator, replace

BACKENDS = {
    "coreml": BuiltInBackend("CoreML", ("coremltools",)),
    "executorch": BuiltInBackend("ExecuTorch", ("executorch", "executorch.exir")),
    "onnx": BuiltInBackend("ONNX", ("onnxscript", "onnxruntime")),
}
FIRST_OPSET = "First ONNX opset with dynamo=False"
# Each wording's groups are a namespace and a name.
_WORDINGS = {
    r"No ONNX function found for <OpOverload\(op='(\w+)\.(\w+?)',": "onnx",
    r"Unsupported fx node \S{1,200}?, kind ()(?P<last>\w+)": "coreml",
    r"PyTorch convert function for op '(?:(\w+)::)?(\w+?)(?:\.\w+?)?' not implemented": "coreml",
    r"torch\._ops\.(\w+)\.(\w+)\.\w+? is not (?:in Core ATen|Aten Canonical)": "executorch",
    r"Missing operator: \[\d+\] (\w+)::(\w+)\.": "executorch",
    r"Missing out variants: \{'(\w+)::(\w+)": "executorch",
}
_OLDER_EXPORTER = (
    r"Exporting the operator '(?::{0,2}(\w*)::)?(\w+?)' to ONNX opset version (\d{1,9})"
)
_SYMBOLIC = re.compile(r'_onnx_symbolic\(\s*"aten::(\w+)"')


def converter_errors(text: ErrorText) -> Iterator[Complaint]:
    for wording, backend in _WORDINGS.items():
        for found in text.find(wording):
            domain, name = found.parts
            yield backend_complaint(found, name, domain or "aten", "torch", backend, BACKENDS)
    for found in text.find(_OLDER_EXPORTER):
        domain, name, opset = found.parts
        notes = [f"This error is the older exporter's, at opset {opset}. Try `dynamo=True`."]
        if added := found.after(r"Support for this operator was added in version (\d{1,9})"):
            notes.insert(0, f"By the error's own words, it exports with `opset_version={added}`.")
        said = backend_complaint(found, name, domain or "aten", "torch", "onnx", BACKENDS)
        yield replace(said, notes=(*notes, *said.notes))


def with_older_exporter(complaint: Complaint, operator: Operator) -> Complaint:
    """Add from which opset the sources' release exports an operator with `dynamo=False`."""
    opsets = [opset for schema in operator.schemas for opset in schema.facts.get(FIRST_OPSET, ())]
    if not (opsets and complaint.backend == BACKENDS["onnx"].name):
        return complaint
    note = f"In the sources' release, `dynamo=False` has a rule for it from opset {opsets[0]} on."
    return replace(complaint, notes=(*complaint.notes, note))


def with_first_opsets(operators: tuple[Operator, ...], folder: str) -> tuple[Operator, ...]:
    """Read the older exporter's rules as text, since importing them would take seconds."""
    first: dict[str, int] = {}
    for file in Path(folder, "onnx").rglob("symbolic_opset[1-9]*.py"):
        opset = max(int(re.findall(r"\d+", file.name)[0]), 9)  # older opsets amend opset 9
        for name in _SYMBOLIC.findall(file.read_text("utf-8", "replace")):
            first[name] = min(opset, first.get(name, opset))

    def annotated(operator: Operator) -> Operator:
        if operator.domain != "aten" or operator.name not in first:
            return operator
        fact = {FIRST_OPSET: (str(first[operator.name]),)}
        schemas = (replace(schema, facts=schema.facts | fact) for schema in operator.schemas)
        return replace(operator, schemas=tuple(schemas))

    return tuple(map(annotated, operators))
