"""The `tablegen` source, beside MLIR's own doc generator and verifier."""

import re
import subprocess
from pathlib import Path

import pytest

import opatlas
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas_sources.mlir.source import TableGenSource
from tests.helpers import git, operators, project, run, write

LLVM = Path("/usr/lib/llvm-19")
DIALECTS = {
    "tosa": "Tosa/IR/TosaOps.td",
    "arith": "Arith/IR/ArithOps.td",
    "math": "Math/IR/MathOps.td",
    "complex": "Complex/IR/ComplexOps.td",
    "memref": "MemRef/IR/MemRefOps.td",
    "vector": "Vector/IR/VectorOps.td",
    "scf": "SCF/IR/SCFOps.td",
    "cf": "ControlFlow/IR/ControlFlowOps.td",
    "gpu": "GPU/IR/GPUOps.td",
}
MLIR_TYPES = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8e5m2": "f8E5M2",
    "bool": "i1",
    "int8": "i8",
    "int32": "i32",
    "uint8": "ui8",
    "index": "index",
    "complex64": "complex<f32>",
}
BASE = """\
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def Loom_Dialect : Dialect { let name = "loom"; }
class Loom_Op<string name, list<Trait> traits = []> : Op<Loom_Dialect, name, traits>;
def Loom_Mode : I32EnumAttr<"Mode", "mode", [I32EnumAttrCase<"Plain", 0, "plain">,
                                             I32EnumAttrCase<"Twill", 1, "twill">]>;
def Loom_Side : StringBasedAttr<CPred<[{ cast<StringAttr>($_self).getValue() == "left" ||
                                         cast<StringAttr>($_self).getValue() == "right" }]>, "">;
def Loom_Cloth : Type<CPred<"isCloth($_self)">, "cloth">;
"""
OPS = """\
include "loom/Base.td"
def Loom_WeaveOp : Loom_Op<"weave", [Pure, AllElementTypesMatch<["warp", "cloth"]>]> {
  let summary = "Weaves";
  let arguments = (ins Arg<TensorOf<[F32, F16, I8]>, "the long threads">:$warp,
    Optional<I64Tensor>:$count, DefaultValuedAttr<Loom_Mode, "Mode::Twill">:$mode,
    DefaultValuedStrAttr<Loom_Side, "left">:$side, F32Attr:$tension);
  let results = (outs TensorOf<[F32, F16, F64]>:$cloth);
}
def Loom_CutOp : Loom_Op<"cut"> {
  let arguments = (ins Arg<Loom_Cloth, "", [MemWrite]>:$cloth, TensorOf<[I32, I64]>:$at);
  let regions = (region SizedRegion<1>:$body);
  let successors = (successor VariadicSuccessor<AnySuccessor>:$next);
}
"""
LOOM = {"my include/loom/Base.td": BASE, "lib/LoomOps.td": OPS}
SOURCE = "tablegen:lib/LoomOps.td"
needs_mlir = pytest.mark.integration


@pytest.fixture
def llvm(monkeypatch):
    monkeypatch.setenv("PATH", str(LLVM / "bin"), prepend=":")


def installed(dialect):
    return LLVM / "include/mlir/Dialect" / DIALECTS[dialect]


