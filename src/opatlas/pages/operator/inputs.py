"""All that an operator's page depends on: while these stay equal, so does the page.

The settings are left out, because all pages share them. A section of the user's own may read more.
"""

from msgspec import Struct

from opatlas.catalog.entries import Entry
from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.model import Inspection, Operator, Parameter
from opatlas.pages.verdicts import main_devices

Address = tuple[Key, str, tuple[str, ...]]
"""Another operator's key, page and aliases."""


class PageInputs(Struct, frozen=True, gc=False):
    entry: Entry
    note: str
    devices: list[str]
    main_devices: list[str]
    inspected: list[Inspection]
    called: list[Operator]  # its function bodies call these, so its verdicts depend on them
    device_types: list[list[str]]  # these matter if the operator runs without a kernel
    related: dict[str, list[Address]]
    beside: dict[str, Address]
    mentioned: list[Address]  # the operators that its page may link to
    earlier: list[tuple[Operator, list[Inspection]]]  # the operator and `called`, by release


def page_inputs(entries: list[Entry], reference: Reference) -> list[PageInputs]:
    support, by_key = reference.support, reference.by_key
    devices, main = support.inspected.devices, sorted(main_devices(reference))
    operators = [entry.operator for entry in entries]
    related = [reference.relations.of(operator.key) for operator in operators]
    callees = list(map(support.called_by, operators))
    mentioned = map(reference.names.mentioned_in, map(_words, operators, callees))

    def inputs(
        entry: Entry, called: list[Operator], groups: dict[str, list[Key]], named: set[Key]
    ) -> PageInputs:
        involved = entry.operator, *called
        is_built_in = any(support.inspected.rules(op.domain).built_in(*op.key) for op in involved)
        beside = reference.relations.beside(entry.operator.key)
        return PageInputs(
            entry,
            reference.notes.texts.get(entry.operator.key, ""),
            devices,
            main,
            [seen for op in involved for seen in support.inspected.basis(op)],
            called,
            [sorted(support.types_on(device)) for device in devices if is_built_in],
            {name: [_address(by_key[key]) for key in group] for name, group in groups.items()},
            {side: _address(by_key[key]) for side, key in beside.items()},
            [_address(by_key[key]) for key in sorted(named)],
            _in_every_release(entry.operator.key, reference),
        )

    return list(map(inputs, entries, callees, related, mentioned))


def _in_every_release(key: Key, reference: Reference) -> list[tuple[Operator, list[Inspection]]]:
    if not reference.has_history:
        return []
    merged = reference.history.merged
    involved = merged.operators[key], *merged.called_by(merged.operators[key])
    return [(operator, merged.inspected.basis(operator)) for operator in involved]


def _words(operator: Operator, called: list[Operator]) -> str:
    texts = {other.name for other in called}
    texts.update(*(seen.calls for seen in operator.observations))
    for schema in operator.schemas:
        parameters: tuple[Parameter, ...] = (*schema.inputs, *schema.outputs)
        texts.update([schema.doc, schema.deprecation, *(item.description for item in parameters)])
        texts.update(item.description for item in schema.attributes)
        texts.update(item.description for item in schema.type_constraints)
    return " ".join(texts)


def _address(entry: Entry) -> Address:
    return entry.operator.key, entry.page, entry.operator.aliases
