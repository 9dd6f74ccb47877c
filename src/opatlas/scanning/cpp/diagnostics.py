"""Saying what a scan found, and what it could not read."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from opatlas.collect import Request, shown
from opatlas.model import Unread, replace
from opatlas.plumbing.errors import OpatlasError
from opatlas.scanning.cpp.findings import Finding
from opatlas.scanning.cpp.own_macros import OwnMacroDialect
from opatlas.scanning.cpp.scan_tree import TreeScan, UnknownMacro
from opatlas.scanning.tree import TEST
from opatlas.scanning.unread import unread_in

_DEFAULT_REMEDY = "Write it as a literal, or give what the build supplies under `defines`."
_LISTED = 5


class ScanDiagnostics:
    def __init__(self, scan: TreeScan, findings: list[Finding], root: Path, own: set[str]) -> None:
        self.published = [finding.operator for finding in findings if finding.operator]
        self._used = {
            word for f in scan.findings if f.dialect == OwnMacroDialect.name for word in f.note
        }
        self._scan, self._root, self._own = scan, root, own
        damaged = (
            Finding(
                path,
                fault.line,
                problem=f"registrations may be missing or wrong, because {fault.problem}",
                remedy=f"{fault.remedy} `ignore` leaves a file out.",
            )
            for path, fault in scan.faults.items()
            if path in own
        )
        unresolved = (
            f
            if f.quiet
            else replace(
                f,
                problem=f"unresolved registration: {f.problem}",
                remedy=f.remedy or _DEFAULT_REMEDY,
            )
            for f in findings
            if f.problem and f.path not in scan.faults  # the fault is the cause
        )
        self._problems = list(dict.fromkeys((*damaged, *unresolved)))

    def report(self, request: Request, declared: list[str]) -> None:
        report, tolerated = request.report, request.option("tolerate", list[str], [])
        for each in self._problems:
            quiet = each.quiet or any(fnmatchcase(each.path, pattern) for pattern in tolerated)
            message = f"{self._place(each.path, each.line)}: {each.problem}. {each.remedy}".strip()
            if not (each.quiet and each.names):  # the operator's page says it
                (report.note if quiet else report.warn)(message)
        for name in declared:
            if name not in self._used:
                report.warn(
                    f"Nothing in `{request.spec}` uses the macro `{name}`. "
                    "Correct its name under `macros`, or remove it."
                )
        hint = self._hint(request)
        if not self.published and (hint := hint or self._only_passed_over(request)):
            raise OpatlasError(hint)
        counts = {
            "operator": len({part.key for part in self.published}),
            "schema": sum(len(part.schemas) for part in self.published),
            "implementation": sum(len(part.implementations) for part in self.published),
            "file": len(self._own),
            "problem": sum(not each.quiet for each in self._problems),
        }
        listed = ", ".join(f"{count} {word}{'s' * (count != 1)}" for word, count in counts.items())
        report.note(f"{request.spec}: {listed}.")
        if hint:
            report.note(hint)

    def _hint(self, request: Request) -> str:
        counts: Counter[str] = Counter()
        first: dict[str, UnknownMacro] = {}
        for each in self._scan.strangers:
            if each.path in self._own and each.looks_registering:
                counts[each.macro] += each.calls.count
                first.setdefault(each.macro, each)
        listed = ", ".join(
            f"{name} ({count}, as at {self._place(first[name].path, first[name].calls.line)})"
            for name, count in counts.most_common(_LISTED)
        )
        more = f" and {len(counts) - _LISTED} more" * (len(counts) > _LISTED)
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
        return shown(self._root / path) + f":{line}" * bool(line)

    def unread(self, tree: Tree, callers: dict[str, set[str]]) -> tuple[Unread, ...]:
        """`callers` are the operators that call each function of a device registry."""
        scan, reasons = self._scan, tree.passed_over
        hiding = [f for f in self._problems if f.hides]
        narrow = [Unread(f.problem, f.names, f.devices) for f in hiding if f.names or f.devices]
        for path in (f.path for f in hiding if not (f.names or f.devices)):
            tree.miss(path, "could not be read in full")
        meant = {part.name: {part.name} for part in self.published}
        meant |= {key: names | meant.get(key, set()) for key, names in callers.items()}
        for path, macro, calls, is_defined, looks_registering in scan.strangers:
            may_register = reasons.get(path) != TEST and (looks_registering or not is_defined)
            words = calls.words + calls.lone * (looks_registering and is_defined)
            named = sorted({name for word in words for name in meant.get(word, ())})
            if may_register and named:
                tree.miss(path, f"calls the macro `{macro}`, which is not read", named)
        others = [finding for finding in scan.passed_over if finding.path in reasons]
        doubtful = [f.path for f in others if f.problem and f.hides] + [
            *reasons.keys() & scan.faults
        ]
        parts = [(f.path, f.operator) for f in others if f.operator and not f.of_function]
        reasons.update(dict.fromkeys(scan.unlisted, "is included from outside the scan"))
        miss_passed_over(tree, parts, [*doubtful, *scan.unlisted], self.published)
        for finding in others:
            if finding.operator and finding.of_function:  # which operators call it is not known
                for kernel in finding.operator.implementations:
                    if not any(
                        k.symbol == kernel.symbol for p in self.published for k in p.implementations
                    ):
                        tree.miss(finding.path, "registers a kernel", (), (kernel.device,))
        return (*dict.fromkeys(narrow), *tree.unread())
