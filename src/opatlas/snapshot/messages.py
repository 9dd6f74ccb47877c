"""Model values as protobuf messages, paired by the names of their types and fields."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from opatlas import model
from opatlas.model.facts import as_version
from opatlas.model.migrations import versions_by_name
from opatlas.plumbing.descriptors import message_classes

_WORDS_PER_PART = 4  # one part takes about as much memory as this many texts
_RECURRING = {"device", "domain", "evidence", "tier", "type"}  # fields with few different texts
_RECURRING_PARTS = {
    "Attribute",
    "Case",
    "Implementation",
    "Observation",
    "Parameter",
    "TypeConstraint",
}
_MOST_SHARED = 4096


def message_class(name: str) -> Any:
    return message_classes(Path(__file__).with_name("snapshot.desc"))[name]


def to_fields(value: Any) -> Any:
    """A model value as the keyword arguments of its message."""
    if isinstance(value, model.Fact):
        fields = {name: getattr(value, name) for name in value.__struct_fields__}
        if fields.get("version") is not None:
            fields["version"] = str(fields["version"])
        if isinstance(fields.get("versions"), tuple):
            fields["versions"] = [str(end) for end in fields["versions"] if end is not None]
        if isinstance(value, model.Opset):
            fields["schemas"] = value.stored_schemas
        return {
            name: item if isinstance(item, str) else to_fields(item)
            for name, item in fields.items()
            if item is not None and item != ()
        }
    if isinstance(value, dict):
        return [
            {"name": name, "value" if isinstance(of, str) else "values": of}
            for name, of in value.items()
        ]
    if isinstance(value, tuple) and isinstance(value[0], model.Fact):
        return [to_fields(item) for item in value]
    return value


class TooManyParts(Exception):
    pass


class Reader:
    """Turns messages into model values. Their number is limited, as a tiny file can hold many."""

    def __init__(self, most_parts: int) -> None:
        self._room = most_parts * _WORDS_PER_PART
        self._lists: dict[tuple[str, ...], tuple[str, ...]] = {}

    def of(self, descriptor: Descriptor) -> Callable[[Any], Any]:
        """The function that reads one type of message."""
        kind = getattr(model, descriptor.name)
        empty = message_class(descriptor.name)()
        fields = {field: (field.name, self._converter(field, empty)) for field in descriptor.fields}
        # proto3 leaves out empty text, for which the model may have another default, or none.
        blanks = {
            field.name: ""
            for field in msgspec.structs.fields(kind)
            if field.default != "" and isinstance(getattr(empty, field.name), str)
            if not descriptor.fields_by_name[field.name].has_presence
        }

        def read(message: Any) -> Any:
            values = blanks.copy()
            for field, value in message.ListFields():
                name, convert = fields[field]
                values[name] = convert(value) if convert else value
            return kind(**values)

        return read

    def items(self, repeated: Any, weight: int = _WORDS_PER_PART) -> Any:
        self._spend(len(repeated) * weight)
        return repeated[:]  # slicing beats iterating

    def _spend(self, words: int) -> None:
        self._room -= words
        if self._room < 0:
            raise TooManyParts

    def _words(self, repeated: Any) -> tuple[str, ...]:
        """Read a list of texts. Equal lists are shared, which saves a third of the memory."""
        words = tuple(self.items(repeated, 1))
        if words not in self._lists:
            self._lists[words] = tuple(map(sys.intern, words))
        return self._lists[words]

    def _converter(self, field: FieldDescriptor, empty: Any) -> Callable[[Any], Any] | None:
        items = self.items
        if field.full_name.endswith((".Schema.version", ".Observation.version")):
            return as_version
        if field.full_name.endswith(".Implementation.versions"):
            return lambda ends: (as_version(ends[0]), as_version(ends[1]) if ends[1:] else None)
        if field.full_name.endswith(".Opset.schemas"):
            return lambda texts: versions_by_name(items(texts, 1))
        if field.message_type is None:
            is_list = not isinstance(getattr(empty, field.name), str | int)
            return self._words if is_list else sys.intern if field.name in _RECURRING else None
        if field.message_type.name == "NamedList":
            return lambda lists: {one.name: self._words(one.values) for one in items(lists)}
        if field.message_type.name == "NamedText":
            return lambda texts: {one.name: one.value for one in items(texts, 1)}
        read = self.of(field.message_type)
        if field.message_type.name in _RECURRING_PARTS:
            read = self._shared(read)
        return read if field.has_presence else lambda parts: tuple(map(read, items(parts)))

    def _shared(self, read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Make `read` reuse the value of an equal message. Each use counts toward the limit."""
        known: dict[bytes, tuple[Any, int]] = {}

        def read_once(message: Any) -> Any:
            if found := known.get(content := message.SerializeToString()):
                self._spend(found[1])
                return found[0]
            if len(known) >= _MOST_SHARED:
                known.clear()
            room, value = self._room, read(message)
            known[content] = value, room - self._room
            return value

        return read_once
