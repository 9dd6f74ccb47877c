"""A backend's function as the text of a script. It needs only the standard library."""

from __future__ import annotations

import ast
import inspect
import os
import sys
from typing import Any


def prepare_code(module: str, name: str, found: Any, options: dict[str, str]) -> str:
    """Python that defines `prepare`. It imports a user's code, and copies a built-in."""
    shown = {k: v for k, v in options.items() if "/" not in v and "\\" not in v}  # no paths
    if module.startswith("opatlas_worker."):
        if sys.version_info < (3, 9):
            return ""
        code = _without_our_imports(found)
    else:
        stem = os.path.basename(module)[:-3] if module.endswith(".py") else module
        name = name or "prepare"
        code = f"from {stem} import {name}"
        if not all(map(str.isidentifier, stem.split("."))):
            code = f"import importlib\n{name} = importlib.import_module({stem!r}).{name}"
    if shown:
        return f"{code}\nimport functools\nprepare = functools.partial({name}, **{shown})\n"
    return f"{code}\n" if name == "prepare" else f"{code}\nprepare = {name}\n"


class _Unwrapped(ast.NodeTransformer):
    """Removes type annotations, and each `with failing_at(...)` around its body."""

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        return node.body if "failing_at" in ast.dump(node.items[0]) else node

    def visit_Assign(self, node: ast.Assign) -> Any:
        return None if getattr(node.targets[0], "id", "") == "causes" else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        return ast.arg(node.arg)


def _without_our_imports(function: Any) -> str:
    """The function, after the imports and definitions of its module that it uses."""
    statements = (
        _Unwrapped().visit(ast.parse(inspect.getsource(sys.modules[function.__module__]))).body
    )
    needed, kept = {function.__name__}, []
    for _ in statements:
        kept = [each for each in statements if not needed.isdisjoint(_defined(each))]
        needed |= {n.id for each in kept for n in ast.walk(each) if isinstance(n, ast.Name)}
    return "\n\n".join(ast.unparse(each) for each in kept)


def _defined(statement: Any) -> list[str]:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [alias.name for alias in statement.names]
    if isinstance(statement, ast.Assign):
        return [getattr(target, "id", "") for target in statement.targets]
    return [getattr(statement, "name", "")]
