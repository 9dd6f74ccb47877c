import pytest

from opatlas.catalog.reference import Reference
from opatlas.catalog.related import successor
from opatlas.model import Catalog, Operator, Schema
from opatlas.pages.operator.related import related
from tests.helpers import project


def relations(name, docs):
    operators = (
        Operator(key.rpartition(":")[2], key.rpartition(":")[0], schemas=(Schema(doc=doc),))
        for key, doc in docs.items()
    )
    reference = Reference(Catalog(tuple(operators)))
    blocks = related(reference.find(name), reference)
    items = blocks[1].items if blocks else ()
    return {item[0].removesuffix(": "): [link.text for link in item[1::2]] for item in items}


@pytest.mark.parametrize(
    ("name", "partner", "relation", "converse"),
    [
        ("Conv", "ConvGradient", "Gradient", "Gradient of"),
        ("LRN", "LRNGrad", "Gradient", "Gradient of"),
        ("MaxPoolV2", "MaxPoolGradV2", "Gradient", "Gradient of"),
        ("Conv2D", "Conv2DBackpropInput", "Gradient", "Gradient of"),
        ("gelu", "gelu_backward", "Gradient", "Gradient of"),
        ("relu", "relu_grad", "Gradient", "Gradient of"),
        ("add", "add_", "In place", "In-place form of"),
        ("__and__", "__iand__", "In place", "In-place form of"),
        ("Add", "InplaceAdd", "In place", "In-place form of"),
        ("a:Attention", "b:Attention", "Same name", "Same name"),
    ],
)
def test_partners_link_both_ways(name, partner, relation, converse):
    docs = dict.fromkeys([name, partner], "")
    assert relations(name, docs) == {relation: [partner]}
    assert relations(partner, docs) == {converse: [name]}


@pytest.mark.parametrize("names", [("Ada", "Adagrad"), ("a:Conv", "b:ConvGrad"), ("Up", "UpGrade")])
def test_lookalikes_are_no_partners(names):
    assert "Gradient" not in relations(names[0], dict.fromkeys(names, ""))


def test_variants_come_before_relatives_and_shared_words_count_for_nothing():
    names = ("MaxPool", "_fused_max_pool3d", "MaxPoolV2", "AveragePool", "Max", "ThreadPool")
    docs = dict.fromkeys(names, "Pools a layer.")
    similar = ["MaxPoolV2", "_fused_max_pool3d", "AveragePool"]
    assert relations("MaxPool", docs) == {"Similar": similar}
    assert relations("ThreadPool", docs) == {}


def test_onnx_operators_that_belong_together():
    reference = project("onnx").reference()

    def similar(name):
        return {name for _, name in reference.relations.of(("ai.onnx", name))["Similar"]}

    for name, other in [("Gemm", "MatMul"), ("LSTM", "GRU"), ("Conv", "QLinearConv")]:
        assert other in similar(name)
    assert similar("Clip") == {"Max", "Min"}
    for old, new in [("Scatter", "ScatterElements"), ("Upsample", "Resize")]:
        assert successor(reference.find(old).operator, reference).operator.name == new


@pytest.mark.parametrize(
    ("advice", "found"),
    [
        ("Use TopKV2 instead", "TopKV2"),
        ("Replaced by `lib.top`.", "TopKV2"),
        ("Use less memory.", None),
        ("Do not use TopK.", None),
    ],
)
def test_the_successor_is_the_operator_that_the_notice_names(advice, found):
    old = Operator("TopK", schemas=(Schema(deprecated=True, deprecation=advice),))
    others = Operator("TopKV2", aliases=("lib.top",)), Operator("Less")
    entry = successor(old, Reference(Catalog((old, *others))))
    assert (entry and entry.operator.name) == found


def test_a_frequent_word_relates_nothing():
    docs = {f"Fused{n}": "Runs a fused kernel." for n in range(100)}
    assert relations("Fused1", docs) == {}
