import pytest

from opatlas.catalog.reference import Reference
from opatlas.formatters.html import HtmlWriter
from opatlas.formatters.markdown import MarkdownWriter
from opatlas.model import (
    Attribute,
    Catalog,
    Implementation,
    Inspection,
    Location,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
)
from opatlas.pages.catalogue.front import front_page
from opatlas.pages.operator.page import operator_page
from tests.helpers import project
from tests.sites import Html, build, make_site, op

markdown = MarkdownWriter(lambda page: page).blocks
X = Parameter("X", "T")
FLOATS = (TypeConstraint("T", ("float32", "float16")),)


@pytest.fixture(scope="module")
def onnx():
    return project("onnx", "onnxruntime").reference()


def page_of(reference, name):
    return markdown(operator_page(reference.find(name), reference).blocks)


def reference_of(*schemas, kernels=(), inspected=()):
    operator = Operator("A", schemas=schemas, implementations=kernels)
    return Reference(Catalog((operator,), (Inspection("acme", devices=inspected),)))


def page(*schemas, **more):
    return page_of(reference_of(*schemas, **more), "A")


def line(text, start):
    return next(found for found in text.splitlines() if found.startswith(start))


def runs_on(text):
    return line(text, "**Runs on:** ").removeprefix("**Runs on:** ")


def kernel(device, *types, **more):
    return Implementation(device, types={"T": types}, types_known=True, **more)


def test_defaults_of_every_kind_are_shown(onnx):
    resize = page_of(onnx, "ai.onnx:Resize").partition("**Version 18 in full**")[2]
    assert line(resize, "| `mode`").startswith("| `mode` | `string` | `nearest` |")
    assert line(resize, "| `antialias`").startswith("| `antialias` | `int` | `0` |")
    leaky = page_of(onnx, "ai.onnx:LeakyRelu")
    assert "| `alpha` | `float` | `0.01` |" in leaky
    assert "LeakyRelu(X, *, alpha=0.01) -> Y" in leaky


def test_variadic_inputs_of_one_type_and_of_mixed_types(onnx):
    assert "variadic, one type" in line(page_of(onnx, "ai.onnx:Concat"), "| `inputs`")
    loop = page_of(onnx, "ai.onnx:Loop")
    assert "variadic, mixed types" in line(loop, "| `v_initial`")
    assert "`?` optional · `...` variadic" in loop


@pytest.mark.parametrize(
    ("kernels", "inspected", "expected"),
    [
        ((), (), "Unknown. No implementation was found, and no device was inspected in full."),
        ((), ("CPU",), "No device that is known. Not on CPU. Other devices are not known."),
        ((Implementation(),), (), "Unknown. It has an implementation, but the registry names no"),
        ((Implementation(composite=True),), (), "It is written in terms of other operators"),
        ((Implementation(composite=True),), ("CPU",), "It is written in terms of other operators"),
        ((Implementation("CPU"),), (), "**CPU**. Other devices are not known."),
        (
            (kernel("CPU", "float32"), kernel("GPU", "float32"), kernel("NPU", "float16")),
            ("CPU", "DSP"),
            "**CPU, GPU, NPU**. Not on DSP. Other devices",
        ),
        ((kernel("CPU", "float32", engine="Sparse"),), (), "**CPU** (Sparse only)."),
    ],
)
def test_the_top_claims_no_more_than_is_known(kernels, inspected, expected):
    schema = Schema(inputs=(X,), type_constraints=FLOATS)
    assert runs_on(page(schema, kernels=kernels, inspected=inspected)).startswith(expected)


def test_the_top_says_where_it_runs_and_in_which_types(onnx):
    top = page_of(onnx, "ai.onnx:Conv").partition("## Interface")[0]
    assert runs_on(top).startswith("**CPU** (opsets 1 to ")
    assert line(top, "| `float16`").endswith("| ✓ yes |")
    assert line(top, "| `float64`").endswith("| ✗ no |")
    assert line(top, "Evidence:").endswith(" for CPU.")


def test_a_kernel_of_an_older_version_is_not_claimed_for_the_newest():
    schemas = [Schema(version, inputs=(X,), type_constraints=FLOATS) for version in (1, 5)]
    kernels = (kernel("CPU", "float32", versions=(1, 4)),)
    reference = reference_of(*schemas, kernels=kernels, inspected=("CPU",))
    assert runs_on(page_of(reference, "A")).startswith("**CPU** (versions 1 to 4).")
    assert "← only versions 1 to 4" in line(markdown(front_page(reference).blocks), "| [`A`]")


@pytest.mark.parametrize(
    ("inspected", "expected"), [("CPU", "✗ does not run"), ("", "? not known")]
)
def test_the_front_page_says_no_where_that_is_known(inspected, expected):
    other = Operator("B", schemas=(Schema(),), implementations=(Implementation("CPU"),))
    seen = Inspection("acme", devices=tuple(inspected.split()))
    reference = Reference(Catalog((Operator("A", schemas=(Schema(),)), other), (seen,)))
    assert line(markdown(front_page(reference).blocks), "| [`A`]").endswith(f"| {expected} |")


def test_a_trees_commit_is_not_shown_as_a_frameworks_version():
    seen = Inspection(
        "torch", build="source tree", repository="https://example.org/a/loom", revision="f" * 40
    )
    assert (
        front_page(Reference(Catalog((Operator("A"),), (seen,)))).summary == "1 operator from loom."
    )


