"""The Python scanner. These names are what a dialect is written with."""

from opatlas.registry import snake_case
from opatlas.scanning.python.dialect import (
    Answer,
    DeviceName,
    Dialect,
    Engine,
    InvalidError,
    Registration,
    UnlistedError,
    UnresolvedError,
    Use,
)
from opatlas.scanning.python.interface import Conventions
from opatlas.scanning.python.syntax import PyArgument, PyFunction, callee
from opatlas.scanning.python.values import Value

__all__ = [
    "Answer",
    "Conventions",
    "DeviceName",
    "Dialect",
    "Engine",
    "InvalidError",
    "PyArgument",
    "PyFunction",
    "Registration",
    "UnlistedError",
    "UnresolvedError",
    "Use",
    "Value",
    "callee",
    "snake_case",
]
