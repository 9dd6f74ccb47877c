"""An operator reference for ML runtimes and kernel libraries."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opatlas.registry import Registry

__all__ = ["Registry"]

# Imported on first use, so that a library that only needs `Registry` pays for nothing else.
_MODULES = {"Registry": "registry"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
