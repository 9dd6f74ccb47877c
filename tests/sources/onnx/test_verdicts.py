import json

import onnx
import pytest
from click.testing import CliRunner

from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Support, Use
from opatlas.catalog.support.question import ask
from opatlas.cli.support import command
from opatlas.pages.blocks import Table
from opatlas.pages.operator.overview import overview
from opatlas.plumbing.errors import OpatlasError
from opatlas_sources.onnx.models import OnnxModelReader
from tests.helpers import project
from tests.sources.onnx import agreement

CASES = [
    ("Add", 13, ["T=int8"], "invalid"),
    ("Add", 14, ["T=int8"], "native"),
    ("CastLike", 15, [], "function"),
    ("CastLike", 12, [], "invalid"),
    ("Conv", None, ["T=float16"], "cast"),
    ("Conv", None, ["T=float64"], "no-kernel"),
    ("OneHot", 11, ["T1=int32", "T2=int32", "T3=int64"], "no-kernel"),
    ("OneHot", 11, ["T1=int32", "T2=float32", "T3=float32"], "native"),
    ("Min", 13, ["T=int16"], "no-kernel"),
    ("Upsample", 10, ["T=float32"], "invalid"),
    ("Conv", 999, ["T=float32"], "no-kernel"),
    ("Conv", 17, ["fp16"], "cast"),
    ("Conv", 17, ["t=Half"], "cast"),
    ("Conv", 17, ["X=tensor(double)"], "no-kernel"),
    ("Reshape", 17, ["T=float32", "shape=int64"], "native"),
    ("Reshape", 17, ["T=float32", "shape=int32"], "invalid"),
    ("NonMaxSuppression", 17, ["float32"], "native"),
    ("NonMaxSuppression", 17, ["T=float64"], "invalid"),
]


def answer(support, name, version=None, types=(), device="CPU"):
    (only,) = ask(support, support.operators["ai.onnx", name], device, version, types)
    return only


def test_known_cases(support, probe_cache):
    alone = Support(project("onnxruntime", cache=probe_cache).collect())
    for sources in (support, alone):
        assert [(*case[:3], answer(sources, *case[:3]).status) for case in CASES] == CASES


def test_a_function_that_onnx_deprecated_later_still_runs(probe_cache, tmp_path):
    alone = Support(project("onnxruntime", cache=probe_cache).collect())
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 18]> g (float[] x) => (float[] y) '
        "{ y = GroupNormalization<num_groups = 1>(x, x, x) }"
    )
    assert agreement.misses([("m", model)], alone, tmp_path) == (1, 1, [])


def test_a_device_of_another_build_is_not_inspected(support):
    found = answer(support, "Conv", 17, ["T=float32"], "cudaExecutionProvider")
    assert (found.device, found.status, found.caveat) == ("CUDA", "unknown", "not inspected")


def test_a_refusal_names_what_would_work(support):
    assert "opset 14" in answer(support, "Add", 13, ["T=int8"]).alternatives
    assert answer(support, "Conv", 17, ["T=float64"]).alternatives[0] == "T=float32"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"device": "CUAD"}, "Did you mean CUDA"),
        ({"types": ["T=flaot16"]}, "Did you mean float16"),
        ({"types": ["Q=float16"]}, "Its type parameters are T"),
        ({"types": ["T=float16", "X=float32"]}, "two types"),
    ],
)
def test_slips_get_suggestions(support, arguments, message):
    with pytest.raises(OpatlasError, match=message):
        answer(support, "Conv", **arguments)


def test_a_bare_name_means_the_higher_ranked_domain(support):
    reference = Reference(support.catalog)
    assert reference.choose("conv").key[0] == "ai.onnx"
    assert reference.choose("com.microsoft:Attention").key[0] == "com.microsoft"
    with pytest.raises(OpatlasError, match="Did you mean Conv"):
        reference.choose("Convv")


def test_the_command_prints_text_and_json(snapshot):
    arguments = ["-s", str(snapshot), "Conv", "--version", "17", "--type", "T=half"]
    text = CliRunner().invoke(command, arguments).stdout
    assert text.splitlines() == [
        "ai.onnx:Conv on CPU at version 17: cast",
        "  a call ran on CPU for T=float16; CPU computes float16 in float32 [measured]",
    ]
    result = json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)
    assert (result["status"], result["types"]) == ("cast", {"T": "float16"})


def test_a_page_shows_partial_support(support):
    reference = Reference(support.catalog)
    blocks = overview(reference.find("ai.onnx:OneHot"), reference)
    table = next(block for block in blocks if isinstance(block, Table))
    answers = {of.items: mark.text for (name, of), mark in table.rows if name == "indices: "}
    # The kernels for int32 indices take only float32 values, and an ordinary call has int32.
    assert (answers["float32", "int64"], answers["int32",]) == ("yes", "partly")


def test_a_seeded_sample_agrees_with_the_runtime(support, tmp_path):
    models = agreement.one_node_models(600, 5, support.inspected.ceiling("ai.onnx", "CPU"))
    total, opened, wrong = agreement.misses(models, support, tmp_path)
    assert total // 2 < opened < total - 100
    # A model that opens may still be refused when it runs, which this comparison does not see.
    wrong = [line for line in wrong if "although a kernel is registered" not in line]
    assert len(wrong) <= total // 100, wrong

    # Pages have no model to expand, and must give the same answers from the stored bodies.
    uses = [OnnxModelReader().read(path, support).nodes[0].use for path in tmp_path.iterdir()]
    differing = [
        use.call
        for use in uses
        if use.body
        and not use.problem
        and support.judge(use, "CPU").runs != support.judge(Use(use.call, use.version), "CPU").runs
    ]
    assert len(differing) <= total // 100, differing


@pytest.mark.integration
def test_backend_cases_agree_with_the_runtime(support, tmp_path):
    total, _, wrong = agreement.misses(agreement.backend_models(), support, tmp_path)
    assert total > 1000
    assert len(wrong) <= total // 100, wrong
