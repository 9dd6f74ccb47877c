"""What would work instead: the nearest types, versions and devices."""

from collections.abc import Mapping
from itertools import islice

from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.coverage import cover
from opatlas.catalog.support.reasons import describe
from opatlas.catalog.support.support import Support
from opatlas.catalog.support.target import Target
from opatlas.model import Version, type_order, version_key

_SHOWN = 3


def alternatives(support: Support, target: Target, types: Mapping[str, str]) -> list[str]:
    """Changes to one of types, version and device, each of which makes the operator run."""
    operator = target.operator

    def runs(device: str, version: Version | None) -> bool:
        other = Target(support, operator, device, version, target.overload, target.engine)
        # A version that names its type parameters differently cannot be asked the same question.
        return types.keys() <= other.axes.keys() and cover(other, types).best.runs_ordinarily

    ceiling = support.inspected.ceiling(operator.domain, target.device)
    here = version_key(target.version)
    points = support.turning_points.of(operator)
    later = [point for point in points if version_key(point) > here]
    # Among earlier opsets, offer the last one of each range, since it is the nearest.
    ends = [point - 1 if isinstance(point, int) else point for point in points]
    earlier = [end for end in reversed(ends) if version_key(end) < here]
    word = "version" if ceiling is None else "opset"
    found = _nearest_types(target, types)
    for versions in (later, earlier):
        version = next((version for version in versions if runs(target.device, version)), None)
        found += [] if version is None else [f"{word} {version}"]
    devices = (
        device for device in support.inspected.devices_of(operator) if device != target.device
    )
    return found + [f"device {device}" for device in devices if runs(device, target.version)]


def _nearest_types(target: Target, types: Mapping[str, str]) -> list[str]:
    changes: dict[tuple[tuple[str, str], ...], tuple[int, int, list[tuple[str, int, str]]]] = {}
    for region in cover(target).regions:
        if not region.verdict.runs_ordinarily:
            continue
        change = {
            name: min(of, key=lambda kind: (_distance(types[name], kind), type_order(kind)))
            for name, of in zip(target.axes, region.box, strict=True)
            if name in types and types[name] not in of
        }
        if change and OTHER_TYPES not in change.values():
            distance = sum(_distance(types[name], kind) for name, kind in change.items())
            changes[*change.items(),] = len(change), distance, [*map(type_order, change.values())]
    nearest = sorted(changes, key=changes.__getitem__)
    # Drop a suggestion if changing fewer of the same types already works.
    least = (change for change in nearest if not any(map(set(change).__gt__, map(set, nearest))))
    return [describe(dict(change)) for change in islice(least, _SHOWN)]


def _distance(asked: str, offered: str) -> int:
    """How far one type is from another. Another family (int, float) is farthest, then narrower."""
    families = [
        next((word for word in ("(", "float", "int") if word in kind), kind)
        for kind in (asked, offered)
    ]
    (asked_bits, *_), (offered_bits, *_) = version_key(f"{asked} 0"), version_key(f"{offered} 0")
    # An integer of the same width and the other sign cannot hold every value either.
    is_other_sign = families == ["int", "int"] and offered_bits == asked_bits
    narrowing = 64 if offered_bits < asked_bits or is_other_sign else 0
    narrowing += 64 if (asked, offered) == ("float16", "bfloat16") else 0  # it has fewer digits
    apart = 1000 if families[0] != families[1] else 0
    return apart + narrowing + (asked[:1] != offered[:1]) + abs(asked_bits - offered_bits)
