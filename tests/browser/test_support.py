import re

import pytest

pytestmark = pytest.mark.browser


def shown(page, name, domain="ai.onnx"):
    """The words of an operator's row, by device; `None` if it is filtered out."""
    page.get_by_label("Find an operator").fill(f"{domain}:{name}" if domain else name)
    rows = page.locator(".opatlas-everything tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => "
        "cell.querySelector('.opatlas-mark > span, code, th > span').textContent))"
    )
    found = (dict(zip(rows[0][1:], row[1:], strict=True)) for row in rows if row[0] == name)
    return next(found, None)


def choose(page, **values):
    for label, value in values.items():
        page.locator(".opatlas-controls").get_by_label(label.replace("_", " ")).select_option(value)


@pytest.mark.parametrize("site", ["instant", "offline", "zensical"])
def test_the_filter_answers_and_survives_a_reload(visit, site):
    page = visit(site, "support" if site == "offline" else "support/")
    assert shown(page, "Add")["CPU"] == "yes"
    choose(page, Device="CPU", Type="int8", Opset="13")
    assert (shown(page, "Add"), shown(page, "Attention")) == (
        {"CPU": "not allowed"},
        {"CPU": "not yet"},
    )
    choose(page, Opset="14")
    assert shown(page, "Add") == {"CPU": "yes"}
    choose(page, Type="float64")
    page.reload()
    assert page.get_by_label("Find an operator").input_value() == "ai.onnx:Add"
    assert shown(page, "Conv") == {"CPU": "no"}
    choose(page, Show="Those that run")
    assert shown(page, "Conv") is None


def test_the_type_is_the_data_type_and_not_that_of_a_condition(visit):
    page = visit("material", "support/?type=float32&version=17")
    assert [shown(page, name)["CPU"] for name in ("Where", "If", "Loop")] == ["yes"] * 3


def test_what_runs_only_at_earlier_opsets_says_up_to_which(visit):
    page = visit("material", "support/?name=Upsample&device=CPU")
    cell = page.locator(".opatlas-everything tbody td").first
    assert cell.inner_text().split()[:2] == ["≤9", "only"]  # opset 10 replaced it with Resize
    assert "≤N runs only up to opset N" in page.locator(".opatlas-key").inner_text()
    choose(page, Opset="10")
    assert "only" not in cell.inner_text() + page.locator(".opatlas-key").inner_text()


def test_a_device_that_was_not_inspected_says_so(visit):
    page = visit("instant", "support/?device=npu")
    assert shown(page, "Conv") == {"NPU": "not inspected"}
    assert shown(page, "Blur", "acme") == {"NPU": "yes"}


def test_two_devices_differ_only_where_both_are_known(visit):
    page = visit("instant", "support/")
    choose(page, Device="CPU", Differs_from="NPU")
    assert page.locator(".opatlas-everything tbody code").all_inner_texts() == ["Blur"]
    choose(page, Device="", Differs_from="CPU")
    assert page.locator(".opatlas-everything tbody code").all_inner_texts() == ["Blur"]
    choose(page, Type="float32")
    assert page.locator(".opatlas-status").inner_text().startswith("0 of ")
    assert "that could not be compared" in page.locator(".opatlas-status").inner_text()


def test_the_bars_follow_the_type_and_equal_the_totals_below(visit):
    page = visit("material", "support/?device=CPU")
    bar = page.locator(".opatlas-everything .opatlas-bar")
    assert bar.inner_text() == page.locator(".opatlas-coverage .opatlas-bar").first.inner_text()
    for kind in ("float32", "bfloat16"):
        choose(page, Type=kind)
        row = page.locator(".opatlas-types tr", has=page.get_by_text(kind, exact=True))
        assert bar.inner_text() == row.locator(".opatlas-bar").first.inner_text()


def test_a_bar_does_not_say_none_of_a_device_that_is_not_known(visit):
    page = visit("material", "support/?device=NPU&version=17")
    assert page.locator(".opatlas-everything .opatlas-bar").inner_text() == "not known"


def test_every_row_belongs_to_a_choice_and_the_rest_are_counted(visit):
    page = visit("material", "support/?device=CPU&type=float64&version=17")
    assert shown(page, "SequenceAt") == {"CPU": "yes"}
    choose(page, Show="Those that do not")
    assert all(shown(page, name) for name in ("Celu", "NonMaxSuppression"))
    status = page.locator(".opatlas-status").inner_text()
    kept, total, *left = map(int, re.findall(r"\d+", status))
    assert kept + sum(left) == total
    assert "that run" in status and "of other domains" in status


def test_fifteen_devices_fit_evenly_under_a_header_that_stays(visit):
    page = visit("releases", "support/")
    heads = page.locator(".opatlas-everything thead th").all()[1:]
    boxes = [head.bounding_box() for head in heads]
    assert len(boxes) == 15 and len({round(box["width"]) for box in boxes}) == 1
    assert boxes[-1]["x"] + boxes[-1]["width"] <= 1280
    page.evaluate("scrollTo(0, 500)")
    assert 40 <= heads[0].bounding_box()["y"] <= 60
    groups = page.get_by_label("Type").locator("optgroup")
    labels = groups.evaluate_all("all => all.map(group => group.label)")
    assert labels == ["Floating point", "Integers", "Sequences"]


def test_a_release_is_picked_and_a_cell_opens_to_all_of_them(visit):
    page = visit("releases", "support/?type=int8")
    assert shown(page, "Neg", "")["CPU"] == "yes"
    cell = page.locator(".opatlas-everything button").first
    assert cell.locator("small").inner_text() == "1.1.0+"
    cell.click()
    chips = page.locator(".opatlas-strip li").all_text_contents()
    assert chips == ["✗ 1.0.0: no", "✓ 1.1.0: yes", "✓ 1.4.0: yes"]
    choose(page, Release="1.0.0")
    assert shown(page, "Neg", "")["CPU"] == "no" and "release=1.0.0" in page.url
    assert visit("instant", "support/").get_by_label("Release").count() == 0


def test_two_devices_that_both_run_it_name_the_types_that_differ(visit):
    page = visit("releases", "support/?device=CPU&differs=DeviceD")
    cells = page.locator(".opatlas-everything button").all_inner_texts()
    assert "✓ yes in int8, int16" in cells[0] and "✗ no in int8, int16" in cells[1]
    assert "Left out: 41 alike." in page.locator(".opatlas-status").inner_text()


def test_a_row_leads_to_its_operator_at_that_opset_and_back(visit):
    page = visit("instant", "support/?version=17&name=lstm")
    page.locator(".opatlas-everything a").first.click()
    page.wait_for_selector("h1:has-text('LSTM')")
    assert page.get_by_role("button", pressed=True).inner_text() == "14–21"
    page.go_back()
    page.wait_for_selector(".opatlas-everything")
    assert page.get_by_label("Find an operator").input_value() == "lstm"


def test_the_grid_reads_without_scripts(visit):
    page = visit("instant", "support/", java_script_enabled=False)
    row = page.locator(".opatlas-overview tr", has=page.locator("a[href$='ai.onnx/Conv/']"))
    assert " ".join(row.inner_text().split()) == "Conv ✓ yes ? not inspected"
