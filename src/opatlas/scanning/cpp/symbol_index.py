"""Finding a function anywhere in a tree by its name, and reading its signature and body."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from opatlas.model import Location
from opatlas.scanning.cpp.comments import documentation
from opatlas.scanning.cpp.file_symbols import GROUP, Symbol, blanked, symbols_of
from opatlas.scanning.cpp.includes import shared_depth
from opatlas.scanning.cpp.macros import parse_macro
from opatlas.scanning.cpp.source_file import SourceFile

_GROUP = re.compile(GROUP)
_BRACKET_OR_COMMA = re.compile(r"[][(){},]|(?<=\w)<(?![<=\s])|(?<!-)>")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_MACRO_SCOPE = re.compile(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+::$")
_RAISES = re.compile(
    r"\s*\{\s*(throw\b|(?!\w*CHECK)\w*(AT|THROW|FATAL)_ERROR\s*\(|\w*(CHECK|ASSERT|assert)\w*\s*\(\s*(false|0)\s*[,)&])"
    r"[^;]*;\s*(return\b[^;]*;\s*)?\}\s*"
)
_DISABLED = re.compile(r"#[ \t]*if 0\b[^#]*(?=#[ \t]*(else|endif))")
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|endif)", re.MULTILINE)
_TYPE_WORDS = ("int", "long", "short", "char", "float", "double", "bool", "const", "Tensor")


class Surveyed(Protocol):
    symbols: list[Symbol]
    macros: dict[str, list[str]]
    includes: list[str]
    headers: dict[str, str]


class CppParameter(NamedTuple):
    type: str
    name: str  # empty if it has none


class CppFunction:
    """A function, a lambda or a macro. `code` starts at its parameters."""

    def __init__(self, symbol: Symbol, path: str, code: str, before: str = "") -> None:
        self.symbol, self.path, self.name = symbol, path, symbol.name
        self.location = Location(path, symbol.line)
        self._code, self._before = blanked(_DISABLED.sub("", code)), before
        self._group = _GROUP.search(self._code.partition("{")[0]) or _GROUP.search(self._code)

    @cached_property
    def parameters(self) -> list[CppParameter]:
        listed = split_list(self._group[1]) if self._group else []
        return [_parameter(text) for text in listed if text != "void"]

    @cached_property
    def body(self) -> str:
        """Without comments and strings."""
        return self._code[self._group.end() if self._group else 0 :]

    @property
    def returns(self) -> str:
        trailing = re.match(r"[\w\s]*->([^{;]*)", self.body)
        return trailing[1] if trailing else blanked(self._before)

    @property
    def only_raises(self) -> bool:
        return bool(_RAISES.fullmatch(self.body))

    @property
    def doc(self) -> str:
        gap = self._before[: len(self._before) - len(blanked(self._before).lstrip())]
        doc = documentation(_DIRECTIVE.split("\n" * (not self.symbol.start) + gap)[-1])
        # A lone remark on a parameter, such as "x must be contiguous", describes no function.
        remark = re.fullmatch(r"(\w+)\b.*(?:must|should|is|are) .*", doc)
        return "" if remark and any(p.name == remark[1] for p in self.parameters) else doc


class SymbolIndex:
    def __init__(self, files: Mapping[str, Surveyed], load: Callable[[str], SourceFile]) -> None:
        self._files, self._load = files, load
        self.read = cache(self._read)
        self.find = cache(self._find)
        self.macro = cache(self._macro)

    @cached_property
    def _symbols(self) -> dict[str, list[tuple[str, Symbol]]]:
        named: dict[str, list[tuple[str, Symbol]]] = {}
        for path, file in self._files.items():
            for symbol in file.symbols:
                named.setdefault(symbol.name, []).append((path, symbol))
        return named

    @cached_property
    def is_hip_tree(self) -> bool:
        """Whether it includes HIP's headers and hardly any of CUDA's. Both launch kernels alike."""
        included = " ".join(name for file in self._files.values() for name in file.includes)
        of_cuda = re.findall(r'[<"/](?:cuda|cublas|cutlass|cub/)', included)
        return included.count("<hip/") > 20 * len(of_cuda)

    @cached_property
    def _macros(self) -> dict[str, list[str]]:
        named: dict[str, list[str]] = {}
        for path, file in self._files.items():
            for name in file.macros:
                named.setdefault(name, []).append(path)
        return named

    def _find(
        self, spelled: str, near: str, kind: str = "function", device: str = "", scope: str = ""
    ) -> list[tuple[str, Symbol]]:
        """What a name most likely means in the file `near`. Several are overloads, or a tie."""
        owner, _, name = plain_name(spelled).rpartition("::")
        first, mark, rest = owner.partition("::")
        aliases = {each.scope for _, each in self._symbols.get(first, ()) if each.kind == "alias"}
        owner = aliases.pop() + mark + rest if len(aliases) == 1 else owner
        found = [
            (path, symbol)
            for path, symbol in self._symbols.get(name, ())
            if symbol.kind == kind and _may_be(symbol.scope, owner)
        ]
        if not found and owner and kind == "function":
            found = [m for c in self.find(owner, near, "class") for m in self._members(*c, name)]
        if len(found) < 2:
            return found

        def likelihood(path: str, symbol: Symbol) -> tuple[int, ...]:
            is_visible = bool(owner) or scope.startswith(symbol.scope)
            holders = self._symbols.get(symbol.scope.removesuffix("::").rpartition("::")[2], ())
            is_free = all(holder.kind != "class" for _, holder in holders)
            return path == near, is_visible, is_free, _suits(path, device), *closeness(path, near)

        best = max(likelihood(*each) for each in found)
        return [each for each in found if likelihood(*each) == best]

    def always_raises(self, function: CppFunction) -> bool:
        """Whether it only raises, and no build or specialization has other code in its place."""
        if not function.only_raises:
            return False
        namesakes = [s for _, s in self._symbols.get(function.name, ()) if s.kind == "function"]
        text, symbol = self._load(function.path).text, function.symbol
        marks = _CONDITIONAL.findall(text, 0, symbol.at)
        inside = _CONDITIONAL.search(text, symbol.at, symbol.end)
        return len(namesakes) == 1 and not inside and marks.count("if") == marks.count("endif")

    def _members(self, path: str, owner: Symbol, name: str) -> Iterator[tuple[str, Symbol]]:
        start, text = owner.opened + 1, self._load(path).text
        for member in symbols_of(SourceFile(text[start : owner.end - 1]))[0]:
            if (member.name, member.kind) == (name, "function"):
                moved = {
                    key: getattr(member, key) + start for key in ("start", "at", "opened", "end")
                }
                line = owner.line + text.count("\n", owner.at, moved["at"])
                yield (
                    path,
                    replace(member, scope=f"{owner.scope}{owner.name}::", line=line, **moved),
                )

    def _read(self, path: str, symbol: Symbol) -> CppFunction:
        text = self._load(path).text
        return CppFunction(
            symbol, path, text[symbol.at : symbol.end], text[symbol.start : symbol.at]
        )

    def _macro(self, name: str, near: str) -> list[CppFunction]:
        """A macro's definitions as functions that stand in `near`, one for each `#if` branch."""
        paths = self._macros.get(name, [])
        if len(paths) > 1:
            included = self._included(near)
            paths = [path for path in included if path in paths][:1]
        return [
            CppFunction(
                Symbol(name, "", "prototype", 0, 0, 0, 0, 0),
                near,
                "()" * (parse_macro(definition).parameters is None)
                + definition.rest[len(name) :].replace("\\\n", " ").replace("#", " "),
            )
            for path in paths
            for definition in self._load(path).defines
            if definition.name == name
        ]

    def _included(self, path: str) -> list[str]:
        reached = [path]
        for each in reached:
            headers = self._files[each].headers.values() if each in self._files else ()
            reached += [header for header in headers if header not in reached]
        return reached


