"""Scanning a tree. A file is read again only if it, or a header that it includes, has changed."""

import os
import posixpath
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from opatlas.plumbing.cache import Cache, Stamp, digest, stamp
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import LFS_POINTER, MEGABYTE, read_bytes
from opatlas.plumbing.parallel import parallel_map
from opatlas.scanning.cpp.damage import damage_in
from opatlas.scanning.cpp.dialect import Dialect
from opatlas.scanning.cpp.file_symbols import FileSummary, MacroCall, blanked, symbols_of
from opatlas.scanning.cpp.findings import Finding
from opatlas.scanning.cpp.includes import IncludeFinder, includers
from opatlas.scanning.cpp.limits import Exhausted
from opatlas.scanning.cpp.read_registrations import read_unit, survey_file
from opatlas.scanning.cpp.source_file import SourceFile
from opatlas.scanning.cpp.symbol_index import SymbolIndex
from opatlas.scanning.cpp.translation_unit import Defines, IfResults, Unit, parse_define
from opatlas.scanning.cpp.vocabulary import Vocabulary, mentions
from opatlas.scanning.dialects import dialects_stamp
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT, Tree

COMPILED = (".cc", ".cpp", ".cxx", ".c++", ".cu", ".hip", ".mm", ".mu", ".sycl", ".cppm")
_FRAGMENTS = (".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".muh", *_FRAGMENTS)
_TEMPLATE = re.compile(r"\{%-?\s*(if|for|set|macro)\b.*%\}|@\w+@")  # Jinja's or CMake's syntax
# Matches a template's placeholder where an operator's name or a whole statement may go.
_OPEN_NAME = re.compile(
    r'(?:[{;\n][ \t]*+|[A-Z]{2}\(\s*+\w*+|[(,]\s*+"[\w:]*+)(?:@\w+@|\$\{?\w|\{\{-? *[a-zA-Z_])'
)


class _Result(Struct):
    findings: list[Finding]
    included: list[str]  # the files with registrations that the translation unit included
    surveyed: list[Finding] = []


class _State(Struct):
    vocabulary: str = ""
    summaries: dict[str, FileSummary] = {}
    results: dict[str, _Result] = {}
    layout: str = ""  # a digest of all paths; while it is the same, includes resolve the same
    covered: list[str] = []  # headers that need no scan: their includers report their findings


class UnknownMacro(NamedTuple):
    """A file's calls of a macro that no dialect reads."""

    path: str
    macro: str
    calls: MacroCall
    is_defined: bool
    looks_registering: bool


class TreeScan(Struct):
    findings: list[Finding]
    passed_over: list[Finding]  # the findings in files that are not published, such as tests
    faults: dict[str, Finding]  # by path, only for files that may hold registrations
    unknown_macros: list[UnknownMacro]
    functions: SymbolIndex
    templates: list[str] = []  # templates that may register any operator
    unlisted: list[str] = []  # included files outside the tree that hold registrations


def scan_tree(
    tree: Tree,
    own: set[str],
    dialects: Sequence[Dialect],
    defines: Defines,
    declared: object,
    store: Cache,
) -> TreeScan:
    """Read the registrations. Files outside `own` are not published, but their macros apply.

    `declared` holds the dialects' options, and is only used as a part of the cache key.
    """
    slot, key = ("cpp", tree.root), (dict(defines), declared, dialects_stamp())
    before = store.get(slot, key, _State) or _State()
    scanner = _Scanner(tree, dialects, defines, before)
    if (state := scanner.run(own)) != before:
        store.put(slot, key, state)
    surveyed = {path: summary for path, summary in state.summaries.items() if path in own}
    scan, vocabulary = (
        TreeScan([], [], {}, [], SymbolIndex(surveyed, scanner.load)),
        scanner.vocabulary,
    )
    is_unknown = cache(vocabulary.is_unknown)
    looks_registering = cache(vocabulary.looks_registering)
    covered = set(state.covered)
    for unit, result in state.results.items():
        findings = result.surveyed if unit in covered else result.findings + result.surveyed
        scan.findings += [f for f in findings if f.path in own and unit in own]
        scan.passed_over += [f for f in findings if f.path not in own]
    for path, summary in state.summaries.items():
        # A fault with no line means that nothing of the file was read.
        if summary.fault and (summary.mentions or not summary.fault.line):
            scan.faults[path] = summary.fault
        is_template = summary.mentions and not path.lower().endswith(COMPILED + HEADERS)
        if is_template and path not in own and _OPEN_NAME.search(scanner.load(path).text):
            scan.templates.append(path)
        for name in filter(is_unknown, summary.calls):
            known = name in vocabulary.defined, looks_registering(name)
            scan.unknown_macros.append(UnknownMacro(path, name, summary.calls[name], *known))
    beside = {
        posixpath.normpath(posixpath.join(path, "..", name[1:]))
        for path, summary in surveyed.items()
        for name in summary.includes
        if name[0] == '"' and name[1] != "/" and name not in summary.headers
    }
    there = (p for p in beside - state.summaries.keys() if os.path.isfile(tree.root / p))
    scan.unlisted = [path for path in there if scanner.load(path).uses(vocabulary.search)]
    return scan


class _Scanner:
    def __init__(
        self, tree: Tree, dialects: Sequence[Dialect], defines: Defines, before: _State
    ) -> None:
        self._dialects, self._defines, self._before = dialects, defines, before
        self._read = cache(lambda path: _read(tree.root, path))
        root, paths = tree.root.as_posix(), sorted([*tree.files, *tree.passed_over])
        # Published files may include only published files, as ignored ones differ by machine.
        strict, lenient = IncludeFinder(root, set(tree.files)), IncludeFinder(root, set(paths))
        self._summaries: dict[str, FileSummary] = {}
        self._layout = digest(ascii((tree.files, paths)))  # `ascii` copes with any file name
        self._outcomes: IfResults = {}
        self._changed: set[str] = set()
        for path in paths:
            known, now = before.summaries.get(path), stamp(f"{root}/{path}")
            summary = known if known and known.stamp == now else self._summarize(path, now)
            if summary is not known or self._layout != before.layout:
                finder = lenient if path in tree.passed_over else strict
                summary = replace(summary, headers=finder.resolve(path, summary.includes))
            self._summaries[path] = replace(summary)  # a copy, because `run` changes it
            if summary != known:
                self._changed.add(path)
        self.vocabulary = self._vocabulary()

    def run(self, own: set[str]) -> _State:
        words, summaries = self.vocabulary.words, self._summaries
        braces = {name for summary in summaries.values() for name in summary.brace_macros}
        vocabulary = digest(sorted(words), sorted(self.vocabulary.expected), sorted(braces))
        changed = self._changed if vocabulary == self._before.vocabulary else set(summaries)
        for path in changed:
            file = self.load(path)
            summaries[path].mentions = not words.isdisjoint(file.words)
            summaries[path].registers = file.uses(self.vocabulary.search)
            fault = self._read(path)[1]
            if summaries[path].mentions and not fault and (damage := damage_in(file, braces)):
                fault = _fault(path, *damage, "Correct the syntax.")
            summaries[path].fault = fault
            summaries[path].surveyed = bool(self._surveyors(path))
        headers = {path: summary.headers for path, summary in summaries.items()}
        stale = includers(headers, changed)
        relevant = includers(headers, (path for path in summaries if summaries[path].registers))
        surveyed = {path for path in own if summaries[path].surveyed}
        units = sorted(relevant | surveyed, key=lambda path: (_is_header(path), path))
        known = {path: result for path, result in self._before.results.items() if path not in stale}
        fresh = [path for path in units if path not in known and not _is_header(path)]
        known.update(zip(fresh, parallel_map(self._result, fresh), strict=True))
        results: dict[str, _Result] = {}
        covered: set[str] = set()
        only_surveyed = []
        for path in units:
            # A header is read by itself only if no compiled file includes it.
            if _is_header(path) and (path in covered or not summaries[path].registers):
                if path not in surveyed:
                    continue
                if path in covered:
                    only_surveyed.append(path)
            results[path] = known.get(path) or self._result(path)
            covered.update(
                each for each in results[path].included if path in own or each not in own
            )
        return _State(vocabulary, summaries, results, self._layout, only_surveyed)

    def load(self, path: str) -> SourceFile:
        return self._read(path)[0]

    def _surveyors(self, path: str) -> list[Dialect]:
        file = self.load(path)
        return [dialect for dialect in self._dialects if dialect.wants(file.words, file.text)]

    def _summarize(self, path: str, now: Stamp) -> FileSummary:
        file, fault = self._read(path)
        macros: dict[str, set[str]] = {}
        for definition in file.defines:
            macros.setdefault(definition.name, set()).update(mentions(definition))
        lookalikes = {
            word: dialect.name
            for dialect in self._dialects
            for word in (dialect.lookalikes.findall(file.text) if dialect.lookalikes else ())
        }
        used = [each.name for each in self._dialects if not each.words.isdisjoint(file.words)]
        listed = {name: sorted(words) for name, words in macros.items()}
        shaped = {
            found[1]: dialect.name
            for dialect in self._dialects
            for shape in dialect.shapes
            for found in shape.finditer(file.text)
        }
        braces = [d.name for d in file.defines if d.rest.count("{") != d.rest.count("}")]
        return FileSummary(
            now, file.includes, listed, lookalikes, used, shaped, *symbols_of(file), fault, braces
        )

    def _vocabulary(self) -> Vocabulary:
        given = [parse_define(f"{head} {text or ''}") for head, text in self._defines.items()]
        summaries = self._summaries
        # A macro that merely resembles a framework's counts only if the tree uses that framework.
        used = {name for summary in summaries.values() for name in summary.dialects}
        return Vocabulary(
            self._dialects,
            [{d.name: list(mentions(d)) for d in given}, *(s.macros for s in summaries.values())],
            {name for path, s in summaries.items() if _is_header(path) for name in s.macros},
            {w for s in summaries.values() for w, name in s.lookalikes.items() if name in used},
            {word: name for summary in summaries.values() for word, name in summary.shaped.items()},
        )

    def _result(self, path: str) -> _Result:
        def registers(path: str) -> bool:
            return self._summaries[path].registers

        try:
            unit = Unit(path, self.load, self._summaries.__getitem__, self._defines, self._outcomes)
        except Exhausted as error:
            return _Result([Finding(path, 1, None, str(error), "Simplify its directives.")], [])
        findings = read_unit(unit, self.vocabulary, registers)
        surveyed = [
            finding
            for dialect in self._surveyors(path)
            for finding in survey_file(unit, self.vocabulary, path, dialect)
        ]
        for header in sorted(filter(registers, unit.cut_short)):
            problem = f"it includes {header} again past the limit on repeated text"
            findings.append(Finding(path, 1, None, problem, "Split it."))
        return _Result(findings, list(filter(registers, unit.files)), surveyed)


def _is_header(path: str) -> bool:
    return path.lower().endswith(HEADERS)


def _fault(path: str, line: int, problem: str, remedy: str) -> Finding:
    why = f"registrations may be missing or wrong, because {problem}"
    return Finding(path, line, None, why, f"{remedy} `ignore` leaves a file out.")


def _read(root: Path, path: str) -> tuple[SourceFile, Finding | None]:
    """Read a file and report any damage. A damaged file is kept, as others need its macros."""
    try:
        content = read_bytes(root / path, SOURCE_SIZE_LIMIT)
    except OpatlasError:
        if (stamp(root / path) or (0,))[0] > SOURCE_SIZE_LIMIT:
            problem = f"it is larger than the limit of {SOURCE_SIZE_LIMIT // MEGABYTE} MB"
            return SourceFile(""), _fault(path, 0, problem, "Split it.")
        return SourceFile(""), _fault(path, 0, "it cannot be read", "Check its permissions.")
    if content.startswith(LFS_POINTER):
        return SourceFile(""), _fault(path, 0, "it is a Git LFS pointer", "Run `git lfs pull`.")
    text = content.decode("utf-8-sig", "replace")
    # Removing zero bytes makes UTF-16 legible enough to see whether it holds registrations.
    legible = text.replace("\0", "").replace("\ufffd", " ") if "\0" in text else text
    file = SourceFile(legible.replace("\r\n", "\n").replace("\r", "\n"))
    if "\0" in text:
        return file, _fault(path, 1, "it is not UTF-8 text", "Save it as UTF-8.")
    if _TEMPLATE.search(text) and (found := _TEMPLATE.search(blanked(file.text))):
        line = file.text.count("\n", 0, found.start()) + 1
        return file, _fault(path, line, "it is a template", "Scan the files that are made from it.")
    return file, _fault(path, *file.fault, "Correct the syntax.") if file.fault else None
