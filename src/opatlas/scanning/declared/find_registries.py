"""Groups the repeated sites of a tree, and chooses the groups that are registries of operators."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from opatlas.model import CORE, Operator, replace
from opatlas.model.places import places
from opatlas.scanning.cpp.word_search import words_in
from opatlas.scanning.declared import signs
from opatlas.scanning.declared.choose_groups import choose, worth_naming
from opatlas.scanning.declared.describe_group import Keys, kernel_files
from opatlas.scanning.declared.group import FEWEST_NAMES, MANY_USUAL, Group
from opatlas.scanning.declared.site_files import SiteFiles
from opatlas.scanning.declared.sites import INVENTORIES, Site
from opatlas.scanning.declared.table_sites import file_sites

# Python and YAML are slow to parse, so a file is read only if it matches, or has usual names.
_WORTH_PARSING = re.compile(
    r"(?m)^ *@(?!(?:\w+\.)?(?:property|\w+method|dataclass|override|final|setter)\b)"
    r"|^[\w. ]*egist\w+\(|^[- ]*(op|operator|func|kernel)s?(_name)? *: "
    r"|^ *def _?(?:convert|lower|translate)_"
)
_IN_ONE_FILE = ("table", "yaml", "enum", "branch", "function")


class Guess(NamedTuple):
    keys: Keys  # its entry under `registries`
    size: int  # the number of its operators
    place: str  # where its first site is
    is_likely: bool
    names_operators: bool


def find_registries(
    files: SiteFiles, project: str, read: list[Operator], typical: Mapping[str, Iterable[str]]
) -> list[Guess]:
    """The groups that look like registries and are not among `read`, the likeliest first.

    `typical` has, for each framework's domain, names that only its operators have.
    """
    lines = {(posixpath.basename(at.path), at.line) for each in read for at in places(each)}
    names = {operator.name for operator in read if operator.tier in ("", CORE)}
    groups = []
    for sites in _grouped(files):
        define = files.defines.get(sites[0].head)
        if sum((posixpath.basename(s.path), s.line) in lines for s in sites) < len(sites) / 3:
            groups.append(Group(sites, define.body if define else "", typical))
    groups.sort(key=lambda group: (group.rank, group.head))
    # A dialect may have read these names through another macro of the same registration.
    new = [g for g in groups if g.is_converter or len(g.names & names) < 0.7 * len(g.names)]
    chosen = choose(new, len(names))
    wrapped = _wrappers(files, new, chosen)
    chosen = [group for group in chosen if group not in wrapped]
    unread = [group for group in new if group not in (*chosen, *wrapped)]
    heads = Counter(group.head for group in groups)
    # If no registry names a device, the project's name is used as the device of its kernels.
    own = [group for group in chosen if not group.is_converter]
    is_placed = any(group.device and len(group.names) > len(own[0].names) / 10 for group in own)
    # Beside another framework's operators, the project's own need a domain to tell them apart.
    domain = project if any(group.is_converter for group in chosen) else ""
    guesses = []
    for group in (*chosen, *worth_naming(unread, chosen, names)):
        column = project if group.is_converter or not is_placed else ""
        keys = _entry(group, column, files, is_shared=heads[group.head] > 1)
        if domain and not group.is_converter:
            keys["domain"] = domain
        if group.is_converter and any(_is_rival(other, group) for other in unread):
            keys.pop("complete", None)
        first = next(site for site in group.sites if site.path == group.busiest)
        size, place = len(group.operators), f"{first.path}:{first.line}"
        guesses.append(Guess(keys, size, place, group in chosen, group.names_operators))
    return guesses


def _wrappers(files: SiteFiles, groups: list[Group], chosen: list[Group]) -> list[Group]:
    """The groups that need no entry, because their macro expands to a chosen one."""
    wrapped = []
    for device in {group.device for group in chosen}:
        inner = {g.head for g in chosen if g.device == device and g.form == "macro"}
        outer = files.wrappers(inner.__contains__) if inner else {}
        wrapped += [group for group in groups if group.head in outer and group.device == device]
    return wrapped


def _is_rival(group: Group, converter: Group) -> bool:
    """Whether an unread group may add to a converter's list, which is then not complete."""
    if group.is_converter and group.registers and group.is_possible and not group.has_other_purpose:
        return group.column == converter.column
    is_new = len(group.names - converter.names) > len(group.names) / 2
    is_beside = group.busiest in converter.paths and not group.words & signs.OTHER_HEAD
    return is_beside and group.form not in INVENTORIES and group.names_operators and is_new


