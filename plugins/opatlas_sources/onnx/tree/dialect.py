"""ONNX Runtime's kernels and schemas. Each file gives notes, which are joined at the end."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from opatlas.model import Inspection
from opatlas.scanning.cpp import (
    Branch,
    CppCall,
    Declaration,
    Dialect,
    Finding,
    Findings,
    Registration,
    Token,
    Tokens,
    Unresolved,
    noted,
)
from opatlas_sources.onnx.tree import build_conditions, directml, kernels, release, schemas
from opatlas_sources.onnx.tree.join_notes import NoteJoiner
from opatlas_sources.onnx.tree.type_lists import (
    CONTROLLED_LISTS,
    TYPES,
    control_name,
    types_in,
    types_of,
)

# These macros define a list of types. Each maps to how many arguments name the list.
_TYPE_CONTROLS = {
    f"ORT_SPECIFY_OP_KERNEL_ARG_DEFAULT_{form}{opsets}": 5 if opsets else 6
    for form in ("TYPES", "TYPE_LIST")
    for opsets in ("", "_ALL_OPSETS")
}
_SHORTHANDS = kernels.SHORTHANDS | schemas.SHORTHANDS
_ONNX_OWN = [f"ONNX_{kind}OPERATOR_SET_SCHEMA" for kind in ("", "ML_", "TRAINING_", "PREVIEW_")]
_LIST_WORDS = ("BuildKernelCreateInfo", "BuildKernelCreateInfoFn")
_TYPE_FUNCTION = re.compile(r"MLDataType>&?\s+(?:\w+::)*(\w+)\(\)\s*\{")
_LIST_FUNCTION = re.compile(r"Register\w*Kernels\(")


class OnnxRuntime(Dialect):
    name = "onnxruntime"
    words = frozenset(
        (*kernels.KERNEL_MACROS, *schemas.SCHEMA_MACROS, *_TYPE_CONTROLS, *_SHORTHANDS)
    )
    inert = frozenset((*kernels.CLASS_MACROS, *CONTROLLED_LISTS, *_ONNX_OWN))
    lookalikes = re.compile(r"ONNX_(?<!\wONNX_)\w{0,20}OPERATOR_\w{0,40}KERNEL(?:_EX)?(?=\()")
    harmless = re.compile(r"ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME|ORT_\w+")
    finds_bodies = True
    undefined = build_conditions.UNUSUAL

    def macro(self, name: str) -> str | None:
        return _SHORTHANDS.get(name)

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        if call.name.text in kernels.KERNEL_MACROS:
            return kernels.read_kernel(call)
        if call.name.text in _TYPE_CONTROLS:
            return _read_type_control(call)
        return schemas.read_schema(registration)

    def wants(self, words: set[str], text: str) -> bool:
        return bool(_surveys(words, text))

    def survey(self, path: str, branch: Branch) -> Findings:
        file = branch.unit.files[path]
        for read in _surveys(file.words, file.text):
            yield from read(path, branch)

    def finish(self, findings: list[Finding], root: Path) -> Iterable[Finding]:
        ceilings = [each for each in findings if each.note[:1] == (release.CEILING,)]
        return [*NoteJoiner(findings).findings(), *ceilings]

    def inspect(self, findings: list[Finding], root: Path) -> Inspection | None:
        return release.inspection(self.name, findings, root)


def _surveys(words: set[str], text: str) -> list[Callable[[str, Branch], Findings]]:
    has_list = not words.isdisjoint(_LIST_WORDS)
    has_schemas = not words.isdisjoint(schemas.SCHEMA_MACROS)
    calls_lists = "KernelRegistry" in words and _LIST_FUNCTION.search(text)
    wanted = {
        kernels.read_lists: has_list,
        build_conditions.read_functions: has_list or has_schemas or calls_lists,
        kernels.read_hand_made: {"KernelDefBuilder", "SetName"} <= words,
        schemas.read_fillers: "OpSchema" in words and schemas.FILLER_HEAD.search(text),
        _read_type_functions: "MLDataType" in words and _TYPE_FUNCTION.search(text),
        directml.read_table: directml.ROW_TYPE in words,
        release.read_ceiling: "kMaxSupportedOpset" in words,
    }
    return [read for read, is_wanted in wanted.items() if is_wanted]


def _read_type_control(call: CppCall) -> Findings:
    """Note a named list of types. One that cannot be read is reported where a kernel uses it."""
    count = _TYPE_CONTROLS[call.name.text]
    name = control_name(argument.nodes for argument in call.arguments[:count])
    with suppress(Unresolved):
        types = [kind for argument in call.arguments[count:] for kind in types_in(argument)]
        yield noted(call.name, TYPES, name, *types)


def _read_type_functions(path: str, branch: Branch) -> Findings:
    def read(function: Declaration, build: Branch, name: Token, nodes: Tokens) -> Findings:
        with suppress(Unresolved):
            yield noted(name, TYPES, name.text, *types_of(function, build))

    declared = branch.unit.outline(path).declared
    for name in dict.fromkeys(_TYPE_FUNCTION.findall(branch.unit.files[path].text)):
        for function in declared.get(name, ()):
            yield from branch.scan([function.name], [0], partial(read, function))
