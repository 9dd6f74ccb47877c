"""The command, an operator's page, the lists and the Support page give one answer."""

from hypothesis import given

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.question import ask
from opatlas.model import Catalog, Implementation, Inspection, Operator, Schema, TypeConstraint
from opatlas.pages.blocks import Table, Widget
from opatlas.pages.catalogue.front import front_page
from opatlas.pages.catalogue.support_overview import overview_page
from opatlas.pages.operator.page import operator_page
from tests.catalogues import DEVICES, TYPES, catalogues, examples

RUNS = ("native", "cast", "function")


def gist(answer):
    return answer.status, answer.evidence, getattr(answer.result, "brief", answer.result)


def only(kind, page):
    return next((block for block in page.blocks if isinstance(block, kind)), None)


SIGNS = {"unknown": ["?"], "invalid": ["–", "✗"], "no-kernel": ["✗"], "fallback": ["↪"]}
WORDS = {
    "native": "computes it itself",
    "cast": "in another type",
    "function": "made of other operators",
    "measured": "Calls were ",
    "registered": "itself reports",
    "source": "in the source code",
    "declared": "in a manifest",
    "hinted": "may still refuse",
}


def says(answer, sign, note):
    """Whether a cell's sign and note are those of the command's answer."""
    if answer.result == "differs":
        return sign == "≠"
    if answer.status not in RUNS:
        return sign in SIGNS[answer.status]
    if "not run here" in answer.caveat:
        return sign in ("(✓)", "◐") and "could not be run" in note
    agrees = answer.result == "agrees"
    is_told = WORDS.get(answer.evidence, "") in note and ("result agrees" in note) == agrees
    return is_told and sign in ("✓✓" if agrees else "✓", "◐")


def shows(reference, operator, device, types, shown):
    """The same for the Support page, where a no may name the earlier versions that run."""
    sign, _, _, _, kind, _, note = shown
    answer = ask(reference.support, operator, device, None, types)[0]
    if kind == "earlier":
        stages = reference.verdicts[operator.key].stages
        then = [ask(reference.support, operator, device, s.since, types)[0] for s in stages]
        end = next(at for at, s in enumerate(stages[1:]) if sign == until(s.since))
        return answer.status in ("no-kernel", "invalid") and then[end].status in RUNS
    is_meant = (
        answer.status not in RUNS or "not run" in answer.caveat or WORDS[answer.status] in note
    )
    return says(answer, sign, note) and is_meant


def until(end):
    return f"≤{end - 1}" if isinstance(end, int) else f"<{end}"


@examples(80)
@given(catalogues)
def test_the_summary_agrees_with_each_question(catalog):
    reference = Reference(catalog)
    for operator in catalog.operators:
        summary = reference.verdicts[operator.key]
        for device in DEVICES:
            now = summary.on(device, summary.stage_of(device))
            assert gist(ask(reference.support, operator, device)[0]) == gist(now.overall)
            for stage in summary.stages:
                on = summary.on(device, stage)
                for kind in TYPES:
                    answer = ask(reference.support, operator, device, stage.since, [kind])[0]
                    assert gist(answer) == gist(on.by_type.get(kind) or on.by_type[OTHER_TYPES])


@examples(80)
@given(catalogues)
def test_each_cell_of_an_operators_page_is_the_commands_answer(catalog):
    reference = Reference(catalog)
    for entry in reference.entries:
        widget = only(Widget, operator_page(entry, reference))
        for view in widget.data["views"] if widget else ():
            for parameter, types, cells, _ in view["rows"]:
                asked = [[f"{parameter}={kind}"] for kind in types if kind in TYPES]
                for device, note in zip(widget.data["devices"], cells, strict=True):
                    sign, _, _, _, _, known, *_ = widget.data["notes"][note]
                    for question in asked if types else [[]]:
                        subject = device, view["since"], question, view["overloads"][-1]
                        assert says(
                            ask(reference.support, entry.operator, *subject)[0], sign, known
                        )


@examples(80)
@given(catalogues)
def test_the_support_page_and_the_lists_give_the_commands_answer(catalog):
    reference = Reference(catalog)
    if not reference.support.inspected.devices:
        return
    page = overview_page(reference)
    data, table = only(Widget, page).data, only(Table, page)
    lists = only(Table, front_page(reference))
    for at, entry in enumerate(reference.entries):
        newest = data["profiles"][int(table.row_data[at]["profile"])][1]
        listed = dict(zip(lists.header, lists.rows[at], strict=True))
        for device, shown, cell in zip(data["devices"], table.rows[at][1:], newest, strict=True):
            answer = ask(reference.support, entry.operator, device)[0]
            overall, otherwise, by_type = data["cells"][cell]
            assert shown.sign == data["marks"][overall][0]
            assert shows(reference, entry.operator, device, [], data["marks"][overall])
            is_running = device in listed and listed[device].sign in "✓◐≠"
            assert is_running == (answer.status in RUNS) or answer.status == "fallback"
            if shown.sign[0] in "✗≤<" and device in listed:
                assert listed[device].sign in "✗←"
            if answer.result == "differs":
                assert listed[device].sign in "≠◐"
            for number, kind in enumerate(data["types"]):
                typed = data["marks"][by_type.get(number, otherwise)]
                assert shows(reference, entry.operator, device, [kind], typed)


def answers(constraints, kernels, kind):
    """For one type on the CPU: the Support page's word, and the command's answer."""
    schema = Schema(type_constraints=tuple(TypeConstraint(*pair) for pair in constraints.items()))
    found = tuple(Implementation("CPU", types=types, types_known=True) for types in kernels)
    one = Operator("A", schemas=(schema,), implementations=found)
    reference = Reference(Catalog((one,), (Inspection("acme", devices=("CPU",)),)))
    summary = reference.verdicts[one.key]
    cell = summary.on("CPU", summary.current).by_type[kind]
    return cell.brief, ask(reference.support, one, "CPU", None, [kind])[0]


def test_a_type_is_a_yes_if_a_call_with_it_throughout_runs():
    both = ("float32", "float64")
    kernels = [{"A": both, "B": ("float32",)}, {"A": ("float16",), "B": ("float16",)}]
    constraints = dict.fromkeys("AB", (*both, "float16"))
    word, answer = answers(constraints, kernels, "float32")
    assert (word, answer.status, answer.caveat) == ("yes", "native", "")
    assert answers(constraints, kernels, "float64")[0] == "partly"


def test_the_type_of_a_sequence_is_that_of_its_elements():
    constraints = {"S": ("seq(float64)", "seq(int8)", "optional(seq(float64))")}
    word, answer = answers(constraints, [{"S": ("seq(float64)",)}], "float64")
    assert (word, answer.status, answer.types) == ("yes", "native", {"S": "seq(float64)"})
    word, answer = answers(constraints, [{"S": ("seq(float64)",)}], "int8")
    assert (word, answer.status) == ("no", "no-kernel")
