"""The verdicts for all combinations of an operator's types, grouped where they are equal."""

from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from operator import contains

from msgspec import Struct, field

from opatlas.catalog.support.axes import OTHER_TYPES, Axes, data_parameter, fixed_type
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.verdict import Caveat, Limit, Verdict, unknown, with_worst_result
from opatlas.model import replace, type_order

COMBINATION_LIMIT = 20_000

Box = tuple[tuple[str, ...], ...]
"""Some types for each type parameter; it stands for all their combinations."""


class Region(Struct, frozen=True, gc=False):
    box: Box
    verdict: Verdict  # for one combination; the others differ at most in the reason


class _Known(Struct):
    """What was worked out from a coverage's regions. Several parts of a site ask for each."""

    untyped: Verdict | None = None
    by_type: dict[str, dict[str, Verdict]] = {}
    by_data_type: dict[str, Verdict] | None = None
    boxes: list[Region] | None = None
    gist: object = None


class Coverage(Struct, frozen=True):
    target: Target
    axes: Axes
    regions: tuple[Region, ...]  # best first
    _known: _Known = field(default_factory=_Known)

    @property
    def best(self) -> Verdict:
        return self.regions[0].verdict

    @property
    def is_whole(self) -> bool:
        """False if it has too many combinations to list them all."""
        return all(region.verdict.cause.why is not Why.TOO_MANY_TYPES for region in self.regions)

    @property
    def untyped(self) -> Verdict:
        """The verdict when no type is given. A kernel with unknown types runs in some type."""
        if not self._known.untyped:
            best, measured = self.best, self.target.measured
            is_open = best.has(Limit.TYPES_UNKNOWN, Limit.NOT_TRIED)
            is_asked = is_open or (measured and measured.has_untyped)
            verdict = self.target.verdict({}) if is_asked else best
            self._known.untyped = with_worst_result(verdict, self._compared())
        return self._known.untyped

    @property
    def gaps(self) -> list[Region]:
        """The regions that do not run, apart from those that a measurement never reached."""
        failing = (region for region in self.regions if not region.verdict.runs)
        return [region for region in failing if not region.verdict.has(Limit.NOT_TRIED)]

    def by_type(self, name: str) -> dict[str, Verdict]:
        """The best verdict for each type of one parameter.

        It is partial if the type fails beside another parameter's type that runs elsewhere,
        unless an ordinary call in the type runs.
        """
        if name in self._known.by_type:
            return self._known.by_type[name]
        position = list(self.axes).index(name)
        cells = self._known.by_type[name] = dict.fromkeys(self.axes[name], self.best)
        left = set(cells)
        for region in sorted(self.regions, key=_weight):
            if kinds := left.intersection(region.box[position]):
                left -= kinds
                cells.update(dict.fromkeys(kinds, self._for_all(region)))
        if len(self.axes) == 1:
            return cells
        if self._compared():
            for kind, verdict in cells.items():
                cells[kind] = with_worst_result(verdict, self._compared(position, kind))
        running = [region.box for region in self.regions if region.verdict.runs]
        usable = [set().union(*of) for of in zip(*running, strict=True)]
        mixed: set[str] = set()
        for region in self.gaps if running else ():
            if region.verdict.evidence == "measured" or not any(
                map(set.isdisjoint, usable, region.box)
            ):
                mixed |= usable[position].intersection(region.box[position])
        sure = [r.box for r in self.regions if r.verdict.runs and not r.verdict.is_limited]
        for kind in mixed:
            call = [_ordinary(kind, *pair) for pair in zip(self.axes.values(), usable, strict=True)]
            if any(all(map(contains, box, call)) for box in sure):
                cells[kind] = replace(cells[kind], cause=Why.NOT_EVERY_MIX(cells[kind].cause))
            else:
                cells[kind] = _partial(cells[kind])
        return cells

    def _compared(self, position: int = 0, kind: str = "") -> list[Verdict]:
        """The verdicts that have a result; with `kind`, those for one type of one parameter."""
        regions = (region for region in self.regions if region.verdict.result)
        return [region.verdict for region in regions if not kind or kind in region.box[position]]

    def _for_all(self, region: Region) -> Verdict:
        """A region's verdict, with a reason that does not name the one combination it was for."""
        sample = {name: types[0] for name, types in zip(self.axes, region.box, strict=True)}
        return replace(region.verdict, cause=Why.FOR_THIS_TYPE(region.verdict.cause, sample))

    def by_data_type(self) -> dict[str, Verdict]:
        """The verdict for each data type. `OTHER_TYPES` stands for those that are not listed."""
        self._known.by_data_type = self._known.by_data_type or self._by_data_type()
        return self._known.by_data_type

    def _by_data_type(self) -> dict[str, Verdict]:
        target, name = self.target, data_parameter(self.axes)
        listed = self.by_type(name) if self.axes else {}
        if OTHER_TYPES in listed:
            return listed
        if kind := _only_type(target, self.axes):
            return {kind: self.best, OTHER_TYPES: target.invalid(Why.ONE_TYPE(kind))}
        other = target.verdict({name: OTHER_TYPES})
        return listed | {OTHER_TYPES: other}

    def boxes(self) -> list[Region]:
        """The regions, joined where their verdicts differ only in the reason."""
        self._known.boxes = self._known.boxes or self._boxes()
        return self._known.boxes

    def _boxes(self) -> list[Region]:
        groups: dict[object, list[Region]] = {}
        for region in self.regions:
            groups.setdefault(region.verdict.gist, []).append(region)
        return [
            Region(box, regions[0].verdict)
            for regions in groups.values()
            for box in joined([region.box for region in regions])
        ]

    @property
    def gist(self) -> object:
        """Everything but the causes, for comparing coverages."""
        if not self._known.gist:
            boxes = {(region.box, region.verdict.gist) for region in self.boxes()}
            self._known.gist = [*self.axes], boxes, self.untyped.gist
        return self._known.gist

    @property
    def decisive(self) -> Verdict:
        """The best verdict, but a measured refusal counts before types that were never tried."""
        return with_worst_result(min(self.regions, key=_weight).verdict, self._compared())


