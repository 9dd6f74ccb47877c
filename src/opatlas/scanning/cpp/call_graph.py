"""Follows a function's calls a few levels deep, and tracks the operator's arguments in them."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from opatlas.model import canonical_types
from opatlas.scanning.cpp.file_symbols import NAME, TEMPLATE
from opatlas.scanning.cpp.symbol_index import CppFunction, SymbolIndex, split_list
from opatlas.scanning.cpp.word_search import words_in

CALL_DEPTH = 4
_STEPS = 200  # the most functions and macros to read for one kernel
_CALLS = 1000  # the most calls to follow from one function
_ARGUMENT_TEXT = 10_000  # the most characters to read of a call's arguments

_CALL = re.compile(rf"(?<!->){NAME}{TEMPLATE}\(")
_PARENTHESIS = re.compile(r"[()]")
_TYPE_OF = r"(?:\.|->)\s*(?:scalar_type|dtype|type|scalarType)\b"
_KEEPS_TYPE = (
    r"contiguous|view|reshape|flatten|transpose|permute|clone|detach|squeeze|unsqueeze|value|data"
    r"|options|scalar_type|dtype|type|scalarType|t"
)
# Matches a variable, or an expression with that variable's element type, such as `x.view(...)`.
_SAME = re.compile(
    rf"\(*[*&]?(\w+)\)*(?:\s*(?:\.|->)\s*(?:{_KEEPS_TYPE})\s*(?:\((?:[^()]|\([^()]*\))*\))?)*"
    r"|[\w:]*_like\((\w+)\)|[\w:]*(?:empty|zeros|ones)\(.*,\s*(\w+)\.options\(\)\)",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"(?<![\w.>])(\w++)\s*+=(?!=)\s*+([^;=]{1,300});")
_DISPATCH = re.compile("DISPATCH|SWITCH")


class ReachedFunction(NamedTuple):
    """A called function. `names` maps its variables to the operator inputs of the same type."""

    function: CppFunction
    names: dict[str, str]
    trail: tuple[CppFunction, ...]  # the chain of calls to here, leaving out macros

    def argument(self, expression: str) -> str:
        same = _SAME.fullmatch(expression.strip())
        return self.names.get(same[same.lastindex or 0], "") if same else ""


class CallGraph:
    def __init__(self, functions: SymbolIndex, forwarded: dict[str, str]) -> None:
        """`forwarded` maps a framework's method, such as `apply`, to the user's method it runs."""
        self._functions, self._forwarded = functions, forwarded
        self._made_by = cache(_calls_in)

    def reach(
        self, start: CppFunction, names: dict[str, str], device: str, ends: Collection[str] = ()
    ) -> list[ReachedFunction]:
        """List what `start` calls, breadth first. Do not look inside the functions in `ends`."""
        steps = [_step(start, names, (start,))]
        seen: set[object] = {start}
        for step in steps:
            if step.function.name in ends:
                continue
            for callee, given, is_macro in self._callees(step, device):
                if callee in seen or len(steps) >= _STEPS:
                    continue
                seen.add(callee)
                passed = zip(callee.parameters, map(step.argument, given), strict=False)
                known = {each.name or each.type: name for each, name in passed}
                if is_macro:
                    steps.append(_step(callee, step.names | known, step.trail))
                elif len(step.trail) <= CALL_DEPTH:
                    steps.append(_step(callee, known, (*step.trail, callee)))
        return steps

    def _callees(
        self, step: ReachedFunction, device: str
    ) -> Iterator[tuple[CppFunction, list[str], bool]]:
        caller, functions = step.function, self._functions
        for name, text in self._made_by(caller):
            if macros := functions.macro(name, caller.path):
                yield from ((macro, split_list(text), True) for macro in macros)
                continue
            owner, mark, method = name.rpartition("::")
            extra = []
            if mark and method in self._forwarded:  # the framework adds a first argument
                name, extra = owner + mark + self._forwarded[method], [""]
            found = functions.find(
                name, caller.path, "function", device, step.trail[-1].symbol.scope
            )
            if found and len({path for path, _ in found}) == 1:
                given = extra + split_list(text)
                overloads = [functions.read(*each) for each in found]
                fitting = [each for each in overloads if len(each.parameters) == len(given)]
                yield from ((each, given, False) for each in fitting or overloads)

    def hints(
        self, steps: list[ReachedFunction], types_named: Callable[[set[str]], set[str]]
    ) -> dict[str, tuple[str, ...]]:
        """Map each operator input to the types that dispatch macros on it have a case for."""
        hints: dict[str, set[str]] = {}
        for step in steps:
            for name, text in self._made_by(step.function):
                if not _DISPATCH.search(name):
                    continue
                rest = split_list(_without_blocks(text))
                tested = next((each for each in rest if step.argument(each)), "")
                rest = [each for each in rest if each is not tested]
                # Skip a macro that dispatches on two tensors: it is unclear which types are whose.
                is_double = any(
                    re.search(_TYPE_OF, each) and _SAME.fullmatch(each) for each in rest
                )
                if (argument := step.argument(tested)) and not is_double:
                    own = " ".join(each for each in rest if not re.search(_TYPE_OF, each))
                    words = self._expanded({name, *words_in(own)}, step.function.path)
                    hints.setdefault(argument, set()).update(types_named(words))
        return {name: canonical_types(types) for name, types in hints.items() if types}

    def _expanded(self, words: set[str], near: str) -> set[str]:
        pending = list(words)
        while pending:
            for macro in self._functions.macro(pending.pop(), near):
                pending += (new := words_in(macro.body) - words)
                words |= new
        return words


def _step(
    function: CppFunction, names: dict[str, str], trail: tuple[CppFunction, ...]
) -> ReachedFunction:
    step = ReachedFunction(function, dict(names), trail)
    for variable, value in _ASSIGNMENT.findall(function.body) if any(names.values()) else ():
        step.names[variable] = step.argument(value)
    return step


def _calls_in(function: CppFunction) -> list[tuple[str, str]]:
    """List the calls in a function's body: each name, with the text of its arguments."""
    body, opened, closing = function.body, [], {}
    for mark in _PARENTHESIS.finditer(body):
        if mark[0] == "(":
            opened.append(mark.end())
        elif opened:
            closing[opened.pop()] = mark.start()
    return [
        (
            re.sub(r"\s|<.*?>", "", call[1]),
            body[call.end() : min(closing[call.end()], call.end() + _ARGUMENT_TEXT)],
        )
        for call in islice(_CALL.finditer(body), _CALLS)
        if call.end() in closing
    ]


def _without_blocks(text: str) -> str:
    kept, depth = [], 0
    for piece in re.split("([{}])", text):
        depth += piece == "{"
        kept.append("" if depth else piece)
        depth -= piece == "}"
    return "".join(kept)
