"""Registries that `init` finds by their shape, and what their declarations give."""

import json
import re
import shutil

import onnx
import pytest
import yaml

from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.project.site_config import read_settings
from tests import corpus
from tests.cli.running import opatlas
from tests.helpers import operators, write

NAMES = ("Relu", "Sigmoid", "Softmax", "Reshape", "Gather", "Braid")
BINDING = {
    "bind.cpp": 'int cores() { return 4; }\nPYBIND11_MODULE(_m, m) { m.def("cores", &cores); }\n'
}


def each(text, names=NAMES):
    return "".join(text.replace("Xx", name).replace("xx", name.lower()) for name in names)


def started(folder):
    out = opatlas("init", folder).out
    return operators(*read_settings(folder / "mkdocs.yml").sources, base=folder), out


def declared(folder, files, *registries, report=None):
    source = {"kind": "declared", "target": ".", "registries": list(registries)}
    return operators(source, base=write(folder, files), report=report)


SHAPES = {
    "macro": {"a.cc": "#define DEFINE_READER(op) bool op##_ok = registerOp(#op);\n"
              + each("DEFINE_READER(Xx)\n")},
    "call": {"a.cc": "void fill() {\n" + each("  AddBuiltin(Code_Xx, Make_Xx(), 1, 2);\n") + "}\n"},
    "object": {"a.cc": each('static OpRegistrar<XxOp> g_xx("Xx");\n')},
    "rows": {"a.cc": "Table converters = {\n" + each('  {"Xx", convert_xx},\n') + "};\n"},
    "assignments": {"a.cc": "void fill() {\n" + each('  parsers["Xx"] = &parse_xx;\n') + "}\n"},
    "method": {"a.cc": each("void XxLayer::forward_cuda(int x) { run(x); }\n")},
    "decorator": {"a.py": each('@lowering("Xx")\ndef lower_xx(x): ...\n')},
    "attribute": {"a.py": each('@register_visitor\nclass XxVisitor:\n    target = ["Xx"]\n')},
    "dict": {"a.py": "CONVERTERS = {\n" + each('    "Xx": convert_xx,\n') + "}\n"},
    "yaml": {"kernels.yaml": each("- op: Xx.out\n  kernels:\n    - kernel_name: xx_out\n")},
    "cmake": {"CMakeLists.txt": "# add_layer(Old)\n" + each("add_layer(Xx)\n")},
}  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES)
def test_init_finds_the_registry_and_not_the_housekeeping(shape, tmp_path):
    files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in SHAPES[shape].items()}
    found, _ = started(write(tmp_path, BINDING | files))
    assert sorted(found) == sorted(NAMES)


def test_a_registry_for_another_purpose_is_a_comment_that_works(tmp_path):
    files = {"pkg/a.py": each('@register_gradient("Xx")\ndef xx(x): ...\n')}
    found, out = started(write(tmp_path, files))
    assert list(found) == ["Example"] and "register_gradient: 6 names, as at pkg/a.py:1" in out
    config = tmp_path / "mkdocs.yml"
    config.write_text(config.read_text().replace("# ", ""))
    assert set(NAMES) < set(operators(*read_settings(config).sources, base=tmp_path))


def test_devices_come_from_folders_and_files(tmp_path):
    files = {"CMakeLists.txt": each("add_layer(Xx)\n"), "layer/vulkan/relu_vulkan.cpp": ""}
    started(write(tmp_path, files | {f"layer/{name.lower()}.cpp": "" for name in NAMES}))
    answers = [opatlas(f"support {name} --device vulkan --json", tmp_path) for name in NAMES[:2]]
    assert ["native" in answers[0].out, "no-kernel" in answers[1].out] == [True, True]


