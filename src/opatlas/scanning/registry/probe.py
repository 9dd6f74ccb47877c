"""Dumps a Python registry. Runs in the library's interpreter."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

_KINDS = ("positional-only", "", "*", "keyword-only", "**")


def probe(folder: str, target: str, *imports: str) -> dict[str, Any]:
    sys.dont_write_bytecode = True
    sys.path.insert(0, folder)
    module, _, path = target.partition(":")
    for name in (module, *imports):
        __import__(name)  # unlike `import_module`, this adds no frames to a traceback
    found = sys.modules[module]
    for name in path.split("."):
        if not hasattr(found, name):
            return {"missing": name, "names": dir(found)}
        found = getattr(found, name)
    registries = [_registry(found)]
    if not registries[0]:  # its attributes may be registries, as with spaCy's `registry`
        members = (inspect.getattr_static(found, name, None) for name in dir(found))
        registries = [_registry(m) for m in members if not isinstance(m, (dict, list, tuple, set))]
    package = sys.modules[(module, *imports)[-1].partition(".")[0]]
    paths = sysconfig.get_paths()
    return {
        "registries": [registry for registry in registries if registry],
        "package": os.path.realpath(
            next(iter(getattr(package, "__path__", ())), "") or package.__file__ or ""
        ),
        "installed": [os.path.realpath(paths[name]) for name in ("stdlib", "purelib", "platlib")],
    }


def _registry(registry: Any) -> dict[str, Any] | None:
    if inspect.isclass(registry) or inspect.ismodule(registry):
        return None
    name = getattr(registry, "name", None) or getattr(registry, "_name", None)
    if hasattr(registry, "module_dict"):  # mmengine, which imports its entries on first use
        if getattr(registry, "_locations", None):
            registry.import_from_location()
        entries = registry.module_dict
    elif hasattr(registry, "get_all"):  # a registry of the `catalogue` package
        name, entries = ".".join(getattr(registry, "namespace", ())), registry.get_all()
    elif isinstance(getattr(registry, "_registry", None), dict):
        entries = registry._registry  # tensor2tensor calls an entry when it is looked up
    else:
        entries = _pairs(registry)
    if entries is None:
        return None
    kernels: Any = registry.implementations if hasattr(registry, "implement") else lambda name: {}
    default = getattr(registry, "default", None)
    return {
        "name": name if isinstance(name, str) else "",
        "default": default if isinstance(default, str) else None,
        "entries": [
            {
                "name": _key(key),
                "value": _value(entry),
                "kernels": [(*where, _place(kernel)) for where, kernel in kernels(key).items()],
            }
            for key, entry in list(entries.items())
        ],
    }


def _pairs(registry: Any) -> Mapping[Any, Any] | None:
    if isinstance(registry, Mapping):
        return registry
    if isinstance(registry, (str, bytes)) or not hasattr(registry, "__iter__"):
        return None
    items = list(registry)
    if all(isinstance(item, tuple) and len(item) == 2 for item in items):  # as fvcore yields
        return dict(items)
    return {item: item for item in items} if all(map(callable, items)) else None


def _key(key: Any) -> str:
    """A registry key as text. It avoids `repr`, which may contain a memory address."""
    if isinstance(key, tuple):
        return ".".join(map(_key, key))
    plain = getattr(key, "value", key)
    if isinstance(plain, str) or type(key) is int:
        return str(plain)
    return str(getattr(key, "__name__", None) or getattr(key, "name", type(key).__name__))


def _original(value: Any) -> Any:
    """The class or function behind a wrapper or a partial, or the class of an instance."""
    value = inspect.unwrap(value) if callable(value) and not inspect.isclass(value) else value
    if isinstance(value, functools.partial):
        return _original(value.func)
    return value if inspect.isclass(value) or inspect.isroutine(value) else type(value)


def _place(value: Any) -> dict[str, Any]:
    value = _original(value)
    module = getattr(value, "__module__", None) or ""
    code = getattr(value, "__code__", None)
    file = code.co_filename if code else getattr(sys.modules.get(module), "__file__", None)
    return {
        "module": module,
        "name": getattr(value, "__qualname__", ""),
        "file": os.path.realpath(file) if file and os.path.isfile(file) else "",
        "line": code.co_firstlineno if code else None,
    }


def _value(value: Any) -> dict[str, Any]:
    original = _original(value)
    facts = {"place": _place(value), "name": original.__name__, "doc": _doc(original)}
    if not inspect.isclass(value):
        if not callable(value):
            facts.update(doc="", place={})
        return {**facts, "function": _function(value)}
    methods = {}
    for name in ("__init__", "forward", "__call__"):
        owner = next((base for base in value.__mro__ if name in vars(base)), None)
        if owner:
            methods[name] = {
                "owner": _place(owner),
                "owner_doc": _doc(owner),
                "dataclasses": [_place(b) for b in owner.__mro__[::-1] if is_dataclass(b)],
                "static": isinstance(vars(owner)[name], (staticmethod, classmethod)),
                "function": _function(getattr(owner, name)),
            }
    return {**facts, "methods": methods}


def _doc(value: Any) -> str:
    doc = value.__doc__
    # Python gives an undocumented dataclass its signature as a doc, which may hold addresses.
    made_up = str(doc).startswith(f"{value.__name__}(") and is_dataclass(value)
    return doc if isinstance(doc, str) and not made_up else ""


def _function(value: Any) -> dict[str, Any] | None:
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError, NameError):
        return None
    return {
        "place": _place(value),
        "doc": _doc(_original(value)),
        "bound": list(value.keywords) if isinstance(value, functools.partial) else [],
        "returns": _annotation(signature.return_annotation),
        "arguments": [
            (name, _KINDS[given.kind], _annotation(given.annotation), _default(given.default))
            for name, given in signature.parameters.items()
        ],
    }


def _annotation(value: Any) -> str:
    if value is inspect.Parameter.empty:
        return ""
    text = value if isinstance(value, str) else inspect.formatannotation(value)
    return "" if " at 0x" in text else text


def _default(value: Any) -> str | None:
    """A default as source code. Only plain literals are shown: others may hold local details."""
    if value is inspect.Parameter.empty:
        return None
    return repr(value) if type(value) in (bool, int, float, str, type(None)) else "..."
