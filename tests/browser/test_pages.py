import pytest

from tests.browser.conftest import LONG_NAME

pytestmark = pytest.mark.browser
PAGES = ["", "support/", "ai.onnx/Conv/", "ai.onnx/Loop/", f"acme/{LONG_NAME}/"]
CONTENT = ".md-content, [role=main]"
UNFOLD = """async () => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  await frame().then(frame);
}"""
SOME_FRAMES = "async () => { for (let n = 0; n < 9; n++) await new Promise(requestAnimationFrame) }"
# The two built-in themes give every link of a site a colour that is too pale.
AXE = """async ([content, skipsLinks]) => {
  const options = { resultTypes: ["violations"], elementRef: true };
  const { violations, passes } = await axe.run(content, options);
  if (!passes.length) return ["nothing was checked"];
  const serious = violations.filter((rule) => ["serious", "critical"].includes(rule.impact));
  return serious.flatMap((rule) =>
    rule.nodes
      .filter((node) => !(skipsLinks && rule.id === "color-contrast" && node.element.closest("a")))
      .map((node) => `${location.pathname} ${node.html.slice(0, 80)} ${node.failureSummary}`));
}"""


@pytest.mark.parametrize("site", ["instant", "zensical", "mkdocs", "readthedocs"])
def test_no_page_scrolls_sideways_on_a_phone(visit, sites, site):
    page = visit(site, width=360)
    for path in [*PAGES, "ai.onnx/LSTM/", "opsets/"]:
        page.goto(sites(site) + path)
        page.evaluate(UNFOLD)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        overflow = page.locator(CONTENT).first.evaluate("box => box.scrollWidth - box.clientWidth")
        assert (path, overflow) == (path, 0)
        for cell in page.locator("[data-label=Description]:visible").all()[:3]:
            assert cell.evaluate("cell => cell.getBoundingClientRect().right") <= 360


@pytest.mark.parametrize(
    ("site", "scheme", "width"),
    [
        ("instant", "light", 360),
        ("instant", "dark", 1280),
        ("zensical", "light", 1280),
        ("zensical", "dark", 360),
        ("mkdocs", "light", 1280),
        ("mkdocs", "dark", 360),
        ("readthedocs", "light", 360),
    ],
)
def test_axe_finds_nothing_serious(visit, sites, node_modules, site, scheme, width):
    page = visit(site, width=width, color_scheme=scheme, reduced_motion="reduce")
    findings = []
    for path in ["?name=conv", "support/", "ai.onnx/Greater/", f"acme/{LONG_NAME}/"]:
        page.goto(sites(site) + path)
        if site == "mkdocs":  # its own switch fails without highlight.js, which comes from a CDN
            page.evaluate("name => { document.documentElement.dataset.bsTheme = name }", scheme)
        page.evaluate(UNFOLD)
        for cell in page.locator(".opatlas-grid button").all()[-1:]:
            cell.click()
        page.add_script_tag(path=node_modules / "axe-core/axe.min.js")
        findings += page.evaluate(AXE, [CONTENT, site in ("mkdocs", "readthedocs")])
    assert findings == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 360), ("dark", 1280)])
def test_fifteen_devices_and_their_releases_pass_axe_too(visit, node_modules, scheme, width):
    for path in ("Neg/", "support/?name=e&type=int8"):
        page = visit("releases", path, width=width, color_scheme=scheme, reduced_motion="reduce")
        page.locator(".opatlas-grid button").first.click()
        page.add_script_tag(path=node_modules / "axe-core/axe.min.js")
        assert page.evaluate(AXE, [CONTENT, False]) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("scripts", [True, False])
def test_a_long_symbol_unfolds_from_the_keyboard(visit, scripts):
    page = visit("material", f"acme/{LONG_NAME}/", java_script_enabled=scripts)
    cell = page.locator("[data-label=Symbol]")
    assert "Last>" not in cell.inner_text()
    cell.locator("summary").press("Enter")
    assert "Last>" in cell.inner_text()


