"""What only a Zensical site has to show. The other files run their tests on one too."""

import pytest

pytestmark = pytest.mark.browser


def search(page, text):
    """The addresses that Zensical's search offers."""
    page.locator(".md-search__button").click()
    page.get_by_role("combobox", name="Search").fill(text)
    links = page.locator("ol li > a[href*='operators/']:not([class^='md-'])")
    links.first.wait_for()
    return [link.get_attribute("href").partition("operators/")[2] for link in links.all()]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("Conv", "Conv/"),
        ("conv transpose", "ConvTranspose/"),
        ("acme.filters.soften", "acme/Blur/"),
        ("softplus", "acme/SOFT_PLUS/"),
        ("F.smooth", "acme/SOFT_PLUS/"),
        ("torch.ops.acme.Blur.default", "acme/Blur/"),
        ("blur", "acme/Blur/"),
        ("compares tensors", "acme/GT/"),
    ],
)
def test_the_search_finds_an_operator_first(visit, text, path):
    assert path in search(visit("zensical"), text)[0]


def test_the_search_of_an_own_page_ranks_by_tier_and_hides_the_spellings(visit):
    page = visit("zensical", "../")
    assert search(page, "blur")[:3] == ["acme/Blur/", "acme/BlurRows/", "acme/ABlur/"]
    assert page.get_by_role("option").first.inner_text().endswith("Smooths an image. (acme)")


def test_widgets_and_styles_arrive_with_instant_navigation_from_an_own_page(visit):
    page = visit("zensical", "../")
    page.wait_for_load_state("networkidle")
    page.evaluate("window.stayed = true")
    page.locator("article a:has-text('LSTM')").click()
    page.wait_for_selector(".opatlas-grid button")
    badge = page.locator(".opatlas-badge").first
    assert badge.evaluate("badge => getComputedStyle(badge).display") == "inline-block"
    for _ in range(2):
        page.locator(".md-nav--primary label.md-nav__link:has-text('Operators')").first.click()
        page.locator(".md-nav--primary a[href$='operators/']").first.click()
        page.get_by_label("Find an operator").fill("blurrows")
        page.locator(".opatlas-results:visible a").first.click()
        page.wait_for_selector("h1:has-text('BlurRows')")
    assert page.evaluate("window.stayed")
