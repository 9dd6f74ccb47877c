"""What an operator is made of: its function's body, or what it was seen to call."""

from collections.abc import Iterable

from opatlas.catalog.reference import Reference
from opatlas.model import UNKNOWN_TYPE, Operator
from opatlas.pages.blocks import Block, Code, CodeBlock, Details, Link, Paragraph, Span, Strong


def body_blocks(operator: Operator, reference: Reference) -> list[Block]:
    return [*_function(operator, reference), *_observed(operator, reference)]


def _function(operator: Operator, reference: Reference) -> list[Block]:
    schema = next((s for s in operator.schemas[::-1] if any(b.calls for b in s.expansions)), None)
    if schema is None:
        return []
    body = max((body for body in schema.expansions if body.calls), key=lambda of: of.since or 0)
    keys = [(call.domain, call.name) for call in body.calls]
    is_older = schema is not operator.schemas[-1] and schema.version is not None
    title = f"Function body at version {schema.version}:" if is_older else "Function body:"
    lines = (f"{call.name}({_types(call.inputs)}) -> {_types(call.outputs)}" for call in body.calls)
    given = ", ".join(f"{name} = {' or '.join(of)}" for name, of in body.types.items() if of)
    calls = CodeBlock("\n".join([f"# For {given}", *lines] if given else lines), "python")
    definition = CodeBlock(schema.definition, "python")
    return [
        Paragraph((Strong(title), " ", *_links(keys, operator, reference)), "fact"),
        *([Details("The body in full", (definition,))] if schema.definition else []),
        Details("The body's calls and their types", (calls,)),
    ]


def _observed(operator: Operator, reference: Reference) -> list[Block]:
    by_device: dict[str, dict[str, None]] = {}
    for seen in operator.observations:
        if seen.calls:
            by_device.setdefault(seen.device, {}).update(dict.fromkeys(seen.calls))
    blocks: list[Block] = []
    for device, names in by_device.items():
        keys = [(domain, name) for domain, _, name in (n.rpartition(":") for n in names)]
        title = Strong(f"Seen to call on {device}:")
        blocks.append(Paragraph((title, " ", *_links(keys, operator, reference)), "fact"))
    return blocks


def _links(
    keys: Iterable[tuple[str, str]], caller: Operator, reference: Reference
) -> tuple[Span, ...]:
    spans: list[Span] = []
    for key in dict.fromkeys(keys):
        entry = reference.by_key.get(key)
        text = entry.operator.qualified_name if entry and key[0] != caller.domain else key[1]
        spans += ", ", Link(text, entry.page, code=True) if entry else Code(text)
    return tuple(spans[1:])


def _types(types: tuple[str, ...]) -> str:
    return ", ".join("…" if kind == UNKNOWN_TYPE else kind or "None" for kind in types)
