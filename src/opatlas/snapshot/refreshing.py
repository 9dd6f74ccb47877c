"""What a snapshot holds after it is collected again, perhaps on a machine that sees less."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from opatlas.catalog.diff import compare
from opatlas.catalog.diff.not_compared import from_trees, in_full, unseen
from opatlas.catalog.merge import merge
from opatlas.model import SOURCE_TREE, Catalog, Inspection, Observation, Operator, replace
from opatlas.model.builds import Reported

Pairs = set[tuple[str, str]]  # of a domain and a device


class Refresh(NamedTuple):
    catalog: Catalog
    kept: list[str]  # what comes from the file and not from the sources
    losses: list[str]  # what can be neither kept nor seen again, each with a remedy


def refreshed_release(held: Catalog, fresh: Catalog) -> Refresh:
    """The fresh facts, with the held kernels and observations that the sources did not look at."""
    devices = unseen(held, fresh)
    calls = _HeldCalls(held, fresh)
    now = {operator.key for operator in fresh.operators}
    listed = {d for build in held.inspected if build.evidence != "measured" for d in build.domains}
    parts = []
    for old in held.operators:
        kernels = tuple(k for k in old.implementations if (old.domain, k.device) in devices)
        observations = calls.kept(old)
        if old.key in now:
            old = Operator(old.name, old.domain)
        elif len(kernels) < len(old.implementations) or (
            old.domain in listed and old.schemas and not kernels
        ):
            continue  # the sources would show it if it were still there
        if kernels or observations:
            parts.append(replace(old, implementations=kernels, observations=observations))
    measured = {(name, c.device) for op in parts for c in op.observations for name in c.builds}
    inspected = list(filter(None, (_rest(build, devices, measured) for build in held.inspected)))
    catalog = fresh
    if parts or inspected:
        new_ids = {build.id for build in fresh.inspected}
        others = (build for build in inspected if build.id not in new_ids)
        both = Catalog((*fresh.operators, *parts), (*fresh.inspected, *others), fresh.tiers)
        catalog = merge([both])
    kept = sorted({device for _, device in devices})
    again = {device for _, device in _observed(fresh.operators)}
    for device in sorted({device for _, device in _observed(parts)}):
        kept.append(f"What {'else ' if device in again else ''}was measured on {device}")
    return Refresh(catalog, kept, [*dict.fromkeys(calls.losses()), *_losses(held, fresh, catalog)])


def only_of(facts: Iterable[Reported], is_kept: Callable[[str], bool]) -> Iterator[Reported]:
    """The facts as some of their builds report them. `is_kept` tests a build's id."""
    for fact in facts:
        if builds := tuple(filter(is_kept, fact.builds)):
            yield fact if builds == fact.builds else replace(fact, builds=builds)


class _HeldCalls:
    """Which of a snapshot's observations still hold.

    A table of results replaces all that it said of a device. A new run on the same hardware
    replaces what it says of each operator that it tried. Another release replaces everything.
    """

    def __init__(self, held: Catalog, fresh: Catalog) -> None:
        self._held, self._fresh = held, fresh
        self._replaced: dict[tuple[str, str], Inspection] = {}  # by the held build and its device
        self._repeated: set[tuple[str, str]] = set()
        for old, new in product(held.inspected, fresh.inspected):
            for device in old.measured if _same_library(old, new) else ():
                is_repeat = device in new.measured and new.setup == old.setup
                is_known = device in new.known_devices
                is_outdated = is_known and old.version and old.version != new.version
                if is_outdated or (is_repeat and not new.hardware):
                    self._replaced[old.id, device] = new
                elif is_repeat:
                    self._repeated.add((old.id, device))
        self._tried = {(op.key, call.device) for op in fresh.operators for call in op.observations}

    def kept(self, operator: Operator) -> tuple[Observation, ...]:
        kept: list[Observation] = []
        for call in operator.observations:
            is_tried = (operator.key, call.device) in self._tried

            def holds(build: str, device: str = call.device, is_tried: bool = is_tried) -> bool:
                place = build, device
                return not (place in self._replaced or (is_tried and place in self._repeated))

            if call.builds:
                kept += only_of([call], holds)
            elif not is_tried:
                kept.append(call)
        return tuple(kept)

    def losses(self) -> Iterator[str]:
        """Replacing is a loss if under half as many operators were measured, as with `--only`."""
        before, now = _observed(self._held.operators), _observed(self._fresh.operators)
        for old in self._held.inspected:
            for device in old.measured:
                new = self._replaced.get((old.id, device))
                pairs = product(old.domains, [device])
                if not new or sum(2 * now[pair] - before[pair] for pair in pairs) >= 0:
                    continue
                what = f"what was measured on {device} with {old.name}"
                if new.version == old.version:
                    yield f"most of {what}. Name all of its tables with -s."
                else:
                    yield (
                        f"{what}, which does not hold for {new.version}. "
                        "Measure all of it again with `opatlas measure`."
                    )


def _observed(operators: Iterable[Operator]) -> Counter[tuple[str, str]]:
    """How many operators have observations, by domain and device."""
    return Counter(
        (op.domain, device) for op in operators for device in {o.device for o in op.observations}
    )


def _same_library(one: Inspection, other: Inspection) -> bool:
    return one.lineage == other.lineage and not set(one.domains).isdisjoint(other.domains)


def _rest(build: Inspection, devices: Pairs, measured: Pairs) -> Inspection | None:
    """A held build, with only the devices on which some of its facts are kept."""
    listed = (d for d in build.devices if not devices.isdisjoint(product(build.domains, [d])))
    called = (device for device in build.measured if (build.id, device) in measured)
    rest = replace(build, devices=tuple(listed), measured=tuple(called))
    return rest if rest.known_devices else None


def _losses(held: Catalog, fresh: Catalog, result: Catalog) -> Iterator[str]:
    remedy = "Name its source too, with -s."
    sources = [seen for seen in held.inspected if seen.evidence != "measured"]
    for seen in sources:
        same = (other for other in fresh.inspected if _same_library(seen, other))
        if not any((other.build == SOURCE_TREE) == (seen.build == SOURCE_TREE) for other in same):
            yield f"what came from {seen.name}. {remedy}"
    domains = {op.domain for op in held.operators} - {op.domain for op in result.operators}
    for domain in sorted(domains.difference(*(seen.domains for seen in sources))):
        yield f"the domain `{domain}`. {remedy}"
    # A device is known to be gone only if a tree was read, or the sources say that they looked.
    trees, looked = from_trees(fresh), in_full(fresh)
    had = {(op.domain, k.device) for op in held.operators for k in op.implementations if k.device}
    gone = {device for domain, device in had - looked if domain not in trees}
    gone -= {k.device for op in result.operators for k in op.implementations}
    for device in sorted(gone.difference(*(seen.devices for seen in result.inspected))):
        yield f"the kernels for {device}. Collect on a machine that has it."
    if any(seen.unread for seen in fresh.inspected):
        for gap in compare(held, result).uncompared:
            if gap.unread and gap.inspected_in == "old":
                yield f"facts of {gap.operators[0]}, since {gap.unread}. Repair that."
