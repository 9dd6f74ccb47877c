"""The functions that TVM-FFI exports from a library, or registers under a global name."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from opatlas.model import replace
from opatlas.scanning.cpp import (
    Binding,
    CppCall,
    Dialect,
    Finding,
    Findings,
    Registration,
    documentation,
    noted,
)
from opatlas_sources.bindings.pybind import function

_EXPORTS = ("TVM_FFI_DLL_EXPORT_TYPED_FUNC", "TVM_DLL_EXPORT_TYPED_FUNC")
_DOC = "TVM_FFI_DLL_EXPORT_TYPED_FUNC_DOC"
_GLOBALS = ("TVM_FFI_REGISTER_GLOBAL", "TVM_REGISTER_GLOBAL")
_TYPE = re.compile(
    r"(?=dl_|.*_code$)(?:dl_)?(b?float\d+(?:_e\dm\d[a-z]*)?|u?int\d+|bool)(?:_code)?"
)


class TvmFfi(Dialect):
    name = "tvm-ffi"
    words = frozenset((*_EXPORTS, *_GLOBALS, _DOC, "GlobalDef"))
    inert = frozenset((*_EXPORTS, *_GLOBALS, _DOC))
    harmless = re.compile(r"TVM_(FFI_)?(STATIC_INIT_BLOCK|REGISTER_(NODE|OBJECT)_TYPE)")
    is_binding = True

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        if call.name.text == _DOC:
            yield noted(call.name, call.argument(0).name(), call.argument(1).text())
        elif call.name.text in _EXPORTS:
            binding = call.argument(1).function()
            yield from function(
                call.name, "", call.argument(0).name(), binding, documentation(call.name.gap)
            )
        for method in registration.methods:
            if method.name.text in ("def", "def_packed", "set_body", "set_body_typed"):
                named = [call.argument(0)] if call.name.text in _GLOBALS else []
                yield from _global(method._replace(arguments=[*named, *method.arguments]))

    def finish(self, findings: list[Finding], root: Path) -> Iterator[Finding]:
        docs = {(f.path, f.note[0]): inspect.cleandoc(f.note[1]) for f in findings if f.note}
        for each in findings:
            doc = each.operator and docs.get((each.path, each.operator.name))
            if doc and each.binding:
                yield replace(each, binding=replace(each.binding, doc=doc))
            else:
                yield each

    def types_named(self, words: set[str]) -> Iterable[str]:
        """Recognize the names that libraries give DLPack types: `float16_code`, `dl_float16`."""
        return [found[1] for word in words if (found := _TYPE.fullmatch(word))]


def _global(call: CppCall) -> Findings:
    domain, _, name = call.argument(0).text().rpartition(".")
    # A packed function takes its arguments as one list, so its signature tells nothing.
    is_packed = call.name.text in ("def_packed", "set_body")
    binding = Binding() if is_packed else call.argument(1).function()
    doc = call.argument(2).text() if len(call.arguments) > 2 else ""
    return function(call.name, domain, name, replace(binding, doc=doc), "")
