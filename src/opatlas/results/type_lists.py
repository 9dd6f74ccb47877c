"""The cell that says in which types a test ran."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from math import prod

from opatlas.model import canonical_type
from opatlas.results.trials import BadRow, Types

COMBINATION_LIMIT = 10_000
_TYPE = r"[^\W\d][\w.]*(?:::\w+)*(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?"
_TOKEN = re.compile(
    rf"""(?P<name>\w[\w.]*(?:\[\d+\])?)["']?\s*(?:=|:(?!:))|(?P<type>{_TYPE})|(?P<arrow>->|→)"""
    r"""|[\s,;|/+&"'\[\]{}()]+|(?P<stray>.)"""
)
_LIBRARY = re.compile(r"^(?:\w+(?:\.|::))+(?:k(?=[A-Z]))?|^(?:DT|GGML_TYPE)_", re.I)
_WIDTH_APART = re.compile(r"\b(b?float|u?int|complex|fp|bf)[ -](?=\d)", re.I)
# A library may have types of any name, but these words say something about the types beside them.
_REMARK = re.compile(
    r"(?i)all|is|are|if|when|with|via|on|in|partial(?:ly)?"
    r"|(?:un)?(?:support|test)ed|emulated|broken|\w*(?:fail|back|crash)\w*"
)
# C's names, as PyTorch and NumPy use them.
_INTEGERS = {"long": "int64", "int": "int32", "short": "int16", "char": "int8", "byte": "uint8"}


@lru_cache(maxsize=4096)
def combinations(text: str) -> list[Types]:
    """`T=float32|float16, U=int64` gives two combinations; `float32, float16` two bare types."""
    lists: dict[str, list[str]] = {}
    name = ""
    for token in _TOKEN.finditer(_WIDTH_APART.sub(r"\1", text)):
        if token["name"] or token["arrow"]:
            name = token["name"] or "output"
            lists.setdefault(name, [])
        elif token["stray"] or _REMARK.fullmatch(token["type"] or ""):
            lists.clear()
            break
        elif token["type"] and token["type"].lower() not in ("and", "or", "only"):
            lists.setdefault(name, []).append(_type_name(token["type"]))
    if not (lists and all(lists.values())):
        raise BadRow(
            f"`{text:.80}` is not a list of types. Write float16, or `T=float16 U=int64`. "
            "Anything else, such as a shape, goes in a column of its own."
        )
    choices = [dict.fromkeys(types) for types in lists.values()]
    if prod(map(len, choices)) > COMBINATION_LIMIT:
        raise BadRow(f"the types make more than {COMBINATION_LIMIT:,} combinations. Split the row.")
    return [tuple(zip(lists, types, strict=True)) for types in product(*choices)]


def spelled(lists: Mapping[str, Sequence[str]]) -> str:
    """The reverse of `combinations`. A bare type, whose name is "", must come first."""
    return " ".join(f"{name}={'|'.join(of)}".removeprefix("=") for name, of in lists.items())


def _type_name(spelling: str) -> str:
    bare = _LIBRARY.sub("", spelling)
    return _INTEGERS.get(bare.lower()) or canonical_type(bare)
