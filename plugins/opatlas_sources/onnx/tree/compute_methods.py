"""Finds a kernel class's `Compute` or `ComputeInternal` method, or that of a base class."""

import re
from posixpath import commonpath

from opatlas.model import Location
from opatlas.scanning.cpp import Branch

_METHODS = ("Compute", "ComputeInternal")
_IN_CLASS = re.compile(r"Status\s+Compute(?:Internal)?\s*\([^;{}]{0,200}([;{])")
_IN_MACRO = re.compile(r"Status\s+[^;(){}]{1,200}::Compute(?:Internal)?\s*\([^;{}]{0,200}\{")
_BASE = re.compile(r"public\s+(?:\w*::)*(\w+)")
_SYMBOL = re.compile(r"(?:\w*::)*(\w*)(.*)")


def body_of(symbol: str, path: str, branch: Branch) -> Location | None:
    """Search the files that `path` includes, nearest first, since providers reuse class names."""
    files = branch.unit.files
    name, template = next(_SYMBOL.finditer(symbol.replace(" ", ""))).groups()
    pending = [name]
    for name in pending:
        holders = [each for each, file in files.items() if name in file.words]
        for holder in sorted(holders, key=lambda each: -len(commonpath([each, path]))):
            text, symbols = files[holder].text, branch.symbols(holder)
            lines: dict[str, int] = {}  # by the template arguments of each specialization
            for each in symbols:
                is_method = each.name in _METHODS and each.kind == "function"
                if is_method and f"::{each.scope}".endswith(f"::{name}::"):
                    head = "".join(text[each.at : each.opened].split()).rpartition("::Compute")[0]
                    is_general = re.search(r"[^<]>\s*Status\s*$", text[each.start : each.at])
                    lines.setdefault("" if is_general else head.partition(name)[2], each.line)
            only = min(lines.values()) if len(lines) == 1 else None
            if line := lines.get(template) or lines.get("") or only:
                return Location(holder, line)
            if declared := next((s for s in symbols if (s.name, s.kind) == (name, "class")), None):
                method = _IN_CLASS.search(text, declared.opened, declared.end)
                if method and method[1] == "{":
                    return Location(holder, text.count("\n", 0, method.start()) + 1)
                bases = [] if method else _BASE.findall(text, declared.at, declared.opened)
                # Skip a provider's common base, such as CudaKernel, which only forwards the call.
                pending += [b for b in bases if not b.endswith("Kernel") and b not in pending]
                break
    # A file may generate the methods of all its classes with one macro.
    generated = [
        macro.line + macro.rest.count("\n", 0, method.start())
        for macro in files[path].defines
        for method in _IN_MACRO.finditer(macro.rest)
    ]
    return Location(path, generated[0]) if len(generated) == 1 else None
