"""The work that an edit causes, which must not grow with the catalogue."""

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config

from opatlas.catalog import merge, related
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.summary import Summary
from opatlas.manifest.source import ManifestSource
from opatlas_mkdocs import page_cache
from opatlas_mkdocs.plugin import OpatlasPlugin
from tests.helpers import write
from tests.sites import make_site, manifest, op

COSTLY = [
    (ManifestSource, "collect"),
    (merge._Pool, "operator"),
    (Reference, "__init__"),
    (related.Relations, "__init__"),
    (Summary, "__init__"),
    (page_cache, "lay_out"),
]


@pytest.mark.parametrize(
    ("file", "text", "most"),
    [
        ("docs/index.md", "Edited.", 1),
        ("notes/A.md", "Edited.", 1),
        ("small.json", manifest(op("A", "Edited.")), 5),
    ],
)
def test_an_edit_touches_only_its_own_operator(tmp_path, monkeypatch, file, text, most):
    options = {"sources": ["manifest:ops.json", "manifest:small.json"], "notes": "notes"}
    files = {"small.json": manifest(op("A")), "notes/A.md": "Mine."}
    make_site(tmp_path, [op(f"Op{number}") for number in range(30)], options=options, files=files)
    for name in ("session", "shows_drafts"):  # so that both are put back afterwards
        monkeypatch.setattr(OpatlasPlugin, name, None)
    config = load_config(str(tmp_path / "mkdocs.yml"))
    config.plugins.on_startup(command="serve", dirty=False)
    build(config)
    session, calls = OpatlasPlugin.session, []
    session.server = object()  # as though it were serving now
    for owner, name in COSTLY:
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=original, **k: calls.append(f) or f(*a, **k))
    write(tmp_path, {file: text})
    session._catalogues["operators"].changed.add(tmp_path / file)
    build(load_config(str(tmp_path / "mkdocs.yml")))
    session._on_demand.write("operators/A/index.html")
    page = "index.html" if file.startswith("docs") else "operators/A/index.html"
    assert "Edited." in (tmp_path / "site" / page).read_text()
    assert len(calls) <= most, calls
