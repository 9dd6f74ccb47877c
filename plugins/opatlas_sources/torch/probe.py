"""Dumps PyTorch's dispatcher, or what a target adds to it. Runs in the framework's interpreter."""

from __future__ import annotations

import ctypes
import dis
import functools
import inspect
import os
import re
import runpy
import sys
from types import FrameType, FunctionType, ModuleType
from typing import Any, Iterator

# Kernels that another has replaced are marked `(inactive)`, and do not match.
_KERNEL = re.compile(r"^(\w+)(?:\[alias\])?: (.*?) :: [\s\S]*?\[ ([a-z ]*)\]$", re.MULTILINE)
# The modules that register on behalf of an operator's author.
_MACHINERY = re.compile(
    r"(torch\.(library|_library|_custom_ops?|_compile|_dynamo\.eval_frame)"
    r"|functools|contextlib|warnings|typing_extensions)(\.|$)"
)
# The MPS and XPU backends list in one file the operators that they hand to the CPU.
_FALLBACK = re.compile(
    r"^(\w+): [^\n]*(?:MPS|XPU)Fallback\.\w+:\d+ :: .*\[ boxed \]$", re.MULTILINE
)
_RENAMED = {"log_sigmoid": "logsigmoid"}
_SCHEMA = "schema"  # a key for the schema, next to the dispatch keys


def probe(target: str = "", folder: str = "") -> dict[str, Any]:
    """`target` is a module to import from `folder` or, without a folder, a library to load."""
    import torch

    if int(torch.__version__.partition(".")[0]) < 2:
        raise RuntimeError(
            f"PyTorch {torch.__version__} cannot list its operators; 2.0 and later can"
        )
    stubs = set() if target else _neighbour("stubs_probe.py")["stubs"](torch)
    before = {name: _registered(torch, name) for name in _names(torch)} if target else {}
    places = _record_places(torch)
    if target:
        load_target(target, folder)
    overloads = []
    for name in _names(torch):
        registered, known = _registered(torch, name), before.get(name, {})
        added = {
            key: places.get((name, key)) or _place_of(debug)
            for key, debug in registered.items()
            if (name, key) in places or known.get(key) != debug
        }
        for key, place in added.items():
            if (name, key) in stubs:
                place["raises"] = True
            if "Fallback." in place.get("file", ""):
                place["on_host"] = key in _FALLBACK.findall(torch._C._dispatch_dump(name))
        if added:
            overloads.append(_overload(torch, name, _SCHEMA in registered, added))
    names = sorted({overload["name"].partition(".")[0] for overload in overloads})
    backends = {
        "CPU": True,
        "CUDA": torch.version.cuda or torch.version.hip,
        "MPS": torch.backends.mps.is_built(),
        "XPU": getattr(torch.version, "xpu", None),
    }
    return {
        "version": str(torch.__version__),
        "revision": torch.version.git_version,
        "folder": os.path.dirname(torch.__file__),
        "devices": [device for device, is_built in backends.items() if is_built],
        "overloads": overloads,
        "docs": _wrapper_docs(names, target) if target else _api_docs(torch, names),
        "aliases": _wrapper_names(names, target) if target else _api_names(torch, names),
        "lacks": _lacking(torch),
        "vendor": getattr(torch._C, "_get_privateuse1_backend_name", str)(),
    }


def _neighbour(file: str) -> dict[str, Any]:
    return runpy.run_path(os.path.join(os.path.dirname(__file__), file))


def _lacking(torch: Any) -> list[str]:
    """The build options that are off."""
    states = {
        "USE_ROCM": torch.version.hip,
        "USE_CUDNN": torch.backends.cudnn.is_available() and not torch.version.hip,
        "USE_MKLDNN": torch.backends.mkldnn.is_available(),
    }
    return [option for option, is_on in states.items() if not is_on]


def load_target(target: str, folder: str = "") -> None:
    if folder:
        sys.path.insert(0, folder)
        __import__(target)
        return
    try:
        ctypes.CDLL(target)
    except OSError as error:
        raise OSError(str(error)) from None  # the fault is not at a line of ctypes


