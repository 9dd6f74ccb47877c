"""Redraws the README's picture: `python -m tests.browser.screenshot`."""

import sys
import tempfile

from tests.browser.chromium import chromium, serving
from tests.helpers import ROOT, run
from tests.sites import make_site

LIBRARY = ROOT / "examples/tinykernels"
PICTURE = ROOT / "docs/images/page.png"


def main():
    sources = [f"cpp:{LIBRARY / 'csrc'}", f"python:{LIBRARY / 'python'}"]
    with tempfile.TemporaryDirectory() as name:
        folder = make_site(name, options={"sources": sources}, site_name="tinykernels")
        built = run("mkdocs", "build", "--strict", cwd=folder)
        if built.returncode:
            sys.exit(built.stderr)
        with chromium() as browser, serving(folder / "site") as address:
            page = browser.new_page(viewport={"width": 1280, "height": 1080})
            page.goto(f"{address}operators/samplers/top_k/", wait_until="networkidle")
            page.screenshot(path=PICTURE, animations="disabled")


if __name__ == "__main__":
    main()