def test_a_kernel_has_its_versions_condition_and_function(tmp_path):
    code = """\
        #define TWO(op) ADD(Op_##op, make_##op, 2)
        ADD(Op_Abs, ns::make_abs(), /* from */ 1, 5);
        #ifdef FAST
        TWO(Neg);
        #endif
        #if 0
        ADD(Op_Old, old);
        #endif
    """
    files = {"a.cc": code, "k/abs.cc": "namespace ns {\nint make_abs() { return 1; }\n}\n"}
    keys = {"function_argument": 1, "since_argument": 2, "until_argument": 3, "device": "CPU"}
    found = declared(tmp_path, files, {"name": "ADD", "prefix": "Op_", **keys})
    (absolute,), (negation,) = (found.pop(name).implementations for name in ("Abs", "Neg"))
    assert (absolute.versions, absolute.body.path, absolute.body.line) == ((1, 5), "k/abs.cc", 2)
    assert (negation.versions, negation.condition, found) == ((2, None), "defined(FAST)", {})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("torch.ops.aten.add.Tensor", "aten:add.Tensor"),
        ("edge.aten.add.default", "aten:add"),
        ("torch.ops.prims.add", "prims:add"),
        ('"prims::add.out"', "prims:add.out"),
        ('["add.out"]', "aten:add.out"),
    ],
)
def test_spellings_of_a_name(written, meant, tmp_path):
    files = {"a.py": f"@lower({written})\ndef f(): ...\n"}
    found = declared(tmp_path, files, {"name": "lower", "domain": "aten", "overloads": True})
    assert [operator.overloads for operator in found.values()] == [{meant}]


ONNX_NAMES = """Abs Add AveragePool BatchNormalization Cast Clip Concat Conv ConvTranspose Div Exp
    Gemm Mul Relu Reshape Softmax""".split()  # noqa: SIM905


def model_of(folder, name):
    value = [onnx.helper.make_tensor_value_info(each, 1, [2, 2]) for each in "xy"]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(name, "x", "y")], "", value[:1], value[1:]
    )
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]),
        folder / "m.onnx",
    )
    return "m.onnx"


@pytest.mark.parametrize("with_specification", [False, True])
def test_a_converter_answers_for_a_model(with_specification, tmp_path):
    code = each('@converter("Xx")\ndef xx(node): ...\n', ONNX_NAMES)
    folder = write(tmp_path / "loom-1.0", {"pkg/ops.py": code})
    opatlas("init", folder)
    if with_specification:
        config = folder / "mkdocs.yml"
        config.write_text(config.read_text() + "        - onnx\n")
        assert (
            len(operators(*read_settings(config).sources, base=folder)["ai.onnx:Abs"].schemas) == 3
        )

    def answer(name):
        line = f"check-model --device loom --json {model_of(folder, name)}"
        return json.loads(opatlas(line, folder).out)[0]

    assert (answer("Relu")["supported"], answer("Tanh")["supported"]) == (True, False)
    assert answer("Relu")["caveat"] == "types and decompositions not tried"
    write(folder, {"pkg/more.py": "for name in more():\n    converter(name)(convert)\n"})
    assert (answer("Relu")["supported"], answer("Tanh")["supported"]) == (True, None)


def test_a_converter_with_an_unread_second_list_is_not_complete(tmp_path):
    second = each("@lower_too(aten.xx)\ndef f(): ...\n", "abcde")
    first = each("@converter(aten.xx.default)\ndef f(): ...\n", [*ONNX_NAMES, "Sin", "Cos", "Tan"])
    for name, code in {"alone": first, "both": first + second}.items():
        opatlas("init", write(tmp_path / name, {"pkg/a.py": code}))
        assert ("complete" in (tmp_path / name / "mkdocs.yml").read_text()) == (name == "alone")


USUAL = """Abs Add Cast Ceil Concat Cos Div Erf Exp Floor Gather Log Mul Neg Pad Pow Relu Sin Sub
    Tanh""".split()  # noqa: SIM905
HELPERS = "#define DEFINE_TASK(x, f) make_op(f)\n" + each("DEFINE_TASK(xx, xx_f32)\n", NAMES[:5])


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.h": "typedef enum {\n"
            + each("  LOOM_OP_Xx = 1, // one, two\n", USUAL)
            + "} loom_op;\n"
        },
        {"pkg/a.py": "class OpKind(enum.IntEnum):\n" + each("    Xx = auto()\n", USUAL)},
    ],
)
def test_without_a_registry_an_enum_beats_a_few_helpers(files, tmp_path):
    found, out = started(write(tmp_path, files | {"src/tasks.c": HELPERS}))
    assert sorted(found) == USUAL and "DEFINE_TASK: 5 names" in out


