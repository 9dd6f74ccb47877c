"""Model values as protobuf messages, paired by the names of their types and fields."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from opatlas import model


@cache
def _pool() -> Any:
    # A private pool works with every protobuf release, and cannot clash with a framework's names.
    pool = descriptor_pool.DescriptorPool()
    data = Path(__file__).with_name("snapshot.desc").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
        pool.Add(file)
    return pool


def message_class(name: str) -> Any:
    descriptor = _pool().FindMessageTypeByName(f"opatlas.snapshot.{name}")
    return message_factory.GetMessageClass(descriptor)


def to_fields(value: Any) -> Any:
    """A model value as the keyword arguments of its message."""
    if isinstance(value, model.Fact):
        fields = {name: getattr(value, name) for name in value.__struct_fields__}
        if fields.get("version") is not None:
            fields["version"] = str(fields["version"])
        if isinstance(fields.get("versions"), tuple):
            fields["versions"] = [str(end) for end in fields["versions"] if end is not None]
        return {
            name: item if isinstance(item, str) else to_fields(item)
            for name, item in fields.items()
            if item is not None and item != ()
        }
    if isinstance(value, dict):
        return [{"name": name, "values": values} for name, values in value.items()]
    if isinstance(value, tuple) and isinstance(value[0], model.Fact):
        return [to_fields(item) for item in value]
    return value


@cache
def reader(descriptor: Descriptor) -> Callable[[Any], Any]:
    """A function from a message to its model value."""
    kind = getattr(model, descriptor.name)
    fields = {
        field: (field.name, _converter(descriptor.name, field)) for field in descriptor.fields
    }
    # proto3 leaves out empty text, for which the model may have another default, or none.
    empty = message_class(descriptor.name)()
    blanks = {
        field.name: ""
        for field in descriptor.fields
        if getattr(empty, field.name) == "" and not field.has_presence
    }

    def read(message: Any) -> Any:
        values = blanks.copy()
        for field, value in message.ListFields():
            name, convert = fields[field]
            values[name] = convert(value) if convert else value
        return kind(**values)

    return read


def _converter(owner: str, field: FieldDescriptor) -> Callable[[Any], Any] | None:
    if (owner, field.name) == ("Schema", "version"):
        return _version
    if (owner, field.name) == ("Implementation", "versions"):
        return lambda ends: (_version(ends[0]), _version(ends[1]) if len(ends) > 1 else None)
    if field.message_type is None:
        is_list = not isinstance(getattr(message_class(owner)(), field.name), str | int | float)
        return (lambda items: tuple(items[:])) if is_list else None  # slicing beats iterating
    if field.message_type.name == "NamedList":
        return lambda items: {item.name: tuple(item.values[:]) for item in items[:]}
    read = reader(field.message_type)
    return read if field.has_presence else lambda items: tuple(map(read, items[:]))


def _version(text: str) -> model.Version:
    return int(text) if re.fullmatch(r"0|[1-9][0-9]{0,17}", text) else text
