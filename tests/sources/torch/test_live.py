"""The real PyTorch, against what its own parser, dispatcher and code generator say."""

import importlib.util
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opatlas.catalog.builds import choose
from opatlas.model import replace
from opatlas.plumbing.errors import Report
from opatlas_sources.torch.schema import parse_schema
from tests.helpers import project, run, write

pytestmark = pytest.mark.frameworks


@pytest.fixture(scope="module")
def yaml_file():
    (folder,) = importlib.util.find_spec("torchgen").submodule_search_locations
    return Path(folder, "packaged/ATen/native/native_functions.yaml")


@pytest.fixture(scope="module")
def collect(tmp_path_factory):
    base = tmp_path_factory.mktemp("torch")

    def collect(*sources):
        report = Report()
        catalog = project(*sources, base=base, cache=base / "cache", report=report).collect()
        assert report.warnings == []
        assert ["`opatlas measure -s torch" in note for note in report.notes] == (
            [True] if "torch" in sources else []
        )
        return {f"{op.domain}::{op.name}": op for op in choose(catalog).operators}

    return collect


def full_name(name, overload):
    return f"{name}.{overload}".removesuffix(".")


def schemas(found):
    return {full_name(name, s.overload): s for name, op in found.items() for s in op.schemas}


def kernels(found):
    return [
        (full_name(name, kernel.overload), kernel.engine + kernel.device)
        for name, operator in found.items()
        for kernel in operator.implementations
    ]


def test_every_overload_is_in_the_catalogue(collect):
    code = "import torch; print(*torch._C._dispatch_get_all_op_names())"
    listed = run("python", "-c", code, check=True).stdout.split()
    assert len(listed) > 3000
    assert sorted(schemas(collect("torch"))) == sorted(listed)


def test_the_parser_agrees_with_pytorchs_on_every_schema():
    import torch

    for theirs in torch._C._jit_get_all_schemas():
        operator = parse_schema(str(theirs))
        (ours,) = operator.schemas
        assert (f"{operator.domain}::{operator.name}", ours.overload) == (
            theirs.name,
            theirs.overload_name,
        )
        arguments = [a for a in (*ours.inputs, *ours.attributes) if a.name != "..."]
        assert sorted(
            (a.name, "keyword-only" in a.traits, a.default is not None) for a in arguments
        ) == sorted((a.name, a.kwarg_only, a.has_default_value()) for a in theirs.arguments)
        by_name = {argument.name: argument for argument in arguments}
        for argument in theirs.arguments:
            mine = by_name[argument.name]
            assert ("mutated" in mine.traits) == argument.is_write, theirs
            if mine.default is not None and mine.type.rstrip("?") in (
                "int",
                "float",
                "bool",
                "str",
            ):
                value = argument.default_value
                is_float = mine.type.startswith("float") and value is not None
                assert mine.default == str(float(value) if is_float else value), theirs
        assert [o.name for o in ours.outputs if o.name != "..."] == [r.name for r in theirs.returns]


DECLARATIONS = [
    "Tensor {}", "Tensor! {}", "Tensor!? {}=None", "Tensor(a!)[] {}", "Tensor(b -> *) {}",
    "Tensor?[] {}", "int[2] {}=3", "SymInt[3] {}=[1, 1, 1]", "SymInt[] {}=[]", "float {}=1e-7",
    "float[] {}=[0.1, 2.]", "float? {}=-2", "Scalar {}=0.1", "bool[2] {}=[True, False]",
    "str {}='a\\n\\'b'", "ScalarType {}=float", "Layout? {}=strided", 'Device {}="cpu"',
    "Dict(str, Tensor) {}", "(int, float)[] {}", "SymBool {}", "Generator? {}=None",
]  # fmt: skip


