"""A Python docstring as the documentation of a schema and its arguments."""

import re
from functools import lru_cache

from opatlas.model import Schema, replace
from opatlas.prose import DocEntry, Docstring, parse_docstring

_NEXT_FORM = re.compile(r"^[ \t]*\.\. (?:function|method):: ", re.MULTILINE)
_SELF = ("self", "input", "A")  # what Python's functions call the schema's `self`


def documented(schema: Schema, doc: str, *, is_wrapper: bool = False) -> Schema:
    """A wrapper may translate its settings (`"mean"` to 1), so it describes only the tensors."""
    if not doc:
        return schema
    names = {p.name for p in schema.inputs} | {a.name for a in schema.attributes}
    _, parsed = min(_forms(doc), key=lambda form: len(_folded(form[0]) ^ _folded(names)))

    def description(name: str, is_tensor: bool) -> str:
        spellings = [name, *(word for word in _SELF if name == "self" and word not in names)]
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


@lru_cache(maxsize=1)  # an operator's overloads share a doc, and are read one after another
def _forms(doc: str) -> list[tuple[set[str], Docstring]]:
    """PyTorch's docstrings describe each way to call a function in a part of its own."""
    parts = _NEXT_FORM.split(doc)
    heads = (part.lstrip().partition("\n")[0] for part in parts)
    names = (set(re.findall(r"[(,] ?(\w+)", head.partition(" -> ")[0])) for head in heads)
    return list(zip(names, map(parse_docstring, parts), strict=True))


def _folded(names: set[str]) -> set[str]:
    return {"self" if name in _SELF else name for name in names} - {"out"}


def _fits(entry: DocEntry, is_tensor: bool) -> bool:
    """A name may be a tensor in one overload and a number in the next, as `mean` is in `normal`."""
    kind = entry.type.lower().replace("optional", "").strip(", ")
    if is_tensor:
        return not kind or "tensor" in kind
    return kind not in ("tensor", "torch.tensor")
