"""A backend's function as the text of a script. It needs only the standard library."""

from __future__ import annotations

import ast
import inspect
import os
import sys
from typing import Any


def prepare_code(module: str, name: str, options: dict[str, str]) -> str:
    """Python that defines `prepare` as `name`, which may be dotted. It copies a built-in."""
    stem = os.path.basename(module)[:-3] if module.endswith(".py") else module
    imported = name.partition(".")[0]
    if module.startswith("opatlas_worker."):
        if sys.version_info < (3, 9):
            return ""
        code = _copied(module, name)
    elif all(map(str.isidentifier, stem.split("."))):
        code = f"from {stem} import {imported}"
    else:
        code = f"import importlib\n{imported} = importlib.import_module({stem!r}).{imported}"
    if shown := {k: v for k, v in options.items() if "/" not in v and "\\" not in v}:  # no paths
        return f"{code}\nimport functools\nprepare = functools.partial({name}, **{shown})\n"
    return f"{code}\n" if name == "prepare" else f"{code}\nprepare = {name}\n"


class _Unwrapped(ast.NodeTransformer):
    """Replaces each `with failing_at(...)` by its body, so that a script needs no opatlas."""

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        return node.body if "failing_at" in ast.dump(node.items[0]) else node


def _copied(module: str, name: str) -> str:
    """A function, after the plain imports of its module."""
    body = _Unwrapped().visit(ast.parse(inspect.getsource(sys.modules[module]))).body
    kept = (s for s in body if isinstance(s, ast.Import) or getattr(s, "name", "") == name)
    return "\n".join(["from typing import Any", *map(ast.unparse, kept)])
