import json

from tests.sites import build, make_site, op


def test_search_has_one_short_entry_per_operator(tmp_path):
    site = build(make_site(tmp_path, [op("ConvTranspose", "Spreads it.\n\nAt great length.")]))
    entries = json.loads((site / "search/search_index.json").read_text())["docs"]
    (entry,) = [entry for entry in entries if "ConvTranspose" in entry["location"]]
    assert entry["title"] == "ConvTranspose"
    spellings = "conv transpose · conv_transpose · Core"
    assert entry["text"] == f"Spreads it. <sub><sup>— {spellings}</sup></sub>"


def test_search_holds_the_text_of_notes_and_of_the_introduction(tmp_path):
    text = "<!-- hidden\n\nhidden -->\n\nPrefer **WORD**, see [why](https://a.test/)."
    text += "<!-- hidden -->"
    files = {
        "notes/A.md": text.replace("WORD", "tiles"),
        "docs/operators/index.md": text.replace("WORD", "rows"),
    }
    site = build(make_site(tmp_path, [op("A")], options={"notes": "notes"}, files=files))
    index = (site / "search/search_index.json").read_text()
    assert "Prefer tiles, see why." in index and "Prefer rows, see why." in index
    assert "hidden" not in index and "a.test" not in index