def peer_pages(dialect):
    command = ["mlir-tblgen", "-gen-op-doc", f"-I{LLVM}/include", installed(dialect)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    parts = re.split(rf"(?m)^### `{dialect}\.([\w.]+)` \(.*", text)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def peer_names(page, title):
    section = page.partition(f"#### {title}:\n")[2].partition("\n####")[0]
    found = re.findall(r"(?m)^(?:\| `|<tr><td><code>)(\w+)|^&laquo;unnamed", section)
    return list(found)


@needs_mlir
@pytest.mark.parametrize("dialect", DIALECTS)
def test_it_has_what_the_doc_generator_shows(llvm, dialect):
    found, pages = operators(f"tablegen:{installed(dialect)}"), peer_pages(dialect)
    assert set(found) == {f"{dialect}:{name}" for name in pages}
    for name, page in pages.items():
        (schema,) = found[f"{dialect}:{name}"].schemas
        assert [each.name for each in schema.inputs] == peer_names(page, "Operands")
        assert [each.name for each in schema.outputs] == peer_names(page, "Results")
        assert [each.name for each in schema.attributes] == peer_names(page, "Attributes")
        assert schema.doc.partition("\n")[0].lower() in " ".join(page.lower().split())
        listed = " ".join(re.findall(r"(?m)^(?:Traits|Interfaces): (.*)", page))
        ours = (*schema.facts.get("Traits", ()), *schema.facts.get("Interfaces", ()))
        ours += ("InferTypeOpInterface",)  # the generator adds it where it can work out the results
        assert set(re.findall(r"`(\w+)[`<]", listed)) <= {each.partition("<")[0] for each in ours}
        assert page.count("Syntax:") == schema.doc.count("Syntax:") + (
            "Assembly format" in schema.facts
        )
        assert schema.pure or "`NoMemoryEffect" not in listed
        path = LLVM / schema.location.path.removeprefix("mlir/")
        assert path.read_text().splitlines()[schema.location.line - 1].startswith("def ")
        assert "/llvm-project/blob/llvmorg-19." in schema.location.url


@needs_mlir
@pytest.mark.parametrize("dialect", ["tosa", "arith", "math", "complex"])
def test_allowed_types_are_those_that_the_verifier_takes(llvm, dialect):
    """Each operation is tried with one type for all its values, as a scalar and in containers."""
    cases, lines, expected = [], [], {}
    for operator in operators(f"tablegen:{installed(dialect)}").values():
        (schema,) = operator.schemas
        values = (*schema.inputs, *schema.outputs)
        if any(a.required for a in schema.attributes) or "Regions" in schema.facts or not values:
            continue
        if "CastOpInterface" in schema.facts.get("Interfaces", ()):  # mlir-opt crashes on some
            continue
        lists = {constraint.name: constraint.types for constraint in schema.type_constraints}
        for kind, written in MLIR_TYPES.items():
            allowed = (lists.get(value.type, [value.type]) or [kind] for value in values)
            expected[operator.name, kind] = all(kind in types for types in allowed)
            for form in ("{}", "tensor<*x{}>", "tensor<1x{}>"):
                ins, outs = (
                    ", ".join(form.format(written) for _ in side)
                    for side in (schema.inputs, schema.outputs)
                )
                uses = ", ".join("%x" for _ in schema.inputs)
                cases.append((operator.name, kind))
                lines.append(
                    f"func.func @f(%x: {form.format(written)}) {{ "
                    f'"{dialect}.{operator.name}"({uses}) : ({ins}) -> ({outs}) return }}'
                )
    done = subprocess.run(
        ["mlir-opt", "--split-input-file", "--mlir-disable-threading"],
        input="\n// -----\n".join(lines),
        capture_output=True,
        text=True,
    )
    refusals = re.findall(r"<stdin>:(\d+) offset .*op (?:operand|result) #\d+ must", done.stderr)
    refused = {int(line) // 2 for line in refusals}
    taken = {case for position, case in enumerate(cases) if position not in refused}
    assert len(expected) > 200
    assert done.returncode == 1
    fitting = {name for name, _ in taken}  # the others need values of several ranks or types
    assert {case for case, allows in expected.items() if allows and case[0] in fitting} == taken


@needs_mlir
def test_a_project_is_read_with_its_own_includes(llvm, tmp_path):
    git(write(tmp_path, LOOM), "init")
    git(tmp_path, "remote", "add", "origin", "https://github.com/acme/loom")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    found = operators(SOURCE, base=tmp_path)
    (weave,), (cut,) = found["loom:weave"].schemas, found["loom:cut"].schemas
    assert [(p.name, p.type, p.optional) for p in (*weave.inputs, *weave.outputs)] == [
        ("warp", "T", False),
        ("count", "int64", True),
        ("cloth", "T", False),
    ]
    assert weave.type_constraints[0].types == ("float32", "float16")
    assert [(a.name, a.default, a.required, a.allowed) for a in weave.attributes] == [
        ("mode", "twill", False, ("plain", "twill")),
        ("side", "left", False, ("left", "right")),
        ("tension", None, True, ()),
    ]
    assert re.search(r"/acme/loom/blob/\w+/lib/LoomOps.td#L2$", weave.location.url)
    assert (weave.pure, cut.pure, cut.effects) == (True, False, ("it writes cloth",))
    assert cut.facts["Regions"] == ("body (region with 1 blocks)",)
    assert cut.facts["Successors"] == ("next... (any successor)",)
    assert (
        tmp_path / "my include/loom/Base.td"
        in project(SOURCE, base=tmp_path).run(SOURCE).request.watched
    )


@needs_mlir
def test_only_a_type_that_is_known_to_be_ruled_out_is_invalid(llvm, tmp_path):
    reference = project(SOURCE, base=write(tmp_path, LOOM)).reference()
    asked = ("loom.weave", "float16"), ("loom.weave", "int8"), ("loom.cut", "float32")
    statuses = [opatlas.support(reference, name, types=[kind]).status for name, kind in asked]
    assert statuses == ["unknown", "invalid", "unknown"]
    page = run("opatlas", "show", "-s", SOURCE, "cut", cwd=tmp_path).stdout
    assert "T1 may be cloth." in page and "Runs on" not in page


@needs_mlir
def test_a_type_of_a_newer_mlir_is_read_by_its_name(llvm, tmp_path):
    write(tmp_path, LOOM | {"lib/LoomOps.td": OPS.replace("F16", "F4E2M1FN")})
    report = Report()
    (weave,) = operators(SOURCE, base=tmp_path, report=report)["loom:weave"].schemas
    assert weave.type_constraints[0].types == ("float32", "float4e2m1")
    assert weave.location.line == 2 and "F4E2M1FN" in report.notes[0]


@needs_mlir
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("F64", "F65", r"LoomOps.td:7: Variable not defined: 'F65'"),
        ("loom/Base", "other/Base", r"LoomOps.td:1: .*other/Base.td.*option `include`"),
    ],
)
def test_an_error_names_its_place(llvm, tmp_path, old, new, message):
    with pytest.raises(OpatlasError, match=message):
        operators(SOURCE, base=write(tmp_path, LOOM | {"lib/LoomOps.td": OPS.replace(old, new)}))


