"""Dumps Paddle's registry. Runs in the framework's interpreter."""

from __future__ import annotations

import ast
import gc
import importlib
import inspect
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

_MODULES = (
    "paddle paddle.nn.functional paddle.linalg paddle.fft paddle.signal paddle.vision.ops "
    "paddle.geometric paddle.sparse paddle.sparse.nn.functional paddle.nn.quant paddle.incubate "
    "paddle.incubate.nn.functional paddle.metric paddle.text"
)
_HELPER_DEPTH = 2
_INTEGERS = ("int8", "int16", "int32", "int64", "uint8")


def probe() -> dict[str, Any]:
    gc.disable()  # the collector would scan all of Paddle's objects many times
    import paddle
    from paddle.base import core, framework

    names = sorted(core.get_all_op_names())
    kernels = core._get_registered_phi_kernels("all")
    functions = _functions(paddle, set(names))
    return {
        "version": paddle.__version__,
        "commit": paddle.version.commit,
        "kernel_names": {name: core._get_phi_kernel_name(name) for name in names},
        "needs_kernel": sorted(core.get_all_op_names("phi") + core.get_all_op_names("fluid")),
        "kernels": kernels,
        "compiled": dir(core.eager.ops),
        "functions": functions,
        "converted": _converted(paddle, functions, kernels),
        "protos": {
            proto.type: _proto(proto, core.get_op_attrs_default_value(proto.type.encode()))
            for proto in framework.get_all_op_protos()
        },
    }


def _proto(proto: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        "comment": proto.comment,
        "inputs": [_fields(variable) for variable in proto.inputs],
        "outputs": [_fields(variable) for variable in proto.outputs],
        "attrs": [_fields(attr) for attr in proto.attrs],
        # JSON has no infinity, so values travel as text.
        "defaults": {name: _texts(value) for name, value in defaults.items()},
    }


def _fields(message: Any) -> dict[str, Any]:
    return {
        field.name: field.enum_type.values_by_number[value].name if field.enum_type else value
        for field, value in message.ListFields()
    }


def _texts(value: Any) -> str | list[str]:
    return [str(item) for item in value] if isinstance(value, list) else str(value)


def _converted(paddle: Any, functions: dict[str, str], kernels: Any) -> dict[str, list[str]]:
    """Integer types that run without a kernel, as in `paddle.sin`. No registry shows them."""
    paddle.set_device("cpu")
    found: dict[str, list[str]] = {}
    for path, name in functions.items():
        keys = [key for key in kernels.get(name, ()) if key.startswith("(CPU")]
        is_own = path in (f"paddle.{name}", f"paddle.nn.functional.{name}")
        if name in found or not is_own or not keys or "int" in "".join(keys):
            continue
        function = attrgetter(path.partition(".")[2])(paddle)
        if not inspect.isfunction(function) or _first_parameter(function) not in ("x", "args"):
            continue  # the function's first argument is no tensor
        for kind in _INTEGERS:
            for others in ((), (1,)):
                with suppress(Exception):
                    function(paddle.ones([2, 2], kind), *others)
                    found.setdefault(name, []).append(kind)
                    break
    return found


def _first_parameter(function: Any) -> str:
    return next(iter(inspect.signature(function).parameters), "")


def _functions(paddle: Any, registered: set[str]) -> dict[str, str]:
    """What each public function runs, by its name in `paddle._C_ops`."""
    public: list[tuple[str, Any]] = []
    for place in _MODULES.split():
        with suppress(ImportError):
            module = importlib.import_module(place)
            public += [(f"{place}.{n}", getattr(module, n, None)) for n in sorted(module.__all__)]
    methods = (name for name in dir(paddle.Tensor) if not name.startswith("_"))
    public += [(f"paddle.Tensor.{name}", getattr(paddle.Tensor, name)) for name in methods]
    found = {}
    for path, function in public:
        name = ("sparse_" if ".sparse." in path else "") + path.rpartition(".")[2].rstrip("_")
        if inspect.isbuiltin(function) and function is getattr(paddle._C_ops, name, None):
            found[path] = name
        elif inspect.isfunction(function):
            found[path] = _operator(name, function, name in registered)
    return {path: operator for path, operator in found.items() if operator}


def _operator(name: str, function: Any, has_namesake: bool) -> str:
    reached = _reached(function, _HELPER_DEPTH)
    pool = name[name.find("pool") :] if "_pool" in name else name  # `max_pool2d` runs `pool2d`
    for own in (name, function.__name__.strip("_"), pool):
        if own in reached:
            return own
    # The operator of its name is an old one: `cross_entropy` runs `cross_entropy_with_softmax`.
    if has_namesake and (successors := sorted(other for other in reached if name in other)):
        return min(successors, key=len)
    return _only_step(function)


@lru_cache(maxsize=None)
def _reached(function: Any, depth: int) -> frozenset[str]:
    """The operators that a function names, itself or through the functions that it calls."""
    definition = _definition(function)
    reached = set(map(_compiled, ast.walk(definition) if definition else ())) - {""}
    for call in _calls(function) if depth else ():
        if helper := _helper(function, call.func):
            reached |= _reached(helper, depth - 1)
    return frozenset(reached)


def _only_step(function: Any) -> str:
    """The one operator that a function hands its input to, as `paddle.mm` does to `matmul`."""
    if not (definition := _definition(function)):
        return ""
    names = [node for node in ast.walk(definition) if isinstance(node, ast.Name)]
    untouched = {arg.arg for arg in definition.args.args[:1]}
    untouched -= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    calls = _calls(function)
    given = [call for call in calls if call.args and getattr(call.args[0], "id", "") in untouched]
    if operators := {_compiled(call.func) for call in calls} - {""}:
        is_only = len(operators) == 1 and any(_compiled(call.func) for call in given)
        return operators.pop() if is_only else ""
    last = definition.body[-1]
    forwarded = last.value if isinstance(last, ast.Return) and len(definition.body) <= 2 else None
    if isinstance(forwarded, ast.Call) and forwarded in given and len(calls) == 1:
        helper = _helper(function, forwarded.func)
        return _only_step(helper) if helper else ""
    return ""


def _compiled(node: ast.AST) -> str:
    """The name in `_C_ops.NAME`. An in-place form counts as its operator."""
    if not isinstance(node, ast.Attribute):
        return ""
    module = getattr(node.value, "id", "") or getattr(node.value, "attr", "")
    return node.attr.rstrip("_") if module == "_C_ops" else ""


def _helper(caller: Any, node: ast.AST) -> Any:
    """The Python function that `NAME` or `paddle.NAME` stands for."""
    scope, found = inspect.unwrap(caller).__globals__, None
    if isinstance(node, ast.Name):
        found = scope.get(node.id)
    elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "paddle":
        found = getattr(scope.get("paddle"), node.attr, None)
    return found if inspect.isfunction(found) and found is not caller else None


@lru_cache(maxsize=None)
def _calls(function: Any) -> list[ast.Call]:
    definition = _definition(function)
    nodes = (node for line in definition.body for node in ast.walk(line)) if definition else ()
    return [node for node in nodes if isinstance(node, ast.Call)]


def _definition(function: Any) -> ast.FunctionDef | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _definitions(code.co_filename).get(code.co_firstlineno) if code else None


@lru_cache(maxsize=None)
def _definitions(file: str) -> dict[int, ast.FunctionDef]:
    """Map a file's functions by their first line, which is that of the first decorator."""
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError):
        return {}
    found = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    return {min([f.lineno, *(d.lineno for d in f.decorator_list)]): f for f in found}
