"""Finds what Python programs call each operator. Runs in the framework's interpreter."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import linecache
import re
from types import FunctionType
from typing import Any, Iterator

_MODULES = ("fft", "linalg", "nested", "sparse", "special", "nn.functional")
_PROPERTIES = {"T": "numpy_T", "H": "matrix_H"}


def aten_aliases(torch: Any, known: set[str]) -> dict[str, list[str]]:
    """List each operator's Python names, the usual one first. `known` has the names in `aten`."""
    uses = [
        (operator, prefix, name, function)
        for prefix, name, function in _public(torch)
        for operator in _operators(torch, name, function, known)
    ]
    documented = {op for op, _, name, function in uses if op == name and function.__doc__}
    ranked = []
    for operator, prefix, name, function in uses:
        # `normalize` ends with a division, but `div` has a function of its own.
        if operator in documented and not name.startswith(operator):
            continue
        doc = function.__doc__ or ""
        is_copy = prefix == "torch" and vars(torch.nn.functional).get(name) is function
        is_minor = not doc or is_copy or "Alias for :func:`torch.nn." in doc
        rank = is_minor, prefix == "torch.Tensor", not operator.endswith(name), prefix != "torch"
        ranked.append((rank, f"{prefix}.{name}", operator))
    found: dict[str, list[str]] = {}
    for _, alias, operator in sorted(ranked):
        found.setdefault(f"aten::{operator}", []).append(alias)
    for layer, function in _layers(torch, {alias for _, alias, _ in ranked}):
        for aliases in found.values():
            if function in aliases:
                aliases.append(layer)
    return found


def _layers(torch: Any, functions: set[str]) -> Iterator[tuple[str, str]]:
    """Each class of `torch.nn` and the function of its name: `BatchNorm2d` and `batch_norm`."""
    by_letters = {name.replace("_", ""): name for name in functions if not name.endswith("_")}
    for name, layer in sorted(vars(torch.nn).items()):
        if isinstance(layer, type) and issubclass(layer, torch.nn.Module):
            stems = name.lower(), re.sub(r"([123]d|loss)$", "", name.lower())
            paths = (f"torch.{m}{stem}" for stem in stems for m in ("nn.functional.", ""))
            for path in [path for path in paths if path in by_letters][:1]:
                yield f"torch.nn.{name}", by_letters[path]


def _public(torch: Any) -> Iterator[tuple[str, str, Any]]:
    for prefix in ("torch", *(f"torch.{module}" for module in _MODULES)):
        for name, function in vars(importlib.import_module(prefix)).items():
            if not name.startswith("_"):
                yield prefix, name, function
    for name in dir(torch.Tensor):
        if not name.startswith("_") or name.endswith("__"):
            yield "torch.Tensor", name, inspect.getattr_static(torch.Tensor, name)


def _operators(torch: Any, name: str, function: Any, known: set[str]) -> set[str]:
    if _is_binding(function):
        return {_PROPERTIES.get(function.__name__, function.__name__)} & known
    if not isinstance(function, FunctionType) or name.startswith("_"):
        return set()
    called = set(_passes_on_to(torch, function, name, set())) & known
    if name in called:
        return {name}
    return {op for op in called if not (op.endswith("_") and op[:-1] in called)}


def _is_binding(function: Any) -> bool:
    kinds = ("builtin_function_or_method", "method_descriptor", "getset_descriptor")
    return type(function).__name__ in kinds


def _passes_on_to(torch: Any, function: Any, name: str, seen: set[Any]) -> Iterator[str]:
    """The bindings that a function hands its input to, and whose result it returns.

    `softmin` returns `(-input).softmax(dim)`, so it is no name for softmax.
    """
    function = inspect.unwrap(function)
    if function in seen or not isinstance(function, FunctionType):
        return
    seen.add(function)
    # `max_pool2d` and `unique` choose between two functions by a flag.
    choices = inspect.getclosurevars(function).nonlocals if function.__closure__ else {}
    for choice in choices.values():
        yield from _passes_on_to(torch, choice, name, seen)
    code = function.__code__
    if not (definition := _definitions(code.co_filename).get(code.co_firstlineno)):
        return
    for node in ast.walk(definition):
        # `einsum` rearranges its operands for `_VF.einsum`; a method may call `super()`.
        is_namesake = isinstance(node, ast.Attribute) and node.attr == name
        if is_namesake and _dotted(node)[:1] in (["torch"], ["_VF"], []):
            yield name
    inputs = code.co_varnames[: code.co_argcount]
    for call in _results(definition):
        if not (isinstance(call, ast.Call) and (path := _dotted(call.func))):
            continue
        first = call.args[0] if call.args else call.keywords[0].value if call.keywords else None
        if path[0] in inputs and len(path) == 2:
            target = inspect.getattr_static(torch.Tensor, path[1], None)
        elif path == [f"_{name}"] or (isinstance(first, ast.Name) and first.id in inputs):
            target = function.__globals__.get(path[0])
            for part in path[1:]:
                target = getattr(target, part, None)
        else:
            continue
        if _is_binding(target):
            yield target.__name__
        elif path[-1].startswith("_") or path[-1] == name:
            yield from _passes_on_to(torch, target, name, seen)


def _results(definition: ast.FunctionDef) -> Iterator[ast.expr]:
    """The expressions that a function returns, directly or through a variable."""
    nodes = list(ast.walk(definition))
    pending = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    followed = {argument.arg for argument in definition.args.args}
    while pending:
        value = pending.pop()
        if isinstance(value, ast.IfExp):
            pending += [value.body, value.orelse]
        elif isinstance(value, ast.Tuple):
            pending += value.elts[:1]
        elif isinstance(value, ast.Subscript):
            pending.append(value.value)
        elif not isinstance(value, ast.Name):
            yield value
        elif value.id not in followed:
            followed.add(value.id)
            for node in nodes:
                if isinstance(node, ast.Assign):
                    target = node.targets[0]
                    target = target.elts[0] if isinstance(target, ast.Tuple) else target
                    if _dotted(target) == [value.id]:
                        pending.append(node.value)


def _dotted(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


@functools.lru_cache(maxsize=None)
def _definitions(file: str) -> dict[int, ast.FunctionDef]:
    """A file's functions and methods by first line; none where the source is not installed."""
    body = ast.parse("".join(linecache.getlines(file))).body
    blocks = [node for node in body if isinstance(node, (ast.ClassDef, ast.If))]
    members = [member for block in blocks for member in ast.iter_child_nodes(block)]
    return {
        min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]): node
        for node in (*body, *members)
        if isinstance(node, ast.FunctionDef)
    }
