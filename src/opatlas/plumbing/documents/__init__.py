"""YAML and JSON files as plain data, within limits, and with the line of every value."""

from collections.abc import Callable
from typing import Any, NamedTuple

KeyPath = tuple[str | int, ...]
DEPTH_LIMIT = 64


class Document(NamedTuple):
    """Nothing is reinterpreted: `No`, `Null` and `1.10` are text, and so is every key.

    Only `null`, `true`, `false` and plain whole numbers become `None`, booleans and integers.
    """

    data: Any
    line: Callable[[KeyPath], int]  # finds the line of a value, or else of its nearest parent


def unseen_cause(text: str, line: int, language: str) -> str:
    """The remedy for a syntax error that comes of pasting or of an editor, if this is one."""
    lines = ["", *text.split("\n", line)[:line]][-2:]  # a parser may notice a line late
    if lines[-1].startswith("```"):
        return "Remove the Markdown fence (```) around the text."
    if any("\xa0" in each for each in lines):
        return "Replace the no-break space (U+00A0) there with a plain one."
    if lines[-1].lstrip(" ").startswith("\t") and language == "YAML":
        return "Indent with spaces, not with tabs."
    if lines[-1].lstrip().startswith(("//", "/*", "#")) and language == "JSON":
        return "Remove the comment: JSON has none."
    return "" if text.strip() else "The file is empty."
