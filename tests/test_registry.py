import subprocess
import sys

import pytest

from opatlas import Registry
from opatlas.registry import snake_case


def test_register_works_bare_with_parentheses_and_with_a_name():
    registry = Registry("layers")

    @registry.register
    class RMSNorm: ...

    @registry.register()
    def silu(): ...

    @registry.register("GELU")
    def gelu(): ...

    assert dict(registry) == {"rms_norm": RMSNorm, "silu": silu, "GELU": gelu}
    assert registry.names() == ["GELU", "rms_norm", "silu"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("T2TModel", "t2_t_model"),
        ("LSTMSeq2seq", "lstm_seq2seq"),
        ("NeuralGPU", "neural_gpu"),
        ("already_snake", "already_snake"),
    ],
)
def test_default_names(name, expected):
    assert snake_case(name) == expected


def test_a_duplicate_names_both_places_and_keeps_the_first():
    registry = Registry("layers")
    line = sys._getframe().f_lineno
    registry.register("relu")(max)
    with pytest.raises(ValueError) as caught:
        registry.register("relu")(min)
    assert f"{__file__}:{line + 1} and at {__file__}:{line + 3}" in str(caught.value)
    assert registry["relu"] is max


def test_an_unknown_name_suggests_near_ones():
    registry = Registry("layers")
    registry.register("softmax")(max)
    with pytest.raises(KeyError, match=r"^'sofmax' is not in .* Did you mean softmax\?$"):
        registry["sofmax"]
    with pytest.raises(KeyError, match="Did you mean softmax"):
        registry.implement("sofmax", "CPU")
    assert "sofmax" not in registry
    assert registry.get("sofmax") is None


def test_a_refused_entry_leaves_its_name_free():
    def only_classes(name, entry):
        if not isinstance(entry, type):
            raise TypeError(f"{name} is no class")

    registry = Registry("layers", check=only_classes)
    with pytest.raises(TypeError, match="dense is no class"):
        registry.register("dense")(len)
    registry.register("dense")(dict)
    assert registry["dense"] is dict


@pytest.mark.parametrize(("name", "entry"), [("", len), (None, object())])
def test_an_entry_needs_a_name(name, entry):
    with pytest.raises(ValueError, match="has no name"):
        Registry("layers").register(name)(entry)


def test_the_default_entry():
    registry = Registry("reducers", default="max")
    registry.register(min)
    registry.register(max)
    assert registry[None] is max
    with pytest.raises(KeyError, match="has no default"):
        Registry("reducers")[None]


def test_printing_groups_by_prefix():
    registry = Registry("samplers", default="top_k")
    for name in ("top_p", "top1", "top", "top_k"):
        registry.register(name)(len)
    assert str(registry).splitlines() == [
        "samplers:",
        "  top:",
        "    top",
        "    top_k (default)",
        "    top_p",
        "  top1:",
        "    top1",
    ]


def test_implementations_by_device_and_engine():
    registry = Registry("reducers")
    registry.register(sum)
    assert registry.implement("sum", "CPU")(min) is min
    registry.implement("sum", device="CUDA", engine="triton")(max)
    assert registry.implementations("sum") == {("CPU", ""): min, ("CUDA", "triton"): max}
    assert registry.implementation("sum", "CUDA", "triton") is max
    with pytest.raises(KeyError, match=r"for CUDA in .* It has CPU, CUDA \(triton\)"):
        registry.implementation("sum", "CUDA")
    with pytest.raises(ValueError, match="'sum' for CPU is registered twice"):
        registry.implement("sum", "CPU")(len)


def test_it_imports_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); from opatlas import Registry;"
        "print({name.split('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'opatlas'}\n"
