import pytest

from opatlas.collect import Repository, Request
from opatlas.collect.spec import parse_source
from opatlas.model import Location
from opatlas_sources.torch.code_locations import BuiltinPlaces, CodePlace, ProjectPlaces
from tests.helpers import git, write

CPP = """\
TORCH_LIBRARY(lib, m) {
  // m.def("scale(Tensor old) -> Tensor");
  m.def("scale_(Tensor! x) -> ()");
  m.def(
      TORCH_SELECTIVE_SCHEMA("lib::scale(Tensor x) -> Tensor"));
  DEFINE(m, by_macro);
}
TORCH_LIBRARY_IMPL(lib, CPU, m) {
  m.impl("scale", &cpu);
}
TORCH_LIBRARY_IMPL(lib, CUDA, m) {
  m.impl("scale", &cuda);
}
"""
URL = "https://example.org/acme/lib"


def locate(base, file, line, name="scale", is_kernel=False):
    spec = parse_source({"kind": "torch", "target": "lib", "repository": URL, "revision": "v1"})
    place = CodePlace(str(file), line)
    return ProjectPlaces(Request(spec, base), "lib", [place]).locate(place, name, is_kernel)


@pytest.mark.parametrize(
    ("block", "name", "is_kernel", "line"),
    [
        (1, "scale", False, 4),
        (1, "by_macro", False, 1),
        (8, "scale", True, 9),
        (11, "scale", True, 12),
    ],
)
def test_a_cpp_block_leads_to_the_call_in_it(tmp_path, block, name, is_kernel, line):
    write(tmp_path, {"csrc/ops.cpp": CPP})
    location = locate(tmp_path, "/ci/job/csrc/ops.cpp", block, name, is_kernel)
    assert location == Location("csrc/ops.cpp", line, f"{URL}/blob/v1/csrc/ops.cpp#L{line}")


def test_a_file_that_is_absent_or_only_shares_the_name_gets_no_link(tmp_path):
    write(tmp_path, {"ops.cpp": "int main() {}\n"})
    assert locate(tmp_path, "/ci/ops.cpp", 1) is None
    assert locate(tmp_path, "/ci/other.cpp", 1) is None


def test_a_generated_file_gets_no_link(tmp_path):
    write(tmp_path, {"build/ops.cpp": CPP, ".gitignore": "build/\n"})
    git(tmp_path, "init")
    assert locate(tmp_path, tmp_path / "build/ops.cpp", 1) is None


def test_of_installed_packages_only_the_target_is_linked(tmp_path):
    site = write(tmp_path / "env/site-packages", {"lib/ops.py": "", "other/ops.py": ""})
    assert locate(tmp_path, site / "lib/ops.py", 3).url == f"{URL}/blob/v1/lib/ops.py#L3"
    assert locate(tmp_path, site / "other/ops.py", 3) == Location("other/ops.py", 3)


@pytest.mark.parametrize(
    ("file", "path"),
    [
        ("/ci/pytorch/aten/src/ATen/native/RNN.cpp", "aten/src/ATen/native/RNN.cpp"),
        ("C:\\ci\\torch\\csrc\\a.cpp", "torch/csrc/a.cpp"),
        ("/env/torch/_prims/__init__.py", "torch/_prims/__init__.py"),
        ("/ci/pytorch/build/aten/src/ATen/RegisterCPU_0.cpp", None),
        ("/ci/pytorch/torch/csrc/autograd/generated/VariableType_2.cpp", None),
        ("/ci/pytorch/aten/src/ATen/native/hip/Ops.hip", None),
        ("/env/torch/_library/custom_ops.py", None),
        ("/dev/null", None),
    ],
)
def test_pytorchs_own_files(file, path):
    location = BuiltinPlaces("/env/torch", Repository()).locate(CodePlace(file, 7), "f", False)
    assert location == (path and Location(path, 7))
