"""Finding the uses in a tree that may register something, and putting them to the conventions."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from opatlas.scanning.python.files import Files
from opatlas.scanning.python.outline import Outline, Site
from opatlas.scanning.python.values import Values
from opatlas_sources.python import conventions, torch_library, vllm
from opatlas_sources.python.declared import Decorator
from opatlas_sources.python.uses import Answer, Registration, UnresolvedError, Use

Convention = Callable[[Use], Answer]
_CONVENTIONS: tuple[Convention, ...] = (
    conventions.timm,
    conventions.tensor2tensor,
    conventions.opatlas_registry,
    conventions.mmengine,
    vllm.custom_op,
    conventions.fvcore,
    conventions.catalogue,
    torch_library.torch_library,
)
_ANY_REGISTERING_DECORATOR = r"@[\w.]*(?i:regist)"
_BESIDE_THE_POINT = re.compile(r"register_(fake|autograd|vmap|autocast|torch_dispatch|.*hook)")


def patterns(declared: Sequence[Decorator]) -> tuple[str, ...]:
    own = (decorator.word for decorator in declared)
    return (*conventions.PATTERNS, *torch_library.PATTERNS, *own)


class Scan:
    def __init__(self, files: Files, paths: Sequence[str], declared: Sequence[Decorator]) -> None:
        self.found: list[tuple[Use, Registration]] = []
        self.unresolved: list[tuple[str, Site, UnresolvedError]] = []
        self.unknown: Counter[str] = Counter()  # decorators that look as if they register
        self.matched: set[Convention] = set()
        self._files, self._values, self._declared = files, Values(files), declared
        self._conventions: list[Convention] = [*declared, *_CONVENTIONS]
        self._patterns = patterns(declared)
        self._wanted = re.compile("|".join(self._patterns))
        self._aliases: set[str] = set()
        for path, outline in sorted(self._candidates(paths).items()):
            for site in sorted(outline.sites, key=lambda site: site.line):
                spelling = outline.spelling(site.node)
                if self._is_wanted(spelling) or (site.subject and "regist" in spelling.lower()):
                    self._read(path, site)

    def _is_wanted(self, spelling: str) -> bool:
        words = spelling.split(".")
        return bool(self._wanted.search(f".{spelling}(")) or not self._aliases.isdisjoint(words)

    def _candidates(self, paths: Sequence[str]) -> dict[str, Outline]:
        """The files that match, then those that mention a registry or decorator named in them."""
        outlines: dict[str, Outline] = {}
        renames: dict[str, set[str]] = {}
        wanted = [*self._patterns, _ANY_REGISTERING_DECORATOR]
        while wanted:
            for path in paths:
                fresh = path not in outlines and self._files.matches(path, wanted)
                if fresh and (outline := self._files.outline(path)):
                    outlines[path] = outline
                    for original, name in _renames(outline):
                        renames.setdefault(original, set()).add(name)
            carried = [names for word, names in renames.items() if self._is_wanted(word)]
            wanted = sorted(set().union(*carried) - self._aliases)
            self._aliases.update(wanted)
        return outlines

    def _read(self, path: str, site: Site) -> None:
        try:
            uses = list(self._uses(path, site))
            answered = any(self._ask(use) for use in uses)
        except UnresolvedError as error:
            if not self._is_inside_a_convention(path, site):
                self.unresolved.append((path, site, error))
        except RecursionError:
            self.unresolved.append((path, site, UnresolvedError("it leads through too many names")))
        else:
            if site.subject and not answered:
                self._count_unknown(uses[0])

    def _uses(self, path: str, site: Site) -> Iterator[Use]:
        value = self._values.at(path, site.node)
        if site.subject:
            subject = self._values.at(path, site.subject)
            yield Use(self._values, path, site, self._values.decoration(value), subject)
        elif call := self._values.call(value):
            if len(call.arguments) == 1 and (inner := self._values.call(call.callee)):
                yield Use(self._values, path, site, inner, call.arguments[0])
            yield Use(self._values, path, site, call)

    def _ask(self, use: Use) -> bool:
        for convention in self._conventions:
            if (answer := convention(use)) is not None:
                self.matched.add(convention)
                registrations = list(answer)
                if registrations and use.site.looped:
                    raise UnresolvedError
                self.found += [(use, registration) for registration in registrations]
                return True
        return False

    def _is_inside_a_convention(self, path: str, site: Site) -> bool:
        """The calls of a known wrapper are read, so what its body does with them is no loss."""
        scope = f".{self._files.module(path)}.{site.scope}"
        wrappers = ["direct_register_custom_op", *(each.dotted for each in self._declared)]
        return any(scope.endswith(f".{wrapper}") for wrapper in wrappers)

    def _count_unknown(self, use: Use) -> None:
        name, owner = use.callee.names[0] if use.callee.names else "", use.callee.owner
        dispatches = owner and owner.definition and owner.definition.function  # singledispatch
        if "regist" in name.lower() and not (dispatches or _BESIDE_THE_POINT.search(name)):
            self.unknown[use.callee.name] += 1


def _renames(outline: Outline) -> Iterator[tuple[str, str]]:
    """Each word that a file gives another name, under which it could register elsewhere."""
    for name, position in outline.names.items():
        definition = outline.nodes[position].definition
        members = definition.members.values() if definition else ()
        for at in (position, *members):
            if outline.nodes[at].definition:
                continue
            spelling = outline.spelling(at)
            if spelling in conventions.CATALOGUE:  # its registries are decorators themselves
                yield spelling, name
            elif at == position and (last := spelling.rpartition(".")[2]) != name:
                yield last, name