def test_an_operator_that_the_runtime_no_longer_takes_names_the_opsets_that_run(onnx):
    # Upsample is deprecated at version 10, and ONNX Runtime refuses it from there on.
    assert runs_on(page_of(onnx, "ai.onnx:Upsample")).startswith("**CPU** (opsets 7 to 9).")


def test_a_kernel_of_one_overload_is_not_claimed_for_all():
    schemas = [Schema(overload=name, inputs=(X,)) for name in ("a", "b")]
    text = page(*schemas, kernels=(Implementation("CPU", overload="b"),), inspected=("CPU",))
    assert "✓ yes" in text.partition("**Overload b**")[2].partition("```")[0].splitlines()[4]
    assert "✗ no" in text.partition("**Overload a**")[2].splitlines()[4]


def test_an_attribute_of_no_known_type_is_not_called_optional():
    attributes = (Attribute("kernel"), Attribute("axis", required=True), Attribute("pad", "int"))
    text = page(Schema(inputs=(X,), attributes=attributes))
    assert "A(X, *, axis, kernel=…, pad?)" in text
    assert "`=…` default unknown, and may be required" in text
    assert "optional" not in line(text, "| `kernel`")
    assert "optional" in line(text, "| `pad`")


def test_overloads_share_the_rows_that_they_agree_on():
    def overload(name, line, *more, **facts):
        location = Location("ops.yaml", line, f"https://a.test/ops.yaml#L{line}")
        inputs = (Parameter("self", "Tensor", "The operand."), *more)
        return Schema(overload=name, inputs=inputs, location=location, **facts)

    text = page(
        overload("", 1),
        overload("out", 2, Parameter("out", "Tensor"), deprecated=True),
        overload("grid", 2, Parameter("out", "Tensor")),
    )
    assert text.count("The operand.") == 1
    assert "| `self` | `Tensor` |  | The operand. |" in text
    assert "| `out` | `Tensor` | `out`, `grid` |" in text
    assert "A(self)\nA.out(self, out)\nA.grid(self, out)" in text
    assert "**Overload out is deprecated.**" in text
    assert "- `out`, `grid` in [`ops.yaml:2`]" in text


def test_every_signature_of_many_overloads_stands_once():
    text = page(*(Schema(overload=f"o{n}", signature=f"A.o{n}(x)") for n in range(9)))
    assert [text.count(f"A.o{n}(x)") for n in range(9)] == [1] * 9
    assert "5 more overloads" in text


def test_what_is_missing_is_said_and_empty_sections_are_left_out():
    assert "No schema is registered" in page()
    text = page(Schema())
    assert "This operator has no documentation." in text
    assert "##" not in text


def test_a_doc_of_one_sentence_is_not_repeated():
    assert page(Schema(doc="Adds two\ntensors.")).count("tensors") == 1


def test_joining_kernels_invents_no_combination():
    pairs = [("float32", "int32"), ("float16", "int32"), ("float64", "int64")]
    kernels = tuple(Implementation("CPU", types={"T": (t,), "I": (i,)}) for t, i in pairs)
    rows = page(Schema(), kernels=kernels).partition("**Registered kernels**")[2].splitlines()[4:]
    assert rows == [
        "| CPU | T: `float32`, `float16`; I: `int32` |",
        "| CPU | T: `float64`; I: `int64` |",
    ]


def test_the_front_page_does_not_take_a_special_engine_for_the_device():
    kernels = (Implementation("CPU"), Implementation("HPU", "Sparse"))
    reference = reference_of(Schema(), kernels=kernels)
    assert "| ✓ runs | ◐ runs with limits |" in markdown(front_page(reference).blocks)


def test_an_inferred_attribute_shows_its_default_and_an_empty_value_is_visible():
    inferred = Attribute("Tidx", "type", "int32", inferred_from=("axis",))
    text = page(Schema(attributes=(inferred, Attribute("mode", "string", allowed=("", "a")))))
    assert "inferred from `axis`; default `int32`" in text
    assert '`""`, `a`' in text


def test_registry_text_stays_text_in_html():
    evil = '"><script>x</script>'
    schema = Schema(
        overload=evil,
        inputs=(Parameter(evil, evil, default=evil, traits=(evil,)),),
        attributes=(Attribute(evil, evil, allowed=(evil,) * 20),),
        type_constraints=(TypeConstraint(evil, (evil,)),),
        facts={evil: (evil,)},
    )
    kernels = (Implementation(evil, evil, evil * 20, condition=evil),)
    reference = reference_of(schema, Schema(), kernels=kernels)
    for built in (operator_page(reference.entries[0], reference), front_page(reference, [])):
        html = HtmlWriter(lambda path: path, reference).blocks(built.blocks)
        assert "&lt;script&gt;" in html
        assert "<script" not in html


@pytest.mark.parametrize("broken", ["<details><table><tr><td>", "```python\nx = (", "<!-- ", "$$"])
def test_broken_text_leaves_three_whole_pages(tmp_path, broken):
    docs = {"A": "Is first.", "B": f"Is second.\n\n{broken}", "C": "Is third."}
    site = build(make_site(tmp_path, [op(name, doc, "ops.cc") for name, doc in docs.items()]))
    for name, doc in docs.items():
        built = Html(site / f"operators/{name}/index.html")
        assert doc.splitlines()[0] in built.text
        assert {"interface", "code"} <= set(built.ids)
        assert "Defined in ops.cc:7." in built.text
        for tag in ("details", "table", "div", "pre"):
            assert built.source.count(f"<{tag}") == built.source.count(f"</{tag}>")
