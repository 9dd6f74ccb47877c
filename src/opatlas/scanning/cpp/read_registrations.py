"""Finds the registrations of one translation unit, and hands each to its dialect."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from opatlas.scanning.cpp.build_branch import Branch
from opatlas.scanning.cpp.dialect import Dialect, Registration, call_chain
from opatlas.scanning.cpp.findings import Finding, Findings, explore, unresolved
from opatlas.scanning.cpp.limits import Exhausted, Unresolved
from opatlas.scanning.cpp.tokens import Token, Tokens, flatten, nest, texts
from opatlas.scanning.cpp.translation_unit import Unit
from opatlas.scanning.cpp.value_scopes import ValueScope
from opatlas.scanning.cpp.vocabulary import Vocabulary

DEFINE_IT = "Scan a folder that holds its header, or give its definition under `defines`."


def read_unit(
    unit: Unit, vocabulary: Vocabulary, registers: Callable[[str], bool]
) -> list[Finding]:
    # A file without an include guard may be included in the middle of a statement.
    paths = [path for path, file in unit.files.items() if registers(path) or not file.once]
    tokens = unit.tokens(paths, vocabulary.search)
    return list(_scan(vocabulary, Branch(unit, vocabulary), tokens))


def survey_file(unit: Unit, vocabulary: Vocabulary, path: str, dialect: Dialect) -> list[Finding]:
    unit.budget.start_statement()
    try:
        findings = explore(
            lambda known: dialect.survey(path, Branch(unit, vocabulary, known)), frozenset()
        )
    except (Unresolved, Exhausted) as error:
        findings = [Finding(path, 1, None, str(error), "Simplify it.")]
    return [replace(finding, dialect=dialect.name) for finding in findings]


def _scan(words: Vocabulary, branch: Branch, tokens: Tokens) -> Findings:
    macros = branch.unit.macros.history
    hits = [
        index
        for index in words.search.positions(texts(tokens))
        if (text := tokens[index].text) in words.dialects
        or text in macros
        or text in words.expected
    ]
    return branch.scan(tokens, hits, partial(_read, words))


def _read(vocabulary: Vocabulary, branch: Branch, written: Token, nodes: Tokens) -> Findings:
    at = 0
    while at < len(nodes):
        node, end = nodes[at], at + 1
        if dialect := vocabulary.dialects.get(node.text):
            if node.text in dialect.classes:
                nodes = [*nodes[: at + 1], *_as_call(nodes[at + 1 :])]
            calls, after = call_chain(nodes, at, branch, ValueScope())
            if calls:
                following = nodes[after] if after < len(nodes) else Token("")
                end = after + (following.text == "{")
                registration = Registration(calls[0], calls[1:], following, written.text, branch)
                try:
                    for finding in dialect.read(registration):
                        yield replace(finding, dialect=dialect.name)
                except Unresolved as error:
                    yield replace(unresolved(node, error), dialect=dialect.name)
        elif node.text == "{":
            yield from _scan(vocabulary, branch, node.inner)
        elif node.text == "(":
            caller = nodes[at - 1].text if at else ""
            given = (_registers(vocabulary, branch, token) for token in flatten([node]))
            if caller in vocabulary.expected or any(given):
                why = f"the macro `{caller}` is not defined in what this file includes"
                yield unresolved(nodes[at - 1], why, DEFINE_IT)
        at = end


def _as_call(rest: Tokens) -> Tokens:
    """Rewrite the tokens after a class name, such as `x(...)` or `{}`, as a plain `(...)` call."""
    match texts(rest[:2]):
        case [name, "("] if name.isidentifier():
            return rest[1:]
        case [">", "("]:  # as in `make_unique<Class>(...)`
            return rest[1:]
        case [name, "{"] if name.isidentifier():
            return [Token("(", inner=nest(rest[1].inner)), *rest[2:]]
        case ["{", "."] if not rest[0].inner:
            return [Token("("), *rest[1:]]
    return rest


def _registers(vocabulary: Vocabulary, branch: Branch, token: Token) -> bool:
    word = token.text
    if word in vocabulary.dialects:
        return word not in vocabulary.search.classes and (
            word.isupper() or word not in vocabulary.guessed
        )
    return word in vocabulary.words and branch.macro(token) is not None
