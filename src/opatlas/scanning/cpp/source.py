"""The `cpp` source: it reads the options, runs the scanner's steps, and makes the catalogue."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opatlas.collect import Request, Source
from opatlas.model import (
    CORE,
    INTERNAL,
    SOURCE_TREE,
    TIERS,
    Catalog,
    Inspection,
    Operator,
    Unread,
    replace,
    tier_of_path,
)
from opatlas.model.places import places
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.scanning.cpp.bound_functions import (
    with_housekeeping_ranked,
    with_overloads,
    without_helpers,
)
from opatlas.scanning.cpp.conditions import describe
from opatlas.scanning.cpp.diagnostics import ScanDiagnostics
from opatlas.scanning.cpp.dialect import Dialect
from opatlas.scanning.cpp.findings import Finding, with_condition_text
from opatlas.scanning.cpp.link_functions import FunctionLinker
from opatlas.scanning.cpp.own_macros import MacroName, OwnMacro, OwnMacroDialect
from opatlas.scanning.cpp.scan_tree import COMPILED, HEADERS, TreeScan, scan_tree
from opatlas.scanning.cpp.translation_unit import Defines
from opatlas.scanning.devices import renamed
from opatlas.scanning.dialects import installed_dialects
from opatlas.scanning.links import Links
from opatlas.scanning.tree import TEST, Tree, is_test, ranked

_DEFINES: Any = dict[str, str | int | bool | None] | list[str]


class CppSource(Source):
    target = "required"
    evidence = "source"
    options = ("defines", "device_names", "ignore", "macros", "tolerate")
    _device_names: Mapping[str, str] = {}

    def targets_in(self, folder: Path) -> list[str]:
        return ["."] if Tree(folder, COMPILED + HEADERS, Report()).files else []

    def collect(self, request: Request) -> Catalog:
        target = request.path
        root = target if target.is_dir() else target.parent
        tree = Tree(root, COMPILED + HEADERS, request.report if root == target else Report())
        if root != target:
            headers = (path for path in tree.files if path.lower().endswith(HEADERS))
            tree.files, tree.passed_over = sorted({target.name, *headers}), {}
        elif absent := tree.absent(submodules=True):
            ignored = _passed_over(request, absent)
            tree.lacks([p for p in absent if p not in ignored], ", or put it under `ignore`")
        reasons = _passed_over(request, tree.files) | tree.passed_over
        own = set(tree.files) - reasons.keys() if root == target else {target.name}
        entries = request.option("macros", list[MacroName | OwnMacro], [])
        macros = [OwnMacro(name=entry) if isinstance(entry, str) else entry for entry in entries]
        dialects: list[Dialect] = [*installed_dialects("cpp"), OwnMacroDialect(macros)]
        usual: Defines = dict.fromkeys(sorted(name for d in dialects for name in d.undefined))
        scan = scan_tree(tree, own, dialects, {**usual, **_defines(request)}, macros, request.cache)
        request.watched.update(tree.linked, (root / path for path in scan.unlisted))
        findings, told = self._finished(scan, dialects, root)
        given = request.option("device_names", dict[str, str], {})
        self._device_names = {**self._device_names, **given}
        linker = FunctionLinker(scan.functions, dialects, findings)
        findings = with_overloads(list(linker.joined()))
        binding = {dialect.name for dialect in dialects if dialect.is_binding}
        findings = with_housekeeping_ranked(without_helpers(findings, binding), binding)
        parts = list(_operator_parts(findings))
        diagnostics = ScanDiagnostics(scan, findings, parts, root, own)
        diagnostics.report(request, [macro.name for macro in macros])

        tree.passed_over = reasons
        for path in sorted(set(scan.templates) - _passed_over(request, scan.templates).keys()):
            tree.miss(path, "may register kernels under names that are filled in later")
        unread = diagnostics.unread(tree, linker.callers)
        paths = {place.path for part in parts for place in places(part)}
        links = Links(request.checkout(root), paths, root)
        inspected = [
            _located(told.get(d.name) or _inspection(d, read, root == target), links, unread)
            for d in dialects
            if (read := [f.operator for f in findings if f.operator and f.dialect == d.name])
        ]
        operators = tuple(_placed(part, links) for part in parts)
        tiers = (*TIERS, INTERNAL) if any(part.tier == INTERNAL for part in operators) else TIERS
        return renamed(Catalog(operators, tuple(inspected), tiers), self._device_names)

    def complete(self, request: Request, catalog: Catalog) -> Catalog:
        return renamed(catalog, self._device_names)

    def _finished(
        self, scan: TreeScan, dialects: list[Dialect], root: Path
    ) -> tuple[list[Finding], dict[str, Inspection]]:
        """Let each dialect finish its findings. Also return the inspections that dialects give."""
        read: dict[str, list[Finding]] = {}
        seen_at: dict[object, list[Finding]] = {}  # drops the repeats from shared headers
        for finding in scan.findings:
            place = finding.path, finding.line, finding.operator and finding.operator.name
            if finding not in (others := seen_at.setdefault(place, [])):
                others.append(finding)
                read.setdefault(finding.dialect, []).append(finding)
        findings, told = read.pop("", []), {}
        for dialect in (dialect for dialect in dialects if dialect.name in read):
            own = read[dialect.name]
            self._device_names = {**self._device_names, **dialect.device_names(own)}
            own = [replace(each, dialect=dialect.name) for each in dialect.finish(own, root)]
            findings += own
            if seen := dialect.inspect(own, root):
                told[dialect.name] = seen
        if owners := [name for name, seen in told.items() if seen.version]:
            kept = (OwnMacroDialect.name, *owners)
            paths = {f.path for name in owners for f in read[name]}
            findings = [
                f for f in findings if f.dialect in kept or (not f.dialect and f.path in paths)
            ]
            scan.passed_over = [f for f in scan.passed_over if f.dialect in kept]
            scan.unknown_macros = []  # a framework's dialect knows all macros of its own tree
        return findings, told


def _defines(request: Request) -> Defines:
    given: dict[str, Any] | list[str] = request.option("defines", _DEFINES, {})
    if isinstance(given, list):
        entries = (entry.removeprefix("-D").partition("=") for entry in given)
        given = {name: text if sign else True for name, sign, text in entries}
    for name in given:
        if not re.fullmatch(r"[^\W\d]\w*(\([\w\s,.]*\))?", name):
            raise OpatlasError(
                f"`defines` of the source `{request.spec}` has `{name}`, which is not the name "
                "of a macro. Write `NAME: text`, `NAME: true`, `NAME: false` or `NAME(x): text`."
            )
    spelled = {True: "1", False: None, None: ""}
    return {
        name: spelled[value] if value is None or isinstance(value, bool) else str(value)
        for name, value in given.items()
    }


def _passed_over(request: Request, paths: list[str]) -> dict[str, str]:
    reasons = {path: TEST for path in paths if is_test(path)}
    if not (patterns := request.option("ignore", list[str], [])):
        return reasons
    from pathspec import GitIgnoreSpec

    try:
        ignored = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise OpatlasError(
            f"`ignore` of the source `{request.spec}`: {error}. Write it as in .gitignore."
        ) from None
    for path in paths:
        if verdict := ignored.check_file(path).include:
            reasons[path] = "is under `ignore`"
        elif verdict is not None:
            reasons.pop(path, None)
    return reasons


def _placed(operator: Operator, links: Links) -> Operator:
    """Set the operator's tier, and make its locations relative to the repository's root."""
    if operator.schemas and (declared := operator.schemas[0].location):
        operator = ranked(operator, declared.path)
    operator = links.linked(operator)
    tier = INTERNAL if operator.tier == INTERNAL else ""
    if operator.schemas and (declared := operator.schemas[0].location):
        tier = tier_of_path(declared.path)
        tier = operator.tier or tier if tier == CORE else tier
    return replace(operator, tier=tier)


def _operator_parts(findings: list[Finding]) -> Iterator[Operator]:
    """Add build conditions to operators as text, except to schemas that every build declares."""
    parts = [(finding.operator, finding.condition) for finding in findings if finding.operator]
    always = {(p.key, s.key) for p, condition in parts if condition is True for s in p.schemas}
    for part, condition in parts:
        if any((part.key, schema.key) not in always for schema in part.schemas):
            fact = {"Build condition": (describe(condition),)}
            schemas = tuple(replace(schema, facts=schema.facts | fact) for schema in part.schemas)
            part = replace(part, schemas=schemas)
        yield with_condition_text(part, condition)


def _located(seen: Inspection, links: Links, unread: tuple[Unread, ...]) -> Inspection:
    place = links.inspection(seen.framework)
    seen = replace(seen, repository=place.repository, revision=place.revision)
    return replace(seen, build=SOURCE_TREE, unread=(*seen.unread, *unread))


def _inspection(dialect: Dialect, parts: list[Operator], is_whole: bool) -> Inspection:
    """Claim a full list of kernels only for overloads that the tree declares and implements."""
    declared = {name for part in parts if part.schemas for name in part.overloads}
    implemented = {name for part in parts if part.implementations for name in part.overloads}
    # A kernel whose device was only inferred from its code may serve other devices too.
    for part in parts:
        if any(kernel.evidence == "hinted" for kernel in part.implementations):
            implemented -= part.overloads
    own = declared & implemented if is_whole else set()
    found = {k.device for part in parts if part.overloads <= own for k in part.implementations}
    devices = tuple(sorted(found - {""} - dialect.partial_devices))
    domains = tuple(sorted({part.domain for part in parts}))
    only = tuple(sorted(own)) if devices else ()
    return Inspection(dialect.name, devices=devices, domains=domains, only=only)
