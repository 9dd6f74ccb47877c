import pytest

pytestmark = pytest.mark.browser


def search(page, text):
    """The titles that Material's search offers."""
    box = page.locator(".md-search__input")
    box.click()
    box.fill("")
    box.press("End")
    page.wait_for_selector(".md-search-result__meta:has-text('Type to start')", state="attached")
    page.keyboard.insert_text(text)
    box.press("End")
    page.wait_for_selector(".md-search-result__item")
    return page.locator(".md-search-result__item h1").all_inner_texts()


def test_a_name_finds_its_operator_first(visit):
    page = visit("material")
    for name in ("Conv", "Add", "Log", "Max", "Gather", "MatMul", "Where", "If", "Sum"):
        assert search(page, name)[0] == name
    for text in ("ConvTranspose", "convtr", "conv transpose", "conv_transpose"):
        assert search(page, text)[0] == "ConvTranspose"


def test_a_name_as_programs_and_errors_spell_it(visit):
    page = visit("material")
    spellings = {
        "com.microsoft.QGemm": "com.microsoft/QGemm",
        "com.microsoft:Attention": "com.microsoft/Attention",
        "ConvInteger(10)": "ai.onnx/ConvInteger",
        "acme::Blur.rows": "acme/Blur",
        "torch.ops.acme.Blur.default": "acme/Blur",
        "acme.filters.soften": "acme/Blur",
        "filters.soften": "acme/Blur",
        "F.smooth": "acme/SOFT_PLUS",
        "soft_plus": "acme/SOFT_PLUS",
        "soft max": "ai.onnx/Softmax",
        "acme.softplus": "acme/SOFT_PLUS",
        "acme_soft_plus": "acme/SOFT_PLUS",
        "Blu": "acme/Blu",  # of a lower tier than Blur
        "Split": "ai.onnx/Split",  # the manual has a page about splitting
        "Gath": "second/Gath",  # in the other catalogue
    }
    for text, path in spellings.items():
        search(page, text)
        assert f"{path}/" in page.locator(".md-search-result__link").first.get_attribute("href"), (
            text
        )


def test_a_result_shows_its_summary_and_none_of_the_spellings(visit):
    page = visit("material")
    assert "SOFT_PLUS" in search(page, "softplus")[:3]
    search(page, "acme.filters.soften")
    text = page.locator(".md-search-result__item article").first.inner_text()
    assert " ".join(text.split()) == "Blur Smooths an image. (acme)"


def test_core_operators_come_first(visit):
    page = visit("material")
    assert search(page, "smooths") == ["Blur", "BlurRows", "ABlur"]
    search(page, "Attention")
    assert "ai.onnx/Attention" in page.locator(".md-search-result__link").first.get_attribute(
        "href"
    )


@pytest.mark.parametrize("site", ["material", "instant", "offline"])
def test_greater_than_finds_an_operator_by_its_summary(visit, site):
    page = visit(site)
    assert "GT" in search(page, "greater than")[:5]
    page.locator(".md-search-result__link[href*='acme/GT']").click()
    page.wait_for_selector(".md-content h1:has-text('GT')")


@pytest.mark.parametrize("site", ["mkdocs", "readthedocs"])
def test_the_search_of_the_other_themes(visit, site):
    page = visit(site, "../search.html?q=smooths" if site == "readthedocs" else "?q=smooths")
    page.wait_for_selector("#mkdocs-search-results article")
    assert "Blur" in page.locator("#mkdocs-search-results h3").all_inner_texts()
