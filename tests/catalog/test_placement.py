"""Whole models on one device or several, against kernels and calls that are written out here."""

import json

import onnx
import pytest
from click.testing import CliRunner
from msgspec import to_builtins

import opatlas
from opatlas.catalog.reference import Reference
from opatlas.cli import check_model, support
from opatlas.model import (
    ON_HOST,
    Attribute,
    Catalog,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
)
from opatlas.snapshot.codec import write_snapshot
from tests.catalogues import cases_of

FLOAT = {"T": "float32"}
SCHEMA = Schema(
    inputs=(Parameter("X", "T"),),
    outputs=(Parameter("Y", "T"),),
    attributes=(Attribute("mode", "string", "plain"),),
    type_constraints=(TypeConstraint("T"),),
)


def kernel(device, **more):
    return Implementation(device, types={"T": ("float32",)}, types_known=True, **more)


def operator(name, *kernels, calls=(), domain="acme"):
    return Operator(name, domain, schemas=(SCHEMA,), implementations=kernels, observations=calls)


CPU = kernel("CPU")
OPERATORS = (
    operator("Both", CPU, kernel("CUDA")),
    operator("Host", CPU),
    operator("Neither"),
    operator("HostMemory", CPU, kernel("CUDA", traits=(ON_HOST,))),
    operator("Sparse", CPU, kernel("CUDA", engine="Sparse")),
    operator("Picky", CPU, kernel("CUDA", constraints={"mode": ("plain", "fast")})),
    operator("Vague", kernel("CUDA", constraints={"layout": ("NCHW",)})),
    operator("Broken", CPU, kernel("CUDA"), calls=(Observation("CUDA", "refused", FLOAT),)),
    operator("Moved", CPU, calls=(Observation("NPU", "fallback", FLOAT),)),
    operator("Choked", CPU, calls=(Observation("NPU", "refused", FLOAT),)),
    operator(
        "Moody",
        CPU,
        calls=(
            Observation("CPU", "ran", FLOAT),
            Observation("CPU", "refused", FLOAT, cases=cases_of("mode=odd")),
        ),
    ),
    operator("Identity", CPU, domain="ai.onnx"),
)


def catalog(framework="acme"):
    seen = Inspection(framework, devices=("CPU", "CUDA"), evidence="registered")
    return Catalog(OPERATORS, (seen,))


