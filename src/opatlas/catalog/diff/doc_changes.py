"""What differs between the descriptions of two schemas, once their markup is set aside."""

import re
import textwrap
from collections.abc import Iterator
from difflib import SequenceMatcher

from opatlas.catalog.diff.change import Change
from opatlas.model import Attribute, Schema

_BREAK = re.compile(
    r"(?<=[.!?:])(?<!e\.g\.)(?<!i\.e\.)\s|<br ?/?>|```\w*|\n(?=[ \t]{0,40}[-*+|#`\n])"
)
_NOT_WORDING = re.compile(r"""[\s`"'\\,]+|\.$""")
_QUOTED = re.compile(r"""([`"']{1,2})(\w+)[`"']""")
_SENTENCE_LIMIT = 300  # matching is quadratic or worse
_WIDTH = 88


def changed_values(old: Schema, new: Schema) -> Iterator[Change]:
    """Some schemas list the values of a string attribute nowhere but in its description."""
    before = {attribute.name: attribute for attribute in old.attributes}
    names = {item.name for schema in (old, new) for item in (*schema.inputs, *schema.outputs)}
    names.update(before, (attribute.name for attribute in new.attributes))
    for attribute in new.attributes:
        earlier = before.get(attribute.name)
        if not earlier or attribute.type != "string" or attribute.allowed:
            continue
        if gained := _values_beyond(attribute, earlier, names):
            wording = "Attribute {} now also describes {}."
            yield Change("added", "interface", wording, (attribute.name, gained))
        if lost := _values_beyond(earlier, attribute, names):
            wording = "Attribute {} no longer describes {}."
            yield Change("removed", "interface", wording, (attribute.name, lost))


def _values_beyond(one: Attribute, other: Attribute, names: set[str]) -> tuple[str, ...]:
    """Find the values that only `one` describes: words that are quoted as its default is.

    If the default is not quoted, any word in quotation marks counts.
    """
    quoted = _QUOTED.findall(one.description)
    styles = {marks for marks, word in quoted if word == one.default}
    styles = styles or {marks for marks, _ in quoted if marks != "`"}
    known = names.union(re.findall(r"\w+", other.description))
    found = (word for marks, word in quoted if marks in styles and word not in known)
    return tuple(dict.fromkeys(found)) if other.description else ()


def reworded(old: Schema, new: Schema) -> list[str]:
    """List the removed and added sentences as a diff, with a heading for each description."""
    before, after = _texts(old), _texts(new)
    lines: list[str] = []
    for subject, text in after.items():
        if before.get(subject, text) != text and (edits := _edits(before[subject], text)):
            lines += f"@@ {' '.join(subject.split())} @@", *edits
    return lines


def _texts(schema: Schema) -> dict[str, str]:
    return {
        "description": schema.doc,
        **{f"input {item.name}": item.description for item in schema.inputs},
        **{f"attribute {item.name}": item.description for item in schema.attributes},
        **{f"output {item.name}": item.description for item in schema.outputs},
        **{f"type {item.name}": item.description for item in schema.type_constraints},
    }


def _edits(old: str, new: str) -> list[str]:
    before, after = _sentences(old), _sentences(new)
    if max(len(before), len(after)) > _SENTENCE_LIMIT:
        return ["  Too long to compare; both versions are on this page."]
    keys = [[_NOT_WORDING.sub("", text) for text in side] for side in (before, after)]
    lines: list[str] = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, keys[0], keys[1]).get_opcodes():
        if "".join(keys[0][start:end]) != "".join(keys[1][new_start:new_end]):
            lines += _marked("- ", before[start:end]) + _marked("+ ", after[new_start:new_end])
    return lines


def _sentences(text: str) -> list[str]:
    parts = (part for part in _BREAK.split(text) if _NOT_WORDING.sub("", part.strip()))
    return [" ".join(part.split()) for part in parts]


def _marked(mark: str, sentences: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, mark, f"{mark}  ", break_long_words=False, break_on_hyphens=False
    )
    return [line for text in sentences for line in wrapper.wrap(text)]
