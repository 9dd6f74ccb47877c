"""Evaluating the string methods that libraries use to build names."""

from opatlas.scanning.python.outline import PyNode
from opatlas.scanning.python.values import PyCall, Value

TEXT_METHODS = (
    *("endswith", "format", "lower", "lstrip", "partition", "removeprefix", "removesuffix"),
    *("replace", "rpartition", "rsplit", "rstrip", "split", "startswith", "strip", "upper"),
)
_LIMIT = 2_000  # longer strings are not evaluated


def applied(text: str, method: str, call: PyCall) -> Value | list[Value] | None:
    """The result of `text.method(...)`. `None` unless all its arguments are known."""
    given = [_plain(each) for each in call.arguments]
    named = {word: _plain(each) for word, each in call.keywords.items()}
    has_width = method == "format" and ":" in text.replace("::", "")  # a width could be huge
    if None in (*given, *named.values()) or has_width or len(text) > _LIMIT:
        return None
    try:
        result = getattr(text, method)(*given, **named)
    except (TypeError, ValueError, LookupError, AttributeError):
        return None
    if isinstance(result, list | tuple):
        return [Value(PyNode("text", each)) for each in result]
    return Value(PyNode("constant" if isinstance(result, bool) else "text", str(result)))


def _plain(value: Value) -> str | int | None:
    if len(value.node.text) > _LIMIT:
        return None
    is_number = value.node.kind == "constant" and value.node.text.isdecimal()
    return int(value.node.text) if is_number else value.text
