from opatlas.catalog.reference import Reference
from opatlas.model import (
    Call,
    Catalog,
    Example,
    Expansion,
    Implementation,
    Inspection,
    Location,
    Observation,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
    replace,
)
from opatlas.pages.blocks import (
    Badge,
    Bar,
    Code,
    CodeList,
    Details,
    Link,
    Mark,
    Paragraph,
    Strong,
    Table,
    Widget,
)
from opatlas.pages.catalogue import catalogue_plan
from opatlas.pages.catalogue.front import front_page
from opatlas.pages.catalogue.support_overview import overview_page
from opatlas.pages.operator.page import operator_page

TYPES = ("float32", "int8", "int32")


def text(inline):
    if isinstance(inline, tuple):
        return "".join(map(text, inline))
    if isinstance(inline, CodeList):
        return ", ".join(inline.items)
    if isinstance(inline, Mark):
        return inline.text
    return inline.text if isinstance(inline, Bar | Badge | Code | Link | Strong) else inline


def lines(blocks):
    for block in blocks:
        if isinstance(block, Table):
            yield from (" | ".join(map(text, row)) for row in (block.header, *block.rows))
        elif isinstance(block, Details):
            yield from (block.summary, *lines(block.blocks))
        elif isinstance(block, Paragraph):
            yield text(block.content)


def operator(name, *kernels, versions=(None,), parameters="T"):
    constraints = tuple(TypeConstraint(parameter, TYPES) for parameter in parameters)
    schemas = tuple(Schema(version, type_constraints=constraints) for version in versions)
    return Operator(name, schemas=schemas, implementations=kernels)


def kernel(device, versions=None, **types):
    listed = {name: tuple(of.split()) for name, of in types.items()}
    return Implementation(device, versions=versions, types=listed, types_known=bool(types))


def reference(*operators):
    return Reference(Catalog(operators, (Inspection("acme", "2", devices=("CPU",)),)))


def page(one, *others):
    catalogue = reference(one, *others)
    return list(lines(operator_page(catalogue.find(one.name), catalogue).blocks))


def test_the_first_table_says_no_for_a_type_and_holds_back_for_a_device():
    shown = page(operator("A", kernel("CPU", T="int8 int32"), kernel("GPU", T="int8")))
    start = shown.index("Type | CPU | GPU")
    assert shown[start + 1 : start + 4] == [
        "float32 | no | not inspected",
        "int8 | yes | yes",
        "int32 | yes | not inspected",
    ]


def test_many_types_with_the_same_answers_share_a_row():
    types = ("float32", "float16", "int8", "int16", "int32", "int64")
    schema = Schema(type_constraints=(TypeConstraint("T", types),))
    shown = page(Operator("A", schemas=(schema,), implementations=(kernel("CPU", T="int8 int32"),)))
    assert {"float32, float16, int16, int64 | no", "int8, int32 | yes"} <= set(shown)


def test_partial_support_lists_the_combinations():
    kernels = kernel("CPU", A="int8", B="int8 int32"), kernel("CPU", A="int32", B="int32")
    shown = page(operator("A", *kernels, parameters="AB"))
    assert {"A: int8 | yes", "A: int32 | yes"} <= set(shown)
    assert [
        line for line in shown if line.endswith("int32 | yes") and line.startswith("CPU |")
    ] == [
        "CPU | A: int8; B: int8, int32 | yes",
        "CPU | A: int32; B: int32 | yes",
    ]


def test_a_kernel_without_types_claims_none():
    assert {"Overall | yes", "int8 | unknown"} <= set(page(operator("A", kernel("CPU"))))


def test_a_special_engine_is_named_and_not_counted_as_running():
    sparse = operator("A", Implementation("CPU", "Sparse"))
    assert "Overall | partly" in page(sparse)
    assert any(
        line.startswith("CPU | 0 of 1 |") for line in lines(overview_page(reference(sparse)).blocks)
    )


def test_the_first_table_is_for_the_newest_version_that_runs_and_names_it():
    shown = page(operator("A", kernel("CPU", (1, 5), T="int8"), versions=(1, 4, 6)))
    assert [line for line in shown if "ersion" in line][1:5] == [
        "Runs on: CPU (versions 1 to 5). Other devices are not known.",
        "Versions 1 to 5",
        "Support by version",
        "Version 6 and later",
    ]


def test_an_open_range_ends_where_the_table_says_that_it_does():
    assert "CPU | 4–5 | T: int8" in page(
        operator("A", kernel("CPU", (4, None), T="int8"), versions=(4, 6))
    )
    assert "CPU | 6+ | T: int8" in page(
        operator("A", kernel("CPU", (6, None), T="int8"), versions=(4, 6))
    )


def test_a_refused_call_stands_beside_the_registration_that_it_overrules():
    calls = (Observation("CPU", "refused", {"T": "int8"}, message="no bytes"),)
    shown = page(replace(operator("A", kernel("CPU", T="int8 int32")), observations=calls))
    assert {"int8 | no", "CPU | int8 | refused | no bytes", "CPU | T: int8, int32"} <= set(shown)