@given(st.lists(st.sampled_from(DECLARATIONS), max_size=4), st.integers(0, 4))
def test_a_schema_reads_the_same_after_pytorch_has_printed_it(declarations, star):
    import torch

    texts = [text.format(f"x{n}") for n, text in enumerate(declarations)]
    texts.sort(key=lambda text: "=" in text)
    if star < len(texts):
        texts.insert(star, "*")
    written = f"lib::f({', '.join(texts)}) -> (Tensor y, int[] z)"
    ours, theirs = (
        replace(parse_schema(text).schemas[0], signature="")
        for text in (written, str(torch._C.parse_schema(written)))
    )
    assert ours == theirs


def test_enumerations_are_numbered_as_in_pytorch():
    import torch

    names = {str(value)[6:] for value in vars(torch).values() if isinstance(value, torch.dtype)}
    checked = 0
    for name in sorted(names):
        try:
            printed = str(torch._C.parse_schema(f"f(ScalarType t={name}) -> ()"))
        except RuntimeError:  # PyTorch accepts only some as defaults
            continue
        shown = parse_schema(printed).schemas[0].attributes[0].default
        assert shown == name or shown.isdecimal()
        checked += shown == name
    assert checked > 15


def test_kernels_are_those_that_the_dispatcher_has(collect):
    import torch

    found = collect("torch")
    ours = set(kernels(found))
    for key in ("CPU", "SparseCPU", "QuantizedCPU", "MkldnnCPU", "CompositeExplicitAutograd"):
        theirs = torch._C._dispatch_get_registrations_for_dispatch_key(key)
        builtin = set(theirs) & set(schemas(found))  # other tests' imports may register more
        assert {name for name, known in ours if known == key} == builtin
    devices = {kernel.device for op in found.values() for kernel in op.implementations}
    assert devices == {"", "CPU", "CUDA", "MPS", "PrivateUse1"}


def test_the_yaml_file_gives_the_dispatchers_schemas_and_cpu_kernels(collect, yaml_file):
    live, declared = collect("torch"), collect(f"native-functions:{yaml_file}")
    by_hand = ("aten::quantized_lstm", "aten::quantized_gru", "aten::get_gradients")
    live = {name: op for name, op in live.items() if op.domain == "aten" and name not in by_hand}

    def interfaces(found):
        return {
            name: [
                [replace(item, description="") for item in items]
                for items in (schema.inputs, schema.attributes, schema.outputs)
            ]
            for name, schema in schemas(found).items()
        }

    def on_cpu(found):
        return {k for k in kernels(found) if k[1].endswith("CPU") or "Composite" in k[1]}

    assert interfaces(declared) == interfaces(live)
    assert on_cpu(declared) == on_cpu(live)


def test_cuda_and_mps_kernels_are_those_that_torchgen_registers(collect, yaml_file):
    from torchgen.gen import parse_native_yaml
    from torchgen.model import DispatchKey

    parsed = parse_native_yaml(str(yaml_file), str(yaml_file.with_name("tags.yaml")))
    found = collect(f"native-functions:{yaml_file}")
    for key in ("CUDA", "MPS", "SparseCUDA", "NestedTensorCUDA"):
        index = parsed.backend_indices[DispatchKey.parse(key)].index
        expected = {
            f"aten::{function.func.name}"
            for function in parsed.native_functions
            if function.func.name in index
            or (
                function.structured_delegate in index
                and index[function.structured_delegate].structured
            )
        }
        assert {name for name, known in kernels(found) if known == key} == expected
    ours = schemas(found)
    for function in parsed.native_functions:
        if "generated" not in function.tags:
            assert ours[f"aten::{function.func.name}"].location.line == function.loc.line


def test_the_two_sources_merge_alike_in_either_order(collect, yaml_file):
    source = f"native-functions:{yaml_file}"
    first, second = collect("torch", source), collect(source, "torch")
    assert sorted(kernels(first)) == sorted(kernels(second)) == sorted(set(kernels(first)))
    for found in (first, second):
        add = found["aten::add"]
        assert [schema.overload for schema in add.schemas][:2] == ["Tensor", "Scalar"]
        assert add.schemas[0].doc.lstrip().startswith("add(input, other")
        assert "/aten/src/ATen/native/native_functions.yaml#L" in add.schemas[0].location.url
        assert {"core", "pointwise"} <= set(add.schemas[0].tags)
        assert not any(operator.conflicts for operator in found.values())


