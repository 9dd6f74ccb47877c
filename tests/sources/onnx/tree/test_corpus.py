"""ONNX Runtime's real tree, against the table of a GPU build and a wheel of the same release."""

import json

import pytest

from opatlas.catalog.builds import choose
from opatlas.catalog.merge import merge
from opatlas.model import Schema, replace
from opatlas.plumbing.errors import Report
from opatlas.snapshot.codec import write_snapshot
from tests import corpus
from tests.helpers import project, run
from tests.sources.onnx.tree.kernel_table import documented, registered

pytestmark = pytest.mark.corpus
RELEASE = "1.21.0"


@pytest.fixture(scope="module")
def root():
    return corpus.debian_source("trixie", "onnxruntime", RELEASE)


@pytest.fixture(scope="module")
def tree(root):
    report = Report()
    catalog = project(f"cpp:{root}", report=report).collect()
    assert report.warnings == []
    return catalog


@pytest.fixture(scope="module")
def wheel():
    python = corpus.environment(f"onnxruntime=={RELEASE}") / "bin/python"
    return project({"kind": "onnxruntime", "python": str(python)}).collect()


@pytest.fixture(scope="module")
def snapshot_with_onnx(tree, tmp_path_factory, probe_cache):
    path = tmp_path_factory.mktemp("tree") / "tree.opatlas"
    write_snapshot(merge([project("onnx", cache=probe_cache).collect(), tree]), path)
    return path


def test_kernels_are_those_of_the_generated_table(root, tree):
    expected = documented(root / "docs/OperatorKernels.md")
    found = {cell for cell in registered(tree.operators) if cell[0] in ("CPU", "CUDA", "Dml")}
    assert len(expected) > 10_000
    assert found - expected == set()
    [seen] = tree.inspected
    admitted = {(*gap.devices, *gap.names) for gap in seen.unread}
    assert {(device, name) for device, _, name, *_ in expected - found} <= admitted
    assert {device for device, *_ in expected - found} <= {"Dml"}


def test_no_gap_keeps_cuda_from_a_no(tree):
    [seen] = tree.inspected
    assert {"CPU", "CUDA", "ROCM", "Js", "WebGpu", "CANN"} <= set(seen.devices)
    assert [gap for gap in seen.unread if "CUDA" in gap.devices or not gap.devices] == []


def cpu_kernels(catalog):
    kernels = ((op, k) for op in catalog.operators for k in op.implementations if k.device == "CPU")
    return sorted((op.key, str(k.versions), str(k.types)) for op, k in kernels if not k.condition)


def test_cpu_kernels_are_the_wheels_and_do_not_double(tree, wheel):
    assert cpu_kernels(tree) == cpu_kernels(wheel)
    assert cpu_kernels(choose(merge([wheel, tree]))) == cpu_kernels(wheel)


def test_release_and_ceilings_are_the_wheels(tree, wheel):
    def facts(seen):
        return seen.version, {o.domain: o.newest for o in seen.opsets if "ai.onnx" in o.domain}

    assert facts(tree.inspected[0]) == facts(wheel.inspected[0])


def own_schemas(catalog):
    """Those of the NHWC domain are copies that a build makes of ONNX's."""
    return {
        (operator.name, operator.domain, schema.version): replace(
            schema,
            attributes=tuple(sorted(schema.attributes, key=lambda attribute: attribute.name)),
            location=None,
            doc_base="",
            builds=(),
        )
        for operator in catalog.operators
        for schema in operator.schemas
        if not (schema.borrowed or "nhwc" in operator.domain)
    }


def test_schemas_are_the_wheels(tree, wheel):
    expected, found = own_schemas(wheel), own_schemas(tree)
    assert len(expected) > 140
    differing = {
        (key[0], field)
        for key, schema in expected.items()
        for field in Schema.__struct_fields__
        if getattr(found[key], field) != getattr(schema, field)
        and "Not read" not in found[key].facts
    }
    assert differing == set()
    assert {key[0] for key in expected if found[key].facts} == {"MemcpyFromHost", "MemcpyToHost"}


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("Conv --version 17 --type float16", "native"),
        ("Conv --version 22 --type float16", "no-kernel"),
        ("Relu --version 17 --type int8", "no-kernel"),
        ("Det", "no-kernel"),
    ],
)
def test_with_onnx_it_answers_for_cuda(snapshot_with_onnx, question, status):
    asked = ("support", "-s", snapshot_with_onnx, "--device", "CUDA", "--json", *question.split())
    assert json.loads(run("opatlas", *asked).stdout)["status"] == status
