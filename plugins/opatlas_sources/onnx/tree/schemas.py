"""The schemas that the runtime adds to ONNX's: chains of calls on an `OpSchema`."""

import re
import struct
from typing import Any

from opatlas.model import Attribute, Expansion, Operator, float32_text, replace
from opatlas.scanning.cpp import (
    Branch,
    CppArgument,
    CppCall,
    Finding,
    Findings,
    Registration,
    Token,
    Tokens,
    Unresolved,
    ValueScope,
    found,
    location,
    nest_templates,
    not_constant,
    spell,
    texts,
)
from opatlas_sources.onnx.convert import DEFAULT_DOMAIN, schema_of
from opatlas_sources.onnx.tree.constants import domain_of, last_word
from opatlas_sources.onnx.tree.type_lists import types_in

SCHEMA = "schema"  # starts a note with the function that fills in the schema, if any
FILLER = "filler"  # starts a note with the name of a function that fills in a schema

IN_SET = "ONNX_OPERATOR_SET_SCHEMA_EX"
_CHAINED = ("ONNX_CONTRIB_OPERATOR_SCHEMA", "ONNX_OPERATOR_SCHEMA", "MS_DML_OPERATOR_SCHEMA")
SCHEMA_MACROS = frozenset((IN_SET, *_CHAINED, *(f"{name}_ELSEWHERE" for name in _CHAINED)))
SHORTHANDS = {
    f"ONNX_{kind}_OPERATOR_SET_SCHEMA": f"(op, since, x) {IN_SET}(op, , {domain}, since, , x)"
    for kind, domain in (("MS", "kMSDomain"), ("CONTRIB", "kOnnxDomain"))
}
FILLER_HEAD = re.compile(r"OpSchema&?\s+(\w+)\((?:\w*::)*OpSchema&&\s*\w+\)\s*\{")

_NUMBER = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fFuUlL]*")
_DATA_TYPES = "UNDEFINED FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FLOAT16 DOUBLE"
_NAMED_NUMBERS = {
    "std::numeric_limits<float>::infinity()": "inf",
    **{f"TensorProto_DataType_{name}": str(at) for at, name in enumerate(_DATA_TYPES.split())},
}


def read_schema(registration: Registration) -> Findings:
    call, builder = registration.call, _Builder()
    word, at, filler = call.name.text, call.name, ""
    unit = registration.branch.unit
    is_onnx_macro = word in (IN_SET, "ONNX_OPERATOR_SCHEMA")
    is_runtimes = (
        registration.written in SHORTHANDS or "onnxruntime" in unit.files[at.region.path].words
    )
    if is_onnx_macro and not is_runtimes:
        return
    if word == IN_SET:
        methods = call.argument(5).chain("OpSchema")[1:]
        builder.domain, builder.version = domain_of(call.argument(2)), call.argument(3).integer()
    else:
        methods = registration.chain()
        filler = last_word(call.argument(1)) if word.endswith("_ELSEWHERE") else ""
    scope = _scope_at(at, registration.branch)
    for method in methods:
        builder.hear(method._replace(arguments=[a._replace(scope=scope) for a in method.arguments]))
    yield builder.finding(at, call.argument(0).name(), SCHEMA, filler)


def read_fillers(path: str, branch: Branch) -> Findings:
    """Read the functions that fill in a schema which another file registers."""
    declared = branch.unit.outline(path).declared
    for name in FILLER_HEAD.findall(branch.unit.files[path].text):
        for function in declared.get(name, ()):
            builder = _Builder()
            builder.hear(CppCall(Token("FillUsing"), [CppArgument([function.name], branch)]))
            yield builder.finding(function.name, name, FILLER, name)


def _scope_at(at: Token, branch: Branch) -> ValueScope:
    """Return a scope with the constants of the enclosing function, which often hold docs."""
    for declarations in branch.unit.outline(at.region.path).declared.values():
        for each in declarations:
            is_function = each.kind == "function" and each.body
            if is_function and each.name.line <= at.line <= each.body[-1].line:
                return ValueScope(outline=each.members)
    return ValueScope()


