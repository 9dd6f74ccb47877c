"""What a dialect reports: parts of operators, problems and notes, each with its condition."""

from collections.abc import Callable, Iterable

from msgspec import Struct, msgpack

from opatlas.model import Location, Operator, replace
from opatlas.scanning.cpp.conditions import (
    Condition,
    Fork,
    Known,
    both,
    describe,
    facts,
    join,
    negate,
)
from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.tokens import Token


class Binding(Struct, frozen=True, gc=False):
    """A reference to the C++ function from whose signature an operator's schema is made."""

    function: str = ""  # the function's name
    inline: str = ""  # for a lambda, its code from the parameter list on
    doc: str = ""
    signature: str = ""  # a Python `def f(...)` line, if the binding gives one
    names: tuple[str, ...] = ()  # the argument names that the binding gives
    defaults: dict[str, str] = {}  # default values by argument name, in Python syntax
    keywords_from: int = 1 << 16  # the position of the first keyword-only argument
    count: int | None = None  # the number of arguments, if the binding states it


class Finding(Struct, frozen=True, gc=False):
    """A part of an operator, a problem, or a note. Paths are relative to the tree's root."""

    path: str
    line: int
    operator: Operator | None = None
    problem: str = ""  # what went wrong, as a clause without a full stop
    remedy: str = ""
    dialect: str = ""
    hides: bool = True  # false if the problem loses only a detail, and no schema or kernel
    names: tuple[str, ...] = ()  # the only operators that the problem concerns, if that is known
    devices: tuple[str, ...] = ()  # the only devices that the problem concerns, if that is known
    quiet: bool = False  # report the problem as a note, not as a warning
    binding: Binding | None = None
    of_function: bool = False  # the kernels belong to the callers of the C++ function `operator`
    note: tuple[str, ...] = ()  # data that a dialect passes on to its own `finish`
    condition: Condition = True  # the builds that contain this registration


Findings = Iterable[Finding]


def found(at: Token, operator: Operator, *note: str) -> Finding:
    return Finding(at.region.path, at.line, operator, note=note)


def bound(at: Token, operator: Operator, binding: Binding) -> Finding:
    """Report an operator whose schema the scanner completes from a C++ function."""
    return Finding(at.region.path, at.line, operator, binding=binding)


def noted(at: Token, *note: str) -> Finding:
    return Finding(at.region.path, at.line, note=note)


def unresolved(at: Token, why: Exception | str, remedy: str = "", *, hides: bool = True) -> Finding:
    remedy = why.remedy if isinstance(why, Unresolved) else remedy
    return Finding(at.region.path, at.line, None, str(why), remedy, hides=hides)


def doubted(at: Finding, why: str, name: str, devices: Iterable[str]) -> Finding:
    """Report, without a warning, that more kernels may exist. An empty name or device means any."""
    only, names = tuple(sorted(devices)), (name,) if name else ()
    only = only if all(only) else ()
    return Finding(at.path, at.line, problem=why, quiet=True, names=names, devices=only)


def location(at: Token) -> Location:
    return Location(at.region.path, at.line)


def with_condition_text(part: Operator, condition: Condition) -> Operator:
    """Write a build condition, as text for readers, into the kernels that have none yet."""
    if not (text := describe(condition)):
        return part
    kernels = (replace(k, condition=k.condition or text) for k in part.implementations)
    return replace(part, implementations=tuple(kernels))


def explore(attempt: Callable[[Known], Findings], known: Known) -> list[Finding]:
    """Run `attempt` for both values of each undecided `#if` it meets, and merge equal findings."""
    try:
        return list(attempt(known))
    except Fork as fork:
        sides = fork.condition, negate(fork.condition)
    results: dict[bytes, tuple[Finding, list[Condition]]] = {}
    for position, side in enumerate(sides):
        for finding in explore(attempt, known | facts(side)):
            key = msgpack.encode(replace(finding, condition=True))
            when = results.setdefault(key, (finding, [False, False]))[1]
            when[position] = join("||", (when[position], finding.condition))
    return [
        replace(each, condition=a if a == b else join("||", map(both, sides, (a, b))))
        for each, (a, b) in results.values()
    ]
