"""Telling a later state of a catalogue from another catalogue, which must not replace it."""

import re
from collections.abc import Iterable

from opatlas.catalog.reference import Reference
from opatlas.collect.spec import parse_source
from opatlas.uploaders.record import Stamp, digest

_SAMPLE = 16


class Origin:
    """The catalogue that an export comes from. Its `stamp` goes into the record."""

    def __init__(self, reference: Reference) -> None:
        settings = reference.settings
        self._names = {entry.operator.name for entry in reference.entries}
        self._operators = {_short(op.qualified_name) for op in reference.collected[0].operators}
        self._shown = {_short(entry.operator.qualified_name) for entry in reference.entries}
        self._is_selection = bool(settings.include)
        sources = sorted(str(parse_source(entry)) for entry in settings.sources)
        project = reference.base.resolve().name, reference.site.name, sources
        self.stamp = Stamp(settings.path, _short(repr(project)), sorted(self._shown)[:_SAMPLE])

    def continues(self, earlier: Stamp) -> bool:
        """Whether it is the same catalogue: same `path`, and same sources or half the operators."""
        remain = self._operators.intersection(earlier.operators)
        # With `include`, two catalogues may be different parts of the same sources.
        is_other_part = remain and remain.isdisjoint(self._shown) and self._is_selection
        if self.stamp.path != earlier.path or is_other_part:
            return False
        return self.stamp.sources == earlier.sources or 2 * len(remain) >= len(earlier.operators)

    def resembles(self, contents: Iterable[bytes]) -> bool:
        """For a record without a stamp: whether its files name half of the operators."""
        words: set[str] = set()
        for content in contents:
            words.update(_words(content.decode(errors="replace").replace("\\_", "_")))
        return 2 * sum(words.issuperset(_words(name)) for name in self._names) >= len(self._names)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _short(text: str) -> str:
    return digest(text.encode(errors="replace"))[:10]
