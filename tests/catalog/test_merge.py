from opatlas.catalog.builds import choose
from opatlas.catalog.merge import merge
from opatlas.catalog.reference import Reference
from opatlas.formatters.markdown import MarkdownFormatter
from opatlas.model import (
    SOURCE_TREE,
    Attribute,
    Catalog,
    Implementation,
    Inspection,
    Location,
    Operator,
    Parameter,
    Schema,
)
from opatlas.plumbing.errors import Report


def catalog(*schemas, kernels=(), seen=(), **more):
    return Catalog((Operator("Conv", "d", schemas=schemas, implementations=kernels, **more),), seen)


def test_the_same_name_in_two_domains_is_two_operators():
    merged = merge([Catalog((Operator("A", "y"),)), Catalog((Operator("A", "x"),))])
    assert [operator.key for operator in merged.operators] == [("x", "A"), ("y", "A")]


def test_versions_are_united_oldest_first():
    (conv,) = merge([catalog(Schema("1.10")), catalog(Schema("1.9"))]).operators
    assert [schema.version for schema in conv.schemas] == ["1.9", "1.10"]


def test_a_later_source_fills_gaps_in_silence():
    report = Report()
    bare = Schema(inputs=(Parameter("X", "T"),))
    rich = Schema(doc="Doc.", location=Location("a.cc"), inputs=(Parameter("X", "", "Data."),))
    (conv,) = merge([catalog(bare), catalog(rich)], report).operators
    assert conv.schemas == (
        Schema(doc="Doc.", location=Location("a.cc"), inputs=(Parameter("X", "T", "Data."),)),
    )
    assert not (report.notes or report.warnings or conv.conflicts)


def test_an_overruled_interface_is_reported_and_kept():
    report = Report()
    first = Schema(3, inputs=(Parameter("X"),), attributes=(Attribute("axis", default="0"),))
    second = Schema(3, inputs=(Parameter("W"),), attributes=(Attribute("axis", default="1"),))
    (conv,) = merge([catalog(first), catalog(second)], report).operators
    assert conv.schemas == (first,)
    assert "inputs as W" in conv.conflicts[0]
    assert "axis's default as 1" in conv.conflicts[0]
    assert "d:Conv" in report.notes[0]


def test_an_overruled_doc_is_reported():
    report = Report()
    (conv,) = merge([catalog(Schema(doc="New.")), catalog(Schema(doc="Old."))], report).operators
    assert conv.schemas[0].doc == "New."
    assert "documentation" in report.notes[0]


def test_a_borrowed_schema_yields_in_either_order():
    own = catalog(Schema(1, doc="Own."), tier="Core")
    copy = catalog(Schema(1, doc="Copy.", borrowed=True), tier="Contrib")
    assert merge([own, copy]).operators == merge([copy, own]).operators == own.operators


def test_a_borrowed_schema_lends_its_prose():
    own = catalog(Schema(inputs=(Parameter("X", "T"),)))
    copy = catalog(Schema(doc="Doc.", inputs=(Parameter("X", "U", "Data."),), borrowed=True))
    (conv,) = merge([own, copy]).operators
    assert conv.schemas == (Schema(doc="Doc.", inputs=(Parameter("X", "T", "Data."),)),)


def test_a_borrowed_schema_lends_its_deprecation():
    copy = catalog(Schema(deprecated=True, deprecation="Use Conv2.", borrowed=True))
    (conv,) = merge([catalog(Schema()), copy]).operators
    assert conv.schemas == (Schema(deprecated=True, deprecation="Use Conv2."),)


def test_a_kernel_that_two_sources_report_counts_once():
    live = (Implementation("CPU"), Implementation("CPU", "AVX", "fast"))
    scanned = (Implementation("CPU", symbol="conv"), Implementation("CPU", "AVX", "other"))
    (conv,) = merge([catalog(kernels=live), catalog(kernels=scanned)]).operators
    assert [kernel.symbol for kernel in conv.implementations] == ["conv", "fast", "other"]


def test_a_build_that_has_a_conditional_kernel_settles_its_condition():
    live = catalog(kernels=(Implementation("CPU", evidence="registered"),))
    scanned = tuple(
        Implementation(device, symbol="conv", condition="defined(X)", evidence="source")
        for device in ("CPU", "CUDA")
    )
    for order in (1, -1):
        (conv,) = merge([live, catalog(kernels=scanned)][::order]).operators
        assert [(k.device, k.symbol, k.condition) for k in conv.implementations] == [
            ("CPU", "conv", ""),
            ("CUDA", "conv", "defined(X)"),
        ]


def test_an_old_build_keeps_its_own_device_and_brings_back_no_removed_kernel():
    new = catalog(
        kernels=(Implementation("CPU", types={"T": ("float32",)}),),
        seen=(Inspection("rt", "1.10", devices=("CPU",), domains=("d",)),),
    )
    old = catalog(
        kernels=(Implementation("CPU", types={"T": ("int8",)}), Implementation("CUDA")),
        seen=(Inspection("rt", "1.9", devices=("CPU", "CUDA"), domains=("d",)),),
    )
    for order in ([new, old], [old, new]):
        merged = choose(merge(order))
        kernels = [(kernel.device, kernel.types) for kernel in merged.operators[0].implementations]
        assert kernels == [("CPU", {"T": ("float32",)}), ("CUDA", {})]
        assert {seen.version: seen.devices for seen in merged.inspected} == {
            "1.10": ("CPU",),
            "1.9": ("CUDA",),
        }


def test_a_build_does_not_speak_for_what_a_tree_adds_to_its_domain():
    build = catalog(Schema(), seen=(Inspection("rt", "1", devices=("CPU",), domains=("d",)),))
    tree = Catalog(
        (Operator("Custom", "d", schemas=(Schema(),)),),
        (Inspection("rt", build=SOURCE_TREE, domains=("d",)),),
    )
    reference = Reference(merge([build, tree]))
    pages = dict(MarkdownFormatter().format(reference))
    assert "Not on CPU" in pages["d/Conv.md"]
    assert "Not on CPU" not in pages["d/Custom.md"]


def test_tier_orders_are_interleaved():
    merged = merge([Catalog(tiers=("A", "C")), Catalog(tiers=("B", "C", "D"))])
    assert merged.tiers == ("A", "B", "C", "D")
