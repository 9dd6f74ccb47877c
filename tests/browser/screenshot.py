"""Redraws the README's picture from the built atlas: `python -m tests.browser.screenshot`."""

import sys

from tests.browser.chromium import chromium, serving
from tests.helpers import ROOT

PICTURE = ROOT / "docs/images/page.png"
MARGIN = 16


def main(site=ROOT / "examples/atlas/site"):
    with chromium() as browser, serving(site) as address:
        page = browser.new_page(viewport={"width": 1440, "height": 1200})
        page.goto(f"{address}onnx/ai.onnx/Swish/", wait_until="networkidle")
        grid = page.locator("[data-widget=grid]").first
        grid.get_by_role("button").filter(has_text="differs").first.click()
        title, box = page.locator("h1").bounding_box(), grid.bounding_box()
        top = title["y"] - MARGIN
        clip = {
            "x": box["x"] - MARGIN,
            "y": top,
            "width": box["width"] + 2 * MARGIN,
            "height": box["y"] + box["height"] + MARGIN - top,
        }
        page.screenshot(path=PICTURE, clip=clip, animations="disabled")


if __name__ == "__main__":
    main(*sys.argv[1:])
