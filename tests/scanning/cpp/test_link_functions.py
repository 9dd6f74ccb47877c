"""Bodies, hints and devices, which stand in other files than the registration."""

import pytest

from tests.helpers import project, write
from tests.scanning.cpp.trees import scan

LIBRARY = """TORCH_LIBRARY(acme, m) {
  m.def("f(Tensor! out, int n, Tensor input) -> ()");
  m.impl("f", at::kCUDA, &f);
  m.impl("f", at::kCPU, &f);
}"""
HEADER = """#define MY_CASES(...) AT_DISPATCH_CASE(at::ScalarType::Char, __VA_ARGS__)
#define MY_DISPATCH(T, ...) AT_DISPATCH_SWITCH(T, "", MY_CASES(__VA_ARGS__))
#define LAUNCH(name) AT_DISPATCH_INDEX_TYPES(b.scalar_type(), name, [&] {})
"""
FLOATS = ("float32", "float64")


@pytest.mark.parametrize(
    ("body", "hints"),
    [
        (
            'AT_DISPATCH_FLOATING_TYPES(b.scalar_type(), "f", [&] { at::kHalf; });',
            {"input": FLOATS},
        ),
        (
            'AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, ScalarType::BFloat16, a.type(), "f", g);',
            {"out": ("float32", "float16", "bfloat16", "float64")},
        ),
        (
            'AT_DISPATCH_V2(a.scalar_type(), "f", AT_WRAP([&] {}), AT_EXPAND(AT_FLOATING_TYPES));',
            {"out": FLOATS},
        ),
        ("auto c = b.contiguous(); inner(1, c);", {"input": ("int8",)}),
        ('LAUNCH("f");', {"input": ("int32", "int64")}),
        ("inner(1, b.to(at::kChar));", {}),
        ("b = b.to(at::kChar); inner(1, b);", {}),
        ("// inner(1, b);\n other::inner(1, b); a.inner(1, b);", {}),
    ],
)
def test_hints_are_on_the_argument_that_is_tested(tmp_path, body, hints):
    files = {
        "a.cc": LIBRARY,
        "macros.h": HEADER,
        "f.cu": f'#include "macros.h"\nvoid f(at::Tensor& a, int64_t n, at::Tensor b) {{ {body} }}',
        "inner.cu": "void inner(int n, at::Tensor t) { MY_DISPATCH(t.scalar_type(), [&] {}); }",
        "cpu/f.cc": "\n\nvoid f(at::Tensor& a, int64_t n, at::Tensor b) {}",
    }
    cpu, cuda = scan(tmp_path, files)["f"].implementations
    assert (cuda.hints, cuda.types, cuda.body.path, cuda.body.line) == (hints, {}, "f.cu", 2)
    assert (cpu.hints, cpu.body.path, cpu.body.line) == ({}, "cpu/f.cc", 3)


def test_a_body_is_not_guessed_among_namesakes(tmp_path):
    files = {"a.cc": LIBRARY, "x/f.cu": "void f() {}", "y/f.cu": "void f() {}"}
    assert scan(tmp_path, files).kernels("f", "body") == [(None,), (None,)]


def test_the_body_of_a_class_is_its_computing_method(tmp_path):
    text = """namespace acme {
template <class T> class AOp final : public Operator<T> {
  bool RunOnDevice() override { return true; }
};
REGISTER_CPU_OPERATOR(A, AOp<float>);
}"""
    assert scan(tmp_path, text)["A"].implementations[0].body.line == 3


def test_a_function_for_no_device_shows_those_that_its_code_serves(tmp_path):
    files = {
        "lib/a.cc": """struct Op : torch::autograd::Function<Op> {
  static Tensor forward(Context* c, Tensor x) { return x.is_cuda() ? f_cuda(x) : f_cpu(x); }
};
Tensor f(Tensor x) { return Op::apply(x); }
Tensor g(Tensor x) { return f_cuda(x); }
PYBIND11_MODULE(_C, m) { m.def("f", &f); m.def("g", &g); }""",
        "lib/f.cu": "Tensor f_cuda(Tensor t) { run<<<1, 1>>>(t.data_ptr()); }",
        "lib/f.cc": 'Tensor f_cpu(Tensor t) { AT_DISPATCH_FLOATING_TYPES(t.type(), "f", [&] {}); }',
    }
    catalog = project("cpp:lib", base=write(tmp_path, files)).collect()
    assert [
        (k.device, k.symbol, k.evidence, k.hints) for k in catalog.operators[0].implementations
    ] == [
        ("CPU", "f_cpu", "hinted", {"x": FLOATS}),
        ("CUDA", "f_cuda", "hinted", {}),
    ]
    assert catalog.inspected[0].devices == ()  # so nothing denies `g` on the CPU


