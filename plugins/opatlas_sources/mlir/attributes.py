"""An operation's attributes and properties."""

import re

from opatlas.model import Attribute
from opatlas_sources.mlir.records import Record

_STRING_TEST = r'[^"|&!]*getValue\(\) *== *"([^"]*)"\s*'


def attribute(name: str, constraint: Record, remark: str) -> Attribute:
    layers = [constraint]  # from the outermost, such as `OptionalAttr`, to the type itself
    while inner := next(filter(None, map(layers[-1].child, ("baseAttr", "enum"))), None):
        layers.append(inner)
    cases = {case.text("symbol"): case.text("str") for case in layers[-1].children("enumerants")}
    default = next(filter(None, (layer.text("defaultValue") for layer in layers)), None)
    is_optional = any(layer.fields.get("isOptional") for layer in layers)
    members = [f"`{member}`" for _, member in layers[-1].items("parameters")]
    kind = layers[-1].text("className") or layers[-1].text("storageType") or "Attribute"
    return Attribute(
        name,
        re.sub(r"(?:\w*::)+", "", kind).strip(),
        default and _value(default, cases),
        required=not (is_optional or default),
        description=sentences(
            remark,
            constraint.text("summary"),
            f"Fields: {', '.join(members)}" if members else "",
        ),
        allowed=tuple(cases.values()) or _strings(layers[-1].child("predicate")),
        traits=("flags",) if layers[-1].is_a("BitEnumAttr", "BitEnumBase") else (),
    )


def sentences(*parts: str) -> str:
    texts = filter(None, (" ".join(part.split()).rstrip(".") for part in parts))
    # A first word such as `i64` or `bfloat16` keeps its case.
    return " ".join(re.sub(r"^[a-z](?=[a-z-]*\b)", lambda m: m[0].upper(), f"{t}.") for t in texts)


def _value(code: str, cases: dict[str, str]) -> str:
    """A default is C++ code. An enum's case is shown as MLIR writes it."""
    code = re.sub(r"static_cast<int\w+>\(([^()]*)\)", r"\1", code.strip())
    code = re.sub(r"^\{ *(\S.*?) *}$", r"[\1]", code)
    if text := re.fullmatch(r'"([^"]*)"', code):
        return text[1]
    return cases.get(code.rpartition("::")[2], re.sub(r"^(-?[\d.]+(?:e-?\d+)?)f$", r"\1", code))


def _strings(test: Record | None) -> tuple[str, ...]:
    """The values of a string attribute whose predicate only compares it with some."""
    leaves = test.children("children") if test and test.is_a("Or") else [test] if test else []
    parts = [part for leaf in leaves for part in leaf.text("predExpr")[1:-1].split("||")]
    matches = [re.fullmatch(_STRING_TEST, part) for part in parts]
    return tuple(match[1] for match in matches if match) if all(matches) else ()
