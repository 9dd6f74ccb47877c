"""Every doc and description of the real frameworks: no word is lost and no markup shows."""

import gzip
import json

import pytest

from opatlas.prose import Prose, to_html, to_markdown
from tests.helpers import operators
from tests.prose.comparison import characters, lost_words, markdown_readers, stray_markup, texts

BASE = "https://example.com/acme/kernels/blob/v1/docs/ops.md"


def link(name):
    return None


def faults(found):
    """The operators that lose words, and those that show markup."""
    assert len(found) > 1000
    lost, stray = {}, set()
    for (text, syntax, cell), name in found.items():
        html = to_html(Prose(text, syntax, BASE), link, cell=cell)
        if words := lost_words(text, syntax, html):
            lost[name] = words
        if stray_markup(html):
            stray.add(name)
    return lost, stray


@pytest.fixture(scope="module")
def onnx_texts():
    return texts(operators("onnx", "onnxruntime").values())


def test_the_comparison_sees_faults():
    assert lost_words("a list<T> of x", "markdown", "<p>a list of x</p>") == ["T"]
    assert stray_markup("<p>**a** :attr:<code>b</code></p><code>**c**</code>") == [
        "**a**",
        ":attr:○",
    ]


# The operators named below have a backtick too few or too many, or TeX outside any formula.


def test_onnx_and_onnx_runtime(onnx_texts):
    lost, stray = faults(onnx_texts)
    assert lost == {}
    assert stray <= {"AttnLSTM", "Slice", "SplitToSequence"}


def test_exported_markdown_shows_what_html_shows(onnx_texts):
    readers = markdown_readers()
    for (text, syntax, cell), name in onnx_texts.items():
        prose = Prose(text, syntax, BASE)
        if not cell and "<math" not in (html := to_html(prose, link)):
            markdown = to_markdown(prose, link)
            for reader in ("github", "mkdocs"):
                assert characters(readers[reader](markdown)) == characters(html), (name, reader)


@pytest.mark.frameworks
def test_tensorflow():
    lost, stray = faults(texts(operators("tensorflow").values()))
    assert lost == {}
    assert stray <= {
        *("CropAndResizeGradBoxes", "ExperimentalTakeWhileDataset", "GRUBlockCell", "MatrixDiag"),
        *("GRUBlockCellGrad", "NcclAllReduce", "ResourceStridedSliceAssign", "ScalarSummary"),
        *("UniqueV2", "UniqueWithCountsV2"),
    }


@pytest.mark.frameworks
def test_pytorch():
    lost, stray = faults(texts(operators("torch").values()))
    assert lost == {}
    assert stray <= {"embedding", "ormqr", "round", "sparse_coo_tensor"}


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


@pytest.mark.reference
def test_caffe2(reference_data):
    dump = json.loads(gzip.decompress((reference_data / "caffe2-1.10.2.json.gz").read_bytes()))
    found = {
        (text, "markdown", False): entry["name"]
        for entry in dump["operators"]
        for text in strings(entry)
        if " " in text
    }
    lost, stray = faults(found)
    assert lost == {}
    assert stray <= {"BatchDenseToSparse", "BatchSparseToDense", "LearningRate"}
