"""The table of types by devices on an operator's first screen."""

import pytest

pytestmark = pytest.mark.browser


def cell(page, kind, device=0):
    row = page.locator(".opatlas-grid").first.locator("tr", has=page.get_by_text(kind, exact=True))
    return row.first.locator(".opatlas-mark").nth(device)


def word(page, kind, device=0):
    return " ".join(cell(page, kind, device).inner_text().split()[:2])


def note(page):
    return " ".join(page.locator(".opatlas-note").inner_text().split())


@pytest.mark.parametrize("name", ["Conv", "LSTM", "Loop", "RoiAlign", "QuantizeLinear"])
def test_the_table_and_its_legend_are_on_the_first_screen(visit, name):
    page = visit("material", f"ai.onnx/{name}/")
    for part in (".opatlas-grid", ".opatlas-key"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= 800
    assert word(page, "float32") in ("✓ yes", "◐ partly")


@pytest.mark.parametrize("path", ["", "support/"])
def test_the_filter_is_on_the_first_screen(visit, path):
    assert visit("material", path).get_by_label("Find an operator").bounding_box()["y"] < 400


@pytest.mark.parametrize("scripts", [True, False])
def test_a_cell_says_yes_or_no_for_a_type(visit, scripts):
    page = visit("material", "ai.onnx/Conv/", java_script_enabled=scripts)
    assert [word(page, kind) for kind in ("float32", "float16", "float64")] == [
        "✓ yes",
        "✓ yes",
        "✗ no",
    ]
    assert page.locator(".opatlas-tabs").count() == scripts
    assert "no-kernel" not in page.locator(".opatlas-grid").first.inner_text()


@pytest.mark.parametrize("site", ["material", "instant", "zensical", "mkdocs"])
def test_the_opset_is_kept_in_the_address(visit, site):
    page = visit(site, "ai.onnx/Add/")
    assert word(page, "int8") == "✓ yes"
    page.get_by_role("button", name="13", exact=True).click()
    assert page.url.endswith("?version=13")
    page.reload()
    assert page.get_by_role("button", pressed=True).inner_text() == "13"
    assert page.locator(".opatlas-grid").first.get_by_text("int8", exact=True).count() == 0


def test_an_opset_before_the_operator_says_when_it_came(visit):
    page = visit("material", "ai.onnx/Gelu/?version=17")
    assert "Gelu came in opset 20" in page.locator(".opatlas-status").inner_text()
    assert page.locator("[data-widget=grid] .opatlas-mark").count() == 0


def test_opsets_that_no_device_loads_have_a_button_only_when_asked_for(visit):
    def last(path):
        return visit("material", path).locator(".opatlas-tabs button:visible").last.inner_text()

    assert last("com.microsoft/QGemm/") == "1"
    assert last("com.microsoft/QGemm/?version=3") == "2+"
    assert last("ai.onnx/Upsample/").startswith("10")  # the version that deprecates it


def test_the_opset_chooses_the_signature_and_the_interface(visit):
    page = visit("instant", "ai.onnx/Add/?version=3")
    signature, attributes = page.locator(".opatlas-signature"), page.locator("#attributes + *")
    assert page.get_by_role("button", pressed=True).inner_text() == "1–5"
    assert "broadcast=0" in signature.inner_text() and "broadcast" in attributes.inner_text()
    page.locator(".opatlas-tabs button:visible").last.click()
    assert "broadcast" not in signature.inner_text() and attributes.count() == 0


@pytest.mark.parametrize("name", ["GridSample", "Attention"])
def test_an_ordinary_call_that_runs_is_a_yes(visit, name):
    assert word(visit("material", f"ai.onnx/{name}/"), "float32") == "✓ yes"


def test_a_cell_opens_from_the_keyboard_to_its_reason_evidence_and_alternatives(visit):
    page = visit("material", "ai.onnx/LSTM/?version=17")
    button = cell(page, "float64").locator("..")
    button.press("Enter")
    assert "although a kernel is registered" in note(page)
    assert "Calls were made with onnxruntime" in note(page)
    assert "It runs in float32, float16" in note(page)
    assert "Releases" not in note(page)
    page.keyboard.press("Escape")
    assert (page.locator(".opatlas-note").count(), button.get_attribute("aria-expanded")) == (
        0,
        "false",
    )
    page.keyboard.press("ArrowUp")
    assert page.locator(".opatlas-grid tr:has(button:focus) th").inner_text() == "float16"
    assert page.locator(".opatlas-grid button[tabindex='0']").count() == 1


def test_overloads_are_picked_and_a_registrys_text_stays_text(visit):
    page = visit("instant", "acme/Blur/?overload=rows")
    assert (word(page, "Overall", 0), word(page, "Overall", 1)) == ("✗ no", "✗ no")
    cell(page, "Overall", 1).click()
    assert "<img src=x onerror=alert(1)>" in note(page)
    assert "with the overload default" in note(page)
    page.get_by_label("Overload").select_option("default")
    cell(page, "Overall", 1).click()
    assert page.locator(".opatlas-note a").get_attribute("href") == "https://example.org/blur.cc"


def test_rows_are_grouped_under_the_names_of_arguments(visit):
    text = visit("material", "ai.onnx/Attention/").locator(".opatlas-grid").first.inner_text()
    assert "Type of Q, K" in text and "Type of attn_mask" in text and "T1" not in text


def test_a_cell_claims_nothing_of_a_release_that_was_not_read(visit):
    page = visit("releases", "Neg/")
    dates = [
        cell(page, kind).locator("small").inner_text() for kind in ("float32", "int8", "int16")
    ]
    assert dates == ["1.0.0+", "since 1.1.0", "1.4.0+"]
    cell(page, "int8").click()
    chips = page.locator(".opatlas-strip li").all_text_contents()
    assert chips == ["✗ 1.0.0: no", "✓ 1.1.0: yes", "✓ 1.4.0: yes"]


@pytest.mark.parametrize("path", ["Checked/", "support/?name=Checked&type=float32"])
def test_each_kind_of_result_has_its_own_sign_and_the_legend_explains_it(visit, path):
    page = visit("releases", path)
    marks = page.locator(".opatlas-grid button").all_text_contents()
    signs = [text.split()[0] for text in marks]
    assert signs[:4] == ["✓✓", "≠", "✓", "(✓)"]
    legend = page.locator(".opatlas-key .opatlas-mark").all_text_contents()
    assert {text.split()[0] for text in legend} == set(signs)
    assert "✓ runs; result not compared" in legend
