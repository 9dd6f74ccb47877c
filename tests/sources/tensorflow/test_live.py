"""Against the real TensorFlow."""

import inspect
import json
import subprocess
from functools import partial
from operator import attrgetter

import pytest

from opatlas.model import ANY_DEVICE
from opatlas.model.builds import without_builds
from opatlas.plumbing.errors import OpatlasError
from opatlas_sources.tensorflow.registration import op_from_calls
from tests.helpers import operators, project, run, write

pytestmark = pytest.mark.frameworks

CHAINS = {
    "AcmeBlend": [
        ("Input", ["values: N * T"]),
        ("Input", ["lambda: Textra"]),
        ("Output", ["blend: T"]),
        ("Output", ["parts: count * Out"]),
        ("Attr", ["weight: float = 0.1"]),
        ("Attr", ["T: {float, half} = DT_FLOAT"]),
        ("Attr", ["N: int >= 2"]),
        ("Attr", ["Textra: list({bool, realnumbertype})"]),
        ("Attr", ["Out: numbertype"]),
        ("Attr", ["count: int"]),
        ("Attr", ["mode: {'soft', \"hard\",} = 'soft'"]),
        ("SetIsCommutative", []),
        (
            "Doc",
            ["\nBlends tensors.\n\nAt length.\n\nvalues: What to\n  blend.\nweight: Weight.\n"],
        ),
    ],
    "Acme>Store": [
        ("Input", ["ref: Ref(Q)"]),
        ("Input", ["handle: resource"]),
        ("Attr", ["Q: quantizedtype"]),
        ("Attr", ["print: list(int) >= 1 = [1, -2]"]),
        ("Attr", ["Warning: list(string) = ['a', 'b']"]),
        ("Attr", ["shapes: list(shape) = [{ dim { size: -1 } }, { unknown_rank: true }]"]),
        ("Attr", ["kinds: list(type) = [DT_HALF, DT_FLOAT8_E5M2]"]),
        ("Attr", ["body: func"]),
        ("Attr", ["input: bool = true"]),
        ("Deprecated", ["9999", "Use AcmeKeep"]),
    ],
}
KERNELS = """
class BlendOp : public OpKernel {
 public:
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override { context->set_output(0, context->input(0)); }
};
REGISTER_KERNEL_BUILDER(Name("AcmeBlend").Device(DEVICE_CPU).TypeConstraint<float>("T"), BlendOp);
REGISTER_KERNEL_BUILDER(
    Name("AcmeBlend").Device(DEVICE_CPU).Label("fast").TypeConstraint<Eigen::half>("T"), BlendOp);
"""


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tensorflow")


def collect(source, folder):
    return project(source, base=folder, cache=folder / ".cache/plugin/opatlas").collect()


@pytest.fixture(scope="module")
def catalog(folder):
    return collect("tensorflow", folder)


@pytest.fixture(scope="module")
def by_name(catalog):
    return {operator.name: operator for operator in catalog.operators}


@pytest.fixture(scope="module")
def library(tf, folder):
    def call(method, arguments):
        texts = (text if text.isdigit() else json.dumps(text) for text in arguments)
        return f".{method}({', '.join(texts)})"

    lines = ['#include "tensorflow/core/framework/op_kernel.h"', "using namespace tensorflow;"]
    for name, calls in CHAINS.items():
        lines.append(f'REGISTER_OP("{name}"){"".join(call(*each) for each in calls)};')
    write(folder, {"acme.cc": "\n".join([*lines, KERNELS])})
    flags = [*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()]
    command = ["g++", "-shared", "-fPIC", "-w", "-DNDEBUG", "acme.cc", "-o", "acme.so", *flags]
    subprocess.run(command, cwd=folder, check=True)
    return {operator.name: operator for operator in collect("tensorflow:acme.so", folder).operators}


def test_what_the_caller_passes_is_what_raw_ops_takes(tf, by_name):
    functions = {n: f for n, f in vars(tf.raw_ops).items() if inspect.isfunction(f)}
    assert len(functions) > 1400
    for name, function in functions.items():
        (schema,) = by_name[name].schemas
        *parameters, _ = inspect.signature(function).parameters.values()
        passed = [*schema.inputs, *(a for a in schema.attributes if not a.inferred_from)]
        assert sorted(member.name for member in passed) == sorted(p.name for p in parameters)
        ours = eval(f"lambda {schema.signature[len(name) + 1 : -1]}: 0", {"tf": tf})
        for our, their in zip(inspect.signature(ours).parameters.values(), parameters, strict=True):
            assert our.name == their.name
            if not tf.is_tensor(our.default):
                assert our.default == their.default, (name, our.name)


