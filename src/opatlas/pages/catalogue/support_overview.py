"""The Support page: a grid of operators by devices, and how much each device covers."""

from collections import Counter

from opatlas.catalog.paths import FRONT_PAGE, SUPPORT_PAGE
from opatlas.catalog.reference import Reference
from opatlas.model import type_order
from opatlas.pages.blocks import (
    Badge,
    Bar,
    Block,
    Code,
    Heading,
    Inline,
    Link,
    Page,
    Paragraph,
    Table,
    spaced,
    table,
)
from opatlas.pages.catalogue.operator_list import name_data
from opatlas.pages.catalogue.profiles import Answer, Cell, Kind, Profile, column_order, profiles_of
from opatlas.pages.catalogue.support_data import SupportData
from opatlas.pages.verdicts import in_order, legend, version_word

TITLE = "Support"
_MOST_TYPES = 40
_TITLES: dict[Kind, str] = {
    "yes": "Yes",
    "converts": "Converts; not run",
    "partly": "Partly",
    "earlier": "Earlier {}s only",
    "differs": "Result differs",
    "no": "No",
    "invalid": "Not allowed",
    "unknown": "Unknown",
}
Columns = dict[str, Counter[Cell]]
"""Each device's cells, with the number of operators that have each."""


def overview_page(reference: Reference) -> Page:
    devices, all_profiles = column_order(reference), reference.index(profiles_of)
    data = SupportData(reference, devices)
    domains = Counter(domain for domain, _ in reference.by_key)
    usual = max(domains, key=domains.__getitem__, default="")
    rows: list[tuple[Inline, ...]] = []
    row_data = []
    counts: Counter[Profile] = Counter()
    for entry in reference.entries:
        operator = entry.operator
        profiles = all_profiles[operator.key]
        marks = [cell.overall.mark for cell in profiles.default.newest]
        domain = Badge(operator.domain) if operator.domain not in ("", usual) else ""
        rows.append((spaced(Link(operator.name, entry.page, code=True), domain), *marks))
        row_data.append({"profile": str(data.add_row(profiles)), **name_data(operator)})
        counts[profiles.default] += 1
    columns: Columns = {device: Counter() for device in devices}
    untried = {domain: _untried(reference, domain, devices) for domain in domains}
    for profile, count in counts.items():
        for at, cell in enumerate(profile.newest):
            if at not in untried[profile.domain] or cell.overall.kind != "unknown":
                columns[devices[at]][cell] += count
    word = version_word(reference, usual)
    every = "operator" if reference.leaves_out(FRONT_PAGE) else Link("operator", FRONT_PAGE)
    lead = "Where each ", every, " runs. The totals are under "
    blocks: list[Block] = [
        Heading(1, TITLE, "support"),
        Paragraph((*lead, Link("coverage", anchor="coverage"), f".{_owners(reference)}"), "lead"),
        data.widget(untried),
        legend((answer.mark for answer in data.answers), word),
        Table(("Operator", *devices), tuple(rows), "overview", tuple(row_data)),
        Heading(2, "Coverage by device", "coverage"),
        *_by_device(reference, columns, word),
    ]
    if any(untried.values()):
        blocks.append(Paragraph("A backend's totals leave out the domains that it is not handed."))
    if by_type := _by_type(columns):
        note = "Of the operators that allow each type, those that run in it"
        note += f", at any {word}." if any(a.kind == "earlier" for a in data.answers) else "."
        blocks.append(Heading(2, "Coverage by type", "coverage-by-type"))
        blocks += Paragraph(f"{note} The rest may be unknown."), *by_type
    return Page(SUPPORT_PAGE, TITLE, tuple(blocks), "Which operators run on which device.")


def _owners(reference: Reference) -> str:
    """Beside a backend's column, a bare "CPU" does not say whose it is."""
    builds = reference.catalog.inspected
    own = [build for build in builds if build.version and not build.is_backend]
    owners = {device: b.library or b.framework for b in own for device in b.known_devices}
    if len(set(owners.values())) != 1 or not any(build.is_backend for build in builds):
        return ""
    return f" The answers for {', '.join(in_order(owners))} are those of {min(owners.values())}."


def _by_device(reference: Reference, columns: Columns, word: str) -> list[Block]:
    rows: list[tuple[Inline, ...]] = []
    for device, column in columns.items():
        counted = [(cell.overall, count) for cell, count in column.items()]
        kinds = _by_kind(counted)
        seen_by = dict.fromkeys(
            f"{reference.support.inspected.known_from(seen)} ({seen.name})".strip()
            for seen in reference.catalog.inspected
            if device in seen.known_devices
        )
        numbers = (str(kinds[kind] or "") for kind in _TITLES)
        rows.append((device, _bar(counted), *numbers, ", ".join(seen_by) or "inspected in part"))
    titles = (title.format(word) for title in _TITLES.values())
    return table(("Device", "Runs", *titles, "Known from"), rows, "coverage")


def _untried(reference: Reference, domain: str, devices: list[str]) -> list[int]:
    """The columns of the backends that are not handed a domain."""
    builds = [build for build in reference.catalog.inspected if build.is_backend]
    backends = {device for build in builds for device in build.measured}
    handed = {device for build in builds if build.covers(domain) for device in build.measured}
    return [at for at, device in enumerate(devices) if device in backends - handed]


def _by_type(columns: Columns) -> list[Block]:
    tables = {cell: dict(cell.listed) for column in columns.values() for cell in column}
    uses: Counter[str] = Counter()
    for column in columns.values():
        for cell, count in column.items():
            uses.update(dict.fromkeys(tables[cell], count))

    def allowing(kind: str, column: Counter[Cell]) -> list[tuple[Answer, int]]:
        found = ((tables[cell].get(kind, cell.rest), n) for cell, n in column.items())
        return [pair for pair in found if pair[0].kind != "invalid"]

    kinds = (kind for kind, _ in uses.most_common() if "(" not in kind)
    rows: list[tuple[Inline, ...]] = [
        (Code(kind), *(_bar(allowing(kind, column)) for column in columns.values()))
        for kind in sorted([*kinds][:_MOST_TYPES], key=type_order)
    ]
    return table(("Type", *columns), rows, "types")


def _by_kind(counted: list[tuple[Answer, int]]) -> Counter[Kind]:
    kinds: Counter[Kind] = Counter()
    for answer, count in counted:
        kinds[answer.kind] += count
    return kinds


def _bar(counted: list[tuple[Answer, int]]) -> Bar:
    """Counts what runs on the device itself, with no special engine."""
    kinds = _by_kind(counted)
    running = sum(count for answer, count in counted if answer.runs)
    groups = ("yes", "converts"), ("partly", "earlier"), ("differs", "no")
    shares = (sum(n for kind, n in kinds.items() if kind in group) for group in groups)
    yes, partly, no = (round(100 * share / (kinds.total() or 1)) for share in shares)
    text = f"{running} of {kinds.total()}"
    if not running and kinds["unknown"] > kinds["no"]:
        text = "not known"
    elif kinds["converts"] and not kinds["yes"]:
        text += " convert"
    return Bar(text, (yes, partly, no))