def plain_name(code: str) -> str:
    """The `a::f` of `&a::f<2>`."""
    return re.sub(r"<.*>|[\s&]", "", code).removeprefix("::")


def closeness(path: str, near: str) -> tuple[int, int]:
    """Greater for a file in a nearer folder, and then for `a_b.cu` beside `a_b_binding.cu`."""
    stem, own = path.rpartition(".")[0], near.rpartition(".")[0]
    return shared_depth(path, near), len(stem) * f"{own}_".startswith(f"{stem}_")


def split_list(text: str) -> list[str]:
    """The arguments or parameters between a pair of parentheses."""
    opened: list[str] = []
    cuts = [-1]
    for mark in _BRACKET_OR_COMMA.finditer(text):
        if mark[0] in "([{<":
            opened.append(mark[0])
        elif mark[0] == ",":
            cuts += [mark.start()] * (not opened)
        elif opened and (mark[0] == ">") == (opened[-1] == "<"):
            opened.pop()
    ends = zip(cuts, [*cuts[1:], len(text)], strict=True)
    return [text[start + 1 : end].strip() for start, end in ends] if text.strip() else []


def _may_be(scope: str, owner: str) -> bool:
    """A namespace that a macro names may be any."""
    return not owner or f"::{scope}".endswith(f"::{owner}::") or bool(_MACRO_SCOPE.search(scope))


def _parameter(text: str) -> CppParameter:
    declared = re.sub(r"\[++[^][]*+\]++", "", text.partition("=")[0]).strip()
    named = re.fullmatch(r"(.*[\s&*>])(\w++)", declared, re.DOTALL)
    if not named or named[2] in _TYPE_WORDS or named[1].strip() == "const":
        return CppParameter(declared, "")
    return CppParameter(named[1], named[2])


def _suits(path: str, device: str) -> int:
    """Libraries often give one name to a function's CPU and GPU forms, in different files."""
    words = re.split(r"[\W_]", path.upper())
    is_gpu = words[-1] in ("CU", "CUH", "HIP")
    if not device or device == "CPU":
        return ("CPU" in words) - is_gpu if device else 0
    return (device in words) + is_gpu - ("CPU" in words)
