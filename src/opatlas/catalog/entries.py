"""The published operators, and how to find one."""

from functools import cached_property

from msgspec import Struct

from opatlas.catalog.names import Match, Names
from opatlas.model import Operator
from opatlas.plumbing.errors import OpatlasError, suggest

_MOST_SUGGESTIONS = 20  # a suggestion is slow, since it compares every name


class Entry(Struct, frozen=True, gc=False):
    operator: Operator
    rank: int
    tier: str
    page: str  # relative to the catalogue's folder


class Entries:
    def __init__(self, entries: tuple[Entry, ...]) -> None:
        self.entries = entries  # in rank order
        self._suggestions = 0

    @cached_property
    def by_key(self) -> dict[tuple[str, str], Entry]:
        return {entry.operator.key: entry for entry in self.entries}

    @cached_property
    def by_page(self) -> dict[str, tuple[str, str]]:
        """Each operator's key, by the path of its page."""
        return {entry.page: entry.operator.key for entry in self.entries}

    @cached_property
    def by_tier(self) -> dict[str, list[Entry]]:
        """The tiers that have operators, in rank order."""
        tiers: dict[str, list[Entry]] = {}
        for entry in self.entries:
            tiers.setdefault(entry.tier, []).append(entry)
        return tiers

    @cached_property
    def names(self) -> Names:
        return Names(entry.operator for entry in self.entries)

    def candidates(self, name: str) -> list[Entry]:
        """The entries that a name may mean, in any of its spellings."""
        return [self.by_key[key] for key in dict.fromkeys(m.key for m in self.names.find(name))]

    def choose(self, name: str) -> Match:
        """Pick the one operator that a name means. Among domains, the best rank wins."""
        matches = sorted(self.names.find(name), key=lambda match: self.by_key[match.key].rank)
        best = self.by_key[matches[0].key].rank if matches else 0
        # An operator without a schema always ranks last, yet may be the one that is meant.
        entries = (self.by_key[match.key] for match in matches)
        rivals = (e for e in entries if e.rank == best or (best and not e.operator.schemas))
        if len({entry.operator.domain for entry in rivals}) != 1:
            raise self._not_one(name)
        # Several operators may share an alias. Prefer one whose name contains the alias. If none
        # does, the call's arguments decide, as the mode of `interpolate` does: that is ambiguous.
        peers = [match for match in matches if self.by_key[match.key].rank == best]
        word = _letters(name.rpartition(".")[2])
        similar = [match for match in peers if word in _letters(match.key[1])]
        if not similar and len({match.key for match in peers}) > 1:
            raise self._not_one(name)
        return (similar or peers)[0]

    def find(self, name: str) -> Entry:
        found = self.candidates(name)
        if "." in name and len({entry.operator.domain for entry in found}) == 1:
            return self.by_key[self.choose(name).key]  # a function may run several operators
        if len(found) != 1:
            raise self._not_one(name)
        return found[0]

    def _not_one(self, name: str) -> OpatlasError:
        if found := self.candidates(name):
            choices = ", ".join(f"{e.operator.domain}:{e.operator.name}" for e in found)
            return OpatlasError(f"The name `{name}` is ambiguous. Write one of {choices}.")
        last = name if "." not in name or ":" in name else name.rpartition(".")[2]
        remedy = self.suggestion(last) or " `opatlas list` shows the names."
        return OpatlasError(f"There is no operator named `{name}`.{remedy}")

    def suggestion(self, name: str) -> str:
        """Suggest similar names for an unknown one. Only the first few calls get an answer."""
        self._suggestions += 1
        if self._suggestions > _MOST_SUGGESTIONS:
            return ""
        operators = (entry.operator for entry in self.entries)
        return suggest(name, (op.qualified_name if ":" in name else op.name for op in operators))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
