import json
import sys

import onnx
import onnxruntime
import pytest
from onnx import helper

from opatlas.catalog.support import Support
from opatlas.catalog.support.check_model import check_model
from opatlas.plumbing.errors import OpatlasError
from tests import corpus
from tests.helpers import project, run, write
from tests.sources.onnx.agreement import session_errors

HEADER = '<ir_version: 10, opset_import: ["": 17, "com.microsoft": 1, "acme": 1]>\n'
FUNCTION = '<domain: "acme", opset_import: ["": 17, "acme": 1]>\n'


def parse(text):
    return onnx.parser.parse_model(text if text.startswith("<") else HEADER + text)


@pytest.fixture
def check(support, tmp_path):
    def check(model, device="CPU"):
        model = parse(model) if isinstance(model, str) else model
        (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
        return check_model(str(tmp_path / "m.onnx"), support, device)

    return check


def statuses(outcome):
    return [(blocker.operator, blocker.status) for blocker in outcome.blockers]


def test_the_command_names_every_blocker_of_every_model(snapshot, tmp_path):
    bad = "g (double[] x, int16[] i) => (y, z) { [c] y = Conv(x, x) [m] z = Min(i, i) }"
    onnx.save(parse(bad), tmp_path / "bad é.onnx")
    onnx.save(parse("g (float[] x) => (y) { y = Relu(x) }"), tmp_path / "good.onnx")
    arguments = ["check-model", "-s", snapshot, "--device", "cpu", "good.onnx", "bad é.onnx"]
    done = run("opatlas", *arguments, "--json", cwd=tmp_path)
    good, bad = json.loads(done.stdout)
    assert done.returncode == 1
    assert (good["model"], good["supported"], good["blockers"]) == ("good.onnx", True, [])
    assert bad["supported"] is False
    assert [(b["node"], b["operator"], b["status"]) for b in bad["blockers"]] == [
        ("c", "Conv", "no-kernel"),
        ("m", "Min", "no-kernel"),
    ]
    assert "T=float64; it would run with T=float32" in bad["blockers"][0]["reason"]

    (tmp_path / "bad é.onnx").write_text("no model")
    done = run("opatlas", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (
        2,
        "good.onnx runs on CPU (nodes: 1 native) [measured]\n",
    )
    assert "bad é.onnx is not an ONNX model" in done.stderr


def test_the_runtimes_own_format_is_named(tmp_path):
    header = '<ir_version: 8, opset_import: ["": 13]>'
    model = onnx.parser.parse_model(f"{header} g (float[2] x) => (float[2] y) {{ y = Relu(x) }}")
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    done = run("opatlas", "check-model", "model.ort", "-s", "onnx", "--device", "CPU", cwd=tmp_path)
    assert done.returncode == 2 and "ONNX Runtime's own format" in done.stderr


def test_a_file_cut_anywhere_is_no_model(support, tmp_path):
    whole = parse(
        '<opset_import: ["": 17]> g (float[] x) => (y) { y = Relu(x) }'
    ).SerializeToString()
    for length in range(len(whole)):
        (tmp_path / "m.onnx").write_bytes(whole[:length])
        with pytest.raises(OpatlasError, match="not an ONNX model"):
            check_model(str(tmp_path / "m.onnx"), support, "CPU")


def test_types_flow_through_attributes_and_contrib_operators(check):
    text = """g (float[] x) => (y) {
        a = com.microsoft.FastGelu(x)  b = Cast<to = 11>(a)  y = Conv(b, b) }"""
    assert statuses(check(text)) == [("Conv", "no-kernel")]


def test_what_cannot_be_inferred_is_unknown(check):
    outcome = check("g (float[] x) => (y) { a = acme.Magic(x)  y = Relu(a) }")
    assert outcome.supported is None
    assert statuses(outcome) == [("Magic", "unknown"), ("Relu", "unknown")]
    assert check("g (x) => (y) { y = Shape(x) }").supported is False


TYPED = "implementations: [{device: CPU, types: {T: [float32]}}]"
SIGNATURE = "inputs: [{name: X, type: %s}], outputs: [{name: Y, type: %s}]"


@pytest.mark.parametrize(
    ("entry", "verdicts"),
    [
        (f"{SIGNATURE % ('T', 'T')}, {TYPED}", [True, False]),
        (f"{SIGNATURE % ('Tensor', 'Tensor')}, {TYPED}", [True, False]),
        (f"doc: Does magic., {TYPED}", [True, False]),
        (TYPED, [True, False]),
        ("implementations: [{device: CPU}]", [None, None]),
    ],
)
def test_a_custom_domain_from_a_sparse_manifest(tmp_path, entry, verdicts):
    manifest = (
        "inspected: [{framework: acme, devices: [CPU]}]\n"
        f"operators: [{{name: Magic, domain: acme, {entry}}}]"
    )
    support = Support(
        project("manifest:o.yaml", base=write(tmp_path, {"o.yaml": manifest})).collect()
    )
    for kind, expected in zip(("float", "double"), verdicts, strict=True):
        model = parse(f"g ({kind}[] x) => ({kind}[] y) {{ y = acme.Magic(x) }}")
        onnx.save(model, tmp_path / "m.onnx")
        assert check_model(str(tmp_path / "m.onnx"), support, "CPU").supported is expected


def test_an_uninspected_device_is_unknown(check):
    assert check("g (float[] x) => (y) { y = Relu(x) }", "CUDA").supported is None


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("y = Rellu(x)", "Did you mean Relu"),
        ("y = Add(x, i)", "T cannot be both float32 and int64"),
        ("y = Reshape(x, x)", "shape must be int64"),
        ("y = Add(x)", "input B is missing"),
        ("y = Concat(x, x)", "attribute axis is missing"),
        ("y = Relu<slope = 1>(x)", "slope"),
        ("y = Constant()", "One and only one of the attributes"),
        ("y = Gelu(x)", "does not exist before version 20"),
        ("y = Cast<to = 7>(x)", "declared as float32, but is int64"),
    ],
)
def test_what_the_specification_forbids(check, nodes, reason):
    (blocker,) = check(f"g (float[] x, int64[] i) => (float[] y) {{ {nodes} }}").blockers
    assert blocker.status == "invalid"
    assert reason in blocker.reason