def cover(target: Target, chosen: Mapping[str, str] | None = None) -> Coverage:
    """Work out the verdict for each combination of types. `chosen` fixes some parameters."""
    axes = target.axes | {name: (kind,) for name, kind in (chosen or {}).items()}
    if not axes:
        return Coverage(target, {}, (Region((), target.verdict({})),))
    classes = [_alike(target, name, types) for name, types in axes.items()]
    boxes: Iterable[Box] = product(*classes)
    regions = []
    if prod(map(len, classes)) > COMBINATION_LIMIT:
        boxes = filter(all, (_within(axes, kernel.types) for kernel in target.kernels.kernels))
        rest = unknown(Why.TOO_MANY_TYPES())
        regions.append(Region(tuple(axes.values()), rest))
    for box in boxes:
        sample = {name: types[0] for name, types in zip(axes, box, strict=True)}
        regions.append(Region(box, target.verdict(sample)))
    regions.sort(key=lambda region: region.verdict.rank)
    return Coverage(target, axes, tuple(regions))


def _only_type(target: Target, axes: Axes) -> str:
    return fixed_type(target.operator, target.schema) if target.schema and not axes else ""


def _weight(region: Region) -> tuple[object, ...]:
    return region.verdict.has(Limit.NOT_TRIED), region.verdict.rank


def _ordinary(kind: str, allowed: tuple[str, ...], usable: set[str]) -> str:
    """An ordinary call has one type wherever that is allowed, and a common type elsewhere."""
    if kind in allowed:
        return kind
    common = (name for name in ("float32", "int64") if name in usable)
    return next(common, None) or min(usable, key=_listing_order)


def _partial(verdict: Verdict) -> Verdict:
    if verdict.has(Limit.PARTIAL):
        return verdict
    caveats = (*verdict.caveats, Caveat(Limit.PARTIAL))
    return replace(verdict, cause=Why.DEPENDS_ON_OTHERS(), caveats=caveats)


def _alike(target: Target, name: str, types: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Types that the rule cannot tell apart, so that trying one of them is enough."""
    if target.expansions or target.built_in or len(types) == 1:
        return [(kind,) for kind in types]
    kernels = target.kernels.kernels + target.generic.kernels
    tables: list[Mapping[str, object]] = [
        target.kernels.listed.get(name, {}),
        target.generic.listed.get(name, {}),
        {kind: kind for kind in target.casts},
        target.measured.outcomes(name) if target.measured else {},
        *(dict.fromkeys(kernel.hints.get(name, ()), True) for kernel in kernels if kernel.hints),
    ]
    if not (tables := [table for table in tables if table]):
        return [types]
    groups: dict[object, list[str]] = {}
    columns = [map(table.get, types) for table in tables]
    for kind, marks in zip(types, zip(*columns, strict=True), strict=True):
        groups.setdefault(marks, []).append(kind)
    return [tuple(group) for group in groups.values()]


def _within(axes: Mapping[str, tuple[str, ...]], types: Mapping[str, tuple[str, ...]]) -> Box:
    return tuple(
        tuple(kind for kind in of if kind in types.get(name, of)) for name, of in axes.items()
    )


def joined(boxes: list[Box]) -> list[Box]:
    """Join the boxes that differ in only one parameter."""
    for position in reversed(range(len(boxes[0]))):
        groups: dict[tuple[Box, Box], list[str]] = {}
        for box in boxes:
            groups.setdefault((box[:position], box[position + 1 :]), []).extend(box[position])
        boxes = [
            (*before, tuple(sorted(set(types), key=_listing_order)), *after)
            for (before, after), types in groups.items()
        ]
    return boxes


def _listing_order(kind: str) -> tuple[bool, tuple[str, int, str]]:
    return kind == OTHER_TYPES, type_order(kind)
