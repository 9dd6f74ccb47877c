"""Protobuf message classes from a descriptor set, which `make proto` compiles."""

from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, message_factory


@cache
def message_classes(descriptor_set: Path) -> dict[str, Any]:
    """Return the message classes by name, without their package.

    Generated code would fail on older protobuf releases, and clash with a framework's own names.
    """
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptor_set.read_bytes()).file
    classes = message_factory.GetMessages(files)  # in a pool of their own
    return {name.rpartition(".")[2]: kind for name, kind in classes.items()}
