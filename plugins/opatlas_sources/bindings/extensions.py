"""Reads module names from `setup.py`, for C++ code that lets the build name its module."""

import ast
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_LARGEST_SCRIPT = 1 << 20


def extension_names(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """Map each file to the extension that a `setup.py` above it lists it in, if only one does."""
    listed = cache(_extensions)
    found = {}
    for path in paths:
        file = Path(os.path.abspath(root / path))
        names = {name for folder in file.parents for name, of in listed(folder) if of == file}
        if len(names) == 1:
            found[path] = names.pop()
    return found


def _extensions(folder: Path) -> list[tuple[str, Path]]:
    """List (name, source file) for each call like `CUDAExtension(name, sources)` in `setup.py`."""
    script, found = folder / "setup.py", []
    # The names are optional, so a script that cannot be read is not an error.
    with (
        suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        is_readable = script.is_file() and script.stat().st_size < _LARGEST_SCRIPT
        for call in ast.walk(ast.parse(script.read_bytes() if is_readable else "")):
            if not (isinstance(call, ast.Call) and ast.unparse(call.func).endswith("Extension")):
                continue
            given = dict(zip(("name", "sources"), call.args, strict=False))
            given |= {word.arg or "": word.value for word in call.keywords}
            match given:
                case {"name": ast.Constant(str(name)), "sources": sources}:
                    texts = (n.value for n in ast.walk(sources) if isinstance(n, ast.Constant))
                    found += [(name, folder / text) for text in texts if isinstance(text, str)]
    return found