class _Builder:
    """Builds a schema from method calls, as ONNX's `OpSchema` class does."""

    def __init__(self) -> None:
        self.domain, self.version = DEFAULT_DOMAIN, 1
        self._raw: dict[str, Any] = {"doc": "", "deprecated": False, "experimental": False}
        self._formals: dict[str, dict[int, dict[str, Any]]] = {"Input": {}, "Output": {}}
        self._attributes: dict[str, Attribute] = {}
        self._constraints: list[tuple[str, list[str], str]] = []
        self._is_function = False
        self._is_incomplete = False
        self._errors: list[str] = []

    def hear(self, call: CppCall) -> None:
        try:
            self._apply(call)
        except Unresolved as error:
            if call.name.text in ("SetDomain", "SinceVersion"):
                raise
            self._errors.append(str(error))
            self._is_incomplete |= call.name.text != "SetDoc"

    def _apply(self, call: CppCall) -> None:
        match method := call.name.text:
            case "SetDomain":
                self.domain = domain_of(call.argument(0))
            case "SinceVersion":
                self.version = call.argument(0).integer()
            case "SetDoc":
                self._raw["doc"] = call.argument(0).text()
            case "Deprecate":
                self._raw["deprecated"] = True
            case "SetSupportLevel":
                self._raw["experimental"] = last_word(call.argument(0)) == "EXPERIMENTAL"
            case "Input" | "Output":
                self._formals[method][call.argument(0).integer()] = self._formal(call)
            case "Attr":
                attribute = self._attribute(call)
                self._attributes.setdefault(attribute.name, attribute)
            case "TypeConstraint":
                self._constrain(call)
            case "FillUsing":
                call.argument(0).build(self.hear)
            case "FunctionBody" | "SetContextDependentFunctionBodyBuilder":
                self._is_function = True

    def _formal(self, call: CppCall) -> dict[str, Any]:
        kind = last_word(call.arguments[4]) if call.arguments[4:] else "Single"
        if kind not in ("Single", "Optional", "Variadic"):
            raise not_constant(call.argument(4).nodes)
        is_uniform, least, *_ = [argument.integer() for argument in call.arguments[5:7]] + [1, 1]
        return {
            "name": call.argument(1).text(),
            "description": call.argument(2).description(self._errors),
            "type": call.argument(3).text(),
            "option": kind,
            "homogeneous": is_uniform,
            "least": least,
        }

    def _constrain(self, call: CppCall) -> None:
        types = []
        try:
            types = types_in(call.argument(1))
        except Unresolved as error:
            self._errors.append(str(error))
        self._constraints.append(
            (call.argument(0).text(), types, call.argument(2).description(self._errors))
        )

    def _attribute(self, call: CppCall) -> Attribute:
        kind = last_word(call.argument(2)).lower().removeprefix("attributeproto_attributetype_")
        last = last_word(call.arguments[3]) if call.arguments[3:] else "true"
        default = None
        if last not in ("true", "false", "OPTIONAL", "OPTIONAL_VALUE"):
            try:
                default = _default(call.arguments[3], kind)
            except Unresolved as error:
                self._errors.append(str(error))
        return Attribute(
            call.argument(0).text(),
            f"list({kind[:-1]})" if kind.endswith("s") else kind,
            default,
            required=last == "true",
            description=call.argument(1).description(self._errors),
        )

    def finding(self, at: Token, name: str, *note: str) -> Finding:
        raw = self._raw | {"name": name, "version": self.version, "attributes": []}
        raw["type_constraints"] = self._constraints
        for side, formals in self._formals.items():
            # List nothing if a part is missing, or valid nodes would be reported as invalid.
            listed = [] if self._is_incomplete else [formals[at] for at in sorted(formals)]
            raw[f"{side.lower()}s"] = listed
            raw[f"min_{side.lower()}s"] = len(listed) - 1 + listed[-1]["least"] if listed else 0
        schema = replace(
            schema_of(raw),
            location=location(at),
            attributes=tuple(self._attributes[name] for name in sorted(self._attributes)),
            expansions=(Expansion(),) if self._is_function else (),
            facts={"Not read": tuple(dict.fromkeys(self._errors))} if self._errors else {},
        )
        return found(at, Operator(name, self.domain, schemas=(schema,)), *note)


def _default(argument: CppArgument, kind: str) -> str:
    if kind == "string":
        return argument.text()
    if not kind.endswith("s"):
        text = _number(argument.nodes, argument.branch)
        if kind == "int":
            return text.partition(".")[0]
        return float32_text(*struct.unpack("f", struct.pack("f", float(text))))
    items = argument.passed_to(argument.nodes[-2].text) if argument.nodes[1:] else []
    if len(items) == 2:  # `vector(count, value)` repeats one value
        items = items[1:] * min(items[0].integer(), 100)
    elif items or last_word(argument) != "(":
        items = argument.items()
    return f"[{', '.join(_default(item, kind[:-1]) for item in items)}]"


def _number(nodes: Tokens, branch: Branch, depth: int = 0) -> str:
    """Return the number in a literal or a named constant, without casts or a suffix."""
    nodes, code = nest_templates(nodes), spell(nodes)
    if literal := _NUMBER.fullmatch(code):
        return literal[1]
    if nodes and depth < 10:
        if named := _NAMED_NUMBERS.get(code) or _NAMED_NUMBERS.get(nodes[-1].text):
            return named
        match texts(nodes):
            case ["-", *_]:
                return f"-{_number(nodes[1:], branch, depth + 1)}".removeprefix("--")
            case ["static_cast", "<", "("] | ["int64_t" | "float", "(" | "{"] | ["("]:
                return _number(nodes[-1].inner, branch, depth + 1)
            case ["(", _, *_] if texts(nodes[0].inner) in (["int64_t"], ["float"]):
                return _number(nodes[1:], branch, depth + 1)
            case [_] | [_, "::", _] if declared := branch.declaration(nodes[-1], ()):
                return _number(branch.expand(declared.body), branch, depth + 1)
    raise not_constant(nodes)
