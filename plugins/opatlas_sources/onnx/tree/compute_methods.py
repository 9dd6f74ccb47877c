"""Where a kernel's class computes: its `Compute` or `ComputeInternal`, or that of a base."""

import re
from collections.abc import Mapping
from functools import lru_cache
from posixpath import commonpath
from typing import NamedTuple

from opatlas.model import Location
from opatlas.scanning.cpp import Branch

_COMPUTE = r"Compute(?:Internal)?\s*\([^;{}]{0,200}"
_OUTSIDE = re.compile(rf"Status\s+(?:\w+::)*(\w+)(<[^;(){{}}]{{0,200}}>)?::{_COMPUTE}\{{")
_INSIDE = re.compile(rf"Status\s+{_COMPUTE}([;{{])")
_CLASS = re.compile(r"\n(?:template <[^\n]*> )?(?:class|struct) (\w+)([^;{}()]{0,400})\{")
_BASE = re.compile(r"public\s+(?:\w*::)*(\w+)")
_IN_MACRO = "#define"  # stands for the class of a method that a macro defines
_SYMBOL = re.compile(r"(?:\w*::)*(\w*)(.*)")


class _Class(NamedTuple):
    line: int | None  # of a method that is defined in the class
    bases: list[str]  # none if it has a method of its own


def body_of(symbol: str, path: str, branch: Branch) -> Location | None:
    """Searches what the file at `path` includes. Providers reuse names, so near files win."""
    files = branch.unit.files
    name, template = next(_SYMBOL.finditer(symbol.replace(" ", ""))).groups()
    pending, seen = [name], set()
    for name in pending:
        holders = [each for each, file in files.items() if name in file.words]
        holders.sort(key=lambda each: -len(commonpath([each, path])))
        for holder in holders:
            if (holder, name) in seen:
                continue
            methods, classes = _contents(files[holder].text)
            lines = methods.get(name, {})
            only = min(lines.values()) if len(lines) == 1 else None
            if line := lines.get(template) or lines.get("") or only:
                return Location(holder, line)
            if declared := classes.get(name):
                if declared.line:
                    return Location(holder, declared.line)
                seen.add((holder, name))
                # A provider's common base, such as CudaKernel, only passes the call on.
                pending += (base for base in declared.bases if not base.endswith("Kernel"))
                break
    # A file may stamp out the methods of all its classes with one macro.
    stamped = _contents(files[path].text)[0].get(_IN_MACRO, {})
    return Location(path, min(stamped.values())) if len(stamped) == 1 else None


@lru_cache(maxsize=1024)
def _contents(text: str) -> tuple[Mapping[str, Mapping[str, int]], Mapping[str, _Class]]:
    """The lines of a file's methods, by class and specialization; and its classes."""

    def line_at(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    methods: dict[str, dict[str, int]] = {}
    for method in _OUTSIDE.finditer(text):
        before = text[max(method.start() - 200, 0) : method.start()].rstrip()
        is_general = before.endswith(">") and not before.endswith("<>")
        name, template = method[1], "" if is_general else re.sub(r"\s", "", method[2] or "")
        if before.endswith("\\"):
            name, template = _IN_MACRO, str(method.start())
        methods.setdefault(name, {}).setdefault(template, line_at(method.start()))
    classes: dict[str, _Class] = {}
    for head in _CLASS.finditer(text):
        own = _INSIDE.search(text, head.end(), text.find("\n}", head.end()) + 1)
        line = line_at(own.start()) if own and own[1] == "{" else None
        classes.setdefault(head[1], _Class(line, [] if own else _BASE.findall(head[2])))
    return methods, classes
