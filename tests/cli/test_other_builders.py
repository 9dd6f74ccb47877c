"""Exported pages, built without the plugin, read like the plugin's own."""

import json
import re
from html.parser import HTMLParser
from itertools import count, repeat

import pytest

from tests import corpus
from tests.helpers import run, write

FORMULA = ".+?"  # the plugin typesets it, and an export keeps its TeX
CONFIG = """site_name: Kernels
theme: material
markdown_extensions: [admonition, pymdownx.superfences]
nav: [index.md, Operators: operators/index.md]
plugins:
  - search
  - opatlas:
      sources: {}
"""


class Article(HTMLParser):
    """The letters and digits that a page shows once everything is unfolded."""

    def __init__(self, file):
        super().__init__()
        self.text, self.hidden, self.numbers = "", [], []
        html = file.read_text()
        article = html[html.index("<article") : html.index("</article>")]
        self.feed(re.sub(r'(<details class="opatlas-more">)<summary>.*?</summary>', r"\1", article))

    def handle_starttag(self, tag, attributes):
        is_control = dict(attributes).get("class") in ("headerlink", "opatlas-permalink")
        # An export spells out the numbers of a list that starts later than 1.
        if tag in ("ol", "ul"):
            start = dict(attributes).get("start")
            self.numbers.append(map(str, count(int(start))) if start else repeat(""))
        self.text += next(self.numbers[-1]) if tag == "li" else ""
        self.text += FORMULA if tag == "math" else ""
        if is_control or tag in ("script", "math") or tag in self.hidden[-1:]:
            self.hidden.append(tag)

    def handle_endtag(self, tag):
        if tag in ("ol", "ul"):
            self.numbers.pop()
        if tag in self.hidden[-1:]:
            self.hidden.pop()

    def handle_data(self, data):
        self.text += "" if self.hidden else re.sub(r"[\W_]", "", data)


def compare_builders(source, folder):
    config = CONFIG.format(json.dumps([source]))
    commands = ["opatlas export --format markdown --to docs/operators", "zensical build --strict"]
    builds = {
        "plugin": (config, ["mkdocs build --strict", "opatlas export --format json --to ."]),
        "zensical": (config, commands),
        "mkdocs": (f"{config}      enabled: false\n", [commands[0], "mkdocs build --strict"]),
    }
    for name, (text, lines) in builds.items():
        write(folder / name, {"mkdocs.yml": text, "docs/index.md": "# Kernels\n"})
        for line in lines:
            result = run(*line.split(), cwd=folder / name)
            assert result.returncode == 0, result.stdout + result.stderr

    operators = json.loads((folder / "plugin/catalog.json").read_text())["operators"]
    for operator in operators:
        page = f"site/operators/{operator['page'].removesuffix('.md')}/index.html"
        expected = Article(folder / "plugin" / page).text
        assert re.sub(r"[\W_]", "", operator["name"]) in expected
        for builder in ("zensical", "mkdocs"):
            found = Article(folder / builder / page).text
            assert found == expected or re.fullmatch(expected, found), (builder, page)


@pytest.mark.integration
def test_onnx(tmp_path):
    run("opatlas", "collect", "-s", "onnx", "-o", "onnx.opatlas", cwd=tmp_path, check=True)
    compare_builders(str(tmp_path / "onnx.opatlas"), tmp_path)


@pytest.mark.corpus
def test_a_large_library(tmp_path):
    source = f"cpp:{corpus.sdist('vllm==0.36.0') / 'csrc'}"
    run("opatlas", "collect", "-s", source, "-o", "vllm.opatlas", cwd=tmp_path, check=True)
    compare_builders(str(tmp_path / "vllm.opatlas"), tmp_path)
