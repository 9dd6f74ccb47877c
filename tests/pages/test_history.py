import pytest

from opatlas.catalog.reference import Reference
from opatlas.catalog.settings import Settings
from opatlas.formatters.markdown import MarkdownWriter
from opatlas.model import Catalog, Operator, Schema
from opatlas.pages.blocks import CodeBlock, Details, Heading, Table
from opatlas.pages.catalogue import catalogue_plan
from opatlas.pages.catalogue.changes import changes_page
from opatlas.pages.catalogue.opsets import opset_pages
from opatlas.pages.operator.body import body_blocks
from opatlas.pages.operator.history import history
from tests.helpers import project

markdown = MarkdownWriter(lambda page: page).blocks


@pytest.fixture(scope="module")
def onnx():
    return project("onnx").reference()


def reference_of(*operators):
    return Reference(Catalog(operators))


def history_of(*schemas):
    reference = reference_of(Operator("A", schemas=schemas))
    return history(reference.entries[0], reference)


def members(page):
    [table] = [block for block in page.blocks if isinstance(block, Table) and block.role == "opset"]
    return {row[0].text: int(row[1]) for row in table.rows}


def test_dft_axis_went_from_attribute_to_input(onnx):
    text = markdown(history(onnx.find("DFT"), onnx))
    newer, older = text.split("### Version 20")[1].split("### Version 17")
    assert "Attribute `axis` became an optional input." in newer
    assert "**Version 17 in full**" in older


def test_a_new_value_that_only_the_prose_has_leads_its_version(onnx):
    text = markdown(history(onnx.find("Resize"), onnx)).split("### Version 19")[1]
    first = text.strip().splitlines()[0]
    assert first.endswith("`coordinate_transformation_mode` now lists `half_pixel_symmetric`.")
    assert "align_corners" not in text.partition("The description changed")[0]


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [
        ("Mod", 28, "so the behaviour may have changed too"),
        ("GridSample", 20, "`mode` no longer lists `bilinear`, `bicubic`."),
        ("Softmax", 13, "- The input does not need to explicitly be a 2D vector;"),
        ("Softmax", 13, "[a_0 * ... * a_{k-1}, a_k * ... * a_{n-1}].\n"),
        ("GroupNormalization", 21, "`(num_groups)`.\n+ Scale tensor of shape `(C)`."),
        ("BatchNormalization", 14, "(1 - momentum)\n+ running_var = input_var"),
    ],
)
def test_a_change_of_behaviour_is_in_view(onnx, name, version, words):
    if version not in [schema.version for schema in onnx.find(name).operator.schemas]:
        pytest.skip("This release of ONNX is too old.")
    unfolded = [b for b in history(onnx.find(name), onnx) if not isinstance(b, Details)]
    text = markdown(unfolded).split(f"### Version {version}\n")[1].partition("### ")[0]
    assert words in text


def test_a_function_shows_the_names_and_constants_of_its_body(onnx):
    text = markdown(body_blocks(onnx.find("Softmax").operator, onnx))
    assert (
        "Softmax <axis>(input) => (output)" in text and "output = Div (X_Exp, X_ReduceSum)" in text
    )
    assert "axes = Constant <value: tensor = int64[1] {-1}> ()" in text
    hidden = Reference(onnx.catalog, Settings((), exclude=("ReduceSum",)))
    assert "ReduceSum" not in markdown(body_blocks(hidden.find("Softmax").operator, hidden))


def test_an_opset_leaves_out_what_only_the_runtime_has(onnx):
    pages = {page.path: page for page in opset_pages(project("onnxruntime").reference())}
    specified = {page.path: page for page in opset_pages(onnx)}
    assert members(pages["opsets/ai.onnx-17.md"]) == members(specified["opsets/ai.onnx-17.md"])


def test_every_opset_holds_what_onnx_says(onnx):
    from onnx import defs

    pages = {page.path: page for page in opset_pages(onnx)}
    twelve = members(pages["opsets/ai.onnx-12.md"])
    assert twelve["Where"] == 9
    assert "CastLike" not in twelve
    names = {schema.name for schema in defs.get_all_schemas() if not schema.domain}
    for opset in range(1, defs.onnx_opset_version() + 1):
        expected = {n: defs.get_schema(n, opset).since_version for n in names if defs.has(n, opset)}
        assert members(pages[f"opsets/ai.onnx-{opset}.md"]) == expected


def test_one_version_has_no_history():
    assert history_of(Schema(3)) == history_of(Schema(), Schema(overload="out")) == []


def test_prose_shows_only_the_sentences_that_changed():
    blocks = history_of(
        Schema("1.9", doc="Kept as\nit is. Old."), Schema("1.10", doc="Kept as it is.\nNew.")
    )
    assert [b.text for b in blocks if isinstance(b, Heading)] == [
        "History",
        "Version 1.10",
        "Version 1.9",
    ]
    wording, whole = (block for block in blocks if isinstance(block, CodeBlock | Details))
    assert wording.text == "@@ description @@\n- Old.\n+ New."
    assert "Old." in markdown(whole.blocks)


def test_anchors_are_distinct():
    blocks = history_of(Schema(1, "T"), Schema(1, "t"), Schema(2, "T"), Schema(2, "t"))
    assert len({block.anchor for block in blocks if isinstance(block, Heading)}) == 5


def test_only_numbered_versions_make_opsets():
    assert opset_pages(reference_of(Operator("A", schemas=(Schema("1.10"), Schema())))) == []
    pages = opset_pages(reference_of(Operator("A", schemas=(Schema(1), Schema(10**15)))))
    assert [page.path.removeprefix("opsets/") for page in pages] == [
        "index.md",
        f"opset-{10**15}.md",
        "opset-1.md",
    ]


@pytest.mark.parametrize(("sections", "shown"), [((), True), (("overview",), False)])
def test_opsets_link_to_an_old_version_only_where_it_is_shown(sections, shown):
    catalog = Catalog((Operator("A", schemas=(Schema(1), Schema(2))),))
    oldest = opset_pages(Reference(catalog, Settings((), sections=sections)))[-1]
    assert ("(A.md#version-1)" in markdown(oldest.blocks)) == shown


def test_small_domains_do_not_take_a_large_ones_pages(onnx):
    small = (Operator("A", f"small{n}", schemas=(Schema(1),)) for n in range(20))
    index = opset_pages(reference_of(*onnx.catalog.operators, *small))[0]
    assert "no page" not in markdown(index.blocks)


def test_a_version_for_each_operator_does_not_make_the_site_quadratic():
    operators = (Operator(f"Op{n}", schemas=(Schema(n),)) for n in range(2000))
    index, *pages = opset_pages(reference_of(*operators))
    assert len(members(pages[0])) == 2000
    assert sum(len(members(page)) for page in pages) < 20_000
    assert "Older opsets have no page" in markdown(index.blocks)


def test_what_changed_links_what_is_published_and_hides_what_is_excluded():
    old = Catalog((Operator("Gone"), Operator("GoneSecret")))
    new = Catalog((Operator("New", "acme"), Operator("NewSecret")))
    settings = Settings((), exclude=("*Secret",))
    text = markdown(changes_page(Reference(new, settings, baseline=old)).blocks)
    assert (
        text.index("Breaking") < text.index("| `Gone` |") < text.index("[`acme:New`](acme/New.md)")
    )
    assert "Secret" not in text
    assert "No changes." in markdown(changes_page(Reference(new, baseline=new)).blocks)
    assert "changes.md" not in [page.path for page in catalogue_plan(Reference(new))]
