"""The support table as CSV, which the `results` source reads back."""

import csv
import io
from collections.abc import Iterable, Iterator

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES, data_parameter
from opatlas.catalog.support.coverage import Box, Coverage, cover
from opatlas.catalog.support.summary import Summary
from opatlas.catalog.support.verdict import Verdict
from opatlas.formatters import Formatter
from opatlas.model import ELEMENT_TYPES
from opatlas.plumbing.parallel import parallel_map
from opatlas.results.cells import as_text
from opatlas.results.type_lists import spelled

_HEADER = "operator domain overload device version types result evidence message comparison"
# These stand in for "any other type", which a table of results has no way to say.
_USUAL_TYPES = ELEMENT_TYPES[: ELEMENT_TYPES.index("complex128") + 1]


class CsvFormatter(Formatter):
    def format(self, reference: Reference) -> Iterator[tuple[str, bytes]]:
        def lines(key: tuple[str, str]) -> str:
            return _lines(map(as_text, row) for row in _rows(*key, reference.verdicts[key]))

        keys = [entry.operator.key for entry in reference.entries]
        text = _lines([_HEADER.split()]) + "".join(parallel_map(lines, keys))
        yield "support.csv", text.encode("utf-8-sig")  # the mark tells Excel it is UTF-8


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)  # some spreadsheets also split at `;`
    return text.getvalue()


def _rows(domain: str, name: str, summary: Summary) -> Iterator[tuple[str, ...]]:
    if not summary.devices:
        yield name, domain, "", "", "", "", "unknown", "", "no device was inspected", ""
    for device in summary.devices:
        for stage in summary.stages:
            version = "" if stage.since is None else str(stage.since)
            for overload in summary.overloads:
                for types, verdict in _answers(summary.coverage(device, stage, overload)):
                    is_partial = verdict.runs and verdict.is_limited
                    result = "partial" if is_partial else verdict.status
                    answer = result, verdict.evidence, verdict.reason, verdict.result.words
                    yield name, domain, overload, device, version, types, *answer
            if stage is summary.stage_of(device):
                break  # the device's runtime loads no later version


def _answers(coverage: Coverage) -> Iterator[tuple[str, Verdict]]:
    """Yield a verdict for each data type, or several if it depends on another parameter's type."""
    name = data_parameter(coverage.axes)
    by_type = dict(coverage.by_data_type())
    rest = by_type.pop(OTHER_TYPES)
    untyped, measured = coverage.untyped, coverage.target.measured
    runs_in_some_type = untyped.runs and not any(verdict.runs for verdict in by_type.values())
    if not by_type or runs_in_some_type or (measured and measured.has_untyped):
        yield "", untyped
    # If the operator's own answer is unknown, rows of only refusals would be read back as a "no".
    is_rest_known = rest.status != "unknown" and untyped.status != "unknown"
    others = [kind for kind in _USUAL_TYPES if kind not in by_type and is_rest_known]
    if not coverage.axes:
        yield from by_type.items()
        if others:
            yield spelled({"": others}), rest
        return
    for kind in (*by_type, *others):
        part = cover(coverage.target, {name: kind})
        regions = part.boxes()
        for region in [r for r in regions if r.verdict.status != "unknown"] or regions[:1]:
            yield spelled({name: (kind,)} | _limits(part, region.box)), region.verdict


def _limits(coverage: Coverage, box: Box) -> dict[str, tuple[str, ...]]:
    """Return the types of each parameter that this set of type combinations restricts."""
    limits = {}
    for (name, axis), types in zip(coverage.axes.items(), box, strict=True):
        if len(types) < len(axis):
            others = [kind for kind in _USUAL_TYPES if kind not in axis and OTHER_TYPES in types]
            named = (*(kind for kind in types if kind != OTHER_TYPES), *others)
            limits[name] = named or (next(kind for kind in ELEMENT_TYPES if kind not in axis),)
    return limits
