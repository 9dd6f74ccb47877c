"""Chooses the groups that `init` declares."""

from collections.abc import Callable

from opatlas.scanning.declared import signs
from opatlas.scanning.declared.group import Group


def choose(groups: list[Group], already_read: int) -> list[Group]:
    """`groups` are sorted by rank. `already_read` is how many Core operators other sources gave."""
    inventories = [group for group in groups if group.is_inventory and not group.has_other_purpose]
    most_usual = max((group.usual for group in inventories), default=0)
    chosen: list[Group] = []
    for group in (group for group in groups if group.is_likely):
        # A few helpers that are named after operators are not the registry of a long inventory.
        is_helper = 2 * group.usual < most_usual and not group.words & signs.REGISTERS
        is_main = not is_helper and _is_main(group, chosen, already_read)
        is_own = adds_names(group, chosen) and (is_main or _shares_names(group, chosen))
        if group.is_converter or is_own:
            chosen.append(group)
    chosen = [group for group in chosen if not _is_stray_table(group, chosen)]
    for registry in chosen:  # the list grows, so groups related to an added one are found too
        for group in groups:
            if group not in chosen and group.is_kin_of(registry):
                is_small = not group.is_likely and group.form == registry.form
                if is_small or registry.is_converter:
                    group.use(registry.keys)
                is_new = group.is_converter or adds_names(group, chosen)
                if is_new and not _respells(group, chosen):
                    chosen.append(group)
    if chosen or already_read:
        return [group for group in chosen if group.names]
    # A folder of a project's own operators also has helpers, which must not become operators.
    return [group for group in inventories if group.form == "enum" or group.is_converter][:1]


def adds_names(group: Group, chosen: list[Group]) -> bool:
    """Whether more than a few of its names are new for its device."""
    known = _own_names(chosen, lambda other: other.device == group.device)
    return len(group.names - known) > len(group.names) / 10


def _is_stray_table(group: Group, chosen: list[Group]) -> bool:
    """Whether a table only names a framework's operators, while the registries list others."""
    if group.form != "table" or group.words & (signs.REGISTERS | signs.CONVERTS):
        return False
    domains = {other.keys.get("domain") for other in chosen if other.form != "table"}
    return group.is_converter and bool(domains) and group.keys["domain"] not in domains


def _is_main(group: Group, chosen: list[Group], already_read: int) -> bool:
    """Whether it is the project's first registry, or another large one with other operators."""
    size = max([already_read, *(len(other.names) for other in chosen)])
    if len(group.names) <= size / (3 if group.names_operators else 1):
        return False
    if not _own_names(chosen):
        return True
    is_said = group.words & (signs.REGISTERS | signs.CONVERTS) and group.form != "table"
    is_new = group.device or len(group.names & _own_names(chosen)) < len(group.names) / 2
    return bool(is_said and is_new) and group.names_operators and not _respells(group, chosen)


def _shares_names(group: Group, chosen: list[Group]) -> bool:
    """Whether it gives the chosen operators a device, or declares them in the same language."""
    if group.device:
        return len(group.names & _own_names(chosen)) > len(group.names) / 2
    is_python = group.busiest.endswith(".py")
    known = _own_names(chosen, lambda other: other.busiest.endswith(".py") == is_python)
    return len(group.names & known) > len(group.names) * 2 / 3


def _respells(group: Group, chosen: list[Group]) -> bool:
    """Whether it would list the chosen operators a second time, as `Relu` beside `RELU`."""
    alike = (other for other in chosen if other.keys.get("domain") == group.keys.get("domain"))
    known = {name for other in alike for name in other.names}
    plain, new = set(map(signs.plain, known)), group.names - known
    return sum(signs.plain(name).replace(".", "") in plain for name in new) > len(group.names) / 3


def _own_names(chosen: list[Group], counts: Callable[[Group], bool] = bool) -> set[str]:
    own = (group for group in chosen if not group.is_converter and counts(group))
    return {name for group in own for name in group.names}
