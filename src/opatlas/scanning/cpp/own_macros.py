"""The dialect for a project's own registration macros, which the `macros` option describes."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from opatlas.model import Implementation, Operator, Schema, canonical_types, replace
from opatlas.scanning.cpp.comments import documentation
from opatlas.scanning.cpp.dialect import CppArgument, Dialect, Registration
from opatlas.scanning.cpp.findings import Findings, bound, found, location, noted
from opatlas.scanning.cpp.literals import is_string

MacroName = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]
Position = Annotated[int, Meta(ge=0)]
_TYPES = {
    "int": "int32",
    "short": "int16",
    "longlong": "int64",
    "signedchar": "int8",
    "unsigned": "uint32",
    "unsignedint": "uint32",
    "unsignedchar": "uint8",
    "unsignedshort": "uint16",
    "unsignedlonglong": "uint64",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


class OwnMacro(Struct, frozen=True, forbid_unknown_fields=True):
    name: MacroName
    domain: str = ""
    device: str = ""
    name_argument: Position = 0
    device_argument: Position | None = None
    engine_argument: Position | None = None
    function_argument: Position | None = None
    doc_argument: Position | None = None
    types_from: Position | None = None


class OwnMacroDialect(Dialect):
    name = "C++"

    def __init__(self, macros: Sequence[OwnMacro]) -> None:
        self._macros = {macro.name: macro for macro in macros}
        self.words = self.inert = frozenset(self._macros)

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        macro, at = self._macros[call.name.text], call.name

        yield noted(at, macro.name)

        def given(position: int | None) -> str:
            return "" if position is None else _word(call.argument(position))

        domain, _, name = given(macro.name_argument).rpartition("::")
        part = Operator(name, domain or macro.domain)
        function = (
            None
            if macro.function_argument is None
            else call.argument(macro.function_argument).function()
        )
        listed = () if macro.types_from is None else call.arguments[macro.types_from :]
        types = canonical_types(element_type(argument.code) for argument in listed)
        kernel = Implementation(
            macro.device or device_named(given(macro.device_argument)),
            given(macro.engine_argument),
            function.function if function else "",
            types={"T": types} if types else {},
            types_known=bool(types),
            location=location(at),
        )
        doc = given(macro.doc_argument) or documentation(at.gap)
        if kernel.device:
            yield replace(
                found(at, replace(part, implementations=(kernel,))), of_function=not types
            )
        if not kernel.device or macro.doc_argument is not None:
            part = replace(part, schemas=(Schema(doc=doc, location=location(at)),))
            if function and not kernel.device:
                yield bound(at, replace(part, implementations=(kernel,)), function)
            else:
                yield found(at, part)


def device_named(code: str) -> str:
    """Return the device name in C++ code: `CUDA` for `at::kCUDA`, `DEVICE_CUDA` or `cuda`."""
    name = re.sub(r"^(k(?=[A-Z])|DEVICE_)", "", code.rpartition("::")[2])
    return name if name.startswith("PrivateUse") else name.upper()


def _word(argument: CppArgument) -> str:
    """Return the text of a macro argument, which may be a string or a bare name."""
    is_text = any(is_string(node.text) for node in argument.nodes)
    return argument.text() if is_text else argument.code.removeprefix("&")


def element_type(code: str) -> str:
    """The name of a C++ type: `int` is int32, and `__nv_bfloat16` is bfloat16."""
    name = re.sub(r"^(__)?(nv_|hip_)?", "", re.sub(r"\w*::|\s", "", code))
    return _TYPES.get(name) or name.removesuffix("_t")
