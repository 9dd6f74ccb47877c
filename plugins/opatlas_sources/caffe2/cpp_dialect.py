"""Caffe2's `OPERATOR_SCHEMA` and `REGISTER_*_OPERATOR`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from opatlas.model import CORE, EXTENDED, Operator, replace
from opatlas.scanning.cpp import (
    Budget,
    CppCall,
    Dialect,
    Finding,
    Findings,
    Registration,
    Unresolved,
    found,
    location,
    unresolved,
)
from opatlas_sources.caffe2.convert import UNBOUNDED, OpSchema, kernel_operator, schema_operator

_DEVICES = ("CPU", "CUDA", "HIP", "IDEEP")
_KERNELS = {
    f"REGISTER_{device}{role}_OPERATOR{form}": device
    for device in _DEVICES
    for role in ("", "_GRADIENT")
    for form in ("", "_WITH_ENGINE", "_STR", "_CREATOR")
}
_LIBRARIES = {
    "REGISTER_CUDNN_OPERATOR": ("CUDA", ("CUDNN",)),
    "REGISTER_MIOPEN_OPERATOR": ("HIP", ("MIOPEN", "CUDNN")),
}
_EXPORTS = {f"C10_EXPORT_C10_OP_TO_CAFFE2_{device}": device for device in _DEVICES[:3]}
# These macros export a Caffe2 operator to PyTorch. It is the same operator, so it is listed once.
_BRIDGES = [
    f"C10_EXPORT_CAFFE2_OP_TO_C10_{form}"
    for form in (*_DEVICES[:3], "SCHEMA_ONLY", "CPU_KERNEL_ONLY", "CPU_WITH_ALIAS_ANALYSIS")
]
_SCHEMAS = ("OPERATOR_SCHEMA", "GRADIENT_OPERATOR_SCHEMA")
_POSITIONS = 1000


def _replace_all(budget: Budget, *strings: str) -> str:
    if len(strings) != 3 or not strings[1]:
        raise Unresolved("`ReplaceAll` is not given a text, a pattern and its replacement")
    text, old, new = strings
    budget.spend_text(len(text) + text.count(old) * len(new))
    return text.replace(old, new)


class Caffe2(Dialect):
    name = "caffe2"
    words = frozenset((*_KERNELS, *_LIBRARIES, *_EXPORTS, *_SCHEMAS))
    inert = frozenset(_BRIDGES)
    lookalikes = re.compile(
        r"REGISTER_(?<!\wREGISTER_)[A-Z_]{0,40}OPERATORS?(?:_WITH_ENGINE)?(?=\()"
    )
    harmless = re.compile(
        r"\w*GRADIENT(_NOT_IMPLEMENTED_YET)?|C10_\w+|REGISTER_(CONVERTER|DISPATCH)"
    )
    partial_devices = frozenset(("HIP",))  # builds make most HIP kernels out of the CUDA ones
    methods_that_compute = ("RunOnDevice",)
    rewriters: ClassVar = {"ReplaceAll": _replace_all}

    def macro(self, name: str) -> str | None:
        return "(...) __VA_ARGS__" if name in ("C10_MACRO_EXPAND", "MACRO_EXPAND") else None

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        if call.name.text not in _SCHEMAS:
            yield from (found(call.name, kernel) for kernel in _kernels(call))
            return
        name, chain = call.argument(0).name(), _Chain()
        for method in registration.chain():
            chain.hear(method)
        yield found(call.name, schema_operator(name, chain.schema, location(call.name)))
        for error in chain.errors[:1]:
            yield unresolved(
                call.name, f"a part of the schema of {name} is missing: {error}", hides=False
            )

    def finish(self, findings: list[Finding], root: Path) -> Iterator[Finding]:
        """In Caffe2's own tree, only the files directly in `caffe2/operators` are core."""
        top = root.resolve()
        in_core = [(top / f.path).parent.parts[-2:] == ("caffe2", "operators") for f in findings]
        others = EXTENDED if any(in_core) else CORE
        for finding, is_core in zip(findings, in_core, strict=True):
            part = finding.operator and replace(finding.operator, tier=CORE if is_core else others)
            yield replace(finding, operator=part)


def _kernels(call: CppCall) -> Iterator[Operator]:
    word, first, rest = call.name.text, call.argument(0), call.arguments[1:]
    if word in _EXPORTS:
        name = call.argument(1).name()
        yield kernel_operator(name, _EXPORTS[word], first.text(), location(call.name))
        return
    name = first.text() if word.endswith("_STR") else first.name()
    device, engines = _LIBRARIES.get(word) or (_KERNELS[word], ("",))
    if word.endswith("_WITH_ENGINE"):
        engines, rest = (call.argument(1).name(),), rest[1:]
    symbol = ", ".join(argument.code for argument in rest)
    for engine in engines:
        key = f"{name}_ENGINE_{engine}" if engine else name
        yield kernel_operator(key, device, symbol, location(call.name))


class _Chain:
    def __init__(self) -> None:
        self.schema = OpSchema()
        self.errors: list[str] = []

    def hear(self, call: CppCall) -> None:
        try:
            self._apply(call)
        except Unresolved as error:
            self.errors.append(str(error))

    def _apply(self, call: CppCall) -> None:
        schema = self.schema
        match call.name.text:
            case "SetDoc":
                schema.doc = call.argument(0).text()
            case "Arg":
                required = len(call.arguments) > 2 and bool(call.argument(2).integer())
                schema.arguments.append((call.argument(0).text(), self._text(call, 1), required))
            case "ArgIsTest":
                schema.arguments.append(("is_test", self._text(call, 0), True))
            case "Input":
                self._describe(schema.inputs, call)
            case "Output":
                self._describe(schema.outputs, call)
            case "NumInputs":
                schema.input_count = _count(call) or schema.input_count
            case "NumOutputs":
                schema.output_count = _count(call) or schema.output_count
            case "FillUsing":
                call.argument(0).build(self.hear)

    def _text(self, call: CppCall, at: int) -> str:
        return call.argument(at).description(self.errors)

    def _describe(self, parameters: list[tuple[str, str]], call: CppCall) -> None:
        if not 0 <= (position := call.argument(0).integer()) < _POSITIONS:
            raise Unresolved(f"the position {position} is not between 0 and {_POSITIONS}")
        parameters += [("", "")] * (position + 1 - len(parameters))
        parameters[position] = self._text(call, 1), self._text(call, 2)


def _count(call: CppCall) -> tuple[int, int] | None:
    """Return the least and greatest count; `None` for a set, a predicate or an unknown name."""
    try:
        ends = [argument.integer() for argument in call.arguments]
    except Unresolved:
        return None
    return (ends[0], min(ends[-1], UNBOUNDED)) if ends else None
