"""A declaration says what the arguments of a repeated macro, call, decorator or row mean."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from opatlas.model import Implementation, Location, canonical_types
from opatlas.registry import snake_case

Place = Annotated[int, Meta(ge=0)] | str
"""An argument's position from 0, or its keyword."""
SUBJECT = "__name__"  # the place of the name of a decorated function or class
ALL_POSITIONS = "*"

# A space, `$`, brace or `%` means a sentence or a template, and `://` an address.
_NAME = re.compile(r"(?!\w+://)[^\s${}%]{1,200}")
_TYPES = {
    "int": "int32",
    "short": "int16",
    "longlong": "int64",
    "signedchar": "int8",
    "unsigned": "uint32",
    "unsignedint": "uint32",
    "unsignedchar": "uint8",
    "unsignedshort": "uint16",
    "unsignedlonglong": "uint64",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


class Word(NamedTuple):
    """An argument, or one item of an argument that is a list."""

    text: str
    kind: Literal["text", "name", "variable", "number", "code"]

    @property
    def is_name(self) -> bool:
        """Whether it can name an operator without running the code."""
        return self.kind in ("text", "name") and bool(_NAME.fullmatch(self.text))


Arguments = Mapping[int | str, tuple[Word, ...]]


class Named(NamedTuple):
    domain: str
    name: str
    overload: str | None = None  # `None` if the spelling leaves it open


class Declaration(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    domain: str = ""
    name_argument: Place | None = None
    alias_argument: Place | None = None
    prefix: str = ""
    suffix: str = ""
    snake_case: bool = False
    overloads: bool = False
    device: str = ""
    device_argument: Place | None = None
    engine_argument: Place | None = None
    function_argument: Place | None = None
    doc_argument: Place | None = None
    since_argument: Place | None = None
    until_argument: Place | None = None
    types_from: Annotated[int, Meta(ge=0)] | None = None

    @property
    def places(self) -> set[int | str]:
        """The arguments whose values it needs. A function is only referred to."""
        fields = (field for field in Declaration.__struct_fields__ if field.endswith("_argument"))
        given = {getattr(self, field) for field in fields if field != "function_argument"}
        return given - {None} | {self.name_argument or 0}

    def name_words(self, given: Arguments) -> tuple[Word, ...]:
        if self.name_argument is not None:
            return words_at(given, self.name_argument)
        return given.get(0) or given.get("name") or given.get(SUBJECT, ())

    def named(self, word: Word) -> Named:
        """Split `a::b.c`, and with `overloads` also `a.b.c` and `x.ops.a.b.c`."""
        text = word.text.removeprefix(self.prefix).removesuffix(self.suffix) or word.text
        domain, mark, name = text.rpartition("::")
        overload = None
        if mark and word.kind == "text" and "." in name.strip("."):
            name, _, overload = name.partition(".")
        elif mark:
            overload = ""
        elif self.overloads and "." in text.strip("."):
            parts = re.sub(r"^(.*\.)?ops\.", "", text).split(".")
            if self.domain in parts[:-1]:
                parts = parts[parts.index(self.domain) :]
            elif len(parts) == 2 and (word.kind == "text" or parts[1] == "default"):
                parts = ["", *parts]
            domain, name, *rest = parts[-3:] if len(parts) > 1 else ("", *parts)
            overload = rest[0] if rest else None
        name = snake_case(name) if self.snake_case else name
        return Named(domain or self.domain, name, "" if overload == "default" else overload)

    def kernels(self, given: Arguments, location: Location) -> Iterator[Implementation]:
        """Yield a kernel for each device, or one without a device if none is declared."""
        first, last = (
            int(text[:9]) if (text := text_at(given, place)).isdecimal() else None
            for place in (self.since_argument, self.until_argument)
        )
        listed = () if self.types_from is None else words_at(given, ALL_POSITIONS)
        types = canonical_types(element_type(word.text) for word in listed[self.types_from :])
        functions = words_at(given, self.function_argument) or given.get(SUBJECT, ())
        devices = [
            word.text if word.kind == "text" and word.text.istitle() else device_named(word.text)
            for word in words_at(given, self.device_argument)
            if word.is_name
        ]
        for device in devices or [self.device]:
            yield Implementation(
                device,
                text_at(given, self.engine_argument),
                next((word.text for word in functions if word.kind != "code"), ""),
                versions=None if first is None else (first, last),
                types={"T": types} if types else {},
                types_known=bool(types),
                location=location,
            )


def words_at(given: Arguments, place: int | str | None) -> tuple[Word, ...]:
    if place == ALL_POSITIONS:
        return tuple(word for key in given if isinstance(key, int) for word in given[key])
    return () if place is None else given.get(place, ())


def text_at(given: Arguments, place: int | str | None) -> str:
    return next((word.text for word in words_at(given, place)), "")


def device_named(code: str) -> str:
    """Return the device name in C++ code: `CUDA` for `at::kCUDA`, `DEVICE_CUDA` or `cuda`."""
    name = re.sub(
        r"^(k(?=[A-Z])|[A-Z]+_(?=[A-Z]*PU$|CUDA$|OPENCL$)|DEVICE_)",
        "",
        re.split(r"::|\.", code)[-1],
    )
    return name if name.startswith("PrivateUse") else name.upper()


def element_type(code: str) -> str:
    """The name of a C++ type: `int` is int32, and `__nv_bfloat16` is bfloat16."""
    name = re.sub(r"^(__)?(nv_|hip_)?", "", re.sub(r"\w*::|\s", "", code))
    return _TYPES.get(name) or name.removesuffix("_t")
