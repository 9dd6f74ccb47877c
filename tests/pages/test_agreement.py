"""The command, an operator's page, the lists and the Support page give one answer."""

from hypothesis import given

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.question import ask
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


def says(answer, sign, detail):
    """Whether a cell's sign and small print are those of the command's answer."""
    if answer.status in ("unknown", "invalid"):
        return sign in ("?" if answer.status == "unknown" else "–✗")
    words = detail.split(", ")
    signs = "✓◐" if answer.status in RUNS else "◐" if answer.status == "fallback" else "✗"
    if answer.result == "differs":
        signs = "≠"
    if ("result agrees" in words) != (answer.result == "agrees"):
        return False
    return sign in signs and words[0] == answer.status and answer.evidence in ("", words[-1])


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
            for parameter, types, cells in view["rows"]:
                asked = [[f"{parameter}={kind}"] for kind in types if kind in TYPES]
                for device, note in zip(widget.data["devices"], cells, strict=True):
                    sign, _, _, detail, *_ = widget.data["notes"][note]
                    for question in asked if types else [[]]:
                        subject = device, view["since"], question, view["overloads"][-1]
                        assert says(
                            ask(reference.support, entry.operator, *subject)[0], sign, detail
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
            sign, _, _, detail, _ = data["marks"][overall]
            assert shown.sign == sign and says(answer, sign, detail)
            is_running = device in listed and listed[device].sign in "✓◐≠"
            assert is_running == (answer.status in RUNS) or answer.status == "fallback"
            assert sign != "✗" or listed[device].sign in "✗←"
            if answer.result == "differs":
                assert listed[device].sign in "≠◐"
            for number, kind in enumerate(data["types"]):
                sign, _, _, detail, _ = data["marks"][by_type.get(number, otherwise)]
                answer = ask(reference.support, entry.operator, device, None, [kind])[0]
                assert says(answer, sign, detail)
