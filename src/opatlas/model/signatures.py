"""A call signature for schemas whose framework spells none."""

import json
import re

from opatlas.model.facts import Attribute, Parameter, Schema

_WIDTH = 76
_MARKS = (
    ("?", "optional", re.compile(r"[\w.]\?(?:[,)]|$)", re.MULTILINE)),
    ("...", "variadic", re.compile(r"\w\.\.\.")),
    ("=…", "default unknown, and may be required", re.compile("=…")),
)


def call_signature(name: str, schema: Schema) -> str:
    """What a caller passes, required first."""
    if not (schema.inputs or schema.outputs or schema.attributes):
        return ""  # `name()` would claim that it takes nothing
    passed = [attribute for attribute in schema.attributes if not attribute.inferred_from]
    passed.sort(key=lambda attribute: not attribute.required)
    words = _parameters(schema.inputs, "input")
    words += ["*", *map(_attribute, passed)] if passed else []
    results = ", ".join(_parameters(schema.outputs, "output"))
    returns = f" -> ({results})" if len(schema.outputs) > 1 else results and f" -> {results}"
    if len(line := f"{name}({', '.join(words)}){returns}") <= _WIDTH or not words:
        return line
    lines = ["   "]
    for word in words:
        if word == "*" or len(lines[-1]) + len(word) > _WIDTH:
            lines.append("   ")
        lines[-1] += f" {word},"
    return "\n".join((f"{name}(", *filter(str.strip, lines), f"){returns}"))


def marks_in(signature: str) -> list[tuple[str, str]]:
    """The symbols that `call_signature` put in a signature, and what each means."""
    return [
        (mark, meaning)
        for mark, meaning, pattern in _MARKS
        if mark in signature and pattern.search(signature)
    ]


def is_optional(attribute: Attribute) -> bool:
    """A registry that does not type an attribute does not reliably mark it as required, either."""
    return not attribute.required and bool(attribute.type)


def _parameters(parameters: tuple[Parameter, ...], kind: str) -> list[str]:
    words = []
    for position, parameter in enumerate(parameters):
        word = (parameter.name or f"{kind}{position}") + ("..." if parameter.variadic else "")
        if parameter.default is not None:
            word += f"={parameter.default}"
        elif parameter.optional:
            word += "?"
        words.append(word)
    return words


def _attribute(attribute: Attribute) -> str:
    if attribute.default is None:
        mark = "" if attribute.required else "?" if is_optional(attribute) else "=…"
        return attribute.name + mark
    is_text = attribute.type in ("string", "str") or not attribute.default
    value = json.dumps(attribute.default, ensure_ascii=False) if is_text else attribute.default
    return f"{attribute.name}={value}"
