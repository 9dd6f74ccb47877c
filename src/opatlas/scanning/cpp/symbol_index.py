"""The index of a tree's functions, classes and macros, which finds and reads them by name."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from opatlas.model import Location
from opatlas.scanning.cpp.comments import documentation, shared_documentation
from opatlas.scanning.cpp.file_symbols import GROUP, FileSummary, Symbol, blanked, symbols_of
from opatlas.scanning.cpp.includes import shared_depth
from opatlas.scanning.cpp.macros import parse_macro
from opatlas.scanning.cpp.source_file import SourceFile

_GROUP = re.compile(GROUP)
_BRACKET_OR_COMMA = re.compile(r"[][(){},]|(?<=\w)<(?![<=\s])|(?<!-)>")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_MACRO_SCOPE = re.compile(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+::$")
RAISES_ONLY = re.compile(
    r"\s*\{\s*(throw\b|(?!\w*CHECK)\w*(AT|THROW|FATAL)_ERROR\s*\(|\w*(CHECK|ASSERT|assert)\w*\s*\(\s*(false|0)\s*[,)&])"
    r"[^;]*;\s*(return\b[^;]*;\s*)?\}\s*"
)
_DISABLED = re.compile(r"#[ \t]*if 0\b[^#]*(?=#[ \t]*(else|endif))")
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|endif)", re.MULTILINE)
_TYPE_WORDS = ("int", "long", "short", "char", "float", "double", "bool", "const", "Tensor")


class CppParameter(NamedTuple):
    type: str
    name: str  # empty for an unnamed parameter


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
        """The code after the parameters, with comments and strings blanked out."""
        return self._code[self._group.end() if self._group else 0 :]

    @property
    def returns(self) -> str:
        trailing = re.match(r"[\w\s]*->([^{;]*)", self.body)
        return trailing[1] if trailing else blanked(self._before)

    @property
    def only_raises(self) -> bool:
        return bool(RAISES_ONLY.fullmatch(self.body))

    @property
    def _gap(self) -> str:
        return self._before[: len(self._before) - len(blanked(self._before).lstrip())]

    @property
    def shared_doc(self) -> str:
        """The doc above a run of declarations, one for each device, that starts with this one."""
        return shared_documentation(_DIRECTIVE.sub("", self._gap))

    @property
    def doc(self) -> str:
        gap = self._gap
        doc = documentation(_DIRECTIVE.split(gap if self.symbol.start else f"\n{gap}")[-1])
        # A lone remark on a parameter, such as "x must be contiguous", is not the function's doc.
        remark = re.fullmatch(r"(\w+)\b.*(?:must|should|is|are) .*", doc)
        return "" if remark and any(p.name == remark[1] for p in self.parameters) else doc


class SymbolIndex:
    def __init__(self, files: Mapping[str, FileSummary], load: Callable[[str], SourceFile]) -> None:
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
        """Whether the tree includes HIP headers and almost none of CUDA's."""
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
        """Return the symbols that a name most likely means in the file `near`; several on a tie."""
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
        """Whether the function only raises an error, in every build and specialization."""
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
                offsets = (
                    start + at for at in (member.start, member.at, member.opened, member.end)
                )
                line = owner.line + text.count("\n", owner.at, start + member.at)
                yield path, Symbol(name, f"{owner.scope}{owner.name}::", "function", line, *offsets)

    def _read(self, path: str, symbol: Symbol) -> CppFunction:
        text = self._load(path).text
        return CppFunction(
            symbol, path, text[symbol.at : symbol.end], text[symbol.start : symbol.at]
        )

    def _macro(self, name: str, near: str) -> list[CppFunction]:
        """Return each definition of a macro that the file `near` sees, read as a function."""
        paths = self._macros.get(name, [])
        if len(paths) > 1:
            included = self._included(near)
            paths = [path for path in included if path in paths][:1]
        macros, symbol = [], Symbol(name, "", "prototype", 0, 0, 0, 0, 0)
        for definition in self._load(paths[0]).defines if paths else ():
            if definition.name == name:
                code = definition.rest[len(name) :].replace("\\\n", " ").replace("#", " ")
                is_object_like = parse_macro(definition).parameters is None
                macros.append(CppFunction(symbol, near, f"(){code}" if is_object_like else code))
        return macros

    def _included(self, path: str) -> list[str]:
        reached = [path]
        for each in reached:
            headers = self._files[each].headers.values() if each in self._files else ()
            reached += [header for header in headers if header not in reached]
        return reached


def plain_name(code: str) -> str:
    """Strip `&` and template arguments from a name: `&a::f<2>` becomes `a::f`."""
    return re.sub(r"<.*>|[\s&]", "", code).removeprefix("::")


def closeness(path: str, near: str) -> tuple[int, int]:
    """Score how close two files are: by shared folders, then by a shared start of the name."""
    stem, own = path.rpartition(".")[0], near.rpartition(".")[0]
    return shared_depth(path, near), len(stem) if f"{own}_".startswith(f"{stem}_") else 0


def split_list(text: str) -> list[str]:
    """Split the text of an argument or parameter list at its top-level commas."""
    opened: list[str] = []
    cuts = [-1]
    for mark in _BRACKET_OR_COMMA.finditer(text):
        if mark[0] in "([{<":
            opened.append(mark[0])
        elif mark[0] == "," and not opened:
            cuts.append(mark.start())
        elif mark[0] != "," and opened and (mark[0] == ">") == (opened[-1] == "<"):
            opened.pop()
    ends = zip(cuts, [*cuts[1:], len(text)], strict=True)
    return [text[start + 1 : end].strip() for start, end in ends] if text.strip() else []


def _may_be(scope: str, owner: str) -> bool:
    """Whether `owner::` can refer to a scope. A namespace named by a macro matches any owner."""
    return not owner or f"::{scope}".endswith(f"::{owner}::") or bool(_MACRO_SCOPE.search(scope))


def _parameter(text: str) -> CppParameter:
    declared = re.sub(r"\[++[^][]*+\]++", "", text.partition("=")[0]).strip()
    named = re.fullmatch(r"(.*[\s&*>])(\w++)", declared, re.DOTALL)
    if not named or named[2] in _TYPE_WORDS or named[1].strip() == "const":
        return CppParameter(declared, "")
    return CppParameter(named[1], named[2])


def _suits(path: str, device: str) -> int:
    """Score how well a file's name fits a device, to choose among functions with one name."""
    words = re.split(r"[\W_]", path.upper())
    is_gpu = words[-1] in ("CU", "CUH", "HIP")
    if not device or device == "CPU":
        return ("CPU" in words) - is_gpu if device else 0
    return (device in words) + is_gpu - ("CPU" in words)