def test_a_folder_is_read_for_a_converter_and_only_named_otherwise(tmp_path):
    files = {f"pkg/ops/{name}.py": "" for name in (*USUAL, *ONNX_NAMES, "__init__")}
    found, _ = started(write(tmp_path / "converter", files))
    assert set(found) == {f"ai.onnx:{name}" for name in (*USUAL, *ONNX_NAMES)}
    assert "complete" not in (tmp_path / "converter/mkdocs.yml").read_text()
    _, out = started(write(tmp_path / "own", BINDING | {f"ops/{name}.h": "" for name in USUAL}))
    assert "probably not the main list" in out and "ops/*.h: 20 names" in out


@pytest.mark.parametrize(
    "files",
    [
        {"a.cc": each('if (node.op_type() == "Xx") return new Xx;\n', USUAL + ONNX_NAMES)},
        {"pkg/a.py": each('if node.op_type in ("Xx",):\n    xx(node)\n', USUAL + ONNX_NAMES)},
    ],
)
def test_a_converter_may_be_a_chain_of_comparisons(files, tmp_path):
    found, _ = started(write(tmp_path, files))
    assert set(found) == {f"ai.onnx:{name}" for name in USUAL + ONNX_NAMES}


def test_a_converter_may_look_up_its_functions_by_a_prefix(tmp_path):
    code = each("def convert_Xx(node): ...\n", ONNX_NAMES) + "def get_shape(node): ...\n"
    found, _ = started(write(tmp_path, {"pkg/a.py": code}))
    assert set(found) == {f"ai.onnx:{name}" for name in ONNX_NAMES}
    assert found["ai.onnx:Abs"].implementations[0].symbol == "convert_Abs"
    assert "complete" not in (tmp_path / "mkdocs.yml").read_text()


def test_a_second_frameworks_methods_are_named(tmp_path):
    names = [*USUAL, "AddV2", "BiasAdd", "ConcatV2"]
    methods = "class Mapper:\n" + each("    def Xx(self, node): ...\n", names)
    code = each('@converter("Xx")\ndef xx(node): ...\n', ONNX_NAMES)
    _, out = started(write(tmp_path, {"pkg/a.py": code, "pkg/b.py": methods}))
    assert "def: 23 names of tensorflow" in out.partition("Not read")[2]


@pytest.mark.parametrize("prefix", ["OP_", "loom::OpKind::"])
def test_a_backends_switch_is_a_comment_that_works(prefix, tmp_path):
    cases = each(f"case {prefix}Xx: return xx();\n", USUAL[:6])
    others = f"// case {prefix}Tanh:\ncase MODE_Fast: break;\n"
    files = {"src/a.cc": each("REGISTER_OP(Xx);\n", USUAL), "src/cuda/a.cc": cases + others}
    _, out = started(write(tmp_path, files))
    assert "6 names for CUDA" in out.partition("Not read")[2]
    config = tmp_path / "mkdocs.yml"
    config.write_text(config.read_text().replace("# ", ""))
    found = operators(*read_settings(config).sources, base=tmp_path)
    assert sorted(name for name in found if found[name].implementations) == USUAL[:6]


def test_names_that_other_libraries_have_too_make_no_converter(tmp_path):
    names = [*USUAL, "BatchNormalization", "InstanceNormalization", "QuantizeLinear"]
    found, _ = started(write(tmp_path, {"src/a.cc": each("REGISTER_FUNCTION(Xx);\n", names)}))
    assert set(found) == set(names)


def test_a_processors_kernels_are_not_all_that_run_on_it(tmp_path):
    code = each("REGISTER_KERNEL(Xx, Xx);\n", ONNX_NAMES)
    for device in ("arm", "opencl"):
        opatlas("init", write(tmp_path / device, {f"src/{device}/a.cc": code}))
        assert ("complete" in (tmp_path / device / "mkdocs.yml").read_text()) == (device != "arm")