def test_a_long_description_is_shortened_only_where_it_can_be_unfolded(visit):
    def cell(page):
        return page.locator("[data-label=Description]:has-text('Ends.')")

    path = f"acme/{LONG_NAME}/"
    whole = cell(visit("material", path, java_script_enabled=False)).bounding_box()["height"]
    page = visit("material", path)
    assert cell(page).bounding_box()["height"] < whole * 0.7
    page.get_by_role("button", name="Show all").press("Enter")
    assert cell(page).bounding_box()["height"] >= whole
    page.get_by_role("button", name="Show less").press("Enter")
    assert cell(page).bounding_box()["height"] < whole * 0.7


def test_a_link_to_an_older_version_opens_it(visit):
    page = visit("material", "ai.onnx/Conv/#version-11")
    assert 0 <= page.locator("#version-11").bounding_box()["y"] < 800
    assert "kernel_shape" in page.locator("#fold-version-11-in-full").inner_text()


def test_every_fold_has_a_link_that_opens_it(visit, sites):
    page = visit("material", "ai.onnx/Conv/")
    links = page.locator(".opatlas-fold > .opatlas-permalink").evaluate_all(
        "all => all.map(a => a.hash)"
    )
    assert len(set(links)) == page.locator(".opatlas-fold").count() > 3
    for link in links:
        page.evaluate("link => { location.hash = link }", link)
        page.wait_for_selector(f"{link}[open]")
        assert 0 <= page.locator(link).bounding_box()["y"] < 800


@pytest.mark.parametrize("path", ["", "ai.onnx/Resize/"])
def test_links_in_the_table_of_contents_land_on_their_heading(visit, path):
    page = visit("material", path)
    links = page.locator(".md-sidebar--secondary a").all()
    for link in links[::-2] + links[1::2]:
        link.click()
        page.evaluate(SOME_FRAMES)
        top, is_at_end = page.locator(
            f"[id='{link.get_attribute('href').partition('#')[2]}']"
        ).evaluate(
            "h => [h.getBoundingClientRect().top, "
            "innerHeight + scrollY >= document.body.scrollHeight - 2]"
        )
        assert 40 <= top < (800 if is_at_end else 130), link.inner_text()


@pytest.mark.parametrize("name", ["Resize", "LSTM", "Loop"])
def test_descriptions_get_the_width_of_a_table(visit, name):
    page = visit("material", f"ai.onnx/{name}/")
    shares = page.locator(
        ".opatlas-interface:visible tbody tr:first-child [data-label=Description]"
    ).evaluate_all(
        "cells => cells.map(cell => cell.offsetWidth / cell.closest('table').offsetWidth)"
    )
    assert min(shares[:3]) > 0.5


@pytest.mark.parametrize("site", ["material", "instant", "zensical"])
def test_a_link_for_another_tab_and_a_reload_leave_the_page_where_it_is(visit, site):
    page = visit(site, "ai.onnx/Conv/#interface")
    page.context.route("https://**", lambda route: route.fulfill(body=""))
    page.evaluate(SOME_FRAMES)
    link = page.locator("#code ~ * a[href*='#L']").last
    link.scroll_into_view_if_needed()
    page.evaluate(SOME_FRAMES)
    place = page.evaluate("scrollY")
    link.click(modifiers=["Control"])
    page.evaluate(SOME_FRAMES)
    assert page.evaluate("scrollY") == place
    page.reload()
    page.evaluate(SOME_FRAMES)
    assert page.evaluate("scrollY") == pytest.approx(place, abs=40)


def test_the_diff_of_a_description_is_open_and_wraps(visit):
    page = visit("material", "ai.onnx/Softmax/", width=360)
    diff = page.locator("#version-13 ~ .opatlas-wording code").first
    assert diff.is_visible() and "coerced" in diff.locator(".gd").nth(1).inner_text()
    assert diff.evaluate("code => code.scrollWidth - code.clientWidth") == 0


def test_an_opset_says_what_changed_and_leads_to_the_next(visit):
    page = visit("material", "opsets/ai.onnx-19/")
    page.get_by_role("link", name="Next: opset 20").first.click()
    row = page.locator(".opatlas-changes tr:has-text('DFT')")
    assert "Attribute axis became an optional input." in row.inner_text()
