"""The files that the manual's examples take for granted."""

import shutil

import pytest

from opatlas.project import CACHE_FOLDER
from tests.cli.running import opatlas
from tests.docs.manual import blocks
from tests.helpers import ROOT, git, write

MANIFEST = next(blocks("docs/sources/manifest.md")).text
EXTRAS = ROOT / "tests/extension/opatlas_extras"
OPTIMIZERS = """
from mylib.core import kernel, register_layer
from opatlas import Registry

OPTIMIZERS = Registry("optimizers")

@OPTIMIZERS.register
class Adam: ...

@register_layer
class Dense: ...

@kernel("softmax", "CUDA", engine="triton")
def softmax(x): ...
"""
LIBRARY = {
    "mylib/__init__.py": "",
    "mylib/core.py": "def kernel(*names, **more): return id\ndef register_layer(x): return x\n",
    "mylib/optimizers/__init__.py": OPTIMIZERS,
}
FILES = {
    "mkdocs.yml": "site_name: Kernels\nplugins:\n- opatlas:\n    sources: ['manifest:ops.yaml']\n",
    "docs/index.md": "# Kernels\n",
    "ops.yaml": MANIFEST,
    "SUPPORT.md": next(
        b for b in blocks("docs/sources/results.md") if b.title == "SUPPORT.md"
    ).text,
    "npu.csv": next(blocks("docs/sources/results.md")).text,
    "triton_ops/__init__.py": "",
    "triton_ops/functional.py": "def rms_norm(x, weight): ...\n",
    "triton_ops/layers.py": "import torch\nclass Norm(torch.autograd.Function): ...\n",
    "docs.yaml": next(blocks("docs/prose.md")).text,
    "registry/ops.pbtxt": 'op { name: "Relu" summary: "Clips at zero." }',
    "src/acme.cu": 'ACME_OP(softmax);\nACME_KERNEL("softmax", kCUDA, softmax_cuda, float, half);',
    "runtime/register.cc": "void fill() { AddBuiltin(BuiltinOperator_ABS, Register_ABS(), 1, 5); }",
    "runtime/importers.cc": "DEFINE_IMPORTER(Conv) {}",
    "mine.py": (EXTRAS / "formatter.py").read_text(),
    "tools/store.py": (EXTRAS / "uploader.py").read_text(),
    **LIBRARY,
}
MODEL = """<ir_version: 8, opset_import: ["": 17]>
model (double[1, 1, 3] x) => (y) { c = Conv(x, x)  y = Identity(c) }"""


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    import onnx

    folder = write(tmp_path_factory.mktemp("manual"), FILES)
    write(folder / "src", LIBRARY)
    for copy in (folder, folder / "examples/tinykernels"):
        shutil.copytree(ROOT / "examples/tinykernels", copy, dirs_exist_ok=True)
    model = onnx.parser.parse_model(MODEL)
    model.graph.node[0].name = "conv1"
    onnx.save(model, folder / "model.onnx")
    for name in ("old", "snapshots/cpu", "snapshots/cuda"):
        assert opatlas(f"collect -s manifest:ops.yaml -o {name}.opatlas", folder).status == 0
    git(folder, "init")
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    git(folder, "init", "--bare", "origin.git")
    git(folder, "remote", "add", "origin", "origin.git")
    return folder


@pytest.fixture
def workspace(template, tmp_path, monkeypatch):
    """Always at the same path, so that a live registry is probed once for all the pages."""
    cache = template.with_name("manual-cache") / "opatlas"
    cache.mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.parent))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.syspath_prepend(EXTRAS.parent)
    folder = shutil.copytree(template, template.with_name("manual-workspace"))
    (folder / CACHE_FOLDER).parent.mkdir(parents=True)
    (folder / CACHE_FOLDER).symlink_to(cache)
    yield folder
    shutil.rmtree(folder)