def test_every_kernel_is_listed(tf, by_name):
    from tensorflow.python.framework.kernels import get_all_registered_kernels

    listed = {
        (name, kernel.device, kernel.engine, element)
        for name, operator in by_name.items()
        for kernel in operator.implementations
        for element in kernel.types.get("T", [None])
    }
    for kernel in get_all_registered_kernels().kernel:
        types = [c.allowed_values.list.type for c in kernel.constraint if c.name == "T"]
        for element in [tf.as_dtype(number).name for number in types[0]] if types else [None]:
            element = element and element.replace("float8_", "float8").replace("4_e2m1fn", "4e2m1")
            assert kernel.op.startswith("Acme") or (
                (kernel.op, kernel.device_type.replace("DEFAULT", ""), kernel.label, element)
                in listed
            )


def test_a_cpu_build_speaks_for_the_cpu_alone(catalog, by_name):
    assert catalog.inspected[0].devices == ("CPU", "XLA_CPU_JIT")
    assert {kernel.device for kernel in by_name["MatMul"].implementations} == {"CPU", "XLA_CPU_JIT"}
    assert ("", (ANY_DEVICE,)) in [(k.device, k.traits) for k in by_name["NoOp"].implementations]
    assert {"data_format": ("NHWC",)} in [
        kernel.constraints for op in by_name.values() for kernel in op.implementations
    ]


def test_a_python_name_means_an_operator_that_the_function_runs(tf, by_name):
    x, z = tf.ones([1, 2, 2, 1]), tf.ones([2, 2, 2], "complex64")
    kernel, volume = tf.ones([1, 1, 1, 1]), tf.ones([1] * 5)
    calls = {
        "abs": (z,),
        "linalg.eigh": (z,),
        "linalg.eigvalsh": (z,),
        "nn.conv2d_transpose": (x, kernel, [1, 2, 2, 1], 1),
        "nn.conv3d_transpose": (volume, volume, [1] * 5, 1),
        "nn.depthwise_conv2d": (x, kernel, [1] * 4, "SAME"),
        "nn.max_pool2d": (x, 1, 1, "SAME"),
        "random.normal": ([1],),
        "signal.irfft3d": (z,),
        "signal.rfft": (x,),
    }
    for name, arguments in calls.items():
        call = partial(attrgetter(name)(tf), *arguments)
        graph = tf.function(lambda: call(), autograph=False).get_concrete_function().graph  # noqa: B023
        assert any(f"tf.{name}" in by_name[op.type].aliases for op in graph.get_operations()), name


def test_prose_and_tiers(by_name):
    (schema,) = by_name["Split"].schemas
    assert schema.doc == "Splits a tensor into `num_split` tensors along one dimension."
    assert schema.inputs[1].description == "The tensor to split."
    for name in ("A", "None", "KernelLabel", "Namespace>TestStringOutput", "_Arg"):
        assert by_name[name].tier == "Internal"
    assert by_name["Concat"].tier != "Internal"


def test_a_library_gives_only_what_it_adds(library):
    assert set(library) == set(CHAINS)
    blend, store = library["AcmeBlend"], library["Acme>Store"]
    assert [(k.device, k.engine, k.types) for k in blend.implementations] == [
        ("CPU", "", {"T": ("float32",)}),
        ("CPU", "fast", {"T": ("float16",)}),
    ]
    assert blend.schemas[0].doc == "Blends tensors.\n\nAt length."
    assert blend.schemas[0].inputs[0].description == "What to\nblend."
    assert (blend.schemas[0].pure, store.schemas[0].pure) == (True, False)


def test_spec_strings_mean_what_tensorflow_makes_of_them(library):
    for name, calls in CHAINS.items():
        assert op_from_calls(name, calls, None).schemas == without_builds(library[name]).schemas


def test_reserved_words_are_made_legal_as_tensorflow_does(tf, library, folder):
    module = tf.load_op_library(str(folder / "acme.so"))
    for name, function in (("AcmeBlend", module.acme_blend), ("Acme>Store", module.acme_store)):
        ours = eval(
            f"lambda {library[name].schemas[0].signature[len(name) + 1 : -1]}: 0", {"tf": tf}
        )
        assert [*inspect.signature(ours).parameters, "name"] == [
            *inspect.signature(function).parameters
        ]


def test_a_library_that_does_not_load(tmp_path):
    with pytest.raises(OpatlasError, match=r"broken\.so: (file too short|invalid ELF)"):
        operators("tensorflow:broken.so", base=write(tmp_path, {"broken.so": "not a library"}))


def test_sites_build_strictly(catalog, library, folder):
    config = """
site_name: Operators
theme: material
plugins:
  - opatlas: {sources: [tensorflow]}
  - opatlas: {sources: ["tensorflow:acme.so"], path: acme}
"""
    write(folder, {"mkdocs.yml": config, "docs/index.md": "# Home"})
    done = run("mkdocs", "build", "--strict", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert len(list(folder.glob("site/operators/tensorflow/*/index.html"))) == len(
        catalog.operators
    )
    (page,) = folder.glob("site/acme/tensorflow/AcmeBlend/index.html")
    for words in ("Blends tensors.", "lambda_", "inferred from", "list length", "fast", "Weight."):
        assert words in page.read_text(encoding="utf-8")
