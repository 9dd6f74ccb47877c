"""A site is one use of a macro, call, decorator or method, one row of a table, or one file."""

from collections.abc import Callable
from typing import Literal, get_args

from msgspec import Struct

from opatlas.model import Schema
from opatlas.scanning.declaration import Arguments

Inventory = Literal["enum", "branch", "function", "file"]
Form = Literal["macro", "call", "decorator", "method", "table", "yaml", "cmake", Inventory]
INVENTORIES = get_args(Inventory)
"""These forms may name every operator, without any call that registers it."""
Wanted = Callable[[str], bool]
"""Says whether to read the sites of a head."""


class Site(Struct, frozen=True, gc=False):
    form: Form
    head: str  # the name that the sites of one registry share
    path: str
    line: int
    arguments: Arguments
    schema: Callable[[], Schema] = Schema  # this is lazy, as only declared sites need it
    condition: str = ""
    raises: bool = False  # its body only raises an error
