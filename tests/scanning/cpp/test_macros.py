import pytest

from opatlas.scanning.cpp.limits import Budget, Exhausted
from opatlas.scanning.cpp.macros import Expander, parse_macro
from opatlas.scanning.cpp.tokens import texts, tokenize
from opatlas.scanning.cpp.translation_unit import parse_define


def expand(definitions, code):
    macros = {d.name: parse_macro(d) for d in map(parse_define, definitions)}
    return texts(Expander(lambda token: macros.get(token.text), Budget()).expand(tokenize(code)))


# The expected texts are what GCC's preprocessor prints.
CASES = [
    (["N 1", "F(x) x + N"], "F(N) F", "1 + 1 F"),
    (["F (x) x"], "F(1)", "(x) x(1)"),
    (["S(x) #x", "X(x) S(x)", "N 1"], "S(N) X(N)", '"N" "1"'),
    (["S(x) #x"], 'S(  a  +"b\\n" )', '"a +\\"b\\\\n\\""'),
    (["C(a, b) a##b", "N 1", "N2 3"], "C(N, 2) C(, N) C(N, ) C(,)", "3 1 1"),
    (["C(a, b, c) x a##b##c"], "C(1,,3) C(,,3) C(,2,)", "x 13 x 3 x 2"),
    (["A A B", "B A"], "A", "A A"),
    (["F(x) x F"], "F(1)(2)", "1 F(2)"),
    (["f(a) a*g", "g(a) f(a)"], "f(2)(9)", "2*9*g"),
    (["ID(x) x", "L ID(L) 1"], "ID(L)", "L 1"),
    (["V(a, ...) f(a, __VA_ARGS__)"], "V(1, (2, 3), 4)", "f(1, (2, 3), 4)"),
    (["V(a, ...) f(a, ##__VA_ARGS__)"], "V(1) V(1, 2)", "f(1) f(1, 2)"),
    (["V(a, ...) f(a __VA_OPT__(, (0),) __VA_ARGS__)"], "V(1) V(1, 2)", "f(1) f(1, (0), 2)"),
    (["V(rest...) f(rest)"], "V(1, 2)", "f(1, 2)"),
    (["EACH(m) m(a) m(b)", "ONE(t) t;", "E() 0"], "EACH(ONE) E()", "a; b; 0"),
    (["ALIAS F", "F(x) [x]"], "ALIAS(1)", "[1]"),
    (["N 1"], '"N" R"x(N)x" /* N */ N', '"N" R"x(N)x" 1'),
]


@pytest.mark.parametrize(("definitions", "code", "expected"), CASES)
def test_expansion(definitions, code, expected):
    assert expand(definitions, code) == texts(tokenize(expected))


@pytest.mark.parametrize("body", ["M{0}(x) M{0}(x)", "M{0}(x##x)", "M{0}(#x #x)"])
def test_doubling_is_stopped(body):
    definitions = [f"M{level}(x) {body.format(level + 1)}" for level in range(64)]
    with pytest.raises(Exhausted):
        expand(definitions, "M0(a)")
