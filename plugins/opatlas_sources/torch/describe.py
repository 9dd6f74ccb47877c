"""A Python docstring as the documentation of a schema and its arguments."""

from functools import lru_cache

from opatlas.model import Schema, replace
from opatlas.prose.docstrings import Argument, parse_docstring

_parsed = lru_cache(maxsize=1)(parse_docstring)  # an operator's overloads come in a row


def documented(schema: Schema, doc: str, *, is_wrapper: bool = False) -> Schema:
    """A wrapper may translate its settings (`"mean"` to 1), so it describes only the tensors."""
    if not doc:
        return schema
    parsed = _parsed(doc)
    names = {argument.name for argument in (*schema.inputs, *schema.attributes)}

    def description(name: str, is_tensor: bool) -> str:
        # Python's functions call the schema's `self` their `input`.
        spellings = (name, "input") if name == "self" and "input" not in names else (name,)
        entries = (parsed.arguments.get(spelling) for spelling in spellings)
        return next((e.description for e in entries if e and _fits(e, is_tensor)), "")

    inputs = [replace(p, description=description(p.name, True)) for p in schema.inputs]
    schema = replace(schema, doc=doc, inputs=tuple(inputs))
    if is_wrapper:
        return schema
    attributes = [replace(a, description=description(a.name, False)) for a in schema.attributes]
    schema = replace(schema, attributes=tuple(attributes))
    if len(parsed.returns) != len(schema.outputs):
        return schema
    results = zip(schema.outputs, parsed.returns, strict=True)
    outputs = [replace(output, description=entry.description) for output, entry in results]
    return replace(schema, outputs=tuple(outputs))


def _fits(entry: Argument, is_tensor: bool) -> bool:
    """A name may be a tensor in one overload and a number in the next, as `mean` is in `normal`."""
    kind = entry.type.lower().replace("optional", "").strip(", ")
    if is_tensor:
        return not kind or "tensor" in kind
    return kind not in ("tensor", "torch.tensor")
