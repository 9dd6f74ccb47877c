"""The one stylesheet and the one script of the HTML pages, however many catalogues a site has."""

from collections.abc import Iterator
from pathlib import Path

STYLESHEET = "assets/opatlas.css"
SCRIPT = "assets/opatlas.js"
_PARTS = {
    STYLESHEET: ["opatlas.css", "answers.css"],
    SCRIPT: [
        "widgets.js",
        "places.js",
        "controls.js",
        "names.js",
        "filter.js",
        "cells.js",
        "grid.js",
        "support.js",
        "search.js",
    ],
}


def asset_files() -> Iterator[tuple[str, bytes]]:
    """Yield the path in a site and the content of each asset."""
    for path, parts in _PARTS.items():
        yield path, b"\n".join(Path(__file__).with_name(part).read_bytes() for part in parts)