def _names(torch: Any) -> list[str]:
    return sorted(torch._C._dispatch_get_all_op_names())


def _registered(torch: Any, name: str) -> dict[str, str]:
    """Where the dispatcher says that the schema and each kernel come from."""
    dump = torch._C._dispatch_dump(name)
    found = {key: debug for key, debug, how in _KERNEL.findall(dump) if "fallthrough" not in how}
    if schema := re.search(r"^debug: (.*)", dump, re.MULTILINE):
        found[_SCHEMA] = schema[1]
    return found


def _place_of(debug: str) -> dict[str, Any]:
    match = re.fullmatch(r"registered at (.*):(\d+)", debug)
    return {"file": match[1], "line": int(match[2])} if match else {}


def _overload(torch: Any, name: str, has_schema: bool, added: dict[str, Any]) -> dict[str, Any]:
    operator, _, overload = name.partition(".")
    schema, tags = "", []
    if has_schema:
        schema = str(torch._C._dispatch_find_schema_or_throw(operator, overload).schema())
        found = torch._C._get_operation_overload(operator, overload)
        tags = sorted({tag.name for tag in found[2]}) if found else []
    custom = getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}).get(name)
    if custom is not None:
        added = _custom_op_places(torch, custom, added)
    place = added.pop(_SCHEMA, None)
    return {"name": name, "schema": schema, "tags": tags, "place": place, "kernels": added}


def _custom_op_places(torch: Any, custom: Any, added: dict[str, Any]) -> dict[str, Any]:
    functions = {_SCHEMA: custom._init_fn}
    for device, function in custom._backend_fns.items():
        key = torch._C._dispatch_key_for_device(device) if device else "CompositeExplicitAutograd"
        functions[key] = function
    # Unless their author fills them in, these two keys hold a kernel that only raises an error.
    filled = {"Meta": custom._abstract_fn, "Autograd": custom._backward_fn}
    return {
        key: _function_place(functions.get(key)) or place
        for key, place in added.items()
        if filled.get(key, True)
    }


def _record_places(torch: Any) -> dict[tuple[str, str], dict[str, Any]]:
    """The dispatcher knows only where a `Library` was made, so watch each call to it."""
    places: dict[tuple[str, str], dict[str, Any]] = {}
    library = torch.library.Library
    define, impl = library.define, library.impl

    def qualified(namespace: str, name: Any) -> str:
        text = name if isinstance(name, str) else name.name()
        return f"{namespace}::{text.partition('(')[0].rpartition('::')[2].strip()}"

    @functools.wraps(define)
    def recording_define(self: Any, schema: str, *rest: Any, **options: Any) -> Any:
        result = define(self, schema, *rest, **options)
        places[qualified(self.ns, schema), _SCHEMA] = _caller()
        return result

    @functools.wraps(impl)
    def recording_impl(
        self: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any
    ) -> Any:
        result = impl(self, op_name, fn, dispatch_key, **options)
        key = dispatch_key or self.dispatch_key or "CompositeImplicitAutograd"
        place, kernel = _caller(), _function_place(fn)
        # One of PyTorch's own functions, used as a kernel, would make the kernel seem PyTorch's.
        if kernel and (
            kernel["file"] == place["file"] or not kernel["symbol"].startswith("torch.")
        ):
            place = kernel
        places[qualified(self.ns, op_name), key] = place
        return result

    library.define, library.impl = recording_define, recording_impl
    return places


