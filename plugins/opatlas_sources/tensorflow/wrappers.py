"""The ApiDef behind a `tf.raw_ops` function, which a wheel holds only as generated Python."""

import re
import textwrap
from typing import Any

from opatlas_sources.tensorflow.messages import message_class
from opatlas_sources.tensorflow.signature import legal_name

_NO_SUMMARY = "TODO: add doc."
_ENTRY = re.compile(r"^    (\w+): ?", re.MULTILINE)
# The sentences that the generator puts before a description. They repeat the OpDef.
_SENTENCE = r"(?>[^`.\n]|`[^`\n]*`)*+\."
_GENERATED = re.compile(
    rf"""(?: (?:An?|The\ created)\ {_SENTENCE} )?
    (?: \ (?:Must\ be\ one\ of\ the\ following\ types: | (?:Must\ have|Has)\ the\ same\ type\ as\ `)
        (?:(?<=`)\w+`\.|{_SENTENCE}) )?
    (?: \ Defaults\ to\ `.*?`\.(?=\s|$) )?""",
    re.VERBOSE,
)


def api_def(op: Any, doc: str, parameters: dict[str, Any]) -> Any:
    """`parameters` are the function's, with those defaults that are a bool, an int or a string."""
    prose, arguments, returns = _sections(doc)
    api = message_class("ApiDef")(graph_op_name=op.name)
    if prose != _NO_SUMMARY:
        api.summary, _, api.description = prose.partition("\n\n")
    described = _entries(arguments)
    members = [(api.in_arg, arg.name) for arg in op.input_arg]
    inferred = {
        name for a in op.input_arg for name in (a.type_attr, a.type_list_attr, a.number_attr)
    }
    attrs = [attr for attr in op.attr if attr.name not in inferred]
    attrs.sort(key=lambda attr: attr.HasField("default_value"))
    members += [(api.attr, attr.name) for attr in attrs]
    # Members that the wrapper renames keep their order among themselves.
    known = {legal_name(name) for _, name in members}
    new_names = (name for name in parameters if name not in known | {"name"})
    for entries, name in members:
        shown = name if legal_name(name) in parameters else next(new_names, name)
        description = described.get(legal_name(shown), "")
        entries.add(name=name, rename_to=shown, description=description)
    kinds = {attr.name: attr.type for attr in attrs}
    for attr in api.attr:
        match kinds[attr.name], parameters.get(legal_name(attr.rename_to)):
            case "bool", bool(default):
                attr.default_value.b = default
            case "int", int(default):
                attr.default_value.i = default
            case "string", str(default):
                attr.default_value.s = default.encode()
    for name, description in _entries(returns).items():
        api.out_arg.add(name=name, description=description)
    return api


def _sections(doc: str) -> tuple[str, str, str]:
    """The prose may have sections of the same names, so the last ones count."""
    head, found, returns = doc.rpartition("\n\n  Returns:\n")
    prose, found, arguments = head.rpartition("\n\n  Args:\n")
    if not found:
        return re.sub(r"\n  ", "\n", doc).strip(), "", ""
    return re.sub(r"\n  ", "\n", prose).strip(), arguments, returns


def _entries(section: str) -> dict[str, str]:
    _, *parts = _ENTRY.split(section)
    entries = {}
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        first, _, rest = _GENERATED.sub("", text, count=1).partition("\n")
        rest = re.sub(r"^ {6}", "", rest, flags=re.MULTILINE)
        first = first.strip()
        entries[name] = (f"{first}\n{rest}" if first else textwrap.dedent(rest)).strip()
    return entries
