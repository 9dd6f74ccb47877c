import pytest

from tests.browser.chromium import serving
from tests.browser.test_pages import SOME_FRAMES
from tests.helpers import run
from tests.sites import make_site, op

pytestmark = pytest.mark.browser
SITES = ["material", "instant", "offline", "zensical", "mkdocs", "readthedocs"]


def found(page, text=None):
    if text is not None:
        page.get_by_label("Find an operator").fill(text)
    return page.locator(".opatlas-results:visible td:first-child a").all_inner_texts()


def test_every_spelling_puts_the_operator_first(visit):
    page = visit("material")
    for text in ("ConvTranspose", "conv transpose", "conv_transpose", "convtr", " CONVTR "):
        assert found(page, text)[0] == "ConvTranspose"
        first = page.locator(".opatlas-results a").first
        assert first.get_attribute("href") == "ai.onnx/ConvTranspose/"


def test_exact_names_come_first_then_tiers_then_summaries(visit):
    page = visit("material")
    assert found(page, "blu")[:4] == ["Blu", "Blur", "BlurRows", "ABlur"]
    assert found(page, "smooths image") == ["Blur", "BlurRows", "ABlur"]
    assert "GT" in found(page, "greater than")


def test_a_name_may_have_its_domain(visit):
    page = visit("material")
    for text in ("com.microsoft:Attention", "com.microsoft::Attention"):
        assert found(page, text)[0] == "Attention"
        assert "com.microsoft/" in page.locator(".opatlas-results a").first.get_attribute("href")


def test_a_name_as_programs_and_errors_spell_it(visit):
    page = visit("material")
    spellings = {
        "com.microsoft.QGemm": "QGemm",
        "ConvInteger(10)": "ConvInteger",
        "onnx::Conv": "Conv",
        "acme::Blur.rows": "Blur",
        "torch.ops.acme.Blur.default": "Blur",
        "acme.filters.soften": "Blur",
        "F.soften": "Blur",
    }
    assert {text: found(page, text)[0] for text in spellings} == spellings


def test_the_filter_survives_a_reload_while_one_is_still_typing(visit):
    page = visit("material")
    page.get_by_label("Find an operator").press_sequentially("lstm")
    page.reload()
    assert found(page)[0] == "LSTM"


def test_tier_domain_and_device_narrow_the_list(visit):
    page = visit("material")
    page.get_by_label("Domain").select_option("acme")
    assert len(found(page)) == 7
    page.get_by_label("Tier").select_option("Experimental")
    assert found(page) == ["ABlur", "Blu"]
    page.get_by_label("Tier").select_option("")
    page.get_by_label("Runs on").select_option("NPU")
    assert found(page, "blu") == ["Blu", "Blur", "BlurRows"]  # Blu is composite


def test_a_device_may_have_any_name(browser, tmp_path):
    devices = {"Blur": "NPU|v2 100%", "Crop": "NPU"}
    operators = [op(name, implementations=[{"device": on}]) for name, on in devices.items()]
    run("mkdocs", "build", cwd=make_site(tmp_path, operators), check=True)
    with serving(tmp_path / "site") as address, browser.new_page() as page:
        page.goto(f"{address}operators/")
        for name, device in devices.items():
            page.get_by_label("Runs on").select_option(device)
            assert found(page) == [name]


def test_f_stands_for_functional(browser, tmp_path):
    aliases = {"fold": "lib.Tensor.unfold", "im2col": "lib.nn.functional.unfold"}
    operators = [op(name, aliases=[alias]) for name, alias in aliases.items()]
    run("mkdocs", "build", cwd=make_site(tmp_path, operators), check=True)
    with serving(tmp_path / "site") as address, browser.new_page() as page:
        page.goto(f"{address}operators/")
        assert found(page, "F.unfold") == ["im2col", "fold"]


def test_an_operator_that_runs_as_a_function_is_listed_under_its_device(visit):
    assert found(visit("material", "?device=CPU"), "CastLike") == ["CastLike"]


def test_no_match_is_said_and_clearing_brings_the_lists_back(visit):
    page = visit("material")
    assert found(page, "<img src=x onerror=alert(1)>(") == []
    assert page.locator(".opatlas-status").inner_text().startswith("0 of ")
    assert not page.locator(".opatlas-lists code").first.is_visible()
    assert found(page, "") == []
    assert page.locator(".opatlas-lists code").first.is_visible()


def test_the_end_of_a_long_list_is_filtered_and_can_be_reached(visit):
    page = visit("material")
    page.locator("article a[href='ai.onnx/Xor/']").click()
    page.wait_for_selector("h1:has-text('Xor')")
    page.go_back()
    assert found(page, "xor")[0] == "Xor"


def test_show_more_reaches_every_match_and_moves_the_focus(visit):
    page = visit("material")
    shown = len(found(page, "e"))
    more = page.get_by_role("button", name="Show more")
    more.press("Enter")
    assert page.locator(":focus").inner_text() == found(page)[shown]
    while more.is_visible():
        more.click()
    assert page.locator(".opatlas-status").inner_text().startswith(f"{len(found(page))} of ")


