"""Reports what a scan found, and lists what it could not read."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from opatlas.collect import Request, shown
from opatlas.model import Operator, Unread, replace
from opatlas.plumbing.errors import OpatlasError
from opatlas.scanning.cpp.findings import Finding, with_condition_text
from opatlas.scanning.cpp.own_macros import OwnMacroDialect
from opatlas.scanning.cpp.scan_tree import TreeScan, UnknownMacro
from opatlas.scanning.tree import TEST, Tree
from opatlas.scanning.unread import miss_passed_over

_DEFAULT_REMEDY = "Write it as a literal, or give what the build supplies under `defines`."
_LISTED = 5


class ScanDiagnostics:
    def __init__(
        self,
        scan: TreeScan,
        findings: list[Finding],
        parts: list[Operator],
        root: Path,
        own: set[str],
    ) -> None:
        self._published = parts
        self._used = {
            word for f in scan.findings if f.dialect == OwnMacroDialect.name for word in f.note
        }
        self._scan, self._root, self._own = scan, root, own
        problems = [fault for path, fault in scan.faults.items() if path in own]
        for each in findings:
            # The problems in a damaged file only follow from the damage, which is reported above.
            if each.problem and each.path not in scan.faults:
                if not each.quiet:
                    why = f"unresolved registration: {each.problem}"
                    each = replace(each, problem=why, remedy=each.remedy or _DEFAULT_REMEDY)
                problems.append(replace(each, condition=True))
        self._problems = list(dict.fromkeys(problems))

    def report(self, request: Request, declared: list[str]) -> None:
        report, tolerated = request.report, request.option("tolerate", list[str], [])
        for each in self._problems:
            quiet = each.quiet or any(fnmatchcase(each.path, pattern) for pattern in tolerated)
            message = f"{self._place(each.path, each.line)}: {each.problem}. {each.remedy}".strip()
            # a quiet problem of named operators is on their pages
            if not (each.quiet and each.names):
                (report.note if quiet else report.warn)(message)
        for name in declared:
            if name not in self._used:
                report.warn(
                    f"Nothing in `{request.spec}` uses the macro `{name}`. "
                    "Correct its name under `macros`, or remove it."
                )
        hint = self._hint(request)
        if not self._published and (hint := hint or self._only_passed_over(request)):
            raise OpatlasError(hint)
        counts = {
            "operator": len({part.key for part in self._published}),
            "schema": sum(len(part.schemas) for part in self._published),
            "implementation": sum(len(part.implementations) for part in self._published),
            "file": len(self._own),
            "problem": sum(not each.quiet for each in self._problems),
        }
        listed = ", ".join(
            f"{n} {word}" if n == 1 else f"{n} {word}s" for word, n in counts.items()
        )
        report.note(f"{request.spec}: {listed}.")
        if hint:
            report.note(hint)

    def _hint(self, request: Request) -> str:
        counts: Counter[str] = Counter()
        first: dict[str, UnknownMacro] = {}
        for each in self._scan.unknown_macros:
            if each.path in self._own and each.looks_registering:
                counts[each.macro] += each.calls.count
                first.setdefault(each.macro, each)
        listed = ", ".join(
            f"{name} ({count}, as at {self._place(first[name].path, first[name].calls.line)})"
            for name, count in counts.most_common(_LISTED)
        )
        more = f" and {len(counts) - _LISTED} more" if len(counts) > _LISTED else ""
        return listed and (
            f"The source `{request.spec}` did not read these macros, which look as if they "
            f"register something: {listed}{more}. To list what they register, declare them "
            "under `macros`."
        )

    def _only_passed_over(self, request: Request) -> str:
        path = next((finding.path for finding in self._scan.passed_over if finding.operator), "")
        return path and (
            f"The source `{request.spec}` found operators only in files that it passes over, such "
            f"as {path}. Name their folder as the target, or put `!PATTERN` under `ignore`."
        )

    def _place(self, path: str, line: int) -> str:
        return shown(self._root / path) + (f":{line}" if line else "")

    def unread(self, tree: Tree, callers: dict[str, set[str]]) -> tuple[Unread, ...]:
        """List all that may hide a kernel. `callers` maps registered functions to operators."""
        scan, reasons, narrow = self._scan, tree.passed_over, []
        for each in self._problems:
            if each.hides and (each.names or each.devices):
                narrow.append(Unread(each.problem, each.names, each.devices, each.path))
            elif each.hides:
                tree.miss(each.path, "could not be read in full")
        meant = {part.name: {part.name} for part in self._published}
        meant |= {key: names | meant.get(key, set()) for key, names in callers.items()}
        for path, macro, calls, is_defined, looks_registering in scan.unknown_macros:
            may_register = reasons.get(path) != TEST and (looks_registering or not is_defined)
            words = calls.words + calls.lone if looks_registering and is_defined else calls.words
            if may_register and (named := {name for w in words for name in meant.get(w, ())}):
                tree.miss(path, f"calls the macro `{macro}`, which is not read", named)
        doubtful, parts = [*reasons.keys() & scan.faults, *scan.unlisted], []
        symbols = {kernel.symbol for part in self._published for kernel in part.implementations}
        for each in (finding for finding in scan.passed_over if finding.path in reasons):
            if each.problem and each.hides:
                doubtful.append(each.path)
            if each.operator and not each.of_function:
                parts.append((each.path, with_condition_text(each.operator, each.condition)))
            elif each.operator:  # any operator may call this function
                for kernel in each.operator.implementations:
                    if kernel.symbol not in symbols:
                        tree.miss(each.path, "registers a kernel", (), (kernel.device,))
        reasons.update(dict.fromkeys(scan.unlisted, "is included from outside the scan"))
        miss_passed_over(tree, parts, doubtful, self._published)
        return (*dict.fromkeys(narrow), *tree.unread())
