"""The names of devices that a framework knows only by a placeholder, such as `PrivateUse1`."""

from collections.abc import Mapping

from opatlas.model import Catalog, Inspection, Operator, replace


def renamed(catalog: Catalog, names: Mapping[str, str]) -> Catalog:
    """Rename the devices in facts that were read from source. A live registry names its own."""
    if not names:
        return catalog

    def named(devices: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names.get(device, device) for device in devices))

    def operator(old: Operator) -> Operator:
        kernels = tuple(
            replace(k, device=names[k.device])
            if k.device in names and k.evidence in ("", "source")
            else k
            for k in old.implementations
        )
        return old if kernels == old.implementations else replace(old, implementations=kernels)

    def inspection(old: Inspection) -> Inspection:
        if old.evidence not in ("", "source"):
            return old
        unread = tuple(replace(gap, devices=named(gap.devices)) for gap in old.unread)
        return replace(old, devices=named(old.devices), unread=unread)

    return replace(
        catalog,
        operators=tuple(map(operator, catalog.operators)),
        inspected=tuple(map(inspection, catalog.inspected)),
    )
