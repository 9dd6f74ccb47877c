import os
import shutil
import subprocess
import sys

import pytest
from mkdocs.exceptions import Abort

from opatlas_mkdocs import page_cache
from tests.helpers import run, write
from tests.sites import build, contents, make_site, manifest, op

OPERATORS = [
    op(
        f"Op{number:02}" if number != 20 else "A<B",
        f'Case <{number}> & "more".' if number % 3 else "",
        path="contrib/a.cc" if number % 7 == 0 else None,
        domain=("", "nn", "com.acme")[number % 3],
    )
    for number in range(90)
]
SECTION = "from opatlas.pages.blocks import *\nsection = lambda *_: [Paragraph('One')]"
SHOW_MARKDOWN = "def on_post_page(html, page, **_): return html + page.markdown"
OVERRIDE = '{% extends "base.html" %}{% block announce %}TEXT{% endblock %}'


def configured(folder, operators=OPERATORS[:12], **changes):
    files = {
        "notes/Op01.md": "A note.",
        "overrides/main.html": OVERRIDE,
        "hook.py": SHOW_MARKDOWN,
        "extra.py": SECTION,
    }
    config = {
        "theme": {"name": "material", "custom_dir": "overrides"},
        "hooks": ["hook.py"],
        "options": {"notes": "notes", **changes.pop("options", {})},
        "files": files | changes.pop("files", {}),
    }
    return make_site(folder, operators, **config | changes)


CHANGES = {
    "source": {"operators": [*OPERATORS[:11], op("Op11", "New.", domain="com.acme")]},
    "another operator": {"operators": [*OPERATORS[:12], op("Op01Gradient", domain="nn")]},
    "note's text": {"files": {"notes/Op01.md": "Changed."}},
    "note": {"files": {"notes/Op01.md": "Changed.", "notes/Op02.md": "New."}},
    "option": {"options": {"priority": [{"label": "All"}]}},
    "sections": {"options": {"sections": ["interface", "extra:section"]}},
    "urls": {"use_directory_urls": False},
    "extension": {"markdown_extensions": [{"toc": {"permalink": "#"}}]},
    "override": {"files": {"overrides/main.html": OVERRIDE.replace("TEXT", "NEWS")}},
    "hook": {
        "hooks": ["other.py"],
        "files": {"other.py": "def on_page_content(html, **_): return html + 'Hooked'"},
    },
    "no hook": {"hooks": []},
    "drafts": {"draft_docs": "Op02.md"},
    "plugin": {"plugins": ["search", "offline"]},
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_cached_build_equals_a_cold_one_after_a_change(tmp_path, change):
    before = contents(build(configured(tmp_path)))
    warm = contents(build(configured(tmp_path, **CHANGES[change])))
    shutil.rmtree(tmp_path / ".cache")
    if change == "another operator":  # once in a new process, which remembers nothing either
        run("mkdocs", "build", "--strict", cwd=tmp_path, check=True)
    else:
        build(tmp_path)
    assert warm == contents(tmp_path / "site")
    assert warm != before


def test_a_cached_build_warns_like_a_cold_one(tmp_path):
    configured(tmp_path, files={"notes/Op01.md": "[](op:Gone)", "notes/Lost.md": "x"})
    for _ in ("cold", "warm"):
        with pytest.raises(Abort, match="2 warnings"):
            build(tmp_path)


def test_a_section_that_is_edited_within_the_same_second(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for word in ("One", "Two"):
        files = {"extra.py": SECTION.replace("One", word)}
        configured(tmp_path, options={"sections": ["extra:section"]}, files=files)
        os.utime(tmp_path / "extra.py", (1e9, 1e9))
        assert f"<p>{word}</p>" in (build(tmp_path) / "operators/Op00/index.html").read_text()


def test_an_unchanged_catalogue_is_not_laid_out_again(tmp_path, monkeypatch):
    cold = contents(build(make_site(tmp_path, OPERATORS[:12])))
    monkeypatch.delattr(page_cache, "lay_out")
    assert contents(build(tmp_path)) == cold


@pytest.mark.parametrize("hooks", [[], ["hook.py"]], ids=["directly", "through MkDocs"])
def test_a_change_to_one_operator_lays_out_only_its_page(tmp_path, monkeypatch, hooks):
    config = {"files": {"hook.py": SHOW_MARKDOWN}, "hooks": hooks}
    build(make_site(tmp_path, OPERATORS, **config))
    paths, lay_out = set(), page_cache.lay_out
    monkeypatch.setattr(
        page_cache, "lay_out", lambda p, *rest: paths.add(p.path) or lay_out(p, *rest)
    )
    changed = [*OPERATORS[:-1], {**OPERATORS[-1], "doc": OPERATORS[-1]["doc"] + "\n\nAnd more."}]
    site = build(make_site(tmp_path, changed, **config))
    assert "And more." in (site / "operators/com.acme/Op89/index.html").read_text()
    assert {path for path in paths if "Op" in path} == {"com.acme/Op89.md"}


def test_a_changed_snapshot_and_a_damaged_cache(tmp_path):
    make_site(tmp_path, options={"sources": ["ops.opatlas"]})
    for doc in ("Before.", "Later.."):
        write(tmp_path, {"ops.json": manifest(op("A", doc))})
        run("opatlas", "collect", "-s", "manifest:ops.json", "-o", "ops.opatlas", cwd=tmp_path)
        site = contents(build(tmp_path))
        assert doc.encode() in site["operators/A/index.html"]
    for entry in (tmp_path / ".cache/plugin/opatlas").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"Later", b"Wrong"))
    assert contents(build(tmp_path)) == site


def test_two_builds_at_once_share_a_cache(tmp_path):
    make_site(tmp_path, OPERATORS)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d"]
    builds = [subprocess.Popen([*command, name], cwd=tmp_path) for name in "ab"]
    assert [process.wait() for process in builds] == [0, 0]
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(build(tmp_path))
