import pytest

from opatlas.catalog.support import Support
from opatlas.catalog.support.question import ask
from opatlas.model import (
    ANY_DEVICE,
    ON_HOST,
    RAISES,
    Catalog,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
    Unread,
    replace,
)
from tests.catalogues import cases_of

LIVE = Inspection("acme", "1", devices=("CPU", "GPU"), evidence="registered")
TREE = replace(LIVE, domains=("",), evidence="source")
TYPED = Schema(
    inputs=(Parameter("choice", "B"), Parameter("x", "T")),
    type_constraints=(
        TypeConstraint("B", ("bool",)),
        TypeConstraint("T", ("float32", "float64", "int8")),
    ),
)
UNTYPED = Schema(inputs=(Parameter("mask", "Tensor"), Parameter("x", "Tensor")))


def answer(schemas, kernels=(), calls=(), *, seen=(LIVE,), device="CPU", version=None, kind=""):
    schemas = schemas if isinstance(schemas, tuple) else (schemas,)
    operator = Operator("A", schemas=schemas, implementations=kernels, observations=calls)
    return ask(Support(Catalog((operator,), seen)), operator, device, version, kind.split())[0]


def gist(found):
    return found.status, found.evidence, found.caveat


def kernel(device="CPU", *types, **more):
    typed = {"types": {"T": types}, "types_known": True} if types else {}
    return Implementation(device, **{"evidence": "registered", **typed, **more})


def call(outcome, kind, name="x", device="CPU", **more):
    return Observation(device, outcome, {"mask": "bool", name: kind}, **more)


def test_a_call_overrules_a_registration_only_for_the_types_tried():
    kernels = (kernel("CPU", "float32", "float64", "int8"),)
    calls = call("ran", "float32", "T"), call("refused", "float64", "T", message="no doubles")
    found = {kind: answer(TYPED, kernels, calls, kind=kind) for kind in ("fp32", "double", "int8")}
    assert gist(found["fp32"]) == ("native", "measured", "")
    assert gist(found["int8"]) == ("native", "registered", "")
    assert gist(found["double"]) == ("no-kernel", "measured", "")
    assert found["double"].reason.endswith("although a kernel is registered: no doubles")
    assert found["double"].alternatives[0] == "T=float32"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("float32", ("function", "measured", "")),
        ("x=float32", ("function", "measured", "")),
        ("", ("function", "measured", "")),
        ("int8", ("no-kernel", "measured", "")),
        ("int16", ("no-kernel", "measured", "crashes")),
        ("float64", ("fallback", "measured", "")),
        ("float16", ("function", "measured", "partial")),
        ("bool", ("unknown", "", "not tried")),
        ("float32 mask=uint8", ("unknown", "", "not tried")),
    ],
)
def test_the_data_type_of_a_measured_composite_is_not_its_masks(kind, expected):
    calls = (
        call("ran", "float32"),
        call("refused", "int8"),
        call("crashed", "int16"),
        call("fallback", "float64"),
        call("ran", "float16"),
        call("refused", "float16", cases=cases_of("mode=cubic")),
    )
    found = answer(UNTYPED, (kernel("", composite=True),), calls, kind=kind)
    assert gist(found) == expected
    assert ("mode=cubic" in found.reason) == (kind == "float16")


def test_types_never_tried_do_not_make_an_operator_partial_or_unknown():
    assert not answer(UNTYPED, (), (call("ran", "float32"), call("ran", "int8")), seen=()).partial
    refused = call("refused", "float32"), call("refused", "int8")
    assert gist(answer(UNTYPED, (), refused, seen=())) == ("no-kernel", "measured", "")


def test_a_call_holds_for_the_versions_of_its_schema():
    schemas = replace(TYPED, version=1), replace(TYPED, version=5)
    calls = (call("ran", "float32", "T", "NPU", version=3),)
    statuses = [answer(schemas, (), calls, device="NPU", version=n, kind="fp32") for n in (1, 4, 5)]
    assert [found.status for found in statuses] == ["native", "native", "unknown"]


def test_a_hint_says_yes_and_never_no():
    kernels = (kernel(hints={"x": ("float32",)}),)
    assert gist(answer(UNTYPED, kernels, kind="float32")) == ("native", "hinted", "")
    assert answer(UNTYPED, kernels, kind="int8").status == "unknown"


def test_what_a_kernels_traits_mean():
    def on_gpu(*kernels):
        return gist(answer(TYPED, kernels, device="GPU", kind="int8"))

    assert on_gpu(kernel("GPU", "int8", traits=(ON_HOST,))) == ("fallback", "registered", "")
    assert on_gpu(kernel("", "int8", traits=(ANY_DEVICE,))) == ("native", "registered", "")
    assert on_gpu(kernel("", "float32", traits=(ANY_DEVICE,)))[0] == "no-kernel"
    stub, composite = kernel("GPU", traits=(RAISES,)), kernel("", composite=True)
    assert on_gpu(stub, composite) == ("no-kernel", "registered", "only raises")


@pytest.mark.parametrize(
    ("full", "gap", "status"),
    [
        (TREE, Unread("a.cu was not read"), "unknown"),
        (TREE, Unread("a.cu was not read", names=("A",), devices=("GPU",)), "unknown"),
        (TREE, Unread("a.cu was not read", names=("B",)), "no-kernel"),
        (TREE, Unread("a.cu was not read", devices=("CPU",)), "no-kernel"),
        (LIVE, Unread("a.cu was not read"), "no-kernel"),
    ],
)
def test_what_another_scan_could_not_read_holds_back_a_no(full, gap, status):
    partial = replace(TREE, devices=(), unread=(gap,))
    found = answer(UNTYPED, (kernel(),), seen=(full, partial), device="GPU")
    assert (found.status, gap.reason in found.reason) == (status, status == "unknown")


@pytest.mark.parametrize("word", ["gpu", "GPU:0", "/job:a/device:GPU:1", "GPUExecutionProvider"])
def test_a_device_as_programs_spell_it(word):
    assert answer(UNTYPED, (kernel("GPU"),), device=word).device == "GPU"


def test_a_device_with_its_engine_asks_for_that_engines_kernels():
    kernels = kernel("CPU"), kernel("GPU", engine="Sparse")
    assert answer(UNTYPED, kernels, device="SparseCPU").reason == "CPU has no Sparse kernel"
    assert gist(answer(UNTYPED, kernels, device="sparsegpu")) == (
        "native",
        "registered",
        "types unknown",
    )


def test_the_first_answer_is_no_yes_while_a_device_says_no():
    assert answer(UNTYPED, (kernel(),), device="").device == "GPU"
    assert answer(UNTYPED, (kernel(),), device="CPU,TPU").status == "native"


def test_a_type_that_is_refused_with_the_default_settings_is_no_yes():
    calls = (
        call("ran", "float32"),
        call("ran", "int8", cases=cases_of("how=sum")),
        call("refused", "int8", cases=cases_of("how=mean (default)")),
    )
    found = answer(UNTYPED, (kernel(),), calls, kind="int8")
    assert gist(found) == ("no-kernel", "measured", "partial")
    assert found.reason.endswith("only other settings ran: how=sum")
    assert answer(UNTYPED, (kernel(),), calls).status == "native"
