"""Warnings and notes about what a scan of a Python tree could not read."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from opatlas.collect import Request, shown
from opatlas.plumbing.errors import some
from opatlas.scanning.python.dialect import Dialect, InvalidError, Registered, UnlistedError, Use
from opatlas.scanning.python.files import Files
from opatlas.scanning.python.scan import Scan, patterns

Problem = tuple[str, str]  # a file's path and the message about it
_LIVE = "add a source that imports it: `registry:MODULE:OBJECT`, or `torch:MODULE`"
_NAME_ARGUMENT = r"""\(\s*(["']|(name|module)=)"""


def relative(path: str, root: Path) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def in_cython(files: Files, paths: list[str], dialects: list[Dialect]) -> Iterator[Problem]:
    forms = [rf"@[\w.]{{0,200}}(?:{p})|(?:{p}){_NAME_ARGUMENT}" for p in patterns(dialects)]
    for path in paths:
        if path.lower().endswith(".pyx") and files.matches(path, forms):
            what = "seems to hold registrations, but Cython is not read"
            yield path, f"{shown(Path(path))} {what}. Move them to a `.py` file, or {_LIVE}."


def unresolved(scan: Scan, *, is_certain: bool) -> Iterator[Problem]:
    what = "a registration is left out" if is_certain else "more may be registered than is shown"
    for path, site, error in scan.unresolved if is_certain else scan.doubtful:
        cause = "it is made in a loop over a table that is computed" if site.looped else str(error)
        if isinstance(error, UnlistedError):
            remedy = "Operators without a kernel of their own are shown as not inspected there."
        elif isinstance(error, InvalidError):
            cause, remedy = str(error), "Correct it."
        elif site.scope and not site.looped and "." not in site.scope:
            remedy = f"Declare `{site.scope}` under `decorators` if it is one, or {_LIVE}."
        else:
            remedy = f"Write it out, or {_LIVE}."
        yield path, f"{shown(Path(path))}:{site.line}: {what}, because {cause}. {remedy}"


def refused(group: list[Registered], is_whole: bool) -> Iterator[Problem]:
    """The errors that the registry would raise on import: duplicates and unknown names."""
    first: dict[object, Use] = {}
    for use, entry in group:
        if not entry.strict or use.site.conditions or use.site.scope or use.origin:
            continue
        earlier = first.setdefault(tuple((k.device, k.engine) for k in entry.kernels), use)
        if earlier is not use:
            places = f"at {_place(earlier)} and at {_place(use)}"
            yield use.path, f"`{entry.name}` is registered twice: {places}. Rename or remove one."
    use, entry = group[0]
    if entry.strict and is_whole and not any(other.schema for _, other in group):
        what = f"`{entry.name}`, which is not in the registry `{entry.domain}`"
        yield use.path, f"{_place(use)} implements {what}. Register it, or correct the name."


def report(request: Request, root: Path, problems: list[Problem]) -> None:
    tolerated = request.option("tolerate", list[str], [])
    for path, message in sorted(dict.fromkeys(problems), key=lambda problem: problem[0]):
        quiet = any(fnmatchcase(relative(path, root), pattern) for pattern in tolerated)
        (request.report.note if quiet else request.report.warn)(message)


def unknown_decorators(request: Request, scan: Scan) -> str:
    if not scan.unknown:
        return ""
    names = [f"{name} ({count})" for name, count in scan.unknown.most_common()]
    return (
        f"The source `{request.spec}` does not know these decorators: {some(names)}. "
        "To list what they register, declare them under `decorators`."
    )


def _place(use: Use) -> str:
    return f"{shown(Path(use.path))}:{use.site.line}"