def test_subgraphs_see_outer_values_and_give_their_types(check):
    outcome = check("""g (double[] x, bool c, int64 n) => (z) {
        [choice] y = If(c) <
            then_branch = t () => (a) { [inner] a = Conv(x, x) },
            else_branch = e () => (b) { b = Identity(x) }>
        w = Loop(n, c, y) <body = l (i, go, v) => (more, next) {
            more = Identity(go)  [looped] next = Conv(v, v) }>
        [after] z = Conv(w, w) }""")
    assert [(b.node, b.status) for b in outcome.blockers] == [
        ("inner", "no-kernel"),
        ("looped", "no-kernel"),
        ("after", "no-kernel"),
    ]
    assert outcome.blockers[0].within == "then_branch of If choice"


def test_a_local_function_is_checked_for_each_way_of_calling_it(check):
    outcome = check(f"""g (float[] x) => (y, z) {{
        [fine] y = acme.F<kind = 1>(x)  [wide] z = acme.F<kind = 11>(x) }}
        {FUNCTION} F <kind> (a) => (b) {{ c = Cast<to: int = @kind>(a)  b = Conv(c, c) }}""")
    assert [blocker.within for blocker in outcome.blockers] == ["function F, called by wide"]


def test_functions_that_recur_or_multiply_end(check):
    main = "g (float[] x) => (y) { y = acme.F0(x) }"
    recurring = check(f"{main} {FUNCTION} F0 (a) => (b) {{ b = acme.F0(a) }}")
    assert statuses(recurring) == [("F0", "invalid")]

    def doubling(depth):
        step = FUNCTION + "F{0} (a) => (b) {{ c = acme.F{1}(a)  b = acme.F{1}(c) }}"
        last = f"{FUNCTION} F{depth} (a) => (b) {{ b = Relu(a) }}"
        return " ".join([main, *(step.format(n, n + 1) for n in range(depth)), last])

    assert check(doubling(99)).supported
    with pytest.raises(OpatlasError, match="limit of 100"):
        check(doubling(101))


def test_nodes_may_come_in_any_order(check):
    assert check("g (float[] x) => (y) { y = Relu(a)  a = Abs(x) }").supported
    assert check("g (float[] x) => (y) { y = Relu(a)  a = Abs(y) }").supported is False


def test_a_model_too_new_for_the_runtime(check):
    model = parse("g (float[] x) => (y) { y = Relu(x) }")
    model.ir_version = 99
    outcome = check(model)
    assert outcome.supported is False
    assert "format (IR) version 99" in outcome.blockers[0].reason
    model.ir_version = 10
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 99))
    (blocker,) = check(model).blockers
    assert "imports opset 99 of ai.onnx.ml" in blocker.reason


def test_subgraphs_and_function_opsets_agree_with_the_runtime(check, tmp_path):
    def graph(nodes, opset=17):
        header = HEADER.replace("17", str(opset))
        return f"{header} g (float[] x, bool c, int64 n) => (y) {{ {nodes} }}"

    choice = (
        "y = If(c) <then_branch = t () => (a) { a = Abs(x) }, "
        "else_branch = e () => (b) { b = Cast<to = TO>(x) }>"
    )
    loop = (
        "y = Loop(n, c, x) <body = l (int64 i, bool go, v) => (more, w) "
        "{ more = Identity(go)  w = Cast<to = TO>(v) }>"
    )
    scan = "y = Scan(x) <num_scan_inputs = 1, body = l (TYPE[] v) => (w) { w = Cast<to = 7>(v) }>"
    wide = (
        f"{FUNCTION} F (a) => (b) {{ d = Cast<to = 11>(a)  b = Softplus(d) }}"  # a body until 21
    ).replace("17", "18")
    texts = [graph(text.replace("TO", to)) for text in (choice, loop) for to in ("1", "11")]
    texts += [graph(scan.replace("TYPE", kind)) for kind in ("float", "double")]
    texts += [graph("y = acme.F(x)", opset) + wide for opset in (18, 23)]
    paths = [tmp_path / f"{number}.onnx" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        onnx.save(parse(text), path)
    opens = [not error for error in session_errors(paths, sys.executable)]
    assert [check(text).supported for text in texts] == opens == [True, False] * 4


@pytest.mark.corpus
def test_an_exported_network(support):
    file = "onnx/model.onnx"
    path = str(corpus.hugging_face("Xenova/all-MiniLM-L6-v2", file) / file)
    opens = session_errors([path], sys.executable) == [""]
    assert check_model(path, support, "CPU").supported is opens
