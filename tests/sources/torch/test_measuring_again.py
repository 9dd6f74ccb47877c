"""Devices that defer or share their work, and scripts that change between runs."""

import pytest

from tests.helpers import run, write
from tests.sources.torch.test_measuring import calls, measure

pytestmark = pytest.mark.frameworks

LIBRARY = """
import torch

@torch.library.custom_op("demo::scale", mutates_args=(), device_types="cpu")
def scale(x: torch.Tensor) -> torch.Tensor:
    return x * 2
"""


def test_a_lazy_device_gets_a_yes_only_for_work_that_it_did(tmp_path):
    write(tmp_path, {"lazily.py": "import torch._lazy.ts_backend as b\nb.init()\n"})
    sources = "-s", "torch", "-s", "torch:lazily.py"
    found, _ = measure(tmp_path, *sources, "--device", "lazy", "--only", "aten:gelu")
    assert list(calls(found["aten:gelu"], "float32")) == ["ran"]
    assert list(calls(found["aten:gelu"], "int32")) == ["refused"]


def test_the_chosen_gpu_is_awaited(monkeypatch):
    import torch

    from opatlas_sources.torch.calls.devices import synchronize

    awaited = []
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device=None: awaited.append(device))
    synchronize("cuda:1")
    assert awaited == [torch.device("cuda", 1)]


def test_a_script_is_run_again_after_a_file_that_it_reads_is_repaired(tmp_path):
    script = "import torch, demo\ndemo.scale(torch.ones(int(open('size').read())))\n"
    write(tmp_path, {"demo.py": LIBRARY, "use.py": script, "size": "three"})
    arguments = "-s", "torch:demo", "--device", "CPU", "--samples", "use.py"
    assert (
        "three" in run("opatlas", "measure", *arguments, "-o", "out.opatlas", cwd=tmp_path).stderr
    )
    write(tmp_path, {"size": "3"})
    assert list(calls(measure(tmp_path, *arguments)[0]["demo:scale"], "float32")) == ["ran"]
