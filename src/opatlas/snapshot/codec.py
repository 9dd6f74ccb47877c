"""Reading and writing snapshot files."""

import gzip
import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf import proto
from google.protobuf.message import DecodeError

from opatlas.model import Catalog, Operator, replace
from opatlas.model.builds import with_builds
from opatlas.model.migrations import FORMAT, migrated
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import (
    LFS_POINTER,
    MEGABYTE,
    read_bytes,
    remove_partials,
    shown,
    write_atomically,
)
from opatlas.snapshot.messages import Reader, TooManyParts, message_class, to_fields

SIZE_LIMIT = 256 * MEGABYTE
RECORD_LIMIT = 4 * MEGABYTE
PARTS_LIMIT = 2_000_000  # operators, schemas, parameters, kernels and the like
_REMEDY = "Collect it again with `opatlas collect`."


def write_snapshot(catalog: Catalog, path: Path, sources: Sequence[str] = ()) -> None:
    kernels = [kernel for op in catalog.operators for kernel in op.implementations]
    types = {name for kernel in kernels for names in kernel.types.values() for name in names}
    types.update(
        name
        for operator in catalog.operators
        for schema in operator.schemas
        for constraint in schema.type_constraints
        for name in constraint.types
    )
    records = [record for operator in catalog.operators for record in _records(operator)]
    header = message_class("Header")(
        format=FORMAT,
        operator_count=len(records),
        inspected=[to_fields(seen) for seen in catalog.inspected],
        tiers=catalog.tiers,
        devices=sorted({kernel.device for kernel in kernels} - {""}),
        types=sorted(types),
        sources=sources,
    )
    stream = io.BytesIO()
    proto.serialize_length_prefixed(header, stream)
    stream.writelines(records)
    if stream.tell() > SIZE_LIMIT:
        raise OpatlasError(
            f"{shown(path)} would unpack to more than the limit of {SIZE_LIMIT // MEGABYTE} MB. "
            "Collect the sources into several snapshots."
        )
    packed = io.BytesIO()
    # Unlike gzip.compress, this writes the same header on every system and Python.
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0) as file:
        file.write(stream.getbuffer())
    remove_partials(path)
    write_atomically(path, packed.getvalue())


def _records(operator: Operator) -> list[bytes]:
    """Serialize an operator. Observations that exceed the size limit go into further records."""
    stream = io.BytesIO()
    proto.serialize_length_prefixed(message_class("Operator")(**to_fields(operator)), stream)
    if stream.tell() <= RECORD_LIMIT:
        return [stream.getvalue()]
    if len(calls := operator.observations) < 2:
        raise OpatlasError(
            f"{operator.qualified_name} takes more than the limit of "
            f"{RECORD_LIMIT // MEGABYTE} MB in a snapshot. Shorten its docs or examples."
        )
    size = len(calls) // (2 * stream.tell() // RECORD_LIMIT) or 1
    parts = [replace(operator, observations=())]
    parts += [
        Operator(operator.name, operator.domain, observations=calls[start : start + size])
        for start in range(0, len(calls), size)
    ]
    return [record for part in parts for record in _records(part)]


def read_snapshot(path: Path) -> Catalog:
    try:
        return _read(path, Reader(PARTS_LIMIT))
    except TooManyParts:
        raise OpatlasError(
            f"{shown(path)} holds more than the limit of {PARTS_LIMIT:,} schemas, parameters, "
            "kernels and observations. Collect its sources into several snapshots."
        ) from None
    except _RecordTooLarge:
        raise OpatlasError(
            f"{shown(path)} is damaged, or has a record larger than the limit of "
            f"{RECORD_LIMIT // MEGABYTE} MB. {_REMEDY}"
        ) from None


def read_sources(path: Path) -> list[str]:
    """The kinds of source in a snapshot's header. Call it only after `read_snapshot` succeeded."""
    return list(_next_message(_Records(_unpack(path)[0]), message_class("Header")).sources)


class _RecordTooLarge(Exception):
    pass


class _Records(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        """Refuse a huge record, since parsing it can take a hundred times its size in memory."""
        if size and size > RECORD_LIMIT:
            raise _RecordTooLarge
        return super().read(size)


def _read(path: Path, reader: Reader) -> Catalog:
    data, whole = _unpack(path)
    stream = _Records(data)
    header = _next_message(stream, message_class("Header"))
    if header is None or not header.format:
        problem = "is not an opatlas snapshot" if whole else "ends before its header does"
        raise OpatlasError(f"{shown(path)} {problem}. {_REMEDY}")
    if header.format > FORMAT:
        raise OpatlasError(
            f"{shown(path)} has format {header.format}, which is newer than this opatlas reads "
            f"(format {FORMAT}). Upgrade opatlas."
        )
    record = message_class("Operator")
    read = reader.of(record.DESCRIPTOR)
    operators: list[Operator] = []
    for count in reader.items(range(header.operator_count)):
        if (message := _next_message(stream, record)) is None:
            raise OpatlasError(
                f"{shown(path)} ends after {count} of {header.operator_count} operators. {_REMEDY}"
            )
        operator = read(message)
        if operator.observations and operators and operators[-1].key == operator.key:
            first = operators.pop()
            operator = replace(first, observations=first.observations + operator.observations)
        operators.append(operator)
    if not whole or stream.read(1):
        problem = "has data after its last operator" if whole else "ends before its checksum"
        raise OpatlasError(f"{shown(path)} {problem}. {_REMEDY}")
    inspected = tuple(
        map(reader.of(message_class("Inspection").DESCRIPTOR), reader.items(header.inspected))
    )
    catalog = Catalog(tuple(operators), inspected, tuple(header.tiers))
    return with_builds(migrated(catalog, header.format))


def _unpack(path: Path) -> tuple[bytes, bool]:
    """The content, and whether the stream reached its checksum."""
    packed = read_bytes(path, SIZE_LIMIT)
    if packed.startswith(LFS_POINTER):
        raise OpatlasError(f"{shown(path)} is a Git LFS pointer. Fetch it with `git lfs pull`.")
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        data = unpacker.decompress(packed, SIZE_LIMIT + 1)
    except zlib.error:
        raise OpatlasError(
            f"{shown(path)} is damaged, or is not an opatlas snapshot. {_REMEDY}"
        ) from None
    if len(data) > SIZE_LIMIT:
        raise OpatlasError(
            f"{shown(path)} unpacks to more than the limit of {SIZE_LIMIT // MEGABYTE} MB. "
            "Collect its sources into several snapshots."
        )
    if unpacker.unused_data:
        raise OpatlasError(f"{shown(path)} has data after its end. {_REMEDY}")
    return data, unpacker.eof


def _next_message(stream: io.BytesIO, kind: Any) -> Any:
    try:
        return proto.parse_length_prefixed(kind, stream)
    except (DecodeError, ValueError, OverflowError):
        return None
