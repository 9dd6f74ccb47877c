"""How fast the filters and the site's search are in Chromium.

    python -m tests.benchmarks.browser [SOURCE]...

It needs the environment of the browser tests. Without a source it makes up 4,000 operators
on 15 devices, in 20 releases.
CPU time is that of the page's main thread for a keystroke, and of all renderers for the search.
"""

import gzip
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.growth import history
from tests.browser.chromium import chromium, serving
from tests.helpers import run
from tests.sites import make_site

OPERATORS, DEVICES, RELEASES = 4000, 15, 20
RUNS = 3
KEYS = [*"conv tr", *["Backspace"] * 7, "e", "Backspace"]
# On the Support page: a device, one to compare it with, some types, then some releases.
CHOICES = [key for presses in (1, 3, 4, 3) for key in ("Tab", *["ArrowDown"] * presses)]
_TIME_KEYSTROKES = """addEventListener("keydown", () => {
  const start = performance.now();
  window.painted = new Promise((done) => addEventListener("input", () => requestAnimationFrame(
    () => setTimeout(() => done(performance.now() - start))), { once: true }));
}, true)"""


def keystrokes(browser, address, keys):
    """For each key: milliseconds until the next frame is drawn, and CPU milliseconds."""
    page = browser.new_page()
    page.goto(address)
    _wait_for_search(page)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(item["value"] for item in metrics if item["name"] == "TaskDuration")

    page.get_by_label("Find an operator").focus()
    page.evaluate(_TIME_KEYSTROKES)
    times = []
    for key in keys:
        if key == "Tab":
            page.keyboard.press(key)
            continue
        page.wait_for_timeout(150)
        before = busy()
        page.keyboard.press(key)
        times.append((page.evaluate("window.painted"), busy() - before))
    page.close()
    return times


def search_ready(browser, address):
    """Milliseconds from asking for a page until its search takes a query, and CPU milliseconds."""
    page = browser.new_page()
    session = browser.new_browser_cdp_session()

    def busy():
        processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
        return {item["id"]: item["cpuTime"] for item in processes if item["type"] == "renderer"}

    before, start = busy(), time.perf_counter()
    page.goto(address)
    _wait_for_search(page)
    seconds = time.perf_counter() - start
    cpu = sum(used - before.get(process, 0) for process, used in busy().items())
    page.close()
    return 1000 * seconds, 1000 * cpu


def _wait_for_search(page):
    page.wait_for_function(
        "document.querySelector('.md-search-result__meta').textContent.includes('Type to start')",
        polling=20,
    )


def _medians(times):
    return [median(column) for column in zip(*times, strict=True)]


def _each_key(browser, address, keys):
    runs = [keystrokes(browser, address, keys) for _ in range(RUNS)]
    return [_medians(times) for times in zip(*runs, strict=True)]


def _slowest(times):
    return [max(column) for column in zip(*times, strict=True)]


def main(sources):
    with tempfile.TemporaryDirectory() as name:
        sources = [str(Path(text).resolve()) if Path(text).exists() else text for text in sources]
        made_up = [] if sources else [str(history(Path(name), OPERATORS, DEVICES, RELEASES))]
        folder = make_site(name, options={"sources": sources or made_up})
        built = run("mkdocs", "build", cwd=folder)
        if built.returncode:
            sys.exit(built.stderr)
        with chromium() as browser, serving(folder / "site") as address:
            keys = _each_key(browser, f"{address}operators/", KEYS)
            grid = _each_key(
                browser, f"{address}operators/support/", KEYS if sources else KEYS + CHOICES
            )
            search = _medians([search_ready(browser, address) for _ in range(RUNS)])
            front_page = _medians(
                [search_ready(browser, f"{address}operators/") for _ in range(RUNS)]
            )
        size = len(gzip.compress((folder / "site/operators/support/index.html").read_bytes()))
    rows = {
        "Filter, median keystroke": _medians(keys),
        "Filter, slowest keystroke": _slowest(keys),
        "Support, median key": _medians(grid),
        "Support, slowest key": _slowest(grid),
        "Filter, clearing the box": keys[-1],
        "Search ready": search,
        "Search ready, on the list": front_page,
    }
    print(f"{f'Medians of {RUNS} runs':28}{'wall ms':>10}{'CPU ms':>10}")
    for title, (wall, cpu) in rows.items():
        print(f"{title:28}{wall:10.0f}{cpu:10.0f}")
    print(f"The Support page is {size // 1000} kB compressed.")


if __name__ == "__main__":
    main(sys.argv[1:])