@pytest.fixture
def model(tmp_path):
    def save(nodes):
        header = '<ir_version: 10, opset_import: ["": 17, "acme": 1]>'
        graph = f"g (float[1] x) => (float[1] y) <float[1] w = {{1}}> {{ {nodes} }}"
        onnx.save(onnx.parser.parse_model(header + graph), tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return save


@pytest.mark.parametrize(
    ("node", "devices", "supported", "status"),
    [
        ("Both", "CUDA,CPU", True, "native"),
        ("Host", "CUDA", False, "no-kernel"),
        ("Host", "cuda:0, CPUExecutionProvider", True, "fallback"),
        ("Host", "CPU,CUDA", True, "native"),
        ("Host", "MPS,CPU", True, "unknown"),
        ("Neither", "CUDA,CPU", False, "no-kernel"),
        ("Neither", "MPS,CPU", None, "unknown"),
        ("HostMemory", "CUDA", True, "fallback"),
        ("Sparse", "CUDA", False, "no-kernel"),
        ("Picky", "CUDA", True, "native"),
        ('Picky<mode = "fast">', "CUDA", True, "native"),
        ('Picky<mode = "odd">', "CUDA", False, "no-kernel"),
        ('Picky<mode = "odd">', "CUDA,CPU", True, "fallback"),
        ("Vague", "CUDA", None, "unknown"),
        ("Broken", "CUDA,CPU", False, "no-kernel"),
        ("Moved", "NPU", False, "fallback"),
        ("Moved", "NPU,CPU", True, "fallback"),
        ("Choked", "NPU,CPU", False, "no-kernel"),
        ("Moody", "CPU", True, "native"),
        ('Moody<mode = "odd">', "CPU", False, "no-kernel"),
        ('Moody<mode = "other">', "CPU", None, "unknown"),
    ],
)
def test_where_a_node_goes(model, node, devices, supported, status):
    outcome = opatlas.check_model(Reference(catalog()), model(f"y = acme.{node}(x)"), devices)
    assert (outcome.supported, outcome.nodes) == (supported, {status: 1})
    assert len(outcome.blockers) == (not supported)
    falls_back = supported and status != "native"
    assert [node.device for node in outcome.fallbacks] == (["CPU"] if falls_back else [])


@pytest.mark.parametrize(
    ("nodes", "is_dropped"),
    [
        ("a = Identity(x)  y = acme.Both(a)", True),
        ("a = acme.Both(x)  y = Identity(a)", True),
        ("y = Identity(x)", False),
        ("a = acme.Host(w)  b = acme.Host(a)  y = acme.Both(b)", True),
        ("a = acme.Host(x)  y = acme.Both(a)", False),
        ("a = acme.Neither(w)  y = acme.Both(a)", False),
    ],
)
def test_only_an_optimizing_runtime_drops_idle_and_constant_nodes(model, nodes, is_dropped):
    for framework, expected in (("onnxruntime", is_dropped), ("acme", False)):
        outcome = opatlas.check_model(Reference(catalog(framework)), model(nodes), "CUDA")
        assert outcome.supported is expected


def test_evidence_stands_beside_the_device_that_it_is_about(model, tmp_path):
    write_snapshot(catalog(), snapshot := tmp_path / "a.opatlas")
    arguments = ["-s", str(snapshot), "--device", "MPS,CPU", str(model("y = acme.Host(x)"))]
    lines = CliRunner().invoke(check_model.command, arguments).stdout.splitlines()
    assert lines[1] == "  may fall back to CPU [registered]: Host: MPS was not inspected"


@pytest.mark.parametrize(
    ("node", "device", "remedy"),
    [
        ("acme.Both", "MPS", "and not MPS. To find out, run `opatlas measure --device MPS "),
        ("acme.Both", "NPU", "No source lists all that runs on NPU."),
        ("Relu", "CPU", "No source has the operators of ai.onnx."),
    ],
)
def test_an_unknown_ends_with_how_to_find_out(node, device, remedy, model, tmp_path):
    only_acme = Catalog(OPERATORS[:-1], catalog().inspected)
    write_snapshot(only_acme, snapshot := tmp_path / "a.opatlas")
    arguments = ["-s", str(snapshot), "--device", device, str(model(f"y = {node}(x)"))]
    assert remedy in CliRunner().invoke(check_model.command, arguments).stdout.splitlines()[-1]


def test_the_commands_and_python_agree(model, tmp_path):
    write_snapshot(catalog(), snapshot := tmp_path / "a.opatlas")
    path = model("[h] a = acme.Host(x)  [b] b = acme.Broken(a)  y = acme.Both(b)")

    def printed(command, *arguments):
        return CliRunner().invoke(command.command, ["-s", str(snapshot), *arguments]).stdout

    def plain(answer):
        return json.loads(json.dumps(to_builtins(answer)))

    reference = opatlas.load(str(snapshot))
    outcome = opatlas.check_model(reference, path, ["CUDA", "CPU"])
    arguments = check_model, "--device", "CUDA,CPU", str(path)
    assert json.loads(printed(*arguments, "--json")) == [plain(outcome)]
    assert printed(*arguments).splitlines() == [
        f"{path} does not run on CUDA, CPU (nodes: 1 fallback, 1 no-kernel, 1 native) [measured]",
        "  no-kernel: Broken: a call was refused on CUDA for T=float32, although a kernel is "
        "registered [measured]",
        "    node b",
        "  falls back to CPU: Host: CUDA has no kernel [registered]",
        "    node h",
    ]
    text = printed(support, "Host", "--device", "CPU", "--type", "float32", "--json")
    for types in ("float32", FLOAT, ["T=float"]):
        assert json.loads(text) == plain(opatlas.support(reference, "Host", "CPU", types=types))


def test_hidden_operators_are_judged_too(model, tmp_path):
    write_snapshot(catalog(), snapshot := tmp_path / "a.opatlas")
    reference = opatlas.load(str(snapshot), exclude=["Host"])
    path = model("y = acme.Host(x)")
    verdicts = [opatlas.check_model(reference, path, name).supported for name in ("CPU", "CUDA")]
    assert verdicts == [True, False]


def test_a_kernel_of_some_builds_does_not_hide_the_cast_of_all():
    half = Implementation("CPU", condition="ARM", types={"T": ("float16",)}, types_known=True)
    seen = Inspection("onnxruntime", devices=("CPU",))
    reference = Reference(Catalog((operator("Fast", CPU, half),), (seen,)))
    answer = opatlas.support(reference, "Fast", "CPU", types="float16")
    assert (answer.status, answer.caveat) == ("cast", "")
    assert answer.reason.endswith("a build with ARM has a kernel")


def test_a_node_that_fell_back_alone_may_not_do_so_in_a_larger_model(model):
    alone = Observation("OpenVINO", "fallback", FLOAT, cases=cases_of("alone (default)"))
    beside = Observation("OpenVINO", "ran", FLOAT, cases=cases_of("in a larger model"))
    calls = {"Exp": (beside, alone), "Abs": (Observation("OpenVINO", "fallback", FLOAT),)}
    operators = [operator(name, CPU, calls=calls[name], domain="ai.onnx") for name in calls]
    seen = Inspection("onnxruntime", devices=("CPU",), measured=("OpenVINO",))
    reference = Reference(Catalog(tuple(operators), (seen,)))
    large = "a = Exp(x)  b = Exp(a)  c = Exp(b)  y = Exp(c)"
    graphs = "y = Exp(x)", "a = Exp(x)  y = Exp(a)", large, large.replace("Exp", "Abs")
    verdicts = [opatlas.check_model(reference, model(g), "OpenVINO").supported for g in graphs]
    assert verdicts == [False, None, True, False]
    answer = opatlas.support(reference, "Exp", "OpenVINO", types="float32")
    assert (answer.status, answer.caveat) == ("fallback", "partial")
    assert answer.reason.endswith("in a larger model")


def compiled(*calls):
    seen = Inspection("onnxruntime", measured=("OpenVINO",))
    return Reference(Catalog((operator("Exp", calls=calls, domain="ai.onnx"),), (seen,)))


RAN = Observation("OpenVINO", "ran", FLOAT)
UNUSUAL = "a scalar (unusual); an empty tensor (unusual); an input named X (unusual)"


@pytest.mark.parametrize(
    ("graph", "status"),
    [
        ("(float[2,N] x) => (y) { y = Exp(x) }", "native"),
        ("(float[] x) => (y) { y = Exp(x) }", "native"),
        ("(float x) => (y) { y = Exp(x) }", "fallback"),
        ("(float[N,0] x) => (y) { y = Exp(x) }", "fallback"),
        ("(float[2] X) => (y) { y = Exp(X) }", "fallback"),
    ],
)
def test_a_node_falls_back_only_if_it_has_what_the_device_declined(tmp_path, graph, status):
    reference = compiled(RAN, Observation("OpenVINO", "fallback", FLOAT, cases=cases_of(UNUSUAL)))
    path = tmp_path / "m.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 17]> g {graph}'), path)
    assert opatlas.check_model(reference, path, "OpenVINO").nodes == {status: 1}


def test_an_unusual_call_that_fails_is_named_and_leaves_a_yes_whole():
    def answer(detail):
        reference = compiled(
            RAN, Observation("OpenVINO", "fallback", FLOAT, cases=cases_of(detail))
        )
        return opatlas.support(reference, "Exp", "OpenVINO", types="float32")

    found = answer(UNUSUAL)
    assert (found.status, found.partial) == ("native", False)
    assert found.reason.endswith("but not with a scalar or an empty tensor or an input named X")
    assert answer(f"mode=odd; {UNUSUAL}").partial


def test_a_measured_call_does_not_vouch_for_attributes_that_kernels_refuse(model):
    calls = (Observation("OpenVINO", "ran", FLOAT),)
    seen = Inspection("onnxruntime", measured=("OpenVINO",))
    reference = Reference(Catalog((operator("Pad", calls=calls, domain="ai.onnx"),), (seen,)))
    graphs = (f'y = Pad<mode="{mode}">(x)' for mode in ("edge", "mirror"))
    verdicts = [opatlas.check_model(reference, model(g), "OpenVINO").supported for g in graphs]
    assert verdicts == [True, None]


@pytest.mark.parametrize(
    ("kind", "types", "status"),
    [
        ("float32", {"T": "float32"}, "native"),
        ("float16", {"T": "float16"}, "no-kernel"),
        ("int64", {"T": "int64"}, "no-kernel"),
        ("int32", {"Index": "int32"}, "native"),
        ("bool", {"T": "bool"}, "invalid"),
    ],
)
def test_a_bare_type_passes_over_a_shape_that_comes_before_the_data(kind, types, status):
    allowed = {"Index": ("int32", "int64"), "T": ("float16", "float32", "int64")}
    schema = Schema(
        inputs=(Parameter("dims", "Index"), Parameter("value", "T")),
        type_constraints=tuple(TypeConstraint(name, types=of) for name, of in allowed.items()),
    )
    fill = Operator("Fill", "acme", schemas=(schema,), implementations=(CPU,))
    reference = Reference(Catalog((fill,), (Inspection("acme", devices=("CPU",)),)))
    answer = opatlas.support(reference, "Fill", "CPU", types=kind)
    assert (answer.types, answer.status) == (types, status)
