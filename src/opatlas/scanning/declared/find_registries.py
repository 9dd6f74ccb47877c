"""Groups the repeated sites of a tree, and chooses the groups that are registries of operators."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from opatlas.model import Operator, replace
from opatlas.model.places import places
from opatlas.scanning.cpp.word_search import words_in
from opatlas.scanning.declared import signs
from opatlas.scanning.declared.describe_group import Keys, kernel_files
from opatlas.scanning.declared.group import FEWEST_NAMES, Group
from opatlas.scanning.declared.site_files import SiteFiles
from opatlas.scanning.declared.sites import Site

# Python and YAML are slow to parse, so a file is read only if it matches, or has usual names.
_WORTH_PARSING = re.compile(
    r"(?m)^ *@(?!(?:\w+\.)?(?:property|\w+method|dataclass|override|final|setter)\b)"
    r"|^[\w. ]*egist\w+\(|^[- ]*(op|operator|func|kernel)s?(_name)? *: "
)
_USUAL_IF_COMPLETE = 15  # a list with fewer usual operators is only a part of a converter


class Guess(NamedTuple):
    keys: Keys  # its entry under `registries`
    size: int  # the number of its operators
    place: str  # where its first site is
    is_likely: bool


def find_registries(
    files: SiteFiles, project: str, read: list[Operator], typical: Mapping[str, Iterable[str]]
) -> list[Guess]:
    """The groups that look like registries and are not among `read`, the likeliest first.

    `typical` has, for each framework's domain, names that only its operators have.
    """
    lines = {(posixpath.basename(at.path), at.line) for each in read for at in places(each)}
    names = {operator.name for operator in read}
    groups = []
    for sites in _grouped(files):
        define = files.defines.get(sites[0].head)
        if sum((posixpath.basename(s.path), s.line) in lines for s in sites) < len(sites) / 3:
            groups.append(Group(sites, define.body if define else "", typical))
    groups.sort(key=lambda group: (group.rank, group.head))
    # A dialect may have read these names through another macro of the same registration.
    new = [g for g in groups if g.is_converter or len(g.names & names) < 0.7 * len(g.names)]
    chosen = _chosen(new, len(names))
    doubtful = [group for group in new if group not in chosen and group.is_possible]
    heads = Counter(group.head for group in groups)
    # If no registry names a device, the project's name is used as the device of its kernels.
    is_placed = any(_device(group) for group in chosen if not group.is_converter)
    # Beside another framework's operators, the project's own need a domain to tell them apart.
    domain = project if any(group.is_converter for group in chosen) else ""
    # A converter's list is not complete while another that may add to it is left unread.
    rivals = (g for g in doubtful if g.is_converter and g.registers and not g.has_other_purpose)
    incomplete = {(group.keys["domain"], _device(group)) for group in rivals}
    guesses = []
    for group in (*chosen, *doubtful):
        column = project if group.is_converter or not is_placed else ""
        keys = _entry(group, column, files, is_shared=heads[group.head] > 1)
        if domain and not group.is_converter:
            keys["domain"] = domain
        if (group.keys.get("domain"), _device(group)) in incomplete:
            keys.pop("complete", None)
        first = next(site for site in group.sites if site.path == group.busiest)
        place = f"{first.path}:{first.line}"
        guesses.append(Guess(keys, len(group.operators), place, group in chosen))
    return guesses


def _chosen(groups: list[Group], already_read: int) -> list[Group]:
    """Choose the converters, the project's large registries, and groups that share their names."""
    chosen: list[Group] = []
    own: set[str] = set()
    for group in (group for group in groups if group.is_likely):
        size = max([already_read, *(len(other.names) for other in chosen)])
        is_said = group.words & (signs.REGISTERS | signs.CONVERTS) and group.form != "table"
        is_open = not own or (is_said and group.names_operators)
        is_main = is_open and len(group.names) > size / (3 if group.names_operators else 1)
        if group.is_converter or is_main or len(group.names & own) > len(group.names) / 2:
            chosen.append(group)
            own |= set() if group.is_converter else group.names
    for registry in chosen:  # the list grows, so groups related to an added one are found too
        for group in groups:
            if group not in chosen and group.is_kin_of(registry):
                if not group.is_likely or registry.is_converter:
                    group.use(registry.keys)
                chosen += [group] if group.names else []
    return chosen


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
        text, is_parsed = files.text(path), path.endswith((".py", ".yaml", ".yml"))
        is_plain = is_parsed and not _WORTH_PARSING.search(text)
        if is_plain and sum(map(signs.is_usual, words_in(text))) < FEWEST_NAMES:
            continue
        for site in files.sites(path, bool if is_parsed else is_telling, wrappers):
            is_wanted = is_device_method if site.form == "method" else is_telling
            if site.head in wrappers or (
                site.form in ("method", "call") and not is_wanted(site.head)
            ):
                continue
            # `registry.register_op` and `register_op` are one head, unlike `OPS.add` and `add`.
            last = site.head.rpartition(".")[2]
            is_specific = len(signs.words_of(last)) > 1 or last in signs.CONVERTS
            head = last if is_specific and site.form != "yaml" else site.head
            where = path if site.form in ("table", "yaml") else signs.backend_of(path)[1]
            key = site.form, head, where, is_parsed
            groups.setdefault(key, []).append(replace(site, head=head))
    return list(groups.values())


def _entry(group: Group, column: str, files: SiteFiles, *, is_shared: bool) -> Keys:
    """`column` is the device of kernels whose head and place name none."""
    keys: Keys = {"name": group.head, "files": _scope(group, is_shared), **group.keys}
    keys = {key: value for key, value in keys.items() if value or key.endswith("_argument")}
    if keys.get("name_argument") == 0:
        del keys["name_argument"]
    device = _device(group)
    if not device and (group.is_converter or "function_argument" in keys):
        device = column
    if device and "device_argument" not in keys:
        keys["device"] = device
    elif group.form == "cmake" and (found := kernel_files(group.names, files.paths)):
        # A processor that has no file of its own uses the general one.
        keys["kernel_files"] = found
        keys["complete"] = [device for device in found if device not in signs.ARCHITECTURES]
    if group.is_converter:
        keys["converter"] = True
        own = (name for domain, name in group.operators if domain == keys["domain"])
        if sum(map(signs.is_usual, own)) >= _USUAL_IF_COMPLETE:
            keys["complete"] = True
    return keys


def _device(group: Group) -> str:
    """The device that a group's head or place names."""
    path = group.sites[0].path
    device, backend = signs.device_in(group.head), signs.backend_of(path)[0]
    if backend and device in ("", "GPU"):
        return backend
    if group.form == "yaml" and group.is_converter and not device:
        return posixpath.basename(posixpath.dirname(path))
    return device


def _scope(group: Group, is_shared: bool) -> str:
    """Choose `files` to cover future sites, but not another group that uses the same macro."""
    busiest = group.busiest
    folder = posixpath.commonpath(list(map(posixpath.dirname, group.paths)))
    backend = signs.backend_of(busiest)[1]
    if group.form in ("table", "yaml"):
        return busiest
    if backend:
        return posixpath.join(folder, backend) if backend.startswith("*") else backend
    # A function that fills one table is often also called on other tables.
    if group.form == "call" and len(group.paths) > 1 and not group.is_converter:
        place = group.keys.get("name_argument", 0)
        there = {site.arguments.get(place) for site in group.sites if site.path == busiest}
        if len(there) >= len(group.names):
            return busiest
    return folder if is_shared else folder.partition("/")[0]
