"""A release of ONNX Runtime that lists nothing gets the entries of a later one."""

from types import SimpleNamespace

from opatlas_sources.onnx.runtime import _with_later_registry


def test_a_deprecated_version_is_kept_although_the_release_refuses_it_like_an_unknown_one():
    # 1.15.1 says of both Affine 10 and Gelu 20 that they are "not a registered function/op".
    entries = ("Affine", 1, False), ("Affine", 10, True), ("Gelu", 20, False)
    schemas = [{"domain": "", "name": n, "version": v, "deprecated": d} for n, v, d in entries]
    answers = iter([{"schemas": schemas, "kernels": [], "identity": 0}, [True, False, False]])
    request = SimpleNamespace(probe=lambda *words, package: next(answers))
    found = _with_later_registry(request, {"identity": 0})["schemas"]
    assert [(raw["name"], raw["version"]) for raw in found] == [("Affine", 1), ("Affine", 10)]
