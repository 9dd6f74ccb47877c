"""What a snapshot holds after it is collected again, perhaps on a machine that sees less."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from opatlas.catalog.diff import compare
from opatlas.catalog.diff.not_compared import from_trees, in_full, unseen
from opatlas.catalog.merge import Pairs, merge
from opatlas.model import SOURCE_TREE, Catalog, Inspection, Observation, Operator, replace


class Refresh(NamedTuple):
    catalog: Catalog
    kept: list[str]  # what comes from the file and not from the sources
    losses: list[str]  # what can be neither kept nor seen again, each with a remedy


def refreshed(held: Catalog, fresh: Catalog) -> Refresh:
    """The fresh facts, with the held kernels and observations that they cannot speak for."""
    devices = unseen(held, fresh)
    measured, losses = _valid_measurements(held, fresh)
    now = {operator.key: operator for operator in fresh.operators}
    listed = {d for seen in held.inspected if seen.evidence != "measured" for d in seen.domains}
    parts = []
    for old in held.operators:
        new = now.get(old.key, Operator(old.name, old.domain))
        known, calls = {k.identity for k in new.implementations}, set(map(_call, new.observations))
        kernels = [k for k in old.implementations if (old.domain, k.device) in devices]
        observations = tuple(
            seen
            for seen in old.observations
            if (old.domain, seen.device) in measured and _call(seen) not in calls
        )
        if old.key in now:
            kernels = [kernel for kernel in kernels if kernel.identity not in known]
            old = Operator(old.name, old.domain)
        elif len(kernels) < len(old.implementations) or (
            old.domain in listed and old.schemas and not kernels
        ):
            continue  # the sources would show it if it were still there
        if kernels or observations:
            parts.append(replace(old, implementations=tuple(kernels), observations=observations))
    made_now, made_before = _observed(fresh.operators), _observed(parts)
    # A machine whose calls were all made again is no longer what anything was measured on.
    measured -= made_now.keys() - made_before.keys()
    inspected = [rest for seen in held.inspected if (rest := _rest(seen, devices, measured, fresh))]
    catalog = fresh
    if parts or inspected:
        both = Catalog((*fresh.operators, *parts), (*fresh.inspected, *inspected), fresh.tiers)
        catalog = merge([both])
    kept = sorted({device for _, device in devices})
    again = {device for _, device in made_now}
    for device in sorted({device for _, device in made_before}):
        kept.append(f"What {'else ' * (device in again)}was measured on {device}")
    return Refresh(catalog, kept, [*losses, *_losses(held, fresh, catalog)])


def _call(seen: Observation) -> object:
    return seen.device, seen.overload, seen.version, frozenset(seen.types.items())


def _observed(operators: Iterable[Operator]) -> Counter[tuple[str, str]]:
    """How many operators have observations, by domain and device."""
    return Counter(
        (op.domain, device) for op in operators for device in {o.device for o in op.observations}
    )


def _valid_measurements(held: Catalog, fresh: Catalog) -> tuple[Pairs, list[str]]:
    """Observations hold until another release of their framework looks at their device.

    That is a loss unless it measured at least half as many operators, unlike `--only` or a run
    in which the calls failed.
    """
    before, now = _observed(held.operators), _observed(fresh.operators)
    valid, losses = set(before), []
    for seen in held.inspected:
        others = [
            o for o in fresh.inspected if _same_library(seen, o) and o.version != seen.version
        ]
        for device in seen.measured if seen.version else ():
            if any(device in (*other.devices, *other.measured) for other in others):
                pairs = set(product(seen.domains, [device]))
                valid -= pairs
                if sum(2 * now[pair] - before[pair] for pair in pairs) < 0:
                    losses.append(
                        f"what was measured on {device} with {seen.framework} {seen.version}, "
                        f"which does not hold for {others[0].version}. Measure all of it again "
                        "with `opatlas measure`."
                    )
    return valid, list(dict.fromkeys(losses))


def _same_library(one: Inspection, other: Inspection) -> bool:
    shares_domain = not set(one.domains).isdisjoint(other.domains)
    return one.framework == other.framework and shares_domain


def _rest(seen: Inspection, devices: Pairs, measured: Pairs, fresh: Catalog) -> Inspection | None:
    """A held inspection, for the devices on which it still speaks."""

    def among(names: tuple[str, ...], pairs: Pairs) -> tuple[str, ...]:
        return tuple(n for n in names if not pairs.isdisjoint(product(seen.domains, [n])))

    rest = replace(
        seen, devices=among(seen.devices, devices), measured=among(seen.measured, measured)
    )
    return rest if (rest.devices or rest.measured) and rest not in fresh.inspected else None


def _losses(held: Catalog, fresh: Catalog, result: Catalog) -> Iterator[str]:
    remedy = "Name its source too, with -s."
    sources = [seen for seen in held.inspected if seen.evidence != "measured"]
    for seen in sources:
        same = (other for other in fresh.inspected if _same_library(seen, other))
        if not any((other.build == SOURCE_TREE) == (seen.build == SOURCE_TREE) for other in same):
            yield f"what came from {f'{seen.framework} {seen.version}'.strip()}. {remedy}"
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
