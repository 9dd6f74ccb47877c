"""Finding `llvm-tblgen` and the files that a dialect includes, and running it."""

import json
import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from opatlas import OpatlasError, Report, Request
from opatlas.collect import shown
from opatlas.scanning.tree import Tree
from opatlas_sources.mlir.records import Dump

_INSTALL = (
    "Install LLVM and MLIR: `apt install llvm-19 libmlir-19-dev`, or for a newer release "
    "`conda install -c conda-forge mlir`."
)
_MISSING = re.compile(r"ould not find include file '(.+)'")
# Matches an error about a type or interface from a newer MLIR, which we can define from its name.
_NEWER = re.compile(r"not defined: '(?P<name>F\d+E\d+M\d\w*|\w+?(?P<kind>Attr|Type|Op)Interface)'")
_PLACE = re.compile(r"^(.+):(\d+):\d+: error: (.*)", re.MULTILINE)
_TIME_LIMIT = 120  # seconds


class Tblgen:
    """Runs the program on the target of one source. `root` is the top of the project."""

    def __init__(self, request: Request, root: Path) -> None:
        self._request, self._file, self._root = request, request.path, root
        if not (program := _find_program()):
            raise OpatlasError(
                f"Reading {shown(self._file)} needs `llvm-tblgen`, which is not on the PATH. "
                + _INSTALL
            )
        self._program, self.installed = program, _headers(program)

    def release(self) -> str:
        found = re.search(r"LLVM version ([\d.]+)", self._run(self._root, "--version").stdout)
        return found[1] if found else ""

    def dump(self) -> tuple[Dump, list[Path]]:
        """The records, and the files that they come from."""
        with TemporaryDirectory() as name:  # the program also looks in its working folder
            scratch = Path(name)
            self._write_dump(scratch)
            dump = json.loads((scratch / "records").read_bytes().decode(errors="replace"))
            listed = os.fsdecode((scratch / "files").read_bytes()).strip()
        # The list does not escape spaces, but each path in it is absolute.
        files = [self._file, *map(Path, re.split(r" (?=/|[A-Za-z]:[\\/])", listed)[1:])]
        self._request.watched.update(files)
        return dump, files

    def _write_dump(self, scratch: Path) -> None:
        """Run again while the error is a file or a name that can be supplied."""
        folders, start = self._include_folders(), self._file
        supplied: dict[str, str] = {}
        outputs = "--dump-json", "-o", "records", "-d", "files"
        while True:
            done = self._run(scratch, *(f"-I{folder}" for folder in folders), *outputs, str(start))
            if not done.returncode:
                break
            missing, newer = _MISSING.search(done.stderr), _NEWER.search(done.stderr)
            if missing and (folder := self._folder_with(missing[1])) and folder not in folders:
                folders.append(folder)
            elif newer and newer["name"] not in supplied:
                supplied[newer["name"]] = _definition(newer["name"], newer["kind"])
                lines = 'include "mlir/IR/OpBase.td"', *supplied.values()
                start = scratch / "start.td"
                start.write_text(
                    "\n".join([*lines, f'include "{self._file.as_posix()}"\n']), "utf-8"
                )
            else:
                raise self._error(done.stderr, missing[1] if missing else "")
        if supplied:
            self._request.report.note(
                f"{shown(self._file)} uses {', '.join(supplied)}, which the installed MLIR lacks. "
                "They were read as floating-point types or interfaces, by their names."
            )

    def _include_folders(self) -> list[Path]:
        """The user's, the project's, those of an MLIR in the project, then the installed ones."""
        given = self._request.spec.options.get("include")
        names = (
            [given] if isinstance(given, str) else self._request.option("include", list[str], [])
        )
        folders = [Path(os.path.abspath(self._request.base / os.path.expanduser(n))) for n in names]
        if absent := [folder for folder in folders if not folder.is_dir()]:
            raise OpatlasError(
                f"{shown(absent[0])} is not a folder. "
                f"Correct the option `include` of the source `{self._request.spec}`."
            )
        around = [place for folder in self._file.parents for place in (folder, folder / "include")]
        own = [place for place in around if place.parent != place.parent.parent]  # not `/include`
        vendored = [*self._root.glob("*/mlir/include"), *self._root.glob("*/*/mlir/include")]
        return [*folders, *filter(Path.is_dir, own), *sorted(vendored), self.installed]

    def _folder_with(self, included: str) -> Path | None:
        """Where the project keeps an included file, such as in a submodule or a build folder."""
        tree = Tree(self._root, (".td",), Report())
        paths = (f"/{path}" for path in (*tree.files, *sorted(tree.passed_over)))
        path = next((path for path in paths if path.endswith(f"/{included}")), None)
        return self._root / path.removesuffix(included).strip("/") if path else None

    def _error(self, output: str, missing: str) -> OpatlasError:
        problem = output.strip().partition("\n")[0] or "it ended without a message"
        if place := _PLACE.search(output):
            self._request.watched.add(Path(place[1]))
            problem = f"{shown(Path(place[1]))}:{place[2]}: {place[3].strip()}"
        if missing and not missing.startswith("mlir/"):
            remedy = "Name the folder that this path starts from in the option `include`."
        elif missing and not _has_mlir(self._program):
            remedy = f"{_INSTALL} Or name MLIR's `include` folder in the option `include`."
        else:
            remedy = (
                f"If the file is right, it may need another MLIR than {self.release()}: put that "
                "one's `llvm-tblgen` first on the PATH, or its .td files in the option `include`. "
                "If it is a part of another file, read that one."
            )
        return OpatlasError(
            f"{self._program.name} cannot read {shown(self._file)}: {problem.rstrip('.')}. {remedy}"
        )

    def _run(self, folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self._program, *arguments],
                cwd=folder,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIME_LIMIT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = error.strerror if isinstance(error, OSError) else "it did not finish"
            raise OpatlasError(
                f"Cannot run {self._program} on {shown(self._file)}: {cause}. "
                "Check that it runs by itself."
            ) from None


def _definition(name: str, kind: str | None) -> str:
    if kind:
        return f'def {name} : {kind}Interface<"{name}">;'
    return f'def {name} : Type<CPred<"$_self.is{name}()">, "f{name[1:]} type">;'


def _find_program() -> Path | None:
    """Prefer the first `llvm-tblgen` on the PATH with MLIR beside it; in a folder, the newest."""
    found: list[Path] = []
    for folder in filter(os.path.isabs, os.get_exec_path()):
        names = (
            re.fullmatch(r"llvm-tblgen(?:-(\d+))?(?:\.exe)?", path.name)
            for path in Path(folder).glob("llvm-tblgen*")
        )
        newest_first = sorted(filter(None, names), key=lambda name: -int(name[1] or 0))
        found += [Path(folder, name[0]) for name in newest_first]
    programs = [program for program in found if os.access(program, os.X_OK)]
    return next(filter(_has_mlir, programs), programs[0]) if programs else None


def _headers(program: Path) -> Path:
    return program.resolve().parent.parent / "include"


def _has_mlir(program: Path) -> bool:
    return (_headers(program) / "mlir/IR/OpBase.td").is_file()