@pytest.mark.parametrize("macro", ["REGISTER_DEVICE_IMPL", "ACME_REGISTER_BACKEND", "SERVES"])
def test_a_device_registry_is_joined_to_the_functions_that_call_it(tmp_path, macro):
    files = {
        "lib/registry.h": f"""#define {macro}(key, device, f) static Entry key##device(f);
#define REGISTER_NPU_IMPL(key, f) {macro}(key, PrivateUse1, f)""",
        "lib/a.cc": f"""#include "registry.h"
void f_impl(Tensor t) {{ DISPATCH(f_impl, t); }}
void f(Tensor x) {{ f_impl(x.contiguous()); }}
void g(Tensor x) {{ if (x.is_cuda()) own(x); else DISPATCH(g_impl, x); }}
{macro}(f_impl, CUDA, f_cuda);
{macro}(g_impl, CPU, g_cpu);
REGISTER_NPU_IMPL(f_impl, f_npu);
PYBIND11_MODULE(_C, m) {{ m.def("f", &f); m.def("g", &g); }}""",
        "lib/f.cu": 'void f_cuda(Tensor u) { AT_DISPATCH_FLOATING_TYPES(u.type(), "f", [&] {}); }',
    }
    declared = (
        [{"name": macro, "device_argument": 1, "function_argument": 2}] if macro == "SERVES" else []
    )
    source = {"kind": "cpp", "target": "lib", "macros": declared}
    catalog = project(source, base=write(tmp_path, files)).collect()
    spare = "PrivateUse1" if declared else "NPU"
    assert {
        op.name: [(k.device, k.hints) for k in op.implementations] for op in catalog.operators
    } == {
        "f": [("CUDA", {"x": FLOATS}), (spare, {})],
        "g": [("CPU", {})],
    }
    [seen] = catalog.inspected
    assert seen.devices == ("CPU", "CUDA", spare)
    assert [(gap.names, gap.devices) for gap in seen.unread] == [(("_C:g",), ("CUDA",))]


def test_a_stub_for_another_build_is_not_the_body(tmp_path):
    code = '#if !JPEG\nvoid f() { TORCH_CHECK(false, "No JPEG"); }\n#else\nvoid f() {}\n#endif'
    kernels = scan(tmp_path, {"a.cc": LIBRARY, "f.cc": code})["f"].implementations
    assert [(kernel.body.line, kernel.traits) for kernel in kernels] == [(4, ()), (4, ())]


@pytest.mark.parametrize(
    ("path", "body", "devices"),
    [
        ("f.cc", "check_cpu(x); to_cpu(x); f_cuda(x);", ["CUDA"]),
        ("f_cpu.cc", "", ["CPU"]),
        ("cpu/f.cc", "", ["CPU"]),
        ("f.cu", "Runner().run(x);", ["CUDA"]),
        ("f.cc", "", [""]),
    ],
)
def test_the_devices_that_are_hinted(tmp_path, path, body, devices):
    files = {
        "a.cc": 'PYBIND11_MODULE(_C, m) { m.def("f", &f); }\nREGISTER_DEVICE_IMPL(g, CPU, g_cpu);',
        "util.cc": "void check_cpu(Tensor t) {}\nTensor to_cpu(Tensor t) { return t.cpu(); }",
        "gpu.cu": "void f_cuda(Tensor t) { run<<<1, 1>>>(); }",
        path: f"void f(Tensor x) {{ {body} }}",
    }
    found = scan(tmp_path, files)
    assert [device for (device,) in found.kernels("f", "device")] == devices
    assert "g" not in found.operators  # nothing shows that it is a function


def test_namesakes_in_a_module_for_each_device_keep_their_kernels(tmp_path):
    code = 'void f(Tensor x) {}\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("f", &f); }'
    f = scan(tmp_path, {"f_cpu.cc": code, "f_cuda.cu": code, "copy/f_cuda.cu": code})["f"]
    assert (len(f.schemas), [k.device for k in f.implementations]) == (1, ["CPU", "CUDA"])


def test_the_body_is_in_the_file_that_the_bindings_file_is_named_after(tmp_path):
    files = dict.fromkeys(("f.cu", "f_sm90.cu", "f_fp8_sm90.cu"), "void run(Tensor x) {}")
    files["f_sm90_binding.cu"] = "TVM_FFI_DLL_EXPORT_TYPED_FUNC(f, run);"
    assert scan(tmp_path, files)["f"].implementations[0].body.path == "f_sm90.cu"


@pytest.mark.parametrize(
    ("code", "traits"),
    [
        ('void f() { TORCH_CHECK(false, "Not on this device"); }', ("raises",)),
        ('int f() { AT_ASSERTM(false, "No"); return 0; }', ("raises",)),
        ('#ifndef WITH_JPEG\nvoid f() { AT_ERROR("No JPEG"); }\n#endif', ()),
        ('void f() {\n#if !JPEG\n AT_ERROR("No JPEG");\n#else\n return run();\n#endif\n}', ()),
        ("void f() { CHECK_CUDA_ERROR(run()); finish(); }", ()),
        ("void f() { CHECK_CUDA_ERROR(run()); }", ()),
    ],
)
def test_a_kernel_that_raises_in_every_build(tmp_path, code, traits):
    assert scan(tmp_path, {"a.cc": LIBRARY, "f.cc": code}).kernels("f", "traits")[0] == (traits,)


def test_disabled_code_hints_at_no_device(tmp_path):
    code = "void f(Tensor x) {\n#if 0\n run<<<1, 1>>>();\n#endif\n}\n"
    found = scan(tmp_path, code + 'PYBIND11_MODULE(_C, m) { m.def("f", &f); }')
    assert found.kernels("f", "device") == [("",)]
