"""One difference, as data and as a sentence."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from opatlas.model import Evidence, Fact, Location, Version

Kind = Literal["added", "removed", "changed"]
Area = Literal["operator", "interface", "kernel", "measurement", "documentation"]
Value = str | tuple[str, ...]
Combination = dict[str, tuple[str, ...]]


class Change(Struct, frozen=True, gc=False):
    """`wording` is our own text, and each `{}` in it stands for one of the registry's `values`."""

    kind: Kind
    area: Area
    wording: str
    values: tuple[Value, ...] = ()
    breaking: bool = False  # something that worked before may fail now, or give another result
    domain: str = ""
    name: str = ""
    overload: str = ""
    versions: tuple[Version, ...] = ()
    device: str = ""
    engine: str = ""
    types: tuple[Combination, ...] = ()  # what a device gained or lost
    location: Location | None = None
    evidence: Evidence = ""  # how it is known

    @property
    def operator(self) -> str:
        return f"{self.domain}:{self.name}" if self.domain else self.name

    @property
    def scope(self) -> str:
        """What it applies to within the operator, such as `CUDA, engine CUDNN, version 13`."""
        plural = "s" if len(self.versions) > 1 else ""
        parts = (
            self.device,
            self.engine and f"engine {self.engine}",
            self.overload and f"overload {self.overload}",
            f"version{plural} {', '.join(map(str, self.versions))}" if self.versions else "",
        )
        return ", ".join(filter(None, parts))

    def pieces(self) -> Iterator[tuple[str, Value]]:
        """Each stretch of wording, with the value that follows it; the last has none."""
        return zip(self.wording.split("{}"), (*self.values, ()), strict=True)

    @property
    def sentence(self) -> str:
        return "".join(
            words + (f"`{value}`" if isinstance(value, str) else ", ".join(value))
            for words, value in self.pieces()
        )


def spelled(types: tuple[Combination, ...]) -> tuple[str, tuple[Value, ...]]:
    """The wording and the values of a list of type combinations."""
    pairs = [[(name, of) if name else (of,) for name, of in each.items()] for each in types]
    wording = "; ".join(" with ".join(" = ".join("{}" for _ in p) for p in of) for of in pairs)
    return wording, tuple(part for of in pairs for pair in of for part in pair)


def other_fields(old: Fact, new: Fact, handled: frozenset[str]) -> list[str]:
    """The remaining fields that differ, so that no field of the model can change unnoticed."""
    return [
        field
        for field in old.__struct_fields__
        if field not in handled and getattr(old, field) != getattr(new, field)
    ]