@needs_mlir
def test_a_versioned_program_and_the_option_include(tmp_path, monkeypatch):
    write(tmp_path, {"elsewhere/loom/Base.td": BASE, "site/lib/LoomOps.td": OPS})
    write(tmp_path, {"bin/llvm-tblgen": "#!/bin/sh\nexit 1\n"}).joinpath("bin/llvm-tblgen").chmod(
        0o755
    )
    (tmp_path / "bin/llvm-tblgen-19").symlink_to(LLVM / "bin/llvm-tblgen")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    entry = {"kind": "tablegen", "target": "lib/LoomOps.td", "include": "../elsewhere"}
    assert set(operators(entry, base=tmp_path / "site")) == {"loom:weave", "loom:cut"}


@needs_mlir
def test_init_declares_the_dialect(llvm, tmp_path):
    assert run("opatlas", "init", cwd=write(tmp_path, LOOM)).returncode == 0
    assert SOURCE in (tmp_path / "mkdocs.yml").read_text()


def test_init_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = run("opatlas", "init", cwd=write(tmp_path, LOOM))
    assert re.search("LoomOps.td needs `llvm-tblgen`.*libmlir", done.stdout + done.stderr)


def test_init_tries_only_whole_dialects_of_the_project(tmp_path):
    files = {
        "a/Ops.td": 'include "a/MathOps.td"\n',
        "a/MathOps.td": OPS,
        "a/Patterns.td": 'include "a/Ops.td"\ndef : Pat<(A), (B)>;\n',
        "a/Interfaces.td": 'def Tiling : OpInterface<"Tiling">;\n',
        "python/Ops.td": 'include "a/Ops.td"\n',
        "c/All.td": 'def C : Dialect;\ninclude "c/Made.td.inc"\ninclude "c/More.td"\n',
        "c/Made.td.inc": OPS,
        "c/More.td": OPS,
        "tools/d/Ops.td": OPS,
        "test/TestOps.td": OPS,
        "third_party/b/Ops.td": OPS,
    }
    assert TableGenSource().targets_in(write(tmp_path, files)) == ["a/Ops.td", "c/All.td"]
