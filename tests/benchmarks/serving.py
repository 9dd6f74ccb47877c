"""From saving a file under `serve` to the new page being served."""

import statistics
import time

import yaml

from tests.benchmarks.builds import PROGRAMS
from tests.benchmarks.measure import print_table
from tests.helpers import write
from tests.serving import Server

KERNEL = 'TORCH_LIBRARY(acme, m) {\n  // TEXT\n  m.def("blur(Tensor x) -> Tensor");\n}\n'
NEW = 'TORCH_LIBRARY_FRAGMENT(acme, m) { m.def("TEXT(Tensor x) -> Tensor"); }\n'
BESIDE_OTHERS = "opatlas, mkdocstrings and macros"
API = {"docs/api.md": "::: library", "library.py": "def double(x: int) -> int:\n    'Doubles.'\n"}
BLUR = "operators/acme/blur/"
# A peer has neither notes nor sources: its user would edit the operator's page.
OUR_EDITS = {
    "page": ("docs/index.md", "# Home\n\nTEXT\n", ""),
    "note": ("notes/acme/blur.md", "TEXT\n", BLUR),
    "source": ("csrc/blur.cpp", KERNEL, BLUR),
    "source, with a new operator": ("csrc/new.cpp", NEW, "operators/acme/TEXT/"),
}
PEER_EDITS = {
    "page": OUR_EDITS["page"],
    "operator's page": ("docs/operators/acme/blur.md", "# blur\n\nTEXT\n", BLUR),
}


def report(inputs, runs):
    """Only TensorFlow is served by the peers too. The invented inputs show how our cost grows."""
    ratios = []
    for name in (name for name in inputs.names if name in ("tensorflow", "2000", "20000")):
        seconds = {}
        for builder, folder in inputs.sites(name).items():
            if builder == "opatlas" or (builder, name) == ("Zensical", "tensorflow"):
                seconds |= latencies(builder, folder, max(runs, 5))
        if name == "tensorflow":
            folder = inputs.sites(name)["opatlas"]
            seconds |= latencies(BESIDE_OTHERS, folder, max(runs, 5))
        rows = [(*key, f"{wall:.3f}") for key, wall in seconds.items()]
        print_table(f"Serving {name}", ("Builder", "Saved", "Served after (s)"), rows)
        if peer := seconds.get(("Zensical", "page")):
            ratios += [
                (f"{builder}: edit of a {kind}; Zensical", seconds[builder, kind], peer, 4, 10)
                for builder in ("opatlas", BESIDE_OTHERS)
                for kind in ("page", "note", "source")
            ]
    return ratios


def latencies(builder, folder, runs):
    original = (folder / "mkdocs.yml").read_text()
    config = yaml.safe_load(original)
    if builder != "Zensical":
        options = config["plugins"][1]["opatlas"]
        options.update(notes="notes", sources=[*options["sources"], "cpp:csrc"])
    if builder == BESIDE_OTHERS:
        config["plugins"] += ["macros", "mkdocstrings"]
        write(folder, API)
    write(folder, {"mkdocs.yml": yaml.safe_dump(config)})
    try:
        return timed_edits(builder, folder, runs)
    finally:
        write(folder, {"mkdocs.yml": original})
        (folder / "docs/api.md").unlink(missing_ok=True)


def timed_edits(builder, folder, runs):
    edits = PEER_EDITS if builder == "Zensical" else OUR_EDITS
    write(folder, {file: text for file, text, _ in edits.values()})
    samples = {kind: [] for kind in edits}
    with Server(folder, folder.parent / "serve.log", PROGRAMS.get(builder, "mkdocs")) as server:
        server.wait_for("TEXT", BLUR, patience=300)
        for number in range(runs):
            for kind, (file, text, page) in edits.items():
                time.sleep(2 + number / runs / 2)  # settle, and save at each phase of any polling
                marker = f"Saved{time.time_ns()}"
                start = time.perf_counter()
                write(folder, {file: text.replace("TEXT", marker)})
                server.wait_for(marker, page.replace("TEXT", marker), patience=300)
                samples[kind].append(time.perf_counter() - start)
    return {(builder, kind): statistics.median(walls) for kind, walls in samples.items()}
