"""Leave out of a docstring what its page shows elsewhere, and nothing more."""

import re
from functools import lru_cache

from opatlas.prose.docstrings import DocEntry, Section, names_of, results_of, sections_of


class Repeats:
    """Each shown item removes one entry only, because a second belongs to another overload."""

    def __init__(self, shown: tuple[DocEntry, ...]) -> None:
        self._shown: dict[str, dict[str, DocEntry]] = {}  # by description and name
        self.added: dict[tuple[str, str], str] = {}  # see `added_types`
        for item in shown:
            self._shown.setdefault(item.description, {})[item.name] = item

    def remove(self, section: Section) -> Section:
        """What is left of a section without the entries that are shown."""
        if not self._shown or section.kind not in ("arguments", "returns"):
            return section
        is_result = section.kind == "returns"
        entries = results_of(section) if is_result else section.entries
        kept = []
        for entry in entries:
            alike = self._shown.get(entry.description, {})
            names = set(names_of(entry))
            if is_result and alike and not alike.keys() >= names:
                names = {next(reversed(alike))}  # one of the two has no name for it
            if not alike.keys() >= names:
                kept.append(entry)
                continue
            # The table says itself whether an argument is optional in this overload.
            type_ = re.sub(r"(?:^|,) *optional$", "", entry.type)
            if not _says_as_much([alike.pop(name) for name in names], f"{entry.name} {type_}"):
                own_name = "" if names == set(names_of(entry)) else entry.name
                text = ": ".join(filter(None, (own_name and f"``{own_name}``", type_)))
                self.added |= {(name, entry.description): text for name in names if text}
        if kept == entries:
            return section
        return Section(section.title, section.kind, [] if is_result else section.text, kept)


@lru_cache(maxsize=256)
def added_types(doc: str, shown: tuple[DocEntry, ...]) -> dict[tuple[str, str], str]:
    """What the entries left out of a docstring add: a narrower type, or a result's name.

    The keys are the name and description of a shown item. The values are reStructuredText.
    """
    repeats = Repeats(shown)
    for section in sections_of(doc) if shown else ():
        repeats.remove(section)
    return repeats.added


def _says_as_much(shown: list[DocEntry], words: str) -> bool:
    """`SymInt` says as much as `int`, and `Tensor` says less than `LongTensor`."""
    text = " ".join([f"{item.name} {item.type}" for item in shown])
    known = {word.lower() for word in re.findall(r"\w+", text) + re.findall("[A-Z][a-z]+", text)}
    return known.issuperset(re.findall(r"\w+", words.lower()))
