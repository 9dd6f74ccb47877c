"""Real MkDocs builds of small sites, and ways to read them."""

import json
import logging
import os
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml
from mkdocs.commands.build import build as mkdocs_build
from mkdocs.config import load_config

from tests.helpers import write


def op(name, doc="Does a thing.", path=None, **more):
    """An operator of a manifest."""
    location = {"location": {"path": path, "line": 7}} if path else {}
    return {"name": name, "doc": doc, "inputs": [{"name": "X", "type": "T"}], **location, **more}


def manifest(*operators, **more):
    return json.dumps({"operators": list(operators), **more})


def make_site(folder, operators=(), *, options=None, files=None, plugins=("search",), **config):
    """Write a Material site whose catalogue is a manifest of the operators."""
    options = {"sources": ["manifest:ops.json"], **(options or {})}
    config = {
        "site_name": "Kernels",
        "theme": {"name": "material", "font": False},
        "validation": {"anchors": "warn", "omitted_files": "warn", "unrecognized_links": "warn"},
        "plugins": [*plugins, {"opatlas": options}],
        **config,
    }
    content = {"mkdocs.yml": yaml.safe_dump(config, sort_keys=False), "docs/index.md": "# Home\n"}
    if operators:
        content["ops.json"] = manifest(*operators)
    return write(folder, content | (files or {}))


def build(folder, strict=True):
    """Build in this process, and return the site's folder. Messages reach `caplog`."""
    logging.getLogger("mkdocs").setLevel(logging.INFO)
    config = load_config(str(folder / "mkdocs.yml"), strict=strict)
    config.plugins.on_startup(command="build", dirty=False)
    mkdocs_build(config)
    return Path(config.site_dir)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class Html(HTMLParser):
    """A built page: its ids and links, the text of its article, and the entries of its nav."""

    def __init__(self, path):
        super().__init__()
        self.ids, self.links, self.tags, self.nav, self._text, self._open = [], [], [], [], [], []
        self.source = Path(path).read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join("".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids += filter(None, [attributes.get("id")])
        self.links += filter(None, [attributes.get("href"), attributes.get("src")])
        if "article" in self._open:
            self.tags.append(tag)
            self._text.append(" " if tag in ("td", "th", "p", "li", "div", "h1") else "")
        if tag in ("article", "nav", "a"):
            kind = attributes.get("class") or ""
            self._open.append(next((k for k in ("primary", "secondary") if k in kind), tag))

    def handle_endtag(self, tag):
        if tag in ("article", "nav", "a") and self._open:
            self._open.pop()

    def handle_data(self, data):
        if "article" in self._open:
            self._text.append(data)
        in_nav = "primary" in self._open and "secondary" not in self._open
        if in_nav and self._open[-1] == "a" and data.strip():
            self.nav.append(data.strip())


def dead_links(site):
    """Every relative link or anchor of a built site that leads nowhere."""
    pages = {str(path): Html(path) for path in Path(site).rglob("*.html")}
    dead = set()
    for path, page in pages.items():
        for link in set(page.links):
            url = urlsplit(link)
            if url.scheme or link.startswith("/"):
                continue
            relative = os.path.join(os.path.dirname(path), unquote(url.path))
            target = os.path.normpath(relative) if url.path else path
            target += "/index.html" if os.path.isdir(target) else ""
            if not os.path.isfile(target) or (
                url.fragment and unquote(url.fragment) not in pages[target].ids
            ):
                dead.add((os.path.relpath(path, site), link))
    return sorted(dead)
