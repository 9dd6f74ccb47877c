"""The `python` source."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from opatlas.collect import Request, Source
from opatlas.collect.request import no_operators
from opatlas.model import (
    SOURCE_TREE,
    Catalog,
    Inspection,
    Operator,
    Schema,
    Unread,
    replace,
    tier_of_path,
)
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.scanning.devices import renamed
from opatlas.scanning.dialects import installed_dialects
from opatlas.scanning.links import Links
from opatlas.scanning.python import diagnostics
from opatlas.scanning.python.declared_decorators import DeclaredDecorator, Decorator, DottedName
from opatlas.scanning.python.diagnostics import relative
from opatlas.scanning.python.dialect import DeviceName, Dialect, Registered, Registration
from opatlas.scanning.python.engines import Engines
from opatlas.scanning.python.files import Files
from opatlas.scanning.python.interface import combined
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.opatlas_registry import OpatlasRegistry
from opatlas.scanning.python.outline import CallSite
from opatlas.scanning.python.public_api import Api, public
from opatlas.scanning.python.scan import Scan, patterns
from opatlas.scanning.python.templates import miss_templates
from opatlas.scanning.python.wrapper_docs import with_wrapper_docs
from opatlas.scanning.tree import TEST, Tree, is_test, ranked
from opatlas.scanning.unread import miss_passed_over


class PythonSource(Source):
    target = "required"
    evidence = "source"
    options = ("api", "decorators", "device_names", "devices", "tolerate")
    may_be_empty = True

    def targets_in(self, folder: Path) -> list[str]:
        return ["."] if _listed(folder, Report()).files else []

    def collect(self, request: Request) -> Catalog:
        entries = request.option("decorators", list[DottedName | Decorator], [])
        declared = [
            DeclaredDecorator(Decorator(name=e) if isinstance(e, str) else e) for e in entries
        ]
        dialects: list[Dialect] = [*declared, OpatlasRegistry(), *installed_dialects("python")]
        target = request.path.resolve()
        tree = _listed(target, request.report)
        root, own = tree.root, [str(tree.root / path) for path in tree.files]
        paths = [path for path in own if not path.lower().endswith(".pyx")]

        files = Files(root, paths, patterns(dialects), request.cache)
        library = Library(files, combined(dialect.conventions for dialect in dialects))
        scan, engines = Scan(library, paths, dialects), Engines(library, dialects)
        self._library, self._dialects, self._scan, self._engines = library, dialects, scan, engines
        found = [*scan.found, *_public(request, library, engines)]
        given = request.option("devices", list[str], [])
        devices = [device.upper() if device.islower() else device for device in given]
        names = self._device_names(request, ())
        found, open_devices = engines.applied(found, devices, next(iter(names.values()), ""))
        self._is_empty = not found

        groups: dict[tuple[str, str], list[Registered]] = {}
        for use, entry in found:
            groups.setdefault((entry.domain, entry.name), []).append((use, entry))
        failed = [*files.problems.items(), *diagnostics.in_cython(files, own, dialects)]
        unread = _unread(scan, tree, [path for path, _ in failed])
        # If the target is only part of a package, the rest may hold more registrations.
        is_whole = not (target.is_file() or (root.parent / "__init__.py").exists())
        failed += diagnostics.unresolved(scan, is_certain=True)
        for group in groups.values():
            failed += diagnostics.refused(group, is_whole and not (unread or tree.gaps))
        diagnostics.report(request, root, failed)
        _report(request, scan, declared)

        request.watched.update(tree.linked, map(Path, files.outlined.difference(paths)))
        links = Links(request.checkout(root), files.outlined)
        operators = tuple(
            ranked(_operator(group, links), relative(group[0][0].path, root))
            for group in groups.values()
        )
        _miss_passed_over(library, dialects, tree, operators)
        files.save()
        gaps = (*tree.unread(), *unread, *open_devices)
        seen = replace(links.inspection("python"), build=SOURCE_TREE, unread=gaps)
        whole = [entry for _, entry in found if entry.strict and entry.kernels and is_whole]
        catalog = Catalog(operators, tuple(_inspections(whole, operators, seen)))
        return renamed(catalog, names)

    def complete(self, request: Request, catalog: Catalog) -> Catalog:
        matched = self._scan.matched
        defined = {domain for d in matched if d.frameworks for domain in matched[d]}
        known = set(self._library.files.problems)
        catalog, has_calls = with_wrapper_docs(catalog, self._library, self._dialects, defined)
        for path in sorted(self._library.files.problems.keys() - known):
            request.report.note(f"A wrapper may be missed: {self._library.files.problems[path]}")
        devices = {k.device for operator in catalog.operators for k in operator.implementations}
        names = self._device_names(request, self._imported_devices(devices))
        if self._is_empty and not (has_calls or names):
            self._explain_emptiness(request, catalog)
        self._library.files.save()
        return renamed(catalog, names)

    def _device_names(self, request: Request, implied: Iterable[DeviceName]) -> dict[str, str]:
        """Names for placeholder devices: from the option, or from the tree if it gives only one."""
        given = self._scan.device_names or set(implied)
        placeholders = [each.placeholder for each in given]
        names = {d.placeholder: d.name for d in given if placeholders.count(d.placeholder) == 1}
        return names | request.option("device_names", dict[str, str], {})

    def _imported_devices(self, placeholders: set[str]) -> Iterator[DeviceName]:
        files = self._library.files
        for dialect in self._dialects:
            for package, device in dialect.device_packages.items():
                imported = [rf"(import|from) +{re.escape(package)}\b"]
                paths = files.mentioning([package]) if device.placeholder in placeholders else ()
                if any(files.matches(path, imported) for path in paths):
                    yield device

    def _explain_emptiness(self, request: Request, catalog: Catalog) -> None:
        advice = "".join(
            f" It uses {engine.name}: if it has no registry, name its public modules or its base "
            "class under `api`."
            for engine in self._engines.in_use()[:1]
        )
        if not (catalog.operators and self._library.files.paths):
            cause = diagnostics.unknown_decorators(request, self._scan) or no_operators(request)
            raise OpatlasError(f"{cause}{advice}")
        request.report.note(
            f"The source `{request.spec}` has no operators, and wraps none of the others.{advice}"
        )


def _public(request: Request, library: Library, engines: Engines) -> list[Registered]:
    found: list[Registered] = []
    for entry in request.option("api", list[str | Api], []):
        api = Api(entry) if isinstance(entry, str) else entry
        part = list(public(library, engines, api))
        if not part:
            what = f"subclass of `{api.base}`" if api.base else "public function or class"
            where = f" in a module `{api.module}`" if api.module else ""
            example = next(map(library.files.module, library.files.paths), "")
            request.report.warn(
                f"The source `{request.spec}` has no {what}{where}. Correct `api`: "
                f"modules are named as they are imported, such as `{example}`."
            )
        found += part
    return found


def _unread(scan: Scan, tree: Tree, failed: list[str]) -> list[Unread]:
    gaps = [(path, (), ()) for path in failed]
    known = ((path, e.names, e.devices) for path, _, e in (*scan.unresolved, *scan.doubtful))
    for path, names, devices in sorted({*gaps, *known}):
        tree.miss(relative(path, tree.root), "could not be read in full", names, devices)
    return [
        Unread(f"`{decorator}` may register a kernel, and is not declared", tuple(sorted(names)))
        for decorator, names in sorted(scan.suspected.items())
    ]


def _report(request: Request, scan: Scan, declared: list[DeclaredDecorator]) -> None:
    for dialect in declared:
        if dialect not in scan.matched:
            request.report.warn(
                f"Nothing in `{request.spec}` uses the decorator `{dialect.decorator.name}`. "
                "Correct its name under `decorators`, or remove it."
            )
    for _, message in dict.fromkeys(diagnostics.unresolved(scan, is_certain=False)):
        request.report.note(message)
    if scan.unknown:
        request.report.note(diagnostics.unknown_decorators(request, scan))


def _listed(target: Path, report: Report) -> Tree:
    """List the tree's Python files, and set its tests aside as not published."""
    tree = Tree(target, (".py", ".pyx"), report)
    if target.is_dir():
        tree.lacks(tree.absent())
        tree.passed_over |= dict.fromkeys(filter(is_test, tree.files), TEST)
        tree.files = [path for path in tree.files if path not in tree.passed_over]
    return tree


