"""Evaluates C++ arithmetic, comparison and logic. The caller evaluates the operands."""

import operator
import re
from collections.abc import Callable
from typing import Any

from opatlas.scanning.cpp.limits import Budget, Unresolved
from opatlas.scanning.cpp.tokens import Tokens, quote

Evaluate = Callable[[Tokens], object]

_LEVELS: tuple[dict[str, Callable[[Any, Any], object]], ...] = (  # lowest precedence first
    {"||": lambda left, right: bool(right)},
    {"&&": lambda left, right: bool(right)},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda left, right: int(left / right)},
)
_SIGNS = {sign for level in _LEVELS for sign in level} | {"!"}
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|0[0-7]{0,22}|[1-9][0-9]{0,19})[uUlL]*")


def not_constant(nodes: Tokens) -> Unresolved:
    return Unresolved(f"{quote(nodes)} cannot be worked out from the source")


def integer(text: str) -> int | None:
    if not (number := _INTEGER.fullmatch(text.replace("'", ""))):
        return {"true": 1, "false": 0}.get(text)
    digits = number[1].lower()
    return int(digits, 16 if "x" in digits else 8 if digits[0] == "0" else 10)


def truth(value: object, nodes: Tokens) -> bool:
    if not isinstance(value, int):
        raise not_constant(nodes)
    return bool(value)


def calculate(nodes: Tokens, evaluate: Evaluate, operand: Evaluate, budget: Budget) -> object:
    """Apply the operator of lowest precedence. If there is no operator, call `operand`."""
    if not nodes:
        raise Unresolved("a value is missing", "Correct the syntax.")
    words = ["" if node.inner else node.text for node in nodes]
    if "?" in words:
        question, open_questions = words.index("?"), 0
        for colon in range(question, len(words)):
            open_questions += (words[colon] == "?") - (words[colon] == ":")
            if not open_questions:
                chosen = truth(evaluate(nodes[:question]), nodes)
                return evaluate(nodes[question + 1 : colon] if chosen else nodes[colon + 1 :])
    binary = [
        i for i, word in enumerate(words) if word in _SIGNS and i and words[i - 1] not in _SIGNS
    ]
    for level in _LEVELS if binary else ():
        if not (cuts := [cut for cut in binary if words[cut] in level]):
            continue
        value = evaluate(nodes[: cuts[0]])
        for cut, end in zip(cuts, [*cuts[1:], len(nodes)], strict=True):
            sign = words[cut]
            if sign in ("||", "&&") and truth(value, nodes) == (sign == "||"):
                return sign == "||"
            right = evaluate(nodes[cut + 1 : end])
            if isinstance(value, str) and isinstance(right, str) and sign in ("+", "==", "!="):
                budget.spend_text(len(value) + len(right))
            elif not (_is_small(value) and _is_small(right)) or (sign, right) == ("/", 0):
                raise not_constant(nodes)
            value = level[sign](value, right)
        return value
    if words[0] in ("!", "-"):
        if not isinstance(value := evaluate(nodes[1:]), int):
            raise not_constant(nodes)
        return -value if words[0] == "-" else not value
    return operand(nodes)


def _is_small(value: object) -> bool:
    return isinstance(value, int) and abs(value) < 1 << 53
