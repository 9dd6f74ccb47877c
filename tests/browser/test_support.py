import pytest

pytestmark = pytest.mark.browser


def shown(page, name, domain="ai.onnx"):
    rows = page.locator("table.opatlas-overview tbody tr")
    cells = rows.evaluate_all("rows => rows.map(row => [...row.cells].map(td => td.textContent))")
    return next((cell[2].strip() for cell in cells if cell[:2] == [name, domain]), None)


@pytest.mark.parametrize("site", ["instant", "offline"])
def test_the_filter_answers_and_survives_a_reload(visit, site):
    page = visit(site, "support" if site == "offline" else "support/")
    controls = page.locator(".opatlas-controls")
    assert shown(page, "Add") == "CPU native"
    controls.get_by_label("Device").select_option("CPU")
    controls.get_by_label("Type").select_option("int8")
    controls.get_by_label("Version").select_option("13")
    assert (shown(page, "Add"), shown(page, "Attention")) == ("invalid", "invalid")
    controls.get_by_label("Version").select_option("14")
    assert shown(page, "Add") == "CPU native"
    controls.get_by_label("Type").select_option("float16")
    assert page.url.endswith("?device=CPU&type=float16&version=14")
    page.reload()
    assert shown(page, "Conv") == "CPU cast"
    controls.get_by_label("Operators").select_option("Those that do not")
    assert shown(page, "Conv") is None


def test_a_device_that_was_not_inspected_says_so(visit):
    page = visit("instant", "support/?device=npu")
    assert shown(page, "Conv") == "not inspected"
    assert shown(page, "Blur", "acme") == "NPU yes, types unknown"


def test_the_overview_reads_without_scripts(visit):
    page = visit("instant", "support/", java_script_enabled=False)
    assert shown(page, "Conv") == "CPU native"
