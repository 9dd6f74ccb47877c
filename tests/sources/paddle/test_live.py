"""Against the real Paddle."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from opatlas.catalog.support.question import ask
from opatlas.model import canonical_type
from opatlas.prose import is_documented
from tests.helpers import project, run, write

pytestmark = pytest.mark.frameworks

ANY = "Undefined(AnyLayout)"
# In a child process, which keeps Paddle apart from the other frameworks.
KERNELS_BY_OPERATOR = """
import json, sys
from paddle.base import core
kernels = core._get_registered_phi_kernels("all")
names = core.get_all_op_names()
with open(sys.argv[1], "w") as file:
    json.dump({name: kernels.get(core._get_phi_kernel_name(name), []) for name in names}, file)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("paddle")


@pytest.fixture(scope="module")
def catalog(folder):
    return project("paddle", base=folder, cache=folder / ".cache/plugin/opatlas").collect()


@pytest.fixture(scope="module")
def by_name(catalog):
    return {operator.name: operator for operator in catalog.operators}


def test_every_operator_has_exactly_its_kernels(by_name, tmp_path):
    subprocess.run([sys.executable, "-c", KERNELS_BY_OPERATOR, tmp_path / "k.json"], check=True)
    expected = json.loads((tmp_path / "k.json").read_text())
    assert set(by_name) > set(expected)
    assert "tril" in set(by_name) - set(expected)  # too new to have an old name
    for name, keys in expected.items():
        listed = {
            f"({k.engine or k.device}, {k.constraints.get('layout', [k.engine or ANY])[0]}, {kind})"
            for k in by_name[name].implementations
            for kind in k.types.get("T", ())
        }
        is_replaced = name.startswith("reshape2")  # by the kernel that `paddle.reshape` runs
        assert not keys or is_replaced or listed == set(map(canonical_type, keys)), name


def test_schema(by_name):
    (schema,) = by_name["matmul_v2"].schemas
    assert [parameter.name for parameter in (*schema.inputs, *schema.outputs)] == ["X", "Y", "Out"]
    assert [(a.name, a.type, a.default) for a in schema.attributes] == [
        ("trans_x", "bool", "False"),
        ("trans_y", "bool", "False"),
    ]
    assert not is_documented(schema.doc)


def test_operators_that_run_do_not_read_as_having_no_kernel(catalog, by_name):
    assert catalog.inspected[0].devices == ("CPU",)
    for name in ("determinant", "hard_shrink", "sparse_add", "while"):
        assert by_name[name].implementations
    assert not by_name["flash_attn"].implementations


@pytest.fixture(scope="module")
def reference(folder):
    return project("paddle", base=folder, cache=folder / ".cache/plugin/opatlas").reference()


@pytest.mark.parametrize(
    "spelling, name",
    [
        ("matmul", "matmul_v2"),
        ("paddle.matmul", "matmul_v2"),
        ("matmul_grad", "matmul_v2_grad"),
        ("sum", "reduce_sum"),
        ("add_n", "sum"),
        ("expand", "expand_v2"),
        ("mean", "reduce_mean"),
        ("reshape", "reshape2"),
        ("mul", "elementwise_mul"),
        ("cross_entropy", "softmax_with_cross_entropy"),
        ("paddle.nn.functional.conv2d", "conv2d"),
        ("F.conv2d_transpose", "conv2d_transpose"),
        ("F.max_pool2d", "pool2d"),
        ("paddle:matmul", "matmul"),
    ],
)
def test_a_name_means_the_operator_that_the_function_runs(reference, spelling, name):
    assert reference.choose(spelling).key == ("paddle", name)


def test_answers_agree_with_calling_the_functions(reference, catalog, tmp_path):
    plain = re.compile(r"paddle\.(nn\.functional\.|linalg\.)?\w*[^_]")
    paths = [alias for op in catalog.operators for alias in op.aliases if plain.fullmatch(alias)]
    script, file = Path(__file__).with_name("calls.py"), tmp_path / "calls.json"
    subprocess.run([sys.executable, script, file, *paths], check=True, capture_output=True)
    calls = json.loads(file.read_text())
    elsewhere, wrong, asked = set(), [], 0
    for path, seen in calls.items():
        operator = reference.by_key[reference.choose(path).key].operator
        if {operator.name, *operator.aliases}.isdisjoint(seen["ran"]):
            elsewhere.add(path)
        for kind, runs in seen["types"].items():
            answer = ask(reference.support, operator, "CPU", types=[kind])[0]
            says = answer.status == "native" and "only" not in answer.caveat
            asked += 1
            wrong += [(path, kind)] if says != runs else []
    print(f"{len(calls)} functions, {asked} questions, {len(wrong)} wrong: {wrong}")
    assert len(calls) > 200
    # A few choose another operator by their arguments, or by the device.
    assert len(elsewhere) < 0.04 * len(calls), elsewhere
    assert len(wrong) < 0.01 * asked, wrong


def test_a_kernel_read_from_source_is_the_one_in_the_registry(by_name, tmp_path):
    code = """PD_REGISTER_KERNEL(add, CPU, ALL_LAYOUT, phi::AddKernel, float, double, int16_t, int,
        bool, uint8_t, int8_t, int64_t, phi::complex64, phi::dtype::complex<double>) {}"""
    (scanned,) = project("cpp:.", base=write(tmp_path, {"add.cc": code})).collect().operators
    registered = {kernel.identity for kernel in by_name["elementwise_add"].implementations}
    assert scanned.implementations[0].identity in registered


def test_site_builds_strictly(catalog, folder):
    config = "site_name: Operators\ntheme: material\nplugins:\n  - opatlas: {sources: [paddle]}"
    write(folder, {"mkdocs.yml": config, "docs/index.md": "# Home"})
    done = run("mkdocs", "build", "--strict", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert len(list(folder.glob("site/operators/paddle/*/index.html"))) == len(catalog.operators)
