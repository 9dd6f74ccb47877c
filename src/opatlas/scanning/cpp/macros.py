"""Macro definitions, and their expansion by the rules of the C++ standard."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from opatlas.scanning.cpp.conditions import Condition, Fork, Known, facts, simplify
from opatlas.scanning.cpp.limits import CONDITION_TERMS, TEST_STEPS, Budget, Unresolved, check_depth
from opatlas.scanning.cpp.source_file import Directive
from opatlas.scanning.cpp.tokens import Token, Tokens, as_written, texts, unbalanced


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None  # None for an object-like macro
    variadic: bool
    body: Tokens


@lru_cache(maxsize=4096)
def parse_macro(definition: Directive) -> Macro:
    tokens = definition.tokens[1:]
    words = texts(tokens)
    if words[:1] != ["("] or tokens[0].gap.replace("\\\n", "") or ")" not in words:
        return Macro(None, False, tokens)
    end = words.index(")")
    names = [word for word in words[1:end] if word not in (",", "...")]
    variadic = words[end - 1] == "..."
    if variadic and words[end - 2] in (",", "("):
        names.append("__VA_ARGS__")
    return Macro(tuple(names), variadic, tokens[end + 1 :])


class MacroChange(Struct, frozen=True, gc=False):
    clock: int
    condition: Condition
    definition: Directive | None  # None for #undef


class Macros:
    """Every `#define` and `#undef` of a translation unit, numbered in order by `clock`."""

    def __init__(self) -> None:
        self.history: dict[str, list[MacroChange]] = {}
        self.clock = 0

    def change(self, name: str, definition: Directive | None, condition: Condition) -> None:
        self.clock += 1
        self.history.setdefault(name, []).append(MacroChange(self.clock, condition, definition))

    def state(self, names: set[str]) -> tuple[object, ...]:
        """Return a cache key: the current definitions of some names and of the macros they use."""
        if not (seen := self.history.keys() & names):
            return ()
        state: list[object] = []
        pending = sorted(seen)
        while pending and len(state) < TEST_STEPS:
            state.append(name := pending.pop())
            for change in self.candidates(name, self.clock, frozenset()):
                state += change.condition, change.definition
                if change.definition and (
                    new := (change.definition.words & self.history.keys()) - seen
                ):
                    seen |= new
                    pending += sorted(new)
        return (self, self.clock) if pending else tuple(state)

    def candidates(self, name: str, clock: int, known: Known) -> Iterator[MacroChange]:
        """Yield each `#define` or `#undef` of a name that may hold at `clock`, newest first."""
        changes = self.history.get(name, [])
        end = bisect_right(changes, clock, key=lambda change: change.clock)
        for index in reversed(range(max(0, end - CONDITION_TERMS), end)):
            change = changes[index]
            if (condition := simplify(change.condition, known)) is not False:
                yield MacroChange(change.clock, condition, change.definition)
                if condition is True:
                    return

    def definition(self, name: str, clock: int, known: Known) -> Directive | None:
        """Return the definition in force at `clock`, ignoring builds that leave it undefined."""
        live = list(self.candidates(name, clock, known))
        while live and live[-1].definition is None:
            live.pop()
        if len({change.definition and change.definition.rest for change in live}) < 2:
            return live[0].definition if live else None
        shared = frozenset.intersection(*(facts(change.condition) for change in live))
        deciding = simplify(live[0].condition, shared)
        if isinstance(deciding, bool):
            return live[0].definition
        raise Fork(deciding)


class Expander:
    """Expands macros, except inside braces. A reader that enters a block expands it then."""

    def __init__(self, find: Callable[[Token], Macro | None], budget: Budget) -> None:
        self._find = find
        self._budget = budget
        self._active: set[str] = set()

    def expand(self, tokens: Tokens, depth: int = 0) -> list[Token]:
        check_depth(depth)
        self._budget.spend(len(tokens))
        done: list[Token] = []
        pending: list[Token | str] = list(reversed(tokens))  # a str marks where a macro ends
        braces = 0
        while token := self._take(pending):
            braces += (token.text == "{") - (token.text == "}")
            if braces > 0 or token.painted or not (macro := self._find(token)):
                done.append(token)
                continue
            given: dict[str, Tokens] = {}
            if macro.parameters is not None:
                following = next((t for t in reversed(pending) if isinstance(t, Token)), None)
                if not following or following.text != "(":
                    done.append(token)
                    continue
                given = _bind(token, macro, self._take_arguments(pending))
            body = self._substitute(macro.body, given, token, depth)
            if body:
                body[0] = replace(body[0], gap=token.gap)
            self._active.add(token.text)
            pending.append(token.text)
            pending += reversed(body)
        return done

    def _take(self, pending: list[Token | str]) -> Token | None:
        while pending:
            item = pending.pop()
            if isinstance(item, Token):
                return replace(item, painted=True) if item.text in self._active else item
            self._active.discard(item)
        return None

    def _take_arguments(self, pending: list[Token | str]) -> tuple[list[Token], list[int]]:
        """Take the tokens of a macro call's parentheses, and the indexes of the outer commas."""
        self._take(pending)
        taken: list[Token] = []
        commas: list[int] = []
        level = 0
        while token := self._take(pending):
            level += (token.text == "(") - (token.text == ")")
            if level < 0:
                self._budget.spend(len(taken))
                return taken, commas
            if token.text == "," and not level:
                commas.append(len(taken))
            taken.append(token)
        raise unbalanced("(")

    def _substitute(
        self, body: Tokens, given: dict[str, Tokens], call: Token, depth: int
    ) -> list[Token]:
        self._budget.spend(len(body) + 1)
        body = _choose_optional(body, bool(given.get("__VA_ARGS__")))
        words = ["", *texts(body), ""]
        expanded: dict[str, Tokens] = {}
        result: list[Token] = []
        left_empty = True
        for token, before, after in zip(body, words, words[2:], strict=False):
            text = token.text
            if text == "##" or (text == "#" and after in given):
                continue
            piece: Tokens
            if text not in given:
                piece = [Token(text, token.gap, call.line, call.region)]
            elif before == "#":
                piece = [Token(self._stringify(given[text]), " ", call.line, call.region)]
            elif "##" in (before, after):
                piece = given[text]
            else:
                if text not in expanded:
                    expanded[text] = self.expand(given[text], depth + 1)
                piece = expanded[text]
            self._budget.spend(len(piece))
            pasted = before == "##" and not left_empty
            left_empty = not piece and not pasted
            if pasted and result[-1].text == ",":  # `, ##__VA_ARGS__` drops a trailing comma
                result[-1:] = [result[-1], *piece] if piece else []
                left_empty = not piece
            elif pasted and piece:
                joined = result[-1].text + piece[0].text
                self._budget.spend_text(len(joined))
                result[-1:] = [Token(joined, result[-1].gap, call.line, call.region), *piece[1:]]
            elif piece:
                result += [replace(piece[0], gap=token.gap), *piece[1:]]
        return result

    def _stringify(self, tokens: Tokens) -> str:
        self._budget.spend_text(sum(len(token.text) for token in tokens))
        code = as_written(tokens).strip()
        return '"' + code.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _bind(call: Token, macro: Macro, taken: tuple[list[Token], list[int]]) -> dict[str, Tokens]:
    tokens, commas = taken
    names = macro.parameters or ()
    if macro.variadic:
        commas = commas[: len(names) - 1]
    ends = zip([-1, *commas], [*commas, len(tokens)], strict=True)
    values: list[Tokens] = [tokens[start + 1 : end] for start, end in ends]
    if macro.variadic and len(values) == len(names) - 1:
        values.append([])
    if len(values) != len(names) and (names or tokens):
        raise Unresolved(
            f"the macro `{call.text}` takes {len(names)} arguments and is given {len(values)}",
            "Correct the call.",
        )
    return dict(zip(names, values, strict=False))


def _choose_optional(body: Tokens, wanted: bool) -> Tokens:
    """The body with each `__VA_OPT__(...)` replaced by its content, or by nothing."""
    kept: list[Token] = []
    level = None
    for token in body:
        if token.text == "__VA_OPT__":
            level = 0
        elif level is None:
            kept.append(token)
        else:
            outside = level == 0
            level += (token.text == "(") - (token.text == ")")
            if level <= 0:
                level = None
            elif wanted and not outside:
                kept.append(token)
    return kept