def test_a_hinted_kernel_links_its_body_in_the_table_and_in_its_cell():
    places = {"location": Location("a.cc", 1), "body": Location("b.cu", 2, "https://example.org/b")}
    hinted = Implementation("CPU", hints={"x": ("int8",)}, **places)
    one = Operator(
        "A", schemas=(Schema(inputs=(Parameter("x", "Tensor"),)),), implementations=(hinted,)
    )
    assert "CPU | x: int8 hinted | b.cu:2, registered at a.cc:1" in page(one)
    catalogue = reference(one)
    blocks = operator_page(catalogue.entries[0], catalogue).blocks
    note = next(block for block in blocks if isinstance(block, Widget)).data["notes"][0]
    assert (note[3], note[6][0]) == ("not confirmed", ("b.cu:2", "https://example.org/b"))


def test_what_an_operator_is_made_of_is_linked():
    body = Expansion(calls=(Call("B", "", ("T", "int64"), ("T",)), Call("Gone")))
    seen = Observation("CPU", "ran", calls=("B",))
    one = Operator("A", schemas=(Schema(expansions=(body,)),), observations=(seen,))
    catalogue = reference(one, operator("B"))
    blocks = operator_page(catalogue.entries[0], catalogue).blocks
    made_of = [b.content for b in blocks if isinstance(b, Paragraph) and b.role == "fact"]
    assert list(map(text, made_of)) == ["Function body: B, Gone", "Seen to call on CPU: B"]
    assert all(Link("B", "B.md", code=True) in spans for spans in made_of)


def test_of_many_examples_one_is_open_and_most_share_a_fold():
    one = replace(operator("A"), examples=tuple(Example("x", f"case {n}") for n in range(93)))
    catalogue = reference(one)
    blocks = operator_page(catalogue.entries[0], catalogue).blocks
    folds = [block.summary for block in blocks if isinstance(block, Details)]
    assert folds == ["case 1", "case 2", "More examples (90)"]
    assert sum(line.startswith("case ") for line in lines(blocks)) == 93


def test_the_overview_is_a_grid_with_coverage_by_device_and_type():
    operators = operator("A", kernel("CPU", T="int8")), operator("B", kernel("GPU", T="int8"))
    shown = list(lines(overview_page(reference(*operators)).blocks))
    assert shown[2:5] == ["Operator | CPU | GPU", "A | yes | not inspected", "B | no | yes"]
    assert shown[6].startswith("CPU | 1 of 2 | 1 | 1 |  |")
    assert shown[7] == "GPU | 1 of 2 | 1 |  | 1 | inspected in part"
    assert {"int8 | 1 of 2 | 1 of 2", "int32 | 0 of 2 | not known"} <= set(shown)


def test_the_lists_name_the_earlier_versions_that_run():
    kernels = kernel("CPU", (1, 5)), kernel("GPU", (1, 5)), kernel("NPU", (6, None))
    catalogue = reference(operator("A", *kernels, versions=(1, 6)))
    listed = next(block for block in front_page(catalogue).blocks if isinstance(block, Table))
    assert listed.header == ("Operator", "CPU", "GPU", "NPU")
    assert [mark.text for mark in listed.rows[0][1:]] == [*["only versions 1 to 5"] * 2, "runs"]
    grid = next(block for block in overview_page(catalogue).blocks if isinstance(block, Table))
    assert grid.rows[0][1] == Mark("≤5", "only", "partial")
    shown = list(lines(overview_page(catalogue).blocks))
    header, cpu = (line.split(" | ") for line in shown[4:6])
    totals = dict(zip(header, cpu, strict=True))
    assert (totals["Runs"], totals["Earlier versions only"]) == ("1 of 1", "1")


def test_a_table_names_arguments_and_not_type_parameters():
    one = operator("A", kernel("CPU", A="int8", B="int8"), parameters="AB")
    inputs = Parameter("x", "A"), Parameter("scale", "A"), Parameter("zero", "B")
    one = replace(one, schemas=(replace(one.schemas[0], inputs=inputs),))
    assert {"x, scale: int8 | yes", "zero: int8 | yes"} <= set(page(one))


def test_a_specification_alone_has_no_support_to_show():
    catalogue = Reference(Catalog((operator("A"),)))
    assert "Support" not in [page.title for page in catalogue_plan(catalogue)]
    shown = list(lines(operator_page(catalogue.entries[0], catalogue).blocks))
    assert "Types: T may be float32, int8, int32." in shown
    assert not any(line.startswith("Type |") for line in shown)


def test_a_converter_is_not_said_to_run_and_counts_only_the_domains_that_it_was_handed():
    call = Observation("Lite", "ran", {"T": "int8"}, stage="convert")
    own = replace(operator("A", kernel("CPU", T="int8")), domain="std", observations=(call,))
    builds = (
        Inspection("acme", "2", devices=("CPU",)),
        Inspection("acme", domains=("std",), measured=("Lite",), library="lite", is_backend=True),
    )
    catalogue = Reference(Catalog((own, replace(operator("B"), domain="vendor")), builds))
    shown = "\n".join(lines(operator_page(catalogue.find("A"), catalogue).blocks))
    assert "Runs on: CPU. It converts for Lite, but was not run." in shown
    totals = "\n".join(lines(overview_page(catalogue).blocks))
    assert "CPU | 1 of 2 |" in totals and "Lite | 1 of 1 convert |" in totals
    assert "for CPU are those of acme." in totals
    assert "converts, but was not run" in "\n".join(lines(front_page(catalogue).blocks))
