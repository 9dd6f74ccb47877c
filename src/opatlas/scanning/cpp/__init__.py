"""The C++ and CUDA scanner. A dialect imports all that it needs from here."""

from opatlas.scanning.cpp.arithmetic import not_constant
from opatlas.scanning.cpp.build_branch import Branch
from opatlas.scanning.cpp.comments import documentation
from opatlas.scanning.cpp.conditions import Condition, all_of, any_of, assuming, describe
from opatlas.scanning.cpp.declarations import Declaration, DeclarationTable
from opatlas.scanning.cpp.dialect import CppArgument, CppCall, Dialect, Registration, call_chain
from opatlas.scanning.cpp.findings import (
    Binding,
    Finding,
    Findings,
    bound,
    doubted,
    found,
    location,
    noted,
    unresolved,
)
from opatlas.scanning.cpp.limits import Budget, Unresolved
from opatlas.scanning.cpp.literals import is_string
from opatlas.scanning.cpp.read_registrations import DEFINE_IT
from opatlas.scanning.cpp.tokens import (
    CONTROL,
    Token,
    Tokens,
    arguments,
    flatten,
    nest_templates,
    quote,
    spell,
    split,
    texts,
)
from opatlas.scanning.cpp.unreached_calls import overlooked, written_calls
from opatlas.scanning.cpp.value_scopes import ValueScope, parameter_name
from opatlas.scanning.declaration import device_named, element_type

__all__ = [
    "CONTROL",
    "DEFINE_IT",
    "Binding",
    "Branch",
    "Budget",
    "Condition",
    "CppArgument",
    "CppCall",
    "Declaration",
    "DeclarationTable",
    "Dialect",
    "Finding",
    "Findings",
    "Registration",
    "Token",
    "Tokens",
    "Unresolved",
    "ValueScope",
    "all_of",
    "any_of",
    "arguments",
    "assuming",
    "bound",
    "call_chain",
    "describe",
    "device_named",
    "documentation",
    "doubted",
    "element_type",
    "flatten",
    "found",
    "is_string",
    "location",
    "nest_templates",
    "not_constant",
    "noted",
    "overlooked",
    "parameter_name",
    "quote",
    "spell",
    "split",
    "texts",
    "unresolved",
    "written_calls",
]
