"""Which sources suit a folder. Nothing of the folder or of an installed package is run."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from opatlas.catalog.settings import Settings
from opatlas.collect import Request, Source
from opatlas.collect.request import no_operators
from opatlas.collect.spec import SourceSpec
from opatlas.model import CORE, Operator
from opatlas.plumbing.errors import OpatlasError, Report, counted
from opatlas.plumbing.extensions import installed, start_extension
from opatlas.plumbing.files import name_as_text
from opatlas.project.pipeline import Collected, Project
from opatlas.scanning.declared.find_registries import Guess, find_registries
from opatlas.scanning.declared.site_files import SiteFiles
from opatlas.scanning.tree import Tree

_CODE = (".py", ".c", ".cc", ".cpp", ".cu", ".h", ".td", ".rs", ".go", ".java", ".ts", ".swift")
_SCANNED = ("cpp", "python")
_STORED = ("snapshot", "results")
_USUAL_MODULES = ("{}", "{}.ops", "{}.*functional")  # where a package exports its kernels
_REGISTERS_LITTLE = 20  # a library with more operators than this has a registry


class Candidate(NamedTuple):
    spec: SourceSpec
    finding: str
    registries: Sequence[Guess] = ()


class Survey(NamedTuple):
    chosen: list[Candidate]
    others: list[Candidate]
    failures: list[str]
    doubtful: list[Guess]  # what looks like a registry, and is not read
    is_partial: bool  # whether what was chosen may lack the main registry


def survey(folder: Path) -> Survey:
    """The folder's own operators come first, then stored results, then installed frameworks."""
    failures: list[str] = []
    sources = dict(_sources(folder, failures))
    read: list[Collected] = []
    empty: list[str] = []  # these errors are dropped if a registry is found later
    for kind, source in sources.items():
        for target in source.targets_in(folder):
            try:
                found = _read(SourceSpec(kind, target), folder)
                read.append(_with_exports(found, folder) if kind == "python" else found)
            except OpatlasError as error:
                kept = empty if kind in _SCANNED else failures
                kept.append(_explained(error, SourceSpec(kind, target), folder))
    for table in sorted(folder.glob("*.[ct]sv")):
        with suppress(OpatlasError):  # most tables hold something else
            read.append(_read(SourceSpec("results", table.name), folder))

    stored = [found for found in read if found.request.spec.kind in _STORED]
    code = [found for found in read if found.request.spec.kind not in _STORED]
    own = [found for found in code if found.catalog.operators]
    for found in code:
        try:
            if not found.catalog.operators and _adds_to(own, found):
                own.append(found)
        except OpatlasError as error:
            empty.append(_explained(error, found.request.spec, folder))

    known = [operator for found in own for operator in found.catalog.operators]
    typical = {d: names.split() for s in sources.values() for d, names in s.typical_names.items()}
    guesses = find_registries(SiteFiles(folder, Report()), _project_name(folder), known, typical)
    if likely := [guess for guess in guesses if guess.is_likely]:
        spec = SourceSpec("declared", ".", options={"registries": [g.keys for g in likely]})
        own.insert(0, _read(spec, folder))
    # If there is a registry, leave out the scans that found mostly housekeeping functions.
    has_registry = any(found.request.spec.kind not in _SCANNED for found in own)
    minor = [found for found in own if has_registry and _is_minor(found)]
    own = [found for found in own if found not in minor]
    if not has_registry:
        failures += empty

    frameworks = [
        Candidate(SourceSpec(kind), f"the installed package {source.package}")
        for kind, source in sources.items()
        if source.package and find_spec(source.package)
    ]
    ours = [_described(found, likely) for found in (*own, *stored, *minor)]
    chosen = ours[: len(own) or len(stored)]
    if not (chosen or guesses or _is_project(folder)):
        chosen = frameworks
    others = [candidate for candidate in (*ours, *frameworks) if candidate not in chosen]
    doubtful = [guess for guess in guesses if not guess.is_likely]
    core = {operator.key for found in own for operator in _core(found)}
    is_outnumbered = any(guess.names_operators and guess.size > 2 * len(core) for guess in doubtful)
    return Survey(chosen, others, failures, doubtful, bool(own) and (is_outnumbered or not core))