def test_a_comparison_is_no_use_of_a_decorator_with_its_name(tmp_path):
    code = each('@op("xx")\ndef xx(op): ...\n') + 'if op == "other":\n    pass\n'
    assert set(declared(tmp_path, {"a.py": code}, {"name": "op"})) == set(map(str.lower, NAMES))


def test_an_address_is_no_name_and_a_stray_table_no_converter(tmp_path):
    code = each('@register_op(doc="https://a.example/nn.xx.html", part="Xx")\nclass A: ...\n')
    table = "RULES = {" + each('"Xx": rule("Xx"), ', ONNX_NAMES) + "}\n"
    found, out = started(write(tmp_path, {"pkg/a.py": code, "pkg/b.py": table}))
    assert sorted(found) == sorted(NAMES) and "RULES: 16 names" in out


def test_backends_share_one_spelling_and_other_registries_stay_out(tmp_path):
    def calls(head, names):
        return "".join(f"{head}({name}, LAYER_{name.upper()});\n" for name in names)

    files = {
        "src/cpu/a.cc": calls("LOOM_REGISTER_CPU", USUAL)
        + calls("LOOM_REGISTER_CPU_OLD", ["Braid"]),
        "src/cuda/a.cc": calls("LOOM_REGISTER_CUDA", USUAL[:9]),
        "src/metal/a.cc": calls("LOOM_REGISTER_LAYOUT", USUAL),
        "src/vulkan/a.cc": "void f() {\n  Vk::addCreator(LAYER_ABS, new A);\n"
        "  Vk::addCreator(LAYER_COS, new B);\n  Vk::addCreator(LAYER_SIN, new C);\n}\n",
        "src/load.cc": each("LOOM_REGISTER_READER(Xx);\n", USUAL),
        "src/flow.cc": calls("LOOM_REGISTER_FLOW", ["Plain"]).replace("LAYER", "FLOW"),
    }
    found, _ = started(write(tmp_path, files))
    assert set(found) == {name.upper() for name in (*USUAL, "Braid")}
    assert {kernel.device for kernel in found["ABS"].implementations} == {"CPU", "CUDA", "Vulkan"}


def test_a_converters_macro_may_also_list_a_vendors_names(tmp_path):
    line = "REGISTER_CONVERTER(Xx, convert_xx);\n"
    vendors = each(line, USUAL[:4]).upper()
    files = {"src/read/a.cc": each(line, ONNX_NAMES), "src/npu/a.cc": vendors}
    found, _ = started(write(tmp_path, files))
    assert set(found) == {f"ai.onnx:{name}" for name in ONNX_NAMES}


def test_a_backend_may_convert_another_domains_namesakes(tmp_path):
    def lowered(names):
        return "".join(f'@register_visitor("{name}.default")\ndef f(): ...\n' for name in names)

    ours = [f"aten.{name.lower()}" for name in USUAL]
    theirs = [f"loom.{name.upper()}" for name in USUAL[:4]]
    files = {"pkg/cpu/a.py": lowered(ours), "pkg/npu/a.py": lowered(theirs)}
    found, _ = started(write(tmp_path, files))
    assert [kernel.device for kernel in found["loom:ABS"].implementations] == ["NPU"]


def test_a_wrapper_is_read_through_the_macro_that_it_calls(tmp_path):
    code = (
        '#define REGISTER_UNARY(f$, \\\n x) REGISTER_OP("nn." #f$, Runtime::RT_CPU)\n'
        + each('REGISTER_OP("nn.xx", Runtime::RT_OPENCL);\n', USUAL)
        + each("REGISTER_UNARY(xx, Xx);\n")
    )
    found, _ = started(write(tmp_path, {"src/a.cc": code}))
    assert set(found) == {f"nn.{name.lower()}" for name in (*USUAL, *NAMES)}
    assert {kernel.device for kernel in found["nn.relu"].implementations} == {"CPU", "OpenCL"}


