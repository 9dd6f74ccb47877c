"""Chooses the groups that `init` declares, and those that it only names."""

from collections.abc import Iterable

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
        is_own = _adds_names(group, chosen) and (is_main or _shares_names(group, chosen))
        if group.is_converter or is_own:
            chosen.append(group)
    chosen = [group for group in chosen if not _is_stray_table(group, chosen)]
    for registry in chosen:  # the list grows, so groups related to an added one are found too
        for group in groups:
            if group not in chosen and group.is_kin_of(registry):
                is_small = not group.is_likely and group.form == registry.form
                if is_small or registry.is_converter:
                    group.use(registry.keys)
                is_new = group.is_converter or _adds_names(group, chosen)
                if is_new and not _respells(group, chosen):
                    chosen.append(group)
    if chosen or already_read:
        return [group for group in chosen if group.names]
    # A folder of a project's own operators also has helpers, which must not become operators.
    return [group for group in inventories if group.form == "enum" or group.is_converter][:1]


def worth_naming(unread: list[Group], chosen: list[Group], read: set[str]) -> list[Group]:
    """The groups that may list operators too. `read` has the names that other sources gave."""
    count = len(read.union(*(group.names for group in chosen)))
    # An inventory must show that many operators are missing, or a whole framework or backend.
    named = [group for group in unread if group.is_inventory and len(group.names) > 1.5 * count][:2]
    columns = {("", ""), *(group.column for group in chosen)}
    for group in (g for g in unread if g.names_operators and not g.has_other_purpose):
        is_backend = group.form == "branch" and _shares_names(group, chosen)
        is_framework = group.is_inventory and group.is_converter
        if (is_backend or is_framework) and group.column not in columns:
            columns.add(group.column)
            named.append(group)
    return [g for g in unread if g in named or (g.is_possible and _adds_names(g, chosen))]


def _adds_names(group: Group, chosen: list[Group]) -> bool:
    """Whether more than a few of its names are new for its device."""
    known = _own_names(other for other in chosen if other.device == group.device)
    return len(group.names - known) > len(group.names) / 10


def _is_stray_table(group: Group, chosen: list[Group]) -> bool:
    """Whether a table only names a framework's operators, while the registries list others."""
    if group.form != "table" or group.words & (signs.REGISTERS | signs.CONVERTS):
        return False
    domains = {other.domain for other in chosen if other.form != "table"}
    return group.is_converter and bool(domains) and group.domain not in domains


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
    known = _own_names(other for other in chosen if other.busiest.endswith(".py") == is_python)
    return len(group.names & known) > len(group.names) * 2 / 3


def _respells(group: Group, chosen: list[Group]) -> bool:
    """Whether it would list the chosen operators a second time, as `Relu` beside `RELU`."""
    known = {name for other in chosen if other.domain == group.domain for name in other.names}
    plain, new = set(map(signs.plain, known)), group.in_domain - known
    return sum(signs.plain(name).replace(".", "") in plain for name in new) > len(group.names) / 3


def _own_names(groups: Iterable[Group]) -> set[str]:
    return {name for group in groups if not group.is_converter for name in group.names}