def _miss_passed_over(
    library: Library, dialects: list[Dialect], tree: Tree, published: tuple[Operator, ...]
) -> None:
    """Scan the files that are not published, except the bodies of functions in tests."""
    others = (path for path in tree.passed_over if not path.lower().endswith(".pyx"))
    paths = {str(tree.root / path): path for path in others}
    miss_templates(tree, patterns(dialects))
    scan = Scan(library, list(paths), dialects)

    def lasts(path: str, site: CallSite) -> bool:
        return not (site.scope and is_test(paths[path]))

    parts = ((paths[use.path], e.operator) for use, e in scan.found if lasts(use.path, use.site))
    failed = [path for path, site, _ in scan.unresolved if path in paths and lasts(path, site)]
    doubtful = [paths[path] for path in (*failed, *library.files.problems) if path in paths]
    miss_passed_over(tree, parts, doubtful, list(published))


def _operator(group: list[Registered], links: Links) -> Operator:
    """Merge the registrations of one name. The schema nearest to the root wins a tie."""
    ordered = sorted(group, key=lambda pair: (-pair[1].precedence, pair[0].path.count(os.sep)))
    schemas: dict[str, Schema] = {}
    conflicts = []
    for _, entry in ordered:
        if not entry.schema:
            continue
        schema = links.link(entry.schema)
        kept = schemas.setdefault(schema.overload, schema)
        if schema.location and schema.location != kept.location and entry.precedence >= 0:
            place = f"{schema.location.path}:{schema.location.line}"
            conflicts.append(f"The same name is also registered for the definition at {place}.")
    kernels = tuple(links.link(kernel) for _, entry in ordered for kernel in entry.kernels)
    places = [schema.location for schema in schemas.values()] + [k.location for k in kernels]
    return Operator(
        group[0][1].name,
        group[0][1].domain,
        next((tier_of_path(place.path) for place in places if place), ""),
        tuple(schemas.values()),
        kernels,
        conflicts=tuple(dict.fromkeys(conflicts)),
        aliases=tuple(dict.fromkeys(name for _, entry in ordered for name in entry.aliases)),
    )


def _inspections(
    whole: Iterable[Registration], operators: Iterable[Operator], tree: Inspection
) -> Iterator[Inspection]:
    """An inspection for each registry whose kernels were all seen, and one for the rest."""
    devices: dict[str, set[str]] = {}
    for entry in whole:
        devices.setdefault(entry.domain, set()).update(kernel.device for kernel in entry.kernels)
    for domain, seen in sorted(devices.items()):
        yield replace(tree, devices=tuple(sorted(seen)), domains=(domain,))
    rest = {operator.domain for operator in operators} - devices.keys()
    if rest or (tree.unread and not devices):
        yield replace(tree, domains=tuple(sorted(rest)))
