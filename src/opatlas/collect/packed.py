"""A catalogue as the cache keeps it.

Observations are most of a measured catalogue, and they repeat each other's types and messages.
With each such value stored once, they are read in a third of the time, and share their memory.
"""

from itertools import islice
from operator import attrgetter
from typing import Any

from msgspec import Struct, msgpack, structs

from opatlas.model import Catalog, Observation, replace


class _Column(Struct):
    """One field of all observations."""

    values: list[bytes]  # encoded, and each only once
    positions: list[int]  # in `values`, for each observation


class Packed(Struct):
    catalog: Catalog  # without observations
    counts: list[int]  # how many observations each operator has
    columns: list[_Column]


def pack(catalog: Catalog) -> Packed:
    calls = [call for operator in catalog.operators for call in operator.observations]
    columns = []
    for name in Observation.__struct_fields__:
        encoded = list(map(msgpack.Encoder().encode, map(attrgetter(name), calls)))
        positions = {value: at for at, value in enumerate(dict.fromkeys(encoded))}
        columns.append(_Column(list(positions), list(map(positions.__getitem__, encoded))))
    bare = tuple(replace(operator, observations=()) for operator in catalog.operators)
    counts = [len(operator.observations) for operator in catalog.operators]
    return Packed(replace(catalog, operators=bare), counts, columns)


def unpack(packed: Packed) -> Catalog:
    fields: list[Any] = []
    for field, column in zip(structs.fields(Observation), packed.columns, strict=True):
        values = list(map(msgpack.Decoder(field.type).decode, column.values))
        fields.append(map(values.__getitem__, column.positions))
    calls = map(Observation, *fields)
    operators = (
        replace(operator, observations=tuple(islice(calls, count))) if count else operator
        for operator, count in zip(packed.catalog.operators, packed.counts, strict=True)
    )
    return replace(packed.catalog, operators=tuple(operators))
