"""The C++ and CUDA scanner. These names are what a dialect is written with."""

from opatlas.scanning.cpp.arithmetic import not_constant
from opatlas.scanning.cpp.build_branch import Branch
from opatlas.scanning.cpp.comments import documentation
from opatlas.scanning.cpp.declarations import Declaration, DeclarationTable
from opatlas.scanning.cpp.dialect import CppArgument, CppCall, Dialect, Registration, call_chain
from opatlas.scanning.cpp.findings import (
    Binding,
    Finding,
    Findings,
    bound,
    found,
    location,
    noted,
    unresolved,
)
from opatlas.scanning.cpp.limits import Budget, Unresolved
from opatlas.scanning.cpp.literals import is_string
from opatlas.scanning.cpp.own_macros import device_named, element_type
from opatlas.scanning.cpp.read_registrations import BUILD_CONDITION, DEFINE_IT
from opatlas.scanning.cpp.run_statements import CONTROL
from opatlas.scanning.cpp.tokens import (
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

__all__ = [
    "BUILD_CONDITION",
    "CONTROL",
    "DEFINE_IT",
    "Binding",
    "Branch",
    "Budget",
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
    "arguments",
    "bound",
    "call_chain",
    "device_named",
    "documentation",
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
