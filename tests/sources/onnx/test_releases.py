"""A history of three real releases, against what each of them does with a model."""

import pytest

from tests import corpus
from tests.cli.running import opatlas
from tests.sources.onnx.release_agreement import misses, old_format_models, quantized_models

pytestmark = pytest.mark.corpus
RELEASES = ("1.15.1", "1.22.1", "1.32.0")


def test_verdicts_equal_what_each_release_does(tmp_path, monkeypatch):
    cache = corpus.CACHE / "releases"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    flags = " ".join(f"--release {release}" for release in RELEASES)
    for name, options in (("history", flags), ("one", f"--release {RELEASES[-1]}")):
        result = opatlas(f"collect --strict -s onnxruntime {options} -o {name}.opatlas", tmp_path)
        assert result.status == 0, result
    history = tmp_path / "history.opatlas"
    assert history.stat().st_size < 2 * (tmp_path / "one.opatlas").stat().st_size
    pythons = [next(cache.glob(f"opatlas/releases/*-{name}-*/bin/python")) for name in RELEASES]

    count, wrong = misses(list(old_format_models(400, 0, tmp_path)), history, pythons, True)
    assert count > 300 and len(wrong) <= count / 100, wrong
    count, wrong = misses(list(quantized_models(tmp_path, (19,))), history, pythons)
    assert count > 50 and not wrong


def test_a_release_that_has_the_schemas_of_an_opset_and_refuses_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(corpus.CACHE / "releases"))
    opatlas("collect -s onnxruntime --release 1.28.0 -o x.opatlas", tmp_path)
    question = "support -s x.opatlas ai.onnx:Gelu --device CPU --type float32"
    assert "at version 26: native" in opatlas(question, tmp_path).out
    assert "at version 27: no-kernel" in opatlas(f"{question} --version 27", tmp_path).out