def test_nothing_points_at_a_generated_file_or_this_machine(collect):
    text = msgspec.json.encode(collect("torch")).decode()
    for forbidden in ("RegisterCPU", "RegisterSchema", "VariableType", "site-packages"):
        assert forbidden not in text


@pytest.mark.parametrize(
    ("name", "api"),
    [
        ("add", "torch.add"),
        ("add_", "torch.Tensor.add_"),
        ("linalg_svd", "torch.linalg.svd"),
        ("max_pool2d", "torch.nn.functional.max_pool2d"),
        ("unfold", "torch.Tensor.unfold"),  # torch.nn.functional.unfold is aten::im2col
        ("index", None),  # Tensor.index is about named dimensions
        ("random", None),  # torch.random is a module
        ("__and__", None),
    ],
)
def test_a_docstring_is_attached_only_to_its_own_operator(collect, name, api):
    schema = collect("torch")[f"aten::{name}"].schemas[0]
    assert schema.facts.get("Documentation of") == (api and (api,))
    assert bool(schema.doc) == bool(api)


@pytest.mark.parametrize(
    ("name", "aliases"),
    [
        ("add", ["add", "Tensor.add"]),
        ("conv2d", ["nn.functional.conv2d", "conv2d", "nn.Conv2d"]),
        (  # not softmin
            "softmax",
            ["nn.functional.softmax", "softmax", "Tensor.softmax", "nn.Softmax", "nn.Softmax2d"],
        ),
        ("linalg_eigh", ["linalg.eigh"]),
        ("fft_rfft", ["fft.rfft"]),
        ("special_erfcx", ["special.erfcx"]),
        ("log_sigmoid", ["nn.functional.logsigmoid", "nn.LogSigmoid"]),
        ("cross_entropy_loss", ["nn.functional.cross_entropy", "nn.CrossEntropyLoss"]),
        ("im2col", ["nn.functional.unfold", "nn.Unfold"]),
        ("unfold", ["Tensor.unfold"]),
        ("upsample_bilinear2d", ["nn.functional.interpolate"]),
        ("div", ["div", "Tensor.div"]),  # not normalize, which ends with a division
        ("einsum", ["einsum"]),
        ("index", []),
    ],
)
def test_an_operator_has_its_python_names(collect, name, aliases):
    assert list(collect("torch")[f"aten::{name}"].aliases) == [f"torch.{a}" for a in aliases]


def test_kernels_that_only_raise_are_found_by_calling_them(collect):
    raising = {
        (full_name(name, kernel.overload), kernel.device)
        for name, operator in collect("torch").items()
        for kernel in operator.implementations
        if "raises" in kernel.traits
    }
    assert {("aten::sspaddmm.out", "CPU"), ("aten::crow_indices", "")} <= raising
    # These refuse most arguments, but not all.
    choosy = {"aten::_int_mm", "aten::gelu", "aten::clamp", "aten::view_as_real"}
    assert not choosy & {name for name, _ in raising}
    assert len(raising) < 30


def test_the_site_builds_strictly(tmp_path, yaml_file):
    plugin = {"opatlas": {"sources": ["torch", f"native-functions:{yaml_file}"]}}
    config = {"site_name": "PyTorch", "theme": "material", "plugins": ["search", plugin]}
    write(tmp_path, {"mkdocs.yml": msgspec.json.encode(config), "docs/index.md": "# Home"})
    done = run("mkdocs", "build", "--strict", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "site/operators/aten/add/index.html").read_text("utf-8")
    for text in ("keyword-only", "mutated", "pointwise", "MPS", "native_functions.yaml#L"):
        assert text in page
    for text in ("Tracer", "RegisterCPU"):
        assert text not in page
