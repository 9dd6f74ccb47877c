"""Whether a call is the whole purpose of the function around it."""

from msgspec import Struct

from opatlas.scanning.python.call_graph import CallGraph
from opatlas.scanning.python.outline import UNKNOWN, CallSite, FileOutline
from opatlas.scanning.python.values import Value

_CONTEXT = {"cls", "ctx", "self"}
_VIEWS = {"contiguous", "reshape", "squeeze", "to", "type_as", "unsqueeze", "view", "view_as"}


class CallingFunction(Struct, frozen=True):
    """A function from which calls lead to an operator."""

    function: Value
    is_thin: bool = False  # each of those calls is the whole purpose of its function
    passed: frozenset[str] = frozenset()  # its parameters that reach the operator as they are

    def after(self, inner: "CallingFunction") -> "CallingFunction":
        return CallingFunction(
            self.function, self.is_thin and inner.is_thin, self.passed & inner.passed
        )


def step(program: CallGraph, path: str, site: CallSite) -> CallingFunction:
    """A thin function gives the call most of its arguments, and gives back what the call makes."""
    function, outline = program.at(path, site.owner), program.outline(path)
    if not (function.definition and function.definition.function):
        return CallingFunction(function)
    call = outline.nodes[site.node]
    given = [outline.origin(at) for at in (*call.parts[1:], *call.keywords.values())]
    sources = {_source(outline, at, methods=None) for at in given} - {UNKNOWN}
    passed, fed = (
        frozenset(outline.nodes[at].text for at in each if outline.nodes[at].kind == "parameter")
        for each in (given, sources)
    )
    parameters = {argument.name for argument in function.definition.function.arguments} - _CONTEXT

    results = {_source(outline, at) for at in function.definition.returns}
    tuples = (outline.nodes[at].parts for at in results if outline.is_fixed(at))
    results |= {_source(outline, part) for parts in tuples for part in parts}
    if site.discarded:  # it fills a buffer, or works in place
        made = {at for at in results if outline.nodes[at].kind == "call"}
        is_filled = not made.isdisjoint(_source(outline, at) for at in given)
        is_last = not site.conditions and site.line >= _last_line(program, function)
        gives_back = is_filled or (is_last and results <= sources)
    else:
        gives_back = site.node in results
    alternatives = (at for at in results - {site.node} if _is_public_call(program, path, at))
    is_thin = gives_back and 2 * len(fed) >= len(parameters) and len(list(alternatives)) < 2
    return CallingFunction(function, is_thin, passed)


def _source(outline: FileOutline, position: int, methods: set[str] | None = _VIEWS) -> int:
    """What a node is a part or a view of: `f()` for `f()[0]`, and `x` for `x.view(-1)`."""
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


def _last_line(program: CallGraph, function: Value) -> int:
    return max((site.line for site in program.sites_in(function) if site.discarded), default=0)


def _is_public_call(program: CallGraph, path: str, position: int) -> bool:
    node = program.outline(path).nodes[position]
    callee = program.at(path, node.parts[0]) if node.kind == "call" else Value()
    return bool(callee.definition and not callee.short_name.startswith("_"))
