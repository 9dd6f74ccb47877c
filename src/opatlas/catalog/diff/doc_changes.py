"""What differs between the descriptions of two schemas, once their markup is set aside."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from opatlas.catalog.diff.change import Change
from opatlas.model import Attribute, Schema

_BREAK = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.)\s|<br ?/?>|```\w*"
    r"|(?<=:)\n|(?<=\))\n(?=[A-Z])|\n(?=[ \t]{0,40}(?:[-*+] |[|#\n]))"
)
# Code blocks and formulas are split into lines, where prose is split into sentences.
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_FORMULA = re.compile(r"^[ \t]*[^\s=]+(?:, ?[^\s=]+)* ?[-+*]?= .*|^ {4}.* = .*", re.MULTILINE)
_NOT_WORDING = re.compile(r"""[\s`"'\\,]+|\.$""")
_QUOTED = re.compile(r"""([`"']{1,2})(\w+)[`"']""")
_VALUE = r"""[`"']{0,2}\w{1,40}[`"']{0,2}(?: ?\(default\))?"""
_LISTING = re.compile(rf"(?<!\w){_VALUE}(?:, {_VALUE}){{0,20}},? (?:and|or) {_VALUE}")
_SENTENCE_LIMIT = 300  # matching is quadratic or worse


def changed_values(old: Schema, new: Schema) -> Iterator[Change]:
    """Find the values of a string attribute that its description gained or lost."""
    before = {attribute.name: attribute for attribute in old.attributes}
    names = {item.name for schema in (old, new) for item in (*schema.inputs, *schema.outputs)}
    names.update(before, (attribute.name for attribute in new.attributes))
    for attribute in new.attributes:
        earlier = before.get(attribute.name)
        if not earlier or attribute.type != "string" or attribute.allowed:
            continue
        if gained := _values_beyond(attribute, earlier, names):
            wording = "The description of attribute {} now lists {}."
            yield Change("added", "interface", wording, (attribute.name, gained))
        if lost := _values_beyond(earlier, attribute, names):
            wording = "The description of attribute {} no longer lists {}."
            yield Change("removed", "interface", wording, (attribute.name, lost), breaking=True)


def _values_beyond(one: Attribute, other: Attribute, names: set[str]) -> tuple[str, ...]:
    """Find the values that only `one` describes.

    Unless both list their values, these are the words that are quoted as its default is. If the
    default is not quoted, any word in quotation marks counts.
    """
    if (own := _listed(one)) and (others := _listed(other)):
        return tuple(value for value in own if value not in others)
    quoted = _QUOTED.findall(one.description)
    styles = {marks for marks, word in quoted if word == one.default}
    styles = styles or {marks for marks, _ in quoted if marks != "`"}
    known = names.union(re.findall(r"\w+", other.description))
    found = (word for marks, word in quoted if marks in styles and word not in known)
    return tuple(dict.fromkeys(found)) if other.description else ()


def _listed(attribute: Attribute) -> list[str]:
    """The values in a phrase such as "linear (default), nearest and cubic" that has the default."""
    for phrase in _LISTING.findall(attribute.description):
        values = re.findall(r"\w+", re.sub(r"\(default\)| (?:and|or) ", " ", phrase))
        if attribute.default in values:
            return values
    return []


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
            lines += (f"- {text}" for text in before[start:end])
            lines += (f"+ {text}" for text in after[new_start:new_end])
    return lines


def _sentences(text: str) -> list[str]:
    text = _FENCED.sub(lambda code: code[0].replace("\n", "<br>"), text)
    text = _FORMULA.sub(r"<br>\g<0><br>", text)
    parts = (part for part in _BREAK.split(text) if _NOT_WORDING.sub("", part.strip()))
    return [" ".join(part.split()) for part in parts]
