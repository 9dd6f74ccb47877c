"""The records that `llvm-tblgen --dump-json` writes."""

from typing import Any

Dump = dict[str, Any]


class Record:
    """A field that a record lacks, or leaves unset, reads as empty."""

    def __init__(self, dump: Dump, name: str) -> None:
        self._dump, self.name = dump, name
        self.fields: dict[str, Any] = dump[name]

    def is_a(self, *classes: str) -> bool:
        return any(name in self.fields["!superclasses"] for name in classes)

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def child(self, field: str) -> "Record | None":
        return self._record(self.fields.get(field))

    def children(self, field: str) -> list["Record"]:
        return [record for value in self.fields.get(field) or () if (record := self._record(value))]

    def items(self, field: str) -> list[tuple[object, str | None]]:
        """The values in a field such as `(ins F32:$x)`, each with its name."""
        return list((self.fields.get(field) or {}).get("args", ()))

    def named(self, field: str) -> list[tuple[str, "Record"]]:
        items = self.items(field)
        return [(name or "", record) for value, name in items if (record := self._record(value))]

    def _record(self, value: object) -> "Record | None":
        name = value.get("def") if isinstance(value, dict) else None
        return Record(self._dump, name) if name else None


def instances(dump: Dump, kind: str) -> list[Record]:
    return [Record(dump, name) for name in dump["!instanceof"].get(kind, ())]
