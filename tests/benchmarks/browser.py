"""How fast the filters and the site's search are in Chromium.

    python -m tests.benchmarks.browser [SOURCE]...

It needs the environment of the browser tests. Without a source it makes up 4,000 operators
on 10 devices.
CPU time is that of the page's main thread for a keystroke, and of all renderers for the search.
"""

import gzip
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.browser.chromium import chromium, serving
from tests.helpers import run, write
from tests.sites import make_site, manifest, op

OPERATORS = 4000
RUNS = 3
DEVICES = [f"D{number}" for number in range(10)]
TYPES = ["float32", "float16", "bfloat16", "float64", "int8", "int32", "int64", "bool"]
KEYS = [*"conv tr", *["Backspace"] * 7, "e", "Backspace"]
# On the Support page: a device, one to compare it with, then each type.
CHOICES = ["Tab", "ArrowDown", "Tab", *["ArrowDown"] * 3, "Tab", *["ArrowDown"] * 4]
_TIME_KEYSTROKES = """addEventListener("keydown", () => {
  const start = performance.now();
  window.painted = new Promise((done) => addEventListener("input", () => requestAnimationFrame(
    () => setTimeout(() => done(performance.now() - start))), { once: true }));
}, true)"""


def made_up_operators():
    chance = random.Random(0)
    syllables = [a + b for a in ("con", "tr", *"bdgklmnprs") for b in ("a", "el", "in", "or", "v")]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 3))) for _ in range(3000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [
        op(
            f"{''.join(map(str.title, chance.choices(words, k=2)))}{number}",
            f"{' '.join(chance.choices(words, weights, k=12)).capitalize()}.",
            tier=chance.choice(["Core", "Extended", "Contrib"]),
            type_constraints=[{"name": "T", "types": TYPES}],
            implementations=[
                {"device": device, "types": {"T": chance.sample(TYPES, chance.randint(1, 8))}}
                for device in chance.sample(DEVICES, chance.randint(0, len(DEVICES)))
            ],
        )
        for number in range(OPERATORS)
    ]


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
        operators = () if sources else made_up_operators()
        folder = make_site(name, operators, options={"sources": sources} if sources else None)
        if operators:
            inspected = [{"framework": "made-up", "devices": DEVICES}]
            write(folder, {"ops.json": manifest(*operators, inspected=inspected)})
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