@pytest.mark.parametrize("site", SITES)
def test_enter_opens_the_first_match_and_back_restores_the_filter(visit, site):
    page = visit(site)
    page.get_by_label("Find an operator").focus()
    page.keyboard.type("convtr")
    page.keyboard.press("Enter")
    page.wait_for_selector("h1:has-text('ConvTranspose')")
    page.go_back()
    page.wait_for_selector(".opatlas-results a")
    assert found(page)[0] == "ConvTranspose"


def test_tab_leads_from_the_box_to_the_matches_and_past_the_hidden_lists(visit):
    page = visit("material")
    assert found(page, "BlurRows") == ["BlurRows"]
    stops = []
    for _ in range(5):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.tagName"))
        assert not page.evaluate("Boolean(document.activeElement.closest('.opatlas-lists'))")
    assert stops[:4] == ["SELECT", "SELECT", "SELECT", "A"]


@pytest.mark.parametrize("site", ["material", "instant", "zensical"])
def test_the_table_of_contents_works_while_a_filter_is_set(visit, site):
    page = visit(site)
    found(page, "conv")
    page.locator(".md-sidebar--secondary").get_by_role("link", name="Contrib").click()
    page.wait_for_selector(".opatlas-lists h2:text-is('Contrib')")
    assert found(page) == []


def test_instant_navigation_starts_the_filter_once_on_each_page(visit):
    page = visit("instant", "../")
    page.evaluate("window.isSameDocument = true")
    page.wait_for_load_state("networkidle")
    for _ in range(2):
        page.locator(".md-sidebar--primary a[href$='operators/']").first.dispatch_event("click")
        assert found(page, "lstm") == ["LSTM"]
        page.keyboard.press("Enter")
        page.wait_for_selector("h1:has-text('LSTM')")
    assert page.evaluate("window.isSameDocument")


def test_without_scripts_the_lists_are_whole_and_there_is_no_dead_control(visit):
    page = visit("material", java_script_enabled=False)
    assert page.locator("article input").count() == 0
    page.locator("article a[href='ai.onnx/Conv/']").click()
    assert page.locator("h1").inner_text() == "Conv"


def test_the_first_screen_is_full_of_operators_with_marks_that_the_legend_explains(visit):
    page = visit("material")
    first = page.locator(".opatlas-lists table").first
    assert first.locator("th").all_inner_texts()[:3] == ["Operator in ai.onnx", "Summary", "CPU"]
    rows = first.locator("tbody tr").all()[:12]
    assert rows[-1].bounding_box()["y"] < 800
    assert not any("ai.onnx" in row.inner_text() for row in rows)
    marks = page.locator(".opatlas-lists .opatlas-mark").all_text_contents()
    explained = page.locator(".opatlas-key .opatlas-mark").all_text_contents()
    assert {mark[0] for mark in marks} == {mark[0] for mark in explained}


def test_matches_from_lists_with_other_columns_stay_under_their_headings(visit):
    page = visit("material", "?name=BlurRows")
    titles = page.locator(".opatlas-results th").all_text_contents()
    cells = dict(zip(titles, page.locator(".opatlas-results td").all_text_contents(), strict=True))
    assert (cells["Operator"], cells["Summary"]) == ("BlurRows acme", "Smooths an image.")
    assert cells["NPU"] == "✓ runs"


@pytest.mark.parametrize("site", ["material", "instant", "zensical"])
def test_the_sites_link_to_the_list_keeps_the_filter(visit, site):
    page = visit(site)
    found(page, "conv")
    page.keyboard.press("Enter")
    page.locator(".opatlas-pager a:has-text('ConvInteger')").click()
    page.wait_for_selector("h1:has-text('ConvInteger')")
    page.get_by_role("link", name="All operators").click()
    page.wait_for_selector(".opatlas-results a")
    assert page.get_by_label("Find an operator").input_value() == "conv"


@pytest.mark.parametrize(
    ("site", "path", "row"),
    [("material", "?name=e", 100), ("material", "", 330), ("instant", "", 18)],
)
def test_back_keeps_the_rows_and_the_place(visit, site, path, row):
    page = visit(site, path)
    for _ in range(2 if path else 0):
        page.get_by_role("button", name="Show more").click()
    link = page.locator(f".opatlas-{'results' if path else 'lists'} td a").nth(row)
    link.evaluate("link => link.scrollIntoView({block: 'center', behavior: 'instant'})")
    page.evaluate(SOME_FRAMES)
    name, top = link.inner_text(), link.bounding_box()["y"]
    link.click()
    page.wait_for_selector(".opatlas-badges")
    page.go_back()
    link.wait_for()
    page.evaluate(SOME_FRAMES)
    assert (link.inner_text(), link.bounding_box()["y"]) == (name, pytest.approx(top, abs=3))