def test_a_base_class_with_a_kernels_method_is_not_core(tmp_path):
    methods = each("void XxLayer::forward_cpu() { run(); }\n", [*USUAL, "Base"])
    found, _ = started(write(tmp_path, {"a.cc": methods + each("REGISTER_LAYER(Xx);\n", USUAL)}))
    assert [name for name in found if found[name].tier != "Core"] == ["Base"]


def test_a_table_beside_a_converter_makes_it_incomplete(tmp_path):
    table = "DIRECT = {" + each('"Xx": 1, ', ["Sin", "Cos", "Tan", "Erf", "Log"]) + "}\n"
    code = each('@converter("Xx")\ndef xx(node): ...\n', ONNX_NAMES)
    opatlas("init", write(tmp_path, {"pkg/a.py": code + table}))
    assert "complete" not in (tmp_path / "mkdocs.yml").read_text()


def test_faults_are_explained(tmp_path):
    report = Report()
    files = {"a.py": "@add('x')\ndef f(): ...\n", "b.py": "@add('y'\n"}
    declared(tmp_path, files, {"name": "add"}, {"name": "ad"}, report=report)
    assert "b.py:1 is not Python" in report.warnings[0] and "no `ad` gives" in report.warnings[1]
    with pytest.raises(OpatlasError, match="has no `device`"):
        declared(tmp_path, {}, {"name": "add", "converter": True})


def test_bound_functions_are_ranked_and_documented(tmp_path):
    code = """\
        // Interlaces threads.

        // CPU implementation.
        Tensor WeaveCpu(Tensor x);
        Tensor Weave(Tensor x) { return WeaveCpu(x); }
        int cores() { return 4; }
        PYBIND11_MODULE(_m, m) {
          // These are kept for the benchmarks
          m.def("cores", &cores);
          m.def("weave", &Weave);
        }
    """
    example = 'TORCH_LIBRARY(demo, m) { m.def("twice(Tensor x) -> Tensor"); }\n'
    found = operators("cpp:.", base=write(tmp_path, {"a.cpp": code, "examples/b.cpp": example}))
    assert {name: (each.tier, each.schemas[0].doc) for name, each in found.items()} == {
        "_m:weave": ("Core", "Interlaces threads."),
        "_m:cores": ("Extended", ""),
        "demo:twice": ("Extended", ""),
    }


def searched(root, files, pattern):
    texts = (path.read_text() for path in root.glob(files))
    return {name for text in texts for name in re.findall(pattern, text)}


RELEASES = {
    "coremltools==9.0": (
        corpus.wheel,
        "coremltools",
        lambda root: searched(
            root, "**/frontend/torch/*.py", r"(?m)^@register_torch_op.*\ndef (\w+)"
        ),
    ),
    "onnxscript==0.7.2": (
        corpus.wheel,
        "onnxscript",
        lambda root: searched(root, "**/torch_lib/ops/*.py", r'(?m)^@torch_op\([\s(]*"\w+::(\w+)'),
    ),
    "executorch==1.5.1": (
        corpus.wheel,
        "portable",
        lambda root: {
            re.search(r"(?:\w+::)?(\w+)", row.get("op") or row["func"])[1]
            for row in yaml.safe_load(
                next(root.glob("*/kernels/portable/functions.yaml")).read_text()
            )
        },
    ),
    "ncnn==1.0.20261020": (
        corpus.sdist,
        "CPU",
        lambda root: searched(root, "src/CMakeLists.txt", r"(?m)^ncnn_add_layer\((\w+)"),
    ),
}


@pytest.mark.corpus
@pytest.mark.parametrize("release", RELEASES)
def test_init_finds_what_a_text_search_does(release, tmp_path):
    fetch, device, search = RELEASES[release]
    root = shutil.copytree(fetch(release), tmp_path / "tree", ignore=shutil.ignore_patterns("*.so"))
    opatlas("init", root)
    found = operators(read_settings(root / "mkdocs.yml").sources[0], base=root).values()
    served = {each.name for each in found if any(k.device == device for k in each.implementations)}
    assert len(wanted := search(root)) > 100 and wanted <= served
