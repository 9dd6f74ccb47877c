"""An operator reference for ML runtimes and kernel libraries."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opatlas.api import export, load, load_site, publish
    from opatlas.catalog.entries import Entry
    from opatlas.catalog.queries import Answers, check_model, support
    from opatlas.catalog.reference import Reference
    from opatlas.catalog.support.check_model import Outcome
    from opatlas.collect import Request, Source
    from opatlas.formatters import Formatter
    from opatlas.plumbing.errors import OpatlasError, Report
    from opatlas.registry import Registry
    from opatlas.uploaders import Uploader
    from opatlas.uploaders.git import GitUploader
    from opatlas.uploaders.sync import Changes

__all__ = [
    "Answers",
    "Changes",
    "Entry",
    "Formatter",
    "GitUploader",
    "OpatlasError",
    "Outcome",
    "Reference",
    "Registry",
    "Report",
    "Request",
    "Source",
    "Uploader",
    "check_model",
    "export",
    "load",
    "load_site",
    "publish",
    "support",
]

# Imported on first use, so that a library that only needs `Registry` pays for nothing else.
_MODULES = {
    "Answers": "catalog.queries",
    "Changes": "uploaders.sync",
    "Entry": "catalog.entries",
    "Formatter": "formatters",
    "GitUploader": "uploaders.git",
    "OpatlasError": "plumbing.errors",
    "Outcome": "catalog.support.check_model",
    "Reference": "catalog.reference",
    "Registry": "registry",
    "Report": "plumbing.errors",
    "Request": "collect",
    "Source": "collect",
    "Uploader": "uploaders",
    "check_model": "catalog.queries",
    "export": "api",
    "load": "api",
    "load_site": "api",
    "publish": "api",
    "support": "catalog.queries",
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