def _is_minor(found: Collected) -> bool:
    is_scan = found.request.spec.kind in _SCANNED
    return is_scan and 2 * len(_core(found)) <= len(found.catalog.operators)


def _core(found: Collected) -> list[Operator]:
    return [operator for operator in found.catalog.operators if operator.tier in ("", CORE)]


def _is_project(folder: Path) -> bool:
    """Whether the folder holds more code than loose scripts, which may only use a framework."""
    paths = Tree(folder, _CODE, Report()).files
    return any("/" in path or not path.endswith(".py") for path in paths)


def _project_name(folder: Path) -> str:
    """Name the project after its unpacked wheel, or else its folder, without the version."""
    name = next(folder.glob("*.dist-info"), folder).name
    return re.sub(r"-(v?\d.*|main|master)$", "", name_as_text(name)) or "this project"


def _sources(folder: Path, failures: list[str]) -> Iterator[tuple[str, Source]]:
    for kind in sorted(installed("source")):
        try:
            yield kind, start_extension("source", kind, folder)
        except OpatlasError as error:
            failures.append(str(error))


def _read(spec: SourceSpec, folder: Path) -> Collected:
    entry = {"kind": spec.kind, "target": spec.target, **spec.options}
    return Project(Settings(()), folder, Report()).run(entry)


def _with_exports(plain: Collected, folder: Path) -> Collected:
    """If little is registered, use the exports of a module whose functions launch kernels."""
    known = {operator.key for operator in plain.catalog.operators}
    if len(known) > _REGISTERS_LITTLE:
        return plain
    best, most = plain, 0
    packages = sorted([*folder.glob("*/__init__.py"), *folder.glob("src/*/__init__.py")])
    for module in (form.format(file.parent.name) for file in packages for form in _USUAL_MODULES):
        spec = SourceSpec("python", plain.request.spec.target, options={"api": [module]})
        found = _read(spec, folder)
        new = [operator for operator in found.catalog.operators if operator.key not in known]
        launching = sum(bool(operator.implementations) for operator in new)
        if launching > most and 2 * launching >= len(new):
            best, most = found, launching
    return best


def _adds_to(others: list[Collected], source: Collected) -> bool:
    """Whether a source changes the others' operators, for example by documenting them."""
    project = Project(Settings(()), source.request.base, Report())
    return project.merged([*others, source]).operators != project.merged(others).operators


def _explained(error: OpatlasError, spec: SourceSpec, folder: Path) -> str:
    """Replace the advice to check a source's spelling, since the user did not write this one."""
    usual = str(no_operators(Request(spec, folder)))
    plain = (
        f"`{spec}` registers no operators in a way that opatlas knows. If it has some, the "
        "manual's page on the `declared` source says how to declare them."
    )
    return str(error).replace(usual, plain)


def _described(found: Collected, declared: list[Guess]) -> Candidate:
    spec, operators = found.request.spec, found.catalog.operators
    count = len({operator.key for operator in operators})
    devices = sorted({k.device for op in operators for k in op.implementations} - {""})
    warnings = len(found.request.report.warnings)
    text = counted(count, "operator") if count else "more about those operators"
    if devices:
        text += f", with kernels for {', '.join(devices)}"
    text += "".join(f"; it takes what `{name}` exports" for name in spec.options.get("api", ()))
    if minor := {operator.key for operator in operators if operator.tier not in ("", CORE)}:
        text += f"; {len(minor)} not ranked as Core"
    if gaps := {gap for seen in found.catalog.inspected for gap in seen.unread}:
        text += f"; {counted(len(gaps), 'place')} not read in full"
    if warnings:
        text += f"; a build will show {counted(warnings, 'warning')}"
    return Candidate(spec, text, declared if spec.kind == "declared" else [])
