"""A group of sites with one head, and the signs that it is a registry of operators."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping

from opatlas.scanning.declaration import Declaration, text_at, words_at
from opatlas.scanning.declared import signs
from opatlas.scanning.declared.describe_group import Keys, framework_of, kernel_keys, name_keys
from opatlas.scanning.declared.sites import INVENTORIES, Site

FEWEST_NAMES = 5
MANY_NAMES = 20
MANY_USUAL = 15  # a list with fewer usual operators has only a part of a project's


class Group:
    def __init__(self, sites: list[Site], body: str, typical: Mapping[str, Iterable[str]]) -> None:
        """`body` is that of the head's macro, if it is one."""
        self.sites, self.form, self.head = sites, sites[0].form, sites[0].head
        self.paths = Counter(site.path for site in sites)
        self.busiest = self.paths.most_common(1)[0][0]  # the file with the most sites
        self.words = signs.words_of(self.head) | signs.words_of(body)
        if self.form == "yaml":  # the keys of its rows say what a table holds
            self.words |= signs.words_of(" ".join(map(str, sites[0].arguments)))
        keys = name_keys(sites)
        self.use(keys | kernel_keys(sites, keys.get("name_argument", 0)))
        if domain := framework_of(self._spellings, typical):
            self.use(self.keys | {"domain": domain})
        is_dotted = any("." in word.text and "::" not in word.text for word in self._spellings)
        if is_dotted and (domain or self.form == "yaml"):
            self.use(self.keys | {"overloads": True})

    def use(self, keys: Keys) -> None:
        """Read the names as these keys say."""
        self.keys, declared = keys, Declaration(**keys)
        given = (
            declared.name_words(site.arguments) + words_at(site.arguments, declared.alias_argument)
            for site in self.sites
        )
        self._spellings = {word for words in given for word in words if word.is_name}
        self.operators = {declared.named(word)[:2] for word in self._spellings}
        self.names = {name for _, name in self.operators}
        self.in_domain = {name for domain, name in self.operators if domain == declared.domain}
        self.usual = sum(map(signs.is_usual, self.names))
        is_long = self.usual >= MANY_USUAL
        self.names_operators = self.usual >= 4 and self.usual > len(self.names) / 8
        self.is_inventory = self.form in INVENTORIES and self.names_operators and is_long
        self.domain, self.is_converter = declared.domain, bool(declared.domain)
        self.column = self.domain, self.device

    @property
    def device(self) -> str:
        """The device that its head or its place names."""
        path = self.sites[0].path
        device, backend = signs.device_in(self.head), signs.backend_of(path)[0]
        if backend and device in ("", "GPU"):
            return backend
        # In `kernels/fast/ops.yaml` the folder names a set of kernels. A top folder does not.
        if self.form == "yaml" and self.is_converter and not device and path.count("/") > 1:
            return path.split("/")[-2]
        return device

    @property
    def has_other_purpose(self) -> bool:
        folder = Counter(posixpath.dirname(site.path) for site in self.sites).most_common(1)[0][0]
        file = self.sites[0].path if len(self.paths) == 1 else ""
        if sum(site.raises for site in self.sites) > len(self.sites) / 2:
            return True
        in_path = signs.OTHER_PURPOSE & signs.words_of(f"{folder} {file}")
        # These are usually named like `OpType`, and an enum is kept with other types.
        if self.form == "enum":
            return not self.words & signs.OPERATORS
        in_head = signs.OTHER_HEAD & signs.words_of(self.head)
        return bool(in_path or (in_head and self.form != "branch"))

    @property
    def registers(self) -> bool:
        """Whether its form and its words say that each site adds an entry to something."""
        words, has_functions = self.words, "function_argument" in self.keys
        match self.form:
            case "method":
                return True
            case form if form in INVENTORIES:  # a converter may look up functions by a prefix
                is_said = signs.words_of(f"{self.head} {self.busiest}") & signs.CONVERTS
                return self.head.startswith("def ") and self.is_converter and bool(is_said)
            case "decorator":
                return bool(words & signs.TELLING) or self.is_converter
            case "yaml":
                return has_functions or "supported" in words
            case "table" if all(len(site.arguments) == 1 for site in self.sites):
                return self.is_converter and "supported" in words
            case "table":
                is_named = words & signs.OPERATORS and len(self.names) >= MANY_NAMES
                is_said = words & (signs.REGISTERS | signs.CONVERTS)
                return has_functions and bool(self.is_converter or is_named or is_said)
        if words & signs.REGISTERS:
            return True
        # Other calls may build a graph. Those of a registry follow one another.
        pairs = zip(self.sites, self.sites[1:], strict=False)
        is_list = (
            sum(a.path == b.path and b.line - a.line < 10 for a, b in pairs) > len(self.sites) / 2
        )
        if self.is_converter and words & signs.CONVERTS and is_list:
            return True
        adds = words & (signs.ADDS | signs.CONVERTS) and words & signs.OPERATORS
        return bool(adds) and (self.form == "cmake" or (has_functions and is_list))

    @property
    def is_likely(self) -> bool:
        adds = self.form == "yaml" or (self.words & signs.ADDS and self.form != "table")
        converts = self.words & signs.CONVERTS and len(self.names) >= MANY_NAMES
        is_said = adds and (self.words & signs.OPERATORS or converts)
        is_varied = len(self.names) >= max(FEWEST_NAMES, len(self.sites) / 10)
        is_about_operators = bool(self.names_operators or is_said)
        return is_varied and is_about_operators and self.registers and not self.has_other_purpose

    @property
    def is_possible(self) -> bool:
        if self.form in INVENTORIES or (self.has_other_purpose and not self.names_operators):
            return False
        is_listing = self.form not in ("call", "decorator") and not self.head.startswith("__")
        is_long = is_listing and self.names_operators and len(self.names) >= MANY_NAMES
        is_said = self.words & (signs.REGISTERS | signs.CONVERTS) or self.form == "decorator"
        is_named = bool(is_said and self.registers)
        return len(self.names) >= FEWEST_NAMES and (is_named or is_long or self.is_likely)

    @property
    def rank(self) -> tuple[bool, float, int]:
        """Sort the likeliest registry first. Tables and declarations have many uses."""
        is_common = self.form == "table" or "declare" in signs.words_of(self.head)
        usual = self.usual / 2 if is_common else self.usual
        return self.has_other_purpose, -usual if self.names_operators else 0, -len(self.names)

    def is_kin_of(self, other: "Group") -> bool:
        """Whether it is another spelling of a registry, or that registry for another backend."""
        if self.form in ("table", *INVENTORIES) or self.has_other_purpose:
            return False
        prefix = other.keys.get("prefix", "")
        if prefix and prefix == self.keys.get("prefix") and self.device:
            return bool(self.words & (signs.REGISTERS | signs.FACTORIES))
        if self.form != other.form:
            return False
        if self.form == "yaml":
            place = self.keys.get("function_argument")
            return bool(place and place == other.keys.get("function_argument"))
        return self.head == other.head or (self._is_worded_like(other) and self._fits(other))

    def _is_worded_like(self, other: "Group") -> bool:
        own, others = signs.words_of(self.head), signs.words_of(other.head)
        verbs = other.words & (signs.ADDS | signs.CONVERTS)
        if not (verbs and verbs <= self.words and others & signs.OPERATORS <= own):
            return False
        # Heads that only share a project's prefix and a verb may register anything.
        is_close = others <= own or self.is_likely or self.paths.keys() & other.paths.keys()
        is_beside = posixpath.commonpath([self.sites[0].path, other.sites[0].path])
        return bool(is_close and is_beside) and len(own & others) >= 2 and len(own - others) <= 2

    def _fits(self, other: "Group") -> bool:
        """Whether its names are where the other's are."""
        place, prefix = other.keys.get("name_argument", 0), other.keys.get("prefix")
        if prefix:
            return text_at(self.sites[0].arguments, place).startswith(prefix)
        return bool(self.keys.get("name_argument", 0) == place)
