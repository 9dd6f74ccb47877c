"""Verdicts, devices and versions, as every page words them."""

from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.verdict import RUNS, Brief, Caveat, Limit, Result, Status, Verdict
from opatlas.model import Evidence, Version, replace
from opatlas.pages.blocks import Mark, Paragraph, Tone, spaced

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
_AGREES = Mark("✓✓", "yes", "good")
_CONVERTS = Mark("(✓)", "converts", "good")
_FALLS_BACK = Mark("↪", "falls back", "partial")
_LEGEND = (
    Mark(_AGREES.sign, "runs, with the right result", "good"),
    Mark("✓", "runs", "good"),
    Mark(_CONVERTS.sign, "converts, but was not run", "good"),
    Mark("◐", "only some calls run", "partial"),
    Mark("≤N", "runs only up to version N", "partial"),
    Mark("<N", "runs only before version N", "partial"),
    Mark(_FALLS_BACK.sign, "runs on another device", "partial"),
    Mark("≠", "some results differ from the reference", "partial"),
    Mark("≠", "runs, but its result differs from the reference", "bad"),
    Mark("✗", "does not run", "bad"),
    Mark("–", "not allowed by its definition", "plain"),
    Mark("?", "not known", "unknown"),
)
_SMALL_PRINT = {
    Limit.ENGINE_ONLY: Limit.ENGINE_ONLY.value,
    Limit.COMPOSITE: "runs if its parts do",
    Limit.CRASHES: "crashes",
    Limit.NOT_RUN: "not run here",
}
_KNOWN_FROM: dict[Evidence, str] = {
    "measured": "Calls were made with {}",
    "registered": "This is what {} itself reports, without running it",
    "source": "This was read in the source code of {}, without running it",
    "declared": "This is stated in a manifest of {}",
    "hinted": "The body of a kernel in {} has a case for it, but may still refuse it",
}


def once_per_summary(make: Callable[[Summary, Reference], T]) -> Callable[[Summary, Reference], T]:
    """Cache a function's result for each summary, since many operators share one."""
    made: WeakKeyDictionary[Summary, T] = WeakKeyDictionary()

    @wraps(make)
    def once(summary: Summary, reference: Reference) -> T:
        try:
            return made[summary]
        except KeyError:
            pass
        return made.setdefault(summary, make(summary, reference))

    return once


def mark(verdict: Verdict) -> Mark:
    """A sign and a few words. The reason and the evidence are for the note that a cell opens."""
    return _mark(verdict.brief, *verdict.gist)


@cache
def _mark(
    brief: Brief, status: Status, evidence: Evidence, caveats: tuple[Caveat, ...], result: Result
) -> Mark:
    limits = {limit for limit, _ in caveats}
    shown = _FALLS_BACK if status == "fallback" else MARKS[brief]
    if result.differs:
        shown = replace(shown, sign="≠", text=result.words)
    elif Limit.NOT_RUN in limits and brief == "yes":
        shown = _CONVERTS
    elif result and brief == "yes":
        shown = _AGREES
    elif Limit.NOT_YET in limits:
        shown = NOT_YET
    elif status == "invalid" and not caveats:
        shown = NOT_ALLOWED
    elif brief == "unknown" and (why := limits & {Limit.NOT_INSPECTED, Limit.NOT_TRIED}):
        shown = replace(shown, text=min(why).value)
    notes = [_SMALL_PRINT[of].format(detail) for of, detail in caveats if of in _SMALL_PRINT]
    notes += ["not confirmed"] if evidence == "hinted" and status in RUNS else []
    return replace(shown, detail=", ".join(notes))


def known_from(verdict: Verdict, name: str = "the library") -> str:
    """The evidence in a sentence, and whether the result was compared."""
    if verdict.has(Limit.NOT_RUN):
        return f"Calls were converted with {name}, and could not be run there."
    words = f"{_KNOWN_FROM[verdict.evidence].format(name)}." if verdict.evidence else ""
    if verdict.result is Result.AGREES:
        return f"{words} The result agrees with the reference.".lstrip()
    is_unchecked = verdict.runs and verdict.evidence == "measured" and not verdict.result
    return f"{words} The result was not compared." if is_unchecked else words


def legend(marks: Iterable[Mark], word: str) -> Paragraph:
    """Explains these marks, and no others. `word` is what a version is called."""
    return _legend(frozenset([(each.sign, each.tone) for each in marks]), word)


@cache
def _legend(signs: frozenset[tuple[str, Tone]], word: str) -> Paragraph:
    used = {(f"{sign[0]}N" if sign[0] in "≤<" else sign, tone) for sign, tone in signs}
    has_results = any(sign in (_AGREES.sign, "≠") for sign, _ in signs)
    entries = []
    for entry in (entry for entry in _LEGEND if (entry.sign, entry.tone) in used):
        text = "runs; result not compared" if has_results and entry.sign == "✓" else entry.text
        entries.append(replace(entry, text=text.replace("version", word)))
    return Paragraph(spaced(*entries, separator=" · "), "key")


def main_devices(reference: Reference) -> set[str]:
    """Return the devices that were fully inspected or measured. Every operator's table has them."""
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
