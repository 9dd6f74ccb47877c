"""Works out a declaration from a group of sites: which argument is the name, and so on."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from opatlas.scanning.declaration import (
    ALL_POSITIONS,
    SUBJECT,
    Declaration,
    Word,
    text_at,
    words_at,
)
from opatlas.scanning.declared import signs
from opatlas.scanning.declared.sites import Site

Keys = dict[str, Any]
_PREFIX = re.compile(
    r"(?:\w+::)*(?:[A-Za-z0-9]+_(?:OP_|TYPE_)*(?=[A-Z])|k(?=[A-Z]))|(?:\w+::)+|[A-Z]\w*\."
)
_SUFFIX = re.compile(r"(?<=[a-z0-9A-Z])([A-Z][a-z]+|_[a-z]+)$")
_MOST = 0.8


def name_keys(sites: list[Site]) -> Keys:
    """The keys that say where the names are, and how they are spelled."""
    places = list(dict.fromkeys(place for site in sites for place in site.arguments))
    places = [place for place in places if "alias" not in str(place)]
    if sites[0].form == "decorator":
        if sum(bool(text_at(site.arguments, 0)) for site in sites) > _MOST * len(sites):
            places = [place for place in places if isinstance(place, int) or place == SUBJECT]
        places.append(ALL_POSITIONS)
    if not places:
        return {}

    def merit(place: int | str) -> tuple[bool, float]:
        given = [words_at(site.arguments, place) for site in sites]
        words = {word for each in given for word in each if word.is_name}
        spelling = Declaration(**_affixes(words))
        usual = sum(signs.is_usual(spelling.named(word).name) for word in words)
        is_named = sum(any(word.is_name for word in each) for each in given) > len(sites) / 2
        is_varied = len(words) > len(sites) / 10 and len(words) >= min(3, len(sites))
        # A string is likelier to be the name than a function that is named after it.
        is_text = any(word.kind == "text" or "." in word.text for word in words)
        # So is a constant, such as `OP_ADD`.
        is_constant = spelling.prefix.endswith(("_", "k")) or spelling.prefix.istitle()
        weight = 12 if is_text else 1 if place == SUBJECT else 8 if is_constant else 4
        return is_named and is_varied, (usual + 1) * weight

    place = max(places, key=merit)
    words = {word for site in sites for word in words_at(site.arguments, place) if word.is_name}
    keys: Keys = {"name_argument": place, **_affixes(words)}
    if place == SUBJECT and any(0 in site.arguments or "name" in site.arguments for site in sites):
        del keys["name_argument"]  # the default takes a name where one is given
    aliases = (place for site in sites for place in site.arguments if "alias" in str(place))
    return keys | ({"alias_argument": alias} if (alias := next(aliases, "")) else {})


def _affixes(words: set[Word]) -> Keys:
    """What most names start and end with, such as `OpType_`. A string is taken as it is."""
    names = [word.text for word in words if word.kind == "name"]
    keys = {}
    for key, find in (("prefix", _PREFIX.match), ("suffix", _SUFFIX.search)):
        common = Counter(found[0] for name in names if (found := find(name))).most_common(1)
        if common and common[0][1] > max(2, _MOST * len(words)):
            keys[key] = common[0][0]
    return keys


def kernel_keys(sites: list[Site], name_place: int | str) -> Keys:
    """The keys that say where a kernel's device, function and versions are."""
    columns: dict[int | str, list[Word]] = {}
    for site in sites:
        for place, given in site.arguments.items():
            if place not in (name_place, SUBJECT) and given != site.arguments.get(name_place):
                columns.setdefault(place, []).extend(given)
    keys: Keys = {}
    numbers = []
    for place, words in columns.items():
        is_common = len(words) > len(sites) / 3
        if sum(word.kind == "number" for word in words) > _MOST * len(words):
            is_version = re.search("version|opset|since", str(place))
            numbers += [place] if is_version or (is_common and isinstance(place, int)) else []
        elif is_common and sum(signs.is_device(word.text) for word in words) > _MOST * len(words):
            keys.setdefault("device_argument", place)
        elif is_common and _are_functions(place, words) and sites[0].form != "decorator":
            keys.setdefault("function_argument", place)
    if len(numbers) == 2:
        pairs = [[text_at(site.arguments, place) for place in numbers] for site in sites]
        if all(int(a[:9]) <= int(b[:9]) < 100 for a, b in pairs if a.isdecimal() and b.isdecimal()):
            keys |= {"since_argument": numbers[0], "until_argument": numbers[1]}
    elif len(numbers) == 1 and isinstance(numbers[0], str):
        keys["since_argument"] = numbers[0]
    return keys


def _are_functions(place: int | str, words: list[Word]) -> bool:
    if isinstance(place, str) and re.search("kernel|impl|func", place):
        return True
    code = [word for word in words if word.kind in ("name", "variable", "code")]
    is_constant = all(re.split(r"[.:]", word.text)[-1].isupper() for word in code)
    is_varied = len(set(code)) > len(words) / 4 or all(not word.text for word in code)
    return len(code) > _MOST * len(words) and is_varied and not is_constant


def framework_of(words: set[Word], typical: Mapping[str, Iterable[str]]) -> str:
    """The domain of the framework whose operators these are, if that is clear."""
    parts = [set(re.split(r"[.:]+", word.text)) for word in words]
    for domain, names in typical.items():
        is_spelled = sum(domain in each for each in parts) > min(len(words) / 3, 8)
        if is_spelled or len(set(names) & set().union(*parts)) >= 3:
            return domain
    return ""


def kernel_files(names: set[str], paths: list[str]) -> dict[str, str]:
    """For each device, the pattern of the files that are named after the entries."""
    plain = set(map(signs.plain, names))
    counts: Counter[str] = Counter()
    for path in paths:
        folder, file = posixpath.split(path)
        stem, extension = posixpath.splitext(file)
        first, mark, last = stem.rpartition("_")
        if signs.plain(stem) in plain:
            counts[posixpath.join(folder, f"{{name}}{extension}")] += 1
        elif signs.plain(first) in plain and signs.device_in(last):
            counts[posixpath.join(folder, f"{{name}}{mark}{last}{extension}")] += 1
    found: dict[str, str] = {}
    # A source file comes before a header that has as many namesakes.
    for pattern in sorted(counts, key=lambda pattern: (-counts[pattern], pattern)):
        device = signs.backend_of(pattern)[0]
        if counts[pattern] > len(names) * (0.1 if device else _MOST):
            found.setdefault(device or "CPU", pattern)
    return found
