"""The `tablegen` source."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path

from opatlas import OpatlasError, Report, Request, Source
from opatlas.collect import MEGABYTE, read_text, shown
from opatlas.model import DEFINITIONS, Catalog, Inspection, Location, Operator, tier_of_path
from opatlas.scanning.tree import Tree, is_own
from opatlas_sources.mlir.element_types import ElementTypes
from opatlas_sources.mlir.operations import schema
from opatlas_sources.mlir.records import Record, instances
from opatlas_sources.mlir.tblgen import Tblgen

_LLVM = "https://github.com/llvm/llvm-project"
_OPERATION = re.compile(r'^ *def +\w+\s*:\s*\w*Op(?!\w*(?:Interface|Trait))\w*\s*<[\w\s,]*"', re.M)
_DIALECT = re.compile(r"^def +\w+\s*:\s*Dialect\b", re.MULTILINE)
_TOOLS = re.compile(r"(^|/)tools/")  # they may hold copies of other projects' dialects
_INCLUDE = re.compile(r'^include +"(?:[^"]*/)?([^"/]+)"', re.MULTILINE)


class TableGenSource(Source):
    target = "required"
    options = ("include",)
    evidence = "source"

    def targets_in(self, folder: Path) -> list[str]:
        """The files that define operations, or that include those of their own folder."""
        texts = {}
        for path in filter(is_own, Tree(folder, (".td", ".td.inc"), Report()).files):
            with suppress(OpatlasError):
                texts[path] = read_text(folder / path, 16 * MEGABYTE)
        defining = {path for path, text in texts.items() if _OPERATION.search(text)}
        parts = {
            path: {posixpath.join(posixpath.dirname(path), name) for name in _INCLUDE.findall(text)}
            - {path}
            for path, text in texts.items()
            if path in defining or path.lower().endswith("ops.td") or _DIALECT.search(text)
        }
        wanted = defining | {path for path in parts if parts[path] & defining}
        whole = sorted(wanted.difference(*(parts[path] for path in wanted)))
        return [path for path in whole if not _TOOLS.search(path)]

    def collect(self, request: Request) -> Catalog:
        target = request.path
        if target.is_dir():
            found = [f"tablegen:{shown(target / path)}" for path in self.targets_in(target)]
            raise OpatlasError(
                f"{shown(target)} is a folder. Name the .td file that defines the operations, "
                f"as in `{found[0] if found else 'tablegen:MyOps.td'}`."
            )
        checkout = request.checkout(target.parent)
        tblgen = Tblgen(request, checkout.root)
        dump, files = tblgen.dump()
        release = tblgen.release() if target.resolve().is_relative_to(tblgen.installed) else ""
        if release:
            paths = {file: _path_in_llvm(file, tblgen.installed) for file in files}
            repository = request.repository(_LLVM, f"llvmorg-{release}")
        else:
            paths = {file: checkout.path(file) for file in files}
            repository = checkout.repository(filter(None, paths.values()))

        def location(file: Path, line: int | None) -> Location:
            path = paths[file]
            return repository.location(path, line) if path else Location(file.name, line)

        by_name = {file.name: file for file in sorted(files, key=lambda f: _nearness(f, target))}
        ops = [(op, *_place(op, by_name, target)) for op in instances(dump, "Op")]
        # A file may include another dialect's operations for their types or interfaces.
        own = {_dialect(op) for op, file, _ in ops if file.is_relative_to(target.parent)}
        types = ElementTypes(dump)
        operators = (
            Operator(
                op.text("opName"),
                _dialect(op),
                tier_of_path(paths[file] or ""),
                (schema(op, types, location(file, line)),),
            )
            for op, file, line in ops
            if _dialect(op) in own or not own
        )
        seen = Inspection(
            "MLIR", release, DEFINITIONS, repository=repository.url, revision=repository.revision
        )
        return Catalog(tuple(operators), (seen,))


def _dialect(op: Record) -> str:
    dialect = op.child("opDialect")
    return dialect.text("name") if dialect else ""


def _place(op: Record, by_name: dict[str, Path], target: Path) -> tuple[Path, int | None]:
    """The dump names a file without its folder. Older releases give no place at all."""
    name, _, line = (op.fields.get("!locs") or [""])[-1].rpartition(":")
    file = by_name.get(Path(name).name)
    return (file, int(line)) if file else (target, None)


def _nearness(file: Path, target: Path) -> int:
    return len({file, *file.parents} & {target, *target.parents})


def _path_in_llvm(file: Path, installed: Path) -> str | None:
    """LLVM's build generates some files, and its repository lacks those."""
    if "gen." in file.name or not file.resolve().is_relative_to(installed):
        return None
    return f"mlir/include/{file.resolve().relative_to(installed).as_posix()}"
