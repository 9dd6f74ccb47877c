"""Splits C++ text into tokens, and groups them by brackets, commas and template arguments."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice, repeat

from msgspec import Struct

from opatlas.scanning.cpp.conditions import Condition
from opatlas.scanning.cpp.limits import Unresolved, check_depth


def many(choices: str) -> str:
    """Return a regex that repeats `choices` without backtracking, in batches to save memory."""
    return rf"(?>(?:(?>(?:{choices}){{1,1000}}))*)"


# An unclosed comment or string matches to the end of its line or file, which keeps lexing linear.
COMMENT = "//" + many(r"[^\n\\]++|\\.?") + r"|/\*.*?(?:\*/|\Z)"
QUOTED = "|".join(mark + many(rf"[^{mark}\\\n]++|\\.") + f"{mark}?" for mark in "\"'")
_GAP = many(rf"{COMMENT}|\\\n|\s++")
RAW = r'"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
_TOKEN = re.compile(
    rf"(\s*+{_GAP})"
    rf"""([^\W\d]\w*+(?!["'])|[(),;{{}}]|(?:u8|[uUL])?(?:R{RAW}|{QUOTED})"""
    r"|\.?\d(?>(?:[\w.]++|'\w)*)|\w++|::|->|\#\#|&&|\|\||\.\.\.|<<|[-+=!<>]=|.|\Z)",
    re.DOTALL,
)
CONTROL = frozenset(("if", "else", "for", "while", "switch"))
CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Region(Struct, frozen=True, gc=False):
    """The file, build condition and macro state of the code between two directives."""

    path: str = ""
    condition: Condition = True
    clock: int = 0  # how many macro definitions came before it


class Token(Struct, frozen=True, gc=False):
    text: str
    gap: str = ""  # the space and comments before it
    line: int = 0
    region: Region = Region()
    inner: Sequence["Token"] = ()  # the tokens inside this opening bracket, set by `nest`
    painted: bool = False  # it names the macro that produced it, so it is not expanded again


Tokens = Sequence[Token]
Lexemes = tuple[Sequence[str], Sequence[str]]


def lex(text: str) -> Lexemes:
    """Return the tokens of a text, and the white space and comments before each."""
    gaps, texts, _ = zip(*_TOKEN.findall(text), strict=True)
    end = texts.index("")
    return texts[:end], gaps[:end]


def place(lexemes: Lexemes, line: int, region: Region) -> list[Token]:
    texts, gaps = lexemes
    passed = map(str.__add__, ("", *texts), gaps)
    lines = accumulate(map(str.count, passed, repeat("\n")), initial=line)
    return list(map(Token, texts, gaps, islice(lines, 1, None), repeat(region)))


def tokenize(text: str) -> list[Token]:
    return list(map(Token, *lex(text)))


def texts(tokens: Iterable[Token]) -> list[str]:
    return [token.text for token in tokens]


def nest(tokens: Iterable[Token]) -> list[Token]:
    """Fold each bracketed group into one token. Code in braces stays flat, for later expansion."""
    level: list[Token] = []
    outer: list[tuple[list[Token], Token]] = []
    braces = 0
    for token in tokens:
        text = token.text
        if braces:
            braces += (text == "{") - (text == "}")
            if braces:
                level.append(token)
                continue
        if text in CLOSERS:
            outer.append((level, token))
            level, braces = [], int(text == "{")
            check_depth(len(outer))
        elif text in (")", "]", "}"):
            if not outer or CLOSERS[outer[-1][1].text] != text:
                raise unbalanced(text)
            inner, (level, opener) = level, outer.pop()
            level.append(Token(opener.text, opener.gap, opener.line, opener.region, inner))
        else:
            level.append(token)
    if outer:
        raise unbalanced(outer[-1][1].text)
    return level


def unbalanced(bracket: str) -> Unresolved:
    return Unresolved(f"a `{bracket}` has no partner", "Correct the syntax.")


def nest_templates(nodes: Tokens) -> Tokens:
    """Fold each list of template arguments into one `<` token."""
    level: list[Token] = []
    starts: list[int] = []
    for node in nodes:
        if node.text == ">" and starts:
            start = starts.pop()
            opener = level[start]
            level[start:] = [Token("<", opener.gap, opener.line, opener.region, level[start + 1 :])]
            continue
        if node.text == "<" and not node.inner and level and level[-1].text.isidentifier():
            starts.append(len(level))
        elif node.text in ("||", "&&", "?", ";"):
            starts.clear()
        level.append(node)
    return level


def split(nodes: Tokens, separator: str) -> list[Tokens]:
    """Split at each separator. An empty input gives no parts."""
    cuts = [index for index, node in enumerate(nodes) if node.text == separator]
    ends = zip([-1, *cuts], [*cuts, len(nodes)], strict=True)
    return [nodes[start + 1 : end] for start, end in ends] if nodes else []


def arguments(group: Token) -> list[Tokens]:
    return split(nest_templates(group.inner), ",")


def flatten(nodes: Iterable[Token]) -> list[Token]:
    flat: list[Token] = []
    for node in nodes:
        flat.append(node)
        if node.inner:
            flat += flatten(node.inner)
    return flat


def unnest(nodes: Tokens) -> list[Token]:
    """Undo `nest` and `nest_templates`. It does not recurse, as templates may nest deeply."""
    flat: list[Token] = []
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node.inner == ():  # a group, even an empty one, holds a list
            flat.append(node)
        else:
            flat.append(Token(node.text, node.gap, node.line, node.region))
            pending += [Token(CLOSERS.get(node.text, ">")), *reversed(node.inner)]
    return flat


def spell(nodes: Iterable[Token]) -> str:
    """Nested tokens as code on one line, spaced the same however they were written."""
    code = ""
    for node in nodes:
        wordy = node.text[0].isalnum() or node.text[0] == "_"
        spaced = code.endswith(",") or (wordy and (code[-1:].isalnum() or code.endswith("_")))
        code += f" {node.text}" if spaced else node.text
        if node.text in CLOSERS or node.inner:
            inner = "..." if node.text == "{" and node.inner else spell(node.inner)
            code += inner + CLOSERS.get(node.text, ">")
    return code


def as_written(tokens: Iterable[Token]) -> str:
    """Join flat tokens, with one space wherever the source has white space or a comment."""
    return "".join(f" {token.text}" if token.gap else token.text for token in tokens)


def quote(nodes: Iterable[Token]) -> str:
    """Return the code in backticks, shortened for an error message."""
    code = spell(nodes)
    return f"`{code if len(code) <= 60 else code[:57] + '...'}`"
