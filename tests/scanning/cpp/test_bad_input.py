import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opatlas.scanning.tree import SOURCE_SIZE_LIMIT
from tests.scanning.cpp.trees import scan

GOOD = 'const char* d = R"(é\n)";\n#define S(n) \\\n OPERATOR_SCHEMA(n)\nS(Good).SetDoc(d);\n'
DOUBLING = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(40))
BAD = {
    "open call": "OPERATOR_SCHEMA(A).SetDoc(",
    "open string": 'OPERATOR_SCHEMA(A).SetDoc("a);\n',
    "open comment": "/* OPERATOR_SCHEMA(A);",
    "open raw string": 'auto s = R"x( OPERATOR_SCHEMA(A);',
    "open block": 'TORCH_LIBRARY(a, m) { m.def("a() -> ()");',
    "stray brace": 'TORCH_LIBRARY(a, m) {\n}\n m.def("a() -> ()");\n}',
    "stray brace under #if": 'TORCH_LIBRARY(a, m) {\n#if X\n}\n#endif\n m.def("a() -> ()");\n}',
    "missing brace": "void f() {\nOPERATOR_SCHEMA(A);",
    "merge conflict": "<<<<<<< HEAD\nOPERATOR_SCHEMA(A);\n=======\n>>>>>>> theirs\n",
    "half a merge conflict": "OPERATOR_SCHEMA(A);\r\n=======\r\n",
    "open condition": "#if 0\nOPERATOR_SCHEMA(A);",
    "stray endif": "#endif\nOPERATOR_SCHEMA(A);",
    "unknown macro in a chain": 'REGISTER_OP("A") ATTRS .Input("x: float");',
    "latin-1": 'OPERATOR_SCHEMA(A).SetDoc("é");'.encode("latin-1"),
    "utf-16": "OPERATOR_SCHEMA(A);".encode("utf-16"),
    "doubling macro": DOUBLING + "OPERATOR_SCHEMA(A).SetDoc(M0);",
    "macro in itself": "#define L(x) L(x)\nOPERATOR_SCHEMA(L(A));",
    "constant in itself": "auto a = b; auto b = a; OPERATOR_SCHEMA(A).SetDoc(a);",
    "endless function": "string f() { return f() + f(); } OPERATOR_SCHEMA(A).SetDoc(f());",
    "deep brackets": f"OPERATOR_SCHEMA(A).SetDoc({'(' * 5000}{')' * 5000});",
    "deep templates": f"REGISTER_CPU_OPERATOR(A, {'a<' * 5000}b{'>' * 5000});",
    "deep conditions": "".join(f"#if C{n}\n" for n in range(300))
    + "OPERATOR_SCHEMA(A);"
    + "\n#endif" * 300,
    "far position": 'OPERATOR_SCHEMA(A).Input(2000000000, "a", "b");',
    "too large": " " * (SOURCE_SIZE_LIMIT + 1),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_is_a_warning_about_its_file_alone(tmp_path, fault):
    found = scan(tmp_path, {"bad.cc": BAD[fault], "good.cc": GOOD})
    assert found.doc("Good") == "é\n"
    assert found.warnings and all(warning.startswith("bad.cc:") for warning in found.warnings)


@pytest.mark.parametrize(
    "code",
    [
        "#if A\nvoid f(int) {\n#else\nvoid f() {\n#endif\n}",
        "void f() {\n#if A\n}\n#elif B\n}\n#endif",
        '#ifdef A\nextern "C" {\n#endif\n#if defined(A)\n}\n#endif',
        "#if 0\n}\n#endif",
        "char a = '{'; auto c = R\"(\n=======\n{)\"; // {\n#define OPEN {",
        "#define BEGIN namespace a {\nBEGIN\n}",
    ],
)
def test_braces_that_balance_in_a_build_are_no_warning(tmp_path, code):
    assert scan(tmp_path, f"{code}\nOPERATOR_SCHEMA(A);").warnings == []


def test_a_damaged_file_without_registrations_is_no_warning(tmp_path):
    files = {
        "a.h": b'// \xe9\n#define DOC "kept"\n',
        "b.cc": bytes(range(256)),
        "c.cc": "void f( { /*",
        "d.cc": DOUBLING + '#include "a.h"\nint x = M0;\nOPERATOR_SCHEMA(A).SetDoc(DOC);',
    }
    found = scan(tmp_path, files)
    assert (found.doc("A"), found.warnings) == ("kept", [])


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_byte_order_mark_and_line_ends_change_nothing(tmp_path, end):
    windows = "\ufeff" + GOOD.replace("\n", end)
    assert scan(tmp_path / "dé jà", windows) == scan(tmp_path / "plain", GOOD)


def test_a_latin_1_comment_is_no_fault(tmp_path):
    found = scan(tmp_path, "// René\nOPERATOR_SCHEMA(A); /* é */".encode("latin-1"))
    assert (list(found.operators), found.warnings) == (["A"], [])


def test_a_file_name_need_not_be_text(tmp_path):
    found = scan(tmp_path, {os.fsdecode(b"\xff.cc"): "OPERATOR_SCHEMA(A);", "good.cc": GOOD})
    assert list(found.operators) == ["Good"] and len(found.warnings) == 1


SAMPLE = """#define N ( a , ... ) a ## __VA_ARGS__ # a \n #if X > 1 && ! defined ( Y ) \n
template < class T > struct S : B < T > { using U = T ; static constexpr int n = 1 ; } ;
auto F ( const char * d , bool b = true ) { return [ = ] ( OpSchema & s ) { string t = "{a}" ;
ReplaceAll ( t , "{a}" , d ) ; if ( b ) t += "x" ; else { t = b ? d : t ; } s . SetDoc ( t ) ; } ; }
OPERATOR_SCHEMA ( A ) . FillUsing ( F ( "x" ) ) . NumInputs ( S < int > :: n ) ; \n #else \n
REGISTER_CPU_OPERATOR_WITH_ENGINE ( N ( B , C ) , E , Op ) ; \n #endif \n
TORCH_LIBRARY_IMPL ( n , CPU , m ) { m . def ( "a()->()" , f ) ;
m . impl ( "a" , at :: kCPU , & f ) ;
F ( m ) ; } REGISTER_OP ( "T" ) . Attr ( "T:type" ) . Deprecated ( 1 , "x" ) . Doc ( "d" ) ;
REGISTER_KERNEL_BUILDER ( Name ( "T" ) . Device ( DEVICE_CPU ) . TypeConstraint < float > ( "T" )
. TypeConstraint ( "U" , { DT_INT32 } ) . AttrConstraint ( "a" , { "b" } ) , Op ) ;
namespace q = r ; Tensor f ( const Tensor & x , int n = { } ) { auto y = x . contiguous ( ) ;
AT_DISPATCH_ALL_TYPES ( y . type ( ) , "f" , [ & ] { k ( y ) ; } ) ; } \n
REGISTER_DEVICE_IMPL ( k , CUDA , f ) ; TVM_FFI_DLL_EXPORT_TYPED_FUNC ( t , & f ) ;
PYBIND11_MODULE ( p , m ) { auto s = m . def_submodule ( "s" ) ; H ( s ) ;
m . def ( "f" , & f , "d" , py :: arg ( "x" ) , "n" _a = 1 ) . def ( "l" , [ ] ( int a ) { } ) ; }
torch :: Library l ( torch :: Library :: IMPL , "n" , at :: kCPU ) ; l . impl ( "a" , f ) ;"""
WORDS = SAMPLE.replace("\n", " \n ").split(" ")
edits = st.tuples(st.integers(0, len(WORDS)), st.integers(0, 3), st.sampled_from(["", *WORDS]))


@settings(max_examples=200)
@given(st.lists(edits, max_size=4))
def test_damaged_code_never_breaks_the_scan(changes):
    words = list(WORDS)
    for position, length, word in changes:
        words[position : position + length] = [word]
    with tempfile.TemporaryDirectory() as folder:
        found = scan(Path(folder), {"bad.cc": " ".join(words), "good.cc": GOOD})
    assert found.doc("Good") == "é\n"
    assert all(warning.startswith("bad.cc:") for warning in found.warnings)


def test_a_template_is_one_warning_that_says_so(tmp_path):
    code = """TORCH_LIBRARY(acme, m) {
  {%- for kind in kinds %}
  m.def("sum_{{ kind }}(Tensor x) -> Tensor");
  m.impl("sum_{{ kind }}", f);
  {%- endfor %}
}"""
    quoted = 'const char* page = "{% if x %}";\nOPERATOR_SCHEMA(A);'
    [warning] = scan(tmp_path, {"a.cc": code, "b.cc": quoted}).warnings
    assert warning.startswith("a.cc:2: ") and "it is a template" in warning
