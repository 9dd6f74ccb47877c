"""A real second device: the WebGPU plug-in provider, on Mesa's software driver for Vulkan."""

import json

import pytest

from opatlas.catalog.builds import choose
from opatlas.catalog.support import Support
from opatlas.snapshot.codec import read_snapshot
from tests import corpus
from tests.helpers import run
from tests.sources.onnx.measured_agreement import compare
from tests.sources.onnx.test_measuring import answer

pytestmark = pytest.mark.corpus


@pytest.fixture
def python(tmp_path, monkeypatch):
    """An interpreter that has the plug-in, and variables with which it finds the driver."""
    libraries = corpus.conda_environment("mesa-lavapipe", "libvulkan-loader") / "lib"
    driver = {"library_path": str(libraries / "libvulkan_lvp.so"), "api_version": "1.4.0"}
    (tmp_path / "icd.json").write_text(json.dumps({"file_format_version": "1.0.1", "ICD": driver}))
    (tmp_path / "libvulkan.so.1").symlink_to(libraries / "libvulkan.so.1")
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "icd.json"))
    monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    for name in ("LD_LIBRARY_PATH", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    return corpus.environment("onnxruntime==1.32.0", "onnxruntime-ep-webgpu==0.5.0") / "bin/python"


def measure(folder, python, *more):
    arguments = "-s", "onnxruntime", "--python", python, "--device", "WebGPU", *more
    done = run("opatlas", "measure", *arguments, "-o", "webgpu.opatlas", cwd=folder, timeout=900)
    assert done.returncode == 0, done.stderr
    return choose(read_snapshot(folder / "webgpu.opatlas"), "")


def test_answers_agree_with_running_the_model(tmp_path, python):
    catalog = measure(tmp_path, python)
    (build,) = (build for build in catalog.inspected if build.measured == ("WebGpu",))
    assert build.hardware.startswith("llvmpipe")
    assert answer(Support(catalog), "Add", "WebGpu", 14, "int64").status == "fallback"
    counts, misses = compare(catalog, "WebGpu", python, 2000, 0, tmp_path)
    by_type, by_model = counts.values()
    assert by_model["right"] >= 0.99 * by_model.total() > 1500, misses
    assert by_type["wrong"] + by_type["unknown"] <= 0.01 * by_type.total(), misses


def test_an_option_reaches_the_provider(tmp_path, python):
    catalog = measure(tmp_path, python, "--only", "ai.onnx:Add", "--option", "enableInt64=1")
    assert answer(Support(catalog), "Add", "WebGpu", 14, "int64").status == "native"
