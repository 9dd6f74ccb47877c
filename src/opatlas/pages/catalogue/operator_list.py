"""A list of operators: one line each, with a mark for each device."""

from collections import Counter
from typing import NamedTuple
from urllib.parse import quote

from opatlas.catalog.entries import Entry
from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.verdict import Limit
from opatlas.model import Operator, replace
from opatlas.pages.blocks import Badge, Inline, Link, Mark, Paragraph, Table, spaced
from opatlas.pages.operator.runs_on import possible_devices
from opatlas.pages.verdicts import in_order, once_per_summary, stretch, version_word

_FEW_DEVICES, _MOST_DEVICES = 4, 16
_RARE = 0.1  # beyond the first few, a device needs answers for this share of the rows
_MARKS = {
    "yes": Mark("✓", "runs", "good"),
    "converts": Mark("(✓)", "converts, but was not run", "good"),
    "partly": Mark("◐", "runs with limits", "partial"),
    "differs": Mark("≠", "runs, but its result differs", "bad"),
    "earlier": Mark("←", "earlier versions only", "partial"),
    "composite": Mark("↳", "runs if its parts do", "plain"),
    "no": Mark("✗", "does not run", "bad"),
    "unknown": Mark("?", "not known", "unknown"),
}
_NO_ANSWER = _MARKS["unknown"], _MARKS["composite"]


class Marks(NamedTuple):
    """What a list shows of an operator's verdicts."""

    by_device: dict[str, Mark]
    answered: tuple[str, ...]  # the devices that deserve a column
    possible: str  # the devices that the filter finds it under


def marks_of(key: Key, reference: Reference) -> Marks:
    return _marks(reference.verdicts[key], reference)


def operator_table(entries: list[Entry], reference: Reference) -> Table:
    """List operators without empty columns. The header names the domain of most rows."""
    index = reference.index(marks_of)
    all_marks = [index[entry.operator.key] for entry in entries]
    sentences = [reference.summaries[entry.operator.key] for entry in entries]
    has_sentences = any(sentences)
    devices = _columns(all_marks)
    domains = Counter(entry.operator.domain for entry in entries)
    usual = max(domains, key=domains.__getitem__, default="")
    rows: list[tuple[Inline, ...]] = []
    data = []
    for entry, sentence, marks in zip(entries, sentences, all_marks, strict=True):
        operator = entry.operator
        current = operator.current
        name = spaced(
            Link(operator.name, entry.page, code=True),
            Badge(operator.domain or "no domain") if operator.domain != usual else "",
            Badge("deprecated", "bad") if current and all(s.deprecated for s in current) else "",
        )
        cells = map(marks.by_device.__getitem__, devices)
        rows.append((name, sentence, *cells) if has_sentences else (name, *cells))
        facets = {"tier": entry.tier, "devices": marks.possible}
        data.append(facets | name_data(operator))
    titles = [f"Operator in {usual}" if usual else "Operator"]
    titles += ["Summary"] if has_sentences else []
    return Table((*titles, *devices), tuple(rows), "operators", tuple(data))


def legend(*tables: Table) -> list[Paragraph]:
    """Explains the marks that the tables have."""
    cells = (cell for table in tables for row in table.rows for cell in row)
    signs = {cell.sign for cell in cells if isinstance(cell, Mark)}
    used = [mark for mark in _MARKS.values() if mark.sign in signs]
    return [Paragraph(spaced(*used, separator=" · "), "key")] if used else []


def name_data(operator: Operator) -> dict[str, str]:
    """What a filter needs to find a row by any spelling of its name."""
    aliases = {"aliases": " ".join(operator.aliases)} if operator.aliases else {}
    return {"domain": operator.domain, **aliases}


def _columns(rows: list[Marks]) -> list[str]:
    answers = Counter(device for marks in rows for device in marks.answered)
    ranked = sorted(in_order(answers), key=answers.__getitem__, reverse=True)[:_MOST_DEVICES]
    common = (d for d in ranked[_FEW_DEVICES:] if answers[d] >= _RARE * len(rows))
    return in_order([*ranked[:_FEW_DEVICES], *common])


@once_per_summary
def _marks(summary: Summary, reference: Reference) -> Marks:
    devices = reference.support.inspected.devices
    peers = summary.peers(devices)
    own = {peer: _mark(summary, peer, reference) for peer in set(peers)}
    return Marks(
        dict(zip(devices, map(own.__getitem__, peers), strict=True)),
        tuple([device for device in summary.devices if own[device] not in _NO_ANSWER]),
        "|".join(quote(name, " ") for name in possible_devices(summary, reference)),
    )


def _mark(summary: Summary, device: str, reference: Reference) -> Mark:
    """Mark a device by its newest version, or else by the last versions that ran."""
    verdict = summary.overall(device, summary.stage_of(device))
    if verdict.runs:
        only_converts = verdict.brief == "yes" and verdict.has(Limit.NOT_RUN)
        return _MARKS["converts" if only_converts else verdict.brief]
    if earlier := summary.running(device):
        versions = stretch(version_word(reference, summary.sample.domain), *earlier[-1])
        return replace(_MARKS["earlier"], text=f"only {versions}")
    return _MARKS["composite" if verdict.has(Limit.COMPOSITE) else verdict.brief]
