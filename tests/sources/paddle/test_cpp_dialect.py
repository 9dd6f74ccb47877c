from opatlas.catalog.support.question import ask
from opatlas.plumbing.errors import Report
from tests.helpers import operators, project, write


def scan(folder, files):
    report = Report()
    return operators("cpp:.", base=write(folder, files), report=report), report.warnings


def kernels(operator):
    return [(k.device, k.engine, k.types.get("T")) for k in operator.implementations]


def test_kernels_have_their_device_engine_and_types(tmp_path):
    code = """
    PD_REGISTER_KERNEL(glow, GPUDNN, ALL_LAYOUT, phi::Glow, phi::dtype::float16) {}
    PD_REGISTER_KERNEL(glow, KPS, ALL_LAYOUT, phi::Glow, int, phi::dtype::complex<float>) {
      kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
    }
    PD_REGISTER_KERNEL(glow, OneDNN, ONEDNN, phi::Glow, uint8_t, ::phi::bfloat16) {}
    PD_REGISTER_KERNEL_FOR_ALL_DTYPE(glow, XPU, STRIDED, phi::Glow<phi::XPUContext>) {}
    PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE_EXCEPT_CUSTOM(fade, ALL_LAYOUT, phi::Fade) {}
    #define ON_NPU(name) PD_REGISTER_PLUGIN_KERNEL(name##_raw, npu, ALL_LAYOUT, Raw, double) {}
    ON_NPU(glow)
    PD_DECLARE_KERNEL(other, CPU, ALL_LAYOUT);
    """
    found, warnings = scan(tmp_path, {"glow.cc": code})
    assert not warnings
    assert {name: kernels(operator) for name, operator in found.items()} == {
        "paddle:glow": [
            ("CPU", "ONEDNN", ("bfloat16", "uint8")),
            ("GPU", "", ("int32", "complex64")),
            ("GPU", "GPUDNN", ("float16",)),
            ("XPU", "", None),
        ],
        "paddle:fade": [("CPU", "", None), ("GPU", "", None), ("XPU", "", None)],
        "paddle:glow_raw": [("npu", "", ("float64",))],
    }
    assert found["paddle:glow"].implementations[-1].constraints == {"layout": ("STRIDED",)}


def test_a_type_under_a_build_condition_keeps_it(tmp_path):
    code = """PD_REGISTER_KERNEL(glow, GPU, ALL_LAYOUT, Glow,
    #ifdef WITH_HALF
        phi::float16,
    #endif
        float) {}"""
    found, _ = scan(tmp_path, {"glow.cu": code})
    with_half = [k for k in found["paddle:glow"].implementations if "float16" in k.types["T"]]
    assert ["WITH_HALF" in kernel.condition for kernel in with_half] == [True]


def test_an_unknown_type_is_reported_and_is_not_any_type(tmp_path):
    found, (warning,) = scan(
        tmp_path, {"a.cc": "PD_REGISTER_KERNEL(a, CPU, ALL_LAYOUT, A, MINE) {}"}
    )
    assert "a.cc:1" in warning and "`MINE`" in warning
    assert not found["paddle:a"].implementations[0].types_known


def test_paddles_own_definitions_register_nothing(tmp_path):
    header = """#pragma once
    #define PD_REGISTER_KERNEL(name, backend, layout, fn, ...) static Registrar r_##name(#name);
    #define PD_KERNEL(...) ::paddle::KernelFuncImpl<decltype(&__VA_ARGS__), &__VA_ARGS__>::Compute
    """
    code = """#include "registry.h"
    PD_REGISTER_KERNEL(a, CPU, ALL_LAYOUT, A, float) {}
    PD_BUILD_OP(b).Inputs({"X"}).SetKernelFn(PD_KERNEL(B));"""
    found, warnings = scan(tmp_path, {"registry.h": header, "a.cc": code})
    assert (list(found), warnings) == (["custom_op:b", "paddle:a"], [])
    assert found["custom_op:b"].implementations[0].symbol == "B"


def test_a_custom_operator_has_its_interface(tmp_path):
    code = """
    #ifndef PD_BUILD_STATIC_OP
    #define PD_BUILD_STATIC_OP(name) PD_BUILD_OP(static_op_##name)
    #endif
    PD_BUILD_STATIC_OP(glow)
        .Inputs({"Image", paddle::Optional(paddle::Vec("Masks")),})
        .Outputs({"Out"})
        .Attrs({"radius: int", "modes:std::vector<std::string>", "seed: int64_t"})
        .SetInplaceMap({{"Image", "Out"}})
        .SetKernelFn(PD_KERNEL(Glow<float>))
        .SetInferShapeFn(PD_INFER_SHAPE(GlowShape));
    """
    gradient = """PD_BUILD_GRAD_OP(fade).Inputs({paddle::Grad("Out")}).Outputs({}).SetKernelFn(F);
    PD_BUILD_DOUBLE_GRAD_OP(fade).Inputs({paddle::Grad(paddle::Grad("X"))});"""
    found, warnings = scan(tmp_path, {"glow.cu": code, "fade.cc": gradient})
    assert not warnings
    glow = found["custom_op:static_op_glow"]
    assert [(p.name, p.optional, p.traits) for p in glow.schemas[0].inputs] == [
        ("Image", False, ("mutated",)),
        ("Masks", True, ("list",)),
    ]
    assert [(a.name, a.type) for a in glow.schemas[0].attributes] == [
        ("radius", "int32"),
        ("modes", "list(string)"),
        ("seed", "int64"),
    ]
    assert [(k.device, k.symbol) for k in glow.implementations] == [("GPU", "Glow<float>")]
    assert kernels(found["custom_op:fade_grad"]) == [("", "", None)]
    assert found["custom_op:fade_grad_grad"].schemas[0].inputs[0].name == "X@GRAD@GRAD"


def test_the_gpu_uses_cudnn_unasked_but_the_cpu_needs_onednn_switched_on(tmp_path):
    code = """PD_REGISTER_KERNEL(glow, GPUDNN, ALL_LAYOUT, Glow, phi::float16) {}
    PD_REGISTER_KERNEL(glow, OneDNN, ONEDNN, Glow, phi::float16) {}"""
    reference = project("cpp:.", base=write(tmp_path, {"a.cc": code})).reference()
    glow = reference.find("glow").operator
    devices = "cuda", "CPU", "OneDNNCPU"
    answers = [ask(reference.support, glow, on, types=["float16"])[0] for on in devices]
    assert [answer.status for answer in answers] == ["native", "unknown", "native"]
    assert "needs engine ONEDNN" in answers[1].reason
