"""Following a function's calls a few steps, and its arguments along with them."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from opatlas.scanning.cpp.file_symbols import NAME, TEMPLATE
from opatlas.scanning.cpp.symbol_index import CppFunction, SymbolIndex, split_list
from opatlas.scanning.cpp.word_search import words_in

CALL_DEPTH = 4
_STEPS = 200  # functions and macros that are read for one kernel
_CALLS = 1000  # that are followed from one function
_ARGUMENT_TEXT = 10_000  # characters of a call

_CALL = re.compile(rf"(?<!->){NAME}{TEMPLATE}\(")
_PARENTHESIS = re.compile(r"[()]")
_TYPE_OF = r"(?:\.|->)\s*(?:scalar_type|dtype|type|scalarType)\b"
_KEEPS_TYPE = (
    r"contiguous|view|reshape|flatten|transpose|permute|clone|detach|squeeze|unsqueeze|value|data"
    r"|options|scalar_type|dtype|type|scalarType|t"
)
# A variable, something of the same element type, or that type itself.
_SAME = re.compile(
    rf"\(*[*&]?(\w+)\)*(?:\s*(?:\.|->)\s*(?:{_KEEPS_TYPE})\s*(?:\((?:[^()]|\([^()]*\))*\))?)*"
    r"|[\w:]*_like\((\w+)\)|[\w:]*(?:empty|zeros|ones)\(.*,\s*(\w+)\.options\(\)\)",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"(?<![\w.>])(\w++)\s*+=(?!=)\s*+([^;=]{1,300});")
_DISPATCH = re.compile("DISPATCH|SWITCH")


class ReachedFunction(NamedTuple):
    """A function that is reached, and the operator's argument that each variable's type follows."""

    function: CppFunction
    names: dict[str, str]
    trail: tuple[
        CppFunction, ...
    ]  # the functions that lead to it, ending in itself or a macro's user

    def argument(self, expression: str) -> str:
        same = _SAME.fullmatch(expression.strip())
        return self.names.get(same[same.lastindex or 0], "") if same else ""


class CallGraph:
    def __init__(self, functions: SymbolIndex, forwarded: dict[str, str]) -> None:
        """`forwarded` maps a method that a framework supplies to the one that it calls."""
        self._functions, self._forwarded = functions, forwarded
        self._made_by = cache(_calls_in)

    def reach(
        self, start: CppFunction, names: dict[str, str], device: str, ends: Collection[str] = ()
    ) -> list[ReachedFunction]:
        """Nearest first. What the functions named in `ends` call is not followed."""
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
            # Such a method is handed one more argument, at the front.
            extra = [""] * bool(mark and method in self._forwarded)
            name = owner + mark + self._forwarded[method] if extra else name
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
    ) -> dict[str, set[str]]:
        """The types that dispatch macros have a case for, by the argument that they test."""
        hints: dict[str, set[str]] = {}
        for step in steps:
            for name, text in self._made_by(step.function):
                if not _DISPATCH.search(name):
                    continue
                rest = split_list(_without_blocks(text))
                tested = next((each for each in rest if step.argument(each)), "")
                rest = [each for each in rest if each is not tested]
                # With two tensors tested at once, it is not known which types are whose.
                is_double = any(
                    re.search(_TYPE_OF, each) and _SAME.fullmatch(each) for each in rest
                )
                if (argument := step.argument(tested)) and not is_double:
                    own = " ".join(each for each in rest if not re.search(_TYPE_OF, each))
                    words = self._expanded({name, *words_in(own)}, step.function.path)
                    hints.setdefault(argument, set()).update(types_named(words))
        return {name: types for name, types in hints.items() if types}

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
    """Each name that it calls, with the text of the arguments."""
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
