"""Finding sources, formatters, uploaders and other extensions by name."""

import importlib
import importlib.util
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from opatlas.plumbing.errors import OpatlasError, suggest

_all_points = cache(entry_points)  # each call reads the metadata of every installed package


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """The entry points of the group `opatlas.{kind}s`, by name."""
    return {point.name: point for point in _all_points().select(group=f"opatlas.{kind}s")}


def installed_code(kind: str) -> list[str]:
    """The files and folders of the packages that provide this kind of extension."""
    packages = sorted({point.module.partition(".")[0] for point in installed(kind).values()})
    specs = filter(None, map(importlib.util.find_spec, packages))
    return [path for s in specs for path in s.submodule_search_locations or [s.origin or ""]]


def load_extension(kind: str, name: str, base: Path) -> Any:
    """An entry point by its name, or `module:Name` from a file under `base` or from a package."""
    points = installed(kind)
    label = kind.replace("_", " ")
    module, colon, attribute = name.rpartition(":")
    if not colon and name.lower() not in points and name not in points:
        raise OpatlasError(
            f"There is no {label} named `{name}`.{suggest(name, points)} "
            f"Choose from {', '.join(sorted(points))}."
        )
    try:
        if colon:
            return getattr(_import(module, base), attribute)
        return (points.get(name) or points[name.lower()]).load()
    except Exception as error:  # it is someone else's code, and may raise anything
        raise OpatlasError(
            f"Cannot load the {label} `{name}`: {type(error).__name__}: {error}. "
            "Check the name, and that its module imports."
        ) from error


def start_extension(
    kind: str, name: str, base: Path, parent: type = object, *arguments: object
) -> Any:
    """An instance of the class that `load_extension` finds, which must be derived from `parent`."""
    found, label = load_extension(kind, name, base), kind.replace("_", " ")
    if parent is not object and not (isinstance(found, type) and issubclass(found, parent)):
        article = "an" if label[0] in "aeiou" else "a"
        raise OpatlasError(
            f"`{name}` is not {article} {label}. Make it a subclass of opatlas.{parent.__name__}."
        )
    try:
        return found(*arguments)
    except Exception as error:  # it is someone else's code, and may raise anything
        raise OpatlasError(f"Cannot start the {label} `{name}`: {error}. Correct it.") from error


def start_installed(kind: str) -> dict[str, Any]:
    """An instance of each installed extension of a kind, in the order of their names."""
    return {name: start_extension(kind, name, Path()) for name in sorted(installed(kind))}


def own_file(module: str, base: Path) -> Path:
    """Where the user's own file for the module of `module:Name` would be."""
    return base / (module if module.endswith(".py") else f"{module.replace('.', '/')}.py")


def _import(module: str, base: Path) -> ModuleType:
    path = own_file(module, base)
    spec = importlib.util.spec_from_file_location(f"opatlas_user_{path.stem}", path)
    if not (path.is_file() and spec):
        return importlib.import_module(module)
    loaded = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that it can import the modules beside it
    try:
        # Cached bytecode would hide an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(loaded))
    finally:
        sys.path.remove(str(path.parent))
    return loaded