def _caller() -> dict[str, Any]:
    frame: FrameType = sys._getframe(2)
    while frame.f_back and _MACHINERY.match(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return {"file": frame.f_code.co_filename, "line": frame.f_lineno}


def _function_place(function: Any) -> dict[str, Any] | None:
    """Locate the author's own function, inside any wrappers."""
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(function, FunctionType):
        return None
    code, module = function.__code__, function.__globals__.get("__name__", "")
    if _MACHINERY.match(module):
        cells = dict(zip(code.co_freevars, function.__closure__ or ()))
        wrapped = cells.get("fn") or cells.get("func")
        return _function_place(wrapped.cell_contents) if wrapped else None
    return {
        "file": code.co_filename,
        "line": code.co_firstlineno,
        "symbol": f"{module}.{function.__qualname__}",
        "doc": inspect.cleandoc(function.__doc__ or ""),
        "raises": not any(step.opname.startswith("RETURN") for step in dis.get_instructions(code)),
    }


def _wrappers(names: list[str], target: str) -> Iterator[tuple[str, str, Any]]:
    """The target's functions that bear an operator's name and call it: operator, path, function."""
    package = target.partition(".")[0]
    namespaces: dict[str, list[str]] = {}
    for name in names:
        namespaces.setdefault(name.partition("::")[2], []).append(name.partition("::")[0])
    for module_name, module in sorted(sys.modules.items()):
        if module_name.partition(".")[0] != package or not isinstance(module, ModuleType):
            continue
        for name, function in vars(module).items():
            for namespace in namespaces.get(name, ()):
                if _mentions(function, "ops", namespace, name):
                    yield f"{namespace}::{name}", f"{module_name}.{name}", function


def _wrapper_docs(names: list[str], target: str) -> dict[str, Any]:
    return {
        operator: _doc(f"{function.__module__}.{path.rpartition('.')[2]}", function)
        for operator, path, function in _wrappers(names, target)
        if function.__doc__
    }


def _wrapper_names(names: list[str], target: str) -> dict[str, list[str]]:
    """The shortest public path of each wrapper."""
    found = sorted((len(path), path, name) for name, path, _ in _wrappers(names, target))
    return {name: [path] for _, path, name in reversed(found) if "._" not in path}


def _api_names(torch: Any, names: list[str]) -> Any:
    known = {name.partition("::")[2] for name in names if name.startswith("aten::")}
    return _neighbour("names_probe.py")["aten_aliases"](torch, known)


def _api_docs(torch: Any, names: list[str]) -> dict[str, Any]:
    docs = {}
    for qualified in names:
        namespace, _, name = qualified.partition("::")
        if namespace == "aten":
            found = _aten_api(torch, name)
        elif namespace == "prims":
            packet = getattr(torch.ops.prims, name)
            found = [(f"torch.ops.prims.{name}", packet)] if "__doc__" in vars(packet) else []
        else:
            continue
        documented = [_doc(api, function) for api, function in found if function.__doc__]
        if documented:
            docs[qualified] = documented[0]
    return docs


def _aten_api(torch: Any, name: str) -> list[tuple[str, Any]]:
    """Find an operator's Python functions, best first. A shared name alone is not enough."""
    native, functional = torch._C, torch.nn.functional
    module, _, rest = name.partition("_")
    bindings = [
        (f"torch.{name}", getattr(native._VariableFunctions, name, None)),
        (f"torch.nn.functional.{_RENAMED.get(name, name)}", getattr(native._nn, name, None)),
    ]
    if module in ("fft", "linalg", "nested", "sparse", "special"):
        bindings.append(
            (f"torch.{module}.{rest}", getattr(getattr(native, f"_{module}"), name, None))
        )
    found = [(api, binding) for api, binding in bindings if inspect.isbuiltin(binding)]
    for owner in (torch, functional):
        if _mentions(vars(owner).get(name), name):
            found.append((f"{owner.__name__}.{name}", vars(owner)[name]))
    method = inspect.getattr_static(torch.Tensor, name, None)
    if type(method).__name__ in ("method_descriptor", "getset_descriptor"):
        found.append((f"torch.Tensor.{name}", method))
    return found


def _mentions(function: Any, *names: str) -> bool:
    """Whether a function, or one that it chooses between, reads these attributes of something."""
    if not isinstance(function, FunctionType):
        return False
    choices = inspect.getclosurevars(function).nonlocals.values() if function.__closure__ else ()
    read = {
        step.argval
        for body in (inspect.unwrap(function), *choices)
        if isinstance(body, FunctionType)
        for step in dis.get_instructions(body)
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD")
    }
    return read.issuperset(names)


def _doc(api: str, function: Any) -> dict[str, Any]:
    is_wrapper = isinstance(function, FunctionType)
    text = inspect.cleandoc(function.__doc__) if is_wrapper else function.__doc__
    return {"api": api, "text": text, "is_wrapper": is_wrapper}