def _grouped(files: SiteFiles) -> list[list[Site]]:
    def is_device_method(name: str) -> bool:
        return bool(signs.words_of(name) & signs.COMPUTES and signs.device_in(name))

    @cache
    def is_telling(head: str) -> bool:
        body = files.defines[head].body if head in files.defines else ""
        words = signs.words_of(head) | signs.words_of(body)
        return bool(words & signs.TELLING) or is_device_method(head)

    wrappers = files.wrappers(is_device_method)
    groups: dict[object, list[Site]] = {}
    for path in (path for path in files.paths if not signs.ASIDE.search(path)):
        for site in file_sites(path, bool):
            groups.setdefault(site.head, []).append(site)
        text, is_parsed = files.text(path), path.endswith((".py", ".yaml", ".yml"))
        is_plain = is_parsed and not _WORTH_PARSING.search(text)
        if is_plain and sum(map(signs.is_usual, words_in(text))) < FEWEST_NAMES:
            continue
        for site in files.sites(path, bool if is_parsed else is_telling, wrappers):
            is_wanted = is_device_method if site.form == "method" else is_telling
            is_ordinary = site.form in ("method", "call") and not is_wanted(site.head)
            if is_ordinary or site.head in wrappers:
                continue
            # `registry.register_op` and `register_op` are one head, unlike `OPS.add` and `add`.
            last = site.head.rpartition(".")[2]
            is_specific = len(signs.words_of(last)) > 1 or last in signs.CONVERTS
            head = last if is_specific and site.form != "yaml" else site.head
            where = path if site.form in _IN_ONE_FILE else signs.backend_of(path)[1]
            key = site.form, head, where, is_parsed
            groups.setdefault(key, []).append(replace(site, head=head))
    return list(groups.values())


def _entry(group: Group, column: str, files: SiteFiles, *, is_shared: bool) -> Keys:
    """`column` is the device of kernels whose head and place name none."""
    keys: Keys = {"name": group.head, "files": _scope(group, is_shared), **group.keys}
    defaults = {"files": "", "name_argument": 0}
    keys = {key: value for key, value in keys.items() if value != defaults.get(key)}
    device = group.device
    if not device and (group.is_converter or "function_argument" in keys):
        device = column
    if group.device or (device and "device_argument" not in keys):
        keys["device"] = device
    elif group.form == "cmake" and (found := kernel_files(group.names, files.paths)):
        # A processor that has no file of its own uses the general one.
        keys["kernel_files"] = found
        keys["complete"] = [device for device in found if device not in signs.ARCHITECTURES]
    if group.is_converter:
        keys["converter"] = True
        is_long = not group.is_inventory and sum(map(signs.is_usual, group.in_domain)) >= MANY_USUAL
        # A processor also runs the general kernels.
        if is_long and group.registers and device not in signs.ARCHITECTURES:
            keys["complete"] = True
    return keys


def _scope(group: Group, is_shared: bool) -> str:
    """Choose `files` to cover future sites, but not another group that uses the same macro."""
    busiest = group.busiest
    folder = posixpath.commonpath(list(map(posixpath.dirname, group.paths)))
    backend = signs.backend_of(busiest)[1]
    if group.form in _IN_ONE_FILE:
        return busiest
    if group.form == "file":
        return ""
    if backend:
        return posixpath.join(folder, backend) if backend.startswith("*") else backend
    # A function that fills one table is often also called on other tables.
    if group.form == "call" and len(group.paths) > 1 and not group.is_converter:
        place = group.keys.get("name_argument", 0)
        there = {site.arguments.get(place) for site in group.sites if site.path == busiest}
        if len(there) >= len(group.names):
            return busiest
    return folder if is_shared else folder.partition("/")[0]
