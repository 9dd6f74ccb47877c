"""Verdicts, devices and versions, as every page words them."""

from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.verdict import Brief, Caveat, Limit, Result, Status, Verdict
from opatlas.model import Evidence, Version, replace
from opatlas.pages.blocks import Mark, Paragraph, spaced

T = TypeVar("T")
MARKS: dict[Brief, Mark] = {
    "yes": Mark("✓", "yes", "good"),
    "partly": Mark("◐", "partly", "partial"),
    "differs": Mark("≠", "differs", "bad"),
    "no": Mark("✗", "no", "bad"),
    "unknown": Mark("?", "unknown", "unknown"),
}
NOT_ALLOWED = Mark("–", "not allowed", "plain")
NOT_YET = Mark("–", "not yet", "plain")
LEGEND = Paragraph(
    spaced(
        Mark("✓", "yes", "good", "it runs"),
        Mark("◐", "partly", "partial", "some calls run"),
        Mark("≠", "differs", "bad", "it runs, but its result differs"),
        Mark("✗", "no", "bad"),
        Mark("–", "not allowed", "plain"),
        Mark("?", "not inspected", "unknown", "or not known"),
        separator=" · ",
    ),
    "key",
)


def once_per_summary(make: Callable[[Summary, Reference], T]) -> Callable[[Summary, Reference], T]:
    """Many operators share a summary, and so all that is made of it alone."""
    made: WeakKeyDictionary[Summary, T] = WeakKeyDictionary()

    @wraps(make)
    def once(summary: Summary, reference: Reference) -> T:
        try:
            return made[summary]
        except KeyError:
            pass
        return made.setdefault(summary, make(summary, reference))

    return once


def mark(verdict: Verdict, *, is_brief: bool = False) -> Mark:
    """The small print has the status, the caveats and the evidence, as `opatlas support` does."""
    return _mark(verdict.brief, *verdict.gist, is_brief)


@cache
def _mark(
    brief: Brief,
    status: Status,
    evidence: Evidence,
    caveats: tuple[Caveat, ...],
    result: Result,
    is_brief: bool,
) -> Mark:
    limits = {limit for limit, _ in caveats}
    base = NOT_YET if Limit.NOT_YET in limits else MARKS[brief]
    if status == "invalid" and not caveats:
        base = NOT_ALLOWED
    text = Limit.NOT_INSPECTED.value if Limit.NOT_INSPECTED in limits else base.text
    notes = [limit.format(detail) for limit, detail in caveats]
    if result.differs:
        base, text = replace(base, sign="≠"), result.words
    elif result:
        notes.append(f"result {result.words}")
    notes = ["" if status in ("unknown", "invalid") else status, *notes, evidence]
    detail = "" if is_brief else ", ".join(note for note in notes if note and note != text)
    return Mark(base.sign, text, base.tone, detail)


def main_devices(reference: Reference) -> set[str]:
    """Those that were inspected in full or measured. Every operator's table has them."""
    return {d for seen in reference.catalog.inspected for d in seen.known_devices}


def in_order(devices: Iterable[str]) -> list[str]:
    return sorted(devices, key=lambda device: (device != "CPU", device.casefold(), device))


def version_word(reference: Reference, domain: str) -> str:
    runtimes = reference.support.inspected.runtimes(domain)
    return "opset" if any(runtime.build.opsets for runtime in runtimes) else "version"


def stretch(word: str, first: Version | None, end: Version | None) -> str:
    """The versions from `first` until just before `end`."""
    if first is None:
        return ""
    if end is None:
        return f"{word} {first} and later"
    if isinstance(end, int) and isinstance(first, int):
        return f"{word} {first}" if end == first + 1 else f"{word}s {first} to {end - 1}"
    return f"{word} {first}, until {end}"
