import pytest
from hypothesis import given
from hypothesis import strategies as st

from opatlas.scanning.cpp.comments import comment_above
from opatlas.scanning.cpp.literals import string_value
from opatlas.scanning.cpp.source_file import Directive, SourceFile
from opatlas.scanning.cpp.tokens import Region, lex, place, texts, tokenize

PIECES = [*"\"'\\\n #/*()Rx1{", "//", "/*", "*/", 'R"x(', ')x"', "é", "#if", "#define"]
code = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@given(code)
def test_tokens_lose_no_text_and_know_their_line(text):
    position = 0
    for token in place(lex(text), 1, Region()):
        assert text.startswith(token.gap + token.text, position)
        position += len(token.gap)
        assert token.line == text.count("\n", 0, position) + 1
        position += len(token.text)
    assert tokenize(text[position:]) == []


@given(code)
def test_any_text_is_cut_into_parts_in_order(text):
    lines = [part.line for part in SourceFile(text).parts]
    assert lines == sorted(lines)


def test_strings_hide_comments_and_comments_hide_strings():
    text = 'a R"d(// )" x)d" /* " */ "/*" \'"\' 1\'000 // b \\\n c\nd'
    assert texts(tokenize(text)) == ["a", 'R"d(// )" x)d"', '"/*"', "'\"'", "1'000", "d"]


def test_a_directive_is_one_only_outside_strings_and_comments():
    text = 'R"(\n#if 0\n)"\n/*\n#if 0\n*/\n # define A \\\n 1 /*\n*/ 2\n#define B R"(\n)"\n#undef A'
    found = [part for part in SourceFile(text).parts if isinstance(part, Directive)]
    assert [(d.line, d.keyword, texts(d.tokens)) for d in found] == [
        (7, "define", ["A", "1", "2"]),
        (10, "define", ["B", 'R"(\n)"']),
        (12, "undef", ["A"]),
    ]


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        (r'"a\n\t\"\\\101\x42"', 'a\n\t"\\AB'),
        (r'u8"\u00e9\xc3\xa9é"', "ééé"),
        ('"a\\\nb"', "ab"),
        (r'R"DOC(\n")")DOC"', r'\n")"'),
    ],
)
def test_string_values(literal, value):
    assert string_value(literal) == value


@pytest.mark.parametrize(
    ("gap", "doc"),
    [
        ("\n  // One.\n  //   Two.\n  ", "One.\n  Two."),
        ("\n  // A heading\n\n  /// Mine.\n  ", "Mine."),
        ("\n  // A heading\n\n  ", ""),
        ("  // of the line before\n  ", ""),
        ("\n  /**\n   * One.\n   *\n   * Two.\n   */\n  ", "One.\n\nTwo."),
        ("\n  // Mine.\n  // NOLINTNEXTLINE\n  ", "Mine."),
    ],
)
def test_the_comment_above(gap, doc):
    assert comment_above(gap) == doc
