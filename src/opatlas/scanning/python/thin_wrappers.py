"""Deciding whether a function is a thin wrapper: it does little but make one call."""

from msgspec import Struct

from opatlas.scanning.python.call_graph import CallGraph
from opatlas.scanning.python.outline import UNKNOWN, CallSite, FileOutline
from opatlas.scanning.python.values import Value


class CallingFunction(Struct, frozen=True):
    """A function that calls an operator, directly or through other functions."""

    function: Value
    is_thin: bool = False  # it and the functions below it only pass arguments on
    passed: frozenset[str] = frozenset()  # the parameters that reach the operator unchanged

    def after(self, inner: "CallingFunction") -> "CallingFunction":
        return CallingFunction(
            self.function, self.is_thin and inner.is_thin, self.passed & inner.passed
        )


def calling_function(program: CallGraph, path: str, site: CallSite) -> CallingFunction:
    """The function around a call. It is thin if it passes most arguments and returns the result."""
    function, outline = program.at(path, site.owner), program.outline(path)
    if not (function.definition and function.function):
        return CallingFunction(function)
    given = [outline.origin(at) for at in outline.nodes[site.node].arguments]
    sources = {_source(outline, at, methods=None) for at in given} - {UNKNOWN}
    passed, fed = (
        frozenset(outline.nodes[at].text for at in each if outline.nodes[at].kind == "parameter")
        for each in (given, sources)
    )
    parameters = {argument.name for argument in function.function.arguments}
    parameters.difference_update(program.conventions.context_parameters)

    views = program.conventions.view_methods
    results = {_source(outline, at, views) for at in function.definition.returns}
    tuples = (outline.nodes[at].parts for at in results if outline.is_fixed(outline.nodes[at]))
    results |= {_source(outline, part, views) for parts in tuples for part in parts}
    if site.discarded:  # the operator fills a buffer or works in place
        made = {at for at in results if outline.nodes[at].kind == "call"}
        is_filled = not made.isdisjoint(_source(outline, at, views) for at in given)
        later = (each for each in program.sites_in(function) if each.line > site.line)
        is_last = not site.conditions and not any(each.discarded for each in later)
        gives_back = is_filled or (is_last and results <= sources)
    else:
        gives_back = site.node in results
    alternatives = (at for at in results - {site.node} if _is_public_call(program, path, at))
    is_thin = gives_back and 2 * len(fed) >= len(parameters) and len(list(alternatives)) < 2
    return CallingFunction(function, is_thin, passed)


def _source(outline: FileOutline, position: int, methods: tuple[str, ...] | None) -> int:
    """Strip indexing and calls of `methods` (all, if `None`): `x` for `x[0].view(-1)`."""
    while True:
        node = outline.nodes[position := outline.origin(position)]
        method = outline.nodes[node.parts[0]] if node.kind == "call" else None
        if method and method.kind == "attribute":
            is_on_data = outline.plain(method.parts[0]).kind in ("parameter", "call", "item")
            if not (is_on_data and (methods is None or method.text in methods)):
                return position
            position = method.parts[0]
        elif node.kind in ("item", "spread") or (node.kind == "attribute" and methods is None):
            position = node.parts[0]
        else:
            return position


def _is_public_call(program: CallGraph, path: str, position: int) -> bool:
    node = program.outline(path).nodes[position]
    callee = program.at(path, node.parts[0]) if node.kind == "call" else Value()
    return bool(callee.definition and not callee.short_name.startswith("_"))
