"""Finding the calls and decorators that may register something, and asking the dialects."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from opatlas.model import Location, replace
from opatlas.scanning.python.call_graph import CallGraph
from opatlas.scanning.python.dialect import (
    DeviceName,
    Dialect,
    InvalidError,
    Registration,
    UnlistedError,
    UnresolvedError,
    Use,
)
from opatlas.scanning.python.evaluator import Evaluator
from opatlas.scanning.python.expand_registrations import Expander, Found
from opatlas.scanning.python.outline import UNKNOWN, CallSite, FileOutline
from opatlas.scanning.python.values import Value, Values

# Matches a decorator with "regist" in its name or with an argument such as "paint::fade", and a
# top-level call with "regist" in its name and a string argument.
_ANY_REGISTRATION = (
    r"@[\w.]*(?i:regist)",
    r"""@[\w.]+\(\s*["']\w+::""",
    r"""\n[\w.]*regist\w*\(\s*["']""",
)


def patterns(dialects: Sequence[Dialect]) -> list[str]:
    return list(dict.fromkeys(pattern for dialect in dialects for pattern in dialect.patterns))


class Scan:
    def __init__(self, program: CallGraph, paths: list[str], dialects: list[Dialect]) -> None:
        self.found: list[tuple[Use, Registration]] = []
        self.unresolved: list[tuple[str, CallSite, UnresolvedError]] = []
        self.doubtful: list[tuple[str, CallSite, UnresolvedError]] = []  # only partly read
        self.device_names: set[DeviceName] = set()
        self.unknown: Counter[str] = (
            Counter()
        )  # decorators that seem to register, and have no dialect
        self.suspected: dict[
            str, set[str]
        ] = {}  # the operators named in uses of each unknown decorator
        self.matched: dict[Dialect, set[str]] = {}  # each dialect that matched, and its domains
        self._expander = Expander(program, self._answer)
        self._files, self._dialects = program.files, dialects
        self._values = Values(program.files, program.conventions)
        harmless = (pattern for dialect in dialects for pattern in dialect.harmless)
        self._harmless = re.compile("|".join(["register_.*hook", r"^atexit\.", *harmless]))
        self._patterns = patterns(dialects)
        self._wanted = re.compile("|".join(self._patterns))
        self._aliases: set[str] = set()
        for path, outline in sorted(self._candidates(paths).items()):
            for site in sorted(outline.sites, key=lambda site: site.line):
                spelling = outline.spelling(site.node)
                is_suspect = (site.subject or not site.scope) and "regist" in spelling.lower()
                given = (outline.nodes[at].text for at in outline.nodes[site.node].parts[1:2])
                is_suspect = is_suspect or bool(site.subject and "::" in next(given, ""))
                if is_suspect or self._is_wanted(spelling):
                    self._read(path, site)

    def _is_wanted(self, spelling: str) -> bool:
        words = spelling.split(".")
        return bool(self._wanted.search(f".{spelling}(")) or not self._aliases.isdisjoint(words)

    def _candidates(self, paths: Sequence[str]) -> dict[str, FileOutline]:
        """Outline the files that match a pattern, and those that use an alias defined in them."""
        outlines: dict[str, FileOutline] = {}
        renames: dict[str, set[str]] = {}
        wanted = [*self._patterns, *_ANY_REGISTRATION]
        makers = {maker for dialect in self._dialects for maker in dialect.makers}
        while wanted:
            for path in paths:
                if path not in outlines and self._files.matches(path, wanted):
                    outlines[path] = self._files.outline(path)
                    for original, name in _renames(outlines[path], makers):
                        renames.setdefault(original, set()).add(name)
            carried = [names for word, names in renames.items() if self._is_wanted(word)]
            wanted = sorted(set().union(*carried) - self._aliases)
            self._aliases.update(wanted)
        return outlines

    def _read(self, path: str, site: CallSite) -> None:
        answer = self._answer(self._values, path, site)
        if isinstance(answer, UnlistedError):
            self.doubtful.append((path, replace(site, looped=False), answer))
            return
        error, found = (answer, None) if isinstance(answer, UnresolvedError) else (None, answer)
        is_open = error or (site.scope and self._may_depend_on_callers(path, site, found))
        if is_open and not self._is_inside_a_wrapper(path, site):
            expanded = self._expander.expand(path, site)
            if expanded.is_read:
                found = expanded.found
                self._keep_failures(site, expanded.failed)
            elif error or (expanded.failed and found is None):
                self.unresolved.append((path, site, error or next(iter(expanded.failed.values()))))
        for use, entry in found or ():
            if isinstance(entry, DeviceName):
                self.device_names.add(entry)
            else:
                self.found.append((use, entry))
        is_unknown = found is None and not error and (site.subject or not site.scope)
        if is_unknown and (unknown := next(self._uses(self._values, path, site), None)):
            self._count_unknown(unknown)

    def _may_depend_on_callers(self, path: str, site: CallSite, found: Found | None) -> bool:
        use = next(self._uses(self._values, path, site), None)
        if found is None:  # such as `m.impl(...)`, where `m` is a parameter
            is_method = use and any(use.callee.attribute in d.methods for d in self._dialects)
            return bool(is_method and use and use.callee.owner and _is_open(use.callee.owner))
        return bool(found and use and any(map(_is_open, use.call.all_arguments)))

    def _keep_failures(self, site: CallSite, failed: dict[Location, UnresolvedError]) -> None:
        """Record unreadable registrations.

        One in a method gives only a note, because another path of calls may have read the same
        table.
        """
        for place, error in failed.items():
            is_certain = "." not in site.scope or isinstance(error, InvalidError)
            kept = self.unresolved if is_certain else self.doubtful
            is_here = place.line == site.line
            kept.append(
                (place.path, site if is_here else CallSite(UNKNOWN, place.line or 0), error)
            )

    def _uses(self, values: Values, path: str, site: CallSite) -> Iterator[Use]:
        if site.subject:
            decorator = values.decoration(values.written(path, site.node))
            yield Use(values, path, site, decorator, values.at(path, site.subject))
        elif call := values.call(values.written(path, site.node)):
            if len(call.arguments) == 1 and (inner := values.call(call.callee)):
                yield Use(values, path, site, inner, call.arguments[0])
            evaluator = values if site.returned and isinstance(values, Evaluator) else None
            if evaluator and (
                subject := evaluator.decorated(evaluator.program.at(path, site.owner))
            ):
                yield Use(
                    values, path, site, call, subject
                )  # the enclosing function is a decorator
            yield Use(values, path, site, call)

    def _answer(self, values: Values, path: str, site: CallSite) -> Found | UnresolvedError | None:
        """Return what the first dialect that recognizes a call or a decorator reads in it."""
        try:
            uses = self._uses(values, path, site)
            for use, dialect in ((use, dialect) for use in uses for dialect in self._dialects):
                if (answer := dialect.read(use)) is not None:
                    domains = self.matched.setdefault(dialect, set())
                    entries = list(answer)
                    domains.update(e.domain for e in entries if isinstance(e, Registration))
                    has_row = isinstance(values, Evaluator) and values.rows_taken
                    if entries and site.looped and not has_row:
                        return UnresolvedError("it is made in a loop")
                    return [(use, entry) for entry in entries]
        except UnresolvedError as error:
            return error
        except RecursionError:
            return UnresolvedError("it leads through too many names")
        return None

    def _is_inside_a_wrapper(self, path: str, site: CallSite) -> bool:
        """Whether a site is in the body of a helper whose calls a dialect already reads."""
        scope = f".{self._files.module(path)}.{site.scope}"
        wrappers = (wrapper for dialect in self._dialects for wrapper in dialect.wrappers)
        return any(scope.endswith(f".{wrapper}") for wrapper in wrappers)

    def _count_unknown(self, use: Use) -> None:
        name, owner = use.callee.names[0] if use.callee.names else "", use.callee.owner
        dispatches = owner and owner.function  # `f.register` of `functools.singledispatch`
        given = use.call.all_arguments
        texts = [value.text for value in given if value.text]
        if dispatches or self._harmless.search(name):
            return
        if "regist" not in name.lower():
            if use.subject and use.callee.definition and texts and "::" in texts[0]:
                self.unknown[use.callee.name] += 1
            return
        if use.subject or (texts and any(value.definition for value in given)):
            self.unknown[use.callee.name] += 1
            # Arguments such as `("paint::fade")` or `("fade", "cuda")` name an operator.
            if texts and ("::" in texts[0] or len(texts) > 1):
                operator = texts[0].rpartition("::")[2].partition(".")[0]
                self.suspected.setdefault(use.callee.name, set()).add(operator)


def _is_open(value: Value) -> bool:
    """Whether a value depends on a caller, a loop or a field of an object."""
    is_field = value.owner and not value.is_external and _is_open(value.owner)
    return bool(is_field) or value.node.kind in ("parameter", "self", "element", "item")


def _renames(outline: FileOutline, makers: set[str]) -> Iterator[tuple[str, str]]:
    """The aliases that a file defines, as pairs of the original name and the alias."""
    for name, position in outline.names.items():
        definition = outline.nodes[position].definition
        members = definition.members.values() if definition else ()
        for at in (position, *members):
            if outline.nodes[at].definition:
                continue
            spelling = outline.spelling(at)
            if spelling in makers:
                yield spelling, name
            elif at == position and (last := spelling.rpartition(".")[2]) != name:
                yield last, name
