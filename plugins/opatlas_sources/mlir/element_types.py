"""The element types that a type constraint allows, worked out from its predicate.

A C++ test that is not understood is taken to pass, so a list may be too long but never too short.
"""

import re

from opatlas.model import canonical_type
from opatlas_sources.mlir.records import Dump, Record, instances

Types = frozenset[str] | None
"""`None`: no limit is known."""

_WIDTHS = (2, 4, 8, 16, 32, 64)
_COMPLEX = {"float16": "complex32", "float32": "complex64", "float64": "complex128"}
# MLIR's tests and classes that stand for several types, each with a pattern for their names.
_FAMILIES = {
    "SignlessInteger": r"bool|int\d+",
    "SignedInteger": r"int\d+",
    "UnsignedInteger": r"uint\d+",
    "Integer": r"bool|u?int\d+",
    "SignlessIntOrIndex": r"bool|int\d+|index",
    "IntOrIndex": r"bool|u?int\d+|index",
    "Float": r"b?float\d\w*|tf32",
    "Complex": r"complex\d+",
    "Quantized": r"qu?int\d+",
    "UniformQuantized": r"qu?int\d+",
}
_PREFIXES = {"Signless": ["int"], "Signed": ["int"], "Unsigned": ["uint"], "": ["int", "uint"]}
_TEST = re.compile(
    r"\$_self\.is(?P<method>\w+)\((?P<width>\d*)\)"
    r"|[\w:]*isa<[\w:]*?(?P<cast>\w+)Type>\(\$_self\)|\$_self\.isa<[\w:]*?(?P<old>\w+)Type>\(\)"
)
_SCALAR = re.compile(r"(b?f(?:loat)?\d+(?:e\d+m\d\w*)?|index)|(?:float)?tf32")
_QUANTIZED = re.compile(r"Q(u?)i(?:nt)?(\d+) type", re.IGNORECASE)
_NO_ELEMENTS = ("None", "Token")


class ElementTypes:
    def __init__(self, dump: Dump) -> None:
        self._known: dict[tuple[str, bool], Types] = {}
        # The test for a quantized type seldom says its sign, but the type's summary does.
        self._quantized: dict[str, set[str]] = {}
        for kind in instances(dump, "Type"):
            named, test = _QUANTIZED.fullmatch(kind.text("summary")), kind.child("predicate")
            if named and test:
                name = f"q{named[1].lower()}int{named[2]}"
                self._quantized.setdefault(test.name, set()).add(name)
        # A family holds the usual types, and any that these files name.
        self._all = {f"{prefix}{width}" for prefix in ("int", "uint") for width in _WIDTHS}
        self._all.update(("bool", "complex64", "complex128", "qint8", "quint8"))
        self._all.update(*self._quantized.values())
        for leaf in instances(dump, "CPred"):
            self._all.update(_scalars(*_subject(leaf)))

    def allowed(self, constraint: Record) -> Types:
        """A dialect may add a predicate of its own, for the types that its runtime takes."""
        fields = [field for field in constraint.fields if field.lower().endswith("predicate")]
        tests = filter(None, map(constraint.child, fields))
        types = common([self._passing(test, False) for test in tests])
        # If no type is a usual one, set no limit: the dialect may only have renamed them.
        return types - {"none"} if types and not types.isdisjoint({*self._all, "string"}) else None

    def _passing(self, test: Record, is_element: bool) -> Types:
        if (key := (test.name, is_element)) not in self._known:
            self._known[key] = self._evaluate(test, is_element)
        return self._known[key]

    def _evaluate(self, test: Record, is_element: bool) -> Types:
        if test.name in self._quantized:
            return frozenset(self._quantized[test.name])
        if test.is_a("CPred"):
            return self._leaf(test, is_element)
        subject = test.text("replacement")
        is_element = is_element or "elementtype" in subject.lower()
        parts = [self._passing(child, is_element) for child in test.children("children")]
        if test.is_a("Or"):
            return None if None in parts else frozenset().union(*filter(None, parts))
        if test.is_a("Neg") or "!" in test.text("prefix"):
            return None
        types = common(parts)
        if types and "ComplexType" in subject:
            return frozenset(_COMPLEX[kind] for kind in types if kind in _COMPLEX) or None
        is_other_type = "(" in subject and "elementtype" not in subject.lower()  # e.g. a pointee
        return None if is_other_type else types

    def _leaf(self, test: Record, is_element: bool) -> Types:
        word, width = _subject(test)
        if scalars := _scalars(word, width):
            return frozenset(scalars)
        if word in _FAMILIES:
            return frozenset(kind for kind in self._all if re.fullmatch(_FAMILIES[word], kind))
        is_class = "isa<" in test.text("predExpr") and not re.search("Vector|Quantized|Like", word)
        if word and is_class and (is_element or word in _NO_ELEMENTS):
            return frozenset([canonical_type(word.lower())])
        return None


def common(limits: list[Types]) -> Types:
    known = [types for types in limits if types is not None]
    return frozenset.intersection(*known) if known else None


def _subject(test: Record) -> tuple[str, str]:
    """What a test asks for, and in which width: `($_self.isInteger(8))` gives Integer and 8."""
    if not (match := _TEST.fullmatch(test.text("predExpr")[1:-1].strip())):
        return "", ""
    return match["method"] or match["cast"] or match["old"], match["width"] or ""


def _scalars(word: str, width: str) -> list[str]:
    if width and (prefixes := _PREFIXES.get(word.removesuffix("Integer"))):
        return ["bool"] if width == "1" else [prefix + width for prefix in prefixes]
    if match := _SCALAR.fullmatch(word.lower()):
        name = re.sub(r"^(b?)f(?=\d)", r"\1float", match[1] or "tf32")
        return [canonical_type(re.sub(r"(e2m1)fn$|(e8m0)fnu$", r"\1\2", name))]
    return []
