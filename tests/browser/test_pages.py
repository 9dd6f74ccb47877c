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


@pytest.mark.parametrize("site", ["instant", "mkdocs", "readthedocs"])
def test_no_page_scrolls_sideways_on_a_phone(visit, sites, site):
    page = visit(site, width=360)
    for path in [*PAGES, "ai.onnx/LSTM/", "opsets/"]:
        page.goto(sites(site) + path)
        page.evaluate(UNFOLD)
        assert (path, page.evaluate("document.documentElement.scrollWidth")) == (path, 360)
        overflow = page.locator(CONTENT).first.evaluate("box => box.scrollWidth - box.clientWidth")
        assert (path, overflow) == (path, 0)
        for cell in page.locator("[data-label=Description]:visible").all()[:3]:
            assert cell.evaluate("cell => cell.getBoundingClientRect().right") <= 360


@pytest.mark.parametrize(
    ("site", "scheme", "width"),
    [
        ("instant", "light", 360),
        ("instant", "dark", 1280),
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
        page.add_script_tag(path=node_modules / "axe-core/axe.min.js")
        findings += page.evaluate(AXE, [CONTENT, site != "instant"])
    assert findings == []


@pytest.mark.parametrize("name", ["Conv", "LSTM", "Loop"])
def test_devices_and_types_are_on_the_first_screen(visit, name):
    lines = visit("material", f"ai.onnx/{name}/").locator(".opatlas-glance").all()
    assert [line.locator("strong").first.inner_text() for line in lines] == ["Runs on:", "Types:"]
    assert all("float32" in line.inner_text() for line in lines)
    assert max(line.bounding_box()["y"] + line.bounding_box()["height"] for line in lines) < 600


@pytest.mark.parametrize("scripts", [True, False])
def test_the_matrix_and_its_earlier_versions(visit, scripts):
    page = visit("material", "ai.onnx/Conv/", java_script_enabled=scripts)
    now, earlier = page.locator(".opatlas-matrix").all()[:2]
    for kind, label in {"float32": "native", "float16": "cast", "float64": "no-kernel"}.items():
        row = now.locator("tr", has=page.get_by_text(kind, exact=True))
        assert row.locator(".opatlas-badge").inner_text() == label
    assert not earlier.is_visible()
    page.get_by_text("Support before opset").press("Enter")
    assert earlier.is_visible()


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


def test_a_link_leads_to_an_older_version_that_can_be_read_whole(visit):
    page = visit("material", "ai.onnx/Conv/#version-11")
    assert 0 <= page.locator("#version-11").bounding_box()["y"] < 800
    fold = page.locator("details", has=page.get_by_text("Version 11 in full"))
    fold.locator("summary").first.click()
    assert "kernel_shape" in fold.inner_text()
